"""The newest committed records of the input, read without joining the group."""

from collections.abc import Callable
from contextlib import closing

from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition
from confluent_kafka.admin import AdminClient

from vffm_worker.kafka import clients, offsets
from vffm_worker.settings import Settings

_FEWEST_FROM_A_PARTITION = 20


def recent_records(
    settings: Settings,
    admin: AdminClient,
    partition_count: int,
    wanted: int,
    wait: Callable[[float], None],
) -> list[Message]:
    """About `wanted` records. `wait` is told how many have come, and may raise to give up."""
    places = [(settings.topics.samples, number) for number in range(partition_count)]
    firsts, ends = (
        {place: offsets.find(admin, place, edge) for place in places}
        for edge in ("first", "committed end")
    )
    unread = {place[1]: ends[place] for place in places if ends[place] > firsts[place]}
    share = max(wanted // max(len(unread), 1), _FEWEST_FROM_A_PARTITION)
    records: list[Message] = []
    with closing(clients.consumer(settings)) as reader:
        reader.assign(
            [
                TopicPartition(*place, max(firsts[place], ends[place] - share))
                for place in places
                if place[1] in unread
            ]
        )
        while unread:
            wait(len(records))
            for message in reader.consume(wanted, 0.05):
                number, error = message.partition() or 0, message.error()
                if error and error.code() != KafkaError._PARTITION_EOF:
                    raise KafkaException(error)
                if not error and (message.offset() or 0) < unread.get(number, 0):
                    records.append(message)
                else:
                    unread.pop(number, None)
    return records
