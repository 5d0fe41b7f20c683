"""Named views of a stream's sections, and of the learner's scratch space."""

from typing import NamedTuple

from vffm_model.learner import sections
from vffm_model.numerics.compiler import Array, Record, inlined
from vffm_model.numerics.records import NUMBER
from vffm_model.state.memory import section
from vffm_model.state.store import Memory


class Stream(NamedTuple):
    """A section that the stream has no room for yet is empty: see `sections.Shape`."""

    head: Record
    features: Array
    window: Array
    delays: Array
    searches: Array
    rivals: Array
    visits: Array
    columns: Array
    factor: Array
    slots: Array
    backlog: Array
    keys: Array
    head_address: int
    first_node: int


class Work(NamedTuple):
    weights: Array  # the hidden layer's
    h: Array  # the sample's columns
    v: Array  # the same, made orthogonal (Uᵀ v = hᵀ) and then whitened
    row: Array  # a row on its way into the factor
    sums: Array  # each node's input
    beta: Array
    spare: Array
    recalled: Array  # the features' recent values at the row of a late label


@inlined
def head_at(memory: Memory, slot: int) -> Record:
    return section(memory, slot, 0, sections.HEAD)[0]


@inlined
def slots_at(memory: Memory, slot: int) -> Array:
    return section(memory, slot, 9, sections.SLOT)


@inlined
def stream_at(memory: Memory, slot: int, settings: Record) -> Stream:
    heads = section(memory, slot, 0, sections.HEAD)
    features = section(memory, slot, 1, sections.FEATURE)
    return Stream(
        heads[0],
        features,
        section(memory, slot, 2, NUMBER),
        section(memory, slot, 3, sections.DELAY),
        section(memory, slot, 4, sections.SEARCH),
        section(memory, slot, 5, sections.SCORES),
        section(memory, slot, 6, sections.VISIT),
        section(memory, slot, 7, sections.COLUMN),
        section(memory, slot, 8, NUMBER),
        section(memory, slot, 9, sections.SLOT),
        section(memory, slot, 10, sections.BACKLOG),
        section(memory, slot, 11, NUMBER),
        heads.ctypes.data,
        settings.first_feature + settings.feature_columns * len(features),
    )


@inlined
def work_in(weights: Array, scratch: Array, recalled: Array) -> Work:
    return Work(
        weights, scratch[0], scratch[1], scratch[2], scratch[3], scratch[4], scratch[5], recalled
    )
