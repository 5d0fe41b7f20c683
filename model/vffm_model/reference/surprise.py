"""How unusual the learner's error is: the sign of a sudden event.

The scale is the errors' long-run root mean square, times their heaviness. It is deliberately not
robust, so a stream that often spikes gets a wide one. One incident still counts for only a few
ordinary errors' worth, and so does not hide the next.

`recent` is a fading record of how far the learner was caught out lately.
"""

from vffm_model.numerics.compiler import Record, average, clip, compiled
from vffm_model.reference import spread

UNUSUAL = 4.7  # scales
KNOWN_AFTER = 20.0  # errors
YOUNG = 26.0  # errors, at which the bar is still doubled
POOLING = 0.09
HASTE = 3.0
MOST_LEARNED = 10.0  # scales
UNCLIPPED = 10.0  # the first errors, which set the scale
# With no features, whatever else moves the target shows as error, so it takes more of it.
BARE_LIMITS = 1.8
LEAST_AWAY = 0.4  # of the error: a jump that ends near normal is a recovery, or a known job
ABRUPT = 0.8
ABRUPT_SCALES = 6.0
ABRUPT_FADE = 0.1


@compiled
def score(head: Record, reading: Record, residual: float, width: int) -> float:
    """Unusual above 1. `residual` is the distance from normal, or 0 if that is routine."""
    error = reading.target - reading.prediction
    scale = _scale(head, error)
    caught_out = max(reading.score, abs(error) / (ABRUPT_SCALES * scale))
    head.surprise.recent = max(average(head.surprise.recent, 0.0, ABRUPT_FADE), min(caught_out, 10))
    is_away = residual * error > 0 and abs(residual) > LEAST_AWAY * abs(error)
    if head.errors.count < KNOWN_AFTER or not is_away:
        return 0.0
    long_run = abs(error) / (UNUSUAL * scale * (1 + YOUNG / head.errors.count))
    # The learner's own limit knows of noisy spells, gaps and missing features.
    present = reading.score / (1.0 if width else BARE_LIMITS)
    return float(long_run if present > 1 else min(long_run, present))


@compiled
def is_abrupt(head: Record) -> bool:
    return bool(head.surprise.recent > ABRUPT)


@compiled
def learn(head: Record, reading: Record) -> None:
    error = reading.target - reading.prediction
    if head.errors.count >= UNCLIPPED:
        most = max(MOST_LEARNED * _scale(head, error), spread.STEP_SHARE * head.resolution)
        error = clip(error, -most, most)
    spread.observe(head.errors, error, HASTE)


@compiled
def _scale(head: Record, error: float) -> float:
    root, heaviness = spread.usual(head.errors, error, POOLING, head.resolution)
    return root * heaviness
