"""A target that is mere arithmetic on its features, as CPU shares that add up to 100 are.

Its features would explain any fault away, so the reference judges it `alone`. No sensor is as exact
as a sum that software worked out. `share` is how often the target moved and the learner foretold
that to its last digit. A target that rests between switches is left to its features.
"""

from vffm_model.numerics.compiler import Record, average, clip, compiled

EXACT, COARSEST = 1e-4, 0.1  # of the target's move
ROUNDING = 1.5  # of its smallest step
RATE = 0.02
ALONE_ABOVE, FEATURES_BELOW = 0.9, 0.05


@compiled
def has_turned(identity: Record, reading: Record, resolution: float) -> bool:
    """Note a scored sample. Says whether `alone` should change."""
    move, error = abs(reading.target - reading.last_known), abs(reading.target - reading.prediction)
    exact = error < clip(ROUNDING * resolution, EXACT * move, COARSEST * move)
    identity.share = average(identity.share, 1.0 * exact, RATE)
    return bool(identity.share < FEATURES_BELOW if identity.alone else identity.share > ALONE_ABOVE)
