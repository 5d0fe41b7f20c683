"""How regularly a stream's samples come: the usual `interval`, and the `longest` one lately."""

import math

from vffm_model.numerics.compiler import Record, average, compiled

KNOWN_AFTER = 30  # timestamps
INTERVAL_RATE = 0.02
LONGEST_DECAY = 0.9995  # a nightly pause is still remembered the next night
SILENT_INTERVALS = 10


@compiled
def tick(cadence: Record, time: float) -> bool:
    """Note a timestamp, and say whether it is out of order."""
    gap, first = time - cadence.last, cadence.count == 0
    cadence.last = time
    if first:
        cadence.count = 1
    elif gap > 0:
        usual = cadence.interval if cadence.count > 1 else gap
        # One outage counts as a few intervals at most.
        rate = max(1 / cadence.count, INTERVAL_RATE)
        cadence.interval = average(usual, min(gap, 4 * usual), rate)
        cadence.longest = max(gap, cadence.longest * LONGEST_DECAY)
        cadence.count += 1
    return not first and gap <= 0


@compiled
def patience(cadence: Record) -> float:
    """Seconds without a sample that make the stream silent."""
    if cadence.count < KNOWN_AFTER:
        return math.inf
    return float(max(SILENT_INTERVALS * cadence.interval, 2 * cadence.longest))


@compiled
def skipped(cadence: Record, seconds: float) -> float:
    """How many samples would usually have come within a gap, jitter aside."""
    if cadence.count < KNOWN_AFTER or seconds < 2 * cadence.interval:
        return 0.0
    return float(seconds / cadence.interval - 1)
