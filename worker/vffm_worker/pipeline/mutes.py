"""Planned work: times in which a stream raises nothing, and teaches its normal nothing.

An operator's mute covers every sample that is processed while it lasts, whatever the sample's
time, and also samples that come later with a time inside it. A recurring window goes by the
samples' times alone, as does a *planned* mute: one that has dates, or was announced by an event.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from math import inf
from operator import attrgetter

import msgspec
import numpy as np
from msgspec.structs import replace

from vffm_worker.formats.samples import Flags, Floats, Ints
from vffm_worker.pipeline.arrays import with_room
from vffm_worker.pipeline.local_time import DAY, utc_offsets
from vffm_worker.pipeline.schedule import Schedule
from vffm_worker.pipeline.selector import Selector

MOST_WINDOWS = 63
_KEPT_SECONDS = DAY
"""How long after its end a mute still covers samples that come late."""
_THURSDAY = 3
"""The day of the week of 1 January 1970."""

_COVER = np.dtype(
    [
        ("since", float),
        ("until", float),
        *((n, np.int64) for n in ("active", "schedule", "windows")),
    ]
)
_UNCOVERED = np.array((inf, -inf, 0, 0, 0), _COVER)


class Window(msgspec.Struct, frozen=True):
    """A mute that recurs."""

    selector: Selector
    days: tuple[int, ...]
    """On which it starts; Monday is 0."""
    start: float
    """Seconds after local midnight."""
    length: float
    """Seconds, up to a day."""
    timezone: str | None = None
    month_days: tuple[int, ...] = ()
    """Further days on which it starts; -1 is a month's last."""

    def remaining(self, seconds: Floats) -> Floats:
        """For each Unix time, how long the window still lasts; 0 outside it."""
        day, into = np.divmod(seconds + utc_offsets(self.timezone, seconds) - self.start, DAY)
        is_due = np.isin((day + _THURSDAY) % 7, self.days)
        if self.month_days:
            date = day.astype("datetime64[D]")
            month = date.astype("datetime64[M]")
            for counted in (date - month + 1, date - (month + 1)):
                is_due |= np.isin(counted.astype(np.int64), self.month_days)
        return np.where(is_due & (into < self.length), self.length - into, 0.0)


class Muting(msgspec.Struct, frozen=True, omit_defaults=True):
    """An operator's mute, in Unix seconds."""

    selector: Selector
    since: float
    until: float
    active: bool = True
    lifted: bool = False
    """This is an unmute: at `since`, it ended the earlier mutes of the streams that it matches."""
    planned: bool = False
    """It goes by the samples' times, and is never `active`. An unmute cancels future ones too."""
    reason: str = ""
    new_level: bool = False
    """One is expected when it ends."""


Mutings = tuple[Muting, ...]
"""In the order in which they were given."""


def with_mute(mutings: Mutings, selector: Selector, since: float, until: float) -> Mutings:
    """It takes over from an earlier mute with the same selector, even if that was longer."""
    earlier = (_ended(each, since) if each.selector == selector else each for each in mutings)
    return (*earlier, Muting(selector, since, until))


def with_planned(mutings: Mutings, new: Iterable[Muting]) -> Mutings:
    """Of two with one selector and one reason, the later ends the earlier, as when work is done.

    If they start together, the one that was given last stands.
    """
    latest = {(each.selector, each.reason, each.since): each for each in new}
    kept = (e for e in mutings if not (is_planned(e) and (e.selector, e.reason, e.since) in latest))
    added = *kept, *latest.values()
    starts: defaultdict[tuple[Selector, str], list[float]] = defaultdict(list)
    for each in sorted(filter(is_planned, added), key=attrgetter("since")):
        starts[each.selector, each.reason].append(each.since)

    def cut(muting: Muting) -> Muting:
        own = starts[muting.selector, muting.reason] if is_planned(muting) else []
        later = own[bisect_right(own, muting.since) :][:1]
        return replace(muting, until=min([muting.until, *later]))

    return tuple(dict.fromkeys(map(cut, added)))


def with_unmute(mutings: Mutings, selector: Selector, at: float, *, planned: bool) -> Mutings:
    lift = Muting(selector, at, at, active=False, lifted=True, planned=planned)
    ended = tuple(
        _lifted(each, lift) if selector in (each.selector, Selector()) else each for each in mutings
    )
    if others := [each.until for each in ended if _lifted(each, lift) != each]:
        return (*ended, replace(lift, until=max(others)))
    return ended


def as_of(mutings: Mutings, now: float, reached: float) -> Mutings:
    """The samples have `reached` a time of their own. A backlog still needs its planned mutes."""
    kept = (
        each
        for each in mutings
        if (min(now, reached) if is_planned(each) else now) < each.until + _KEPT_SECONDS
    )
    return tuple(_ended(each, now) if each.until <= now else each for each in kept)


def is_planned(muting: Muting) -> bool:
    return muting.planned and not muting.lifted


def _lifted(muting: Muting, lift: Muting) -> Muting:
    if not is_planned(muting):
        return _ended(muting, lift.since)
    if muting.until <= lift.since or (lift.since < muting.since and not lift.planned):
        return muting
    began = muting.since < lift.since
    return replace(muting, until=lift.since if began else muting.since, new_level=False)


def _ended(muting: Muting, at: float) -> Muting:
    return replace(muting, until=min(muting.until, at), active=False) if muting.active else muting


class Mutes:
    """The mutes and windows of a partition, and which of them cover each slot."""

    def __init__(self, windows: tuple[Window, ...], dated: Mutings) -> None:
        """`dated` are the planned mutes of the settings, which no command ends."""
        self.mutings: Mutings = ()
        self._cover = np.zeros(0, _COVER)
        self._schedules: dict[int, Schedule] = {}
        self.configure(windows, dated)

    def __bool__(self) -> bool:
        return bool(self.windows or self._selectors)

    def configure(self, windows: tuple[Window, ...], dated: Mutings) -> None:
        """The streams that this concerns must then be placed again, as after `change`."""
        self.windows, self.dated = windows, dated
        self.change(self.mutings)

    def change(self, mutings: Mutings) -> None:
        self.mutings, every = mutings, (*self.dated, *mutings)
        self._selectors = list(dict.fromkeys(each.selector for each in every))
        self._covers: dict[frozenset[Selector], tuple[float, float, bool, int]] = {}
        self.expects_levels = any(each.new_level for each in every)
        in_use = np.unique(self._cover["schedule"]).tolist()
        self._schedules = {number: self._schedules[number] for number in in_use if number}

    def place(self, slot: int, matches: Callable[[Selector], bool]) -> None:
        chosen = frozenset(filter(matches, self._selectors))
        if chosen not in self._covers:
            self._covers[chosen] = self._cover_of(chosen)
        windows = sum(matches(each.selector) << bit for bit, each in enumerate(self.windows))
        self._cover = with_room(self._cover, slot, _UNCOVERED)
        self._cover[slot] = *self._covers[chosen], windows

    def new_levels(self, slots: Ints, previous: Floats, seconds: Floats) -> Floats:
        """When a mute that expects one ended, if that was since the stream's last sample; or 0."""
        found = np.zeros(len(slots))
        for schedule, rows in self._by_schedule(slots):
            found[rows] = schedule.new_level_between(previous[rows], seconds[rows])
        return found

    def _cover_of(self, chosen: frozenset[Selector]) -> tuple[float, float, bool, int]:
        since, until, active, planned = inf, -inf, False, list[Muting]()
        for each in (each for each in self.mutings if each.selector in chosen):
            if each.lifted:
                until, active = min(until, each.since), False
                planned = [_lifted(other, each) for other in planned]
            elif each.planned:
                planned.append(each)
            else:
                since = min(since, each.since) if each.since <= until else each.since
                until, active = max(until, each.until), active or each.active
        if not (planned := planned + [each for each in self.dated if each.selector in chosen]):
            return since, until, active, 0
        number = max(self._schedules, default=0) + 1
        self._schedules[number] = Schedule((e.since, e.until, e.new_level) for e in planned)
        return since, until, active, number

    def _by_schedule(self, slots: Ints) -> Iterator[tuple[Schedule, Ints]]:
        numbers = self._cover["schedule"][slots]
        for number in np.unique(numbers[numbers > 0]).tolist() if self._schedules else ():
            yield self._schedules[number], np.flatnonzero(numbers == number)

    def at(self, slots: Ints, now: float) -> Flags:
        """Whether each stream is muted at a time of the wall clock."""
        if not self:
            return np.zeros(len(slots), bool)
        cover = self._cover[slots]
        muted: Flags = (cover["active"] > 0) & (now < cover["until"])
        return muted | (self._remaining(slots, np.full(len(slots), now)) > 0)

    def of_samples(self, slots: Ints, seconds: Floats, previous: Floats) -> Flags:
        """Whether each sample is muted. `previous` has the time of its stream's last sample."""
        cover = self._cover[slots]
        muted: Flags = (cover["since"] <= seconds) & (seconds < cover["until"])
        muted |= (cover["active"] > 0) | (self._remaining(slots, seconds) > 0)
        # A sample with a wildly wrong time is in the window that its predecessor was in.
        wild = np.flatnonzero(np.abs(seconds - previous) > 28 * DAY)
        muted[wild] |= self._remaining(slots[wild], previous[wild]) > 0
        return muted

    def postponed(self, slots: Ints, seconds: Floats) -> Floats:
        """Each time, or if that is in a window, the first later one that is in none."""
        seconds, rows = seconds.copy(), np.arange(len(slots))
        # A window comes at most seven times a week, and each may lead into another mute.
        for _ in range(1 + 16 * len(self.windows)):
            remaining = self._remaining(slots[rows], seconds[rows])
            seconds[rows] += remaining
            if not len(rows := rows[remaining > 0]):
                break
        return seconds

    def seconds_left(self, slots: Ints, seconds: Floats) -> Floats:
        """For which each stream stays muted from that time on."""
        cover = self._cover[slots]
        ends = np.fmax(seconds, np.where(cover["since"] <= seconds, cover["until"], -inf))
        left: Floats = np.nan_to_num(self.postponed(slots, ends) - seconds)
        return left

    def _remaining(self, slots: Ints, seconds: Floats) -> Floats:
        remaining = np.zeros(len(slots))
        bits = self._cover["windows"][slots] * np.isfinite(seconds)
        for bit, window in enumerate(self.windows):
            if len(rows := np.flatnonzero(bits >> bit & 1)):
                remaining[rows] = np.maximum(remaining[rows], window.remaining(seconds[rows]))
        for schedule, rows in self._by_schedule(slots):
            remaining[rows] = np.maximum(remaining[rows], schedule.remaining(seconds[rows]))
        return remaining
