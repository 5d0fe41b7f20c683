"""The first pass over a file: what each column holds, and each row's time and series."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import tzinfo
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from vffm_worker.errors import UsageError
from vffm_worker.formats.files.columns import Columns, passing
from vffm_worker.formats.files.json_lines import MOST_KEYS
from vffm_worker.formats.files.names import folded, matches
from vffm_worker.formats.files.numbers import Numbers
from vffm_worker.formats.files.rows import FileOptions, Mask, Notes, Rows, distinct, has, listing
from vffm_worker.formats.files.time_columns import content, find_time, time_cells, with_year
from vffm_worker.formats.files.times import Times
from vffm_worker.formats.files.zones import named_zone
from vffm_worker.formats.samples import NO_TIME, Ints, Pairs
from vffm_worker.formats.wire import InputSettings
from vffm_worker.formats.wire.names import plain_spaces

FILTERED = 0
"""The series of the rows that are not used."""


class Series(NamedTuple):
    labels: Pairs
    """The cells that name its stream, but for empty ones."""
    tag: str
    table: str


class Survey:
    def __init__(
        self, chunks: Iterable[Rows], options: FileOptions, settings: InputSettings, notes: Notes
    ) -> None:
        self.options, self.settings, self.notes = options, settings, notes
        self.names: dict[str, None] = {}
        self.kinds: set[str] = set()
        self.broken: list[str] = []
        """What is wrong with each row that has no cells."""
        self.numbers: defaultdict[str, Numbers] = defaultdict(Numbers)
        self.series: dict[Series, int] = {}
        self.signal_of = [FILTERED]
        """For each series, the first one that differs from it only in its table."""
        self.time_like: set[str] = set()
        self.zone: tzinfo | None = None
        self._signals: dict[tuple[Pairs, str], int] = {}
        self._columns: dict[tuple[str, ...], Columns] = {}
        self._times, self._time_names = Times(options.date_order, settings.timezone), Notes()
        self._first_times: dict[str, str] = {}
        self._untimed: set[str] = set()
        self._unmet = {"--where": settings.where, "--good": settings.good}

        series = [self._add(rows) for rows in chunks]
        if not self.names:
            why = f"no row can be read: {self.broken[0]}" if self.broken else "it has no data rows"
            raise UsageError(why)
        self.columns = Columns(list(self.names), options, settings, strict=True)
        for option, conditions in self._unmet.items():
            if conditions:
                raise UsageError(f"no row meets {option} {listing(conditions)}")
        if both := {*self.columns.named} & {*self._time_names, *self.columns.stream}:
            raise UsageError(f"the target, {min(both)!r}, cannot also be the time or the stream")
        self.series_of = np.concatenate(series)
        self.times = self._times.settle(listing([*self._time_names]), self.series_of, notes)
        if self.times is not None and self._untimed:
            untimed = [n for each, n in self.series.items() if each.table in self._untimed]
            self.series_of[np.isin(self.series_of, untimed)] = FILTERED
            notes[f"Passed over, with no times: {listing(sorted(self._untimed))}."] = None
        if self.times is None and options.time is None:
            notes["No time column was found (--time names one), so no seasons are learned."] = None

    def columns_in(self, rows: Rows) -> Columns:
        """Each table has its own. A JSON line may lack keys that others have."""
        names = tuple(self.names if rows.kind == "json" else rows.columns)
        if names not in self._columns:
            columns = Columns(names, self.options, self.settings, strict=False)
            if len(columns.measured) > MOST_KEYS:
                raise UsageError(f"it has {len(names):,} columns; choose some with --features")
            free = (name for name in rows.columns if name not in (*columns.taken, *columns.named))
            holds = {name: content(rows, name) for name in free}
            if self.options.time is None:
                target, formatted = "".join(columns.named[:1]), bool(self.options.time_format)
                columns.time = find_time(rows, holds, target, formatted=formatted)
                columns.time = columns.time or [name for name in self._time_names if name in names]
            self.time_like.update(n for n in holds if holds[n] in ("moment", "yearless", "clock"))
            self._columns[names] = columns
        return self._columns[names]

    def _add(self, rows: Rows) -> Ints:
        self.broken += (detail for _, _, detail in rows.broken.values())
        series = np.full(rows.count, FILTERED, np.int64)
        if not rows.count:
            return series
        self.names |= dict.fromkeys(rows.columns)
        self.kinds.add(rows.kind)
        columns = self.columns_in(rows)
        used = passing(rows, columns.where)
        if not columns.values and rows.kind != "json":
            self.notes[f"Passed over a table with no target: {listing([*rows.columns], 6)}."] = None
            used[:] = False
        self._add_times(rows, columns, used)
        if used.any():
            self._unmet.pop("--where", None)
            series[used] = self._series(rows, columns, used)
        if (good := used & passing(rows, columns.good)).any():
            self._unmet.pop("--good", None)
            signals = np.array(self.signal_of)[series[good]]
            for name in columns.measured:
                if name in rows.columns and name not in (*columns.taken, *columns.time):
                    self.numbers[name].add(rows.columns[name].filter(good), signals)
        return series

    def _add_times(self, rows: Rows, columns: Columns, used: Mask) -> None:
        cells, zone, pattern = time_cells(rows, columns.time), None, self.options.time_format
        if columns.time and used.any():
            # JSON may hold notices. Where each signal has a time column, some end before others.
            is_mixed = rows.kind == "json" and "target" not in self.names
            if is_mixed or (len(self.time_like) > 1 and len(columns.named) == 1):
                filled = pc.binary_join_element_wise(cells, *map(rows.text, columns.values), "")
                used &= has(filled, ".")
            if (dated := with_year(cells, rows, pattern)) is not None:
                cells, pattern = dated, pattern and f"{pattern} %Y"
                self._times.in_one_year |= not matches("year", list(rows.columns))
            self._time_names |= dict.fromkeys(columns.time)
            name = " ".join(columns.time)
            first = self._first_times.setdefault(name, cells[0].as_py())
            zone = named_zone(name, rows, self.settings.timezone, first)
            self.zone = self.zone or zone
            if zone or not (self.options.time or [*map(folded, columns.time)] == ["timestamp"]):
                shown = zone or self.settings.timezone or "UTC (see --timezone)"
                note = f"Times come from {listing(columns.time)}; any with no zone are in {shown}."
                self.notes[note] = None
        elif used.any() and rows.kind != "json":
            self._untimed.add(rows.title)
        self._times.add(cells if used.all() else pc.if_else(used, cells, ""), pattern, zone)

    def _series(self, rows: Rows, columns: Columns, used: Mask) -> Ints:
        cells = [rows.text(name).filter(used) for name in (*columns.stream, *columns.tag)]
        keys, index = distinct(*cells) if cells else ([()], np.zeros(used.sum(), np.int64))
        numbers = []
        for key in keys:
            texts = [plain_spaces(text) for text in key]
            pairs = (pair for pair in zip(columns.stream, texts, strict=False) if pair[1])
            series = Series(tuple(sorted(pairs)), texts[-1] if columns.tag else "", rows.title)
            numbers.append(number := self.series.setdefault(series, len(self.signal_of)))
            if number == len(self.signal_of):
                self.signal_of.append(self._signals.setdefault(series[:2], number))
        return np.array(numbers, np.int64)[index]

    def tables_overlap(self) -> bool:
        """Whether tables cover the same times for one signal, and so are of different things."""
        if self.times is None or len(self._signals) == len(self.series):
            return False
        rows = (self.times != NO_TIME) & (self.series_of != FILTERED)
        series, spans = self.series_of[rows], []
        for groups in (series, np.array(self.signal_of)[series]):
            first, last = np.full((2, len(self.signal_of)), [[np.inf], [-np.inf]])
            np.minimum.at(first, groups, self.times[rows])
            np.maximum.at(last, groups, self.times[rows])
            spans.append(np.maximum(last - first, 0).sum())
        return bool(spans[0] > 1.5 * spans[1])
