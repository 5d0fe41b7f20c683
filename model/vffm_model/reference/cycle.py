"""Finds a cycle of any length by the jump that starts it: a job's start, or a heap's collection.

`jump` is the signed size of the largest recent step, and `ripple` that of ordinary steps. A step
much like `jump` is an onset. `streak` rises with each onset that comes one `period` after the last,
and falls with each that does not. With a streak of four the cycle is `locked`, and its profile is
read from the latest `onset`, so a job that is a little late is still on time.
"""

import math

from vffm_model.numerics.compiler import Record, average, clip, compiled
from vffm_model.reference.sections import CYCLE_SLOTS

LIKE_JUMP = 0.6
NEW_JUMP = 1.5
CLEAR_JUMP = 8.0  # ripples: noise alone often has three large steps in rhythm
LOCK_STREAK = 4.0
MOST_STREAK = 10.0
SLACK = 0.1  # of the period
LOST_AFTER = 3.5  # periods with no onset
SHORTEST = 2.5  # intervals
LONGEST = 20 * 3600.0  # seconds; longer cycles are the day's and the week's
FINE_SLOTS = 16  # after the onset, each of one sample


@compiled
def follow(cycle: Record, value: float, time: float, interval: float, departed: float) -> bool:
    """Note a target. Says whether a cycle has just been locked.

    None is locked during a departure that has outlasted its period, by `departed` seconds.
    """
    step = value - cycle.last if cycle.count else 0.0
    cycle.last, cycle.count, since = value, cycle.count + 1, time - cycle.onset
    steady = cycle.streak >= LOCK_STREAK
    if cycle.jump and step / cycle.jump > LIKE_JUMP:
        _note_onset(cycle, step, time, interval)
    elif not steady and abs(step) > NEW_JUMP * abs(cycle.jump):
        cycle.jump, cycle.onset, cycle.period, cycle.streak = step, time, 0.0, 0.0
    elif steady and abs(since) > LOST_AFTER * cycle.period:
        cycle.streak = 0.0
    elif not steady and since > 2 * cycle.period:
        cycle.jump = average(cycle.jump, 0.0, 2 / max(cycle.count, 50.0))
    if abs(step) < abs(cycle.jump) / 2:
        cycle.ripple = average(cycle.ripple, abs(step), max(1 / cycle.count, 0.01))

    was_locked = cycle.locked > 0
    unclear = abs(cycle.jump) < CLEAR_JUMP * cycle.ripple or departed > 1.5 * cycle.period
    if unclear and not was_locked:
        cycle.streak = min(cycle.streak, LOCK_STREAK - 1)
    cycle.locked = cycle.streak >= LOCK_STREAK and 0 < SHORTEST * interval < cycle.period < LONGEST
    return bool(cycle.locked and not was_locked)


@compiled
def position(cycle: Record, time: float, interval: float) -> float:
    """The place in a locked cycle's profile, in slots."""
    since = time - cycle.onset
    if not 0 <= since <= cycle.period + _slack(cycle, interval):
        since %= cycle.period
    last = max(cycle.period / interval - 1, 0.0)
    samples = min(since / interval, last)
    if last < CYCLE_SLOTS or samples < FINE_SLOTS:
        return float(min(samples, CYCLE_SLOTS - 1))
    coarse = CYCLE_SLOTS - 1 - FINE_SLOTS
    return float(FINE_SLOTS + (samples - FINE_SLOTS) * coarse / (last - FINE_SLOTS))


@compiled
def _slack(cycle: Record, interval: float) -> float:
    return float(SLACK * cycle.period + 0.6 * interval)


@compiled
def _note_onset(cycle: Record, step: float, time: float, interval: float) -> None:
    since, steady = time - cycle.onset, cycle.streak >= LOCK_STREAK
    turns = max(math.floor(since / cycle.period + 0.5), 1) if steady and cycle.period > 0 else 1
    if cycle.period > 0 and abs(since - turns * cycle.period) < _slack(cycle, interval):
        cycle.streak = min(cycle.streak + 1, MOST_STREAK)
        cycle.period = average(cycle.period, since / turns, 1 / (cycle.streak + 1))
        cycle.jump *= average(1.0, clip(step / cycle.jump, 0.5, 1.5), 0.2)
        cycle.onset = time
    elif steady:
        cycle.streak -= 1
        if since > cycle.period:
            cycle.onset = time
    else:
        cycle.period, cycle.streak, cycle.onset = since, 0.0, time
        cycle.jump = step if abs(step) > abs(cycle.jump) else cycle.jump
