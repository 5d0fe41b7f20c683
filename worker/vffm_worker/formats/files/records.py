"""JSON Lines that hold several rows each (`input.each`) are read by the worker's own decoder."""

from collections.abc import Iterator

from confluent_kafka import Message

from vffm_worker.formats.files.json_lines import filled_lines
from vffm_worker.formats.files.rows import Batch, SampleFile
from vffm_worker.formats.files.text import TextFile
from vffm_worker.formats.wire import Decoder, InputSettings


def records(text: TextFile, stream: str, settings: InputSettings) -> SampleFile:
    decoder, key = Decoder(settings, 1), stream.encode()

    def chunks() -> Iterator[list[str]]:
        return (filled_lines(block) for block, _ in text.blocks())

    def batches() -> Iterator[Batch]:
        start = 0
        for lines in chunks():
            new = [Message(offset=n, key=key, value=x.encode()) for n, x in enumerate(lines, start)]
            decoded = decoder.decode(new, 0)
            yield Batch(decoded.samples, decoded.rejects)
            start += len(lines)

    return SampleFile(batches, sum(map(len, chunks())), settings, [], reordered=False)
