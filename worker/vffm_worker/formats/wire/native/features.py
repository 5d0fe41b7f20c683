"""A batch's features as a matrix. Names are sorted, so their order in a record makes no layout."""

from collections.abc import Callable, Iterable
from itertools import chain, repeat
from operator import call, itemgetter
from typing import Any

import numpy as np
from msgspec.structs import astuple

from vffm_worker.formats.samples import Floats, Ints, Layout, pad, width
from vffm_worker.formats.wire.native.faults import Faults
from vffm_worker.formats.wire.values import check_features

_Shape = frozenset[str] | int
_Getter = Callable[[Any], Iterable[Any]]
_NO_FEATURES: _Shape = frozenset()
_SHAPE_OF: dict[type, Callable[[Any], _Shape]] = {dict: frozenset, list: len}
"""Of any other type, the shape is 0: no features."""


class _Layouts(dict[_Shape, int]):
    """Numbers the shapes as they come. Raises BadSampleError for one that is past a limit."""

    def __init__(self) -> None:
        self.listed: list[Layout] = []

    def __missing__(self, shape: _Shape) -> int:
        if shape == 0:
            return self.setdefault(shape, self[_NO_FEATURES])
        layout = shape if isinstance(shape, int) else tuple(sorted(shape))
        check_features(layout)
        self[shape] = len(self.listed)
        self.listed.append(layout)
        return self[shape]


def feature_columns(
    given: list[Any], names: tuple[str, ...], others: list[int], faults: Faults
) -> tuple[list[Layout], Ints, Floats]:
    """`Samples`' layouts, layout_of and features.

    If there are `names`, all rows but `others` hold a Struct of them. Otherwise none does.
    """
    layouts = _Layouts()

    def carefully(row: int) -> int:
        return layouts[_SHAPE_OF.get(type(given[row]), bool)(given[row])]

    if names:
        numbers = [layouts[frozenset(names)]] * len(given)
        for row in others:
            numbers[row] = faults.attempt(row, carefully, -1)
    else:
        shapes = map(call, map(_SHAPE_OF.get, map(type, given), repeat(bool)), given)
        numbers = faults.column(map(layouts.__getitem__, shapes), carefully, -1)
    for row in faults.of_row:
        numbers[row] = layouts[_NO_FEATURES]

    of_layout = [*map(_getter, layouts.listed)]
    if names:
        getters: list[_Getter] = [astuple] * len(given)
        for row in others:
            getters[row] = of_layout[numbers[row]]
    else:
        getters = [of_layout[number] for number in numbers]
    layout_of = np.fromiter(numbers, np.int64, len(numbers))
    count = np.array([*map(width, layouts.listed)], np.int64)[layout_of].sum()
    values = np.fromiter(chain.from_iterable(map(call, getters, given)), np.float64, count)
    return layouts.listed, layout_of, pad(values, layouts.listed, layout_of)


def _getter(layout: Layout) -> _Getter:
    if isinstance(layout, int):
        return iter
    if len(layout) > 1:
        return itemgetter(*layout)
    return dict.values if layout else lambda _: ()
