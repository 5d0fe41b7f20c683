"""The detector's compiled function that Python calls."""

from vffm_model.batch import Batch
from vffm_model.detector import alerts, rarity, sections
from vffm_model.numerics.compiler import Array, array_at, clear, entry_point
from vffm_model.numerics.records import NUMBER
from vffm_model.state.memory import section
from vffm_model.state.store import Memory


@entry_point("detector")
def judge_batch(
    memory: Memory, batch: Batch, rules: Array, multiple: float, spare: Array,
    readings: Array, events: Array,
) -> int:  # fmt: skip
    """Write the events, and return their number."""
    count = 0
    for row in batch.order:
        slot, sample = batch.slots[row], readings[row]
        heads = section(memory, slot, 0, sections.HEAD)
        head = heads[0]
        if sample.scored:
            spare[0] = rules[slot]
            spare[0].sensitivity *= multiple
            raised = alerts.follow(head, spare[0], sample, batch.muted[row], events[count:])
            for event in range(count, count + raised):
                events[event].row = row
                events[event].distance = abs(sample.target - sample.expected) / sample.spread
            count += raised
        elif sample.learned:
            rarity.start(head.rarity, sample.clean)
        if sample.lost_feature:
            rarity.expect(head.rarity, sample)
        if sample.restarted:
            clear(array_at(heads.ctypes.data, sections.LEARNED // 8, NUMBER))
            rarity.start(head.rarity, sample.target)
    return count
