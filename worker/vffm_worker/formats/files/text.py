"""Reads a text file in whole lines, with any common encoding and any line ends."""

from collections.abc import Iterator
from io import TextIOWrapper
from itertools import islice
from pathlib import Path

import chardet

from vffm_worker.errors import UsageError
from vffm_worker.formats import limits

BLOCK_CHARACTERS = 1 << 20
_LONGEST_LINE = 16 * limits.RECORD_BYTES
_LINES_IN_CELL = 1000
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le",
              "cp1252", "cp1251", "gb18030", "cp932", "cp949", "big5"]  # fmt: skip


class TextFile:
    def __init__(self, path: Path, encoding: str | None) -> None:
        self._path, self._encoding = path, encoding or _encoding_of(path)
        try:
            with path.open(encoding=self._encoding, errors="replace") as text:
                self.head = text.read(2 * limits.RECORD_BYTES).replace("\ufeff", "")
        except (LookupError, UnicodeError):
            raise UsageError(f"it cannot be read with the encoding {self._encoding!r}") from None

    def whole(self) -> str:
        return "".join(block for block, _ in self.blocks(whole=True))

    def blocks(self, *, whole: bool = False) -> Iterator[tuple[str, float]]:
        """Runs of lines that leave no quote open, each with the share of the file that is read."""
        try:
            with self._path.open("rb") as raw, TextIOWrapper(raw, self._encoding) as text:
                while block := text.read(-1 if whole else BLOCK_CHARACTERS):
                    lines, quotes = [block], block.count('"')
                    while len(lines) == 1 or (quotes % 2 and len(lines) < _LINES_IN_CELL):
                        lines.append(text.readline(_LONGEST_LINE))
                        quotes += lines[-1].count('"')
                        if len(lines[-1]) == _LONGEST_LINE:
                            raise UsageError(f"it has a line of over {_LONGEST_LINE:,} characters")
                    # Files that were joined end to end have a byte order mark each.
                    block = "".join(lines).replace("\ufeff", "")
                    yield block, raw.tell() / self._path.stat().st_size
        except UnicodeError:
            raise UsageError(
                f"it is not {self._encoding} text; name its encoding, as in --encoding cp1252"
            ) from None


def _encoding_of(path: Path) -> str:
    with path.open("rb") as file:
        # Lines of one-byte ASCII say nothing of the encoding, and would drown the few that do.
        lines = (x for x in file if not x.isascii() or (0 in x and 0 < x.count(0, 0, 4) < 4))
        sample = b"".join(islice(lines, 4096))
    if found := chardet.detect(sample, max_bytes=1 << 15, include_encodings=_ENCODINGS)["encoding"]:
        return found
    raise UsageError("it is not text; export it as CSV or JSON, or else pass --encoding")
