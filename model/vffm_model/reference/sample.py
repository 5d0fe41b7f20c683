"""One sample's way through the reference: expect, compare, follow the departure, learn.

A *residual* is the target's distance from normal. A *deviation* is the same in even units: divided
by how much noisier than usual this level, these features and this time of day are.

`resolution` is the target's smallest step. A count or a coarse sensor moves by a step or two for no
reason, so less than `LEAST_STEPS` of them, in one sample or summed over several, is never unusual.
"""

import math
from typing import NamedTuple

from vffm_model.numerics.compiler import Array, Record, clear, clip, compiled, inlined
from vffm_model.numerics.records import HUGE, NO_TIME, TINY
from vffm_model.reference import (
    cycle,
    departure,
    growth,
    means,
    normal,
    regression,
    spread,
    surprise,
)
from vffm_model.reference.normal import Lesson, Normal
from vffm_model.reference.stream import Stream

KNOWN_AFTER = 30.0  # samples
UNUSUAL = 7.6  # spreads of one sample, times their heaviness
YOUNG = 32.0  # samples, at which that bar is still doubled
YOUNG_DAYS = 0.4  # the same for the means of a stream that follows the clock
POOLING = 0.2
HASTE = 5.0
LEAST_STEPS = 2.5
ROUNDING = 1e-9  # relative differences below this are arithmetic, not signal
ROUTINE_SPREADS = 2.85  # a routine deviation counts as this many
ROUTINE_REACH = 1.5  # times a routine deviation, that is still no surprise
LARGE = 5.0  # spreads: a deviation that may become routine
ORDINARY = 2.5  # spreads
GAP_INTERVALS = 10.0
FARTHEST = 1e6  # spreads; also stands for a constant that has moved

# How many spreads a deviation counts for at most...
MOST_IN_MEANS = 3.0
MOST_IN_NORMAL = 3.0
MOST_IN_SPREAD = 5.6
MOST_IN_SPREAD_DEPARTED = 4.0
# ...and how many samples of a departure count at all. So frequent ones raise the bar.
LEARNED_OF_DEPARTURE = 8.0
UNCLIPPED = 8.0  # the first deviations, which set the spread


class Deviation(NamedTuple):
    residual: float
    value: float
    unit: float  # the residual that makes a deviation of 1
    plain_unit: float  # the same, were nothing routine
    level: float  # see `growth`
    noise: float
    spread: float
    heaviness: float


@inlined
def step_sample(
    stream: Stream, reading: Record, seen: Array, muted: bool, accept_after: float,
    scratch: Array, result: Record,
) -> None:  # fmt: skip
    """Fill `result`. A sample with no target changes nothing but the latest normal."""
    head = stream.head
    # Until the learner is ready nothing is judged, so its gate stands in to keep spikes out.
    target = reading.target if reading.scored else reading.clean
    if reading.learned:
        _prepare(stream, reading, seen, target, scratch[0], result)
    fit = regression.fit(stream.columns, stream.factor, seen, head.level.count, scratch)
    if reading.learned and normal.has_profiles(stream, reading):
        _follow_cycle(stream, reading, target - fit.value)
    expected = normal.expect(stream, reading, fit)
    head.normal = expected.value
    result.normal = expected.value if head.samples >= KNOWN_AFTER else math.nan
    if not reading.learned:
        return

    deviation = _deviation(head, expected, target)
    if not reading.repeats:
        head.calm_run = not head.departure.samples and (
            abs(deviation.value) < ORDINARY * deviation.spread
        )
    if reading.frozen and head.calm_run:
        # A sensor that froze at an ordinary value is stuck, and says nothing about its stream.
        _follow_departure(stream, 0.0, math.inf, result)
    else:
        _compare(stream, reading, expected, deviation, result)
        _follow_departure(stream, deviation.value, math.inf if muted else accept_after, result)
    result.offset = head.departure.offset * deviation.unit

    if head.samples > 1 and abs(target - head.target) > ROUNDING * abs(target):
        step = abs(target - head.target)
        head.resolution = min(step, head.resolution) if head.resolution else step
    head.target = target
    if result.adapted:
        adapt(stream)
    elif reading.restarted and not head.departure.samples:
        _start_afresh(stream)
    elif not muted and not reading.frozen:
        _learn(stream, reading, expected, deviation, result.seconds, scratch[0])


@compiled
def adapt(stream: Stream) -> None:
    """End the departure by moving normal to where the stream is."""
    normal.shift(stream, stream.head.departure.offset)
    departure.end(stream.head.departure)
    _forget_spreads(stream)


@compiled
def _prepare(
    stream: Stream, reading: Record, seen: Array, target: float, row: Array, result: Record
) -> None:
    head, level = stream.head, stream.head.level
    if not head.samples:
        level.origin = level.mean = level.low = level.high = target
        head.time = reading.time
    head.samples += 1
    result.seconds = 1.0
    if reading.time != NO_TIME:
        usual = reading.patience if reading.patience < HUGE else GAP_INTERVALS * reading.interval
        result.seconds = clip(reading.time - head.time, 0.0, usual)
        head.time = reading.time
    head.elapsed += result.seconds
    if regression.follow_features(stream.columns, stream.factor, seen, row):
        _forget_spreads(stream)


@compiled
def _follow_cycle(stream: Stream, reading: Record, value: float) -> None:
    head = stream.head
    if cycle.follow(head.cycle, value, reading.time, reading.interval, head.departure.seconds):
        clear(stream.cycle)
        normal.forget_profile(head.cycle_profile)


@compiled
def _deviation(head: Record, expected: Normal, target: float) -> Deviation:
    residual = target - expected.value
    level = growth.log_level(head.growth, expected.value, head.resolution)
    noise = growth.factor(head.growth, level)
    usual, heaviness = spread.usual(head.spread, residual, POOLING, head.resolution)
    usual += ROUNDING * abs(expected.value)
    plain = math.sqrt(
        noise**2 * (1 + expected.fit.novelty) + min(expected.fit.doubt / usual**2, HUGE)
    )
    unit = plain
    if head.departure.seconds < normal.STALE_IN_DAY:
        unit = max(plain, expected.routine / (ROUTINE_SPREADS * usual))
    return Deviation(residual, residual / unit, unit, plain, level, noise, usual, heaviness)


@compiled
def _compare(
    stream: Stream, reading: Record, expected: Normal, deviation: Deviation, result: Record
) -> None:
    head, value = stream.head, deviation.value
    least = LEAST_STEPS * head.resolution + ROUNDING * abs(expected.value)
    usual = _trusted_spread(head, deviation)
    earlier = stream.means[1].value
    reach = max(MOST_IN_MEANS * deviation.spread, least / deviation.unit)
    if head.spread.count > 3:
        means.follow(stream.means, value, reach, head.departure.samples > 0)
    departure.note_onset(head, stream.means[2], reading.time)

    held = False
    if head.spread.count >= KNOWN_AFTER:
        if abs(deviation.residual) > least:
            bar = UNUSUAL * deviation.spread * deviation.heaviness
            result.single = abs(value) / (bar * (1 + YOUNG / head.spread.count))
        widening = 1.0
        if normal.follows_clock(head):
            days = (stream.means[0].trusted.count * reading.interval + 1) / normal.DAY
            widening += YOUNG_DAYS / days
        result.sustained, held = means.score(
            head.means, stream.means, least / deviation.unit, widening, head.departure.peak
        )
    if reading.scored:
        is_news = abs(deviation.residual) > max(least, ROUTINE_REACH * expected.routine)
        width = len(stream.columns) - 1
        result.surprise = surprise.score(head, reading, deviation.residual * is_news, width)
        result.abrupt = surprise.is_abrupt(head)

    unusual = max(result.single, result.sustained) > 1
    if (unusual or result.surprise > 1) and not head.departure.samples:
        departure.begin(head, earlier)
    if result.surprise > 1 or (unusual and result.abrupt):
        departure.note_leap(head.departure, value)
    result.away = (
        held
        or unusual
        or result.surprise > 1
        or departure.stays(head.departure, stream.means, usual)
    )
    result.deviation = clip(value / usual, -FARTHEST, FARTHEST)
    result.recent = clip(stream.means[1].value / usual, -FARTHEST, FARTHEST)
    result.earlier = clip(earlier / usual, -FARTHEST, FARTHEST)
    result.heaviness = deviation.heaviness
    result.unprecedented = not head.level.low <= reading.target <= head.level.high


@compiled
def _trusted_spread(head: Record, deviation: Deviation) -> float:
    """The spread of one sample, as it was before a slow fault could widen it."""
    if not head.means.spread:
        return deviation.spread
    return float(head.means.spread + ROUNDING * abs(head.normal))


@compiled
def _follow_departure(
    stream: Stream, deviation: float, accept_after: float, result: Record
) -> None:
    head, state = stream.head, stream.head.departure
    result.history, result.since = head.level.history, state.since
    if state.samples or max(result.surprise, result.single, result.sustained) > 1:
        departure.go_on(head, deviation, result.seconds, result.away > 0)
        result.growing = departure.is_growing(head)
        if state.calm >= departure.calm_needed(state.samples):
            means.widen(head.means, stream.means, state.samples, len(stream.columns) - 1)
            departure.end(state)
        elif result.away:
            result.adapted = departure.is_steady(head, accept_after)


@compiled
def _learn(
    stream: Stream, reading: Record, expected: Normal, deviation: Deviation,
    seconds: float, h: Array,
) -> None:  # fmt: skip
    head, residual, width = stream.head, deviation.residual, len(stream.columns) - 1
    known, step = head.spread.count >= KNOWN_AFTER, spread.STEP_SHARE * head.resolution
    most = max(MOST_IN_NORMAL * deviation.spread * deviation.unit, step)
    is_large = abs(residual) > max(
        LARGE * deviation.spread * deviation.plain_unit, LEAST_STEPS * head.resolution
    )
    lesson = Lesson(
        residual,
        clip(residual, -most, most) if known and not expected.routine else residual,
        abs(residual) if known and is_large else 0.0,
        deviation.noise,
        deviation.spread * deviation.noise,
        seconds,
        departure.is_doubted(head.departure),
    )
    if reading.scored:
        surprise.learn(head, reading)
    if head.level.count > width + 3:  # before that, the fit is exact or arbitrary
        normal.learn_profiles(stream, expected, lesson)
        if head.departure.samples <= LEARNED_OF_DEPARTURE:
            _learn_spreads(stream, deviation, step / deviation.unit)
    if not lesson.doubted:
        normal.learn_level(stream, expected, lesson, reading.time != NO_TIME, h)
        if head.spread.count and residual:
            error = abs(residual) * deviation.noise / deviation.plain_unit + 0.1 * lesson.spread
            growth.observe(head.growth, deviation.level, error + head.resolution)


@compiled
def _learn_spreads(stream: Stream, deviation: Deviation, step: float) -> None:
    head, value = stream.head, deviation.value
    if head.spread.count >= UNCLIPPED:
        spreads = MOST_IN_SPREAD_DEPARTED if head.departure.samples else MOST_IN_SPREAD
        most = max(spreads * deviation.spread * deviation.heaviness, step)
        value = clip(value, -most, most)
    spread.observe(head.spread, value, HASTE)
    most = max(MOST_IN_MEANS * deviation.spread, LEAST_STEPS / spread.STEP_SHARE * step, TINY)
    width = len(stream.columns) - 1
    means.learn(head.means, stream.means, clip(value, -most, most), width, normal.has_pattern(head))


@compiled
def _forget_spreads(stream: Stream) -> None:
    stream.head.spread.count = 0.0
    means.forget(stream.head.means, stream.means)


@compiled
def _start_afresh(stream: Stream) -> None:
    """The learner has found all that came before to be garbage, or in other units."""
    timed = stream.head.timed
    clear(stream.heads)
    clear(stream.means)
    clear(stream.columns)
    clear(stream.factor)
    for slots in (stream.day, stream.week, stream.cycle):
        clear(slots)
    stream.head.timed = timed
