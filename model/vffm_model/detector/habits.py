"""What a stream does so often that nobody needs to be told.

`tolerance` rises with each outlier that opens an episode or nearly does, and sinks with each
sample. `jumps` counts recent changes and `jump_size` is their usual size. `ordinary` says that the
gate's current run began with no finding.
"""

import math

from vffm_model.numerics.compiler import Record, average, compiled

LEAST_FINDING = 5.2  # in spreads: Gaussian noise goes so far once in millions of samples
TAIL_POWER = 1.0  # heavy tails move the bar further than they move the outlier limit
GAUSSIAN_TAIL = 0.15  # `tail` strays this far by chance
TOLERANCE_STEP = 0.1
EPISODE_EVERY = 200.0  # samples: episodes more frequent than this keep raising the bar
NEAR = 0.7  # of the bar: so that it settles clear of a spike that keeps coming
MAX_TOLERANCE = 10.0
RECURRENCE = 1.5  # times a recurring error, that is still the same thing
ROUTINE_JUMPS = 2.5
JUMP_DECAY = 0.9997


@compiled
def bar(head: Record, sample: Record, usual: float) -> float:
    """The distance from the estimate that makes a finding, where `usual` is routine."""
    heaviness = TAIL_POWER * max(sample.tail - GAUSSIAN_TAIL, 0.0)
    raised = sample.limit * math.exp(heaviness + head.habits.tolerance)
    return float(max(raised, usual, LEAST_FINDING * sample.spread))


@compiled
def routine(head: Record, sample: Record) -> float:
    """The error that a scheduled job explains, or a habit of jumping between known levels."""
    habits, seen = head.habits, head.rarity
    usual = sample.recurring_error
    margin = 0.1 * (seen.high - seen.low)
    if habits.jumps > ROUTINE_JUMPS and seen.low - margin <= sample.target <= seen.high + margin:
        usual = max(usual, habits.jump_size)
    return float(RECURRENCE * usual)


@compiled
def observe(habits: Record, sample: Record, jump: float, opened: bool) -> None:
    habits.tolerance += TOLERANCE_STEP * (1 + habits.tolerance) * (opened - 1 / EPISODE_EVERY)
    habits.tolerance = min(max(habits.tolerance, 0.0), MAX_TOLERANCE)
    habits.jumps = average(habits.jumps, 0.0, 1 - JUMP_DECAY) + sample.changed
    if sample.changed:
        habits.jump_size = average(habits.jump_size, abs(jump), 1 / habits.jumps)
