"""One sample's way through the reference: expect, score, follow the departure, learn."""

import math

from vffm_model.numerics.compiler import Array, Record, clear, clip, compiled, inlined
from vffm_model.numerics.records import HUGE
from vffm_model.reference import (
    cycle,
    departure,
    growth,
    identity,
    normal,
    regression,
    scores,
    spread,
    surprise,
)
from vffm_model.reference import deviation as deviations
from vffm_model.reference.deviation import KNOWN_AFTER, Deviation
from vffm_model.reference.normal import Lesson, Normal
from vffm_model.reference.stream import Stream

WARMING_LIMITS = 3.0
ORDINARY = 2.5  # spreads
GAP_INTERVALS = 10.0
FARTHEST = 1e6  # spreads; also stands for a constant that has moved
MOST_IN_NORMAL = 2.5  # spreads that one sample counts for
# The first samples of a departure do count for the spreads, so that frequent ones raise the bar.
LEARNED_OF_DEPARTURE = 10.0


@inlined
def step_sample(
    stream: Stream, reading: Record, seen: Array, muted: bool, accept_after: float,
    scratch: Array, result: Record,
) -> None:  # fmt: skip
    """Fill `result`. A sample with no target changes nothing but the latest normal."""
    head = stream.head
    target = reading.target
    if not reading.scored or head.samples + 1 < KNOWN_AFTER:
        # Nothing is judged yet, so the learner's gate keeps absurd values out.
        reach = WARMING_LIMITS * reading.limit
        target = clip(target, reading.clean - reach, reading.clean + reach)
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

    deviation = deviations.of(head, expected, target)
    result.muted = muted
    _compare(stream, reading, expected, deviation, result)
    _note_step(head, target)
    turned = len(stream.factor) > 1 and reading.scored > 0
    turned = turned and identity.has_turned(head.identity, reading, head.resolution)
    if not muted and departure.is_steady(head, accept_after):
        result.adapted = True
        adapt(stream)
    elif reading.restarted and not head.departure.samples:
        _start_afresh(stream)
    elif turned and not head.departure.samples:
        alone = not head.identity.alone
        _start_afresh(stream)
        head.identity.alone = head.identity.share = alone
    elif not muted and not reading.frozen:
        _learn(stream, reading, expected, deviation, result.seconds, scratch[0])


@compiled
def adapt(stream: Stream) -> None:
    """End the departure by moving normal to where the stream is."""
    normal.shift(stream, stream.head.departure.offset)
    departure.end(stream.head.departure)
    deviations.forget_spreads(stream)


@compiled
def _prepare(
    stream: Stream, reading: Record, seen: Array, target: float, row: Array, result: Record
) -> None:
    head = stream.head
    if not head.samples:
        head.level.origin = head.level.mean = head.target = target
        head.time = reading.time
    head.samples += 1
    result.timed, result.seconds = normal.is_timed(reading), 1.0
    if result.timed:
        usual = max(
            reading.patience if reading.patience < HUGE else 0.0, GAP_INTERVALS * reading.interval
        )
        result.seconds = clip(reading.time - head.time, 0.0, usual)
        head.time = reading.time
    head.elapsed += result.seconds
    # A feature that comes or goes during a fault must not make the fault seem over.
    away = head.departure.unusual > 0 and head.departure.samples > departure.LEAP_SAMPLES
    if regression.follow_features(stream.columns, stream.factor, seen, row, away) and not away:
        deviations.forget_spreads(stream)


@compiled
def _follow_cycle(stream: Stream, reading: Record, value: float) -> None:
    head = stream.head
    if cycle.follow(head.cycle, value, reading.time, reading.interval, head.departure.seconds):
        clear(stream.cycle)
        normal.forget_profile(head.cycle_profile)


@compiled
def _compare(
    stream: Stream, reading: Record, expected: Normal, deviation: Deviation, result: Record
) -> None:
    head, earlier, usual = stream.head, stream.means[1].value, deviation.trusted
    level = head.departure.offset if head.departure.samples else earlier
    if not reading.repeats:
        ordinary = abs(deviation.plain) < ORDINARY * deviation.spread
        head.ordinary_run = ordinary and not head.departure.shifted
    if reading.frozen and head.ordinary_run:
        # A sensor that froze at an ordinary value is stuck, and says nothing about its stream.
        if head.departure.samples:
            departure.go_on(stream, 0.0, result.seconds, False)
    else:
        held = scores.fill(stream, reading, expected, deviation, result)
        departure.note_onset(head, stream.means[2], reading.time)
        departure.follow(stream, deviation, earlier, held, result)
        result.deviation = clip(deviation.value / usual, -FARTHEST, FARTHEST)
        result.recent = clip(stream.means[1].value / usual, -FARTHEST, FARTHEST)
        result.earlier = clip(level / usual, -FARTHEST, FARTHEST)
        result.far = abs(deviation.value) / (deviation.spread * deviation.heaviness)
    result.history, result.has_features = head.level.history, len(stream.columns) > 1
    result.samples = head.level.count
    offset = head.departure.offset if head.departure.samples else stream.means[2].value
    result.offset = offset * deviation.unit
    result.since, result.growing = head.departure.since, departure.is_growing(head)


@compiled
def _note_step(head: Record, target: float) -> None:
    step = abs(target - head.target)
    if step > deviations.ROUNDING * abs(target):
        head.resolution = min(step, head.resolution) if head.resolution else step
    head.target = target


@compiled
def _learn(
    stream: Stream, reading: Record, expected: Normal, deviation: Deviation,
    seconds: float, h: Array,
) -> None:  # fmt: skip
    head, residual = stream.head, deviation.residual
    most = max(
        MOST_IN_NORMAL * deviation.spread * deviation.unit, spread.STEP_SHARE * head.resolution
    )
    clips = deviations.is_known(head) and not expected.routine
    large = deviations.is_large(head, deviation) and abs(residual) > deviation.least
    lesson = Lesson(
        residual,
        clip(residual, -most, most) if clips else residual,
        abs(residual) if large else 0.0,
        deviation.noise,
        deviation.spread * deviation.noise,
        seconds,
        departure.is_doubted(head.departure),
    )
    if reading.scored:
        surprise.learn(head, reading)
    if head.level.count > len(stream.columns) + 2:  # before that, the fit is exact or arbitrary
        normal.learn_profiles(stream, expected, lesson)
        if _counts_for_spreads(head.departure, abs(residual) < expected.routine):
            deviations.learn(stream, deviation, expected.routine > 0)
    if not lesson.doubted:
        normal.learn_level(stream, expected, lesson, normal.is_timed(reading), h)
        if head.spread.count and residual:
            error = (abs(deviation.plain) + 0.1 * deviation.spread) * deviation.noise
            growth.observe(head.growth, deviation.level, error + head.resolution)


@compiled
def _counts_for_spreads(state: Record, routine: bool) -> bool:
    """What comes every day counts, or a stream that began in a still night would never learn it."""
    daily = routine and state.unbroken < normal.STALE_IN_DAY
    return bool(daily or not state.unusual or state.samples <= LEARNED_OF_DEPARTURE)


@compiled
def _start_afresh(stream: Stream) -> None:
    """All that came before was garbage, in other units, or judged in another way."""
    timed = stream.head.timed
    clear(stream.heads)
    clear(stream.means)
    clear(stream.columns)
    clear(stream.factor)
    for slots in (stream.day, stream.week, stream.cycle):
        clear(slots)
    stream.head.timed = timed
