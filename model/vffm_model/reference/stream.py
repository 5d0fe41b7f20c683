"""Named views of a stream's sections."""

from typing import NamedTuple

from vffm_model.numerics.compiler import Array, Record, inlined
from vffm_model.numerics.records import NUMBER
from vffm_model.reference.sections import COLUMN, DAY_SLOTS, HEAD, MEAN, SLOT, WEEK_SLOTS
from vffm_model.state.memory import section
from vffm_model.state.store import Memory


class Stream(NamedTuple):
    head: Record
    heads: Array  # the head again, as an array of one
    means: Array
    columns: Array  # the intercept, and the features unless the target is judged alone
    factor: Array
    day: Array  # this and the next two are empty while they have no room
    week: Array
    cycle: Array


@inlined
def stream_at(memory: Memory, slot: int) -> Stream:
    heads, slots = section(memory, slot, 0, HEAD), section(memory, slot, 4, SLOT)
    columns = section(memory, slot, 2, COLUMN)
    return Stream(
        heads[0],
        heads,
        section(memory, slot, 1, MEAN),
        columns[: 1 if heads[0].identity.alone else len(columns)],
        section(memory, slot, 3, NUMBER),
        slots[:DAY_SLOTS],
        slots[DAY_SLOTS : DAY_SLOTS + WEEK_SLOTS],
        slots[DAY_SLOTS + WEEK_SLOTS :],
    )
