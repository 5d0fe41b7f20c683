"""The path of a sample through one partition: admit, prepare, predict and learn, alert."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isfinite

import msgspec
import numpy as np
from vffm_model.numerics.records import Records

from vffm_worker.formats.records import Alert
from vffm_worker.formats.samples import NO_TIME, Flags, Ints, Samples
from vffm_worker.groups import SUMMARY, Forgotten, Named, Released, Summaries, Taken
from vffm_worker.pipeline import mutes, stepping, verdicts, workload
from vffm_worker.pipeline.admission import MOST_FEATURES, Run, admit
from vffm_worker.pipeline.columns import MOST_WITH_TARGETS
from vffm_worker.pipeline.episodes import ENDED, Episodes
from vffm_worker.pipeline.file_clock import FileClock, Lapse
from vffm_worker.pipeline.inputs import prepare
from vffm_worker.pipeline.membership import ALL_TARGETS, shown_name
from vffm_worker.pipeline.mutes import Mutings
from vffm_worker.pipeline.outcome import (
    Accepted,
    Alerted,
    Change,
    Dropped,
    Imported,
    Moment,
    MutesChanged,
    Outcome,
    Predicted,
    Vacated,
)
from vffm_worker.pipeline.policy import Capacity, Policy
from vffm_worker.pipeline.room import Evicted
from vffm_worker.pipeline.selector import Selector, with_target
from vffm_worker.pipeline.state import Alerting, Snapshot
from vffm_worker.pipeline.streams import Streams
from vffm_worker.pipeline.summarising import summaries_of
from vffm_worker.pipeline.targets import as_configured

_MOST_AT_ONCE = 5000
"""Streams that one call of `listen` deals with in one way, so that its transaction stays short."""
_WAITING_SHARE, _MOST_WAITING = 0.1, 2_000_000
"""Of a partition's memory, for summaries that wait; and their most."""


class Partition:
    """Every method that changes state adds to an `Outcome` the changes that would repeat it.

    With `file_clock`, timestamps decide when a stream is silent; otherwise `listen` does. `trials`
    are multiples of the sensitivity whose events are reported too, as in `Bank`.
    """

    def __init__(
        self, policy: Policy, *, file_clock: bool = False, trials: Sequence[float] = ()
    ) -> None:
        self.streams = streams = Streams(policy, trials)
        self.capacity = Capacity()
        streams.departures = {} if file_clock else None
        # Rounds end later than their samples came, so verdicts have a clock of their own.
        self._file_clock, self._verdict_clock = (
            FileClock(streams.hearing, streams.mutes) if file_clock else None for _ in range(2)
        )

    def process(self, samples: Samples, outcome: Outcome, now: float = 0.0) -> None:
        """Predict, learn and alert. `now` is the wall clock, which no model sees."""
        self._end_mutes(outcome, now)
        samples = as_configured(samples, self.streams.policy, outcome)
        for part in workload.affordable(samples, self.streams, outcome):
            self._take(part, outcome, now, Episodes(self.streams, outcome))

    def gather(self, summaries: Summaries, outcome: Outcome, now: float = 0.0) -> None:
        """Take in summaries for groups at home here, and judge the rounds that they complete.

        A file's rounds wait for `catch_up`.
        """
        groups = self.streams.groups
        news, full = groups.receive(summaries)
        outcome.changes.append(news)
        outcome.crowded.update(full)
        if not self._file_clock:
            self._judge(groups.complete(), outcome, now)
        room = min(_WAITING_SHARE * self.capacity.bytes / SUMMARY.itemsize, _MOST_WAITING)
        self._release(groups.excess(room), outcome, now)

    def tell(self, news: Records, outcome: Outcome) -> None:
        """Publish what the homes of their peers have found of streams here."""
        Episodes(self.streams, outcome).follow_peers(news)

    def finish(self, outcome: Outcome) -> None:
        """At the end of a file, once all news has been told."""
        for name in sorted(self.streams.departures or ()):
            Episodes(self.streams, outcome).depart(name)

    def catch_up(self, outcome: Outcome, before: int | None = None, now: float = 0.0) -> None:
        """Judge the rounds before a time, or else all, since no more of their samples will come."""
        self._release(self.streams.groups.all_before(before), outcome, now)

    def catch_up_on(self, selector: Selector, outcome: Outcome, now: float) -> None:
        """Judge all that waits for these verdicts, so that a command comes after it."""

        def is_chosen(group: Named) -> bool:
            labels = with_target(group.labels, ALL_TARGETS)
            return not group.of_peers and selector.matches(group.name, group.name, labels)

        self._release(self.streams.groups.all_of(is_chosen), outcome, now)

    def load(self, samples: Samples) -> float:
        """Over 1 if these, if they are many records, are too much work for one transaction."""
        return workload.load(samples, self.streams)

    def listen(self, seconds: float, expire_after: float, outcome: Outcome, now: float) -> None:
        """The worker has been up to date for `seconds` more: report silence, retire and expire."""
        streams, episodes = self.streams, Episodes(self.streams, outcome)
        self._end_mutes(outcome, now)
        streams.hearing.wait(seconds)
        self._release(streams.groups.overdue(seconds), outcome, now)
        if (abandoned := streams.groups.abandoned()).groups:
            streams.groups.forget(abandoned)
            outcome.changes.append(abandoned)
        slots = np.flatnonzero(streams.facts["occupied"])
        unwanted = ~(streams.facts["wanted"] | streams.facts["retired"])[slots]
        for slot in self._some(slots[unwanted]):
            what = "an asset" if streams.facts["verdict"][slot] else "a target"
            episodes.retire(slot, self._moment(slot, now), f"is no longer {what}")
        self._report_silence(slots, episodes, now)
        self._withdraw_from_ended(episodes, now)
        if isfinite(expire_after):
            expired = self._some(slots[streams.hearing.expired(slots, expire_after, now)])
            self._drop_gone(expired, "expired", outcome, now)

    def open_alerts(self) -> list[Alert]:
        """The latest alert of each open episode, under its stream's present name and labels."""
        streams = self.streams
        return [
            msgspec.structs.replace(
                episode.alert, stream=shown_name(streams.at[slot].name), labels=streams.labels(slot)
            )
            for slot in np.flatnonzero(streams.facts["open"]).tolist()
            for episode in streams.at[slot].episodes.values()
        ]

    def muted(self, slots: Ints, now: float) -> Flags:
        return self.streams.mutes.at(np.asarray(slots, np.int64), now)

    @property
    def mutes(self) -> Mutings:
        return self.streams.mutes.mutings

    def mutes_as_of(self, mutings: Mutings, now: float) -> Mutings:
        latest = self.streams.hearing.latest
        reached = now if latest and latest.time == NO_TIME else latest.time / 1e6 if latest else 0.0
        return mutes.as_of(mutings, now, reached)

    def set_mutes(self, mutings: Mutings, outcome: Outcome) -> None:
        if mutings != self.mutes:
            self.streams.set_mutes(mutings)
            outcome.changes.append(MutesChanged(mutings))

    def accept(self, slot: int, outcome: Outcome, now: float) -> None:
        """Make what a stream reads now its normal."""
        stream = self.streams.at[slot]
        odd = stream.episodes.get("peer")
        outcome.changes.append(
            change := Accepted(stream.asset.name, stream.name, odd.gap if odd else 0.0)
        )
        self.streams.accept(change)
        Episodes(self.streams, outcome).accept(slot, self._moment(slot, now))

    def dismiss(self, slot: int, name: str, outcome: Outcome, now: float, *, undo: bool) -> bool:
        """Whether the stream has an episode or an incident of this name, open or lately ended."""
        feedback = Episodes(self.streams, outcome)
        if undo:
            return feedback.undo_dismissal(slot, name)
        return feedback.dismiss(slot, name, self._moment(slot, now))

    def drop(self, slot: int, why: str, outcome: Outcome, now: float) -> None:
        """Forget a stream, and withdraw its open episodes so that nobody stays paged."""
        Episodes(self.streams, outcome).withdraw(slot, self._moment(slot, now), why)
        self.release(slot, outcome)

    def release(self, slot: int, outcome: Outcome) -> None:
        """Forget a stream that goes on elsewhere, with its episodes."""
        stream, streams = self.streams.at[slot], self.streams
        streams.remove(slot)
        asset = stream.asset.name
        outcome.changes.append(Dropped(asset, stream.name, asset not in streams.assets))
        for clock in filter(None, (self._file_clock, self._verdict_clock)):
            clock.forget(slot)

    def replace(self, snapshot: Snapshot, outcome: Outcome, now: float) -> None:
        """Take in a stream from elsewhere. Raises SnapshotError, having changed nothing.

        Its episodes may have been resolved since it was exported, so their ids are used again only
        where they are open here too.
        """
        streams, stream = self.streams, snapshot.stream
        streams.check_import(snapshot)
        continued = {}
        if (slot := streams.slot_of.get(stream.name)) is not None:
            ids = {each.id for each in stream.episodes.values()}
            continued = {k: each for k, each in streams.at[slot].episodes.items() if each.id in ids}
            Episodes(streams, outcome).withdraw(
                slot, self._moment(slot, now), "was replaced", continued
            )
            self.release(slot, outcome)
        stream.alerting = Alerting(precedents=stream.alerting.precedents)
        snapshot.recency.processed_at = now
        slot = streams.load_import(snapshot)
        # It is not missed before it has been heard here: that silence may have been reported.
        Episodes(streams, outcome).reconcile(slot, continued, retired="silent" not in continued)
        outcome.changes.append(Imported(stream.asset.name))

    def replay(self, change: Change, now: float, outcome: Outcome | None = None) -> None:
        """Repeat a change, and publish nothing. `outcome` is told what was predicted."""
        streams = self.streams
        if isinstance(change, Samples):
            streams.configure_assets(change.streams)
            if (rounds := verdicts.are_rounds(change)).any():
                self._take_rounds(change.take(np.flatnonzero(rounds)), None, Outcome(), now)
                change = change.take(np.flatnonzero(~rounds))
            self._take(change, outcome or Outcome(), now, None)
        elif isinstance(change, Summaries):
            streams.groups.receive(change)
            streams.groups.complete()
        elif isinstance(change, Released):
            streams.groups.release(change)
            streams.groups.complete()
        elif isinstance(change, Forgotten):
            streams.groups.forget(change)
        elif isinstance(change, Alerted):
            streams.note(change)
        elif isinstance(change, MutesChanged):
            streams.set_mutes(change.mutings)
        elif isinstance(change, Dropped):
            for slot in [*streams.slots_of(change.asset)]:
                if change.last or streams.at[slot].name == change.stream:
                    streams.remove(slot)
        elif isinstance(change, Vacated):
            streams.vacate(change.asset, change.column)
        elif isinstance(change, Accepted):
            streams.accept(change)

    def _take(
        self, samples: Samples, outcome: Outcome, now: float, episodes: Episodes | None
    ) -> None:
        for part in self._parts(samples):
            capacity = self.capacity if episodes else None
            for step in admit(part, self.streams, capacity, outcome, now):
                if isinstance(step, Run):
                    self._learn(step, outcome, now, episodes)
                elif isinstance(step, Evicted):
                    outcome.evicted += len(step.slots)
                    self._drop_gone(step.slots, "gave way to new streams", outcome, now)
                else:
                    self._vacate(step, outcome)

    def _release(self, released: Released, outcome: Outcome, now: float) -> None:
        if released.until:
            outcome.changes.append(released)
            self._judge(self.streams.groups.release(released), outcome, now)
            if not self._file_clock:  # those that it waited for may have left
                self._judge(self.streams.groups.complete(), outcome, now)

    def _judge(self, taken: Taken, outcome: Outcome, now: float) -> None:
        ended, news, compared = taken
        if len(ended):
            self._take_rounds(verdicts.as_samples(ended, self.streams), ended, outcome, now)
        if len(news):
            outcome.news.append(news)
        if len(compared):
            outcome.compared.append(compared)

    def _take_rounds(
        self, samples: Samples, ended: Records | None, outcome: Outcome, now: float
    ) -> None:
        """A replay has only the `samples`."""
        streams, clock = self.streams, self._verdict_clock
        slots = verdicts.admitted(samples, streams, now)
        outcome.changes.append(samples)
        muted = stepping.muted_steps(slots, samples.times, samples.times, streams)
        outcome.judged.append(judged := verdicts.judge(samples, slots, streams, muted))
        if ended is not None:
            lapses = clock.lapses(judged, streams.policy.withdraw_after) if clock else []
            Episodes(streams, outcome).follow_verdicts(judged, ended, lapses)
        streams.hearing.hear(judged, now)

    def _drop_gone(self, slots: list[int], why: str, outcome: Outcome, now: float) -> None:
        """Their columns go too, but for one that is no longer a target, which may still come."""
        streams = self.streams
        gone = [streams.at[slot] for slot in slots if streams.facts["wanted"][slot]]
        for slot in slots:
            self.drop(slot, why, outcome, now)
        for stream in gone:
            if stream.target is not None and stream.asset.name in streams.assets:
                self._vacate(Vacated(stream.asset.name, stream.target), outcome)

    def _vacate(self, change: Vacated, outcome: Outcome) -> None:
        self.streams.vacate(change.asset, change.column)
        outcome.changes.append(change)

    def _parts(self, samples: Samples) -> Iterator[Samples]:
        size = len(samples)
        if size and (patterns := self.streams.policy.targets):
            known = self.streams.assets.lookup(samples.streams)
            widest = int(self.streams.assets.widths(known[known >= 0]).max(initial=1))
            named = min(len(patterns), MOST_WITH_TARGETS)
            size = MOST_FEATURES // max(widest, samples.features.shape[1], named) ** 2
        for start in range(0, len(samples), size or 1):
            rows = np.arange(start, min(start + size, len(samples)))
            yield samples if len(rows) == len(samples) else samples.take(rows)

    def _learn(self, run: Run, outcome: Outcome, now: float, episodes: Episodes | None) -> None:
        streams = self.streams
        # The journal takes only labels that are news, and late labels may mark the treatments.
        news = streams.relabel(run.samples.labels)
        samples = replace(run.samples, labels=news, treatments=dict(run.samples.treatments))
        outcome.changes.append(samples)
        inputs = prepare(replace(run, samples=samples), streams, self.capacity, outcome)
        predicted = muted = None
        if len(inputs.slots):
            muted = stepping.muted_steps(inputs.slots, inputs.samples.times, inputs.times, streams)
            steps = stepping.step(inputs, streams, muted, run.widened)
            if inputs.late:
                inputs.late.remember(inputs.features, steps)
            targets = streams.targets(inputs.slots) if streams.policy.targets else None
            predicted = Predicted.of(inputs.samples, inputs.slots, steps, targets)
            outcome.predicted.append(predicted)
            streams.recency["sparse"][inputs.slots] = inputs.sparse
            if episodes:
                clock, after = self._file_clock, streams.policy.withdraw_after
                lapses = clock.lapses(predicted, after) if clock else []
                lapses = [e._replace(alone=_is_alone(e, predicted, streams)) for e in lapses]
                episodes.follow(predicted, muted, lapses, inputs.markers)
            streams.hearing.hear(predicted, now)
        elif episodes:
            for marker in inputs.markers:
                episodes.mark_stale(marker)
        if episodes and (summaries := summaries_of(predicted, muted, inputs.markers, streams)):
            outcome.summaries.append(summaries)
        for number in run.widened:
            streams.widen(number)

    def _report_silence(self, slots: Ints, episodes: Episodes, now: float) -> None:
        streams, hearing = self.streams, self.streams.hearing
        missed = ~(streams.facts["silent"] | streams.facts["retired"])[slots]
        # One that its verdict speaks for is missed only if its asset's rows go on without it.
        missed &= ~streams.facts["spoken_for"][slots] | (streams.recency["missed"][slots] > 0)
        overdue = hearing.overdue(slots[missed & ~streams.recency["sparse"][slots]])
        if not len(overdue):
            return
        muted = streams.mutes.at(overdue, now)
        hearing.excuse(overdue[muted], now)
        history = hearing.died_in_history(overdue, slots, streams.policy.withdraw_after, now)
        for slot in self._some(overdue[history]):
            episodes.retire(slot, self._moment(slot, now), ENDED)
        for slot in self._some(overdue[~muted & ~history]):
            last, quiet = hearing.last_believed(slot, now), hearing.timers["quiet"].item(slot)
            episodes.fall_silent(slot, last, self._moment(slot, now), quiet)

    def _withdraw_from_ended(self, episodes: Episodes, now: float) -> None:
        streams, after = self.streams, self.streams.policy.withdraw_after
        slots = np.flatnonzero(streams.facts["open"])
        retired = streams.facts["retired"][slots] & streams.hearing.stopped(slots)
        for slot in self._some(slots[retired]):
            episodes.retire(slot, self._moment(slot, now), ENDED)
        # No sample will end the episodes of a stream that has nothing more to report.
        idle = ~retired & streams.recency["sparse"][slots] & streams.hearing.stopped(slots)
        for slot in self._some(slots[idle]):
            quiet = streams.hearing.timers["quiet"].item(slot)
            episodes.give_up(slot, self._moment(slot, now), quiet)
        for slot in self._some(slots[~retired & ~idle & streams.hearing.ended(slots, after, now)]):
            episodes.give_up(slot, self._moment(slot, now), after)

    def _end_mutes(self, outcome: Outcome, now: float) -> None:
        if self.mutes:
            self.set_mutes(self.mutes_as_of(self.mutes, now), outcome)

    def _moment(self, slot: int, now: float) -> Moment:
        """For a decision that no sample caused: the newest sample, at the wall clock's time."""
        last = self.streams.hearing.latest or self.streams.hearing.last_heard(slot)
        return last._replace(time=int(now * 1e6))

    def _some(self, slots: Ints) -> list[int]:
        """In the order of their names, which a restore does not change."""
        return sorted(slots[:_MOST_AT_ONCE].tolist(), key=lambda slot: self.streams.at[slot].name)


def _is_alone(lapse: Lapse, predicted: Predicted, streams: Streams) -> bool:
    """Whether a stream of a file is missed by itself: a sibling has had a sample since its last."""
    if not streams.facts["spoken_for"][lapse.slot]:
        return True
    siblings, rows = streams.slots_of(streams.at[lapse.slot].asset.name), slice(lapse.row)
    times = predicted.samples.times[rows][np.isin(predicted.slots[rows], siblings)]
    return bool(np.append(times, streams.recency["time"][siblings]).max() > lapse.last.time)
