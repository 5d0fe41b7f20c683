"""The detector's compiled functions that Python calls."""

from vffm_model.batch import Batch
from vffm_model.detector import findings
from vffm_model.detector.sections import EPISODE
from vffm_model.numerics.compiler import Array, entry_point
from vffm_model.state.memory import section
from vffm_model.state.store import Memory


@entry_point("detector", "reference", nogil=True)
def judge_batch(
    memory: Memory, batch: Batch, rules: Array, multiple: float, spare: Array,
    readings: Array, comparisons: Array, events: Array,
) -> int:  # fmt: skip
    """Write the events, and return their number."""
    count = 0
    for row in batch.order:
        if readings[row].scored:
            slot = batch.slots[row]
            spare[0] = rules[slot]
            spare[0].sensitivity *= multiple
            raised = findings.follow(
                section(memory, slot, 0, EPISODE), spare[0], readings[row], comparisons[row],
                batch.muted[row], events[count:],
            )  # fmt: skip
            for event in range(count, count + raised):
                events[event].row = row
            count += raised
    return count


@entry_point("detector")
def read_persistence(memory: Memory, slots: Array, counts: Array) -> None:
    for i in range(len(slots)):
        episodes = section(memory, slots[i], 0, EPISODE)
        for kind in range(len(episodes)):
            counts[kind, 0, i], counts[kind, 1, i] = episodes[kind].findings, episodes[kind].calm
