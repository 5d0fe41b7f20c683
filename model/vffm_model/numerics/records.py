"""The records that the shared numerics work on, and the limits of every stored number."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Records = NDArray[np.void]

# Values are held to this range, so that their squares and ratios stay finite.
HUGE = 1e60
TINY = 1e-60
MAX_TIME = 1e12  # seconds; anything beyond is no timestamp
NO_TIME = -1e300  # stands for NaN in stored state, which is all finite

NUMBER = np.dtype("<f8")


def record(names: str = "", number: str = "<f8", **parts: Any) -> np.dtype[np.void]:
    """A record of the named numbers, followed by fields of other types."""
    return np.dtype([(name, number) for name in names.split()] + list(parts.items()))


# Explained in `features` and `factor`. A part may add fields of its own after these.
FEATURE_FIELDS = (
    "count origin mean variance step_variance last doubt restless stray strays blamed move absent"
)
COLUMN_FIELDS = "pivot ridge"


def factor_size(columns: int) -> int:
    return columns * (columns + 1) // 2


def factor_entries(chosen: Flags) -> Flags:
    """Which entries of a factor make up the factor of the `chosen` columns."""
    # Row i holds columns i + 1 to n - 1 and then the right-hand side.
    row, column = np.triu_indices(len(chosen), 1, len(chosen) + 1)
    entries: Flags = chosen[row] & np.append(chosen, True)[column]
    return entries
