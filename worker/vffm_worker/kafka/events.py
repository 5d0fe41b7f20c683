"""Follows the topic on which others announce planned work. Every worker reads all of it.

Each partition stores how far it has taken up the events, with the mutes that they gave. A backlog
of samples waits until the events have been read, so that it meets those that were meant for it.
"""

import logging
from collections import deque
from concurrent.futures import Future
from contextlib import closing
from math import inf
from time import monotonic
from typing import Any
from zoneinfo import ZoneInfo

from confluent_kafka import OFFSET_BEGINNING, KafkaError, KafkaException, Message, TopicPartition
from confluent_kafka.admin import AdminClient

from vffm_worker.errors import RunError
from vffm_worker.kafka import clients, offsets, topics
from vffm_worker.kafka.offsets import Place
from vffm_worker.kafka.reading import Report, extent, scan
from vffm_worker.kafka.topics import Topology
from vffm_worker.monitoring.logs import log
from vffm_worker.pipeline.mutes import Muting
from vffm_worker.settings import Settings
from vffm_worker.settings.events import muting_of
from vffm_worker.storage.replies import Announced

_KEPT = 10_000
_ASK_EVERY, _FRESH, _PATIENCE = 0.5, 2.0, 10.0
"""Seconds: between questions about the topic's end; for which an answer holds; and for which
samples wait when there is none."""


class Events:
    def __init__(self, settings: Settings, topology: Topology, admin: AdminClient) -> None:
        assert settings.topics.events
        self._topic, self._admin, self._zone = (
            settings.topics.events,
            admin,
            settings.input.timezone,
        )
        self.topic_id = topology.ids.get(self._topic, "")
        self.latest: deque[Announced] = deque(maxlen=_KEPT)
        self.count = 0
        """Of all that have been read."""
        self._read = {(self._topic, number): 0 for number in range(topology.event_partitions)}
        self._ends: dict[Place, Future[Any]] = {}
        self._asked_at = self._complete_at = -inf
        self._waiting_since = inf
        self._consumer = clients.consumer(settings, {"auto.offset.reset": "earliest"})
        self._consumer.assign([TopicPartition(*place, OFFSET_BEGINNING) for place in self._read])

    def poll(self) -> bool:
        """Whether samples may be learned now. They do not wait for ever for a broken topic."""
        for record in self._consumer.consume(clients.RECORDS_IN_A_POLL, 0):
            self._take(record)
        self._check_ends(now := monotonic())
        if now < self._complete_at + _FRESH:
            self._waiting_since = inf
            return True
        if -inf < self._waiting_since < now - _PATIENCE:
            self._waiting_since = -inf
            message = f"cannot read to the end of {self._topic}; going on without its latest events"
            log(logging.ERROR, "events_unread", message)
        self._waiting_since = min(self._waiting_since, now)
        return self._waiting_since == -inf

    def close(self) -> None:
        self._consumer.close()

    def _take(self, record: Message) -> None:
        number, offset = record.partition() or 0, record.offset() or 0
        if error := record.error():
            if error.code() == KafkaError._PARTITION_EOF:
                self._read[self._topic, number] = offset
            else:
                log(logging.WARNING, "consume_failed", error.str(), topic=self._topic)
            return
        self._read[self._topic, number], self.count = offset + 1, self.count + 1
        self.latest.append(Announced(number, offset, _muting_in(record, self._zone)))

    def _check_ends(self, now: float) -> None:
        if not self._ends:
            if now >= self._asked_at + _ASK_EVERY:
                self._asked_at = now
                self._ends = offsets.ask(self._admin, self._read, "committed end")
        elif all(answer.done() for answer in self._ends.values()):
            try:
                if all(offsets.offset_in(end) <= self._read[at] for at, end in self._ends.items()):
                    self._complete_at, self._ends = self._asked_at, {}
            except KafkaException as error:
                self._ends = {}
                offsets.find_leaders(self._admin, [self._topic], clients.cause(error))


def announced(
    settings: Settings, admin: AdminClient, report: Report
) -> tuple[list[Muting], list[str]]:
    """All the events in the topic, and what is wrong with its other records."""
    topic, mutings, faults = settings.topics.events or "", [], []
    if not (description := topics.describe(admin, topic)):
        raise RunError(f"the topic {topic} does not exist")
    with closing(clients.consumer(settings)) as reader:
        for place in ((topic, number) for number in range(description.partition_count)):
            for record in scan(reader, place, extent(admin, place, "committed end"), report):
                if isinstance(found := _muting_in(record, settings.input.timezone), Muting):
                    mutings.append(found)
                else:
                    faults.append(f"partition {place[1]}, offset {record.offset()}: {found}")
    return mutings, faults


def _muting_in(record: Message, zone: ZoneInfo | None) -> Muting | str:
    try:
        return muting_of(record.value() or b"", record.timestamp()[1] / 1000, zone)
    except ValueError as fault:
        return str(fault)
