"""The test broker does what the integration tests rely on."""

import os
import socket
import subprocess
import sys
import time
import uuid
from contextlib import closing
from pathlib import Path

import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

PROJECT = Path(__file__).parents[2]


def client(broker, settings=None):
    return {"bootstrap.servers": broker.address, **(settings or {})}


def new_topic(broker, config=None):
    name = f"broker-test-{uuid.uuid4().hex}"
    admin = AdminClient(client(broker))
    admin.create_topics([NewTopic(name, 1, config=config or {})])[name].result()
    return name


def write(broker, topic, value, key=None):
    producer = Producer(client(broker))
    producer.produce(topic, value, key)
    assert producer.flush(30) == 0


def read(broker, topic):
    """Every committed value."""
    settings = {"group.id": topic, "enable.partition.eof": True, "fetch.wait.max.ms": 50}
    settings["isolation.level"] = "read_committed"
    values = []
    with closing(Consumer(client(broker, settings))) as consumer:
        consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING)])
        while not (message := consumer.poll(30)).error():
            values.append(message.value())
    assert message.error().code() == KafkaError._PARTITION_EOF
    return values


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def test_an_aborted_transaction_is_hidden(broker):
    topic = new_topic(broker)
    producer = Producer(client(broker, {"transactional.id": topic}))
    producer.init_transactions(30)
    for value, end in [(b"no", producer.abort_transaction), (b"yes", producer.commit_transaction)]:
        producer.begin_transaction()
        producer.produce(topic, value)
        producer.flush(30)
        end(30)
    eventually(lambda: read(broker, topic) == [b"yes"])


def test_a_compacted_topic_really_shrinks(broker):
    topic = new_topic(broker, {"cleanup.policy": "compact", "max.compaction.lag.ms": "100"})
    write(broker, topic, b"old", b"key")

    def compacted():
        # The active segment is never cleaned, and only a write closes it.
        write(broker, topic, b"new", b"key")
        return b"old" not in read(broker, topic)

    eventually(compacted)


def test_retention_really_deletes(broker):
    topic = new_topic(broker, {"retention.ms": "100"})
    write(broker, topic, b"old")
    eventually(lambda: read(broker, topic) == [])


def python(*arguments, **environment):
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=PROJECT,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=60,
    )


def test_a_taken_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        command = python("-m", "tests.broker", "--port", str(port))
    assert command.returncode == 1
    assert command.stderr.startswith(f"error: port {port} on 127.0.0.1 is taken")


@pytest.mark.parametrize(("ci", "outcome"), [("", "1 skipped"), ("true", "1 error")])
def test_without_docker_or_java_a_test_skips_but_not_in_ci(ci, outcome, tmp_path):
    run = python(
        *("-m", "pytest", f"{__file__}::test_retention_really_deletes"),
        CI=ci,
        PATH=str(tmp_path),
        DOCKER_HOST=f"unix://{tmp_path}/none",
        TEST_KAFKA_ADDRESS="",
    )
    assert outcome in run.stdout
    assert "install Java 17" in run.stdout
