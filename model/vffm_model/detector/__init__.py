"""Is something wrong, how badly, and since when? Judges the learner's readings under a rule.

`alerts` turns a reading into findings, and `episodes` turns findings into events.
"""

from dataclasses import fields
from operator import attrgetter
from typing import get_args

import numpy as np

from vffm_model.batch import Batch
from vffm_model.detector.sections import CRITICAL, EPISODES, EVENT, HEAD, RULE
from vffm_model.numerics.records import NO_TIME, Records
from vffm_model.rule import AlertRule
from vffm_model.state import format1
from vffm_model.state.sections import Items, Section
from vffm_model.state.store import Store
from vffm_model.steps import Cause, Event, Kind, Reason

__all__ = ["RULE", "Detector", "pack_rule"]

_KINDS: dict[float, Kind] = dict(enumerate(get_args(Kind)))
_REASONS: dict[float, Reason] = dict(enumerate(get_args(Reason)))


def pack_rule(rule: AlertRule) -> tuple[float, ...]:
    side = {"both": 0, "above": 1, "below": -1}[rule.direction]
    return tuple(side if f.name == "direction" else getattr(rule, f.name) for f in fields(rule))


class Detector:
    """A `trial` above 0 runs at a `multiple` of each stream's sensitivity, and is not stored."""

    def __init__(self, trial: int = 0, multiple: float = 1.0) -> None:
        self._multiple = float(multiple)
        self.sections = (Section(f"detector{trial or ''}.head", 1, HEAD, stored=not trial),)

    def step(
        self, store: Store, batch: Batch, rules: Records, readings: Records, causes: Records
    ) -> list[Event]:
        """The batch's events, in row order. `rules` has a `RULE` for each slot."""
        from vffm_model.detector import entry  # Numba is slow to import

        events = np.empty(len(_KINDS) * len(readings), EVENT)
        count = entry.judge_batch(
            store.memory(self.sections), batch, rules, self._multiple, np.empty(1, RULE),
            readings, events,
        )  # fmt: skip
        unpacked = (_unpack(event, readings, causes) for event in events[:count].tolist())
        return sorted(unpacked, key=attrgetter("row"))

    def accept(self, store: Store, slot: int) -> None:
        head = store.view(slot, self.sections[0])
        for kind in EPISODES:
            head[kind] = 0

    def from_format_1(self, old: format1.Model) -> dict[str, Items]:
        return {self.sections[0].name: format1.converted(old.head, HEAD)}


def _unpack(event: tuple[float, ...], readings: Records, causes: Records) -> Event:
    row, kind, firing, severity, started_at, samples, side, reason, distance = event
    named = causes[int(row), : int(firing * readings["causes"][int(row)])].tolist()
    return Event(
        row=int(row),
        kind=_KINDS[kind],
        state="firing" if firing else "resolved",
        severity="critical" if severity == CRITICAL else "warning",
        started_at=np.nan if started_at == NO_TIME else started_at,
        samples=int(samples),
        causes=tuple(Cause(int(feature), *rest) for feature, *rest in named),
        direction="above" if side > 0 else "below",
        reason=_REASONS.get(reason, "error"),
        resolution=None if firing else "recovered",
        distance=distance,
    )
