"""A real Kafka with its stock timers, and applications on it with vffm's default settings."""

import os
import tempfile
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from benchmarks import load
from tests.broker.launch import throwaway_broker
from tests.integration.cluster import Application

PARTITIONS = 4


@contextmanager
def broker_address():
    if address := os.environ.get("TEST_KAFKA_ADDRESS"):
        yield address
    else:
        with throwaway_broker(stock_timing=True, heap="2g") as broker:
            yield broker.address


@contextmanager
def application(address, **settings):
    """Its workers are killed and its topics deleted afterwards."""
    with tempfile.TemporaryDirectory() as folder:
        app = Application(address, Path(folder), PARTITIONS, impatient=False, **settings)
        try:
            with closing(app):
                yield app
        finally:
            delete_topics(app)


def delete_topics(app):
    own = [name for name in app.admin.list_topics().topics if app.id in name]
    for deletion in app.admin.delete_topics(own).values():
        deletion.result()


@contextmanager
def backlog(address, streams, samples):
    """The name of a topic that holds that many samples."""
    with application(address) as owner:
        producer, topic = load.producer(address), owner.topic("samples")
        load.publish(producer, topic, islice(load.records(streams), samples))
        producer.flush()
        yield topic
