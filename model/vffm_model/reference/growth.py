"""How noise grows with the level: not at all, in proportion, or by some power in between.

The power is the slope of a running regression of log `error` on log `level`.
"""

import math

from vffm_model.numerics.compiler import Record, average, clip, compiled
from vffm_model.numerics.records import TINY
from vffm_model.reference.spread import MEMORY

LEAST_LEVEL = 0.02  # of the target's usual `size`, since noise does not vanish at zero
LEAST_VARIANCE = 1e-4  # a level that moves by under 1% shows no slope
REACH = 5.0


@compiled
def log_level(growth: Record, normal: float, resolution: float) -> float:
    return math.log(abs(normal) + LEAST_LEVEL * growth.size + resolution + TINY)


@compiled
def factor(growth: Record, level: float) -> float:
    """The noise at this `log_level`, as a multiple of the usual noise."""
    if not growth.count or growth.variance < LEAST_VARIANCE or growth.covariance <= 0:
        return 1.0
    power = min(growth.covariance / growth.variance, 1.0)
    return math.exp(power * clip(level - growth.level, -REACH, REACH))


@compiled
def observe(growth: Record, level: float, error: float) -> None:
    growth.count += 1
    rate = max(2 / (growth.count + 1), 1 / MEMORY)
    x, y = level - growth.level, math.log(error + TINY) - growth.error
    growth.level += rate * x
    growth.error += rate * y
    growth.variance = average(growth.variance, (1 - rate) * x * x, rate)
    growth.covariance = average(growth.covariance, (1 - rate) * x * y, rate)
