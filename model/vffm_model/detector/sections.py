"""The detector's state, and the records in which it takes rules and gives events."""

from typing import get_args

from vffm_model.numerics.records import record
from vffm_model.steps import Kind

KINDS: tuple[Kind, ...] = get_args(Kind)
OUTLIER, CHANGE, STUCK, DRIFT = map(KINDS.index, ("outlier", "change", "stuck", "drift"))
# Floats, because Numba compiles a function anew for each whole number that it is called with.
NOTHING, WARNING, CRITICAL = 0.0, 1.0, 2.0
FIRING, RECOVERED, ADAPTED = 0.0, 1.0, 2.0
TOLD_FOR_NOW, TOLD_FOR_GOOD = 1.0, 2.0

EPISODE = record(
    "samples started_at found severity calm side seconds findings distance"
    " base leap gravity surprise told inherited"
)
"""A stream has one for each kind. `episodes`, `findings` and `severity` explain the fields."""

RULE = record("sensitivity side min_deviation min_relative_deviation min_duration")
EVENT = record("row kind was state severity started_at samples side distance")
