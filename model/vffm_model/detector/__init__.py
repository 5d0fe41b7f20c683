"""Is something wrong, how badly, and since when? Turns comparisons into episodes, under a rule.

A stream has at most one episode of each kind. It fires when it opens, when it becomes critical and
when it changes its kind, and it ends once.

    sudden finding --> outlier --- ten samples away --> change --+-- back at normal: recovered
                          |                                      |
    gradual finding ------|---------------------------> drift ---+-- steady for long: adapted
                          +-- a few calm samples: recovered
    frozen target ---> stuck --- it moves again: recovered

`findings` makes these moves, `severity` chooses between warning and critical, and `episodes` keeps
the books. Neither the learner nor the reference reads anything of the detector.
"""

from functools import lru_cache
from operator import attrgetter

import numpy as np

from vffm_model.batch import Batch
from vffm_model.detector.sections import (
    ADAPTED,
    CHANGE,
    CRITICAL,
    EPISODE,
    EVENT,
    FIRING,
    KINDS,
    OUTLIER,
    RULE,
    STUCK,
    TOLD_FOR_GOOD,
)
from vffm_model.learner.reading import Readings
from vffm_model.numerics.records import NO_TIME, Floats, Ints, Records
from vffm_model.rule import AlertRule
from vffm_model.state import format1
from vffm_model.state.sections import Items, Section
from vffm_model.state.store import Store
from vffm_model.steps import Cause, Event, Kind

__all__ = ["RULE", "Detector", "pack_rule"]


@lru_cache(maxsize=256)
def pack_rule(rule: AlertRule) -> tuple[float, ...]:
    side = {"both": 0, "above": 1, "below": -1}[rule.direction]
    return tuple(side if name == "side" else getattr(rule, name) for name in RULE.names or ())


class Detector:
    """A `trial` above 0 runs at a `multiple` of each stream's sensitivity, and is not stored."""

    def __init__(self, trial: int = 0, multiple: float = 1.0) -> None:
        self._multiple = float(multiple)
        name = f"detector{trial or ''}.episodes"
        self.sections = (Section(name, 1, EPISODE, lambda _: len(KINDS), stored=not trial),)

    def judge(
        self, store: Store, batch: Batch, rules: Records, readings: Readings, comparisons: Records
    ) -> list[Event]:
        """The batch's events, in row order. `rules` has a `RULE` for each slot."""
        from vffm_model.detector import entry  # Numba is slow to import

        events = np.empty(len(KINDS) * len(comparisons), EVENT)
        count = entry.judge_batch(
            store.memory(self.sections), batch, rules, self._multiple, np.empty(1, RULE),
            readings.samples, comparisons, events,
        )  # fmt: skip
        found = (
            _explained(_event(*each), readings, comparisons) for each in events[:count].tolist()
        )
        return sorted(found, key=attrgetter("row"))

    def open_episodes(self, store: Store, slot: int) -> list[Event]:
        """As events of row 0."""
        return [
            _event(0, kind, kind, FIRING, *each[[*(EVENT.names or ())[4:]]].tolist())
            for kind, each in enumerate(store.view(slot, self.sections[0]))
            if each["severity"]
        ]

    def persistence(self, store: Store, slots: Ints) -> dict[Kind, tuple[Floats, Floats]]:
        from vffm_model.detector import entry

        counts = np.empty((len(KINDS), 2, len(slots)))
        entry.read_persistence(store.memory(self.sections), slots, counts)
        return {
            kind: (findings, calm) for kind, (findings, calm) in zip(KINDS, counts, strict=True)
        }

    def accept(self, store: Store, slot: int) -> None:
        episodes = store.view(slot, self.sections[0])
        frozen = episodes["samples"][STUCK]
        episodes[:] = 0
        if frozen:  # or it would fire again at the next sample
            episodes["samples"][STUCK], episodes["told"][STUCK] = frozen, TOLD_FOR_GOOD

    def from_format_1(self, old: format1.Model) -> dict[str, Items]:
        """Its open episodes. Format 1 had no reference, which therefore starts at a change's new
        level: such an `inherited` episode ends as adapted."""
        episodes = np.zeros(len(KINDS), EPISODE)
        for index in (OUTLIER, CHANGE, STUCK):
            if (episode := old.head[KINDS[index]])["samples"][0]:
                episodes[index] = format1.converted(episode, EPISODE)[0]
                episodes["inherited"][index] = index == CHANGE
        episodes["side"] = np.sign(episodes["side"])
        return {self.sections[0].name: episodes}


def _event(
    row: float, kind: float, was: float, state: float, severity: float,
    started_at: float, samples: float, side: float, distance: float,
) -> Event:  # fmt: skip
    return Event(
        row=int(row),
        kind=KINDS[int(kind)],
        was=KINDS[int(was)] if was != kind else None,
        state="firing" if state == FIRING else "resolved",
        resolution=None if state == FIRING else "adapted" if state == ADAPTED else "recovered",
        severity="critical" if severity == CRITICAL else "warning",
        started_at=np.nan if started_at == NO_TIME else started_at,
        samples=int(samples),
        direction="above" if side > 0 else "below",
        distance=distance,
    )


def _explained(event: Event, readings: Readings, comparisons: Records) -> Event:
    count = int(readings.samples["causes"][event.row]) if event.state == "firing" else 0
    named = readings.causes[event.row, :count].tolist()
    return event._replace(
        causes=tuple(Cause(int(feature), *rest) for feature, *rest in named),
        offset=float(comparisons["offset"][event.row]),
        growing=event.kind == "drift" and bool(comparisons["growing"][event.row]),
    )
