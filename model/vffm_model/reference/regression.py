"""A ridge regression of the target on the features' present values.

Column 0 is the intercept. A feature's column is `known` once it has moved, and holds its distance
from `origin`. `restarts` mirrors the learner's count, so that both forget a feature together.
"""

from typing import NamedTuple

from vffm_model.numerics import factor
from vffm_model.numerics.compiler import Array, clip, compiled
from vffm_model.numerics.records import HUGE

RIDGE = 2.0  # samples' worth of belief that a feature has no effect
CURVATURE = 0.3  # a straight line misses a curve by more, the further the features are from usual


class Fit(NamedTuple):
    value: float
    novelty: float  # the variance that unfamiliar features add, as a share of the usual
    doubt: float  # the variance that missing features add, in the target's units


@compiled
def follow_features(columns: Array, weights: Array, seen: Array, row: Array, wait: bool) -> bool:
    """Bring in the features that have moved, unless they must `wait`. Says whether one was lost."""
    lost = False
    for j in range(1, len(columns)):
        column, feature = columns[j], seen[j - 1]
        if column.known and column.restarts != feature.restarts:
            factor.remove(columns, weights, j, row)
            column.known, lost = False, True
        if not column.known and feature.variance > 0 and not wait:
            column.known, column.origin, column.restarts = True, feature.mean, feature.restarts
        if column.known and 2 * column.ridge < RIDGE * feature.variance:
            factor.top_up(columns, weights, j, RIDGE * feature.variance, row)
    return lost


@compiled
def fit(columns: Array, weights: Array, seen: Array, samples: float, scratch: Array) -> Fit:
    """Leaves the sample's columns in `scratch[0]`, for `learn`."""
    n, h, v, spare = len(columns), scratch[0], scratch[1], scratch[2]
    if n == 1:
        return Fit(0.0, 0.0, 0.0)
    h[0], doubtful = 1.0, False
    for j in range(1, n):
        h[j] = seen[j - 1].value - columns[j].origin if columns[j].known else 0.0
        doubtful |= seen[j - 1].doubt > 0
    factor.project(columns, weights, h, v, spare)
    value, leverage, doubt = spare[n], 0.0, 0.0
    for j in range(1, n):
        leverage += v[j] ** 2 / max(columns[j].pivot, factor.EMPTY)
    if doubtful:
        factor.solve(weights, n, spare)
        for j in range(1, n):
            doubt += spare[j] ** 2 * seen[j - 1].doubt
    novelty = leverage * (1 + CURVATURE * samples / (n - 1))
    return Fit(clip(value, -HUGE, HUGE), min(novelty, HUGE), min(doubt, HUGE**2))


@compiled
def learn(columns: Array, weights: Array, h: Array, target: float, weight: float) -> None:
    h[len(columns)] = target
    factor.absorb(columns, weights, h, weight, 0 * len(h), 0 * len(h))


@compiled
def shift(columns: Array, weights: Array, offset: float) -> None:
    """Raise every fit by `offset`, and leave the intercept free to settle."""
    weights[len(columns) - 1] += offset
    columns[0].pivot = 0.0
