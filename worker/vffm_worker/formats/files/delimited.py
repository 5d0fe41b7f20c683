"""CSV and TSV, as spreadsheets, loggers and historians save them: one table, or one after another.

Lines that hold no value, and those at a table's top and bottom, are judged one at a time. The rest
go to Arrow's parser in bulk.
"""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from vffm_worker.errors import UsageError
from vffm_worker.formats.files.header import (
    ROWS_COMPARED,
    SUMMARY,
    VALUE,
    Header,
    could_be_header,
    find_header,
    named_in,
    split,
)
from vffm_worker.formats.files.names import column_names, folded
from vffm_worker.formats.files.rows import Mask, Rows, has, mask, quote
from vffm_worker.formats.files.text import TextFile
from vffm_worker.formats.rejects import Reason

_EDGE_LINES = 200
"""The most lines that may stand between a table's data and its header or its end."""


def delimited(file: TextFile, wanted: str, passed: list[str]) -> Iterator[Rows]:
    head = file.head.split("\n", _EDGE_LINES)[:_EDGE_LINES]
    separator, header = find_header(_records("\n".join(head), ",", check=False), wanted)
    tables = _Tables(separator, header, wanted, passed)
    for text, done in file.blocks():
        yield from tables.read(text, done)
    passed += tables.held


class _Tables:
    def __init__(self, separator: str, best: Header, wanted: str, passed: list[str]) -> None:
        self.passed = passed
        self.held: list[str] = []
        """Lines that follow the data so far, and are no data unless more comes."""
        self._separator, self._best, self._wanted = separator, best, wanted
        self._header: Header | None = None
        self._heading: list[str] = []
        self._remarks: set[str] = set()
        self._title, self._count, self._at_top = "", 0, True

    def read(self, text: str, done: float) -> Iterator[Rows]:
        mark, start, at_top = self._separator, 0, self._at_top
        lines = self.held + _records(text, mark)
        texts = pa.array(lines, pa.string())
        blank = has(texts, rf'^[\s\x00\x1a\xa0"{mark}]*$')
        has_value = has(texts, rf'(^|[{mark}])\s*"?\s*{VALUE}\s*"?\s*([{mark}]|$)')
        doubtful = ~has_value | has(texts, rf'^"?({SUMMARY})"?({re.escape(mark)}|$)|^#')
        if text.count(mark) != (self._best.usual_width - 1) * len(lines):  # A notice is short.
            short = pc.count_substring(texts, mark).to_numpy() < self._best.usual_width - 1
            doubtful[short] |= has(texts.filter(short), rf"\pL{{3}}[^{mark}]*$")
        if not could_be_header(self._best.cells):  # It has numbers among its names.
            longest = max(self._best.cells, key=len).split('"')[0]
            doubtful |= mask(pc.match_substring(texts, longest))
        self._remarks.clear()
        for at in np.flatnonzero(doubtful & ~blank).tolist():
            cells, header = split(lines[at], mark), self._header
            at_top = at_top and not (header and self._span(lines[start:at])[1])
            if any(cells) and (new := self._as_header(cells, lines, at, at_top=at_top)):
                yield from self._rows(lines[start:at], blank[start:at], done)
                self._begin(new)
                start, at_top = at + 1, True
            elif header and header.is_remark(cells):
                self._remarks.add(lines[at])
        yield from self._rows(lines[start:], blank[start:], done)

    def _begin(self, header: Header) -> None:
        self._count += 1
        above = (" ".join(filter(None, split(line, self._separator))) for line in self.held[::-1])
        untitled = f"table {self._count}" if self._count > 1 else ""
        self._title = next((line for line in above if line[:1] != "#"), untitled)
        self._header, self._heading, self._at_top = header, self.held, True
        self.passed += self.held

    def _as_header(
        self, cells: list[str], lines: list[str], at: int, *, at_top: bool
    ) -> Header | None:
        """A new table's header names the target, shares a name with the last, or follows a gap."""
        if list(filter(None, cells)) == list(filter(None, self._best.cells)):
            return self._best
        if not could_be_header(cells):
            return None
        known = {folded(cell) for cell in (self._header or self._best).cells if cell}
        likely = not known.isdisjoint(map(folded, cells))
        if self._header:
            after_gap = at > 0 and not any(split(lines[at - 1], self._separator))
            apart = after_gap and sum(map(bool, cells)) > 1 and cells[0][:1] != "#"
            likely = (likely or apart) and not at_top  # There, it would be a row of units.
        if not likely and not named_in(cells, self._wanted):
            return None
        below = (split(line, self._separator) for line in lines[at + 1 : at + 1 + ROWS_COMPARED])
        header = Header.over(cells, list(filter(any, below)))
        return header if header.stamp is not None or self._best.stamp is None else None

    def _span(self, lines: list[str]) -> tuple[int, int]:
        """Where the data starts and ends among the lines; (0, 0) if there is none."""

        def is_data(at: int) -> bool:
            return bool(self._header and self._header.is_data(split(lines[at], self._separator)))

        inner = max(len(lines) - _EDGE_LINES, 0) if self._header else 0
        end = next((at + 1 for at in reversed(range(inner, len(lines))) if is_data(at)), inner)
        if self._header and self._header.ends_in_total(lines[:end][-2:], self._separator):
            end -= 1
        top = range(min(end, _EDGE_LINES) if self._at_top else 0)
        return next(filter(is_data, top), 0), end

    def _rows(self, lines: list[str], blank: Mask, done: float) -> Iterator[Rows]:
        lines = [lines[at] for at in np.flatnonzero(~blank).tolist()] if blank.any() else lines
        start, end = self._span(lines)
        self.passed += lines[:start]
        self._heading = self._heading + lines[:start]
        self.held, lines = lines[end:], lines[start:end]
        if self._remarks:  # Only those among the data: one after it may be the next table's title.
            self.passed += filter(self._remarks.__contains__, lines)
            lines = [line for line in lines if line not in self._remarks]
        if not self._header or not lines:
            return
        self._at_top, broken, mark = False, {}, self._separator
        if (usual := self._header.usual_width) < (width := len(self._header.cells)):
            for at, line in enumerate(lines):
                if (size := len(split(line, mark))) >= usual:
                    lines[at] += mark * (width - size)
        first, *others = self._header.cells
        names = column_names([re.sub(r"^# *(?=\w)", "", first), *others])

        def set_aside(row: pa.csv.InvalidRow) -> str:
            detail = f"the row has {row.actual_columns} cells, and the table has {width} columns"
            broken[row.number - 1] = row.text, Reason.MALFORMED, detail
            return "skip"

        data = "\n".join([*lines, ""]).encode()
        table = pa.csv.read_csv(
            pa.BufferReader(data),
            pa.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            pa.csv.ParseOptions(
                delimiter=mark, newlines_in_values=True, invalid_row_handler=set_aside
            ),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        whole = [line for at, line in enumerate(lines) if at not in broken] if broken else lines
        columns = {name: table[name].combine_chunks() for name in names}
        about = mark, self._title, self._heading
        yield Rows(columns, len(table), lambda row: whole[row].encode(), done, broken, *about)


def _records(text: str, separator: str, *, check: bool = True) -> list[str]:
    """The lines, but joined where a quoted cell spans several."""
    lines = text.removesuffix("\n").split("\n")
    if '"' not in text or not has(pa.array(lines), '^[^"]*("[^"]*"[^"]*)*"[^"]*$').any():
        return lines
    reader, ends = csv.reader(lines, delimiter=separator), [0]
    with suppress(csv.Error):  # A huge cell, which the check below finds.
        ends += (reader.line_num for _ in reader)
    records = ["\n".join(lines[a:b]) for a, b in pairwise([*ends, len(lines)]) if a < b]
    # A remark may span lines too, but those do not start with a value and look like its own row.
    for first, *rest in (each.split("\n") for each in records if check and "\n" in each):
        alike = (line for line in rest if line.count(separator) >= max(first.count(separator), 1))
        if any('"' not in line and re.search(rf"(^|[{separator}])\s*-?\d", line) for line in alike):
            raise UsageError(
                f'the line {quote(first)} opens a quote (") that takes in the rows below it; '
                "close the quote or remove it"
            )
    return records
