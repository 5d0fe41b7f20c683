"""The learner's compiled functions that Python calls."""

import math

from vffm_model.batch import Batch
from vffm_model.learner import inputs
from vffm_model.learner.sample import step_sample
from vffm_model.learner.stream import head_at, stream_at, work_in
from vffm_model.numerics.compiler import Array, clear, entry_point
from vffm_model.state.store import Memory


@entry_point("learner")
def step_batch(
    memory: Memory, settings: Array, weights: Array, scratch: Array,
    samples: Array, batch: Batch, explain_beyond: float, readings: Array, causes: Array,
) -> None:  # fmt: skip
    work, sample, order, issued = work_in(weights, scratch), samples[0], batch.order, batch.issued
    for turn, row in enumerate(order):
        slot, reading = batch.slots[row], readings[row]
        reading.late = len(issued) > 0 and math.isfinite(issued[row, 0])
        if reading.late:
            reading.prediction, reading.last_known = issued[row, 0], issued[row, 3]
            reading.lower, reading.upper = issued[row, 1], issued[row, 2]
        sample.target, sample.time = batch.targets[row], batch.times[row]
        upcoming = batch.slots[order[min(turn + 1, len(order) - 1)]]
        sample.upcoming = memory.addresses[upcoming] if upcoming != slot else 0
        step_sample(
            stream_at(memory, slot), settings[0], work, sample, batch.features[row],
            batch.utc_offsets[row], explain_beyond, reading, causes[row],
        )  # fmt: skip


@entry_point("learner")
def read_gauges(memory: Memory, slots: Array, gauges: Array) -> None:
    for i in range(len(slots)):
        head, gauge = head_at(memory, slots[i]), gauges[i]
        errors, latest = head.errors, head.latest
        learned, scored = (1.0 if head.memory else math.nan), (1.0 if errors.count else math.nan)
        gauge.samples = head.samples
        gauge.forgetting = head.forgetting if head.samples else math.nan
        gauge.memory = learned * head.memory
        gauge.sigma = learned * head.noise.sigma
        gauge.mae = scored * errors.absolute
        gauge.rmse = scored * math.sqrt(errors.square)
        gauge.naive_mae = scored * errors.naive
        gauge.outlier_rate = scored * errors.outliers
        gauge.target = head.history.raw if head.samples else math.nan
        known = 1.0 if latest.known else math.nan
        gauge.prediction = known * latest.prediction
        gauge.lower, gauge.upper = known * latest.lower, known * latest.upper


@entry_point("learner")
def clear_feature(
    memory: Memory, settings: Array, weights: Array, scratch: Array, slot: int, j: int
) -> None:
    stream = stream_at(memory, slot)
    clear(stream.features[j : j + 1])
    if settings[0].scaling and len(stream.columns):
        inputs.remove(stream, settings[0], work_in(weights, scratch), j)
