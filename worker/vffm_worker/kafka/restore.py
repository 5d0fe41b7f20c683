"""Brings a newly assigned partition back to where its last owner left it."""

import logging
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from threading import Event
from time import monotonic

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from vffm_worker.kafka import clients, intents, offsets
from vffm_worker.kafka.alerts_topic import AlertsTopic
from vffm_worker.kafka.reading import Report, explained, state_reader
from vffm_worker.kafka.state_log import StateLog, outline
from vffm_worker.kafka.topics import Topology, repartition_needed
from vffm_worker.monitoring import Monitor
from vffm_worker.monitoring.ledger import Ledger
from vffm_worker.monitoring.logs import log
from vffm_worker.settings import Settings
from vffm_worker.storage import stored
from vffm_worker.storage.recovery import Recovered, recover
from vffm_worker.storage.stored import Position

_AT_ONCE = 2
"""One replays while another reads. More would only hold more logs in memory."""
_RETRY_SECONDS = 1.0
_READING = 0.8
"""The share of a restore's progress that reading its log stands for."""


@dataclass(frozen=True, slots=True)
class Restored:
    recovered: Recovered
    ledger: Ledger
    position: Position
    """Where to read from."""
    skipped: int
    """Input records that an operator moved the group past."""
    damaged: int
    """Stored records that could not be used; a log that is gone counts as one."""
    intent: bytes | None = None
    """What the last owner said that it had in hand."""


class Restorer:
    """Runs restores on threads, so that the partitions that are already running go on."""

    def __init__(
        self, settings: Settings, topology: Topology, admin: AdminClient, monitor: Monitor
    ) -> None:
        self._restore = partial(restore, settings, topology, admin)
        self._monitor = monitor
        self._threads = ThreadPoolExecutor(_AT_ONCE, "restore")
        self._running: dict[int, tuple[Future[Restored], Event]] = {}
        self._progress: dict[int, float] = {}

    def __len__(self) -> int:
        return len(self._running)

    def start(self, number: int) -> None:
        self.cancel(number)
        cancelled = Event()
        self._progress[number] = 0.0
        self._monitor.restoring(number, 0.0)
        self._running[number] = self._threads.submit(self._persist, number, cancelled), cancelled

    def cancel(self, number: int) -> None:
        if running := self._running.pop(number, None):
            running[1].set()

    def collect(self) -> dict[int, Restored]:
        """The restores that have ended; raises what one of them raised."""
        for number in self._running:
            self._monitor.restoring(number, self._progress[number])
        done = [number for number, (future, _) in self._running.items() if future.done()]
        return {number: self._running.pop(number)[0].result() for number in done}

    def close(self) -> None:
        for number in list(self._running):
            self.cancel(number)
        self._threads.shutdown(cancel_futures=True)

    def _persist(self, number: int, cancelled: Event) -> Restored:
        def report(progress: float) -> None:
            if cancelled.is_set():
                raise CancelledError
            self._progress[number] = progress

        while True:
            report(0.0)
            try:
                return self._restore(number, report)
            except KafkaException as error:
                clients.note_retry(error, partition=number)
            except Exception as error:
                error.add_note(f"while restoring partition {number} of the state topic")
                raise
            cancelled.wait(_RETRY_SECONDS)


def restore(
    settings: Settings, topology: Topology, admin: AdminClient, number: int, report: Report
) -> Restored:
    """Blocks, so it runs beside the loop. Raises RunError, or KafkaException if worth retrying."""
    topics, began = settings.topics, monotonic()

    def or_first(offset: int, topic: str) -> int:
        return offset if offset >= 0 else offsets.find(admin, (topic, number), "first")

    with closing(state_reader(settings)) as reader, explained(settings):
        state = StateLog(settings, admin, reader)
        records, _, group, group_forwarded = state.read(number, lambda p: report(_READING * p))
        # Whoever commits an offset in the repartition topic writes a head with it.
        lost = group_forwarded >= 0 and stored.HEAD not in records
        intent = records.get(intents.KEY)
        ledger = Ledger(records)
        alerts = AlertsTopic(settings, admin, lambda _: report(_READING))
        recovered = recover(
            records, settings.policy, published=alerts.since, horizon=alerts.horizon
        )
        laid_out = recovered.position or _neighbour(state, number, lambda _: report(_READING))
    if laid_out and laid_out.partition_count != topology.partition_count:
        raise repartition_needed(
            topics, laid_out.partition_count, topology.partition_count, "the state"
        )
    if lost:
        message = f"{topics.state} has lost this partition's models; its streams warm up again"
        log(logging.ERROR, "state_missing", message, partition=number)
    for key, reason in recovered.set_aside.items():
        message = "a stored record is unreadable; it is kept aside, and the rest goes on without it"
        name = key.decode(errors="backslashreplace")
        log(logging.ERROR, "state_damaged", message, partition=number, key=name, reason=reason)

    inputs = topics.samples, topics.repartition
    samples_id, repartition_id = (topology.ids.get(topic, "") for topic in inputs)
    was = recovered.position
    kept = was.offset if was and (was.topic, was.topic_id) == (topics.samples, samples_id) else -1
    if was and was.offset >= 0 and kept < 0:
        message = "the input is not the topic that the models learned from; they carry on with it"
        log(logging.WARNING, "input_replaced", message, partition=number, was=was.topic)
    offset = or_first(_reconcile(kept, group, number), topics.samples)
    same_topic = was and was.forwarded_topic_id == repartition_id
    forwarded = was.forwarded_offset if was and same_topic else group_forwarded
    forwarded = or_first(forwarded, topics.repartition)

    streams, seconds = len(recovered.partition.streams), round(monotonic() - began, 2)
    details = {"partition": number, "streams": streams, "offset": offset, "seconds": seconds}
    log(logging.INFO, "restored", "partition restored", **details)
    count = topology.partition_count
    position = Position(topics.samples, samples_id, count, offset, forwarded, repartition_id)
    skipped = offset - kept if kept >= 0 else 0
    damaged = len(recovered.damaged) + lost
    return Restored(recovered, ledger, position, skipped, damaged, intent)


def _neighbour(state: StateLog, number: int, report: Report) -> Position | None:
    """Another partition's position. One with no state may be new, its streams living elsewhere."""
    others = (state.read(other, report, value_of=outline) for other in range(number))
    return next((other.position for other in others if other.position), None)


def _reconcile(kept: int, group: int, number: int) -> int:
    """The input offset to go on from, given the state's and the group's."""
    where = {"partition": number, "state_offset": kept, "group_offset": group}
    if kept < 0 or group == kept:
        return group
    if group < 0:
        message = "the group has no offset; going on from the state's"
        log(logging.INFO, "offsets_expired", message, **where)
    elif group > kept:
        message = f"the group's offset was moved forward; {group - kept} records are skipped"
        log(logging.WARNING, "offsets_moved_forward", message, **where)
    else:
        message = (
            "the group's offset was moved back, but the models have learned those samples; going "
            "on from the state's. To start afresh: stop the workers, move the offsets again, and "
            "run `vffm state reset --all`"
        )
        log(logging.WARNING, "offsets_moved_back", message, **where)
    return max(kept, group)
