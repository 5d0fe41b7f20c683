"""How compiled code reaches a stream's sections."""

from typing import Any

from vffm_model.numerics.compiler import Array, array_at, inlined
from vffm_model.state.store import Memory


@inlined
def section(memory: Memory, slot: int, index: int, item: Any) -> Array:
    """The items of one of the sections given to `Store.memory`; none if it has no room yet."""
    layout = memory.layouts[slot]
    address = memory.addresses[slot] + memory.offsets[layout, index, 0]
    return array_at(address, memory.offsets[layout, index, 1], item)
