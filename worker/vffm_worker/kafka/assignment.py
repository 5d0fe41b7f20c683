"""The partitions that this worker owns: joining the group, restoring, and reading.

The group hands out input partitions. One is read only once its state is restored, from the offset
that the state names, together with the repartition topic's partition of the same number. No
transaction is open during a poll, so giving a partition up is just forgetting it.
"""

import logging
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from functools import partial
from itertools import compress, count, groupby
from time import monotonic
from typing import NamedTuple

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition
from confluent_kafka.admin import AdminClient

from vffm_worker.errors import RunError
from vffm_worker.kafka import clients, offsets, topics
from vffm_worker.kafka.batching import Source, has_enough, is_overfull
from vffm_worker.kafka.fetching import Fetcher
from vffm_worker.kafka.isolation import Isolation
from vffm_worker.kafka.offsets import Place
from vffm_worker.kafka.restore import Restorer
from vffm_worker.kafka.task import Task
from vffm_worker.kafka.topics import Topology
from vffm_worker.kafka.unreadable import BatchEnds
from vffm_worker.monitoring import Monitor
from vffm_worker.monitoring.logs import log
from vffm_worker.settings import Settings

_BLOCKED_SECONDS = 0.1
"""A rest that is renewed at each poll, for as long as the source is blocked."""


class _Unreadable(NamedTuple):
    first: int
    end: Future[int]
    cause: str


class Assignment:
    def __init__(
        self, settings: Settings, topology: Topology, admin: AdminClient, monitor: Monitor
    ) -> None:
        self._settings, self._topology = settings, topology
        self._admin, self._monitor = admin, monitor
        self._restorer = Restorer(settings, topology, admin, monitor)
        self._isolations = [Isolation(number) for number in range(topology.partition_count)]
        self.tasks: dict[int, Task] = {}
        self.sources: dict[Place, Source] = {}
        self.group: object = None
        """What proves to the broker that these partitions are still ours."""
        self._out_of_range: set[Place] = set()
        self._unreadable: dict[Place, _Unreadable] = {}
        self._batch_ends = BatchEnds(settings)
        self._consumer = clients.consumer(settings)
        self._fetcher = Fetcher(settings, self._consumer, self.sources)
        self._consumer.subscribe(
            [settings.topics.samples],
            on_assign=self._on_assign,
            on_revoke=partial(self._on_revoke, "revoked"),
            on_lost=partial(self._on_revoke, "lost"),
        )

    def poll(self, seconds: float) -> None:
        """Start restored partitions, and hand each task the records that have come for it."""
        self._start_restored()
        self._mend_offsets()
        self._pass_unreadable()
        self._rest_blocked()
        self._wake_rested()
        # Taken before the poll, which hears of every partition lost by then: never too new.
        self.group = self._consumer.consumer_group_metadata()
        # With enough to do, poll only to stay in the group.
        busy, overfull = has_enough(self.tasks.values()), is_overfull(self.tasks.values())
        messages = self._consumer.consume(1, 0) if busy else self._fetcher.fetch(seconds)
        for place, run in _runs(messages):
            source = self.sources.get(place)
            if error := run[0].error():
                self._on_event(place, run[0].offset() or 0, error)
            elif source and source.waiting and busy and overfull:
                self._seek(place)
            elif source:
                source.add(run)

    def offsets(self, tasks: Iterable[Task]) -> list[TopicPartition]:
        places = (place for task in tasks for place in self._places(task.number))
        return [TopicPartition(*place, self.sources[place].offset) for place in places]

    def restart(self, task: Task) -> None:
        """Its memory is ahead of what was committed. There is no rollback: restore it."""
        self._stop(task.number)
        self._restorer.start(task.number)

    def rest(self, task: Task, seconds: float) -> None:
        """Its next records cannot be decoded now. Leave them for a while."""
        self._rest(task, task.samples if task.samples.batch else task.forwarded, seconds)

    def close(self) -> None:
        self._batch_ends.close()
        self._consumer.close()
        self._fetcher.close()
        self._restorer.close()

    def _seek(self, place: Place) -> None:
        """Forget what the client has fetched, and go on from the source's next offset."""
        self._fetcher.unassign([place])
        self.sources[place].rests_until = None
        self._fetcher.assign([place])

    def _rest(self, task: Task, source: Source, seconds: float) -> None:
        if not source.rests_until:  # librdkafka takes even an empty call as a rebalance's answer.
            self._fetcher.unassign([self._places(task.number)[task.sources.index(source)]])
        source.rests_until = monotonic() + seconds
        source.choose_batch(0)

    def _rest_blocked(self) -> None:
        """Else they count as enough to do, and each poll brings all partitions just one record."""
        for task in self.tasks.values():
            for source in task.isolation.blocked(task.sources):
                self._rest(task, source, _BLOCKED_SECONDS)

    def _wake_rested(self) -> None:
        for place, source in self.sources.items():
            if source.rests_until and source.rests_until < monotonic():
                self._seek(place)

    def _on_assign(self, consumer: Consumer, assigned: list[TopicPartition]) -> None:
        consumer.incremental_assign([])
        numbers = sorted(each.partition for each in assigned)
        for number in numbers:
            # A partition added just now has no state to restore; the survey will stop the worker.
            if number < self._topology.partition_count:
                self._restorer.start(number)
        self._monitor.joined(True)
        log(
            logging.INFO if numbers else logging.DEBUG,
            "assigned",
            "partitions assigned",
            partitions=numbers,
        )

    def _on_revoke(self, how: str, consumer: Consumer, revoked: list[TopicPartition]) -> None:
        numbers = sorted(each.partition for each in revoked)
        self._fetcher.unassign(p for n in numbers if n in self.tasks for p in self._places(n))
        for number in numbers:
            self._restorer.cancel(number)
            self._forget(number)
            self._monitor.released(number)
        self._monitor.joined(how != "lost")
        log(
            logging.WARNING if how == "lost" else logging.INFO,
            how,
            f"partitions {how}",
            partitions=numbers,
        )

    def _start_restored(self) -> None:
        for number, restored in self._restorer.collect().items():
            task = self.tasks[number] = Task(restored, self._isolations[number])
            self.sources.update(zip(self._places(number), task.sources, strict=True))
            self._fetcher.assign(self._places(number))
            self._monitor.running(number, task.pipeline, restored.damaged, task.ledger)
            self._monitor.missed("moved", restored.skipped)
        capacity = self._settings.limits.shared_among(max(len(self.tasks) + len(self._restorer), 1))
        for task in self.tasks.values():
            task.pipeline.capacity = capacity

    def _stop(self, number: int) -> None:
        self._fetcher.unassign(self._places(number))
        self._forget(number)

    def _forget(self, number: int) -> None:
        if self.tasks.pop(number, None):
            for place in self._places(number):
                del self.sources[place]
                self._out_of_range.discard(place)
                self._unreadable.pop(place, None)

    def _places(self, number: int) -> tuple[Place, Place]:
        return (self._settings.topics.samples, number), (self._settings.topics.repartition, number)

    def _on_event(self, place: Place, offset: int, error: KafkaError) -> None:
        source = self.sources.get(place)
        if error.code() == KafkaError._PARTITION_EOF:
            if source:
                source.fetched = max(source.fetched, offset)
        elif error.code() == KafkaError._AUTO_OFFSET_RESET:
            if source:
                self._out_of_range.add(place)
        elif error.code() == KafkaError._BAD_COMPRESSION:
            if source and place not in self._unreadable:
                end = self._batch_ends.find(place, offset)
                self._unreadable[place] = _Unreadable(offset, end, error.str())
        elif error.code() == KafkaError.INCONSISTENT_GROUP_PROTOCOL:
            message = (
                "waiting to join: a vffm command is changing the state. If this lasts, another "
                "program has the group; change VFFM_APPLICATION_ID"
            )
            log(logging.WARNING, "group_locked", message)
        elif error.fatal() or error.code() == KafkaError._FATAL:
            raise RunError(f"the consumer cannot go on: {error.str()}")
        else:
            clients.raise_if_lasting(error)
            log(logging.WARNING, "consume_failed", error.str(), code=error.name())

    def _pass_unreadable(self) -> None:
        """If a search fails, the client's next complaint about the batch starts another."""
        for place, (first, end, cause) in list(self._unreadable.items()):
            source = self.sources[place]
            if source.waiting or not end.done():
                continue
            del self._unreadable[place]
            where = {"topic": place[0], "partition": place[1], "offset": first}
            try:
                batch = range(max(first, source.fetched), end.result())
            except KafkaException as error:
                message = f"cannot get past an unreadable batch: {clients.cause(error).str()}"
                log(logging.WARNING, "consume_failed", message, **where)
                continue
            if batch:
                message = (
                    "a compressed batch is damaged or expands too far, and becomes a dead letter; "
                    "have its producer send smaller ones, or raise kafka.receive_message_max_bytes"
                )
                log(logging.ERROR, "batch_unreadable", message, **where, records=len(batch))
                self.tasks[place[1]].pass_over(source, batch, cause)
                self._seek(place)

    def _mend_offsets(self) -> None:
        """Go on where the log does, when the next offset to read is no longer in it."""
        for place in list(self._out_of_range):
            try:
                first, end = (offsets.find(self._admin, place, edge) for edge in ("first", "end"))
                (answer,) = topics.ask_to_describe(self._admin, [place[0]]).values()
                found = topics.description_in(answer)
            except KafkaException:
                return
            if not found:
                return
            self._topology.check(place[0], found, self._settings.topics)
            source = self.sources[place]
            where = {"topic": place[0], "partition": place[1], "offset": source.fetched}
            if (missed := first - source.fetched) > 0:
                message = f"{missed} records were deleted before they were read"
                log(logging.ERROR, "input_missed", message, **where)
                self._monitor.missed("retention", missed)
            elif source.fetched > end:
                message = f"the broker has lost records that were already read; going on from {end}"
                log(logging.ERROR, "input_truncated", message, **where)
            source.fetched = min(max(source.fetched, first), end)
            self._seek(place)
            self._out_of_range.remove(place)


def _runs(messages: list[Message]) -> Iterator[tuple[Place, list[Message]]]:
    """Consecutive records of one partition, or one event. No Python runs for each record."""
    for topic, of_topic in groupby(messages, Message.topic):
        for number, of_partition in groupby(of_topic, Message.partition):
            place, run, start = (topic or "", number or 0), list(of_partition), 0
            for event in compress(count(), map(Message.error, run)):
                if event > start:
                    yield place, run[start:event]
                yield place, [run[event]]
                start = event + 1
            if start < len(run):
                yield place, run[start:]
