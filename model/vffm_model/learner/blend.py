"""Five nested models from one factor, weighted by their `losses` of late and their `lasting` ones.

They are the last value, and the fits to the columns up to the history, the seasons, the features
and the nodes. So inputs that only add noise are left out.
"""

import math

from vffm_model.learner.sections import NESTED_MODELS
from vffm_model.numerics.compiler import Array, Record, average, compiled
from vffm_model.numerics.records import TINY

LOSS_RATE = 0.01
LASTING_RATE = 0.001  # remembers which was right about yesterday's rare event
LASTING_SHARE = 0.5
SQUARINGS = 5  # of the ratio of losses: a model 2% worse than the best gets half of its weight
WORST_LOSS = 10.0  # outlier limits, so that one wild estimate is forgiven in time
WANDERING = 1.25
WITHOUT_FEATURES = 2


@compiled
def read_nested(settings: Record, steps: Array, n: int, sample: Record) -> None:
    """`steps[i]` is the estimate of the model with i columns."""
    ends = 0 * n, settings.first_season, settings.first_feature, n - settings.nodes, n
    for i in range(NESTED_MODELS):
        sample.nested[i] = steps[ends[i]]
    sample.full = steps[n]


@compiled
def step(blend: Record, sample: Record, risk: float) -> float:
    """`risk` adds to the whole model's loss, when its nodes would have to extrapolate far."""
    best, total, shares = _least_loss(blend, risk), 0.0, 0.0
    for i in range(NESTED_MODELS):
        share = max(best / _loss(blend, i, risk), 0.01)
        for _ in range(SQUARINGS):
            share *= share
        total += share * sample.nested[i]
        shares += share
    return total / shares


@compiled
def score(blend: Record, sample: Record, learned: float) -> None:
    early = 2 / (learned + 4)
    certainty = 1 / math.sqrt(1 + sample.doubt / sample.scale**2)
    for i in range(NESTED_MODELS):
        miss = abs(sample.target - sample.base - sample.nested[i])
        loss = certainty * min(miss, WORST_LOSS * sample.limit)
        blend.losses[i] = average(blend.losses[i], loss, max(early, LOSS_RATE))
        blend.lasting[i] = average(blend.lasting[i], loss, max(early, LASTING_RATE))


@compiled
def wanders(blend: Record) -> bool:
    """Whether the last value is about as good as any model, as it is for a random walk."""
    return _loss(blend, 0 * len(blend.losses), 0.0) < WANDERING * _least_loss(blend, 0.0)


@compiled
def blind_error(blend: Record) -> float:
    """The usual error of predicting the target without its features."""
    return float(blend.lasting[WITHOUT_FEATURES])


@compiled
def _loss(blend: Record, i: int, risk: float) -> float:
    loss = float(blend.losses[i] + LASTING_SHARE * blend.lasting[i] + TINY)
    return loss + risk if i == NESTED_MODELS - 1 else loss


@compiled
def _least_loss(blend: Record, risk: float) -> float:
    best = math.inf
    for i in range(NESTED_MODELS):
        best = min(best, _loss(blend, i, risk))
    return best
