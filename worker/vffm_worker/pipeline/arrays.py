"""Small operations on columns, for batches in which each stream has rows here and there."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from vffm_worker.formats.samples import NO_TIME, Floats, Ints

Table = NDArray[Any]


def with_room(table: Table, index: int, blank: Table) -> Table:
    """The table, or a longer copy, that has a row at `index`."""
    if index < len(table):
        return table
    longer = np.full((index + index // 4 + 16, *table.shape[1:]), blank, table.dtype)
    longer[: len(table)] = table
    return longer


def in_seconds(microseconds: Ints) -> Floats:
    return np.where(microseconds == NO_TIME, np.nan, microseconds / 1e6)


def next_of_same(keys: Ints) -> Ints:
    """For each position, the next with the same key, or the length if there is none."""
    order = np.argsort(keys, kind="stable")
    same = keys[order[1:]] == keys[order[:-1]]
    following = np.full(len(keys), len(keys))
    following[order[:-1][same]] = order[1:][same]
    return following


def previous(values: Table, following: Ints, before: Table) -> Table:
    """Each position's value from the last one with the same key; else its value in `before`."""
    shifted = before.copy()
    has_next = following < len(following)
    shifted[following[has_next]] = values[has_next]
    return shifted
