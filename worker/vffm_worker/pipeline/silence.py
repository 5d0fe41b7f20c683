"""Decides when a regular stream has stopped, and when one has ended for good.

A worker counts only time in which it was listening: connected, with nothing left to read. A file
has no such time, so there the samples' own times are the clock.
"""

from math import inf
from typing import NamedTuple

import msgspec
import numpy as np

from vffm_worker.formats.samples import Flags, Floats, Ints
from vffm_worker.pipeline.arrays import Table, in_seconds, next_of_same, previous, with_room
from vffm_worker.pipeline.mutes import Mutes
from vffm_worker.pipeline.outcome import Moment, Predicted
from vffm_worker.pipeline.state import Recency

_HOUR = 3600.0
_LONGEST_HABIT = 7 * 24 * _HOUR
_LISTEN_FIRST = 600.0
"""Seconds of listening before giving a stream up, so that the worker's downtime ends nothing."""

_RECENCY = np.dtype(
    [(field.name, field.type) for field in msgspec.structs.fields(Recency)], align=True
)
_TIMERS = np.dtype(
    [
        ("least", float),  # the shortest silence that the settings count
        ("quiet", float),  # listened since its last sample
        ("active", float),  # listened since its last silence
        ("excused", float),  # when, by the wall clock, a mute last covered its silence
    ]
)


class Hearing:
    """When each slot was last heard from. `recency` is stored; timers start again with a worker."""

    def __init__(self) -> None:
        self.recency: Table = np.zeros(0, _RECENCY)
        self.timers: Table = np.zeros(0, _TIMERS)

    def start(self, slot: int, recency: Recency) -> None:
        self.recency = with_room(self.recency, slot, np.zeros((), _RECENCY))
        self.timers = with_room(self.timers, slot, np.zeros((), _TIMERS))
        self.recency[slot] = msgspec.structs.astuple(recency)
        self.timers[slot] = 0

    def set_least(self, slot: int, seconds: float) -> None:
        self.timers["least"][slot] = seconds

    def last_heard(self, slot: int) -> Moment:
        return Moment(*self.recency[slot].item()[: len(Moment._fields)])

    def patience(self, slots: Ints) -> Floats:
        patience: Floats = np.maximum(self.recency["patience"][slots], self.timers["least"][slots])
        return patience

    def hear(self, predicted: Predicted, now: float) -> None:
        """Note each stream's latest sample."""
        samples, slots = predicted.samples, predicted.slots
        recency, timers = self.recency, self.timers
        quiet = timers["quiet"][slots]
        if quiet.any():
            paused = slots[quiet > self.patience(slots)]
            recency["pause"][paused] = timers["quiet"][paused]
            timers["active"][paused] = 0
            recency["live"][slots[quiet > 0]] = True
            timers["quiet"][slots] = 0
        recency["partition"][slots] = samples.partitions
        recency["offset"][slots] = samples.offsets
        recency["part"][slots] = samples.parts
        recency["time"][slots] = samples.times
        recency["processed_at"][slots] = now
        recency["patience"][slots] = predicted.steps.patience

    def wait(self, seconds: float) -> None:
        self.timers["quiet"] += seconds
        self.timers["active"] += seconds

    def overdue(self, slots: Ints) -> Ints:
        """Those that have been quiet too long."""
        slots = slots[self.timers["quiet"][slots] > self.patience(slots)]
        quiet = self.timers["quiet"][slots]
        # A stream that spoke only briefly after its last silence uploads in bursts.
        in_bursts = self.timers["active"][slots] - quiet < self.patience(slots)
        excused: Flags = in_bursts & (quiet <= 2 * self.recency["pause"][slots])
        return slots[~excused]

    def stopped(self, slots: Ints) -> Flags:
        """For streams that are expected to stop, whether they have, even with no known rhythm."""
        patience, timers = self.patience(slots), self.timers
        allowed = np.where(np.isfinite(patience), patience, timers["least"][slots])
        stopped: Flags = timers["quiet"][slots] > allowed
        return stopped

    def excuse(self, slots: Ints, now: float) -> None:
        """Their silence is planned, so it does not count toward their end."""
        self.timers["excused"][slots] = now

    def died_in_history(self, slots: Ints, others: Ints, after: float, now: float) -> Flags:
        """Whether each came only in a backlog, which `others` carried on for `after` without it."""
        times = in_seconds(self.recency["time"][others])
        newest = times[times <= now + _HOUR].max(initial=-inf)
        behind = newest - in_seconds(self.recency["time"][slots])
        died: Flags = (behind > self._allowance(slots, after)) & ~self.recency["live"][slots]
        return died

    def ended(self, slots: Ints, after: float, now: float) -> Flags:
        """Whether each has been away for `after`, and for far longer than is its habit."""
        allowed = self._allowance(slots, after)
        times = in_seconds(self.recency["time"][slots])
        in_backlog = np.where(self.recency["live"][slots], np.nan, times)
        heard = np.fmin(self.recency["processed_at"][slots], in_backlog)
        away = now - np.maximum(heard, self.timers["excused"][slots])
        return self._is_away(slots, away, allowed)

    def expired(self, slots: Ints, after: float, now: float) -> Flags:
        away = now - self.recency["processed_at"][slots]
        return self._is_away(slots, away, np.array(after))

    def _allowance(self, slots: Ints, after: float) -> Floats:
        """A stream with no known rhythm may be away for twice as long as it has lived."""
        recency = self.recency
        lived = in_seconds(recency["time"][slots]) - in_seconds(recency["first_time"][slots])
        patience = self.patience(slots)
        habit = np.where(np.isfinite(patience), patience, np.minimum(lived, _LONGEST_HABIT))
        allowed: Floats = np.fmax(after, 2 * habit)
        return allowed

    def _is_away(self, slots: Ints, away: Floats, allowed: Floats) -> Flags:
        listened: Flags = self.timers["quiet"][slots] > np.minimum(allowed, _LISTEN_FIRST)
        return listened & (away > allowed)


class Lapse(NamedTuple):
    """A stream of a file that has fallen silent or, if `for_good`, has ended."""

    row: int
    """The row of the batch whose time reveals it."""
    for_good: bool
    last: Moment
    slot: int
    now: int


_DEADLINES = np.dtype([("silent", float), ("ended", float), ("heard", float)])


class FileClock:
    """The newest time that can be believed.

    A time that leaps ahead of its stream's last, by more than would make the stream silent, counts
    only once the stream's next sample bears it out. So one wrong time never moves the clock.
    """

    def __init__(self, hearing: Hearing, mutes: Mutes) -> None:
        self._hearing, self._mutes = hearing, mutes
        self._now = -inf
        self._deadlines = np.zeros(0, _DEADLINES)

    def forget(self, slot: int) -> None:
        self._deadlines[slot : slot + 1] = inf

    def lapses(self, predicted: Predicted, withdraw_after: float) -> list[Lapse]:
        """What a run reveals. Call it before the run is heard."""
        hearing, slots = self._hearing, predicted.slots
        self._deadlines = with_room(self._deadlines, int(slots.max()), np.full((), inf, _DEADLINES))
        times, following = in_seconds(predicted.samples.times), next_of_same(slots)
        patience = np.maximum(predicted.steps.patience, hearing.timers["least"][slots])
        before = previous(times, following, in_seconds(hearing.recency["time"][slots]))
        leap = previous(patience, following, hearing.patience(slots))
        believed = np.where(
            np.isfinite(leap) & (times - before <= leap), times, np.minimum(times, before)
        )
        clock = np.maximum.accumulate(np.fmax(believed, self._now))
        self._now = clock[-1]

        # The gap before a time that is not yet borne out has not made the stream more patient.
        patience = np.where(times - clock > leap, leap, patience)
        heard = np.where(np.abs(times - clock) <= patience, times, clock)
        running = np.where(np.isfinite(clock), clock, inf)
        silent = self._mutes.postponed(slots, running + patience)
        allowed = np.maximum(withdraw_after, 2 * patience)
        ended = np.maximum(np.fmax(running, times) + allowed, silent + patience)
        deadlines = {"silent": silent, "ended": ended}
        lapses = [
            Lapse(
                row,
                name == "ended",
                self._last(predicted, last, slot, heard),
                slot,
                round(clock[row] * 1e6),
            )
            for name, due in deadlines.items()
            for row, slot, last in self._passed(name, due, slots, following, clock)
        ]
        self._deadlines["heard"][slots] = heard
        return sorted(lapses)

    def _passed(
        self, name: str, due: Floats, slots: Ints, following: Ints, clock: Floats
    ) -> list[tuple[int, int, int]]:
        """For each deadline that passes: the row that reveals it, its slot, and its row or -1."""
        held, count = self._deadlines[name], len(slots)
        carried = np.flatnonzero(held < self._now)
        first_rows = np.full(len(held) if len(carried) else 0, count)
        if len(carried):
            first_rows[slots[::-1]] = np.arange(count)[::-1]
        every_slot = np.concatenate([carried, slots])
        last_row = np.concatenate([np.full(len(carried), -1), np.arange(count)])
        next_row = np.concatenate([first_rows[carried], following])
        revealed = np.searchsorted(clock, np.concatenate([held[carried], due]), "right")
        passed = (revealed <= next_row) & (revealed < count)
        held[slots] = due
        held[every_slot[passed & (next_row == count)]] = inf
        columns = revealed[passed].tolist(), every_slot[passed].tolist(), last_row[passed].tolist()
        return list(zip(*columns, strict=True))

    def _last(self, predicted: Predicted, row: int, slot: int, heard: Floats) -> Moment:
        """A stream's last sample, at a time that can be believed."""
        if row < 0:
            last, seconds = self._hearing.last_heard(slot), self._deadlines["heard"][slot]
        else:
            last, seconds = Moment.of(predicted.samples, row), heard[row]
        return last._replace(time=round(seconds * 1e6))
