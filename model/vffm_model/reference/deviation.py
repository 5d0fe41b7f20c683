"""A sample's distance from normal, and the spreads that it is measured in.

A *residual* is the target's distance from normal. A *deviation* is the same in even units: divided
by how much noisier than usual this level, these features and this time of day are.

There are three spreads. `head.spread` is robust and quick to adapt. `head.power` is the plain mean
square, in which every spike counts. `head.means.spread` is the first as it was long ago.

`resolution` is the target's smallest step. A count or a coarse sensor moves by a step or two for no
reason, so less than `LEAST_STEPS` of them, in one sample or summed over several, is never unusual.
"""

import math
from typing import NamedTuple

from vffm_model.numerics.compiler import Record, average, clip, compiled
from vffm_model.numerics.records import HUGE
from vffm_model.reference import extremes, growth, means, normal, spread
from vffm_model.reference.normal import Normal
from vffm_model.reference.stream import Stream

KNOWN_AFTER = 30.0  # samples
POOLING = 0.2
HASTE, POWER_HASTE = 3.0, 4.0
LEAST_STEPS = 2.5
ROUNDING = 1e-9  # relative differences below this are arithmetic, not signal
ROUTINE_SPREADS = 2.2  # a routine deviation counts as this many
LARGE = 5.0  # trusted spreads: a deviation that may become routine

# The most spreads that one deviation counts for.
MOST_IN_MEANS = 3.0
MOST_IN_SPREAD = 3.5
MOST_IN_POWER = 30.0
MOST_WHILE_AWAY = 2.5  # in the power, or a ramp would raise its own bar as fast as it climbs
UNCLIPPED = 8.0  # the first deviations, which set the spread


class Deviation(NamedTuple):
    residual: float
    value: float
    plain: float  # the same, were nothing routine
    unit: float  # the residual that makes a deviation of 1
    least: float  # the smallest residual that counts
    level: float  # see `growth`
    noise: float
    spread: float  # of this side
    trusted: float  # of both sides, before a slow fault could widen it
    heaviness: float


@compiled
def of(head: Record, expected: Normal, target: float) -> Deviation:
    residual, rounding = target - expected.value, ROUNDING * abs(expected.value)
    level = growth.log_level(head.growth, expected.value, head.resolution)
    noise = growth.factor(head.growth, level)
    usual, heaviness = spread.usual(head.spread, residual, POOLING, head.resolution)
    usual += rounding
    added = max(noise**2, 1.0) * expected.fit.novelty + min(expected.fit.doubt / usual**2, HUGE)
    unit = plain_unit = math.sqrt(noise**2 + added)
    # A fault that runs on into a job's time is not over.
    jumped = head.departure.unusual and head.departure.leap
    if not jumped and head.departure.unbroken < normal.STALE_IN_DAY:
        room = extremes.room(head.value_extremes, head.level.mean, expected.value, target)
        unit = max(unit, min(expected.routine, room) / (ROUTINE_SPREADS * usual))
    return Deviation(
        residual, residual / unit, residual / plain_unit, unit,
        LEAST_STEPS * head.resolution + rounding, level, noise, usual,
        head.means.spread + rounding if head.means.spread else usual, heaviness,
    )  # fmt: skip


@compiled
def is_known(head: Record) -> bool:
    return bool(head.spread.count >= KNOWN_AFTER)


@compiled
def is_large(head: Record, deviation: Deviation) -> bool:
    return is_known(head) and abs(deviation.plain) > LARGE * deviation.trusted


@compiled
def reach(deviation: Deviation) -> float:
    """How far one sample may pull a running mean."""
    return max(MOST_IN_MEANS * deviation.spread, deviation.least / deviation.unit)


@compiled
def learn(stream: Stream, deviation: Deviation, is_routine: bool) -> None:
    head, robust, whole = stream.head, deviation.plain, deviation.plain
    if head.spread.count >= UNCLIPPED:
        step = spread.STEP_SHARE * head.resolution / deviation.unit
        spreads = ROUTINE_SPREADS if is_routine else MOST_IN_SPREAD * deviation.heaviness
        most = max(spreads * deviation.spread, step)
        robust = clip(robust, -most, most)
        root = math.sqrt(head.power)
        lasting = max(min(abs(stream.means[1].value), abs(whole)) - MOST_WHILE_AWAY * root, 0.0)
        whole = min(abs(whole) - lasting, max(MOST_IN_POWER * root, step))
    spread.observe(head.spread, robust, HASTE)
    head.power = average(head.power, whole**2, spread.rate(head.spread, POWER_HASTE))
    in_means = clip(robust, -reach(deviation), reach(deviation))
    width = len(stream.columns) - 1
    means.learn(head.means, stream.means, in_means, width, normal.has_pattern(head))


@compiled
def forget_spreads(stream: Stream) -> None:
    stream.head.spread.count = 0.0
    means.forget(stream.head.means, stream.means)
