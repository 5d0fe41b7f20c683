"""What a sample teaches normal."""

import math

from vffm_model.constants import DAY, SPAN_RATIO, WEEK, Constants
from vffm_model.normal import curve, cycle, expecting, fit, level, readings, season
from vffm_model.normal.expecting import Expected
from vffm_model.normal.season import Lesson
from vffm_model.normal.state import Head, Normal
from vffm_model.numerics.compiler import average, clear, clip, compiled
from vffm_model.numerics.records import HUGE, TINY


@compiled
def advance(head: Head, target: float, seconds: float, muted: bool, c: Constants) -> float:
    """Move the clock and the trend on to a sample. Returns as `readings.note` does."""
    if not head.readings.count:
        head.level.base = target
    seconds = min(seconds, max(head.elapsed, head.interval, 1.0))  # the clock may have jumped
    rise = clip(head.level.trend * seconds, -HUGE, HUGE)
    head.elapsed += seconds
    move_base(head, rise)
    return readings.note(head.readings, target, rise, muted, c)


@compiled
def move_base(head: Head, by: float) -> None:
    head.level.base = clip(head.level.base + by, -HUGE, HUGE)
    if head.elapsed < 2 * DAY:
        head.level.early = clip(head.level.early + by / (1 + head.gain), -HUGE, HUGE)


@compiled
def is_known(head: Head, c: Constants) -> bool:
    return head.variance_count >= c.known_after


@compiled
def noise(head: Head, c: Constants) -> float:
    """The gap's variance; 0 until that is known."""
    return head.variance + expecting.least_spread(head, c) ** 2 if is_known(head, c) else 0.0


@compiled
def follow_cycle(normal: Normal, time: float, value: float, faulty: float, c: Constants) -> None:
    if cycle.follow(normal.head.cycle, value, time, normal.head.interval, faulty, c):
        clear(normal.job)
        season.forget(normal.head.job)


@compiled
def learn(
    normal: Normal, time: float, local_time: float, expected: Expected, seconds: float,
    weight: float, faulty: float, c: Constants,
) -> None:  # fmt: skip
    """Of the latest sample. With no `weight`, it still tells of the trend and of what recurs."""
    head, gain, target = normal.head, 1 + normal.head.gain, normal.head.readings.last
    gap = target - expected.value
    level.observe(head.level, target - gain * expected.height, head.elapsed, normal.fit.spare, c)
    # A spread that grew with a slow fault would hide it for good, so it leaves out a lasting bias.
    swing = gap - clip(head.bias * expected.spread, min(gap, 0.0), max(gap, 0.0))
    # An outage that became a new level hides the patterns, which its repair will need.
    hidden = head.former.seconds and gain < (gain + head.former.gain) / c.far
    if expecting.has_seasons(normal, time) and not hidden:
        # A slot's first visit is taken whole, but no glitch beyond the stream's range is.
        seen = clip(target, head.readings.low, head.readings.high) - expected.value
        lesson = Lesson(seen / gain, swing / gain, expected.plain_spread / gain, weight, faulty)
        _learn_seasons(normal, time, local_time, expected, lesson, c)
    if not weight:
        return
    known = is_known(head, c)
    most = c.reach * expected.spread if known else math.inf
    miss = clip(gap, -most, most)
    head.learned += 1
    head.history += seconds
    head.readings.mean = average(head.readings.mean, target, 1 / min(head.learned, c.memory))
    head.variance_count += weight
    rate = clip(c.haste / (head.variance_count + c.haste - weight), 1 / c.memory, 1.0)
    head.variance = average(
        head.variance,
        min(abs(swing), most, HUGE) ** 2 * (expected.trust if known else 1.0),
        weight * rate,
    )
    if known:
        far = clip(gap / expected.spread, -c.far, c.far)
        # In plain noise a bias shows at once. Elsewhere it may be a swing, or a young fit's error.
        rough = min(head.level.jitter / (2 * head.variance + TINY**2), 1.0)
        plain = not len(normal.fit.ranges)
        head.bias = average(head.bias, far, max(c.bias_rate, plain * 2 * rough**2 * rate))
        surplus = min(abs(swing) / expected.plain_spread, c.reach) ** 2 - 1
        quietest = curve.at(head.by_level, expected.height) <= 2 * math.log(c.quietest)
        off = not (plain or head.readings.step)  # which says nothing of a low load
        if not off and (surplus > 0 or not quietest):
            # One slow swing is not many samples, or a fade would excuse itself.
            share = weight * max(rough, 1 / SPAN_RATIO) if plain else weight
            curve.teach(
                head.by_level, expected.height, c.slow_haste * surplus, share, c.level_prior
            )
    miss += expected.cut
    fitted = expected.fitted + expected.lift + (miss + head.level.wander) / gain
    fit.learn(normal.fit, clip(fitted, -HUGE, HUGE), weight * expected.given * (not hidden))
    head.level.wander *= 1 - weight / head.learned  # the fit has just taken this part over
    # A noisy hour says little of the level.
    sure = min(head.variance / (expected.trust * expected.spread**2 + TINY**2), 1.0)
    level.learn(head.level, clip(weight * sure * miss, -HUGE, HUGE), head.variance, c)


@compiled
def _learn_seasons(
    normal: Normal, time: float, local_time: float, expected: Expected, lesson: Lesson, c: Constants
) -> None:
    """The level's wander is theirs to explain, or a fast level would keep them from forming."""
    head = normal.head
    in_day, in_week = expecting.positions(head, local_time, c)
    loose = (head.level.wander + expected.cut) / (1 + head.gain)
    rest = loose + expected.mean + expected.lift + head.level.early
    season.learn(head.day, normal.day, in_day, DAY, rest + expected.day, 0.0, lesson, c)
    # The week has what the day would leave at full weight, and nothing until the day is known.
    left = -lesson.gap
    unproven = head.elapsed < 2 * DAY and head.day.weight < 0.5
    if normal.day[season.index_of(normal.day, in_day)].variance and not unproven:
        left = rest + expected.day - season.offered(head.day, normal.day, in_day)
        left += expected.week - season.mean(head.day)
        if not normal.week[season.index_of(normal.week, in_week)].variance:
            # A weekend differs by about the day's swing. More would be a fault, expected next week.
            swing = head.day.weight * math.sqrt(head.day.power)
            most = c.reach * (swing + lesson.weight * lesson.spread)
            left += clip(lesson.gap, -most, most) - lesson.gap
    # While the day counts for nothing, undoing its slots is no merit of the week's.
    idle = 0.0 if head.day.weight else left - season.mean(head.week) - loose - expected.week
    season.learn(head.week, normal.week, in_week, WEEK, left, idle, lesson, c)
    if head.cycle.locked:
        at = cycle.position(head.cycle, time, head.interval, c)
        season.learn(
            head.job, normal.job, at, head.cycle.period, rest + expected.job, 0.0, lesson, c
        )
