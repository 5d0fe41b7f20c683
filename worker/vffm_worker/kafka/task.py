"""One input partition, from the end of its restore until it is revoked or a commit fails.

A batch is first read, which changes nothing and happens outside the transaction. It is then
processed, which changes the models.
"""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, groupby

import numpy as np
from confluent_kafka import Message
from vffm_model import NewerFormatError, SnapshotError

from vffm_worker.errors import RunError
from vffm_worker.formats.packing import Packed, unpack
from vffm_worker.formats.rejects import BadSampleError, Reason, Reject, Skip
from vffm_worker.formats.samples import Samples
from vffm_worker.formats.wire import Decoder, Record
from vffm_worker.groups import PackedSummaries, Summaries
from vffm_worker.kafka.batching import Source
from vffm_worker.kafka.dead_letters import Replay, Unread
from vffm_worker.kafka.events import Events
from vffm_worker.kafka.forwarding import (
    DEAD_LETTER,
    REPLAYED,
    SCATTERED,
    Dispatch,
    PackedNews,
    Report,
    Shipment,
    by_home,
    dispatches,
    open_parcel,
    reports,
    split_by_key,
)
from vffm_worker.kafka.intents import Intents
from vffm_worker.kafka.isolation import Isolation, Origin
from vffm_worker.kafka.restore import Restored
from vffm_worker.monitoring.logs import log
from vffm_worker.pipeline import Outcome
from vffm_worker.pipeline.commands import Command, CommandError, announce
from vffm_worker.pipeline.doubts import doubts
from vffm_worker.storage import stored
from vffm_worker.storage.replies import Queued

_DOUBT_FIRST, _DOUBT_EVERY = 10.0, 3600.0
"""Seconds of listening before settings that have no effect are logged, and then logged again."""


@dataclass(slots=True)
class Batch:
    """A task's next records, decoded."""

    samples: Samples
    """From the input."""
    arrivals: list[Shipment | Summaries | PackedNews | Queued]
    """From the repartition topic, in order."""
    rejects: list[Reject]
    skipped: Counter[Skip]
    replayed: dict[tuple[int, int], Record | None] = field(default_factory=dict)
    """The input places of the replayed dead letters among them, each with its record if whole."""

    @property
    def shipped(self) -> list[Samples]:
        return [each.samples for each in self.arrivals if isinstance(each, Shipment)]


@dataclass(slots=True)
class Work:
    """Everything that one task adds to a transaction."""

    outcome: Outcome
    shipments: list[Shipment] = field(default_factory=list)
    reports: list[Report] = field(default_factory=list)
    dispatches: list[Dispatch] = field(default_factory=list)
    state: list[stored.Record] = field(default_factory=list)


class Task:
    def __init__(self, restored: Restored, isolation: Isolation) -> None:
        self.number, self.isolation = isolation.number, isolation
        self.pipeline = restored.recovered.partition
        self.pipeline.streams.partition = self.number
        self.ledger = restored.ledger
        self._journal = restored.recovered.journal
        self._position = restored.position
        self.samples = Source(restored.position.offset)
        self.forwarded = Source(restored.position.forwarded_offset)
        self.sources = self.samples, self.forwarded
        isolation.drop_if_passed(self.sources)  # by another owner
        self.intents = Intents(restored.intent, restored.position, self.sources, isolation)
        self.learning: Origin | None = None
        """The input record in hand, while records are learned one by one."""
        self._outcome = Outcome(alerts=restored.recovered.owed)
        self._events_seen, self._listened, self._doubt_after = 0, 0.0, _DOUBT_FIRST

    def has_work(self, *, thorough: bool) -> bool:
        """Offsets that only markers have moved can wait for a thorough commit."""
        outcome = self._outcome
        if self.samples.batch or self.forwarded.batch or outcome.changes or outcome.alerts:
            return True
        if self.ledger.has_news or self._journal.queue.unwritten:
            return True
        return thorough and any(source.offset != source.committed for source in self.sources)

    def pass_over(self, source: Source, offsets: range, cause: str) -> None:
        """Go on after a batch that cannot be read. All that came before it must be committed."""
        detail = f"offsets {offsets[0]} to {offsets[-1]} are one batch that cannot be read: {cause}"
        where = self.number, offsets.start, None, None
        forwarded = source is self.forwarded
        self._outcome.rejects.append(Unread(*where, Reason.TOO_LARGE, detail, forwarded))
        source.fetched = offsets.stop

    def listen(self, seconds: float, unread: list[int], expire_after: float, now: float) -> None:
        """What comes by the `unread` input partitions is not listened for."""
        self.pipeline.streams.hearing.unread = unread
        self.pipeline.listen(seconds, expire_after, self._outcome, now)
        self._listened += seconds
        if self._listened > self._doubt_after:
            self._doubt_after = self._listened + _DOUBT_EVERY
            for doubt in doubts(self.pipeline.streams, whole=False):
                log(logging.WARNING, "setting_unused", doubt, partition=self.number)

    def hear(self, events: Events, now: float) -> None:
        """Take up the events that are new to this partition."""
        if self._events_seen == events.count:
            return
        self._events_seen, new = (
            events.count,
            self._journal.queue.unheard(events.latest, events.topic_id),
        )
        usable = [each.muting for each in new if not isinstance(each.muting, str)]
        if left := announce(usable, self.pipeline, self._outcome, now):
            message = f"{left} events found no room, as too many mutes are in force or planned"
            log(logging.ERROR, "event_refused", message, partition=self.number)
        for number, offset, fault in new if self.number == 0 else ():  # once, not by every task
            if isinstance(fault, str):
                message = f"a record is not an event: {fault}"
                log(logging.ERROR, "event_refused", message, partition=number, offset=offset)

    def read(self, decoder: Decoder) -> Batch:
        """Raises RegistryUnavailableError, after which the same records can be read again."""
        while True:
            batch = self._decode(decoder)
            load = sum(map(self.pipeline.load, (batch.samples, *batch.shipped)))
            if load <= 1 or all(len(source.batch) <= 1 for source in self.sources):
                return batch
            # Small records may ask for far more work than their size shows. The rest of them wait.
            for source in self.sources:
                source.batch = source.batch[: max(int(len(source.batch) / load), 1)]

    def _decode(self, decoder: Decoder) -> Batch:
        records, condemned = self.samples.batch, []
        if self.isolation.condemned:
            verdicts = [(record, self._verdict(record, forwarded=False)) for record in records]
            records = [record for record, error in verdicts if not error]
            condemned = [
                self._rejected(r, error, forwarded=False) for r, error in verdicts if error
            ]
        decoded = decoder.decode(records, self.number)
        batch = Batch(decoded.samples, [], condemned + decoded.rejects, decoded.skipped)
        self._read_forwarded(decoder, batch)
        return batch

    def process(self, batch: Batch, now: float) -> Work:
        """Learn the batch. Unless the work is then committed, this task must be dropped."""
        work, self._outcome = Work(self._outcome), Outcome()
        work.outcome.rejects += batch.rejects
        for arrival in batch.arrivals:
            if isinstance(arrival, Shipment):
                self._deliver(arrival.samples, work, now, arrival.key)
            elif isinstance(arrival, Summaries):
                work.outcome.summaries.append(arrival)
            elif isinstance(arrival, PackedNews):
                self.pipeline.tell(arrival.unpacked(), work.outcome)
            else:
                self._report(work, now)
                self._obey(arrival, work.outcome, now)
        keyed = batch.samples
        if self._position.partition_count > 1:
            # Even those at home here travel, so that they are sorted among their stream's others.
            keyed, scattered = split_by_key(keyed, self.samples.batch)
            homes = self._by_home(scattered).items()
            work.shipments += (Shipment(home, SCATTERED, part) for home, part in homes)
        self._deliver(keyed, work, now)
        self._report(work, now)
        if work.outcome.rejects:
            self._join_rejects(batch, work.outcome)

        self._position.offset = self.samples.offset
        self._position.forwarded_offset = self.forwarded.offset
        work.state = self._journal.record(work.outcome.changes, self._position, now)
        work.state += self.ledger.take(now)
        return work

    def originals(self, batch: Batch) -> dict[tuple[int, int], Record | None]:
        """The input records that are at hand, by their places."""
        own = {(self.number, record.offset() or 0): record for record in self.samples.batch}
        return {**own, **batch.replayed}

    def rehearse(self, batch: Batch, now: float) -> Iterator[list[Origin]]:
        """Learn what was forwarded, naming its input records first. Then drop this task."""
        samples = Samples.join(batch.shipped)
        rows: dict[Origin, list[int]] = {}
        for row, place in enumerate(_origins(samples)):
            rows.setdefault(Origin(*place), []).append(row)
        for group in self.intents.rehearsal(list(rows)):
            yield group
            taken = np.sort([row for origin in group for row in rows[origin]])
            self.pipeline.process(samples.take(taken), Outcome(), now)

    def mark_committed(self, work: Work) -> None:
        self.intents.note_commit()
        for source in self.sources:
            source.mark_committed()
        learned = bool(work.outcome.predicted or work.shipments)
        self.isolation.note_success(self.sources, learned=learned)

    def _read_forwarded(self, decoder: Decoder, batch: Batch) -> None:
        """Parcels between two commands are merged by their key: a step costs much, a row little."""
        gathered: dict[bytes | None, list[Packed]] = {}
        replays: list[Replay] = []
        summaries: list[PackedSummaries] = []

        def flush() -> None:
            for key, pieces in gathered.items():
                samples = unpack(pieces)
                if key == SCATTERED:
                    samples = samples.take(np.argsort(samples.times, kind="stable"))
                elif key == REPLAYED:
                    batch.replayed.update(dict.fromkeys(_origins(samples)))
                batch.arrivals.append(Shipment(self.number, key, samples))
            if replays:
                samples = _decode_replays(replays, decoder, batch)
                batch.arrivals.append(Shipment(self.number, REPLAYED, samples))
            if summaries:
                batch.arrivals.append(Summaries.unpacked(summaries))
            gathered.clear()
            summaries.clear()
            replays.clear()

        for record in self.forwarded.batch:
            content = self._open(record, batch)
            if isinstance(content, Packed):
                gathered.setdefault(record.key(), []).append(content)
            elif isinstance(content, Replay):
                replays.append(content)
            elif isinstance(content, PackedSummaries):
                summaries.append(content)
            elif isinstance(content, PackedNews):
                batch.arrivals.append(content)
            elif content:
                flush()
                batch.arrivals.append(Queued(record.offset() or 0, record.key(), content))
        flush()

    def _open(
        self, record: Message, batch: Batch
    ) -> Packed | PackedSummaries | PackedNews | Replay | Command | None:
        """A record of the repartition topic, or None if it has been rejected."""
        data = record.value() or b""
        content: Packed | PackedSummaries | PackedNews | Replay | Command | None = None
        try:
            content = Replay.from_bytes(data) if record.key() == DEAD_LETTER else open_parcel(data)
            error = self._verdict(record, forwarded=True)
        except NewerFormatError as newer:
            raise _outdated(newer) from None
        except SnapshotError as damage:
            detail = f"unreadable record in the repartition topic: {damage}"
            error = BadSampleError(Reason.MALFORMED, detail)
        if not error:
            return content
        if isinstance(content, Packed):
            samples = unpack([content])
            self._reject(samples, range(len(samples)), error, Outcome(rejects=batch.rejects))
        elif isinstance(content, Replay):
            batch.replayed[content.origin] = content
            why = error.reason, error.detail
            sample = content.context.sample
            batch.rejects.append(Reject(*content.origin, *content.content, *why, sample=sample))
        else:
            batch.rejects.append(self._rejected(record, error, forwarded=True))
        return None

    def _by_home(self, samples: Samples) -> dict[int, Samples]:
        local = self.pipeline.streams.assets.number_of
        return by_home(samples, self.number, local, self._position.partition_count)

    def _deliver(self, samples: Samples, work: Work, now: float, key: bytes | None = None) -> None:
        for home, part in self._by_home(samples).items():
            if home != self.number:
                work.shipments.append(Shipment(home, REPLAYED if key == REPLAYED else None, part))
            elif self.isolation.record_by_record or self.isolation.condemned:
                self._learn_record_by_record(part, work.outcome, now)
            else:
                self.pipeline.process(part, work.outcome, now)

    def _report(self, work: Work, now: float) -> None:
        """Take the summaries so far to their groups' homes, and their news to its members."""
        given, work.outcome.summaries = work.outcome.summaries, []
        for summaries in given:
            for report in reports(summaries, self._position.partition_count):
                if report.home == self.number:
                    self.pipeline.gather(report.summaries, work.outcome, now)
                else:
                    work.reports.append(report)
        found, work.outcome.news = work.outcome.news, []
        for news in found:
            work.dispatches += dispatches(news, self._position.partition_count)

    def _learn_record_by_record(self, samples: Samples, outcome: Outcome, now: float) -> None:
        """Slower, with the same results: none depends on how samples fall into batches."""
        for place, run in groupby(enumerate(_origins(samples)), key=lambda item: item[1]):
            rows, origin = [row for row, _ in run], Origin(*place)
            if reason := self.isolation.condemned.get(origin):
                self._reject(samples, rows, BadSampleError(Reason.UNPROCESSABLE, reason), outcome)
            else:
                self.learning = origin
                self.pipeline.process(samples.take(np.array(rows)), outcome, now)
                self.learning = None

    def _obey(self, queued: Queued, outcome: Outcome, now: float) -> None:
        what = {"command": str(queued.command), "partition": self.number}
        topic_id = self._position.forwarded_topic_id
        try:
            streams = self._journal.queue.obey(queued, topic_id, self.pipeline, outcome, now)
        except NewerFormatError as error:
            raise _outdated(error) from None
        except CommandError as error:
            log(logging.ERROR, "command_refused", str(error), **what)
        else:
            if streams is not None:
                message = "an operator gave a command"
                log(logging.INFO, "command_obeyed", message, **what, streams=streams)

    def _reject(
        self, samples: Samples, rows: Iterable[int], error: BadSampleError, outcome: Outcome
    ) -> None:
        for row in rows:
            outcome.reject(
                samples.row(row), error, several=bool(self.pipeline.streams.policy.targets)
            )

    def _join_rejects(self, batch: Batch, outcome: Outcome) -> None:
        """A record that is at hand, and was refused whole for its work, is one dead letter."""
        refused: dict[tuple[int, int], list[Reject]] = {}
        for each in outcome.rejects:
            if each.sample and each.reason is Reason.TOO_LARGE:
                refused.setdefault((each.partition, each.offset), []).append(each)
        if not refused:
            return
        rows = Counter(chain.from_iterable(map(_origins, [batch.samples, *batch.shipped])))
        originals, joined, letters = self.originals(batch), set[int](), []
        for place, rejects in refused.items():
            if (record := originals.get(place)) is not None and len(rejects) == rows[place]:
                joined.update(map(id, rejects))
                key, value = record.key(), record.value()
                letters.append(Reject(*place, key, value, Reason.TOO_LARGE, rejects[0].detail))
        outcome.rejects = [each for each in outcome.rejects if id(each) not in joined] + letters

    def _verdict(self, record: Message, *, forwarded: bool) -> BadSampleError | None:
        reason = self.isolation.condemned.get(Origin(self.number, record.offset() or 0, forwarded))
        return BadSampleError(Reason.UNPROCESSABLE, reason) if reason else None

    def _rejected(self, record: Message, error: BadSampleError, *, forwarded: bool) -> Reject:
        where = self.number, record.offset() or 0, record.key(), record.value()
        return Reject(*where, error.reason, error.detail, forwarded=forwarded)


def _decode_replays(replays: list[Replay], decoder: Decoder, batch: Batch) -> Samples:
    parts = []
    runs = groupby(replays, key=lambda each: (each.origin[0], each.context.sample is None))
    for (partition, are_whole), grouped in runs:
        run = list(grouped)
        batch.replayed.update((each.origin, each if are_whole else None) for each in run)
        if are_whole:
            decoded = decoder.decode(run, partition)
            batch.rejects += decoded.rejects
            batch.skipped += decoded.skipped
            parts.append(decoded.samples)
        else:
            parts.append(Samples.of([r.context.sample for r in run if r.context.sample]))
    return Samples.join(parts)


def _outdated(error: NewerFormatError) -> RunError:
    return RunError(f"a newer vffm shares this group ({error}); upgrade this worker")


def _origins(samples: Samples) -> Iterator[tuple[int, int]]:
    return zip(samples.partitions.tolist(), samples.offsets.tolist(), strict=True)
