"""The quick way through rows: what the mapping made of one row is repeated for the rows like it.

Rows are alike if they have the same series, the same field names, and the same values in the
fields that the settings use to choose or name streams. A plan says which fields to take from such
a row. It decides nothing itself: it is copied from the mapping's result, and any row that does
not fit it goes to the mapping.
"""

import struct
from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from math import isnan, nan
from operator import itemgetter
from typing import Any

import msgspec

from vffm_worker.formats import limits
from vffm_worker.formats.rejects import BadSampleError
from vffm_worker.formats.wire.entries import Constants, Entry, doubles
from vffm_worker.formats.wire.items import Flat, Row
from vffm_worker.formats.wire.memo import MEGABYTE, Cache, Memo, size_of
from vffm_worker.formats.wire.record import Record, time_reader
from vffm_worker.formats.wire.rows import RowMapping
from vffm_worker.formats.wire.settings import MEASUREMENT_FORMATS, InputSettings
from vffm_worker.formats.wire.values import EXACT, is_mode

_Getter = Callable[[dict[str, Any]], tuple[Any, ...]]


class _Shape(msgspec.Struct, gc=False):
    """What follows from a row's field names."""

    name: str
    describing: tuple[str, ...]
    time: str | None
    read: frozenset[str]
    """The fields that may give a target, a feature or a mode."""


class _Plan(msgspec.Struct, gc=False):
    constants: Constants | None
    """None for rows that the settings do not ask for."""
    numbers: _Getter = lambda _: ()
    pack: Callable[..., bytes] = bytes
    texts: tuple[str, ...] = ()


class PlannedRows:
    def __init__(
        self, settings: InputSettings, mapping: RowMapping, row: Callable[[bytes], Row]
    ) -> None:
        self._settings, self._mapping, self._row = settings, mapping, row
        self._time = time_reader(settings.timezone)
        self._shapes = Memo(self._shape_of, 4 * MEGABYTE, lambda shape: 2 * size_of(shape.name))
        self._plans = Cache[Hashable, _Plan](limits.SERIES_CACHE_MB * MEGABYTE)
        self._is_mode = Memo[Any, bool](is_mode, MEGABYTE)
        self._timed = settings.format in MEASUREMENT_FORMATS
        own_time = mapping.time_fields[:1] == ["timestamp"]
        own_time &= "timestamp" not in mapping.describing_fields
        self._can_plan = not settings.id and (own_time or not self._timed)

    def entry(self, item: Flat | Row | BadSampleError, record: Record) -> Entry | None:
        if not isinstance(item, tuple):
            if isinstance(item, BadSampleError):
                raise item
            return self._mapping.entry(item, record)
        series, fields, time, text = item
        shape = self._shapes[frozenset(fields)]
        key: Hashable = series, shape.name
        if shape.describing:
            key = key, repr([fields[name] for name in shape.describing])
        if plan := self._plans.get(key):
            if plan.constants is None:
                return None
            try:
                numbers = plan.pack(*plan.numbers(fields))
            except (struct.error, OverflowError):
                numbers = b""
            modes = tuple([(name, fields[name]) for name in plan.texts]) if plan.texts else ()
            if numbers and (not modes or all(self._is_mode[value] for _, value in modes)):
                time = self._time(fields[shape.time] if shape.time else time, record)
                return plan.constants, numbers, time, modes
        row = self._row(text)
        entry = self._mapping.entry(row, record)
        if self._can_plan and row.fields == fields and (plan := self._plan(shape, fields, entry)):
            self._plans.keep(key, plan, plan.constants.size if plan.constants else 0)
        return entry

    def _shape_of(self, names: frozenset[str]) -> _Shape:
        mapping = self._mapping
        describing = names & {*map(self._settings.field, mapping.describing_fields)}
        times = () if self._timed else (name for name in mapping.time_fields if name in names)
        read = frozenset(filter(mapping.measures.reads, names))
        return _Shape(repr(sorted(names)), tuple(sorted(describing)), next(iter(times), None), read)

    def _plan(self, shape: _Shape, fields: dict[str, Any], entry: Entry | None) -> _Plan | None:
        """None unless the entry is plainly made of the row's fields, with none left unexplained."""
        if any(type(fields[n]) is float and abs(fields[n]) >= EXACT for n in shape.describing):
            return None
        if entry is None:
            return _Plan(None)
        constants, numbers, _, modes = entry
        texts = tuple(name for name, _ in modes)
        has_target = not isnan(doubles(1).unpack_from(numbers)[0])
        names: tuple[str, ...]
        read: tuple[str, ...]
        if self._settings.value:
            names = read = (self._settings.field(self._settings.value),)
        else:
            target = (self._settings.one_target or "",) if has_target else ()
            names, read = (*target, *constants.layout), tuple(shape.read)
        if {*names, *texts} != {*read} or not all(name in fields for name in read):
            return None
        if any(type(fields[name]) is str for name in names):
            return None
        layout, get, pack = _taking(constants.layout, names, has_target=has_target)
        if 1 + len(layout) != len(names) + (not has_target) or pack(*get(fields)) != numbers:
            return None
        return _Plan(msgspec.structs.replace(constants, layout=layout), get, pack, texts)


@lru_cache(maxsize=1024)
def _taking(
    layout: tuple[str, ...], names: tuple[str, ...], *, has_target: bool
) -> tuple[tuple[str, ...], _Getter, Callable[..., bytes]]:
    """Cached so that the series of one shape share the memory of these, and of their layout."""
    get: _Getter = itemgetter(*names) if len(names) > 1 else lambda row: (*map(row.get, names),)
    pack = doubles(1 + len(layout)).pack
    return layout, get, pack if has_target else partial(pack, nan)
