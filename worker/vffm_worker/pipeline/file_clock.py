"""Silence in a file, where the clock is the newest time that can be believed.

A time that leaps ahead of its stream's last, by more than would make the stream silent, counts only
once the stream's next sample bears it out. So one wrong time never moves the clock.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from vffm_worker.formats.samples import Floats, Ints
from vffm_worker.pipeline.arrays import in_seconds, next_of_same, previous, with_room
from vffm_worker.pipeline.mutes import Mutes
from vffm_worker.pipeline.outcome import Moment, Predicted
from vffm_worker.pipeline.silence import Hearing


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
    """Each stream has two deadlines, which its every sample moves on: silent, and ended."""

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
        follows = np.isfinite(leap) & (times - before <= leap)
        believed = np.where(follows, times, np.minimum(times, before))
        clock = np.maximum.accumulate(np.fmax(believed, self._now))
        self._now = clock[-1]

        # The gap before a time that is not yet borne out has not made the stream more patient.
        patience = np.where(times - clock > leap, leap, patience)
        heard = np.where(np.abs(times - clock) <= patience, times, clock)
        running = np.where(np.isfinite(clock), clock, inf)
        silent = self._mutes.postponed(slots, running + patience)
        allowed = np.maximum(withdraw_after, 2 * patience)
        ended = np.maximum(np.fmax(running, times) + allowed, silent + patience)
        lapses = []
        for name, due in (("silent", silent), ("ended", ended)):
            for row, slot, last_row in self._passed(name, due, slots, following, clock):
                last = self._last(predicted, last_row, slot, heard)
                lapses.append(Lapse(row, name == "ended", last, slot, round(clock[row] * 1e6)))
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
