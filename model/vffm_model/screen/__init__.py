"""Applies what an operator knows of a stream to each sample, before any model sees it.

It drops readings that are outside their valid range, turns angles to their usual side, and says in
each row's `Terms` whether the machine runs and whether normal is kept. A stream of which nothing is
known has no state here.
"""

from typing import Any, Literal, NamedTuple

import numpy as np

from vffm_model.batch import Batch
from vffm_model.numerics.records import HUGE, Floats, Ints
from vffm_model.rule import FEWEST_HEALTHY, Duty, Sensor
from vffm_model.screen.sections import OF_DUTY, OF_SENSORS, SECTIONS
from vffm_model.state.store import Store


class Standard(NamedTuple):
    """How far a stream is with the period that it is to keep as normal."""

    stage: Literal["waiting", "learning", "kept", "too few"]
    samples: int
    since: float
    until: float


class Screen:
    sections = SECTIONS

    def __init__(self) -> None:
        self._turns: dict[int, float] = {}
        """Of the slots whose targets are angles."""

    def describe(self, store: Store, slot: int, sensors: tuple[Sensor, ...], duty: Duty) -> None:
        """`sensors` are the target's, and then the features'."""
        self.forget(slot)
        if not len(states := store.view(slot, OF_DUTY)):
            return
        scales = store.view(slot, OF_SENSORS)
        given = [*sensors, *[Sensor()] * len(scales)][: len(scales)]
        scales["turn"] = [each.turn for each in given]
        scales["bounded"] = [np.isfinite([each.low, each.high]).any() for each in given]
        scales["low"], scales["high"] = np.clip([each.range for each in given], -HUGE, HUGE).T
        if given[0].turn:
            self._turns[slot] = given[0].turn
        state, (since, until) = states[0], duty.healthy or (0.0, 0.0)
        state["settle"] = duty.settle
        state["asked"] = since, until - since

    def forget(self, slot: int) -> None:
        self._turns.pop(slot, None)

    def apply(self, store: Store, batch: Batch) -> Batch:
        if not store.have(OF_DUTY, batch.slots).any():
            return batch
        batch = batch._replace(features=batch.features.copy(), targets=batch.targets.copy())
        _entry().screen(store.memory(SECTIONS), batch)
        return batch

    def renew(self, store: Store, slot: int) -> None:
        """Learn a new standard, from the next sample on and for as long as the first."""
        states = store.view(slot, OF_DUTY)
        states["renews"] = states["asked"][:, 1] > 0

    def clear_feature(self, store: Store, slots: Ints, indices: Ints) -> None:
        for at in np.flatnonzero(store.have(OF_SENSORS, slots)):
            store.view(slots[at], OF_SENSORS)[1 + indices[at]] = 0

    def standard(self, store: Store, slot: int) -> Standard | None:
        states = store.view(slot, OF_DUTY)
        if not states["asked"].any():
            return None
        state = states[0]
        asked, length = state["asked"].tolist()
        if state["followed"].tolist() != [asked, length]:
            return Standard("waiting", 0, asked, asked + length)
        samples, since = int(state["samples"]), float(state["since"])
        span = since, since + length
        if state["renews"] or not (samples or state["over"]):
            return Standard("waiting", 0, *span)
        if not state["over"]:
            return Standard("learning", samples, *span)
        return Standard("kept" if samples >= FEWEST_HEALTHY else "too few", samples, *span)

    def is_idle(self, store: Store, slot: int) -> bool:
        states = store.view(slot, OF_DUTY)
        return bool(states["stopped"].any() or states["settling"].any())

    def turns(self, slots: Ints) -> Floats | None:
        """A whole turn of each stream's target, or 0. None if no stream's is an angle."""
        if not self._turns:
            return None
        return np.array([self._turns.get(slot, 0.0) for slot in slots.tolist()])


def whole_turns(angles: Floats, near: Floats, turns: Floats) -> Floats:
    """What takes each angle to within half a turn of `near` or, if that is NaN, of half a turn."""
    with np.errstate(invalid="ignore", divide="ignore"):
        away = np.where(np.isfinite(near), near, turns / 2) - angles
        shifts: Floats = np.nan_to_num(turns * np.round(away / turns), posinf=0, neginf=0)
    return shifts


def _entry() -> Any:
    from vffm_model.screen import entry  # Numba is slow to import

    return entry
