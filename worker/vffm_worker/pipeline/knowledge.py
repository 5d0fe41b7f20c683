"""What the settings know of streams: their signals, when they run, their holidays, and when they
were healthy. For each of those, the first entry that matches a stream applies.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple, TypeVar

import msgspec
import numpy as np
from vffm_model import Duty, Sensor
from vffm_model.batch import Terms
from vffm_model.numerics.records import Records

from vffm_worker.formats.samples import Floats, Ints, Pairs
from vffm_worker.formats.wire.filters import wildcards
from vffm_worker.pipeline import conditions
from vffm_worker.pipeline.arrays import with_room
from vffm_worker.pipeline.calendars import Calendar, are_holidays
from vffm_worker.pipeline.conditions import Comparison, Condition
from vffm_worker.pipeline.selector import Selector

Matches = Callable[[Selector], bool]
_T = TypeVar("_T")
_matcher = lru_cache(maxsize=1024)(wildcards)
_PLACED = np.dtype([("input_only", np.int64), ("test", np.int64), ("calendar", np.int64)])


class Signals(msgspec.Struct, frozen=True):
    """What some targets or features are. None leaves that to later entries."""

    selector: Selector
    names: tuple[str, ...]
    input_only: bool | None = None
    turn: float | None = None
    valid: tuple[float, float] | None = None


class Known(msgspec.Struct, frozen=True):
    signals: tuple[Signals, ...] = ()
    running: tuple[tuple[Selector, Condition], ...] = ()
    settle: tuple[tuple[Selector, float], ...] = ()
    healthy: tuple[tuple[Selector, tuple[float, float] | None], ...] = ()
    holidays: tuple[tuple[Selector, Calendar], ...] = ()

    def __bool__(self) -> bool:
        return bool(self.signals or self.running or self.healthy or self.holidays)


class Described(NamedTuple):
    """One stream."""

    sensors: tuple[Sensor, ...] = ()
    duty: Duty = Duty()
    input_only: bool = False
    explained: bool = False
    """Some of its features are inputs only."""


class _Test(NamedTuple):
    """A condition, with the column and the sensor of each name that a stream has."""

    condition: Condition
    columns: tuple[tuple[str, tuple[int, Sensor]], ...]


class Rows(NamedTuple):
    """What a condition may read."""

    targets: Floats
    features: Floats
    texts: Callable[[int], Pairs]


def first(entries: Iterable[tuple[Selector, _T]], matches: Matches, usual: _T) -> _T:
    return next((value for selector, value in entries if matches(selector)), usual)


def is_named(column: str, patterns: tuple[str, ...]) -> bool:
    """A joined series is named by its metric, and then by the labels that tell it from others."""
    matches = _matcher(patterns)
    return bool(column and (matches(column) or matches(column.partition(",")[0])))


def column_of(name: str, columns: tuple[str, ...]) -> int | None:
    """A joined series needs no labels, if it is the only one of its metric."""
    if name in columns:
        return columns.index(name)
    found = [at for at, column in enumerate(columns) if column.partition(",")[0] == name]
    return found[0] if len(found) == 1 else None


class Knowledge:
    """Applies what is `Known` to the slots of one partition."""

    def __init__(self, known: Known) -> None:
        self.known = known
        self._placed = np.zeros(0, _PLACED)
        self._tests: dict[_Test | None, int] = {None: 0}
        self._calendars: dict[Calendar, int] = {(): 0}

    def __bool__(self) -> bool:
        return bool(self.known)

    def place(self, slot: int, columns: tuple[str, ...], matches: Matches) -> Described:
        """`columns` are the stream's target, and then its features."""
        known = self.known
        entries = tuple(each for each in known.signals if matches(each.selector))
        sensors, inputs = zip(*(_signal(entries, name) for name in columns), strict=True)
        test = None
        if condition := first(known.running, matches, ()):
            names = sorted({each.name for part in condition for each in part})
            places = ((name, at) for name in names if (at := column_of(name, columns)) is not None)
            test = _Test(condition, tuple((name, (at, sensors[at])) for name, at in places))
        calendar = first(known.holidays, matches, ())
        self._placed = with_room(self._placed, slot, np.zeros((), _PLACED))
        self._placed[slot] = (
            inputs[0],
            self._tests.setdefault(test, len(self._tests)),
            self._calendars.setdefault(calendar, len(self._calendars)),
        )
        settle = first(known.settle, matches, 0.0) if test else 0.0
        duty = Duty(test is not None, settle, first(known.healthy, matches, None))
        return Described(sensors, duty, inputs[0], any(inputs[1:]))

    def terms(self, slots: Ints, rows: Rows, local_seconds: Floats) -> Records:
        placed, terms = self._placed.take(slots), np.zeros(len(slots), Terms.dtype)
        terms["idle"] = placed["input_only"]
        for test, at in _by_number(placed["test"], self._tests):
            assert test, "number 0 is left out"
            terms["stopped"][at] = conditions.fails(test.condition, partial(_truth, test, rows, at))
        for calendar, at in _by_number(placed["calendar"], self._calendars):
            terms["holiday"][at] = are_holidays(calendar, local_seconds[at])
        return terms


@lru_cache(maxsize=8192)
def _signal(entries: tuple[Signals, ...], column: str) -> tuple[Sensor, bool]:
    own = [each for each in entries if is_named(column, each.names)]
    low, high = next((each.valid for each in own if each.valid), Sensor().range)
    turn = next((each.turn for each in own if each.turn is not None), 0.0)
    input_only = next((each.input_only for each in own if each.input_only is not None), False)
    return Sensor(turn=turn, low=low, high=high), input_only


def _by_number(numbers: Ints, numbered: dict[_T, int]) -> Iterator[tuple[_T, Ints]]:
    items = list(numbered)
    for number in np.unique(numbers[numbers > 0]).tolist():
        yield items[number], np.flatnonzero(numbers == number)


def _truth(test: _Test, rows: Rows, at: Ints, comparison: Comparison) -> Floats:
    if isinstance(comparison.value, str):
        texts = [dict(rows.texts(row)).get(comparison.name) for row in at.tolist()]
        return comparison.of_texts(texts)
    values = np.full(len(at), np.nan)
    if found := dict(test.columns).get(comparison.name):
        column, sensor = found
        read = rows.features[at, column - 1] if column else rows.targets[at]
        values = np.where((sensor.low <= read) & (read <= sensor.high), read, values)
    return comparison.of_numbers(values)
