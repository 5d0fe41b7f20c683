"""The quick way through rows: what the mapping made of one row is repeated for the rows like it.

Rows are alike if they have the same series, the same fields with the same types, and the same
values in the fields that the settings use to choose or name streams. A plan decides nothing
itself: it is copied from the mapping's result, and a row that fits no plan goes to the mapping.
"""

import gc
import struct
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import lru_cache
from math import nan
from operator import itemgetter
from random import Random
from typing import Any

import msgspec
from msgspec.structs import replace

from vffm_worker.formats import limits
from vffm_worker.formats.rejects import BadSampleError
from vffm_worker.formats.samples import Pairs
from vffm_worker.formats.timestamps import Moment
from vffm_worker.formats.wire.entries import Constants, Entry, doubles
from vffm_worker.formats.wire.items import Flat, Row
from vffm_worker.formats.wire.json_text import NOT_QUICK
from vffm_worker.formats.wire.memo import MEGABYTE, Cache
from vffm_worker.formats.wire.paths import ABSENT, find, leaves
from vffm_worker.formats.wire.record import Record
from vffm_worker.formats.wire.rows import RowMapping
from vffm_worker.formats.wire.settings import MEASUREMENT_FORMATS, InputSettings
from vffm_worker.formats.wire.shapes import Outline, Shape, shape_of, size_of_shape
from vffm_worker.formats.wire.sources import Source
from vffm_worker.formats.wire.values import EXACT, as_number, is_mode, sample_id

_SHAPES_BYTES = 16 * MEGABYTE
_SHAPES_OF_A_SERIES = 4
_LARGEST_SHAPE_BYTES = MEGABYTE // 4
_MODES_KEPT = 1024
_MOST_FAILURES = 100
_MISFIT = (*NOT_QUICK, TypeError, KeyError)

_Values = tuple[Any, ...]
_Picker = Callable[[_Values], _Values]


class _Texts(msgspec.Struct, gc=False, eq=False):
    """The fields of text that the mapping reads, and those of them that it took for modes."""

    names: tuple[str, ...]
    modes: tuple[str, ...]
    pick: _Picker


class _Plan(msgspec.Struct, gc=False):
    """Where a sample's parts are among a shape's values."""

    constants: Constants | None
    """None for rows that the settings do not ask for."""
    pick: _Picker = tuple
    pack: Callable[..., bytes] = bytes
    time: int | None = None
    id: int | None = None
    texts: _Texts | None = None


class PlannedRows:
    def __init__(
        self, settings: InputSettings, mapping: RowMapping, source: Source, cache_bytes: int
    ) -> None:
        self._mapping, self._row, self._time = mapping, source.row, mapping.time
        timed = settings.format in MEASUREMENT_FORMATS
        self._key = None if timed or settings.stream else source.key
        self._modes: dict[Hashable, Pairs] = {}
        self._shapes = Cache[Outline, Shape | None](_SHAPES_BYTES, _SHAPES_BYTES)
        self._of_series = Cache[Hashable, tuple[tuple[Shape, _Picker, _Plan | None], ...]](
            cache_bytes
        )
        """With a picker of the describing values."""
        self._of_values = Cache[Hashable, _Plan](cache_bytes)
        """For shapes whose rows are not all alike."""
        self._id, self._times = settings.id, [] if timed else mapping.time_fields
        self._describing = {*map(settings.field, mapping.describing_fields)}
        self._value = settings.value and settings.field(settings.value)
        self._target, self._by_pattern = settings.one_target, settings.roles.has_patterns
        named = *self._describing, *self._times, *mapping.measures.named, self._id, self._value
        self._named = {name for name in named if name}
        own_time = mapping.time_fields[:1] == ["timestamp"] and "timestamp" not in self._named
        self._can_plan = own_time or not timed
        self._failures, self._chance = 0, Random(0).random

    def entry(self, item: Flat | Row | BadSampleError, record: Record) -> Entry | None:
        fields: Any
        if isinstance(item, tuple):
            series, fields, time, _ = item
        elif isinstance(item, BadSampleError):
            raise item
        elif item.outer:
            return self._mapping.entry(item, record)
        else:
            series, fields, time = None, item.fields, None
        if self._key:
            series = self._key(record)
        for shape, describing, plan in self._of_series.get(series, ()):
            try:
                values = shape.values(shape.read(fields))
                plan = plan or self._of_values[_key(series, shape, describing(values), values)]
            except _MISFIT:
                continue
            if (constants := plan.constants) is None:
                return None
            modes: Pairs | None = ()
            if texts := plan.texts:
                key = texts, texts.pick(values)
                modes = self._modes.get(key) or self._as_modes(*key)
            if plan.id is not None:
                constants = _with_id(constants, values[plan.id])
            if modes is None or constants is None:
                break
            try:
                time = self._time(time if plan.time is None else values[plan.time], record)
            except BadSampleError:
                break
            return constants, plan.pack(*plan.pick(values)), time, modes
        row = self._row(item[3]) if isinstance(item, tuple) else item
        entry = self._mapping.entry(row, record)
        # Trying doubles a row's cost, so the more tries have failed in a row, the rarer they are.
        if self._can_plan and self._chance() * self._failures < 1:
            self._failures = min(self._failures + 1, _MOST_FAILURES)
            with suppress(BadSampleError, struct.error, *NOT_QUICK):
                if self._learn(series, row, fields, entry):
                    self._failures = 0
        return entry

    def _learn(self, series: Hashable, row: Row, fields: Any, entry: Entry | None) -> bool:
        """Whether it made a plan, and one that displaced no other."""
        found = leaves(row.fields)
        if len(found) > 2 * limits.FEATURES or not self._reaches_by_paths(row, found):
            return False
        time = next(filter(found.__contains__, self._times), None)
        describing = found.keys() & self._describing
        opaque = {path for path in found if type(found[path]) in (Moment, bytes)} - {time}
        varies = describing or opaque or None in found.values()
        texts = frozenset(path for path in found if type(found[path]) is str)
        exact = frozenset(describing | opaque | (found.keys() & {time, self._id}))
        outline = Outline(frozenset(found), exact, None if varies else texts, fields is row.fields)
        if not (shape := self._shape(row.fields, outline)):
            return False
        values = shape.values(shape.read(fields))
        pick = _picker(*sorted(shape.place[path] for path in describing))
        if any(type(value) is float and abs(value) >= EXACT for value in pick(values)):
            return False
        if not (plan := self._plan(shape, values, texts, time, entry)):
            return False
        size = plan.constants.size if plan.constants else 0
        if varies:
            key = _key(series, shape, pick(values), values)
            self._of_values.keep(key, plan, size + 8 * len(values))
        others = (each for each in self._of_series.get(series, ()) if each[0] is not shape)
        known = (shape, pick, None if varies else plan), *others
        self._of_series.keep(series, known[:_SHAPES_OF_A_SERIES], size)
        return len(known) <= _SHAPES_OF_A_SERIES

    def _reaches_by_paths(self, row: Row, found: dict[str, Any]) -> bool:
        """Whether no setting names a value in another way, as `amps.01` names `amps.1`."""
        for name in self._named if found is not row.fields else ():
            if find(row.fields, name) is not found.get(name, ABSENT) and (
                name in found or not any(path.startswith(f"{name}.") for path in found)
            ):
                return False
        return not self._id or find(row.outer, self._id) is ABSENT

    def _plan(
        self, shape: Shape, values: _Values, texts: frozenset[str], time: Any, entry: Entry | None
    ) -> _Plan | None:
        """None unless the entry is plainly made of the values."""
        place, reads = shape.place, self._mapping.measures.reads
        own = place[self._id] if self._id in place and values[place[self._id]] is not None else None
        read = () if self._value else tuple(sorted(filter(reads, texts)))
        if entry is None:  # another row's text may be an id, or spell a number and so be a target
            return None if own is not None or (read and self._by_pattern) else _Plan(None)
        constants, numbers, _, modes = entry
        names = self._target, *constants.layout
        if self._value:
            names = *[None] * len(constants.layout), self._value
        if not texts.isdisjoint(names) or not {*names, *read}.isdisjoint({time, self._id} - {None}):
            return None
        layout = doubles(len(names))
        pairs = zip(map(place.get, names), layout.unpack(numbers), strict=True)
        pick = _picker(*[at if number == number else None for at, number in pairs])
        plan = _Plan(constants, pick, layout.pack, place.get(time), own)
        found: Pairs | None = ()
        if read:
            plan.texts = _texts(read, tuple(dict(modes)), _picker(*map(place.get, read)))
            found = self._as_modes(plan.texts, plan.texts.pick(values))
        if own is not None and _with_id(constants, values[own]) != constants:
            return None
        return plan if (layout.pack(*pick(values)), found) == (numbers, modes) else None

    def _as_modes(self, texts: _Texts, given: tuple[str, ...]) -> Pairs | None:
        """None unless each text is what it was for the plan: a mode, or too long for one."""
        modes = []
        for name, text in zip(texts.names, given, strict=True):
            if name in texts.modes and is_mode(text):
                modes.append((name, text))
            elif name in texts.modes or is_mode(text) or as_number(text) is not None:
                return None
        if len(modes) < len(given):
            return tuple(modes)
        if len(self._modes) >= _MODES_KEPT:
            self._modes.clear()
        return self._modes.setdefault((texts, given), tuple(modes))

    def _shape(self, example: dict[str, Any], outline: Outline) -> Shape | None:
        if outline not in self._shapes and (size := size_of_shape(example)) < _LARGEST_SHAPE_BYTES:
            if self._shapes.make_room(outline, size):
                self._shapes[outline] = shape_of(example, outline)
            elif not self._shapes:  # it has started anew, and plans would keep its shapes alive
                self._of_series.clear()
                self._of_values.clear()
                gc.collect()  # A shape is a class, which only a full collection frees.
        return self._shapes.get(outline)


def _key(series: Hashable, shape: Shape, describing: _Values, values: _Values) -> Hashable:
    """Values are taken as text, since 0.0 and -0.0 are equal but name different streams."""
    return series, shape, describing and repr(describing), *map(type, values)


def _with_id(constants: Constants, given: object) -> Constants | None:
    """None for a bad id, and for a number that line protocol may have meant as a float."""
    if constants.treatment and (type(given) is str or (type(given) is int and 0 < given < EXACT)):
        try:
            own = sample_id(given)
        except BadSampleError:
            return None
        return replace(constants, treatment=replace(constants.treatment, id=own)) if own else None
    return None


@lru_cache(maxsize=4096)
def _picker(*places: int | None) -> _Picker:
    """Picks the values at those places, and NaN for None."""
    chosen = [-1 if place is None else place for place in places]
    few = slice(chosen[0], chosen[0] + 1 or None) if chosen else slice(0)
    pick: _Picker = itemgetter(*chosen) if len(chosen) > 1 else itemgetter(few)
    return (lambda values: pick((*values, nan))) if None in places else pick


_texts = lru_cache(maxsize=1024)(_Texts)
