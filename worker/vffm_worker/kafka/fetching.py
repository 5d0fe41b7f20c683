"""Fetches the records of a worker's partitions, from near brokers or far ones, in bounded memory.

librdkafka keeps one fetch in flight for each broker, and decompresses all of it at once. So the
group's consumer fetches little, and a distant broker starves it. The input then moves to a second,
*wide* consumer. That one fetches more, but refuses any batch that is larger than a fetch, packed or
unpacked. This bounds what a fetch can expand to, since each batch takes some 100 bytes of it.

The wide consumer handles no error. At the first, the input goes back to the group's consumer.
"""

import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import compress, count
from math import sqrt
from time import monotonic

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from vffm_worker.kafka import clients
from vffm_worker.kafka.batching import Source
from vffm_worker.kafka.offsets import Place
from vffm_worker.monitoring.logs import log
from vffm_worker.settings import Settings

_MOST_RECORDS, _MOST_BYTES = 80_000, 15 * 2**20
"""A little less than the largest batch, so that no remnant takes a transaction of its own."""
_WIDE_BYTES, _FRAMING_BYTES = 360 * 1024, 8 * 1024
"""From one broker. What a fetch can expand to grows with its square, here to a little over 1 GB."""
_BEHIND = 2000
"""A poll is starved if it had to wait although so many records were there to be fetched."""
_LEAST_PATIENCE, _MOST_PATIENCE = 3, 100
"""Starved polls in a row before widening. It doubles with each attempt that brings little."""


class Fetcher:
    def __init__(
        self, settings: Settings, member: Consumer, sources: Mapping[Place, Source]
    ) -> None:
        """`member` is the group's consumer. The caller adds what it is given to the `sources`."""
        self._settings, self._member, self._sources = settings, member, sources
        self._may_widen = "fetch.max.bytes" not in settings.kafka.properties()
        self._wide: Consumer | None = None
        self._error: KafkaError | None = None
        self._brought = self._starved = 0
        self._patience = _LEAST_PATIENCE

    def assign(self, places: Iterable[Place]) -> None:
        """Read these from their sources' next offsets."""
        for place in places:
            start = TopicPartition(*place, self._sources[place].fetched)
            self._reader(place).incremental_assign([start])

    def unassign(self, places: Iterable[Place]) -> None:
        """Forget what the client has fetched of these."""
        reading = [place for place in places if not self._sources[place].rests_until]
        for reader in {self._member, *map(self._reader, reading)}:
            own = (place for place in reading if self._reader(place) is reader)
            reader.incremental_unassign([TopicPartition(*place) for place in own])

    def fetch(self, seconds: float) -> list[Message]:
        if self._wide is not None and self._error is not None:
            self._narrow(self._wide, self._error)
        elif self._starved >= self._patience:
            self._widen()
        if self._wide is not None:
            return self._fetch_wide(self._wide, seconds) + _consume(self._member, 0)[0]
        messages, is_full = _consume(self._member, seconds)
        is_starved = self._may_widen and messages and not is_full
        self._starved = self._starved + 1 if is_starved and self._lag() > _BEHIND else 0
        return messages

    def close(self) -> None:
        if self._wide is not None:
            self._wide.close()
            self._wide = None

    def _reader(self, place: Place) -> Consumer:
        is_input = place[0] == self._settings.topics.samples
        return self._wide if is_input and self._wide is not None else self._member

    def _inputs(self) -> list[Place]:
        reading = (place for place, source in self._sources.items() if not source.rests_until)
        return [place for place in reading if place[0] == self._settings.topics.samples]

    def _lag(self) -> int:
        """By the ends that the last fetches told of."""
        lag = 0
        for place in self._inputs():
            end = self._member.get_watermark_offsets(TopicPartition(*place), cached=True)[1]
            lag += max(end - self._sources[place].fetched, 0)
        return lag

    def _fetch_wide(self, wide: Consumer, seconds: float) -> list[Message]:
        messages = _consume(wide, seconds)[0]
        self._brought += len(messages)
        for index in compress(count(), map(Message.error, messages)):
            error = messages[index].error()
            if error and error.code() != KafkaError._PARTITION_EOF:
                self._error = error
                return messages[:index]
        return messages

    def _widen(self) -> None:
        def note(error: KafkaError) -> None:
            self._error = error

        self._error, self._brought, self._starved = None, 0, 0
        topic = self._settings.topics.samples
        try:
            partitions = self._member.list_topics(topic, 1).topics[topic].partitions.values()
        except KafkaException:
            return
        # The bound is for all brokers together.
        size = int(_WIDE_BYTES / sqrt(len({each.leader for each in partitions}) or 1))
        sizes = {"fetch.max.bytes": size, "receive.message.max.bytes": size + _FRAMING_BYTES}
        wide = clients.consumer(self._settings, {**sizes, "error_cb": note, "log_level": 0})
        # Left to itself, librdkafka looks for the leaders only after a second.
        with suppress(KafkaException):
            wide.list_topics(topic, 1)
        self._move_input(wide)
        log(logging.DEBUG, "fetch_widened", "the brokers are far, so the worker fetches more")

    def _narrow(self, wide: Consumer, error: KafkaError) -> None:
        self._move_input(None)
        wide.close()
        longer = min(2 * self._patience, _MOST_PATIENCE)
        self._patience = _LEAST_PATIENCE if self._brought > _BEHIND else longer
        log(logging.DEBUG, "fetch_narrowed", error.str())

    def _move_input(self, wide: Consumer | None) -> None:
        self.unassign(self._inputs())
        self._wide = wide
        self.assign(self._inputs())


def _consume(reader: Consumer, seconds: float) -> tuple[list[Message], bool]:
    """Also says whether that is a full poll. A few at a time, as their size is not known before."""
    messages: list[Message] = []
    size, deadline = 0, monotonic() + seconds
    while len(messages) < _MOST_RECORDS and size < _MOST_BYTES:
        some = reader.consume(clients.RECORDS_IN_A_POLL, max(deadline - monotonic(), 0))
        messages += some
        size += sum(map(len, some))
        if len(some) < clients.RECORDS_IN_A_POLL:
            return messages, False
    return messages, True
