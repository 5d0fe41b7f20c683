"""Reads one partition of the state topic, whole."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient
from vffm_model import NewerFormatError

from vffm_worker.errors import RunError
from vffm_worker.kafka import clients, offsets
from vffm_worker.kafka.offsets import Place
from vffm_worker.settings import Settings
from vffm_worker.storage.recovery import ShapeChangedError


def log_reader(settings: Settings) -> Consumer:
    """The next partition's first fetch waits for the last one's to return, so none waits long."""
    return clients.consumer(settings, {"fetch.wait.max.ms": 10})


def read_log(
    reader: Consumer,
    admin: AdminClient,
    place: Place,
    report: Callable[[float], None] = lambda progress: None,
) -> dict[bytes, bytes]:
    """Each key's latest committed value. `report` is called often, and may raise to give up.

    A dead worker's open transaction hides what was committed after it began. So the end is taken
    past open transactions, and reading goes on until the broker has settled them all. A log may
    end in a marker, an aborted record or a gap: only the end-of-partition event is to be trusted.
    """
    first, end = offsets.find(admin, place, "first"), offsets.find(admin, place, "end")
    log: dict[bytes, bytes] = {}
    if first == end:
        return log
    # Left to itself, librdkafka looks for a new topic's leader only after a second.
    reader.list_topics(place[0], clients.TIMEOUT)
    reader.assign([TopicPartition(*place, first)])
    progress = 0.0
    while True:
        report(progress)
        for message in reader.consume(500, 0.02):
            offset, error = message.offset() or 0, message.error()
            if error is None:
                if (value := message.value()) is None:
                    log.pop(message.key() or b"", None)
                else:
                    log[message.key() or b""] = value
            elif error.code() != KafkaError._PARTITION_EOF:
                raise KafkaException(error)
            elif offset >= end:
                reader.unassign()
                return log
            progress = min((offset - first) / (end - first), 1.0)


@contextmanager
def explained(settings: Settings) -> Iterator[None]:
    """Turns the reasons why a log cannot be used into a RunError with the remedy."""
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
