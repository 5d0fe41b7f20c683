"""Series, each the source of many samples, and their merging into one order of time."""

import pickle
import tempfile
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from vffm_worker.formats.files.rows import Batch, Mask
from vffm_worker.formats.samples import NO_TIME, Floats, Ints, Sample, Samples

BATCH_ROWS = 32_768


class Templates:
    """What all the samples of a series share. A series with no template is passed over."""

    def __init__(self, each: Sequence[Sample | None]) -> None:
        self.samples = Samples.of([sample or Sample("", 0, 0, NO_TIME) for sample in each])
        self.samples.keys, self.samples.values = [], []
        self.used = np.array([sample is not None for sample in each])
        treatments = (sample and sample.treatment for sample in each)
        self.predicted = np.array([not (own and own.context) for own in treatments])

    @staticmethod
    def fill(samples: Samples, values: Floats) -> None:
        """For series of single values, whose templates have 1 in the value's place."""
        samples.targets = samples.targets * values
        samples.features = samples.features * values[:, None]

    def order(
        self, times: Ints, series: Ints, *, as_arrived: bool = False, shuffled: bool = False
    ) -> Ints | None:
        """The rows as a worker would meet them; None if that is their present order.

        Series are merged by time, and at one time a target follows the values joined to it. Each
        keeps its own order, unless it runs backwards or is shuffled, and so is not as it arrived.
        """
        late, places = self.predicted[series], np.arange(len(times))
        moves = times[1:] != times[:-1]
        if np.all(np.where(moves, times[1:] > times[:-1], late[1:] >= late[:-1])):
            return None
        timed = self.used[series] & (times != NO_TIME)
        rows = places[timed][np.argsort(series[timed], kind="stable")]
        same = np.diff(series[rows]) == 0
        steps = np.diff(times[rows])[same]
        back, forward = (steps < 0).sum(), (steps > 0).sum()
        shuffled = not as_arrived and back and (shuffled or 3 * back > 2 * forward)
        # A row that is late, or has a wrong time, stays behind the one before it in its series.
        clock, trusted, astray = times.copy(), timed.copy(), 0
        for own in np.split(rows, np.flatnonzero(~same) + 1) if back and not shuffled else ():
            trusted[own] = kept = _in_sequence(times[own])
            clock[own] = np.maximum.accumulate(np.where(kept, times[own], times[own][kept][0]))
            # Times that repeat come from a clock that was set back or stopped, not from a shuffle.
            if 4 * (~kept).sum() > len(own):
                astray += len(np.setdiff1d(times[own][~kept], times[own][kept]))
        if shuffled or (not as_arrived and back > 1 and 4 * astray > len(rows)):
            order = np.lexsort((-places if back > forward else places, late, times))
        elif np.all(np.diff(times[trusted]) >= 0):  # The series are merged already.
            order = np.lexsort((late, np.cumsum(np.append(False, moves))))
        else:
            order = np.lexsort((late | ~trusted, clock))
        return order if (np.diff(order[timed[order]]) < 0).any() else None


def _in_sequence(times: Ints) -> Mask:
    """Marks the longest subsequence that never steps back."""
    ends: list[int] = []
    lengths = np.zeros(len(times), np.int64)
    for row, time in enumerate(times.tolist()):
        lengths[row] = at = bisect_right(ends, time)
        ends[at : at + 1] = [time]
    kept, wanted = np.zeros(len(times), np.bool_), len(ends) - 1
    for row in reversed(range(len(times))):
        if lengths[row] == wanted:
            kept[row], wanted = True, wanted - 1
    return kept


def in_order(batches: Iterable[tuple[Batch, Ints]], order: Ints) -> Iterator[Batch]:
    """Sorts through a nameless temporary file, as the samples may not fit in memory."""
    rank_of, pieces = np.argsort(order), defaultdict(list)
    with tempfile.TemporaryFile() as file:
        for (samples, rejects), places in batches:
            yield Batch(Samples.of([]), rejects)
            ranks = rank_of[places]
            for number in np.unique(ranks // BATCH_ROWS).tolist():
                rows = np.flatnonzero(ranks // BATCH_ROWS == number)
                pieces[number].append((file.tell(), ranks[rows]))
                pickle.dump(samples.take(rows), file)
        for number in sorted(pieces):
            starts, own_ranks = zip(*pieces.pop(number), strict=True)
            parts = [pickle.load(file) for start in starts if file.seek(start) == start]
            yield Batch(Samples.join(parts).take(np.argsort(np.concatenate(own_ranks))), [])
