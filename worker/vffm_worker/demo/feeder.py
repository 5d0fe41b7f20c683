"""The plant in real time, for a real broker: a step is a second."""

from collections.abc import Callable
from contextlib import closing
from time import time

from confluent_kafka import KafkaError, Message, TopicPartition

from vffm_worker.demo import plant
from vffm_worker.errors import RunError
from vffm_worker.formats.records import encode_sample
from vffm_worker.kafka import clients, topics
from vffm_worker.settings import Settings

HISTORY_HOURS = 3
"""A worker pages on a stream only once it knows some hours of it."""

_MOST_WAITING = 20_000
"""Samples in the producer's queue, which refuses more than 100,000."""
_PARTITIONS = 6


class Feeder:
    """Unlike `vffm send`, it stamps each record as it goes, and waits out a broker's restart."""

    def __init__(self, settings: Settings) -> None:
        """Creates the samples topic, unless it exists."""
        self.topic = settings.topics.samples
        self.delivered = 0
        topics.ensure_input(clients.connect(settings), settings.topics, _PARTITIONS)
        self._settings = settings
        self._producer = clients.producer(settings)

    def run(self, stopped: Callable[[], bool], say: Callable[[str], None]) -> None:
        """Plays the faults from the first, and tells of each through `say`."""
        second = int(time())
        origin = second - plant.HEALTHY_STEPS
        if self._is_unused():
            say(f"Sending {HISTORY_HOURS} hours of healthy history to {self.topic}.")
            for past in range(second - HISTORY_HOURS * 3600, second):
                if stopped():
                    break
                self._send(past - origin, past)
        say(f"{len(plant.PUMPS)} pumps each send a sample a second to {self.topic}.")
        while not stopped():
            while second <= time() and not stopped():
                self._send(second - origin, second)
                for line in plant.news(range(second - origin, second - origin + 1)):
                    say(line)
                second += 1
            self._producer.poll(0.1)
        if waiting := self._producer.flush(clients.TIMEOUT / 2):
            raise RunError(f"Kafka did not acknowledge the last {waiting} samples")

    def _is_unused(self) -> bool:
        """History sent after other samples would take the streams back in time."""
        with closing(clients.consumer(self._settings)) as consumer:
            numbers = (
                consumer.list_topics(self.topic, clients.TIMEOUT).topics[self.topic].partitions
            )
            places = (TopicPartition(self.topic, number) for number in numbers)
            return not any(
                consumer.get_watermark_offsets(place, clients.TIMEOUT)[1] for place in places
            )

    def _send(self, step: int, second: int) -> None:
        while len(self._producer) > _MOST_WAITING:
            self._producer.poll(0.1)
        for sample in plant.readings(step, second * 10**6):
            value = encode_sample(sample)
            self._producer.produce(self.topic, value, sample.stream, on_delivery=self._note)

    def _note(self, error: KafkaError | None, _: Message) -> None:
        if error:
            raise RunError(f"cannot publish to {self.topic}: {error.str()}")
        self.delivered += 1
