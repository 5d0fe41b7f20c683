"""Finds the columns that hold a row's time, and joins them if there are several."""

import re
from collections import Counter
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from vffm_worker.errors import UsageError
from vffm_worker.formats.files.dates import SPREADSHEET_EPOCH, is_time_name, kind_of
from vffm_worker.formats.files.names import folded, matches, unnumbered
from vffm_worker.formats.files.rows import Cells, Rows, has, quote

_CLOCK_NAME = re.compile(r"time|hour|hr|hhmm(ss)?|(uhr)?zeit|heure|hora")
_DATE_NAMES = ("date", "day", "datum", "fecha")
_BARE_CLOCK = r"^([0-2]?\d(\.?[0-5]\d){0,2}|\d\d)$"
_DAY_NUMBER = r"^[3-7]\d{4}([.,]0*)?$"
_DAY_FRACTION = r"^(0([.,]\d+)?|\d([.,]\d+)?[eE]-\d+)$"
"""How a spreadsheet saves a date, and a clock time, in a cell that has lost its format."""
_NO_YEAR = r"^(\d\d?[-/. ]+(\d\d?\.?|\pL{3,9})|\pL{3,9}[-. ]+\d\d?)$"
_SOME_TIME = r"^[3-7]\d{4}([.,]\d*)?$|\d{4}.*\d:\d\d"
"""A spreadsheet's day number, or a time in a spelling that needs `--time-format`."""
_YEAR = re.compile(
    r"(?i)(?:\b(?:year|jahr)\W*|\b(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)\w*[\W\d]+?"
    r"|\d[-/.]\d\d?[-/.]|\b(?=\d{4}[-/.]\d\d?[-/.]\d))\b(19\d\d|20\d\d)\b"
)
"""In a date or after its name, as a bare 2000 may be a model or a rate."""
_OF_THE_FILE = re.compile(r"(?i)export|generat|creat|print|download|saved|calibrat|firmware")
"""The day on which a file was made may lie in a later year than its rows."""
_PARTS = ("year", "month", "day", "hour", "minute", "second")
_CELLS_SAMPLED = 50


def content(rows: Rows, name: str) -> str | None:
    """What part of a time most of a column's first cells are."""
    if rows.columns[name].type != pa.string() and not is_time_name(name):
        return None
    return _usual_kind(rows.text(name), _CELLS_SAMPLED)


def _usual_kind(cells: Cells, sampled: int) -> str | None:
    filled = cells.filter(pc.not_equal(cells, ""))
    kinds = Counter(map(kind_of, filled[:sampled].to_pylist()))
    if kinds["moment"]:
        kinds["moment"] += kinds.pop("date", 0)  # Spreadsheets leave out the time at midnight.
    return max(kinds, key=kinds.__getitem__, default=None)


def find_time(
    rows: Rows, holds: dict[str, str | None], target: str, *, formatted: bool
) -> list[str]:
    """`timestamp`, or else the columns that plainly hold the time, among those in `holds`."""
    places = {name: place for place, name in enumerate(rows.columns)}

    def rank(name: str) -> tuple[bool, bool, bool, int]:
        # Where each signal has a time column of its own, that is the nearest on its left.
        distance = (places[target] - places[name]) % len(places) if target in places else 0
        constant = len(rows.columns[name].unique()) == 1
        return unnumbered(name) != "timestamp", not is_time_name(name), constant, distance

    ranked = sorted((name for name in holds if holds[name] or is_time_name(name)), key=rank)
    kinds = "moment", "yearless", "date", "clock"
    moments, yearless, days, clocks = ([n for n in ranked if holds[n] == k] for k in kinds)
    named = [name for name in holds if _CLOCK_NAME.fullmatch(folded(name))]
    if ranked and unnumbered(ranked[0]) == "timestamp" and ranked[0] not in clocks:
        return ranked[:1] + ([n for n in clocks if n in named][:1] if ranked[0] in days else [])
    if moments:
        return moments[:1]
    # Only its name tells that a column of 18.10.00 or 181000 holds clock times, or 46095 dates.
    clocks += [n for n in named if _mostly(rows.text(n), f"{_BARE_CLOCK}|{_DAY_FRACTION}")]
    days = [name for name in days if name not in clocks[:1] or len(days) == 1]
    bare_date = f"{_DAY_NUMBER}|{_NO_YEAR}" if clocks else _DAY_NUMBER
    days += [n for n in holds if folded(n) in _DATE_NAMES and _mostly(rows.text(n), bare_date)]
    unix = [name for name in ranked if holds[name] == "number" and is_time_name(name)]
    if days and (clocks or not unix):  # A Unix time says more than a date alone.
        return list(dict.fromkeys(days[:1] + clocks[:1]))
    if unix or yearless:
        return (unix or yearless)[:1]
    for name in filter(is_time_name, ranked):
        if formatted or (not holds[name] and _mostly(rows.text(name), _SOME_TIME)):
            return [name]
    by_key = {folded(name): name for name in holds}
    count = next((n for n, part in enumerate(_PARTS) if part not in by_key), len(_PARTS))
    return [by_key[part] for part in _PARTS[:count]] if count >= 3 else []


def time_cells(rows: Rows, names: Sequence[str]) -> Cells:
    """One column as it is; a date and a clock time or hour; or the year, month, day and so on."""
    cells = [rows.text(name) for name in names] or [rows.text("")]
    if len(cells) == 1:
        return cells[0]
    cells = [pc.replace_substring_regex(each, r"^(\d+)\.0$", r"\1") for each in cells]
    if len(cells) == 2:
        cells = [_spelt_date(cells[0]), _spelt_clock(cells[1])]
        # As numbers, HH, HHMM and HHMMSS lose their leading zeros.
        digits = next((n for n in (6, 4) if has(cells[1], rf"^\d{{{n - 1},{n}}}$").any()), 2)
        padded = pc.utf8_rpad(pc.utf8_lpad(cells[1], digits, "0"), 6, "0")
        clock = pc.if_else(has(cells[1], r"^\d+$"), padded, cells[1])
        clock = pc.replace_substring_regex(clock, r"^(\d\d?)\.?(\d\d)(?:\.?(\d\d))?$", r"\1:\2:\3")
        return pc.utf8_trim_whitespace(pc.binary_join_element_wise(cells[0], clock, " "))
    year, month, day, *clock_parts = (pc.utf8_lpad(each, 2, "0") for each in cells)
    time = pc.binary_join_element_wise(*[*clock_parts, "00", "00", "00"][:3], ":")
    return pc.binary_join_element_wise(year, "-", month, "-", day, " ", time, "")


def with_year(cells: Cells, rows: Rows, pattern: str | None) -> Cells | None:
    """Adds the year from a column or from the lines around the header; None if they have one."""
    if pattern and not re.search("%[YyGcxdj]", pattern):
        raise UsageError("--time-format has no date; pass --time DATE,TIME, or --time '' for none")
    if re.search("%[YyGcx]", pattern) if pattern else _usual_kind(cells, 5) != "yearless":
        return None
    lines = (line for line in rows.heading if not _OF_THE_FILE.search(line))
    stated = {year for line in lines for year in _YEAR.findall(line)}
    if not (column := matches("year", list(rows.columns))) and len(stated) != 1:
        raise UsageError(
            f"its times, such as {quote(pc.max(cells).as_py())}, have no year. Add a column "
            "'year', or a line such as 'Year: 2026' above the header"
        )
    years = rows.text(column[0]) if column else stated.pop()
    return pc.if_else(has(cells, "."), pc.binary_join_element_wise(cells, years, " "), cells)


def _mostly(cells: Cells, pattern: str) -> bool:
    return bool(has(cells, pattern).sum() > 0.9 * has(cells, ".").sum())


def _spelt_date(cells: Cells) -> Cells:
    """A spreadsheet's day numbers become dates."""
    if not (is_number := has(cells, _DAY_NUMBER)).any():
        return cells
    days = pc.if_else(is_number, pc.utf8_slice_codeunits(cells, 0, 5), None).cast(pa.int32())
    dates = pc.subtract(days, SPREADSHEET_EPOCH).cast(pa.int32()).cast(pa.date32())
    return pc.coalesce(dates.cast(pa.string()), cells)


def _spelt_clock(cells: Cells) -> Cells:
    """Fractions of a day become clock times, unless the column may hold 0.30 for half past."""
    if not _mostly(cells, _DAY_FRACTION) or has(cells, r"^(0|0\.[0-5]\d)?$").all():
        return cells
    fractions = pc.if_else(has(cells, _DAY_FRACTION), pc.replace_substring(cells, ",", "."), None)
    seconds = pc.round(pc.multiply(fractions.cast(pa.float64()), 86_400))
    clocks = pc.min_element_wise(seconds, 86_399, skip_nulls=False).cast(pa.int32())
    return pc.coalesce(clocks.cast(pa.time32("s")).cast(pa.string()), cells)
