"""The learner's sections, from a model of format 1."""

from vffm_model.learner import sections
from vffm_model.state import format1
from vffm_model.state.format1 import converted
from vffm_model.state.sections import Items


def from_format_1(old: format1.Model) -> dict[str, Items]:
    head = converted(old.head, sections.HEAD)
    for end in ("low", "high"):
        head["history"][end] = old.head["rarity"][end]
    return {
        "learner.head": head,
        "learner.features": converted(old.features, sections.FEATURE),
        "learner.window": old.window,
        "learner.columns": converted(old.columns, sections.COLUMN),
        "learner.factor": old.factor,
        "learner.visits": converted(old.visits, sections.VISIT),
        "learner.slots": converted(old.slots, sections.SLOT),
    }
