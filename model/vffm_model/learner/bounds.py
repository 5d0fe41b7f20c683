"""The values that a target can take: its range, its natural bounds, and its grid.

`low` and `high` are the range of recent targets, which shrinks slowly. `least` and `most` are the
extremes of all that the gate has let through. `rounding_gain` is by how much rounding predictions
to whole steps of the target has lately lowered their error.
"""

import math

from vffm_model.numerics.compiler import Record, average, clip, compiled
from vffm_model.numerics.records import HUGE

RANGE_FADE = 3e-05
RANGE_GROWTH = 4.0  # at one sample, so that one absurd value does not stretch the range for long
MARGIN = 0.1  # of the range: this far outside it, an estimate is taken as it is
SURE = 3.0  # spreads beyond that margin, at which half of the excess is kept
ROUNDING_RATE = 0.005


@compiled
def start(bounds: Record, level: float) -> None:
    bounds.low = bounds.high = bounds.least = bounds.most = level


@compiled
def restrain(bounds: Record, estimate: float, spread: float) -> float:
    """An estimate goes into new ground only as far as that is clear beyond its own spread."""
    margin = MARGIN * (bounds.high - bounds.low)
    inside = clip(estimate, bounds.low - margin, bounds.high + margin)
    excess = estimate - inside
    return inside + excess / (1 + (SURE * spread / excess) ** 2) if excess else estimate


@compiled
def rounded(value: float, last: float, resolution: float) -> float:
    """The nearest value that is a whole number of the target's smallest steps from the last."""
    steps = (value - last) / resolution if resolution else math.inf
    return last + resolution * round(steps, 0) if abs(steps) < 1e6 else value


@compiled
def natural(bounds: Record) -> tuple[float, float]:
    """A target that has never been negative stays so. One that has reached 1 or 100 stops there."""
    if bounds.least < 0:
        return -math.inf, math.inf
    return 0.0, bounds.most if bounds.most == 1 or bounds.most == 100 else math.inf


@compiled
def observe(bounds: Record, sample: Record, mean: float, scored: bool) -> None:
    """While the stream warms, values that the gate held back stay out of the range."""
    reach = min(RANGE_GROWTH * max(bounds.high - bounds.low, sample.limit), HUGE)
    value = clip(sample.target if scored else sample.clean, bounds.low - reach, bounds.high + reach)
    bounds.low = min(value, average(bounds.low, mean, RANGE_FADE))
    bounds.high = max(value, average(bounds.high, mean, RANGE_FADE))
    if sample.changed or not sample.held:
        bounds.least = min(bounds.least, sample.target)
        bounds.most = max(bounds.most, sample.target)
        gain = abs(sample.target - sample.unrounded) - abs(sample.target - sample.rounded)
        bounds.rounding_gain = average(bounds.rounding_gain, gain, ROUNDING_RATE)
