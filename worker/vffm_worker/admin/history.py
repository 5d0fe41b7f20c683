"""Reads a stretch of a topic, or its newest records. It joins no group and writes nothing."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from time import monotonic

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition
from confluent_kafka.admin import AdminClient

from vffm_worker.admin.store import Deadline
from vffm_worker.errors import RunError, UsageError
from vffm_worker.formats.rejects import Reject
from vffm_worker.formats.samples import Samples
from vffm_worker.formats.wire import Decoder, RegistryUnavailableError
from vffm_worker.kafka import clients, offsets, topics
from vffm_worker.kafka.events import announced
from vffm_worker.kafka.reading import Report, extent, scan
from vffm_worker.pipeline.mutes import Mutings
from vffm_worker.settings import Settings

PATIENCE = 30.0
"""Seconds to wait for a record that is known to be there."""
_HELD_RECORDS = 100_000
_PAGE_RECORDS = (500, 20_000)
_PAGE_BYTES = 16 * 2**20
_FEWEST_RECENT = 20


@dataclass(frozen=True, slots=True)
class Stretch:
    """Bounds on the records to read, each end exclusive. Times are the records', in Unix ms."""

    since: int | None = None
    until: int | None = None
    from_offset: int | None = None
    to_offset: int | None = None
    partition: int | None = None

    def spans(self, time: int) -> bool:
        return (self.since is None or self.since <= time) and (
            self.until is None or time < self.until
        )


class History:
    """What was committed to a topic when this was made."""

    def __init__(self, settings: Settings, topic: str, stretch: Stretch) -> None:
        admin = clients.connect(settings)
        if not (description := topics.describe(admin, topic)):
            raise RunError(f"the topic {topic} does not exist")
        numbers = range(description.partition_count)
        if stretch.partition is not None and stretch.partition not in numbers:
            raise UsageError(f"{topic} has partitions 0 to {numbers[-1]}, not {stretch.partition}")
        self._settings, self._admin, self._topic, self._stretch = settings, admin, topic, stretch
        self._decoder = Decoder(settings.input, len(numbers), settings.limits.memory_mb)
        self._consumer: Consumer = clients.consumer(settings)
        chosen = [number for number in numbers if stretch.partition in (None, number)]
        try:
            self._ranges = {number: self._range(admin, number, stretch) for number in chosen}
        except KafkaException as error:
            self.close()
            raise self._unreadable(clients.cause(error)) from None
        self._page_records = sorted([*_PAGE_RECORDS, _HELD_RECORDS // len(chosen)])[1]
        self._offsets = sum(map(len, self._ranges.values()))
        self.done = 0.0
        """The share of the stretch that has been read."""
        self.found = self.skipped = 0

    def close(self) -> None:
        self._consumer.close()

    def events(self) -> Mutings:
        """Those that the workers would read."""
        if not self._settings.topics.events:
            return ()
        try:
            return tuple(announced(self._settings, self._admin, Deadline("reading the events"))[0])
        except KafkaException as error:
            raise RunError(f"cannot read the events: {clients.cause(error).str()}") from None

    def partitions(self) -> list[Iterator[tuple[Samples, list[Reject]]]]:
        """Each partition's batches. They share one consumer, and may be read in any order."""
        return [self._batches(number, span) for number, span in self._ranges.items()]

    def _range(self, admin: AdminClient, number: int, stretch: Stretch) -> range:
        first = offsets.find(admin, (self._topic, number), "first")
        end = offsets.find(admin, (self._topic, number), "committed end")
        if stretch.since is not None:
            found = offsets.at_time(self._consumer, (self._topic, number), stretch.since)
            first = end if found is None else found
        # `until` gives no such bound: one early transaction marker or wrong clock may be past it.
        last = end if stretch.to_offset is None else min(end, stretch.to_offset)
        return range(max(first, stretch.from_offset or 0), last)

    def _batches(self, number: int, span: range) -> Iterator[tuple[Samples, list[Reject]]]:
        position = span.start
        while position < span.stop:
            records, reached = self._page(number, position, span.stop)
            try:
                decoded = self._decoder.decode(records, number)
            except RegistryUnavailableError as error:
                raise RunError(f"the Schema Registry gave no answer: {error}") from None
            self.done += (reached - position) / self._offsets
            self.found += len(records)
            self.skipped += decoded.skipped.total()
            position = reached
            yield decoded.samples, decoded.rejects

    def _page(self, number: int, position: int, stop: int) -> tuple[list[Message], int]:
        """Some records from `position` on, and the position after them."""
        self._consumer.incremental_assign([TopicPartition(self._topic, number, position)])
        records: list[Message] = []
        size, deadline = 0, monotonic() + PATIENCE
        while position < stop and len(records) < self._page_records and size < _PAGE_BYTES:
            if (record := self._consumer.poll(0.5)) is None:
                if monotonic() > deadline:
                    raise RunError(
                        f"Kafka stopped answering at offset {position} of {self._topic} "
                        f"partition {number}"
                    )
                continue
            offset = record.offset() or 0
            if not (error := record.error()):
                if offset < stop and self._stretch.spans(record.timestamp()[1]):
                    records.append(record)
                    size += len(record)
                position, deadline = offset + 1, monotonic() + PATIENCE
            elif error.code() == KafkaError._PARTITION_EOF:
                position = max(position, offset)
            elif error.code() != KafkaError.GROUP_AUTHORIZATION_FAILED:  # No group is needed.
                raise self._unreadable(error)
        self._consumer.incremental_unassign([TopicPartition(self._topic, number)])
        return records, min(position, stop)

    def _unreadable(self, error: KafkaError) -> RunError:
        return RunError(f"cannot read {self._topic}: {error.str()}")


def recent_records(
    settings: Settings, admin: AdminClient, partition_count: int, wanted: int, report: Report
) -> list[Message]:
    """About `wanted` of the newest input records, from all partitions; fewer if they are large."""
    places = [(settings.topics.samples, number) for number in range(partition_count)]
    spans = {place: span for place in places if (span := extent(admin, place, "committed end"))}
    records: list[Message] = []
    with closing(clients.consumer(settings, {"fetch.wait.max.ms": 10})) as reader:
        for place, span in spans.items():
            room = _PAGE_BYTES / len(spans)
            newest = span[-max(wanted // len(spans), _FEWEST_RECENT) :]
            for record in scan(reader, place, newest, report):
                records.append(record)
                if (room := room - len(record)) < 0:
                    break
    return records
