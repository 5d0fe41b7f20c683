"""Running means of the deviation at several rates, each judged against its own past spread.

A slow fault would widen the spread that should catch it. So sums of squares are `recent`, then
`waiting`, and only then `trusted`: a stream is judged by its first half or two thirds.

A mean that wanders by nature has shown few independent values, so its spread is unsure. The part of
it that white noise does not explain is widened for that, which keeps a random walk quiet. `lag` is
the usual distance from the next faster mean, and tells how fast a mean wanders.

`spread` and `bar` are worked out from the trusted sums, for deviations above and below.
"""

import math
from typing import NamedTuple

from vffm_model.numerics.compiler import Array, Record, average, clear, clip, compiled
from vffm_model.numerics.records import TINY
from vffm_model.reference.sections import RATES

UNUSUAL = 5.4  # widened spreads of a mean
FAST_HANDICAP = 0.85  # the fastest mean has the most chances to stray
LEAST_SHIFT = 1.2  # spreads of one sample: a smaller shift is of no interest, however sure
LEAST_SHARE = 0.12  # of the smallest sum that counts, below which no mean does
HOLD = 4.0  # spreads, within which a mean is back at normal
HOLD_MOST = 3.0  # spreads of one sample
HOLD_SHARE = 0.36  # of a departure's size: a large one is over sooner than its means forget it
HOLD_LEAST = 0.65 * LEAST_SHIFT
PULL = 2.0  # usual lags by which a mean may trail the next faster one, on the way back

BLOCK_SHARE = 0.42  # of the samples so far
LEAST_BLOCK = 10.0
TRUSTED_FROM = 30.0  # samples
KEEP = 0.95  # of the trusted sums, when a block joins them
NARROWER = 3.0  # times less variance, at which a block shows that a new pattern explains the rest
POOLING = 0.5
WHITE_REACH = 5.4  # times white noise's variance, that still counts as well known
YOUNG = 11.0  # samples
YOUNG_PER_FEATURE = 0.4
WANDERING = 0.7
UNSURE = 1.45  # however many values: slow swings have heavy tails
LEAST_LENGTHS = 1.5  # of a mean, that must be trusted before it counts
FEW_VALUES, FEW_VALUES_POWER = 14.5, 1.7
CHRONIC = 2.5  # a departure adds this times its share of the history to the variance


class Scores(NamedTuple):
    sustained: float  # unusual above 1
    held: bool  # some mean is not back at normal


@compiled
def follow(means: Array, deviation: float, reach: float, returning: bool) -> None:
    """No sample counts as further than `reach` from a mean, so a spike is not a shift."""
    means[0].value = deviation
    for k in range(1, len(RATES)):
        mean, faster = means[k], means[k - 1].value
        value = average(
            mean.value, clip(deviation, mean.value - reach, mean.value + reach), RATES[k]
        )
        if returning and mean.lag:
            most = PULL * mean.lag + (abs(faster) if value * faster > 0 else 0.0)
            value = clip(value, -most, most)
        mean.value = value


@compiled
def score(state: Record, means: Array, least: float, widening: float, peak: float) -> Scores:
    """`least` is the smallest sum of deviations that counts, and `peak` the departure's size."""
    sustained, held = 0.0, False
    if not state.spread:
        return Scores(sustained, held)
    near = clip(HOLD_SHARE * peak, HOLD_LEAST * state.spread, HOLD_MOST * state.spread)
    for k in range(1, len(RATES)):
        mean = means[k]
        size, side = abs(mean.value), int(mean.value < 0)
        if mean.lag and size > least * max(RATES[k], LEAST_SHARE):
            bar = max(widening * mean.bar[side], LEAST_SHIFT * state.spread)
            sustained = max(sustained, size / bar * (FAST_HANDICAP if k == 1 else 1.0))
            held |= size > max(HOLD * mean.spread[side], near)
    return Scores(sustained, held)


@compiled
def learn(state: Record, means: Array, deviation: float, width: int, has_pattern: bool) -> None:
    faster = 0.0
    for k in range(len(RATES)):
        value, sums = means[k].value if k else deviation, means[k].recent
        sums.count += 1
        sums.above += max(value, 0.0) ** 2
        sums.below += min(value, 0.0) ** 2
        sums.times_above += value > 0
        sums.lag += (value - faster) ** 2
        faster = value
    state.count += 1
    if means[0].recent.count >= max(LEAST_BLOCK, BLOCK_SHARE * state.count):
        _end_block(means, has_pattern)
        _derive(state, means, width)


@compiled
def widen(state: Record, means: Array, departed: float, width: int) -> None:
    """After a departure of so many samples: one that fills much of the time is the stream's way."""
    if state.spread:
        growth = 1 + min(CHRONIC * departed / means[0].trusted.count, 1.0)
        for k in range(1, len(RATES)):
            means[k].trusted.above *= growth
            means[k].trusted.below *= growth
        _derive(state, means, width)


@compiled
def forget(state: Record, means: Array) -> None:
    state.count = state.spread = state.independent = 0.0
    clear(means)


@compiled
def _end_block(means: Array, has_pattern: bool) -> None:
    recent, trusted = means[0].recent, means[0].trusted
    outdated = has_pattern and recent.count >= TRUSTED_FROM and trusted.count > 0
    outdated = outdated and NARROWER * _variance(recent) < _variance(trusted)
    for k in range(len(RATES)):
        mean = means[k]
        if outdated:
            _mix(mean.trusted, 0.0, mean.recent, 1.0)
        elif mean.waiting.count:
            _mix(mean.trusted, KEEP, mean.waiting, 1.0)
        _mix(mean.waiting, 0.0, mean.recent, 0.0 if outdated else 1.0)
        _mix(mean.recent, 0.0, mean.recent, 0.0)


@compiled
def _mix(sums: Record, keep: float, more: Record, add: float) -> None:
    sums.count = keep * sums.count + add * more.count
    sums.above = keep * sums.above + add * more.above
    sums.below = keep * sums.below + add * more.below
    sums.times_above = keep * sums.times_above + add * more.times_above
    sums.lag = keep * sums.lag + add * more.lag


@compiled
def _variance(sums: Record) -> float:
    return float((sums.above + sums.below) / sums.count)


@compiled
def _derive(state: Record, means: Array, width: int) -> None:
    count = means[0].trusted.count
    if count < TRUSTED_FROM:
        return
    state.spread = math.sqrt(_variance(means[0].trusted)) + TINY
    young = 1 + YOUNG * (1 + YOUNG_PER_FEATURE * width) / count
    for k in range(1, len(RATES)):
        mean, sums = means[k], means[k].trusted
        mean.lag = 0.0
        if count * RATES[k] < LEAST_LENGTHS:
            continue
        mean.lag = math.sqrt(sums.lag / count) + TINY
        independent = count * RATES[k] / (1 + WANDERING * _variance(sums) / mean.lag**2)
        if k == 1:
            state.independent = independent
        unsure = UNSURE + min(FEW_VALUES / independent, 1e6) ** FEW_VALUES_POWER
        # A running mean of white noise has rate / 2 of its variance.
        known = WHITE_REACH * means[1].trusted.lag / count * RATES[k] / 2
        for side in range(2):
            times = count - sums.times_above if side else sums.times_above
            square = (sums.below if side else sums.above) + POOLING * (sums.above + sums.below)
            variance = max(square / (times + POOLING * count), state.spread**2 * RATES[k] / 2)
            white = min(variance, known)
            mean.spread[side] = math.sqrt(variance)
            mean.bar[side] = UNUSUAL * math.sqrt(white * young**2 + (variance - white) * unsure**2)
