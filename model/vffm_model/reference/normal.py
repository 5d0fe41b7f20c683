"""Normal is the sum of a level, the features' fit, and the profiles of day, week and cycle.

The level's `mean` is learned only while the stream has no features; after that the fit has an
intercept. The day's profile holds whole levels, measured from `origin`, so that a quiet night does
not depend on a busy day. The other two hold what is left over.

`count` and `history` are the samples and seconds learned from.
"""

import math
from typing import NamedTuple

from vffm_model.numerics import factor
from vffm_model.numerics.compiler import Array, Record, average, clear, clip, compiled
from vffm_model.numerics.records import HUGE, NO_TIME
from vffm_model.reference import cycle, growth, profile, regression
from vffm_model.reference.regression import Fit
from vffm_model.reference.sections import DAY_SLOTS, PROFILES_AFTER, WEEK_SLOTS
from vffm_model.reference.stream import Stream

HOUR, DAY, WEEK = 3600.0, 86_400.0, 7 * 86_400.0
MEMORY = 365 * DAY
MEMORY_SAMPLES = 50_000.0  # without timestamps
LEAST_DAY_RATE, LEAST_WEEK_RATE, LEAST_CYCLE_RATE = 0.005, 0.035, 0.05
# A departure that is older than this may meet its own trace in the profile.
STALE_IN_DAY, STALE_IN_WEEK = 20 * 3600.0, 3 * DAY
REACH = 2  # slots by which a job may be early or late
YOUTH = 20.0  # samples that the past still counts for, once a new level is accepted


class Part(NamedTuple):
    """One profile's share of normal."""

    slot: int  # negative if the profile does not apply
    known: bool  # the slot has had a visit
    offered: float  # its distance from the level
    taken: float  # the same, times the profile's weight


class Normal(NamedTuple):
    value: float
    fit: Fit
    day: Part
    week: Part
    cycle: Part
    routine: float  # the deviation that this time often brings


class Lesson(NamedTuple):
    """What a sample teaches."""

    residual: float
    clipped: float  # the same, held to a few spreads
    peak: float  # its size if it is large, or 0
    noise: float  # the growth factor at this level
    spread: float  # in the target's units
    seconds: float
    doubted: bool


@compiled
def is_timed(reading: Record) -> bool:
    """A clock that has never moved is no clock."""
    return bool(reading.time != NO_TIME and reading.interval > 0)


@compiled
def has_profiles(stream: Stream, reading: Record) -> bool:
    timed = is_timed(reading) and stream.head.timed >= PROFILES_AFTER
    return bool(timed and len(stream.day))


@compiled
def expect(stream: Stream, reading: Record, fit: Fit) -> Normal:
    """Changes nothing."""
    head = stream.head
    day = week = job = Part(-1, False, 0.0, 0.0)
    routine = 0.0
    if has_profiles(stream, reading):
        at = reading.local_time * (DAY_SLOTS / DAY)
        day = _part(head.day_profile, stream.day, at, True, head.level.mean - head.level.origin)
        routine = profile.routine(stream.day, at, REACH)
        # The week's slots are whole hours, which start a little early to allow for jitter.
        at = reading.local_time * (WEEK_SLOTS / WEEK) - 0.499
        week = _part(head.week_profile, stream.week, at, False, 0.0)
        week = _shaped(week, stream, head.level.mean + fit.value, day, reading.local_time)
        routine = max(routine, profile.routine(stream.week, at, 0))
        if head.cycle.locked:
            at = cycle.position(head.cycle, reading.time, reading.interval)
            job = _part(head.cycle_profile, stream.cycle, at, at > cycle.FINE_SLOTS, 0.0)
            usual = profile.routine(stream.cycle, at, 0) if job.known else 2 * abs(head.cycle.jump)
            routine = max(routine, usual)
    elif follows_clock(head):  # a row with no time may be from any hour
        for i in range(len(stream.day)):
            if stream.day[i].visits:
                routine = max(
                    routine, abs(head.level.origin + stream.day[i].level - head.level.mean)
                )
    value = head.level.mean + fit.value + day.taken + week.taken + job.taken
    return Normal(clip(value, -HUGE, HUGE), fit, day, week, job, routine)


@compiled
def _part(state: Record, slots: Array, position: float, smooth: bool, base: float) -> Part:
    level = profile.level(slots, position, smooth)
    offered = 0.0 if math.isnan(level) else level - base
    slot = profile.slot_at(slots, position)
    return Part(slot, not math.isnan(level), offered, profile.weight(state) * offered)


@compiled
def _shaped(week: Part, stream: Stream, base: float, day: Part, time: float) -> Part:
    """Scale the week's share with the day's pattern, or a quiet Sunday would be a sawtooth."""
    head, middle = stream.head, (math.floor(time / HOUR + 0.001) + 0.5) * HOUR
    mean = head.level.mean - head.level.origin
    then = _part(head.day_profile, stream.day, middle * (DAY_SLOTS / DAY), True, mean)
    share = (base + day.taken) / (base + then.taken)
    share = clip(share, 0.5, 2.0) if day.known and then.known and share > 0 else 1.0
    return Part(week.slot, week.known, share * week.offered, share * week.taken)


@compiled
def swing(stream: Stream, normal: Normal) -> float:
    """How far normal could be from here, were the day or the cycle a little early or late."""
    day = profile.swing(stream.head.day_profile, stream.day, normal.day.slot, REACH)
    return day + profile.swing(stream.head.cycle_profile, stream.cycle, normal.cycle.slot, REACH)


@compiled
def follows_clock(head: Record) -> bool:
    return max(profile.weight(head.day_profile), profile.weight(head.week_profile)) > 0.5


@compiled
def has_pattern(head: Record) -> bool:
    return follows_clock(head) or bool(
        head.cycle.locked and profile.weight(head.cycle_profile) > 0.5
    )


@compiled
def learn_profiles(stream: Stream, normal: Normal, lesson: Lesson) -> None:
    head, departed = stream.head, stream.head.departure.unbroken
    if normal.day.slot < 0:
        return
    profile.enter(head.day_profile, stream.day, normal.day.slot, LEAST_DAY_RATE, True)
    first = head.level.mean - head.level.origin + lesson.residual
    stale = departed >= STALE_IN_DAY
    _visit(head, head.day_profile, stream.day, normal.day, lesson, first, stale, WEEK)

    profile.enter(head.week_profile, stream.week, normal.week.slot, LEAST_WEEK_RATE, False)
    first = lesson.residual if normal.day.known else 0.0
    stale = departed >= STALE_IN_WEEK
    _visit(head, head.week_profile, stream.week, normal.week, lesson, first, stale, 3 * WEEK)

    if normal.cycle.slot >= 0:
        state, part, period = head.cycle_profile, normal.cycle, head.cycle.period
        profile.enter(state, stream.cycle, part.slot, LEAST_CYCLE_RATE, False)
        stale = head.departure.seconds >= period and part.known
        _visit(head, state, stream.cycle, part, lesson, lesson.residual, stale, 10 * period)


@compiled
def _visit(
    head: Record, state: Record, slots: Array, part: Part, lesson: Lesson,
    first: float, stale: bool, memory: float,
) -> None:  # fmt: skip
    """`first` is the level for a slot that has none. `memory` is the weight's, in seconds."""
    residual = lesson.residual if slots[part.slot].visits < 1 else lesson.clipped
    state.count += 1
    state.miss += residual + part.taken - part.offered if part.known else first
    state.doubted += lesson.doubted
    state.peak = max(state.peak, lesson.peak)
    state.stale = max(state.stale, 1.0 * stale)
    state.abrupt = head.departure.samples > 0 and head.departure.leap != 0
    if part.offered and not stale:
        reach = max(abs(part.offered), 3 * lesson.spread)
        seen = clip(lesson.residual, -reach, reach) + part.taken
        rate = lesson.seconds / memory
        profile.score(state, part.offered / lesson.noise, seen / lesson.noise, rate)


@compiled
def learn_level(stream: Stream, normal: Normal, lesson: Lesson, timed: bool, h: Array) -> None:
    """`h` holds the sample's columns, as `regression.fit` left them."""
    level, columns = stream.head.level, stream.columns
    level.count += 1
    level.history += lesson.seconds
    least_rate = min(lesson.seconds / MEMORY, 0.01) if timed else 1 / MEMORY_SAMPLES
    rate = max(1 / level.count, least_rate)
    target = normal.value + lesson.residual
    stream.head.growth.size = average(stream.head.growth.size, abs(target), rate)
    left_over = lesson.clipped + normal.day.taken + normal.week.taken + normal.cycle.taken
    if len(columns) == 1:
        level.mean += rate * left_over
        columns[0].pivot = level.count  # for the day that a first feature comes
        return
    if rate > 1 / level.count:
        factor.forget(columns, 1 - rate + 1 / level.count)
    weight = lesson.spread**2 / (lesson.spread**2 + normal.fit.doubt)
    regression.learn(columns, stream.factor, h, normal.fit.value + left_over, weight)


@compiled
def shift(stream: Stream, offset: float) -> None:
    """Move normal by `offset`, which grows with the level as the noise does, and make it young."""
    head, level = stream.head, stream.head.level
    has_features = len(stream.columns) > 1
    for i in range(len(stream.day)):
        slot = stream.day[i]
        if slot.visits:
            moved = 0.0 if has_features else _scaled(head, offset, level.origin + slot.level)
            slot.level, slot.visits = profile.single(slot.level + moved), 0.01
    if has_features:
        factor.forget(stream.columns, min(YOUTH / max(level.count, 1.0), 1.0))
        regression.shift(stream.columns, stream.factor, _scaled(head, offset, head.normal))
    else:
        level.mean += _scaled(head, offset, level.mean)
    level.count = min(level.count, YOUTH)
    clear(stream.week)
    forget_profile(head.week_profile)
    head.day_profile.count = head.growth.count = 0.0


@compiled
def forget_profile(state: Record) -> None:
    state.count = state.visits = state.agreement = state.power = 0.0


@compiled
def _scaled(head: Record, offset: float, normal: float) -> float:
    level = growth.log_level(head.growth, normal, head.resolution)
    return offset * growth.factor(head.growth, level)
