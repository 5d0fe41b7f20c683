"""What needs an asset's earlier readings: a counter's rate, and the values of joined series.

An asset that has either gets a row of numbers, a *cell*, for each of its values: cell 0 for its
only target, and cell i + 1 for column i. A batch's readings are sorted by cell, so that each
stands after its predecessor, and are then worked out together.
"""

from collections import defaultdict
from math import isnan, nan

import numpy as np
from vffm_model import SnapshotError

from vffm_worker.formats.samples import Flags, Floats, Ints
from vffm_worker.pipeline.arrays import with_room

# A counter's last total, when it was read, and when counting began; its last interval and rate.
TOTAL, TOTAL_AT, SINCE, INTERVAL, RATE = range(5)
# A joined series' latest value and its time, and the pair before those.
VALUE, VALUE_AT, EARLIER, EARLIER_AT = range(5, 9)
CELL = 9
"""Times are in microseconds. NaN means not known."""

_CELL_BYTES = 8 * CELL
_BLANK = np.array(nan)
_BLOCK = np.dtype([("first", np.int64), ("size", np.int64)])
_LONG_INTERVAL = 10
"""Times the interval before."""
_FIRST_INTERVAL = 86_400e6
"""Stands in for the interval before a counter's first."""
_LONGEST_INTERVAL = 400 * 86_400e6
"""Any longer is a wrong time, even if the interval before it was as long."""


class Readings:
    """The cells of a partition's assets, each known by its number."""

    def __init__(self) -> None:
        self._cells = np.zeros((0, CELL))
        self._used = 0
        self._blocks = np.zeros(0, _BLOCK)
        self._free: defaultdict[int, list[int]] = defaultdict(list)

    def first_cells(self, assets: Ints, counts: Ints) -> Ints:
        """Where the cells of each asset begin, once it has at least `counts` of them."""
        self._blocks = with_room(self._blocks, int(assets.max()), np.zeros((), _BLOCK))
        short = self._blocks["size"][assets] < counts
        for asset, count in dict(
            zip(assets[short].tolist(), counts[short].tolist(), strict=True)
        ).items():
            self._reserve(asset, count)
        first: Ints = self._blocks["first"][assets]
        return first

    def dump(self, asset: int, count: int) -> bytes:
        held = self._held(asset)[:count]
        if not len(held) or not len(known := np.flatnonzero(~np.isnan(held).all(axis=1))):
            return b""
        return held[: known[-1] + 1].astype("<f8").tobytes()

    def load(self, asset: int, data: bytes) -> None:
        if data:
            cells = np.frombuffer(data, "<f8").reshape(-1, CELL)
            self._reserve(asset, len(cells))
            self._held(asset)[: len(cells)] = cells

    def is_counter(self, asset: int, cell: int) -> bool:
        return not np.isnan(self._held(asset)[cell : cell + 1, TOTAL]).all()

    def clear(self, asset: int, cell: int) -> None:
        self._held(asset)[cell : cell + 1] = nan

    def release(self, asset: int) -> None:
        if len(self._held(asset)):
            first, size = self._blocks[asset].item()
            self._free[size].append(first)
            self._blocks[asset] = 0, 0

    def rates(self, cells: Ints, totals: Floats, times: Floats, since: Floats) -> Floats:
        """Each counter's rise for each second; missing at its first value and after a reset.

        An older total replaces a newer one, so that a time far in the future does no lasting harm.
        """
        state, rates = self._cells, np.full(len(cells), nan)
        order = np.argsort(cells, kind="stable")
        order = order[~np.isnan(totals + times)[order]]
        order = order[times[order] != _shifted(times[order], cells[order], state[:, TOTAL_AT])]
        cells, totals, times, since = cells[order], totals[order], times[order], since[order]

        intervals = times - _shifted(times, cells, state[:, TOTAL_AT])
        with np.errstate(over="ignore"):
            rises = (totals - _shifted(totals, cells, state[:, TOTAL])) / (intervals / 1e6)
        was_since = _shifted(since, cells, state[:, SINCE])
        counted = (since == was_since) | np.isnan(since) & np.isnan(was_since)
        rises[~(counted & (rises >= 0) & np.isfinite(rises))] = nan
        state[cells, TOTAL], state[cells, TOTAL_AT], state[cells, SINCE] = totals, times, since

        forward = intervals > 0
        order, cells, intervals, rises = (a[forward] for a in (order, cells, intervals, rises))
        # A wrong time shows as a long interval that lacks the rise which so long would bring.
        usual = np.nan_to_num(_shifted(intervals, cells, state[:, INTERVAL]), nan=_FIRST_INTERVAL)
        kept_up = rises >= _shifted(rises, cells, state[:, RATE]) / 2
        believed = (kept_up | (intervals <= _LONG_INTERVAL * usual)) & (
            intervals < _LONGEST_INTERVAL
        )
        rates[order] = np.where(believed, rises, nan)
        state[cells, INTERVAL], state[cells, RATE] = intervals, rises
        return rates

    def join(
        self, first: Ints, values: Floats, given: Flags, wanted: Flags, times: Floats, reach: Floats
    ) -> None:
        """Keep the `given` values, and fill in the `wanted` ones that are within reach in time.

        There is a row for each sample, and a column for each of its cells from `first` on.
        """
        rows, columns = np.nonzero(given)
        asking, asked = np.nonzero(wanted)
        held = np.union1d(first[rows] + columns, first[asking] + asked)
        # What was held before the batch stands at rows -2 and -1.
        cells = np.concatenate([held, held, first[rows] + columns])
        state = self._cells
        kept = np.concatenate([state[held, EARLIER], state[held, VALUE], values[rows, columns]])
        at = np.concatenate([state[held, EARLIER_AT], state[held, VALUE_AT], times[rows]])
        rows = np.concatenate([np.full(len(held), -2), np.full(len(held), -1), rows])

        order = np.argsort(cells, kind="stable")
        ages = np.where(rows < 0, nan, reach[np.maximum(rows, 0)])
        order = order[_not_superseded(cells[order], kept[order], at[order], ages[order])]
        cells, kept, at, rows = cells[order], kept[order], at[order], rows[order]
        last = np.flatnonzero(np.diff(cells, append=-1))
        state[cells[last], VALUE], state[cells[last], VALUE_AT] = kept[last], at[last]
        state[cells[last], EARLIER], state[cells[last], EARLIER_AT] = kept[last - 1], at[last - 1]

        span = len(first) + 2
        latest = np.searchsorted(cells * span + rows, (first[asking] + asked) * span + asking) - 1
        # The value before the latest stands in for one whose time is wrong.
        for found in (latest - 1, latest):
            near = np.abs(times[asking] - at[found]) <= reach[asking]
            values[asking[near], asked[near]] = kept[found[near]]

    def _held(self, asset: int) -> Floats:
        first, size = self._blocks[asset].item() if asset < len(self._blocks) else (0, 0)
        return self._cells[first : first + size]

    def _reserve(self, asset: int, count: int) -> None:
        """Sizes are powers of two, so that freed blocks fit other assets."""
        size, held = 1 << (count - 1).bit_length(), self._held(asset).copy()
        self.release(asset)
        if self._free[size]:
            first = self._free[size].pop()
        else:
            first, self._used = self._used, self._used + size
            self._cells = with_room(self._cells, self._used - 1, _BLANK)
        self._blocks = with_room(self._blocks, asset, np.zeros((), _BLOCK))
        self._blocks[asset] = first, size
        self._cells[first : first + size] = nan
        self._cells[first : first + len(held)] = held


def check(data: bytes, columns: int) -> None:
    """Raises SnapshotError unless `data` could be the cells of an asset."""
    if len(data) % _CELL_BYTES or len(data) > (1 + columns) * _CELL_BYTES:
        raise SnapshotError("the readings do not fit the columns")


def with_target_last(data: bytes, columns: int) -> bytes:
    """An asset's cells, once its only target has become a column after the others."""
    if not data:
        return data
    blank = np.full(CELL, nan, "<f8").tobytes()
    cells = data + blank * (1 + columns - len(data) // _CELL_BYTES)
    return blank + cells[_CELL_BYTES:] + cells[:_CELL_BYTES]


def _shifted(values: Floats, cells: Ints, held: Floats) -> Floats:
    """For values that are sorted by cell, each one's predecessor in its cell."""
    shifted = held[cells]
    same = np.flatnonzero(cells[1:] == cells[:-1])
    shifted[same + 1] = values[same]
    return shifted


def _not_superseded(cells: Ints, values: Floats, times: Floats, reach: Floats) -> Flags:
    """A straggler does not replace a newer value, nor does a repeated total, which has no rate."""
    behind = times[:-1] - times[1:]
    doubtful = (behind <= reach[1:]) & ((behind > 0) | (behind == 0) & np.isnan(values[1:]))
    kept = np.ones(len(cells), bool)
    latest = nan
    # Whether one is kept depends on the last that was, so cells with a straggler go one by one.
    rows = np.flatnonzero(np.isin(cells, cells[1:][doubtful]))
    for row, value, time, age in zip(
        rows.tolist(),
        values[rows].tolist(),
        times[rows].tolist(),
        reach[rows].tolist(),
        strict=True,
    ):
        if latest - time <= age and (latest > time or (latest == time and isnan(value))):
            kept[row] = False
        else:
            latest = time
    return kept
