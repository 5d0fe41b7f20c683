"""The learner's compiled functions that Python calls."""

import math

from vffm_model.batch import Batch
from vffm_model.learner import inputs, seasons
from vffm_model.learner.exchange import Gauges, Sample, Settings
from vffm_model.learner.reading import Cause, Reading, Seen
from vffm_model.learner.sample import step_sample
from vffm_model.learner.sections import Search
from vffm_model.learner.stream import head_at, slots_at, stream_at, work_in
from vffm_model.numerics.compiler import compiled, entry_point
from vffm_model.numerics.records import Floats, Ints
from vffm_model.numerics.typed import Array
from vffm_model.state.store import Memory


@entry_point("learner", nogil=True)
def step_batch(
    memory: Memory, settings: Array[Settings], weights: Floats, scratch: Floats,
    recalled: Array[Search], samples: Array[Sample], batch: Batch, asked_in: Ints,
    readings: Array[Reading], seen: Array[Array[Seen]], causes: Array[Array[Cause]],
) -> None:  # fmt: skip
    work, sample, order = work_in(weights, scratch, recalled), samples[0], batch.order
    for turn, row in enumerate(order):
        slot, reading = batch.slots[row], readings[row]
        _note_issued(reading, batch.issued, asked_in, readings, row)
        sample.target, sample.stamp = batch.targets[row], batch.times[row]
        sample.utc_offset, sample.turn = batch.utc_offsets[row], batch.terms[row].turn
        following = order[min(turn + 1, len(order) - 1)]
        sample.upcoming = 0
        upcoming = batch.slots[following]
        if upcoming != slot:
            sample.upcoming = memory.addresses[upcoming]
            local_time = batch.times[following] + batch.utc_offsets[following]
            seasons.fetch(slots_at(memory, upcoming), local_time)
        step_sample(
            stream_at(memory, slot, settings[0]), settings[0], work, sample, batch.features[row],
            reading, seen[row], causes[row],
        )  # fmt: skip


@compiled
def _note_issued(
    reading: Reading, issued: Floats, asked_in: Ints, readings: Array[Reading], row: int
) -> None:
    """A label is late too if its sample was predicted while warming, and got no prediction."""
    reading.prediction = reading.lower = reading.upper = reading.last_known = math.nan
    if len(asked_in) and 0 <= asked_in[row] < row:
        asked = readings[asked_in[row]]
        reading.prediction, reading.last_known = asked.prediction, asked.last_known
        reading.lower, reading.upper = asked.lower, asked.upper
        reading.late = True
    elif len(issued):
        reading.late = math.isfinite(issued[row, 0]) or not math.isnan(issued[row, 3])
        if math.isfinite(issued[row, 3]):
            reading.last_known = issued[row, 3]
        if math.isfinite(issued[row, 0]):
            reading.prediction = issued[row, 0]
            reading.lower, reading.upper = issued[row, 1], issued[row, 2]


@entry_point("learner")
def read_gauges(memory: Memory, slots: Ints, gauges: Array[Gauges]) -> None:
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
    memory: Memory, settings: Array[Settings], weights: Floats, scratch: Floats,
    recalled: Array[Search], slots: Ints, indices: Ints,
) -> None:  # fmt: skip
    for i, j in enumerate(indices):
        stream = stream_at(memory, slots[i], settings[0])
        inputs.forget(stream, settings[0], work_in(weights, scratch, recalled), j)
        stream.features[j].raw = 0.0
