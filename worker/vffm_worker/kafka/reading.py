"""Reads a range of one partition outside the group, such as the state log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition
from confluent_kafka.admin import AdminClient
from vffm_model import NewerFormatError

from vffm_worker.errors import RunError
from vffm_worker.kafka import clients, offsets
from vffm_worker.kafka.offsets import Edge, Place
from vffm_worker.settings import Settings
from vffm_worker.storage.recovery import ShapeChangedError

Report = Callable[[float], None]
"""Is told the share that is done, at least once a second. It may raise to give up."""


def state_reader(settings: Settings) -> Consumer:
    """Fetches much at once, since all of it is kept anyway.

    The next partition's first fetch waits for the last one's to return, so none waits long.
    """
    quick = {"fetch.wait.max.ms": 10, "fetch.max.bytes": 2**25, "max.partition.fetch.bytes": 2**23}
    return clients.consumer(settings, dict(quick))


def extent(admin: AdminClient, place: Place, end: Edge = "end") -> range:
    """The offsets in a partition's log.

    A dead worker's open transaction hides what was committed after it began. So the end is taken
    past open transactions by default, and `scan` goes on until the broker has settled them all.
    """
    return range(offsets.find(admin, place, "first"), offsets.find(admin, place, end))


def scan(reader: Consumer, place: Place, span: range, report: Report) -> Iterator[Message]:
    """The committed records in `span`. Raises KafkaException.

    A log may end in a transaction marker, an aborted record or a gap. So reading ends at a record
    past the span, or when the broker reports the end of the partition there.
    """
    if not span:
        return
    # Left to itself, librdkafka looks for a new topic's leader only after a second.
    reader.list_topics(place[0], clients.TIMEOUT)
    reader.assign([TopicPartition(*place, span.start)])
    offset = span.start
    while offset < span.stop:
        report((offset - span.start) / len(span))
        for message in reader.consume(clients.RECORDS_IN_A_POLL, 0.02):
            offset, error = message.offset() or 0, message.error()
            if error and error.code() != KafkaError._PARTITION_EOF:
                raise KafkaException(error)
            if not error and offset < span.stop:
                yield message
    reader.unassign()


@contextmanager
def explained(settings: Settings) -> Iterator[None]:
    """Turns the reasons why stored state cannot be used into a RunError with the remedy."""
    try:
        yield
    except NewerFormatError as error:
        raise RunError(
            f"{settings.topics.state} was written by a newer vffm ({error}); run that release"
        ) from None
    except ShapeChangedError as error:
        raise RunError(
            f"the stored models do not fit the settings: {error}. Put that back, use another "
            "VFFM_APPLICATION_ID, or delete the models with `vffm state reset --all`"
        ) from None
