"""A stream's outlook: what it follows with each sample, and the forecast that this gives."""

import math
from typing import Annotated, NamedTuple

from vffm_model.constants import DAY, LEVELS, RUNGS, RUNS, SPAN_RATIO, Constants
from vffm_model.episodes import fault
from vffm_model.episodes.states import Episode
from vffm_model.learner import bounds
from vffm_model.normal import expecting
from vffm_model.normal.fit import Estimate
from vffm_model.normal.state import Head, Normal
from vffm_model.numerics.compiler import called, clip, compiled
from vffm_model.numerics.records import HUGE, NO_TIME, TINY
from vffm_model.numerics.typed import Array, Record
from vffm_model.outlook import guesses, ladder, runs, turns
from vffm_model.outlook.guesses import Guesses, Shapes
from vffm_model.outlook.ladder import Rung
from vffm_model.outlook.runs import Run
from vffm_model.outlook.turns import Turns


class Outlook(Record):
    time: float  # of the latest sample, or NO_TIME
    utc_offset: float
    clock: float  # normal's, in seconds
    noise: float  # a move that means nothing
    least: float
    most: float
    period: float  # in which the last forecast was published
    fault_seconds: float  # of one that lasts
    fault_gain: float  # by which it scales the patterns
    guesses: Guesses
    periods: Annotated[Array[float], RUNGS]
    runs: Annotated[Array[Run], RUNS]
    turns: Turns
    rungs: Annotated[Array[Rung], RUNGS]


class Course(NamedTuple):
    value: float
    lower: float
    upper: float
    onward: float  # the value, were the stream to go on from just where it is


@compiled
def follow(
    outlook: Outlook, normal: Normal, guard: Episode, time: float, utc_offset: float, height: float,
    spread: float, muted: bool, c: Constants,
) -> None:  # fmt: skip
    """Take in the sample that normal has just had. `height` and `spread` were expected of it."""
    head, own, target = normal.head, outlook.guesses, normal.head.readings.last
    if not own.count:
        outlook.clock, outlook.least, outlook.most = head.elapsed, target, target
    rise = clip(head.level.trend * (head.elapsed - outlook.clock), -HUGE, HUGE)
    outlook.time, outlook.utc_offset, outlook.clock = time, utc_offset, head.elapsed
    outlook.least, outlook.most = min(outlook.least, target), max(outlook.most, target)
    # The spread of a sawtooth that normal cannot follow is all of its range.
    outlook.noise = min(spread, (outlook.most - outlook.least) / c.few)
    height = clip((1 + head.gain) * height, -HUGE, HUGE)
    interval, lasts = head.interval or 1.0, guard.away > c.brief_fault and not guard.calm
    outlook.fault_seconds = guard.seconds * (1 - c.brief_fault / guard.away) if lasts else 0.0
    if lasts and _trend(head):  # what fills up keeps a large copy, and a clean-up
        outlook.fault_seconds = max(outlook.fault_seconds, head.elapsed)
    outlook.fault_gain = clip(1 + fault.slope(guard.fault, 0.0), 0.0, 2.0) if lasts else 1.0
    brief, latest = 0 < guard.away <= c.brief_fault, head.latest
    yesterday = guesses.follow(
        own, target, _local(outlook), latest, height, spread, rise, interval, brief, c
    )
    noise = math.sqrt(head.level.jitter) + expecting.least_spread(head, c)
    # That level is the reading less its patterns, but a spike could not start a run from it.
    runs.follow(outlook.runs, own.levels[LEVELS], height, head.elapsed, _trend(head), noise, c)
    # A glitch stretches the one range, and a trend that is cleaned up again and again the other.
    # That one stands still while nothing is learned, and then noise must not pass for peaks.
    lasting, now = head.readings.recent_extremes, own.present + height
    extent = min(outlook.most - outlook.least, max(lasting.high, now) - min(lasting.low, now))
    least = clip(c.least_turn * guesses.swing(own), extent / c.few, extent / 2)
    least = max(least, expecting.least_spread(head, c))
    if not muted:
        turns.follow(outlook.turns, target, head.elapsed, least)
        shapes, trend = (
            Shapes(height, yesterday, head.readings.low, head.readings.high),
            head.level.trend,
        )
        ladder.learn(
            outlook.rungs,
            outlook.periods,
            own,
            shapes,
            _local(outlook) - utc_offset,
            head.elapsed,
            interval,
            spread,
            trend,
            c,
        )


@compiled
def start(
    outlook: Outlook, normal: Normal, guard: Episode, utc_offset: float, c: Constants
) -> None:
    """From normal alone, for a stream that has kept no outlook."""
    head = normal.head
    outlook.time, outlook.utc_offset = head.time if head.timed else NO_TIME, utc_offset
    height, spread = _patterns(outlook, normal, 0.0, c)
    follow(
        outlook, normal, guard, outlook.time, utc_offset, height / (1 + head.gain), spread, True, c
    )
    outlook.least, outlook.most = head.readings.low, head.readings.high


@called
def unbounded(outlook: Outlook, normal: Normal, ahead: float, c: Constants) -> Course:
    """For so many seconds after the latest sample."""
    own, (height, spread) = outlook.guesses, _patterns(outlook, normal, ahead, c)
    read, yesterday = normal.head.readings, guesses.yesterday(own, _local(outlook) + ahead, height)
    shapes = Shapes(height, yesterday, read.low, read.high)
    mix = ladder.mix(outlook.rungs, own.levels, ahead, shapes, spread, c)
    grown, pace, away = growth(outlook, normal, ahead, c)
    # The mix has learned that a stream comes back, but not from a fault or a run like this one.
    held = max(c.fault_stays * outlook.fault_seconds, SPAN_RATIO * runs.reach(away, c))
    there = own.present + own.height + outlook.fault_gain * (height - own.height)
    kept = held**2 / (held**2 + ahead**2 + TINY)
    start = mix.value + kept * (there - mix.value)
    side = 1.0 if pace > 0 else -1.0
    grown = side * clip(ceiling(outlook, pace, c) - side * start, 0.0, abs(grown))
    value, doubt = start + grown, abs(grown) * (0.5 if away else 1 / c.few)
    # The band also holds what would come if the run or the fault ended.
    usual = mix.value + (0.0 if away else grown)
    if outlook.fault_seconds:
        usual += (1 - kept) * (guesses.guess(own.levels, guesses.NORMAL, shapes) - mix.value)
    climb = turns.climb(outlook.turns, own.levels[0], outlook.clock, c)
    if climb.overruns:  # then its patterns no longer hold
        grown = clip(climb.pace * min(ahead, runs.reach(climb.seconds, c)), -HUGE, HUGE)
        there = own.levels[0]
        value, doubt = there + grown, abs(grown) / 2
    # A band that was learned in a calm spell may be a vast multiple of it.
    widest = outlook.most - outlook.least + 2 * spread
    lower = min(value - doubt, usual) - min(mix.below, widest)
    upper = max(value + doubt, usual) + min(mix.above, widest)
    return Course(value, lower, upper, there + grown)


@compiled
def ceiling(outlook: Outlook, pace: float, c: Constants) -> float:
    """Where growth at this pace will turn back by habit, on its side; inf if it will not."""
    if not pace:
        return math.inf
    side = math.copysign(1.0, pace)
    habit = turns.habit(outlook.turns, side, outlook.clock)
    below = side * outlook.guesses.last < habit.ceiling
    return habit.ceiling if below and turns.is_like(habit, pace, c) else math.inf


@compiled
def forecast(
    outlook: Outlook, normal: Normal, ahead: float, c: Constants
) -> tuple[float, float, float]:
    """The value and the band, within the stream's natural bounds."""
    value, lower, upper, _ = unbounded(outlook, normal, ahead, c)
    low, high = bounds.natural(outlook.least, outlook.most)
    low, high = max(low, -HUGE), min(high, HUGE)
    return clip(value, low, high), clip(lower, low, high), clip(upper, low, high)


@compiled
def growth(
    outlook: Outlook, normal: Normal, ahead: float, c: Constants
) -> tuple[float, float, float]:
    """The largest that the trend or a run gives; its pace; and for how long that run has lasted."""
    pace, seconds = _trend(normal.head), 0.0
    grown = pace * min(ahead, runs.reach(outlook.clock, c))
    for k in range(RUNS):
        run = outlook.runs[k]
        if run.pace:
            # Until the day's pattern is known, a run that began after birth may be a morning.
            doubtful = run.seconds + run.seconds / SPAN_RATIO < outlook.clock < 2 * DAY
            reach = run.seconds / 2 if doubtful else runs.reach(run.seconds, c)
            by_run = run.pace * min(ahead, reach)
            if abs(by_run) > abs(grown):
                grown, pace, seconds = by_run, run.pace, run.seconds
    return clip(grown, -HUGE, HUGE), pace, seconds


@compiled
def _local(outlook: Outlook) -> float:
    return outlook.clock if outlook.time == NO_TIME else outlook.time + outlook.utc_offset


@compiled
def _trend(head: Head) -> float:
    """In the first days it may be only the day's pattern."""
    return head.level.trend if head.elapsed > 2 * DAY else 0.0


@compiled
def _patterns(outlook: Outlook, normal: Normal, ahead: float, c: Constants) -> tuple[float, float]:
    """Their height, and normal's spread. Any features are unknown by then."""
    head, time = normal.head, NO_TIME if outlook.time == NO_TIME else outlook.time + ahead
    fit = Estimate(normal.fit.factor[0], 0.0, 0.0)
    if len(normal.fit.ranges):
        fit = Estimate(0.0, 0.0, ((head.readings.high - head.readings.low) / SPAN_RATIO) ** 2)
    expected = expecting.expect(normal, time, time + outlook.utc_offset, 0.0, fit, c)
    return clip((1 + head.gain) * expected.height, -HUGE, HUGE), expected.spread
