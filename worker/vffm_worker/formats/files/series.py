"""Series, each the source of many samples, and their merging into one order of time."""

import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from vffm_worker.formats.files.rows import Batch
from vffm_worker.formats.samples import NO_TIME, Floats, Ints, Sample, Samples

BATCH_ROWS = 32_768


class Templates:
    """What all the samples of a series share. A series with no template is passed over."""

    def __init__(self, each: Sequence[Sample | None]) -> None:
        self.samples = Samples.of([sample or Sample("", 0, 0, NO_TIME) for sample in each])
        self.samples.keys, self.samples.values = [], []
        self.used = np.array([sample is not None for sample in each])
        context = [
            bool(sample and sample.treatment and sample.treatment.context) for sample in each
        ]
        self.predicted = ~np.array(context)

    @staticmethod
    def fill(samples: Samples, values: Floats) -> None:
        """For series of single values, whose templates have 1 in the value's place."""
        samples.targets, samples.features = (
            samples.targets * values,
            samples.features * values[:, None],
        )

    def order(self, times: Ints, series: Ints, *, as_arrived: bool = False) -> Ints | None:
        """The rows as a worker would meet them; None if that is their present order.

        Series are merged by time, and at one time a target follows the values joined to it. Each
        keeps its own order, unless it runs backwards or is shuffled, and so is not as it arrived.
        """
        late, steps = self.predicted[series], np.diff(times)
        if not np.any((times[1:] < times[:-1]) | ((steps == 0) & (late[1:] < late[:-1]))):
            return None
        rows = np.argsort(series, kind="stable")
        timed = rows[times[rows] != NO_TIME]
        steps = np.diff(times[timed])[np.diff(series[timed]) == 0]
        back, forward = int((steps < 0).sum()), int((steps > 0).sum())
        if as_arrived or 3 * back <= 2 * forward:
            times = times.copy()
            for own in np.split(rows, np.flatnonzero(np.diff(series[rows])) + 1):
                times[own] = np.maximum.accumulate(times[own])
            back = 0
        order = np.lexsort((np.arange(len(times)) * (-1 if back > forward else 1), late, times))
        used = order[self.used[series[order]] & (times[order] != NO_TIME)]
        return order if (np.diff(used) < 0).any() else None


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
