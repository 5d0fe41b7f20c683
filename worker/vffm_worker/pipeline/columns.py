"""How a sample's features line up with its asset's columns."""

from functools import lru_cache

import numpy as np

from vffm_worker.formats import limits
from vffm_worker.formats.rejects import BadSampleError, Reason
from vffm_worker.formats.samples import Ints, Layout, width

VACANT = ""
"""Names a column whose feature is long gone, until a new one takes its place."""
NOWHERE = -1
MOST_WITH_TARGETS = limits.FEATURES + 1
"""With several targets, an asset's columns are each model's features and its target."""


@lru_cache(maxsize=2048)
def placement(layout: Layout, columns: Layout) -> Ints:
    """The column for each of a sample's values, or NOWHERE."""
    if isinstance(layout, int) or isinstance(columns, int):
        return np.arange(width(layout)) if layout == columns else np.full(width(layout), NOWHERE)
    index = _index_of(columns)
    return np.array([index.get(name, NOWHERE) for name in layout], np.int64)


@lru_cache(maxsize=2048)
def fits(layout: Layout, columns: Layout) -> bool:
    if isinstance(layout, int) or isinstance(columns, int):
        return layout in (columns, ())
    return all(map(_index_of(columns).__contains__, layout))


@lru_cache(maxsize=256)
def _index_of(columns: tuple[str, ...]) -> dict[str, int]:
    return {name: index for index, name in enumerate(columns)}


def check_shape(layout: Layout, columns: Layout) -> None:
    """Raises BadSampleError unless the columns could grow to hold the layout."""
    if columns and layout not in (columns, ()) and int in (type(layout), type(columns)):
        detail = f"the stream has {_describe(columns)}, but this sample has {_describe(layout)}"
        raise BadSampleError(Reason.FEATURE_SHAPE, detail)


def grown(columns: Layout, layout: Layout, most: int) -> Layout:
    """The columns with as many of the layout's names as there is room for, up to `most` columns.

    New names go in sorted, so that their order in a sample never matters.
    """
    if isinstance(layout, int):
        return layout if layout <= most else columns
    known = names_of(columns)
    new = iter(sorted(set(layout).difference(known)))
    filled = [name or next(new, VACANT) for name in known] if VACANT in known else known
    return (*filled, *new)[: max(most, len(known))]


def names_of(columns: Layout) -> tuple[str, ...]:
    if isinstance(columns, int):
        return tuple(f"features[{index}]" for index in range(columns))
    return columns


def _describe(layout: Layout) -> str:
    return f"an array of {layout} features" if isinstance(layout, int) else "named features"
