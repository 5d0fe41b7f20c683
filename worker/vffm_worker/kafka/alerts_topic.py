"""What the alerts topic still holds, which an upgrade from format 1 needs to know."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from math import inf

from confluent_kafka import Consumer, Message
from confluent_kafka.admin import AdminClient

from vffm_worker.kafka import clients, offsets, topics
from vffm_worker.kafka.forwarding import home
from vffm_worker.kafka.reading import Report, extent, scan
from vffm_worker.settings import Settings
from vffm_worker.storage.lost_episodes import Horizon


@dataclass(frozen=True)
class AlertsTopic:
    """Its methods raise KafkaException."""

    settings: Settings
    admin: AdminClient
    report: Report

    def since(self, time: float) -> Iterator[bytes]:
        """The alerts that were committed from that Unix time on, partition by partition."""
        for reader, place, held in self._partitions():
            first = offsets.at_time(reader, place, int(time * 1000))
            span = range(held.stop if first is None else first, held.stop)
            yield from filter(None, map(Message.value, scan(reader, place, span, self.report)))

    def horizon(self) -> Horizon:
        """How far back it goes."""
        times: list[float] = []
        is_original = False
        for reader, place, held in self._partitions():
            oldest = next(scan(reader, place, held, self.report), None)
            since = inf if oldest is None else oldest.timestamp()[1] / 1000
            times.append(since if held.start else -inf)
            # Only release 0.1 wrote no incident.
            is_original |= oldest is not None and b'"incident":' not in (oldest.value() or b"")
        # A topic with no alert of that release may have been deleted and made anew.
        return lambda stream: times[home(stream, len(times))] if is_original else inf

    def _partitions(self) -> Iterator[tuple[Consumer, offsets.Place, range]]:
        topic = self.settings.topics.alerts
        description = topics.describe(self.admin, topic)
        with closing(clients.consumer(self.settings)) as reader:
            for number in range(description.partition_count if description else 0):
                yield reader, (topic, number), extent(self.admin, (topic, number))
            # A long replay may follow, which is no wait for the broker.
            self.report(1.0)
