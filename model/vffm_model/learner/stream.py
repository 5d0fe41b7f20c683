"""Named views of a stream's sections, and of the learner's scratch space."""

from typing import NamedTuple

from vffm_model.learner import sections
from vffm_model.numerics.compiler import Array, Record, inlined
from vffm_model.numerics.records import NUMBER
from vffm_model.state.memory import section
from vffm_model.state.store import Memory


class Stream(NamedTuple):
    """The parts from `columns` on are empty in a newborn, and the seasons without times."""

    head: Record
    features: Array
    window: Array
    columns: Array
    factor: Array
    visits: Array
    slots: Array
    head_address: int


class Work(NamedTuple):
    weights: Array  # the hidden layer's
    h: Array  # the sample's columns
    v: Array  # the same, made orthogonal (Uᵀ v = hᵀ) and then whitened
    row: Array  # a row on its way into the factor
    sums: Array  # each node's input
    beta: Array
    doubts: Array  # each feature's variance around the value used
    spare: Array


@inlined
def head_at(memory: Memory, slot: int) -> Record:
    return section(memory, slot, 0, sections.HEAD)[0]


@inlined
def stream_at(memory: Memory, slot: int) -> Stream:
    heads = section(memory, slot, 0, sections.HEAD)
    return Stream(
        heads[0],
        section(memory, slot, 1, sections.FEATURE),
        section(memory, slot, 2, NUMBER),
        section(memory, slot, 3, sections.COLUMN),
        section(memory, slot, 4, NUMBER),
        section(memory, slot, 5, sections.VISIT),
        section(memory, slot, 6, sections.SLOT),
        heads.ctypes.data,
    )


@inlined
def work_in(weights: Array, scratch: Array) -> Work:
    return Work(
        weights, scratch[0], scratch[1], scratch[2], scratch[3], scratch[4], scratch[5], scratch[6]
    )
