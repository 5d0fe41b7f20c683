"""Tells streams that report on the present from history that is being loaded or caught up on.

A stream is *recent* if its latest sample was stamped shortly before it was processed. One that
always arrives late, or whose clock is wrong, is never recent. But it is *in step*: its timestamps
advance as fast as the wall clock, whereas those of history run far ahead of it.
"""

import numpy as np

from vffm_worker.formats.samples import NO_TIME, Flags, Floats, Ints
from vffm_worker.pipeline.streams import Streams

_RECENT_SECONDS = 900.0
_LOOK_SECONDS = 10.0
_SLOWEST, _FASTEST = 0.5, 1.2
"""A stream's seconds for each second of the wall clock, between which it is in step."""
_MARK = np.dtype([("processed_at", float), ("time", float), ("in_step", bool)])
_UNSEEN = np.array((np.nan, np.nan, False), _MARK)


class Liveness:
    def __init__(self, streams: Streams) -> None:
        self._streams = streams
        self._marks = np.empty(0, _MARK)
        """By slot, the sample from which the pace is measured next."""
        self._since_look = np.inf

    def advance(self, seconds: float) -> None:
        """Measure the pace of the streams that have been heard from, if it is time to."""
        streams = self._streams
        if (lacking := len(streams.recency) - len(self._marks)) > 0:
            self._marks = np.append(self._marks, np.full(lacking, _UNSEEN))
        self._since_look += seconds
        if self._since_look < _LOOK_SECONDS:
            return
        self._since_look = 0.0
        slots = streams.slots()
        wall = streams.recency["processed_at"][slots] - self._marks["processed_at"][slots]
        heard = np.isnan(wall) | (np.abs(wall) >= _LOOK_SECONDS / 2)
        slots, wall = slots[heard], wall[heard]
        times = streams.recency["time"][slots] / 1e6
        pace = (times - self._marks["time"][slots]) / wall
        self._marks["in_step"][slots] = (pace >= _SLOWEST) & (pace <= _FASTEST)
        self._marks["processed_at"][slots] = streams.recency["processed_at"][slots]
        self._marks["time"][slots] = times

    def in_step(self, slots: Ints) -> Flags:
        """As of the last call of `advance`."""
        flags: Flags = self._marks["in_step"][slots]
        return flags

    def recent(self, slots: Ints) -> Flags:
        recency = self._streams.recency
        times = recency["time"][slots]
        age = recency["processed_at"][slots] - times / 1e6
        allowed = np.maximum(patience(self._streams, slots), _RECENT_SECONDS)
        flags: Flags = (age <= allowed) | (times == NO_TIME)
        return flags


def patience(streams: Streams, slots: Ints) -> Floats:
    """How long each stream may be quiet before it is silent; 0 for one that is irregular."""
    seconds: Floats = np.nan_to_num(streams.recency["patience"][slots], posinf=0.0)
    return seconds
