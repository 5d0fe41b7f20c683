"""Tells a CSV file's headers and data from the titles, units, remarks and totals around them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple, Self

from vffm_worker.errors import UsageError
from vffm_worker.formats.files.dates import is_time_name, kind_of
from vffm_worker.formats.files.names import check_width, folded, pieces
from vffm_worker.formats.files.numbers import WORDS
from vffm_worker.formats.files.rows import listing

ROWS_COMPARED = 30
VALUE = r"[-+−($€£]*[.,]?\d[-+\d .,:/'eETZ)]*(?: [^\s,;|]{1,6}|%)?"
_is_value = re.compile(VALUE).fullmatch
SUMMARY = r"(?i:(grand |sub)?(totals?|sum|average|avg|mean|min(imum)?|max(imum)?|count):?)"
_REMARK = re.compile(rf"#([\s#a-z]|$)|{SUMMARY}$|(?i:\(?\d+ (row|record|line)s?\b)")
_NOTICE = re.compile(r"(?i)[^\W\d_]{2}\W+(\S+ )?[^\W\d_]{3}|start|boot|reset")
"""One other word may be a stream's name, in a row that was cut short."""
_SPACED = re.compile(r"\S +[-+]?\d+([.,]\d+)?%?( |$)")
_LOST_TIME = re.compile(r"(?i:n/?a[nt]?|null|none|invalid date)|####+|#[A-Z/]{3}.*")


class NoTableError(UsageError):
    """There is no header, but there are no readings either, as on a workbook's cover sheet."""


def split(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):  # A huge cell.
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        return [cell.strip(" \t\0\x1a\N{NO-BREAK SPACE}") for cell in cells]
    return [line]


class Header(NamedTuple):
    cells: list[str]
    """One for each cell of a data row."""
    stamp: int | None
    """A column in which the data rows have a time."""
    fit: int
    """2 if most of the rows below are as wide as it is; 1 if they are narrower, all alike."""
    usual_width: int = 0
    """Some loggers leave out the empty cells at the end of most rows."""

    @classmethod
    def over(cls, cells: list[str], below: Sequence[list[str]]) -> Self:
        # Either the header or the data may end with a spare separator.
        needed = max(place for place, cell in enumerate(cells, 1) if cell)
        rows = [row for row in below if len(row) >= min(needed, 2) and not any(row[len(cells) :])]
        widths = Counter(map(len, rows))
        usual = max(widths, key=lambda width: (widths[width], width), default=len(cells))
        stamps = Counter(
            place
            for row in rows
            for place, (name, kind) in enumerate(zip(cells[:32], map(kind_of, row), strict=False))
            if kind and (kind != "number" or is_time_name(name))
        )
        stamp = next((n for n, count in stamps.most_common(1) if 3 * count > len(rows)), None)
        fit = (2 * len(rows) >= len(below) > 0) * (2 if usual >= needed else 1)
        width = usual if usual >= needed else len(cells)
        padded = (cells + [""] * width)[:width]
        return cls(padded, stamp, fit, usual if stamp is not None else width)

    def is_reading(self, cells: list[str]) -> bool:
        """A whole row, with a time in its place and a value beside it."""
        others = [cell for place, cell in enumerate(cells) if place != self.stamp]
        timed = len(cells) == len(self.cells) and kind_of(cells[self.stamp or 0])
        return bool(timed) and any(_is_value(cell) and not kind_of(cell) for cell in others)

    def ends_in_total(self, last_two: list[str], separator: str) -> bool:
        """A spreadsheet's sums have no label: only the last row lacks a time."""
        rows = (split(line, separator) for line in last_two if self.stamp is not None)
        return [any(row[self.stamp :][:1]) for row in rows] in ([True, False], [False])

    def is_remark(self, cells: list[str]) -> bool:
        """For a line among the data: a comment, a subtotal, or a notice as of a restart."""
        parts = [part for cell in cells for part in re.split(r"[,;|]|\t(?!\()", cell) if part]
        if len(cells) < self.usual_width or (self.stamp is not None and len(parts) == 1):
            said = parts[next((at for at, part in enumerate(parts, 1) if kind_of(part)), 0) :]
            if _NOTICE.search(" ".join(said)) and not any(map(_is_value, said)):
                return True
        is_text = not any(cell[:1].isdigit() for cell in cells) or re.match(SUMMARY, cells[0])
        is_aside = "".join(cells[:1]).startswith("#") or (self.stamp is not None and is_text)
        return bool(is_aside) and not self.is_data(cells)

    def is_data(self, cells: list[str]) -> bool:
        """For a line at the top or bottom of the table. A damaged data row is data."""
        first = next(filter(None, cells), "")
        stamp = "" if self.stamp is None else "".join(cells[self.stamp : self.stamp + 1])
        if _LOST_TIME.fullmatch(stamp) and any(map(_is_value, cells)):
            return True
        if not first or _REMARK.match(first):
            return bool(kind_of(stamp)) and stamp[0] != "#"
        # A row with another separator than the table's has its time at the start of a cell.
        if kind_of(re.split("[,;\t|]", stamp)[0]) or kind_of(stamp) or _is_value(stamp or first):
            return True
        words = sum(cell.lower() not in WORDS for cell in cells)
        in_shape = self.stamp is None and len(cells) == len(self.cells)
        return in_shape and (words < 2 or any(map(_is_value, cells)))


def find_header(lines: list[str], wanted: str) -> tuple[str, Header]:
    """The separator and the row that best explain the rows below, and name a `wanted` column."""
    found = (each for separator in ",;\t|" for each in _candidates(lines, separator, wanted))
    (named, *_), separator, header = max(
        found, key=lambda each: each[0], default=((0,), ",", Header([""], None, 0))
    )
    filled = [cell for cell in header.cells if cell]
    top = [split(line, separator) for line in lines[:2]]
    if not named and (len(filled) < 2 or not could_be_header(filled)):
        rows = (split(line, separator) for line in lines)
        texts = ([cell for cell in row if not (row[1:] and kind_of(cell))] for row in rows)
        if 4 * sum(any(map(_SPACED.search, row)) for row in texts) > sum(map(bool, lines)):
            raise NoTableError("its columns are set apart by spaces; use commas or tabs instead")
    if filled and not named and (any(map(kind_of, filled)) or all(map(_is_value, filled))):
        fault = f"it has no header, only rows such as {listing(header.cells, 4)}"
    elif header.stamp is not None and all(map(header.is_reading, top)):
        fault = f"it has no header above its first rows, such as {listing(top[0], 4)}"
    else:
        return separator, header
    has_readings = header.stamp is not None and any(map(header.is_reading, [header.cells, *top]))
    raise (UsageError if has_readings else NoTableError)(
        f"{fault}; add a first line that names the columns"
    )


def named_in(cells: list[str], wanted: str) -> set[str]:
    return {*map(folded, pieces(wanted, cells))}.intersection(map(folded, cells))


def could_be_header(cells: list[str]) -> bool:
    return not any(_is_value(c) or kind_of(c) or c.lower() in WORDS for c in filter(None, cells))


def _candidates(
    lines: list[str], separator: str, wanted: str
) -> Iterator[tuple[tuple[int, ...], str, Header]]:
    rows = []
    for line in lines:
        check_width(len(cells := split(line, separator)))
        rows += [cells] if any(cells) else []
    for index, cells in enumerate(rows):
        words = sum(1 for cell in cells if cell and not _is_value(cell) and not kind_of(cell))
        below = rows[index + 1 : index + 1 + ROWS_COMPARED]
        unsplit = len(cells) == 1 and re.search("[,;\t|]", "".join(chain(cells, *below)))
        if unsplit and not named_in(cells, wanted):
            continue
        if index < 5 or 2 * words >= sum(map(bool, cells)) or wanted in cells:
            header, named = Header.over(cells, below), bool(named_in(cells, wanted))
            data_follows = bool(below) and any(map(_is_value, below[0]))
            timeless = not any(map(kind_of, cells))
            merit = named, header.fit > 0, timeless, header.fit, words, data_follows, -index
            yield merit, separator, header
