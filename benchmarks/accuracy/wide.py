"""The wide test: each column of each table in turn, predicted from the others."""

from typing import NamedTuple

import numpy as np
from scipy.stats import gmean

from benchmarks.accuracy.output import markdown
from benchmarks.accuracy.series import UNSCORED

FLOOR = 0.1
"""Of the last value's error. A column that is a copy of others would otherwise decide the mean."""


class Score(NamedTuple):
    name: str
    to_last: float
    to_linear: float
    to_best: float
    coverage: float
    overshoot: float
    """How far any prediction lay outside the column's range, as a share of that range."""


def least_squares(series, forgetting):
    """Recursive least squares on the features, their steps, and the target's last value and steps.

    It is given an advantage: every column is standardised by statistics of the whole table.
    """
    table = np.column_stack([series.features, series.labels])
    centre, size = np.nanmean(table, axis=0), np.nanstd(table, axis=0)
    levels = np.nan_to_num((table - centre) / np.where(size > 0, size, 1))
    steps = np.diff(levels, axis=0, prepend=levels[:1])
    earlier = np.zeros((len(table), 3))
    earlier[1:, 0], earlier[1:, 1], earlier[2:, 2] = levels[:-1, -1], steps[:-1, -1], steps[:-2, -1]
    rows = np.column_stack([np.ones(len(table)), levels[:, :-1], steps[:, :-1], earlier])

    covariance, weights = 10 * np.eye(rows.shape[1]), np.zeros(rows.shape[1])
    predicted = np.empty(len(rows))
    for i, row in enumerate(rows):
        predicted[i] = row @ weights
        direction = covariance @ row
        variance = forgetting + row @ direction
        weights += direction * ((steps[i, -1] - predicted[i]) / variance)
        covariance -= direction[:, None] * direction / variance
        if covariance.diagonal().mean() < 1000:  # else idle inputs would wind it up
            covariance /= forgetting
    return centre[-1] + size[-1] * (earlier[:, 0] + predicted)


def score(series):
    steps, targets = series.run(), series.targets
    last = series.error(np.roll(series.labels, 1))
    linear = min(series.error(least_squares(series, forgetting)) for forgetting in (0.99, 0.999))
    ours, linear = (max(error, FLOOR * last) for error in (series.error(steps.prediction), linear))
    inside = (steps.lower <= targets) & (targets <= steps.upper)
    beyond = np.fmax(steps.prediction - targets.max(), targets.min() - steps.prediction)
    return Score(
        series.name,
        ours / last,
        ours / linear,
        ours / min(last, linear),
        inside[UNSCORED:].mean(),
        max(np.nanmax(beyond), 0) / np.ptp(targets),
    )


def report(tables):
    """`tables` has the series of each table, by its name."""
    scores = {name: list(map(score, columns)) for name, columns in tables.items()}
    everything = [each for table in scores.values() for each in table]
    rows = [_row(name, table) for name, table in (scores | {"**all**": everything}).items()]
    header = ["table", "columns", "÷ last value", "÷ least squares", "÷ the better", "lost"]
    return markdown([*header, "worst column", "least in band", "furthest outside range"], rows)


def _row(name, scores):
    _, to_last, to_linear, to_best, coverage, overshoot = map(np.array, zip(*scores, strict=True))
    return [
        name,
        len(scores),
        *(f"{gmean(ratios):.2f}" for ratios in (to_last, to_linear, to_best)),
        int((to_best.round(2) > 1).sum()),
        f"{to_best.max():.2f} {scores[to_best.argmax()].name}",
        f"{coverage.min():.1%}",
        f"{overshoot.max():.0%}",
    ]
