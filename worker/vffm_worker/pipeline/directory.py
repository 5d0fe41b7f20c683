"""Finds a partition's streams by name, asset or selector, with what the settings ask of each."""

from collections.abc import Callable
from itertools import chain, repeat

import numpy as np
from vffm_model import AlertRule, Limits

from vffm_worker.formats.records import Kind, Severity
from vffm_worker.formats.samples import TARGET, Ints
from vffm_worker.formats.wire.series import UNIT_LABEL
from vffm_worker.groups import number_of
from vffm_worker.pipeline.amounts import unit_of
from vffm_worker.pipeline.arrays import Table
from vffm_worker.pipeline.assets import Assets
from vffm_worker.pipeline.facts import FACTS
from vffm_worker.pipeline.membership import (
    ALL_TARGETS,
    ASKED_FOR,
    is_verdict,
    shown_name,
    verdict_name,
)
from vffm_worker.pipeline.policy import Policy
from vffm_worker.pipeline.roster import Roster
from vffm_worker.pipeline.selector import Selector, with_target
from vffm_worker.pipeline.state import (
    Stream,
)

_NO_LIMITS = Limits()


class Directory:
    """Streams are addressed by slot. Only `Streams` changes them."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.slot_of: dict[str, int] = {}
        self.at: dict[int, Stream] = {}
        self.assets = Assets()
        self.members: dict[int, list[int]] = {}
        """The slots of each asset, by its number, in the order of its columns."""
        self.facts: Table = np.zeros(0, FACTS)
        """By slot, what a whole batch needs to know at once."""
        self.roster = Roster()
        self._sole_slots: Table = np.zeros(0, np.int64)
        self._names: Table = np.zeros((0, 2), object)

    def count(self, slots: list[int]) -> int:
        """Without the verdicts."""
        return len(slots) - int(self.facts["verdict"][slots].sum())

    def slots(self) -> Ints:
        return np.fromiter(self.at, np.int64, len(self.at))

    def lookup(self, names: list[str]) -> Ints:
        """The slot of each name, or -1."""
        return np.fromiter(map(self.slot_of.get, names, repeat(-1)), np.int64, len(names))

    def sole_slots(self, assets: Ints) -> Ints:
        """The stream of each asset, if there is one target."""
        slots: Ints = self._sole_slots[assets]
        return slots

    def names(self, slots: Ints) -> list[str]:
        names: list[str] = self._names[slots, 0].tolist()
        return names

    def targets(self, slots: Ints) -> list[str]:
        targets: list[str] = self._names[slots, 1].tolist()
        return targets

    def slots_of(self, asset: str) -> list[int]:
        return self.members.get(self.assets.number_of.get(asset, -1), [])

    def members_of(self, assets: Ints) -> tuple[Ints, Ints]:
        """The slots of these assets, one after another, and how many each has."""
        members = list(map(self.members.__getitem__, assets.tolist()))
        counts = np.fromiter(map(len, members), np.int64, len(members))
        return np.fromiter(chain.from_iterable(members), np.int64), counts

    def labels(self, slot: int) -> dict[str, str]:
        stream = self.at[slot]
        target = ALL_TARGETS if is_verdict(stream.name) else stream.target
        return with_target(stream.asset.labels, target or self.policy.sole_target)

    def signals(self, slot: int) -> tuple[str, ...]:
        """The names of its target, and then of its features."""
        return self.labels(slot).get("target", TARGET), *self.at[slot].columns

    def unit(self, slot: int) -> str:
        """Of what its model sees, as its producer or else its name gives that."""
        asset = self.at[slot].asset
        number, cell = self.assets.number_of[asset.name], self.facts["cell"].item(slot)
        is_rate = self.assets.readings.is_counter(number, cell)
        by_name = unit_of(self.signals(slot)[0], ("*",) if is_rate else ())
        return dict(asset.labels).get(UNIT_LABEL, by_name)

    def asset_name(self, slot: int) -> str:
        """As people know it: its host's, if it has one."""
        group = self.roster.names.get(self.facts["group"].item(slot))
        return group.name if group else shown_name(self.at[slot].asset.name)

    def select(self, selector: Selector) -> list[int]:
        """The slots that match, in the order of their names."""
        if (names := selector.names) is None:
            candidates = set(self.at)
        else:
            candidates = {self.slot_of[name] for name in names if name in self.slot_of}
            candidates.update(*map(self.slots_of, [*names, *map(verdict_name, names)]))
            candidates.update(*(self.roster.slots.get(number_of(name), ()) for name in names))
        found = (slot for slot in candidates if self.matcher(slot)(selector))
        return sorted(found, key=lambda slot: self.at[slot].name)

    def rule(self, slot: int) -> AlertRule:
        if self.policy.overrides:
            matches = self.matcher(slot)
            for selector, rule in self.policy.overrides:
                if matches(selector):
                    return rule
        return self.policy.rule

    def limits(self, slot: int) -> Limits:
        if self.policy.limits and not (
            self.facts["verdict"][slot] or self.facts["input_only"][slot]
        ):
            matches = self.matcher(slot)
            for selector, limits in self.policy.limits:
                if matches(selector):
                    return limits
        return _NO_LIMITS

    def severity(self, slot: int, kind: Kind, found: Severity) -> Severity:
        """The severity that the settings give this stream's episodes of a kind, or else `found`."""
        for selector, of_kind, severity in self.policy.severities:
            if of_kind == kind and self.matcher(slot)(selector):
                return severity
        return "warning" if self.facts["spoken_for"][slot] and kind not in ASKED_FOR else found

    def groundless(self, slot: int) -> dict[Kind, str]:
        """Its episodes that the settings have taken the ground from, each with the reason."""
        episodes, lost = self.at[slot].episodes, dict[Kind, str]()
        if self.facts["input_only"][slot]:
            return dict.fromkeys(episodes, "is now an input only")
        if "limit" in episodes and not self.limits(slot):
            lost["limit"] = "no longer has a limit"
        if "peer" in episodes and not self.facts["peers"][slot]:
            lost["peer"] = "no longer has peers"
        return lost

    def matcher(self, slot: int) -> Callable[[Selector], bool]:
        stream = self.at[slot]
        return lambda selector: selector.matches(
            stream.name,
            stream.asset.name,
            self.labels(slot) if selector.labels else {},
            self.asset_name(slot),
        )
