"""The reference's compiled functions that Python calls."""

import math

from vffm_model.batch import Batch
from vffm_model.numerics.compiler import Array, entry_point
from vffm_model.numerics.records import MAX_TIME
from vffm_model.reference.departure import TOUCH
from vffm_model.reference.deviation import KNOWN_AFTER
from vffm_model.reference.sample import adapt, step_sample
from vffm_model.reference.stream import stream_at
from vffm_model.state.store import Memory


@entry_point("reference", nogil=True)
def compare_batch(
    memory: Memory, scratch: Array, batch: Batch, readings: Array, seen: Array,
    accept_after: Array, comparisons: Array,
) -> None:  # fmt: skip
    for row in batch.order:
        slot = batch.slots[row]
        stream = stream_at(memory, slot)
        # Counted as the store counts them, so that the profiles start at the same row in any batch.
        stream.head.timed += math.isfinite(batch.targets[row]) and abs(batch.times[row]) < MAX_TIME
        step_sample(
            stream, readings[row], seen[row], batch.muted[row], accept_after[slot],
            scratch, comparisons[row],
        )  # fmt: skip


@entry_point("reference")
def accept(memory: Memory, slot: int) -> None:
    stream = stream_at(memory, slot)
    departure, latest = stream.head.departure, stream.means[0].value
    if departure.samples:
        if abs(latest - departure.offset) > TOUCH * stream.head.means.spread:
            departure.offset = latest  # the stream has moved on from its mean
        adapt(stream)


@entry_point("reference")
def read_normals(memory: Memory, slots: Array, normals: Array) -> None:
    for i in range(len(slots)):
        head = stream_at(memory, slots[i]).head
        normals[i] = head.normal if head.samples >= KNOWN_AFTER else math.nan
