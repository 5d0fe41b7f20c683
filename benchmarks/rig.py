"""A real Kafka with its stock timers, and applications on it with vffm's default settings."""

import sys
import tempfile
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from benchmarks import load, watch
from tests.broker.launch import broker_address
from tests.integration.cluster import Application

PARTITIONS = 4


@contextmanager
def application(address, partitions=PARTITIONS, **settings):
    """Its workers are killed and its topics deleted afterwards."""
    with tempfile.TemporaryDirectory() as folder:
        app = Application(address, Path(folder), partitions, impatient=False, **settings)
        try:
            with closing(app):
                yield app
        finally:
            delete_topics(app)


def run_cases(main, names):
    """`main` takes an address and the names that hold the arguments, and says if they passed."""
    part = " ".join(sys.argv[1:])
    if not (wanted := [name for name in names if part in name]):
        sys.exit(f"No case has {part!r} in its name. The cases are:\n" + "\n".join(names))
    print(watch.machine())
    with broker_address() as address:
        sys.exit(0 if main(address, wanted) else 1)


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
