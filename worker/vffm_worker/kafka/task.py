"""One input partition, from the end of its restore until it is revoked or a commit fails."""

import logging
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from confluent_kafka import Message
from vffm_model import NewerFormatError, SnapshotError

from vffm_worker.errors import RunError
from vffm_worker.formats.packing import Packed, unpack
from vffm_worker.formats.rejects import Reason, Reject, Skip
from vffm_worker.formats.samples import Samples
from vffm_worker.formats.wire import Decoded
from vffm_worker.kafka.commands import Command
from vffm_worker.kafka.forwarding import (
    SCATTERED,
    Forwarded,
    Parcel,
    Shipment,
    by_home,
    split_by_key,
)
from vffm_worker.kafka.restore import Restored
from vffm_worker.kafka.source import Source
from vffm_worker.monitoring.logs import log
from vffm_worker.pipeline import Outcome
from vffm_worker.storage import stored
from vffm_worker.storage.stored import Record


@dataclass(slots=True)
class Work:
    """Everything that one task adds to a transaction."""

    outcome: Outcome
    skipped: Counter[Skip]
    shipments: list[Shipment] = field(default_factory=list)
    state: list[Record] = field(default_factory=list)


class Task:
    def __init__(self, number: int, restored: Restored) -> None:
        self.number = number
        self.pipeline = restored.recovered.partition
        self._journal = restored.recovered.journal
        self._position = restored.position
        self.samples = Source(restored.position.offset)
        self.forwarded = Source(restored.position.forwarded_offset)
        self._outcome = Outcome()

    def has_work(self, *, thorough: bool) -> bool:
        """Offsets that only markers have moved can wait for a thorough commit."""
        if self.samples.batch or self.forwarded.batch or self._outcome.changes:
            return True
        return thorough and any(s.offset != s.committed for s in (self.samples, self.forwarded))

    def listen(self, seconds: float, expire_after: float, now: float) -> None:
        self.pipeline.listen(seconds, expire_after, self._outcome, now)

    def process(self, decoded: Decoded, now: float) -> Work:
        """Learn both batches. Unless the work is then committed, this task must be dropped."""
        work, self._outcome = Work(self._outcome, decoded.skipped), Outcome()
        work.outcome.rejects += decoded.rejects
        self._take_in_forwarded(work, now)
        keyed = decoded.samples
        if self._position.partition_count > 1:
            # Even those at home here travel, so that they are sorted among their stream's others.
            keyed, scattered = split_by_key(keyed, self.samples.batch)
            homes = self._by_home(scattered).items()
            work.shipments += (Shipment(home, SCATTERED, part) for home, part in homes)
        self._deliver(keyed, work, now)

        self._position.offset = self.samples.offset
        self._position.forwarded_offset = self.forwarded.offset
        work.state = self._journal.record(work.outcome.changes, self._position, now)
        return work

    def mark_committed(self) -> None:
        self.samples.mark_committed()
        self.forwarded.mark_committed()

    def _by_home(self, samples: Samples) -> dict[int, Samples]:
        local = self.pipeline.streams.slot_of
        return by_home(samples, self.number, local, self._position.partition_count)

    def _deliver(self, samples: Samples, work: Work, now: float) -> None:
        for home, part in self._by_home(samples).items():
            if home == self.number:
                self.pipeline.process(part, work.outcome, now)
            else:
                work.shipments.append(Shipment(home, None, part))

    def _take_in_forwarded(self, work: Work, now: float) -> None:
        ordered: list[Packed] = []
        scattered: list[Packed] = []

        def deliver_gathered() -> None:
            if ordered:
                self._deliver(unpack(ordered), work, now)
            if scattered:
                samples = unpack(scattered)
                self._deliver(samples.take(np.argsort(samples.times, kind="stable")), work, now)
            del ordered[:], scattered[:]

        for record in self.forwarded.batch:
            content = self._open(record, work.outcome)
            if isinstance(content, Forwarded):
                (scattered if record.key() == SCATTERED else ordered).append(content.samples)
            elif content:
                deliver_gathered()
                self._obey(content, work.outcome, now)
        deliver_gathered()

    def _open(self, record: Message, outcome: Outcome) -> Forwarded | Command | None:
        try:
            return stored.read(record.value() or b"", Parcel).content
        except NewerFormatError as error:
            message = f"a newer vffm shares this group ({error}); upgrade this worker"
            raise RunError(message) from None
        except SnapshotError as error:
            detail = f"unreadable record in the repartition topic: {error}"
            where = self.number, record.offset() or 0, record.key(), record.value()
            outcome.rejects.append(Reject(*where, Reason.MALFORMED, detail, forwarded=True))
            return None

    def _obey(self, command: Command, outcome: Outcome, now: float) -> None:
        what = {"command": type(command).__name__.lower(), "stream": command.stream}
        try:
            command.apply(self.pipeline, self._journal, outcome, now)
        except SnapshotError as error:
            log(logging.ERROR, "command_refused", str(error), **what)
        else:
            log(logging.INFO, "command_obeyed", "an operator changed a stream", **what)
