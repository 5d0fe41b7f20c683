"""A topic's records, one on each line, are read by the worker's own decoder."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from vffm_worker.formats.files.rows import Batch, SampleFile
from vffm_worker.formats.files.text import TextFile
from vffm_worker.formats.wire import Decoder, InputSettings

LINE_PROTOCOL = re.compile(r'^[^\s#"{](\\.|[^\s\\])* (\\.|[^\s\\=])+=.* \d{10,19}$', re.MULTILINE)
_REMARKS = ("#", "CREATE DATABASE ")
"""InfluxDB's exports start with these."""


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


def records(texts: list[TextFile], stream: str, settings: InputSettings) -> SampleFile:
    decoder = Decoder(settings, 1)

    def chunks() -> Iterator[list[str]]:
        for block, _ in (each for text in texts for each in text.blocks()):
            yield [x for x in block.split("\n") if x.strip() and not x.startswith(_REMARKS)]

    def batches() -> Iterator[Batch]:
        start = 0
        for lines in chunks():
            decoded = decoder.decode([_Line(n, stream, x) for n, x in enumerate(lines, start)], 0)
            yield Batch(decoded.samples, decoded.rejects)
            start += len(lines)

    note = f"Its lines are read as records in the {settings.format} format."
    return SampleFile(batches, sum(map(len, chunks())), settings, [note], reordered=False)
