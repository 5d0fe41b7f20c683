"""Today's worker takes over what each release left on Kafka. See upgrade_fixture.py."""

import gzip
import json
from base64 import b64decode
from collections import Counter
from pathlib import Path

import msgspec
import numpy as np
import pytest
from confluent_kafka import OFFSET_END, Producer, TopicPartition
from vffm_model.envelope import seal
from vffm_worker.kafka import topics
from vffm_worker.settings import Settings, Topics

from tests.integration.cluster import wait_for
from tests.integration.upgrade_fixture import FILE, errors

RECORDINGS = sorted((Path(__file__).parents[1] / "storage" / "released").glob(f"*/{FILE}"))


def put_back(app, recorded):
    """Fill the topics as they were. Only their names and ids differ, which the heads hold."""
    roles = {role: app.topic(role.replace("_", "-")) for role in Topics.model_fields}
    ids = topics.prepare(app.admin, Settings(application_id=app.id)).ids
    producer = Producer({"bootstrap.servers": app.address, "partitioner": "murmur2_random"})
    for number, key, text in recorded["state"]:
        value = b64decode(text)
        if key == "head":
            head = msgspec.msgpack.decode(value[8:-4])
            position = head[0]
            position[:2] = roles["samples"], ids[roles["samples"]]
            position[5] = ids[roles["repartition"]]
            value = seal(msgspec.msgpack.encode(head), int.from_bytes(value[4:8], "little"))
            app.send([("read", b"a dead letter, if it is read again", number)] * position[3])
        producer.produce(roles["state"], value, key, number)
    for alert in recorded["alerts"]:
        producer.produce(roles["alerts"], json.dumps(alert), alert["stream"])
    assert producer.flush(30) == 0


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.parent.name)
def test_a_worker_carries_on_from_a_released_format(application, path):
    recorded = json.loads(gzip.decompress(path.read_bytes()))
    future, earlier = recorded["future"], recorded["alerts"]
    app = application(partitions=recorded["partitions"], **recorded["settings"])
    put_back(app, recorded)

    # The second worker finds some records in the old format and some in today's.
    app.send(future[:9])
    first = app.start()
    app.records("predictions", 9)
    first.stop()
    app.send(future[9:])
    second = app.start()
    predictions = app.read("predictions", len(future))

    assert {each["status"] for each in predictions} == {"ready"}
    assert app.records("dead-letters") == []
    assert not [record for record in app.records("state") if record.key().startswith(b"damaged/")]
    assert not [w.output for w in (first, second) if '"level":"error"' in w.output]
    # Each target is a counter's rate, so the first needs the stored total.
    for name, targets in recorded["targets"].items():
        assert [each["target"] for each in predictions if each["stream"] == name] == targets

    error = {name: np.mean(each[:100]) for name, each in errors(predictions).items()}
    assert not {n: e for n, e in error.items() if e > 1.2 * recorded["error_after"][n]}
    assert sum(error.values()) <= 1.2 * sum(recorded["error_before"].values())

    was_open = {a["episode"] for a in earlier} - resolved(earlier).keys()
    kinds = {a["kind"] for a in earlier if a["episode"] in was_open}
    assert kinds == {"outlier", "change", "stuck", "silent"}
    wait_for(lambda: was_open <= resolved(app.read("alerts")).keys(), f"the end of {was_open}", 10)
    alerts = app.read("alerts")
    assert len({alert["id"] for alert in alerts}) == len(alerts)
    assert resolved(alerts).keys() <= {a["episode"] for a in alerts if a["state"] == "firing"}


@pytest.mark.parametrize("first", ["worker", "command"])
def test_an_episode_of_format_1_resolves_though_its_alert_has_left_the_topic(application, first):
    recorded = json.loads(gzip.decompress(RECORDINGS[0].read_bytes()))
    earlier, future = recorded["alerts"], recorded["future"][:900]
    was_open = {a["episode"] for a in earlier} - resolved(earlier).keys()
    app = application(partitions=recorded["partitions"], **recorded["settings"])
    put_back(app, recorded)
    places = [TopicPartition(app.topic("alerts"), n, OFFSET_END) for n in range(app.partitions)]
    for answer in app.admin.delete_records(places).values():
        answer.result()

    if first == "command":
        app.answer("alerts", "unmute")
    app.process(future)
    ends = resolved(app.read("alerts"))
    assert {name: ends[name] for name in was_open} == dict.fromkeys(was_open, 1)
    assert set(ends.values()) == {1}


def resolved(alerts):
    return Counter(alert["episode"] for alert in alerts if alert["state"] == "resolved")
