"""The planned mutes of some streams, merged so that many times can be looked up at once."""

from collections.abc import Iterable

import numpy as np

from vffm_worker.formats.samples import Floats


class Schedule:
    def __init__(self, spans: Iterable[tuple[float, float, bool]]) -> None:
        """Each has a start and an end in Unix seconds, and says whether a new level follows."""
        table = np.array(sorted(spans), float)
        self._new_levels = np.sort(table[table[:, 2] > 0, 1])
        starts, ends = table[:, 0], np.maximum.accumulate(table[:, 1])
        apart = starts[1:] > ends[:-1]
        self._starts = np.append(-np.inf, starts[np.append(True, apart)])
        self._ends = np.append(-np.inf, ends[np.append(apart, True)])

    def remaining(self, seconds: Floats) -> Floats:
        """For each time, how long it stays muted; 0 if it is not."""
        ends = self._ends[np.searchsorted(self._starts, seconds, "right") - 1]
        left: Floats = np.subtract(ends, seconds, out=np.zeros(len(ends)), where=ends > seconds)
        return left

    def new_level_between(self, previous: Floats, seconds: Floats) -> Floats:
        """The end of the last mute between each two times that expects one, or 0."""
        before, after = (np.searchsorted(self._new_levels, t, "right") for t in (previous, seconds))
        ends = np.append(0.0, self._new_levels)[after]
        return np.where((before < after) & np.isfinite(seconds), ends, 0.0)
