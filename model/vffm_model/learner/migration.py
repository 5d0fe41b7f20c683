"""The learner's sections, from a model of format 1."""

import numpy as np

from vffm_model.learner import sections
from vffm_model.numerics.records import NO_TIME, Records, factor_entries
from vffm_model.parameters import Parameters
from vffm_model.state import format1
from vffm_model.state.format1 import converted
from vffm_model.state.sections import Items

_LONGEST_PAUSE = 10 * 86_400.0  # as in `clock`, which needs Numba


def from_format_1(old: format1.Model, parameters: Parameters) -> dict[str, Items]:
    features = converted(old.features, sections.FEATURE)
    features["raw"], features["row_step"] = features["last"], features["step_variance"]
    for end, side in (("low", -3), ("high", 3)):
        features[end] = features["mean"] + side * np.sqrt(np.abs(features["variance"]))
    # A stream with no features has fewer nodes now. The factor's first columns are a whole fit.
    kept = np.arange(len(old.columns)) < sections.Shape(parameters).columns(old.width)
    return {
        "learner.head": _head(old),
        "learner.features": features,
        "learner.window": old.window,
        "learner.columns": converted(old.columns[kept], sections.COLUMN),
        "learner.factor": old.factor[factor_entries(kept)],
        "learner.visits": converted(old.visits, sections.VISIT),
        "learner.slots": converted(old.slots, sections.SLOT),
    }


def _head(old: format1.Model) -> Records:
    head = converted(old.head, sections.HEAD)
    head["timed"], head["utc_seasons"] = old.timed, old.timed > 0
    head["noise"]["spike_rate"] = old.head["noise"]["crowd"]
    head["noise"]["spike_size"] = old.head["noise"]["crowd_size"]
    head["leads"] = old.head["hidden"]["leads"]
    for ends, end in ((("low", "least"), "low"), (("high", "most"), "high")):
        for name in ends:
            head["bounds"][name] = old.head["rarity"][end]

    rows = converted(old.head["cadence"], sections.HEAD["rows"])
    # One wrong timestamp could leave a gap of years there.
    rows["longest"] *= rows["longest"] <= np.maximum(_LONGEST_PAUSE, 100 * rows["interval"])
    head["rows"] = rows
    if (labelled_at := old.head["history"]["time"][0]) != NO_TIME:
        head["labels"] = rows
        head["labels"]["last"] = labelled_at
    return head
