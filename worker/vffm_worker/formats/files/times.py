"""Cells become times. The whole column settles how they are spelt.

Each cell is split into a clock time and the text around it. That text repeats all day, so it is
parsed once, when the whole column is known.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime, tzinfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vffm_worker.errors import UsageError
from vffm_worker.formats.files import dates
from vffm_worker.formats.files.date_order import date_order
from vffm_worker.formats.files.dates import DAY, HOUR, SECOND, Day
from vffm_worker.formats.files.rows import Cells, DateOrder, Notes, distinct, has, quote
from vffm_worker.formats.files.zones import ahead_of, from_local, unclear_zone
from vffm_worker.formats.rejects import BadSampleError
from vffm_worker.formats.samples import NO_TIME, Ints
from vffm_worker.formats.timestamps import alike_microseconds, microseconds

# These stand for the text around the clock time, where a cell has no such text.
_LOCAL, _UTC = ("1970-1-1", ""), ("1970-1-1", "z")  # A time that was read whole.
_SMALL = "0", ""  # A number too small for a Unix time.
_EMPTY, _WRONG = ("", ""), ("?", "")
_SPREADSHEET_DAYS = np.arange(32_874, 73_051)  # 1990 to 2100
_FINE = 1e10
"""Small numbers are kept as whole multiples of its inverse, until their meaning is known."""
_EARLIEST, _LATEST = -30_610_224_000 * SECOND, 253_402_214_400 * SECOND  # The years 1000 and 9999


class Times:
    def __init__(self, order: DateOrder | None, zone: tzinfo | None) -> None:
        self._order, self._zone = order, zone
        self._around: dict[tuple[str, str, tzinfo | None], int] = {}
        self._examples: list[str] = []
        self._codes: list[np.ndarray] = []
        self._clocks: list[Ints] = []
        self.in_one_year = False
        """The cells have no year, and were all given the same."""

    def add(self, cells: Cells, pattern: str | None, stated: tzinfo | None) -> None:
        """`pattern` is for strptime, and `stated` is the zone that the table's header names."""
        around, index, clocks = _formatted(cells, pattern) if pattern else _split(cells)
        codes = np.zeros(len(around), np.int32)
        for at, first in zip(*np.unique(index, return_index=True), strict=True):
            key = around[at][0], around[at][1], stated or self._zone
            self._examples += [] if key in self._around else [cells[first].as_py()]
            codes[at] = self._around.setdefault(key, len(self._around))
        self._codes.append(codes[index])
        self._clocks.append(clocks)

    def settle(self, name: str, series: Ints, notes: Notes) -> Ints | None:
        """Microseconds for each row, or NO_TIME; None if the column is empty."""
        codes, clocks = np.concatenate(self._codes), np.concatenate(self._clocks)
        self._codes, self._clocks, keys = [], [], list(self._around)
        counts = np.bincount(codes)
        days = [dates.day_around(before, after) for before, after, _ in keys]
        filled = sum(n for key, n in zip(keys, counts, strict=True) if key[:2] != _EMPTY)
        small = np.array([key[:2] == _SMALL for key in keys])
        if 2 * counts[small].sum() > filled:
            values = clocks[rows := small[codes]] / _FINE
            if spreadsheet := np.isin(values // 1, _SPREADSHEET_DAYS).mean() >= 0.99:
                notes[f"The numbers in {name} are read as a spreadsheet's day numbers."] = None
                values = np.round((values - dates.SPREADSHEET_EPOCH) * 86_400, 3)
            clocks[rows] = np.rint(values * SECOND)
            epoch = dates.day_around(*(_LOCAL if spreadsheet else _UTC))
            days = [epoch if is_small else day for day, is_small in zip(days, small, strict=True)]
        wrong = [at for at, day in enumerate(days) if day is None and keys[at][:2] != _EMPTY]
        if 2 * counts[wrong].sum() > filled:
            raise UsageError(
                f"{name} holds {quote(self._examples[wrong[0]])}, which was not understood as a "
                "time. Give its spelling, as in --time-format '%d.%m.%Y %H:%M', or pass --time ''"
            )
        order = self._order or date_order(name, days, self._examples, counts, clocks, notes)
        placed = (_start(name, day, order, key[2]) for day, key in zip(days, keys, strict=True))
        midnights, zones = zip(*placed, strict=True)
        starts = np.array(midnights, np.int64)
        times = starts[codes] + clocks
        times[(starts[codes] == NO_TIME) | (times < _EARLIEST) | (times > _LATEST)] = NO_TIME
        for zone in filter(None, set(zones)):
            rows = np.array([each == zone for each in zones])[codes] & (times != NO_TIME)
            times[rows] = from_local(times[rows], series[rows], zone)
        if self.in_one_year and (abs(np.diff(times[times != NO_TIME])) > 300 * DAY).any():
            raise UsageError(f"{name} has no year, and may pass New Year. Add a column 'year'")
        return times if filled else None


def _start(
    name: str, day: Day | None, order: DateOrder, zone: tzinfo | None
) -> tuple[int, tzinfo | None]:
    """When the day starts; and its zone, if that is local time."""
    if day is None or (start := day.midnight(order)) is None:
        return NO_TIME, None
    if day.ahead is not None:
        return start - day.ahead, None
    if not day.zone_name:
        return start, zone
    if (ahead := ahead_of(day.zone_name, zone, start)) is None:
        raise unclear_zone(name, day.zone_name.upper())
    return start - ahead, None


_Split = tuple[list[tuple[str, ...]], Ints, Ints]
"""The distinct texts around the clock times, each row's index into them, and its clock time."""


def _split(cells: Cells) -> _Split:
    for whole, zone in ((_LOCAL, None), (_UTC, "UTC")):  # The usual case needs no pattern matching.
        with suppress(pa.ArrowInvalid):
            cells[:32].cast(pa.timestamp("us", zone))  # A cast is slow to fail, so try a few first.
            times = cells.cast(pa.timestamp("us", zone)).cast(pa.int64()).to_numpy()
            return [whole], np.zeros(len(cells), np.int64), times
    if has(cells, r"^1[23]\d{16}$").all():  # Windows' tenths of a microsecond since 1601.
        times = cells.cast(pa.int64()).to_numpy() // 10 - 11_644_473_600 * SECOND
        return [_UTC], np.zeros(len(cells), np.int64), times
    if has(cells, r"^1[0-8]\d{8}(\d{3}){0,3}(\.\d+)?$").all():  # Unix times, from 2001 to 2030.
        return [_UTC], np.zeros(len(cells), np.int64), _unix(cells)
    cells = pc.replace_substring(pc.utf8_lower(cells), "\N{NARROW NO-BREAK SPACE}", " ")
    # 200305210500 may start with the year 2003 or with a 20, so the other cells decide.
    if has(cells, dates.SHORT_COMPACT[0]).sum() > has(cells, dates.COMPACT).sum():
        cells = pc.replace_substring_regex(cells, *dates.SHORT_COMPACT)
    for pattern, replacement in dates.RESPELLINGS:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    # Some Unix times look like compact dates, but not a whole column of them.
    compact, number = has(cells, dates.COMPACT), has(cells, r"^\d{1,19}([.,]\d*)?(e\+?\d\d?)?$")
    if (compact & ~number).any() or compact.sum() > 0.9 * number.sum():
        cells = pc.replace_substring_regex(cells, dates.COMPACT, r"\1-\2-\3 \4:\5:\6.\7\8")
        cells = pc.replace_substring(pc.replace_substring(cells, " ::", " 00::"), "::", ":00:")
        number &= ~compact
    before, *clock, half, after = pc.extract_regex(cells, dates.CLOCK).flatten()
    clock[3] = pc.utf8_slice_codeunits(pc.utf8_rpad(clock[3], 6, "0"), 0, 6)
    hour, minute, second, fraction = (
        pc.utf8_lpad(each.fill_null(""), 1, "0").cast(pa.int64()).to_numpy() for each in clock
    )
    halved, late = has(half, "."), has(half, "p")
    clocks = np.where(halved, hour % 12 + 12 * late, hour) * HOUR + (minute * 60 + second) * SECOND
    around, index = distinct(pc.coalesce(before, cells).cast(pa.string()), after.fill_null(""))
    index[(minute > 59) | (second > 60) | (clocks > DAY) | (halved & (hour > 12))] = len(around)
    clocks += fraction
    if number.any():
        numbers = pc.replace_substring(cells.filter(number), ",", ".")
        small = (values := numbers.cast(pa.float64()).to_numpy()) < 1e8
        fine = np.rint(values * small * _FINE).astype(int)
        clocks[number] = np.where(small, fine, _unix(numbers))
        index[number] = len(around) + np.where(small, 1, 2 * (clocks[number] != NO_TIME))
    return [*around, _WRONG, _SMALL, _UTC], index, clocks


def _unix(numbers: Cells) -> Ints:
    values = [int(text) if text.isdigit() else float(text) for text in numbers.to_pylist()]
    if (times := alike_microseconds(values)) is None:
        times = np.full(len(values), NO_TIME)
        for row, value in enumerate(values):
            with suppress(BadSampleError):
                times[row] = microseconds(value)
    return times


def _formatted(cells: Cells, pattern: str) -> _Split:
    texts, index = distinct(cells)
    around: list[tuple[str, ...]] = [_WRONG if text else _EMPTY for (text,) in texts]
    times = np.zeros(len(texts), np.int64)
    for at, (text,) in enumerate(texts):
        with suppress(ValueError, re.error, BadSampleError):
            moment = datetime.strptime(text, pattern)
            times[at], around[at] = microseconds(moment, UTC), _UTC if moment.tzinfo else _LOCAL
    return around, index, times[index]
