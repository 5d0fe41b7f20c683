"""Merges a topic's partitions by time, as a worker that kept up would have met their samples."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vffm_worker.formats.rejects import Reject
from vffm_worker.formats.samples import NO_TIME, Ints, Samples

Batch = tuple[Samples, list[Reject]]

_LOOKAHEAD = 31
"""A sample is taken to be no later than the median of so many that follow it. Otherwise one that
is dated years ahead would hold back the rest of its partition."""


class _Lane:
    """The samples of one partition that have been read, and not yet passed on."""

    def __init__(self, batches: Iterable[Batch]) -> None:
        self.batches = iter(batches)
        self.samples = Samples.of([])
        self.clock: Ints = np.zeros(0, np.int64)
        """The latest time up to each sample, which keeps the partition's own order.

        The last samples have none until those that follow them have been read.
        """
        self.reached = NO_TIME

    def fill(self, samples: Samples) -> None:
        self.samples = Samples.join([self.samples, samples])
        self._advance(self.samples.times[len(self.clock) :])

    def finish(self) -> None:
        times = self.samples.times[len(self.clock) :]
        self._advance(np.concatenate([times, times[-1:].repeat(_LOOKAHEAD)]))

    def _advance(self, times: Ints) -> None:
        if len(times) <= _LOOKAHEAD:
            return
        following = np.sort(sliding_window_view(times[1:], _LOOKAHEAD))
        trusted = np.minimum(times[:-_LOOKAHEAD], following[:, _LOOKAHEAD // 2])
        clock = np.maximum.accumulate(np.maximum(trusted, self.reached))
        self.clock = np.concatenate([self.clock, clock])
        self.reached = int(clock[-1])

    def drain(self, until: int) -> tuple[Samples, Ints]:
        count = int(np.searchsorted(self.clock, until, "right"))
        due = self.samples.take(np.arange(count)), self.clock[:count]
        if count:
            self.samples = self.samples.take(np.arange(count, len(self.samples)))
            self.clock = self.clock[count:]
        return due


def interleave(partitions: Iterable[Iterable[Batch]]) -> Iterator[Batch]:
    """Holds about one batch of each partition at a time."""
    lanes = list(map(_Lane, partitions))
    unfinished = list(lanes)
    while unfinished:
        slowest = min(unfinished, key=lambda lane: lane.reached)
        rejects: list[Reject] = []
        if batch := next(slowest.batches, None):
            slowest.fill(batch[0])
            rejects = batch[1]
        else:
            slowest.finish()
            unfinished.remove(slowest)
        until = min((lane.reached for lane in unfinished), default=np.iinfo(np.int64).max)
        samples, clocks = zip(*(lane.drain(until) for lane in lanes), strict=True)
        order = np.argsort(np.concatenate(clocks), kind="stable")
        yield Samples.join(samples).take(order), rejects
