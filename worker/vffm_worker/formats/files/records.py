"""JSON Lines that hold several rows each (`input.each`) are read by the worker's own decoder."""

from collections.abc import Iterator
from typing import NamedTuple

from vffm_worker.formats.files.json_lines import filled_lines
from vffm_worker.formats.files.rows import Batch, SampleFile
from vffm_worker.formats.files.text import TextFile
from vffm_worker.formats.wire import Decoder, InputSettings


class _Line(NamedTuple):
    number: int
    stream: str
    text: str

    def key(self) -> bytes:
        return self.stream.encode()

    def value(self) -> bytes:
        return self.text.encode()

    def offset(self) -> int:
        return self.number

    def timestamp(self) -> tuple[int, int]:
        return 0, 0

    def headers(self) -> None:
        return None


def records(text: TextFile, stream: str, settings: InputSettings) -> SampleFile:
    decoder = Decoder(settings, 1)

    def chunks() -> Iterator[list[str]]:
        return (filled_lines(block) for block, _ in text.blocks())

    def batches() -> Iterator[Batch]:
        start = 0
        for lines in chunks():
            decoded = decoder.decode([_Line(n, stream, x) for n, x in enumerate(lines, start)], 0)
            yield Batch(decoded.samples, decoded.rejects)
            start += len(lines)

    return SampleFile(batches, sum(map(len, chunks())), settings, [], reordered=False)
