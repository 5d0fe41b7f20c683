"""Finds the columns that hold a row's time, and joins them if there are several."""

import re
from collections import Counter
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from vffm_worker.formats.files.dates import is_time_name, kind_of
from vffm_worker.formats.files.names import folded, unnumbered
from vffm_worker.formats.files.rows import Cells, Rows, has

_CLOCK_NAME = re.compile(r"time|hour|hr|hhmm(ss)?|(uhr)?zeit|heure|hora")
_BARE_CLOCK = r"^([0-2]?\d(\.?[0-5]\d){0,2}|\d\d)$"
_SOME_TIME = r"^[3-7]\d{4}([.,]\d*)?$|\d{4}.*\d:\d\d"
"""A spreadsheet's day number, or a time in a spelling that needs `--time-format`."""
_PARTS = ("year", "month", "day", "hour", "minute", "second")
_CELLS_SAMPLED = 50


def content(rows: Rows, name: str) -> str | None:
    """What part of a time most of a column's first cells are."""
    if rows.columns[name].type != pa.string() and not is_time_name(name):
        return None
    cells = rows.text(name)
    filled = cells.filter(pc.not_equal(cells, ""))
    kinds = Counter(map(kind_of, filled[:_CELLS_SAMPLED].to_pylist()))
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

    def mostly(name: str, pattern: str) -> bool:
        return bool(has(rows.text(name), pattern).mean() > 0.9)

    ranked = sorted((name for name in holds if holds[name] or is_time_name(name)), key=rank)
    moments, days, clocks = (
        [n for n in ranked if holds[n] == k] for k in ("moment", "date", "clock")
    )
    if ranked and unnumbered(ranked[0]) == "timestamp" and ranked[0] not in clocks:
        return ranked[:1]
    # Only its name tells that a column of 18.10.00 or 181000 holds clock times.
    clocks += [n for n in holds if _CLOCK_NAME.fullmatch(folded(n)) and mostly(n, _BARE_CLOCK)]
    if moments or (days := [name for name in days if name not in clocks[:1] or len(days) == 1]):
        return moments[:1] or list(dict.fromkeys(days[:1] + clocks[:1]))
    for name in filter(is_time_name, ranked):
        if holds[name] == "number" or formatted or (not holds[name] and mostly(name, _SOME_TIME)):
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
        # As numbers, HH, HHMM and HHMMSS lose their leading zeros.
        digits = next((n for n in (6, 4) if has(cells[1], rf"^\d{{{n - 1},{n}}}$").any()), 2)
        padded = pc.utf8_rpad(pc.utf8_lpad(cells[1], digits, "0"), 6, "0")
        clock = pc.if_else(has(cells[1], r"^\d+$"), padded, cells[1])
        clock = pc.replace_substring_regex(clock, r"^(\d\d?)\.?(\d\d)(?:\.?(\d\d))?$", r"\1:\2:\3")
        return pc.utf8_trim_whitespace(pc.binary_join_element_wise(cells[0], clock, " "))
    year, month, day, *clock_parts = (pc.utf8_lpad(each, 2, "0") for each in cells)
    time = pc.binary_join_element_wise(*[*clock_parts, "00", "00", "00"][:3], ":")
    return pc.binary_join_element_wise(year, "-", month, "-", day, " ", time, "")
