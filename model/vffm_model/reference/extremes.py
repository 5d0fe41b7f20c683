"""The highest and lowest that a value has ever been. Beyond them lies new ground.

A stream that swings widely by nature has a wide spread, so its worst day may be few spreads from
normal. It still stands out by breaking its record. Records fade slowly towards normal. A value
creeps past its record, so it is measured against a `settled` copy that trails behind.
"""

from vffm_model.numerics.compiler import Record, average, clip, compiled
from vffm_model.numerics.records import HUGE, TINY

KNOWN_AFTER = 100.0  # values
FADE = 3e-5
SETTLING_RATE = 0.02
ROOM_MARGIN = 0.25  # of a record's distance from the mean
REACH = 2.0  # ranges by which one sample may move a record


@compiled
def follow(
    extremes: Record, target: float, rate: float, normal: float, least_range: float
) -> float:
    """Move the `value` at this rate, and return how far it is beyond the records, in ranges."""
    if not extremes.count:
        extremes.value = extremes.low = extremes.high = target
    extremes.count += 1
    low, high = extremes.settled_low, extremes.settled_high
    reach = REACH * max(extremes.high - extremes.low, least_range)
    extremes.value = average(
        extremes.value, clip(target, extremes.low - reach, extremes.high + reach), rate
    )
    extremes.low = min(extremes.value, average(extremes.low, normal, FADE))
    extremes.high = max(extremes.value, average(extremes.high, normal, FADE))
    known = extremes.count > KNOWN_AFTER
    extremes.settled_low = average(low, extremes.low, SETTLING_RATE if known else 1.0)
    extremes.settled_high = average(high, extremes.high, SETTLING_RATE if known else 1.0)
    beyond = extremes.value - clip(extremes.value, low, high)
    return float(beyond / (high - low + TINY)) if known else 0.0


@compiled
def room(extremes: Record, mean: float, normal: float, target: float) -> float:
    """How far known ground reaches from normal, on the target's side.

    No routine excuses more, or a habit of spiking upwards would hide a fall.
    """
    if extremes.count <= KNOWN_AFTER:
        return HUGE
    record = extremes.settled_high if target > normal else extremes.settled_low
    edge = record + ROOM_MARGIN * (record - mean)
    return float(max(edge - normal if target > normal else normal - edge, 0.0))
