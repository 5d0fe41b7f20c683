"""A pattern that repeats: the usual `level` in each slot of a day, a week or a cycle.

A slot learns once from each visit, as that ends, unless most of the visit was `doubted`. Its first
visits are learned even then, as there is no normal yet to doubt them by.

A slot also remembers how many recent visits had a large deviation (`repeats`), and of what size
(`excess`). After three in close succession that size is *routine* there. That is how a nightly job
is learned, and why it may run a little early or late. A visit is `stale` if its departure began a
whole period ago: one long fault is no repetition.

A profile counts only as far as it has foretold the target: its weight is `agreement` over `power`.
"""

import math

from vffm_model.numerics.compiler import Array, Record, average, clip, compiled

HASTE = 2.8  # early visits fade as the count to this power
FREE_VISITS = 2.0
ROUTINE_REPEATS = 2.3
ROUTINE_REACH = 1.5  # times a routine deviation, that is still no news
MOST_REPEATS = 6.0
REPEAT_FADE = 0.85  # at each visit with no large deviation
WEIGHT_PRIOR = 10.0  # visits
# A weight near 0 or 1 is taken as exactly that, so that a large pattern leaves no residue.
WEIGHT_GAIN, WEIGHT_OFFSET = 1.25, 0.15
SINGLE_MAX = 1e37


@compiled
def slot_at(slots: Array, position: float) -> int:
    return math.floor(position + 0.5) % len(slots)


@compiled
def level(slots: Array, position: float, smooth: bool) -> float:
    """At a position in slots, or NaN if that has had no visit."""
    here = slots[slot_at(slots, position)]
    if not here.visits:
        return math.nan
    past = position - math.floor(position + 0.5)
    beside = slots[slot_at(slots, position + (1 if past > 0 else -1))]
    share = abs(past) if smooth and beside.visits else 0.0
    return float((1 - share) * here.level + share * beside.level)


@compiled
def routine(slots: Array, position: float, reach: int) -> float:
    """The largest routine deviation within `reach` slots."""
    largest, middle = 0.0, slot_at(slots, position)
    for index in range(middle - reach, middle + reach + 1):
        slot = slots[index - len(slots) if index >= len(slots) else index]
        if slot.repeats > ROUTINE_REPEATS:
            largest = max(largest, slot.excess)
    return largest


@compiled
def swing(profile: Record, slots: Array, middle: int, reach: int) -> float:
    """The range of the profile's share of normal, within `reach` slots of one that applies."""
    low, high = math.inf, -math.inf
    for index in range(middle - reach, middle + reach + 1):
        if middle >= 0 and slots[index % len(slots)].visits:
            level = slots[index % len(slots)].level
            low, high = min(low, level), max(high, level)
    return weight(profile) * max(high - low, 0.0)


@compiled
def weight(profile: Record) -> float:
    if profile.power <= 0:
        return 0.0
    slope = profile.agreement / profile.power * profile.visits / (profile.visits + WEIGHT_PRIOR)
    return clip(WEIGHT_GAIN * slope - WEIGHT_OFFSET, 0.0, 1.0)


@compiled
def score(profile: Record, offered: float, seen: float, rate: float) -> None:
    """Learn the weight, from how far the profile and the target each lay from the rest."""
    profile.agreement = average(profile.agreement, offered * seen, min(rate, 1.0))
    profile.power = average(profile.power, offered**2, min(rate, 1.0))


@compiled
def enter(profile: Record, slots: Array, index: int, least_rate: float, loose: bool) -> None:
    """Be visiting this slot. If `loose`, a repeat may also follow on from a neighbour's."""
    if index == profile.slot:
        return
    if profile.count > 0:
        left = int(profile.slot) % len(slots)
        _count_repeat(profile, slots, left, loose)
        _learn_level(profile, slots[left], least_rate)
    profile.slot = index
    profile.count = profile.miss = profile.doubted = profile.peak = profile.stale = 0.0


@compiled
def _count_repeat(profile: Record, slots: Array, index: int, loose: bool) -> None:
    slot, after = slots[index], slots[(index + 1) % len(slots)]
    beside = max(profile.repeats_before, after.repeats) if loose else 0.0
    profile.repeats_before = slot.repeats
    if profile.stale:
        return
    if profile.peak > 0:
        rate = 1.0 if slot.repeats < 0.5 else 0.5 if profile.peak > slot.excess else 0.2
        slot.excess = single(average(1.0 * slot.excess, profile.peak, rate))
        slot.repeats = min(max(slot.repeats, beside) + 1, MOST_REPEATS)
    else:
        slot.repeats = REPEAT_FADE * slot.repeats if slot.repeats > 0.01 else 0.0


@compiled
def _learn_level(profile: Record, slot: Record, least_rate: float) -> None:
    profile.visits += slot.visits > 0 and not profile.stale
    is_free = slot.visits < (1.0 if profile.abrupt else FREE_VISITS) and not profile.stale
    if is_free or 2 * profile.doubted <= profile.count:
        slot.visits += 1
        rate = max(HASTE / (slot.visits + HASTE - 1), least_rate)
        slot.level = single(slot.level + rate * profile.miss / profile.count)


@compiled
def single(value: float) -> float:
    return clip(value, -SINGLE_MAX, SINGLE_MAX)
