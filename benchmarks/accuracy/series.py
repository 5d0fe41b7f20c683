"""One stream as arrays: read from a file, given bad labels, and scored."""

from dataclasses import dataclass, replace

import numpy as np
from vffm_model import VFFMOSELM
from vffm_worker.errors import UsageError
from vffm_worker.formats.files import FileOptions, open_samples
from vffm_worker.formats.samples import NO_TIME, Samples

UNSCORED = 200  # the paper's initial samples: the longest warm-up of any model here
BAD_SHARE = 0.02


@dataclass(frozen=True)
class Series:
    name: str
    features: np.ndarray
    times: np.ndarray
    """Unix seconds, or NaN."""
    targets: np.ndarray
    labels: np.ndarray
    """What models are told that the targets were."""

    @classmethod
    def read(cls, path, target):
        samples = read_stream(path, target)
        samples = samples.take(np.flatnonzero(np.isfinite(samples.targets)))
        if len(samples) < 2 * UNSCORED:
            raise UsageError(f"{path}: {len(samples)} rows have a target; {2 * UNSCORED} must")
        if np.ptp(samples.targets[UNSCORED:]) == 0:
            raise UsageError(f"{path}: the target is constant, so errors have no ratio")
        times = _seconds(samples)
        by_name = np.argsort(samples.layouts[0])  # the worker's order
        return cls(path.stem, samples.features[:, by_name], times, samples.targets, samples.targets)

    @classmethod
    def each_column(cls, path):
        """A series for each column of a table that has enough values and is not constant."""
        samples, found = read_stream(path, "*"), []
        names, times = samples.layouts[0], _seconds(samples)
        for column, name in enumerate(names):
            rows = np.isfinite(samples.features[:, column])
            targets = samples.features[rows, column]
            if len(targets) >= 2 * UNSCORED and np.ptp(targets[UNSCORED:]) > 0:
                others = np.delete(samples.features[rows], column, axis=1)
                found.append(cls(name, others, times[rows], targets, targets))
        if not found:
            raise UsageError(f"{path}: no column has {2 * UNSCORED} values that vary")
        return found

    def with_bad_labels(self, seed):
        """2% of the scored labels are off by 5 to 10 of the target's standard deviations."""
        rng, rows = np.random.default_rng(seed), len(self.targets)
        count = round(BAD_SHARE * (rows - UNSCORED))
        bad = rng.choice(np.arange(UNSCORED, rows), count, replace=False)
        labels = self.targets.copy()
        labels[bad] += rng.choice([-1, 1], count) * rng.uniform(5, 10, count) * self.targets.std()
        return replace(self, labels=labels)

    def run(self, **parameters):
        return VFFMOSELM(**parameters).run(self.features, self.labels, self.times)

    def error(self, predictions):
        """MAE against the true targets, whatever the labels were."""
        return np.abs(predictions - self.targets)[UNSCORED:].mean()


def _seconds(samples):
    return np.where(samples.times == NO_TIME, np.nan, samples.times / 1e6)


def read_stream(path, target):
    """A file's samples, as `vffm backtest` reads them."""
    with open_samples(path, FileOptions(target=target)) as file:
        batches = list(file.batches())
    for reject in (reject for batch in batches for reject in batch.rejects):
        raise UsageError(f"{path}: a row cannot be read: {reject.detail}")
    samples = Samples.join([batch.samples for batch in batches])
    if (streams := len(set(samples.streams))) != 1:
        raise UsageError(f"{path}: a file must hold one stream, not {streams}")
    return samples
