"""Short spikes that keep coming, at no fixed time, are a stream's habit.

`repeats` counts them and fades with time, and `size` is their usual size. `run` counts the samples
of the spike in hand, `peak` is its height, and `calm` counts the samples since its last. A run that
goes on is no spike, whatever its size, so a habit never hides a lasting fault.
"""

from vffm_model.numerics.compiler import Record, average, compiled
from vffm_model.reference.profile import ROUTINE_REACH

HABIT_REPEATS, MOST_REPEATS = 2.3, 6.0
MEMORY = 8 * 3600.0  # seconds
LONGEST = 10.0  # samples
OVER_AFTER = 3.0  # calm samples


@compiled
def is_habit(spikes: Record, residual: float) -> bool:
    usual = spikes.repeats > HABIT_REPEATS and abs(residual) < ROUTINE_REACH * spikes.size
    return bool(usual and spikes.run < LONGEST)


@compiled
def observe(spikes: Record, height: float, seconds: float) -> None:
    """`height` is 0 for a sample that is no spike."""
    spikes.repeats = average(spikes.repeats, 0.0, min(seconds / MEMORY, 1.0))
    if height:
        spikes.run, spikes.peak, spikes.calm = spikes.run + 1, max(spikes.peak, height), 0.0
    elif spikes.run:
        spikes.calm += 1
    if spikes.run and spikes.calm >= OVER_AFTER:
        if spikes.run < LONGEST:
            rate = 1.0 if spikes.repeats < 0.5 else 0.5 if spikes.peak > spikes.size else 0.1
            spikes.size = average(spikes.size, spikes.peak, rate)
            spikes.repeats = min(spikes.repeats + 1, MOST_REPEATS)
        spikes.run = spikes.peak = 0.0
