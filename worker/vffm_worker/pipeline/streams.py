"""Adds, changes and removes the streams of one partition, with their models and their memory.

Other modules read its fields, and change them only through its methods.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import inf

import numpy as np
from vffm_model import Bank, Duty, SnapshotError
from vffm_model.rule import Role

from vffm_worker.formats.samples import Flags, Floats, Ints, Layout, Pairs, width
from vffm_worker.groups import Groups
from vffm_worker.pipeline import readings
from vffm_worker.pipeline.arrays import Table, with_room
from vffm_worker.pipeline.columns import MOST_WITH_TARGETS, VACANT, grown, names_of
from vffm_worker.pipeline.directory import Directory
from vffm_worker.pipeline.facts import NO_FACTS, flag
from vffm_worker.pipeline.fitting import fitted, named_as_in
from vffm_worker.pipeline.knowledge import Described, Knowledge
from vffm_worker.pipeline.membership import (
    group_of,
    is_formed,
    is_verdict,
    member_role,
    pages_by_itself,
)
from vffm_worker.pipeline.mutes import Mutes, Mutings
from vffm_worker.pipeline.outcome import Accepted, Alerted, Moment
from vffm_worker.pipeline.peers import peers_of, stance_of
from vffm_worker.pipeline.policy import Policy
from vffm_worker.pipeline.precedents import longest_silence
from vffm_worker.pipeline.silence import Hearing
from vffm_worker.pipeline.state import (
    CALM,
    Asset,
    Recency,
    Snapshot,
    Stream,
    Waiting,
    stream_name,
)
from vffm_worker.pipeline.targets import is_target, named_in_full

_UNKNOWN = Described()
_BOOKKEEPING_BYTES = 1200
"""What Python takes for a stream, beside its model."""
_WAITING_BYTES = 120
"""A waiting sample's size, beside its id and features."""


class Streams(Directory):
    def __init__(self, policy: Policy, trials: Sequence[float] = ()) -> None:
        super().__init__(policy)
        self.bank = Bank(policy.parameters, trials)
        self.bank.set_forecasts(policy.horizons, policy.forecast_every)
        self.partition = 0
        """Its number, to which the homes of its streams' peers send their news."""
        self.hearing = Hearing()
        self.mutes = Mutes(policy.windows, policy.planned)
        self.knowledge = Knowledge(policy.known)
        self.no_faults: frozenset[str] = frozenset()
        """In a file: the episodes and incidents that are to be dismissed once they end."""
        self.groups = Groups()
        """Those whose verdicts are at home here."""
        self.departures: dict[str, list[tuple[Moment, str]]] | None = None
        """In a file, news comes long after its samples. So when and why a stream was retired waits
        here, to take its turn among the news."""
        self.waiting_bytes = self._backlog_bytes = self._verdicts = 0
        self._unconfigured: set[int] = set()

    def __len__(self) -> int:
        """Without the verdicts."""
        return len(self.slot_of) - self._verdicts

    @property
    def nbytes(self) -> int:
        late = 3 * self.waiting_bytes + self._backlog_bytes
        return self.bank.nbytes + _BOOKKEEPING_BYTES * len(self) + late

    @property
    def recency(self) -> Table:
        return self.hearing.recency

    def accept(self, change: Accepted) -> None:
        if (slot := self.slot_of.get(change.stream)) is not None:
            self.bank.accept(slot)
            self.at[slot].accepted_gap += change.gap
            self._apply_settings(slot)

    def delays(self, slot: int) -> dict[str, int]:
        """The features that were found to act late, with their delays in samples."""
        delays = zip(self.at[slot].features, self.bank.delays(slot), strict=True)
        return {name: delay for name, delay in delays if name and delay}

    def status(self, slots: Ints, now: float) -> dict[str, Flags | Floats]:
        return {name: self.facts[name][slots] for name in ("silent", "retired", "sensitivity")} | {
            "muted": self.mutes.at(slots, now),
            "regular": np.isfinite(self.recency["patience"][slots])
            & ~self.recency["sparse"][slots],
            "quiet": self.hearing.timers["quiet"][slots],
        }

    def add_asset(self, name: str, columns: Layout) -> int:
        """The caller gives it a stream at once."""
        return self.assets.add(Asset(name, columns))

    def add(self, number: int, target: str | None, recency: Recency) -> int:
        asset = self.assets.at[number]
        stream = Stream(stream_name(asset.name, target), asset, target)
        return self._adopt(self.bank.add(_width(stream)), number, stream, recency)

    def has_own_columns(self, number: int) -> bool:
        """Whether any of an asset's streams does."""
        return bool(self.facts["own"][self.members[number]].any())

    def set_columns(self, number: int, columns: Layout) -> None:
        """Streams with columns of their own follow at once. The others need `widen`."""
        self.assets.set_columns(number, columns)
        for slot in self._following(number):
            if (own := self.at[slot].own_columns) is not None:
                self._set_own_columns(slot, fitted(own, self.at[slot].shared_columns))
            self._follow_columns(slot)

    def widen(self, number: int) -> None:
        """Give an asset's models the features that its columns have gained."""
        for slot in self.members[number]:
            self.widen_model(slot, _width(self.at[slot]))

    def widen_model(self, slot: int, features: int) -> None:
        if self.bank.width(slot) < features:
            self.bank.widen(slot, features)
            self._follow_columns(slot)

    def vacate(self, asset: str, gone: str) -> None:
        """Forget a column, if the asset has it and it is no stream's target."""
        if (number := self.assets.number_of.get(asset)) is None:
            return
        columns = names_of(self.assets.at[number].columns)
        slots = np.array(self.members[number])
        if gone not in columns or gone in self.targets(slots):
            return
        index = columns.index(gone)
        self.assets.vacate(number, index)
        sharing = slots[~self.facts["own"][slots]]
        cells = self.facts["cell"][sharing]
        self.bank.clear_feature(sharing, index - ((cells > 0) & (cells <= index)))
        for slot in self._following(number):
            if (own := self.at[slot].own_columns) is not None:
                self._set_own_columns(slot, tuple(VACANT if n == gone else n for n in own))
            self._follow_columns(slot)

    def remove(self, slot: int) -> None:
        """An asset goes with its last stream."""
        stream = self.at.pop(slot)
        del self.slot_of[stream.name]
        self._unconfigured.discard(slot)
        self._backlog_bytes -= self.facts["backlog"].item(slot)
        self._verdicts -= self.facts["verdict"].item(slot)
        self.roster.join(slot, stream.name, self.facts[slot], None)
        self.roster.join_peers(slot, stream.name, self.facts[slot], None)
        self.facts[slot], self._names[slot] = NO_FACTS, None
        self.waiting_bytes -= stream.waiting_bytes
        self.bank.remove(slot)
        number = self.assets.number_of[stream.asset.name]
        self.members[number].remove(slot)
        if not self.members[number]:
            del self.members[number]
            self.assets.remove(number)

    def snapshot(self, slot: int) -> Snapshot:
        """It shares objects with the stream, so encode it before the stream changes."""
        stream = self.at[slot]
        number, cells = self.assets.number_of[stream.asset.name], 1 + width(stream.asset.columns)
        recency = Recency(*self.recency[slot].item())
        return Snapshot(
            stream, recency, self.assets.readings.dump(number, cells), self.bank.dump(slot)
        )

    def load(self, snapshot: Snapshot) -> int:
        """Take in a stream that is not here yet. Raises SnapshotError, having changed nothing."""
        stream = snapshot.stream
        if stream.name in self.slot_of or not self._agrees(stream):
            raise SnapshotError("the stream does not fit the others of its asset")
        slot = self._load_model(snapshot)
        if (number := self.assets.number_of.get(stream.asset.name)) is None:
            number = self.assets.add(stream.asset, snapshot.readings)
        stream.asset = self.assets.at[number]
        return self._adopt(slot, number, stream, snapshot.recency)

    def check_import(self, snapshot: Snapshot) -> None:
        """Raises SnapshotError unless `load_import` will work, once any namesake has gone."""
        stream = snapshot.stream
        self.bank.remove(self._load_model(snapshot))
        if others := [
            s for s in self.slots_of(stream.asset.name) if self.at[s].name != stream.name
        ]:
            other = self.at[others[0]]
            if stream.target is None or other.target is None:
                raise SnapshotError(
                    "the model and its asset differ in having one target or several"
                )
            columns = grown(other.asset.columns, (stream.target,), MOST_WITH_TARGETS)
            if stream.target not in names_of(columns):
                raise SnapshotError("its asset has no such column, and no room for another")

    def load_import(self, snapshot: Snapshot) -> int:
        """Like `load`, but an asset that is here stays as it is, unless it lacks the target."""
        stream = snapshot.stream
        if (number := self.assets.number_of.get(stream.asset.name)) is None:
            return self.load(snapshot)
        assert stream.target is not None, "it was checked"
        asset = self.assets.at[number]
        self.set_columns(number, grown(asset.columns, (stream.target,), MOST_WITH_TARGETS))
        self.widen(number)
        slot, own = self._load_model(snapshot), named_as_in(stream, asset)
        for index, (was, name) in enumerate(zip(stream.columns, own, strict=True)):
            if was and not name:
                self.bank.clear_feature(slot, index)
        stream.asset, stream.own_columns = asset, own
        self._adopt(slot, number, stream, snapshot.recency)
        self._set_own_columns(slot, fitted(own, stream.shared_columns))
        return slot

    def _set_own_columns(self, slot: int, columns: tuple[str, ...]) -> None:
        stream = self.at[slot]
        for index, was in enumerate(stream.columns):
            if was not in (VACANT, columns[index]):
                self.bank.clear_feature(slot, index)
        self.widen_model(slot, len(columns))
        self.facts["own"][slot] = differ = columns != stream.shared_columns
        stream.own_columns = columns if differ else None
        self._follow_columns(slot)

    def _following(self, number: int) -> list[int]:
        """An asset's streams, if any of them must be told when its columns change."""
        return self.members[number] if self.knowledge or self.has_own_columns(number) else []

    def _follow_columns(self, slot: int) -> None:
        if self.knowledge:
            self._apply_settings(slot)

    def _load_model(self, snapshot: Snapshot) -> int:
        stream = snapshot.stream
        readings.check(snapshot.readings, width(stream.asset.columns))
        if stream.target is not None and stream.target not in names_of(stream.asset.columns):
            raise SnapshotError("the target is not among the columns")
        slot = self.bank.load(snapshot.model)
        if self.bank.width(slot) != _width(stream):
            self.bank.remove(slot)
            raise SnapshotError("the model and its feature names differ in number")
        return slot

    def _agrees(self, stream: Stream) -> bool:
        """Whether it could stand beside the streams that its asset has here."""
        others = [self.at[slot] for slot in self.slots_of(stream.asset.name)]
        return not others or (
            None not in (stream.target, others[0].target)
            and others[0].asset.columns == stream.asset.columns
        )

    def configure(self, policy: Policy, *, lazily: bool = False) -> None:
        """Go on under `policy`. If it has several targets, sole streams take their new names.

        A replay does it `lazily`, and then calls `configure_assets` for those that it changes. Any
        other may have been stored under later settings, and would lose what only those keep.
        """
        if policy != self.policy:
            self.policy = policy
            self.bank.retune(policy.parameters)
            self.bank.set_forecasts(policy.horizons, policy.forecast_every)
            self.mutes.configure(policy.windows, policy.planned)
            self.knowledge = Knowledge(policy.known)
            self._unconfigured = set(self.at)
        for slot in () if lazily else sorted(self._unconfigured):
            self._apply_settings(slot)
        if policy.targets and policy.former_target:
            facts = self.facts
            sole = np.flatnonzero(facts["occupied"] & (facts["cell"] == 0) & ~facts["verdict"])
            # The longest first, because the new name of one may be the old name of another.
            for slot in sorted(sole.tolist(), key=lambda slot: -len(self.at[slot].name)):
                renamed = self.snapshot(slot).as_one_of_several(policy.former_target)
                self.remove(slot)
                self.load(renamed)
        for slot in np.flatnonzero(self.facts["verdict"]).tolist():
            self.facts["wanted"][slot] = is_formed(self.at[slot], policy, self.assets)

    def configure_assets(self, names: Iterable[str]) -> None:
        for name in set(names) if self._unconfigured else ():
            for slot in self._unconfigured.intersection(self.slots_of(name)):
                self._apply_settings(slot)

    def relabel(self, labels: dict[str, Pairs]) -> dict[str, Pairs]:
        """Keep assets' labels, and return those that were news."""
        news = self.assets.relabel(labels)
        policy = self.policy
        chosen_by_labels = policy.overrides, policy.limits, policy.asset_labels, policy.peers_by
        if any(chosen_by_labels) or self.mutes or policy.targets or self.knowledge:
            for asset in news:
                for slot in self.slots_of(asset):
                    self._apply_settings(slot)
        return news

    def set_mutes(self, mutings: Mutings) -> None:
        changed = {each.selector for each in set(mutings) ^ set(self.mutes.mutings)}
        self.mutes.change(mutings)
        # Each selector that is no name would look at every stream.
        is_quick = sum(each.names is None for each in changed) <= 1
        for slot in set().union(*map(self.select, changed)) if is_quick else self.at:
            self._place_in_mutes(slot)

    def _place_in_mutes(self, slot: int) -> None:
        stream, keys = self.at[slot], list[str | tuple[str, str]]()
        if self.mutes:
            keys += (
                stream.name,
                stream.asset.name,
                self.asset_name(slot),
                *self.labels(slot).items(),
            )
        self.mutes.place(slot, self.matcher(slot), keys)

    def note(self, change: Alerted) -> None:
        if (slot := self.slot_of.get(change.stream)) is not None:
            stream = self.at[slot]
            was = longest_silence(stream.alerting.precedents)
            stream.alerting = CALM if change.alerting == CALM else change.alerting
            stream.asset.incident = change.incident
            stream.asset.incident_until = change.incident_until
            self._flag(slot)
            if longest_silence(stream.alerting.precedents) != was:
                self._apply_settings(slot)

    def keep_waiting(self, slot: int, name: str, waiting: Waiting, room: int) -> int:
        """Let a sample wait under `name`, in place of any other, and count those that give way."""
        stream = self.at[slot]
        self.take_waiting(slot, name)
        if not stream.waiting:
            self._count_backlog(slot)
        stream.waiting[name] = waiting
        self._count_waiting(stream, name, waiting, +1)
        count = len(stream.waiting)
        while stream.waiting and stream.waiting_bytes > room:
            self.take_waiting(slot, next(iter(stream.waiting)))
        return count - len(stream.waiting)

    def take_waiting(self, slot: int, name: str) -> Waiting | None:
        stream = self.at[slot]
        if waiting := stream.waiting.pop(name, None):
            self._count_waiting(stream, name, waiting, -1)
        return waiting

    def _count_waiting(self, stream: Stream, name: str, waiting: Waiting, sign: int) -> None:
        size = sign * (_WAITING_BYTES + len(name.encode()) + len(waiting.features))
        stream.waiting_bytes += size
        self.waiting_bytes += size

    def _count_backlog(self, slot: int) -> None:
        size, counted = backlog_bytes(_width(self.at[slot])), self.facts["backlog"]
        self._backlog_bytes += size - counted.item(slot)
        counted[slot] = size

    def _adopt(self, slot: int, number: int, stream: Stream, recency: Recency) -> int:
        self.slot_of[stream.name], self.at[slot] = slot, stream
        self.facts = with_room(self.facts, slot, NO_FACTS)
        self._names = with_room(self._names, slot, np.array(None))
        self._sole_slots = with_room(self._sole_slots, number, np.array(-1))
        self._names[slot], self._sole_slots[number] = (stream.name, stream.target), slot
        self.facts["occupied"][slot], self.facts["verdict"][slot] = True, is_verdict(stream.name)
        self._verdicts += is_verdict(stream.name)
        members = self.members.setdefault(number, [])
        members.append(slot)
        if stream.target is not None:
            self.facts["cell"][slot] = 1 + names_of(stream.asset.columns).index(stream.target)
            self.facts["own"][slot] = stream.own_columns is not None
            members.sort(key=self.facts["cell"].item)
        if stream.waiting:
            self.waiting_bytes += stream.waiting_bytes
            self._count_backlog(slot)
        self.hearing.start(slot, recency)
        self._apply_settings(slot)
        return slot

    def _flag(self, slot: int) -> None:
        flag(self.facts[slot], self.at[slot].alerting, groundless=bool(self.groundless(slot)))

    def _apply_settings(self, slot: int) -> None:
        stream, policy = self.at[slot], self.policy
        self._unconfigured.discard(slot)
        known = _UNKNOWN
        if self.knowledge:
            known = self.knowledge.place(slot, self.signals(slot), self.matcher(slot))
        if is_verdict(stream.name):
            known = Described(duty=Duty(healthy=known.duty.healthy))
        else:
            self.bank.describe(slot, known.sensors, known.duty)
        self.facts["input_only"][slot] = known.input_only
        apart = is_verdict(stream.name) or known.input_only
        group, is_host = (None, False) if apart else group_of(stream, policy)
        self.roster.join(slot, stream.name, self.facts[slot], group)
        spoken_for = group is not None and not pages_by_itself(
            stream.name, self.labels(slot).get("target", ""), policy, self.matcher(slot)
        )
        rule, target, patterns = self.rule(slot), stream.target, policy.targets or ()
        # Of a host's hundreds of series, some are always a little off.
        reticent = is_host and spoken_for and self.severity(slot, "stuck", "warning") == "warning"
        role = Role("asset") if is_verdict(stream.name) else Role()
        role = member_role(rule, policy, reticent=reticent) if group else role
        forecast = bool(policy.horizons) and not known.input_only
        role = role._replace(forecast=forecast, explained=known.explained)
        if known.duty.healthy and is_verdict(stream.name):
            rule = replace(rule, accept_after=inf)
        self.bank.set_rule(slot, rule, role, self.limits(slot))
        dismissed = longest_silence(stream.alerting.precedents)
        self.hearing.set_least(slot, max(rule.min_duration, policy.min_silence, dismissed))
        self._place_in_mutes(slot)
        facts = self.facts[slot]
        facts["sensitivity"], facts["spoken_for"] = rule.sensitivity, spoken_for
        facts["wanted"] = target is None or is_target(target, patterns)
        facts["named"] = target in named_in_full(patterns)
        is_angle = known.sensors and known.sensors[0].turn
        compared = policy.peers_by and not (apart or is_angle)
        peers = peers_of(self.labels(slot), policy.peers_by) if compared else None
        self.roster.join_peers(slot, stream.name, facts, peers)
        if peers:
            self.roster.set_stance(slot, stance_of(rule, stream.accepted_gap))
        if stream.alerting is not CALM:
            self._flag(slot)


def backlog_bytes(features: int) -> int:
    """What a model keeps once its labels come late. `Bank.nbytes` leaves it out."""
    return 1024 * (features + 3)


def _width(stream: Stream) -> int:
    """Its model's: as a rule the asset's columns, less its own target."""
    if stream.own_columns is not None:
        return len(stream.own_columns)
    return width(stream.asset.columns) - (stream.target is not None)
