"""The learner's state. Each record's fields are explained in the module of its name.

Counts are floats too. The columns of the fit are the intercept, the history, the seasons, the
features, and then the nodes.
"""

import numpy as np

from vffm_model.numerics.records import (
    COLUMN_FIELDS,
    FEATURE_FIELDS,
    NUMBER,
    Flags,
    factor_entries,
    factor_size,
    record,
)
from vffm_model.parameters import Parameters
from vffm_model.state.sections import Section

HOUR_SLOTS, DAY_SLOTS, WEEK_SLOTS = 60, 288, 168
CYCLES = 3
HISTORY_COLUMNS = 6
SEASON_COLUMNS = 2 * CYCLES + 1
NESTED_MODELS = 5

_COLLAPSE = record("count largest dismissed")
FEATURE = record(FEATURE_FIELDS, collapse=_COLLAPSE)
COLUMN = record(f"{COLUMN_FIELDS} pull")
VISIT = record("slot count level step raw peak lead")
SLOT = record("visits level step raw peak peak_before", "<f4")
HEAD = record(
    "samples born",  # `born` counts the samples learned before the last fresh start
    latest=record("known prediction lower upper"),
    forgetting=NUMBER,
    memory=NUMBER,
    errors=record("count absolute square naive outliers"),
    noise=record(
        "sigma fast slow on_fast on_sigma band tail resolution move crowd crowd_size late slack"
    ),
    history=record(
        "origin raw time last second third fast slow error mean variance step_variance low high"
    ),
    blend=record(losses=(NUMBER, NESTED_MODELS), lasting=(NUMBER, NESTED_MODELS)),
    gate=record("length pressure limit bridge kind", errors=(NUMBER, 3), trust=(NUMBER, 3)),
    drift=record("phi agreement error_power pull_power usual"),
    hidden=record("leads"),
    cadence=record("count last interval longest"),
    freeze=record("length since longest pause moves rest_value rest_length thaw frozen"),
    collapse=_COLLAPSE,
)
# The numbers of the head that a fresh start clears.
LEARNED_FROM, LEARNED_TO = (dict(HEAD.fields or {})[at][1] // 8 for at in ("forgetting", "hidden"))


class Shape:
    """The sizes that parameters give to the learner's state."""

    def __init__(self, parameters: Parameters) -> None:
        self.newborn_samples = 8 if parameters.scaling else 0
        self.window = 0 if parameters.gate == "adaptive" else parameters.error_window
        self.nodes = parameters.nodes
        self.first_season = parameters.scaling + parameters.history * HISTORY_COLUMNS
        self.first_feature = self.first_season + parameters.seasons * SEASON_COLUMNS
        self.feature_columns = parameters.scaling + parameters.history
        self.cycles = parameters.seasons * CYCLES
        self.slots = parameters.seasons * (HOUR_SLOTS + DAY_SLOTS + WEEK_SLOTS)

    def columns(self, width: int) -> int:
        return self.first_feature + self.feature_columns * width + self.nodes

    def sections(self) -> tuple[Section, ...]:
        """In the order of `stream.Stream`."""
        grown = self.newborn_samples + 1
        return (
            Section("learner.head", 1, HEAD),
            Section("learner.features", 1, FEATURE, lambda width: width),
            Section("learner.window", 1, NUMBER, lambda _: self.window),
            Section("learner.columns", 1, COLUMN, self.columns, self._kept, labelled=grown),
            Section(
                "learner.factor",
                1,
                NUMBER,
                lambda width: factor_size(self.columns(width)),
                lambda old, new: factor_entries(self._kept(old, new)),
                labelled=grown,
            ),
            Section("learner.visits", 1, VISIT, lambda _: self.cycles, labelled=grown, timed=1),
            Section("learner.slots", 1, SLOT, lambda _: self.slots, labelled=grown, timed=1),
        )

    def _kept(self, old_width: int, width: int) -> Flags:
        kept = np.ones(self.columns(width), np.bool_)
        kept[self.columns(old_width) - self.nodes : len(kept) - self.nodes] = False
        return kept
