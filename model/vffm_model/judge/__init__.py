"""Takes samples through the four parts that judge a stream.

    reading ──> normal ──> evidence ──> calibrate ──> episodes ──> events

Two things flow back to normal: how much to learn from a sample, and when to take a new level. They
come from the *guard*, an episode machine with a fixed rule. So no alert setting changes normal but
`accept_after`, and any number of rules can follow the same findings.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from vffm_model import constants
from vffm_model.assets.member import Share
from vffm_model.batch import Batch
from vffm_model.episodes import states
from vffm_model.episodes.finding import Finding, Notice, Rule
from vffm_model.episodes.states import KINDS
from vffm_model.judge import outlooks, sections
from vffm_model.judge.ahead import Ahead
from vffm_model.learner.reading import SEEN, Readings
from vffm_model.numerics.records import NO_TIME, Flags, Floats, Ints, Records
from vffm_model.parameters import MAX_FEATURES
from vffm_model.rule import AlertRule, Limits, Role
from vffm_model.state.sections import Section
from vffm_model.state.store import Store
from vffm_model.steps import Cause, Event, Forecasts, Kind, Resolution

_RESOLUTIONS: dict[int, Resolution] = {states.BACK: "recovered", states.SETTLES: "adapted"}
_NAMES = sections.Rarities.dtype.names or ()


class Judged(NamedTuple):
    findings: Records
    events: list[list[Event]]
    """In row order: those of the streams' own rules, and then those of each trial."""
    shares: Records | None
    """None if no row is a member's."""
    sights: Records | None
    forecasts: Forecasts | None


class Judge:
    """Works on the streams of any store that has its `sections`. For each of `trials`, a further
    machine runs at that multiple of each stream's sensitivity. `changes` are to the constants.
    `grown` is the learner's."""

    def __init__(
        self, grown: int, trials: Sequence[float] = (), changes: Mapping[str, float] = {}
    ) -> None:
        self._multiples = {sections.episodes(k): float(m) for k, m in enumerate((1, *trials))}
        self._own = next(iter(self._multiples))
        self._parts, self._twin = sections.stream(grown), sections.twin(grown)
        of_roles = *self._twin, sections.OF_MEMBER, *sections.OF_ASSET, *sections.OF_OUTLOOK
        self.sections = (*self._parts, *self._multiples, *of_roles)
        self.horizons, self.every = np.zeros(0), math.inf
        self._constants = constants.packed(**changes)
        self._scratch = np.zeros((3, sections.columns(MAX_FEATURES) + 1))
        self._guard = np.zeros(1, Rule.dtype)
        self._guard["sensitivity"] = 1 / self._constants["suspect"]
        self._rules, self._accept_after = np.zeros(1, Rule.dtype), np.zeros(1)

    def set_rule(self, slot: int, rule: AlertRule, role: Role, limits: Limits) -> None:
        if slot >= len(self._rules):
            self._rules = np.resize(self._rules, 2 * slot)
            self._accept_after = np.resize(self._accept_after, 2 * slot)
        self._rules[slot], self._accept_after[slot] = _packed(rule, role, limits), rule.accept_after

    def step(self, store: Store, batch: Batch, readings: Readings) -> Judged:
        samples, seen = readings.samples, readings.features
        judged = np.asarray(batch.terms)["idle"] == 0
        members = store.have(sections.OF_MEMBER, batch.slots)
        looks = store.have(sections.OF_OUTLOOK[0], batch.slots)
        ahead = outlooks.room(
            store, self._rules, self.horizons, self.every, len(looks) if looks.any() else 0
        )
        twinned = store.have(self._twin[0], batch.slots)
        alone = given = self._find(
            store, self._parts, batch, samples, seen, ahead, looks & ~twinned
        )
        found = self._follow(store, batch, (samples["scored"] > 0) & judged, given)
        if twinned.any():
            # Without its features, a stream's best guess is its last reading.
            plain, last = samples.copy(), samples["last_known"]
            plain["prediction"] = np.where(np.isnan(last), samples["prediction"], last)
            alone = self._find(store, self._twin, _only(batch, twinned), plain, seen, ahead, looks)
        shares = None
        if members.any():
            shares = np.zeros(len(members), Share.dtype)
            _asset_entry().share(
                store.memory((sections.OF_MEMBER,)), self._constants,
                _only(batch, members & judged), self._rules, samples, given, alone, twinned, shares,
            )  # fmt: skip
        events = [[_explained(event, readings) for event in each] for each in found]
        if of_limits := [_event(*each) for each in outlooks.notices(ahead)]:
            events = [sorted(each + of_limits, key=attrgetter("row")) for each in events]
        return Judged(given, events, shares, *outlooks.found(ahead))

    def forecast(self, store: Store, slot: int, horizons: Floats, utc_offset: float) -> Floats:
        points, kept = np.full((len(horizons), 3), np.nan), store.view(slot, sections.OF_OUTLOOK[0])
        twin, known_after = store.view(slot, self._twin[0]), self._constants["known_after"][0]
        has_twin = (twin["readings"]["count"] > known_after).any()
        # With features, an outlook follows the twin, and is of no use until that is known.
        usable = len(kept) and (has_twin or not len(twin))
        _entry().forecast(
            store.memory(self._twin if has_twin else self._parts), self._constants, self._scratch,
            slot, kept.copy() if usable else np.zeros(1, sections.OUTLOOK), utc_offset, horizons,
            points,
        )  # fmt: skip
        return points

    def sights(self, store: Store, slots: Ints) -> tuple[Floats, Floats]:
        """Each stream's first limit, or NaN; and the seconds left to it. One that has changed is
        not in sight until the next sample."""
        limits, left = np.full((2, len(slots)), np.nan)
        if store.have(sections.OF_OUTLOOK[1], slots).any():
            _entry().read_watches(store.memory(sections.OF_OUTLOOK), slots, limits, left)
        holds = (limits == self._rules["above"][slots]) | (limits == self._rules["below"][slots])
        holds &= left < constants.NEVER
        return np.where(holds, limits, np.nan), np.where(holds, left, np.inf)

    def step_assets(self, store: Store, batch: Batch, rounds: Records) -> list[list[Event]]:
        findings, timed = np.zeros(len(rounds), Finding.dtype), np.isfinite(batch.times)
        findings["time"], findings["timed"] = np.where(timed, batch.times, NO_TIME), timed
        _asset_entry().find(
            store.memory(sections.OF_ASSET), self._constants, self._guard, self._notices(1), batch,
            rounds, self._accept_after, findings,
        )  # fmt: skip
        return self._follow(store, batch, rounds["idle"] == 0, findings)

    def accept(self, store: Store, slot: int) -> None:
        own = store.view(slot, self._own)
        _entry().accept(store.memory(self._parts), self._constants, self._scratch, slot, own)
        _entry().accept(store.memory(self._twin), self._constants, self._scratch, slot, own[:0])
        verdict, guard = (store.view(slot, section) for section in sections.OF_ASSET)
        verdict["excused"], guard[:] = self._constants["known_after"][0], 0
        for section in self._multiples:
            store.view(slot, section)[:] = 0

    def expect(
        self, store: Store, slots: Ints, features: Floats, times: Floats, utc_offsets: Floats
    ) -> Floats:
        seen, out = np.zeros(features.shape, SEEN), np.empty((2, len(slots)))
        seen["value"], memory = features, store.memory(self._parts)
        _entry().expect(
            memory, self._constants, self._scratch, slots, seen, times, utc_offsets, out
        )
        return out

    def normals(self, store: Store, slots: Ints) -> Floats:
        normals, known_after = np.empty(len(slots)), self._constants["known_after"][0]
        _entry().read_normals(store.memory(self._parts), known_after, slots, normals)
        return normals

    def evidence(self, store: Store, slot: int) -> dict[str, float]:
        if sections.ASSET in store.roles(slot):
            stir, strain = store.view(slot, sections.OF_ASSET[0])["rarities"][0]
            high = self._rules[slot]["sensitivity"]
            return {"stir": float(stir * high), "strain": float(strain * min(high, np.sqrt(high)))}
        latest, high = store.named(slot, "evidence")["latest"], self._rules[slot]["sensitivity"]
        lower = {"shift": min(high, np.sqrt(high)), "dwell": min(high, 1)}
        return {name: float(latest[name].sum() * lower.get(name, high)) for name in _NAMES}

    def open_episodes(self, store: Store, slot: int) -> list[Event]:
        fields = "severity", "started_at", "samples", "side", "distance", "deviation"
        return [
            _event(0, each["told"], 0, 0, *(each[name] for name in fields))
            for each in (*store.view(slot, self._own), *store.view(slot, sections.OF_OUTLOOK[2]))
            if each["told"]
        ]

    def persistence(self, store: Store, slots: Ints) -> dict[Kind, tuple[Floats, Floats]]:
        counts = np.zeros((len(states.STATES), 2, len(slots)))
        _entry().read_told(store.memory((self._own,)), slots, counts)
        return {kind: (counts[state, 0], counts[state, 1]) for state, kind in KINDS.items()}

    def _find(
        self,
        store: Store,
        parts: tuple[Section, ...],
        batch: Batch,
        samples: Records,
        seen: Records,
        ahead: Ahead,
        looks: Flags,
    ) -> Records:
        findings = np.zeros(len(samples), Finding.dtype)
        _entry().find(
            store.memory(parts), self._constants, self._scratch, self._guard, self._notices(1),
            batch, samples, seen, self._accept_after, findings, ahead, looks,
        )  # fmt: skip
        return findings

    def _follow(
        self, store: Store, batch: Batch, scored: Flags, findings: Records
    ) -> list[list[Event]]:
        found, notices = [], self._notices(len(findings))
        for section, multiple in self._multiples.items():
            count = _entry().follow(
                store.memory((section,)), self._constants, batch, self._rules, multiple,
                self._guard.copy(), scored, findings, notices,
            )  # fmt: skip
            events = (_event(*each) for each in notices[:count].tolist())
            found.append(sorted(events, key=attrgetter("row")))
        return found

    @staticmethod
    def _notices(rows: int) -> Records:
        return np.empty(states.TRACKS * max(rows, 1), Notice.dtype)


def _only(batch: Batch, chosen: Flags) -> Batch:
    return batch._replace(order=batch.order[chosen[batch.order]])


def _asset_entry() -> Any:
    from vffm_model.assets import entry

    return entry


def _entry() -> Any:
    from vffm_model.judge import entry  # Numba is slow to import

    return entry


@lru_cache(maxsize=256)
def _packed(rule: AlertRule, role: Role, limits: Limits) -> tuple[float, ...]:
    if role.kind == sections.ASSET:  # it has no units and no sides
        rule = AlertRule(sensitivity=rule.sensitivity, min_duration=rule.min_duration)
    fields = asdict(rule) | role._asdict() | asdict(limits) | {"side": rule.side}
    return tuple(fields[name] for name in Rule.dtype.names or ())


def _event(
    row: float, state: float, was: float, move: float, severity: float, started_at: float,
    samples: float, side: float, distance: float, deviation: float, offset: float = 0.0,
    growing: float = 0.0,
) -> Event:  # fmt: skip
    resolution = _RESOLUTIONS.get(int(move))
    return Event(
        row=int(row),
        kind=KINDS[int(state)],
        was=KINDS.get(int(was)) if was != state else None,
        state="resolved" if resolution else "firing",
        resolution=resolution,
        severity="critical" if severity == states.CRITICAL else "warning",
        started_at=np.nan if started_at == NO_TIME else float(started_at),
        samples=int(samples),
        direction="above" if side > 0 else "below",
        distance=float(distance),
        deviation=float(deviation),
        offset=0.0 if state == states.LIMIT else offset,
        growing=bool(growing) and state == states.DRIFT,
        worse=move == states.WORSENS,
        seconds_left=offset if state == states.LIMIT else math.inf,
    )


def _explained(event: Event, readings: Readings) -> Event:
    count = int(readings.samples["causes"][event.row]) if event.state == "firing" else 0
    named = readings.causes[event.row, :count].tolist()
    return event._replace(causes=tuple(Cause(int(feature), *rest) for feature, *rest in named))
