"""How unusual the learner's error is: the sign of a sudden event.

The scale is the errors' long-run root mean square. It is deliberately not robust, so a stream that
often spikes gets a wide one. The *tail* is a second scale: that of the error's own side, times its
heaviness. It is wider still for skewed noise, and where a few large jumps make up most errors.

`recent` is a fading record of how far the learner was caught out lately.
"""

import math

from vffm_model.numerics.compiler import Record, average, clip, compiled
from vffm_model.numerics.records import HUGE, TINY
from vffm_model.reference import spread

UNUSUAL = 8.6  # scales
# Features say what the target should be, so with them a smaller error counts if tails are light.
UNUSUAL_TAILS = 4.75
ROUTINE_TAILS = 7.6
KNOWN_AFTER = 20.0  # errors
YOUNG = 10.0  # errors, at which the bar is still doubled
POOLING = 0.1
HASTE = 2.5
MOST_LEARNED = 17.0  # tails, so that one absurd value does not deafen the stream
UNCLIPPED = 10.0  # the first errors, which set the scale
ABRUPT = 0.8
ABRUPT_TAILS = 6.0
ABRUPT_FADE = 0.1


@compiled
def scale(head: Record) -> float:
    return math.sqrt(head.errors.square[0] + head.errors.square[1]) + TINY


@compiled
def tail(head: Record, error: float) -> float:
    root, heaviness = spread.usual(head.errors, error, POOLING, head.resolution)
    return root * heaviness


@compiled
def score(head: Record, reading: Record, has_features: bool, routine: bool) -> float:
    """Unusual above 1. At a `routine` time, such as a nightly job's, it takes more."""
    if head.errors.count < KNOWN_AFTER:
        return 0.0
    error = reading.target - reading.prediction
    root, heaviness = spread.usual(head.errors, error, POOLING, head.resolution)
    scales = min(UNUSUAL_TAILS * heaviness, UNUSUAL) if has_features else UNUSUAL
    bar = scales * max(scale(head), spread.LEAST_SCALE * head.resolution)
    if routine:
        bar = max(bar, ROUTINE_TAILS * root * heaviness)
    long_run = abs(error) / (bar * (1 + YOUNG / head.errors.count))
    # The learner's own limit knows of noisy spells, gaps and missing features.
    return float(long_run if reading.score > 1 else min(long_run, reading.score))


@compiled
def is_abrupt(head: Record, reading: Record) -> bool:
    """Notes this sample's error, and says whether it or a recent one caught the learner out."""
    error = reading.target - reading.prediction
    now = min(max(reading.score, abs(error) / (ABRUPT_TAILS * tail(head, error))), 10.0)
    head.surprise.recent = max(average(head.surprise.recent, 0.0, ABRUPT_FADE), now)
    return bool(head.surprise.recent > ABRUPT)


@compiled
def learn(head: Record, reading: Record) -> None:
    error = reading.target - clip(reading.prediction, -HUGE, HUGE)
    if head.errors.count >= UNCLIPPED:
        most = max(MOST_LEARNED * tail(head, error), spread.STEP_SHARE * head.resolution)
        error = clip(error, -most, most)
    spread.observe(head.errors, error, HASTE)
