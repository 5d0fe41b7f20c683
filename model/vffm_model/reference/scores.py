"""The four ways in which a sample can be unusual, each scored so that 1 is the bar.

surprise    the learner's error is large, and normal did not foresee the jump
single      the sample is very far from a sharp normal, where the learner's errors are wide
sustained   a running mean of the deviation is large
new_level   the target's running level has broken its record, well away from normal
"""

import math

from vffm_model.numerics.compiler import Record, clip, compiled
from vffm_model.numerics.records import TINY
from vffm_model.reference import deviation as deviations
from vffm_model.reference import extremes, growth, means, normal, spikes, spread, surprise
from vffm_model.reference.departure import SUSPECT
from vffm_model.reference.deviation import Deviation
from vffm_model.reference.normal import Normal
from vffm_model.reference.profile import ROUTINE_REACH
from vffm_model.reference.stream import Stream

UNUSUAL_SINGLE = 14.0  # root mean squares
YOUNG = 33.0  # samples, at which that bar is still doubled
# The same for the means: of any stream with timestamps, and of one that follows the clock.
YOUNG_SECONDS, YOUNG_DAYS = 300.0, 0.3
UNEXPLAINED = 0.43  # of the learner's error, that must also show in the residual
SWING_MARGIN = 1.25  # a jump of a job's size, at about its time, is only that job
SPIKE_LIMITS = 2.0  # of the learner's
SPIKE_OVER = 3.0  # trusted spreads: or a fault that hovers at `LARGE` would pass for many spikes
DEEP, DEEPEST = 2.0, 5.0  # times less noise than at normal

# Margins beyond a record, in ranges, and the samples at which they are still doubled.
VALUE_MARGIN, VALUE_YOUNG = 0.08, 500.0
LEVEL_MARGIN, LEVEL_YOUNG = 0.13, 500.0
LEVEL_RATE = 0.1
LEVEL_SPREADS = 2.2
LEVEL_INDEPENDENT = 22.0  # values: a stream that has shown fewer wanders, and often breaks records
LEAST_RANGE = 10.0  # tails


@compiled
def fill(
    stream: Stream, reading: Record, expected: Normal, deviation: Deviation, result: Record
) -> bool:
    """Write the scores. Says whether a running mean is still away from normal."""
    head, residual = stream.head, deviation.residual
    habit = spikes.is_habit(head.spikes, residual)
    spike = deviations.is_large(head, deviation)
    if reading.scored and reading.score > SPIKE_LIMITS:
        spike |= residual * (reading.target - reading.prediction) > 0
    if result.timed and not result.muted:
        goes_on = head.spikes.run > 0 and abs(deviation.plain) > SPIKE_OVER * deviation.trusted
        spikes.observe(head.spikes, abs(residual) * (spike or goes_on), result.seconds)
    if head.spread.count > 3:
        value = 0.0 if habit and spike else deviation.value
        means.follow(stream.means, value, deviations.reach(deviation), head.departure.samples > 0)

    held = False
    if deviations.is_known(head):
        if not habit:
            least = spread.LEAST_SCALE * head.resolution + deviations.ROUNDING * abs(expected.value)
            bar = UNUSUAL_SINGLE * (max(math.sqrt(head.power), least / deviation.unit) + TINY)
            result.single = abs(deviation.value) / (bar * (1 + YOUNG / head.spread.count))
        result.sustained, held = means.score(
            head.means, stream.means, deviation.least / deviation.unit,
            _widening(stream, reading), head.departure.peak,
        )  # fmt: skip
        result.sustained *= _depth(stream, expected, deviation)
        if _is_routine(head, reading, expected, deviation):
            result.sustained = min(result.sustained, SUSPECT)
    if reading.scored:
        routine = habit or abs(residual) < ROUTINE_REACH * expected.routine
        result.abrupt = surprise.is_abrupt(head, reading)
        if not habit and _is_unforeseen(head, reading, deviation):
            result.surprise = surprise.score(head, reading, len(stream.columns) > 1, routine)
        if result.surprise > SUSPECT:
            result.surprise *= abs(residual) > SWING_MARGIN * normal.swing(stream, expected)
        tail = surprise.tail(head, reading.target - reading.prediction)
        result.heaviness = clip(tail / surprise.scale(head), 1.0, 1e3)
        if not result.muted:
            _score_records(stream, reading, expected, deviation, tail, routine, result)
    head.residual = residual
    return held


@compiled
def _depth(stream: Stream, expected: Normal, deviation: Deviation) -> float:
    """How much more a deep fall counts than its distance from normal says.

    Where noise grows with the level, a fall to a fifth is as rare as a rise to five times. Yet it
    is only a fifth as far.
    """
    head, level = stream.head, expected.value + stream.means[1].value * deviation.unit
    noise = growth.factor(head.growth, growth.log_level(head.growth, level, head.resolution))
    return clip(deviation.noise / noise, DEEP, DEEPEST) / DEEP


@compiled
def _is_routine(head: Record, reading: Record, expected: Normal, deviation: Deviation) -> bool:
    """What this time often brings starts no drift, however many samples it fills."""
    if head.departure.unusual or deviation.value == deviation.plain:
        return False
    room = extremes.room(head.value_extremes, head.level.mean, expected.value, reading.target)
    return abs(deviation.residual) <= min(ROUTINE_REACH * expected.routine, room)


@compiled
def _widening(stream: Stream, reading: Record) -> float:
    """Minutes say little of the hour, and one day says little of the week."""
    if not normal.is_timed(reading):
        return 1.0
    widening = 1 + (YOUNG_SECONDS / (stream.head.level.history + 1)) ** 2
    if normal.follows_clock(stream.head):
        days = (stream.means[0].trusted.count * reading.interval + 1) / normal.DAY
        widening *= 1 + YOUNG_DAYS / days
    return float(widening)


@compiled
def _is_unforeseen(head: Record, reading: Record, deviation: Deviation) -> bool:
    """A jump is no news if it is a recovery, or if normal jumped with it."""
    if head.identity.alone:  # the learner's errors are only rounding, so any would seem large
        jump = abs(deviation.residual) - abs(head.residual)
        return bool(jump > deviations.LARGE * deviation.trusted * deviation.unit)
    error, residual = reading.target - reading.prediction, deviation.residual
    moved = residual if head.departure.samples else residual - head.residual
    return bool(moved * error > UNEXPLAINED * error**2)


@compiled
def _score_records(
    stream: Stream, reading: Record, expected: Normal, deviation: Deviation, tail: float,
    routine: bool, result: Record,
) -> None:  # fmt: skip
    head, target = stream.head, reading.target
    values, levels = head.value_extremes, head.level_extremes
    # Features that point to new ground explain a record.
    explained = len(stream.columns) > 1
    explained = explained and not levels.settled_low < expected.value < levels.settled_high
    value = extremes.follow(values, target, 1.0, expected.value, LEAST_RANGE * tail)
    level = extremes.follow(levels, target, LEVEL_RATE, expected.value, LEAST_RANGE * tail)
    if abs(deviation.residual) > 2 * deviation.least and not explained:
        result.new_value = abs(value) / (VALUE_MARGIN * (1 + VALUE_YOUNG / values.count))
    side = math.copysign(1.0, level)
    away = min(side * deviation.value, side * stream.means[1].value)
    counts = away * deviation.unit > deviation.least and not (routine or explained)
    if counts and head.means.independent > LEVEL_INDEPENDENT:
        result.new_level = min(
            abs(level) / (LEVEL_MARGIN * (1 + LEVEL_YOUNG / levels.count)),
            away / (LEVEL_SPREADS * deviation.trusted * _widening(stream, reading)),
        )
