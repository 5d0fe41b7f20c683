"""The usual size of an error, kept apart for errors above and below, as noise is often skewed.

`square` and `size` are running means of each side's squared and absolute errors, and `share` is how
often that side comes. Heaviness is the root mean square over the mean size, scaled to 1 for
Gaussian noise. A stream that often spikes has heavy tails, and gets a higher bar.
"""

import math

from vffm_model.numerics.compiler import Record, average, compiled
from vffm_model.numerics.records import TINY

GAUSSIAN_RATIO = 1.25
STEP_SHARE = 0.3  # of a quantised target's smallest step: errors this small are always ordinary
LEAST_SCALE = 0.45  # of the same step, so that a move of up to three is never unusual
MEMORY = 3000.0  # samples


@compiled
def usual(spread: Record, error: float, pooling: float, resolution: float) -> tuple[float, float]:
    """The root mean square and the heaviness of this error's side.

    Both sides together count as a further share of `pooling`, since one side may be rare.
    """
    side = int(error < 0)
    share = spread.share[side] + pooling
    square = spread.square[side] + pooling * (spread.square[0] + spread.square[1])
    size = spread.size[side] + pooling * (spread.size[0] + spread.size[1])
    root = math.sqrt(square / share) + TINY
    return root, max(root / (GAUSSIAN_RATIO * size / share + STEP_SHARE * resolution + TINY), 1.0)


@compiled
def rate(spread: Record, haste: float) -> float:
    """Early errors fade as the count to the power `haste`, since they came before the patterns."""
    return float(max(haste / (spread.count + haste - 1), 1 / MEMORY))


@compiled
def observe(spread: Record, error: float, haste: float) -> None:
    spread.count += 1
    share = rate(spread, haste)
    for side in range(2):
        here = 1.0 if side == int(error < 0) else 0.0
        spread.square[side] = average(spread.square[side], here * error**2, share)
        spread.size[side] = average(spread.size[side], here * abs(error), share)
        spread.share[side] = average(spread.share[side], here, share)
