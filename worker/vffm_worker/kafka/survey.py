"""Asks the cluster once a second, without blocking, about the topics and the group's offsets."""

import logging
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass
from time import monotonic
from typing import Any

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient

from vffm_worker.errors import RunError
from vffm_worker.kafka import clients, offsets, topics
from vffm_worker.kafka.offsets import Place
from vffm_worker.kafka.progress import Answers, Offsets
from vffm_worker.kafka.topics import Topology
from vffm_worker.monitoring.logs import log
from vffm_worker.settings import Settings

_PERIOD = 1.0
_ROUNDS_ABSENT = 3
"""Before a topic counts as deleted: one broker's metadata may be out of date."""
_WARNING_SECONDS = 30.0


@dataclass(frozen=True, slots=True)
class _Requests:
    asked_at: float
    topics: dict[str, Future[Any]]
    group: Future[Offsets]
    ends: dict[Place, Future[Any]]
    readable: dict[Place, Future[Any]]

    def answered(self) -> bool:
        asked = (self.group, *self.topics.values(), *self.ends.values(), *self.readable.values())
        return all(future.done() for future in asked)


class Survey:
    def __init__(self, settings: Settings, topology: Topology, admin: AdminClient) -> None:
        self._settings, self._topology, self._admin = settings, topology, admin
        names = settings.topics.samples, settings.topics.repartition
        self._places = [(name, n) for name in names for n in range(topology.partition_count)]
        self._group = _GroupOffsets(settings, self._places)
        self._requests: _Requests | None = None
        self._next_at = 0.0
        self._absent: Counter[str] = Counter()
        self._warn_at = monotonic() + _WARNING_SECONDS

    def poll(self) -> Answers | None:
        """New answers, if there are any. Raises RunError if a topic is not what it was."""
        self._admin.poll(0)
        if self._requests is None and monotonic() >= self._next_at:
            self._requests, self._next_at = self._ask(), monotonic() + _PERIOD
        if self._requests is None or not self._requests.answered():
            return None
        requests, self._requests = self._requests, None
        try:
            self._check_topics(requests.topics)
            answers = Answers(
                requests.asked_at,
                requests.group.result(),
                _offsets(requests.ends),
                _offsets(requests.readable),
            )
        except KafkaException as failure:
            error = clients.cause(failure)
        else:
            self._warn_at = monotonic() + _WARNING_SECONDS
            return answers
        self._note_failure(error)
        return None

    def close(self) -> None:
        self._group.close()

    def _ask(self) -> _Requests:
        inputs = self._places[: self._topology.partition_count]
        return _Requests(
            monotonic(),
            topics.ask_to_describe(self._admin, list(self._topology.ids)),
            self._group.ask(),
            offsets.ask(self._admin, self._places, "end"),
            offsets.ask(self._admin, inputs, "committed end"),
        )

    def _check_topics(self, answers: dict[str, Future[Any]]) -> None:
        for name, answer in answers.items():
            if found := topics.description_in(answer):
                del self._absent[name]
                self._topology.check(name, found, self._settings.topics)
            else:
                self._absent[name] += 1
                if self._absent[name] >= _ROUNDS_ABSENT:
                    raise RunError(f"the topic {name} was deleted; start the worker again")

    def _note_failure(self, error: KafkaError) -> None:
        offsets.find_leaders(self._admin, {topic for topic, _ in self._places}, error)
        if monotonic() > self._warn_at:
            self._warn_at = monotonic() + _WARNING_SECONDS
            why = error.str()
            log(logging.WARNING, "lag_unknown", f"no lag or silence can be reported: {why}")


class _GroupOffsets:
    """Asks for the whole group's offsets without blocking.

    The admin client has a call for that, but it crashes the process if the group's coordinator has
    just moved (librdkafka's issue 5040). So a consumer that never joins asks, on a thread.
    """

    def __init__(self, settings: Settings, places: Sequence[Place]) -> None:
        self._places = places
        # Under read_committed, the answer would wait until no worker has a transaction open.
        self._reader = clients.consumer(settings, {"isolation.level": "read_uncommitted"})
        self._thread = ThreadPoolExecutor(1, "group-offsets")
        self._closing = False

    def ask(self) -> Future[dict[Place, int]]:
        """Zero where the group has none."""
        return self._thread.submit(self._fetch)

    def close(self) -> None:
        self._closing = True
        self._thread.shutdown()
        self._reader.close()

    def _fetch(self) -> dict[Place, int]:
        found = offsets.committed(self._reader, self._places, self._keep_waiting)
        return {place: max(offset, 0) for place, offset in zip(self._places, found, strict=True)}

    def _keep_waiting(self) -> None:
        if self._closing:
            raise CancelledError
        self._reader.poll(0)


def _offsets(answers: dict[Place, Future[Any]]) -> Offsets:
    return {place: offsets.offset_in(answer) for place, answer in answers.items()}
