"""Keeps each stream's open episodes, and writes an alert whenever one opens, grows or ends.

Most follow the model's events. Silence, retirement and operators are the pipeline's own business,
and after those, or an import or an upgrade, the model may disagree with what was published:

- A *suspended* episode is open in the model alone. It fires under a new id.
- An *orphaned* one is open for readers alone. It is resolved.

Either happens only after `GRACE` further samples, so that the model can settle it first.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from math import inf, isnan, nan
from typing import TypeVar

import numpy as np
from msgspec.structs import replace
from vffm_model import Event
from vffm_model.episodes.states import KINDS
from vffm_model.numerics.records import Records

from vffm_worker.formats.records import (
    Alert,
    Kind,
    Severity,
)
from vffm_worker.formats.samples import NO_TIME, Flags
from vffm_worker.pipeline import details, peers, sentences
from vffm_worker.pipeline.feedback import Describe, Feedback
from vffm_worker.pipeline.file_clock import Lapse
from vffm_worker.pipeline.inputs import Marker
from vffm_worker.pipeline.outcome import Judged, Moment, Predicted
from vffm_worker.pipeline.precedents import is_called, lasting
from vffm_worker.pipeline.state import Alerting, Episode, Suspended

GRACE = 20
ENDED = "has ended"
_NOT_THE_MODELS = "silent", "peer", "invalid"
_Placed = TypeVar("_Placed", bound=Marker | Lapse | Event)


class Episodes(Feedback):
    def follow(
        self, predicted: Predicted, muted: Flags | None, lapses: list[Lapse], markers: list[Marker]
    ) -> None:
        """Write the alerts of a run, in order."""
        streams, slots = self._streams, predicted.slots
        given: list[Marker | Lapse] = [*markers, *lapses]
        due, events = _by_row(given), _by_row(predicted.steps.events)
        terms = predicted.steps.terms
        # These may come to need each of their samples followed, partway through the run.
        stirred = [each.slot for some in due.values() for each in some]
        stirred += [slot for slot in slots[[*events]] if streams.facts["dismissals"][slot]]
        stirred += slots[terms["faulty"] > 0].tolist()
        unsettled = streams.facts["unsettled"][slots]
        if stirred:
            unsettled |= np.isin(slots, stirred)

        for row in sorted({*due, *events, *np.flatnonzero(unsettled).tolist()}):
            for each in due.get(row, ()):
                if isinstance(each, Marker):
                    self.mark_stale(each)
                else:
                    self._lapse(each, Moment.of(predicted.samples, row)._replace(time=each.now))
            if row == len(slots):
                break
            self._follow_step(predicted, row, events.get(row, []), muted is not None and muted[row])

    def follow_verdicts(self, judged: Judged, ended: Records, lapses: list[Lapse]) -> None:
        """Likewise for the rounds that have `ended`."""
        streams, events, due = self._streams, _by_row(judged.events), _by_row(lapses)
        unsettled = streams.facts["unsettled"][judged.slots] | (judged.members == 0)
        unsettled[[*events]] = True
        unsettled = np.isin(judged.slots, [*judged.slots[unsettled], *(e.slot for e in lapses)])
        for row in sorted({*due, *events, *np.flatnonzero(unsettled).tolist()}):
            slot, now = judged.slots.item(row), Moment.of(judged.samples, row)
            for lapse in due.get(row, ()):
                self._lapse(lapse, now._replace(time=lapse.now))
            if not judged.members[row]:
                self.mark_stale(Marker(row, slot, now))
            elif streams.facts["unsettled"][slot]:
                self._welcome_back(slot, now)
            for event in events.get(row, ()):
                self._follow_verdict(slot, event, ended[row], now)
            if judged.members[row] and not ended[row]["round"]["idle"]:
                describe = partial(details.of_round, ended=ended[row], streams=streams)
                if streams.facts["unsettled"][slot] and ended[row]["away"] + ended[row]["missing"]:
                    self._review(slot, now, describe)
                if streams.at[slot].alerting.grace:
                    self._settle(slot, now, describe)

    def follow_peers(self, news: Records) -> None:
        """What was judged before an operator accepted the stream's gap is out of date."""
        streams = self._streams
        for each in news:
            slot = streams.roster.peer_slots.get(int(each["member"]))
            if slot is not None and each["accepted"] == streams.roster.stances["accepted"][slot]:
                self.depart(streams.at[slot].name, int(each["place"]["time"]))
                self._follow_peer(slot, each)

    def depart(self, name: str, before: float = inf) -> None:
        """Withdraw a stream's `peer` episode, if it was retired before then: see `departures`."""
        streams = self._streams
        waiting = (streams.departures or {}).get(name, [])
        while waiting and waiting[0][0].time <= before and name in streams.slot_of:
            slot = streams.slot_of[name]
            self.withdraw(slot, *waiting.pop(0), spare=streams.at[slot].episodes.keys() - {"peer"})

    def mark_stale(self, marker: Marker) -> None:
        """A ratio of 0 to 0 looks like a stale marker, so episodes stay until the stream stops."""
        alerting = self._streams.at[marker.slot].alerting
        if "silent" in alerting.episodes:
            self.retire(marker.slot, marker.moment, ENDED)
        else:
            self._set(marker.slot, replace(alerting, retired=True))

    def fall_silent(self, slot: int, last: Moment, now: Moment, seconds: float) -> None:
        name, length = self._name(slot), sentences.duration(seconds)
        found: Severity = "critical" if self._streams.facts["verdict"][slot] else "warning"
        alert = self._opening(slot, "silent", found, last, last.time, now)
        alert.summary = f"{name} reports regularly, but has sent nothing for {length}."
        self._fire(slot, alert, last.time, now)

    def retire(self, slot: int, now: Moment, why: str) -> None:
        """Withdraw a stream's episodes, and stop missing it. Its model stays for its return."""
        alerting = self._streams.at[slot].alerting
        suspended = alerting.suspended | {
            kind: Suspended(each.severity, each.started_at, each.alert.direction)
            for kind, each in alerting.episodes.items()
            if kind not in _NOT_THE_MODELS and not each.orphaned
        }
        stream, departures = self._streams.at[slot], self._streams.departures
        if departures is not None and self._streams.facts["peers"][slot]:
            departures.setdefault(stream.name, []).append((now, why))
            self.withdraw(slot, now, why, spare=["peer"])
        else:
            self.withdraw(slot, now, why)
        self._set(slot, Alerting(stream.episodes, suspended, GRACE * bool(suspended), retired=True))

    def give_up(self, slot: int, now: Moment, seconds: float) -> None:
        self.retire(slot, now, f"has sent nothing for {sentences.duration(seconds)}")

    def withdraw(self, slot: int, now: Moment, why: str, spare: Iterable[Kind] = ()) -> None:
        stream = self._streams.at[slot]
        for kind in sorted(stream.episodes.keys() - spare):
            self._end(
                slot, kind, now, "withdrawn", f"{self._name(slot)} {why}, so this is withdrawn."
            )

    def accept(self, slot: int, now: Moment) -> None:
        """To accept a silence is to retire the stream. What is not about normal stays."""
        stream = self._streams.at[slot]
        retired = stream.retired or "silent" in stream.episodes
        for kind in sorted(stream.episodes.keys() - {"limit", "invalid"}):
            what = "has stopped" if kind == "silent" else "has a new normal"
            summary = f"An operator accepted that {self._name(slot)} {what}."
            self._end(slot, kind, now, "accepted", summary)
        was = stream.alerting
        suspended: dict[Kind, Suspended]
        suspended = {kind: each for kind, each in was.suspended.items() if kind == "limit"}
        grace = was.grace if was.episodes or suspended else 0
        over = [replace(e, lasts=False) for e in was.precedents if e.lasts and e.kind != "limit"]
        self._set(slot, Alerting(was.episodes, suspended, grace), changed=over)
        if retired:
            self.retire(slot, now, "has stopped")

    def dismiss(self, slot: int, name: str, now: Moment) -> bool:
        """Whether the stream has an episode or incident of this name, open or lately ended."""
        stream = self._streams.at[slot]
        open_now = [e for e in stream.episodes.values() if is_called(name, e.id, e.alert.incident)]
        ended = [each for each in stream.alerting.precedents if each.is_called(name)]
        self._remember(slot, (replace(each, dismissed=True) for each in ended))
        held = {each.kind: each for each in self._streams.bank.open_episodes(slot)}
        for kind in sorted(each.alert.kind for each in open_now):
            alert = self._sequel(slot, stream.episodes[kind], now)
            if kind in held and kind != "stuck":  # it may have gone farther since its last alert
                alert.deviation = details.known(held[kind].deviation)
                if kind != "limit":
                    alert.distance = details.known(held[kind].distance)
            alert.state, alert.resolution = "resolved", "dismissed"
            alert.summary = f"An operator said that this was no fault of {self._name(slot)}."
            self._resolve(slot, alert, now)
            if kind == "silent":
                self.retire(slot, now, "has stopped")
        return bool(open_now or ended)

    def undo_dismissal(self, slot: int, name: str) -> bool:
        """What still lasts fires again, as any suspended episode does."""
        stream = self._streams.at[slot]
        undone = [e for e in stream.alerting.precedents if e.dismissed and e.is_called(name)]
        self._remember(slot, (replace(each, dismissed=False, lasts=False) for each in undone))
        if any(each.lasts for each in undone):
            self.reconcile(slot, stream.episodes, retired=stream.retired)
        return bool(undone)

    def reconcile(self, slot: int, published: dict[Kind, Episode], *, retired: bool) -> None:
        """Take over a model whose episodes may not be those that were `published`."""
        is_verdict = self._streams.facts["verdict"][slot]
        past = self._streams.at[slot].alerting.precedents
        held: dict[Kind, Event] = {
            "asset" if is_verdict else each.kind: each
            for each in self._streams.bank.open_episodes(slot)
        }
        episodes = {
            kind: replace(episode, orphaned=kind not in _NOT_THE_MODELS and kind not in held)
            for kind, episode in published.items()
        }
        suspended = {
            kind: Suspended(event.severity, _microseconds(event.started_at), event.direction)
            for kind, event in held.items()
            if kind not in episodes and not lasting(past, kind)
        }
        differ = suspended or any(each.orphaned for each in episodes.values())
        joined = (each for kind, each in episodes.items() if kind != "peer")
        first = min(joined, key=lambda each: each.started_at, default=None)
        alerting = Alerting(episodes, suspended, GRACE * bool(differ), retired)
        self._set(slot, alerting, incident=first.alert.incident if first else None)

    def take_up_published(self) -> list[int]:
        """After a replay of what an earlier release judged, make each model go on with the episodes
        that were published. Returns the slots of those that had found others."""
        streams, slots = self._streams, self._streams.slots()
        away = sum(counts for counts, _ in streams.bank.persistence(slots).values())
        changed = []
        in_doubt = ((away > 0) | streams.facts["open"][slots]) & ~streams.facts["verdict"][slots]
        for slot in slots[in_doubt].tolist():
            alerting = streams.at[slot].alerting
            open_now = {k: each for k, each in alerting.episodes.items() if not each.orphaned}
            known = {k: each.severity for k, each in (open_now | alerting.suspended).items()}
            known |= {each.kind: each.severity for each in alerting.precedents if each.lasts}
            known = {kind: each for kind, each in known.items() if kind not in _NOT_THE_MODELS}
            held = streams.bank.open_episodes(slot)
            if known != {e.kind: streams.severity(slot, e.kind, e.severity) for e in held}:
                streams.bank.retell(slot, {k: known[k] for k in KINDS.values() if k in known})
                self.reconcile(slot, alerting.episodes, retired=alerting.retired)
                changed.append(slot)
        return changed

    def _lapse(self, lapse: Lapse, now: Moment) -> None:
        seconds = (now.time - lapse.last.time) / 1e6
        # A withdrawal points at the stream's own last row, which is where its episodes ended.
        end = lapse.last._replace(time=now.time)
        if self._streams.at[lapse.slot].retired:
            self.retire(lapse.slot, end, ENDED)
        elif lapse.for_good:
            self.give_up(lapse.slot, end, seconds)
        elif lapse.alone:
            self.fall_silent(lapse.slot, lapse.last, now, seconds)

    def _welcome_back(self, slot: int, now: Moment) -> None:
        stream = self._streams.at[slot]
        if "silent" in stream.episodes:
            self._end(slot, "silent", now, "recovered", f"{self._name(slot)} is reporting again.")
        for kind, why in self._streams.groundless(slot).items():
            summary = f"{self._name(slot)} {why}, so this is withdrawn."
            self._end(slot, kind, now, "withdrawn", summary)
        if stream.retired:
            self._set(slot, replace(stream.alerting, retired=False))

    def _follow_step(
        self, predicted: Predicted, row: int, events: list[Event], muted: bool
    ) -> None:
        streams, terms = self._streams, predicted.steps.terms[row]
        slot, now = predicted.slots.item(row), Moment.of(predicted.samples, row)
        if streams.facts["unsettled"][slot]:
            self._welcome_back(slot, now)
        for event in events:
            describe = partial(details.of_event, event=event, predicted=predicted, streams=streams)
            self._tell(slot, event, event.kind, event.was or event.kind, now, describe)
        labelled = not isnan(predicted.samples.targets[row])
        if terms["idle"] or not (labelled or terms["invalid"]):
            return
        if not terms["faulty"] or (terms["invalid"] and not muted):
            self._follow_sensor(slot, predicted, row, now)
        if labelled and not muted and streams.facts["unsettled"][slot]:
            describe = partial(details.of_step, predicted=predicted, row=row, streams=streams)
            self._review(slot, now, describe)
            if streams.at[slot].alerting.grace:
                self._settle(slot, now, describe)

    def _follow_sensor(self, slot: int, predicted: Predicted, row: int, now: Moment) -> None:
        alerting, faulty = self._streams.at[slot].alerting, predicted.steps.terms["faulty"][row]
        if faulty or "invalid" in alerting.episodes or lasting(alerting.precedents, "invalid"):
            began = nan if now.time == NO_TIME else now.time / 1e6
            event = Event(
                row, "stuck", "firing" if faulty else "resolved", "warning", began, 0, "above", 0
            )
            describe = partial(
                details.of_sensor,
                predicted=predicted,
                row=row,
                unit=self._streams.unit(slot),
                faulty=bool(faulty),
            )
            self._tell(slot, event, "invalid", "invalid", now, describe)

    def _follow_peer(self, slot: int, news: np.void) -> None:
        event, stream = peers.event_of(news), self._streams.at[slot]

        def describe(alert: Alert) -> None:
            sizes = alert.deviation or 0.0, float(news["target"] - news["median"])
            details.add_event(alert, event, [])
            alert.target, alert.normal = float(news["target"]), float(news["median"])
            alert.deviation = details.known(max(sizes, key=abs))
            gap, own = event.offset + stream.accepted_gap, details.setting_of(slot, self._streams)
            alert.summary = sentences.of_peer(alert, event, gap, int(news["peers"]), own)

        self._tell(slot, event, "peer", "peer", Moment(*news["place"].item()), describe)
        if episode := stream.episodes.get("peer"):
            episodes = stream.episodes | {"peer": replace(episode, gap=event.offset)}
            self._set(slot, replace(stream.alerting, episodes=episodes))

    def _follow_verdict(self, slot: int, event: Event, ended: np.void, now: Moment) -> None:
        def describe(alert: Alert) -> None:
            alert.state, alert.resolution = event.state, event.resolution
            details.of_round(alert, ended, self._streams)
            counts = int(ended["away"]), int(ended["missing"]), int(ended["round"]["members"])
            setting = details.setting_of(slot, self._streams)
            alert.summary = sentences.of_asset(alert, event, *counts, setting)

        self._tell(slot, event, "asset", "asset", now, describe)

    def _tell(
        self, slot: int, event: Event, kind: Kind, was: Kind, now: Moment, describe: Describe
    ) -> None:
        firing = event.state == "firing"
        if episode := self._continued_by(slot, kind, was, now):
            alert, started_at = self._sequel(slot, episode, now), episode.started_at
            alert.kind = kind
            if firing and self._streams.severity(slot, kind, event.severity) == "critical":
                alert.severity = "critical"
        elif firing:
            started_at = min(_microseconds(event.started_at), now.time)
            alert = self._opening(slot, kind, event.severity, now, started_at, now)
        else:
            self._end_dismissed(slot, was, now)
            return
        describe(alert)
        if not firing:
            self._resolve(slot, alert, now)
        elif episode or not self._is_dismissed(slot, was, alert, now):
            self._fire(slot, alert, started_at, now, episode, worse=event.worse)

    def _continued_by(self, slot: int, kind: Kind, was: Kind, now: Moment) -> Episode | None:
        """The open episode that an event is about. It takes the place of any other of its kind."""
        stream, kinds = self._streams.at[slot], {was, kind}
        if suspended := stream.alerting.suspended:
            others = {k: each for k, each in suspended.items() if k not in kinds}
            self._set(slot, replace(stream.alerting, suspended=others))
        if was != kind and kinds <= stream.episodes.keys():
            summary = f"{self._name(slot)} has a newer episode of this kind."
            self._end(slot, kind, now, "withdrawn", summary)
        return stream.episodes.get(was) or stream.episodes.get(kind)

    def _settle(self, slot: int, now: Moment, describe: Describe) -> None:
        """Count a sample of grace; after the last, publish what the model holds."""
        was = self._streams.at[slot].alerting
        if was.grace > 1:
            self._set(slot, replace(was, grace=was.grace - 1))
            return
        self._set(slot, Alerting(was.episodes))
        for kind, each in sorted(was.suspended.items()):
            if kind == "limit" and not self._streams.limits(slot):
                continue
            alert = self._opening(slot, kind, each.severity, now, each.started_at, now)
            alert.direction = None if kind in ("stuck", "asset") else each.direction
            describe(alert)
            alert.summary = alert.summary or sentences.of_lasting(alert, self._streams.unit(slot))
            self._fire(slot, alert, each.started_at, now)
        for kind in sorted(kind for kind, each in was.episodes.items() if each.orphaned):
            summary = f"{self._name(slot)} is judged by a new model, which does not hold it open."
            self._end(slot, kind, now, "withdrawn", summary)


def _by_row(items: Iterable[_Placed]) -> dict[int, list[_Placed]]:
    found: defaultdict[int, list[_Placed]] = defaultdict(list)
    for each in items:
        found[each.step if isinstance(each, Marker) else each.row].append(each)
    return found


def _microseconds(seconds: float) -> int:
    return NO_TIME if isnan(seconds) else round(seconds * 1e6)
