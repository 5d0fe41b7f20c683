"""Producers' formats through real workers."""

import json
import random

from vffm_worker.pipeline import Outcome, Partition, Policy

from tests.formats.wire import producers as p
from tests.formats.wire.records import SECONDS, decode
from tests.formats.wire.schema_registry import SchemaRegistry
from tests.integration.cluster import wait_for
from tests.telemetry import assert_same, by_stream, published, telemetry


def test_unkeyed_telegraf_records_give_each_stream_one_model_through_a_kill(application):
    app = application(partitions=6, input__format="telegraf", input__target="kw")
    streams, steps, rng = 12, 300, random.Random(0)
    records = [
        (
            None,
            p.telegraf(
                at=v["timestamp"] - SECONDS, tags={"unit": s}, kw=v["target"], **v["features"]
            ),
            rng.randrange(6),
        )
        for s, v in telemetry(streams, steps)
    ]
    third = len(records) // 3
    victim, survivor = app.start(), app.start()
    wait_for(lambda: partitions(victim) == partitions(survivor) == 3, "three partitions each")
    app.send(records[:third])
    wait_for(lambda: victim.metric("vffm_samples_total"), "the victim's first commit")
    app.send(records[third : 2 * third])
    victim.kill()
    app.send(records[2 * third :])
    app.records("predictions", len(records))
    survivor.stop()

    predictions = app.read("predictions")
    inputs = {(r.partition(), r.offset()): json.loads(r.value()) for r in app.records("samples")}
    assert sorted((each["partition"], each["offset"]) for each in predictions) == sorted(inputs)
    for each in predictions:
        metric = inputs[each["partition"], each["offset"]]
        assert each["stream"] == f"pump,unit={metric['tags']['unit']}"
    assert app.records("dead-letters") == []

    # One model that saw a stream's samples in the order of its predictions predicts the same.
    order = [inputs[each["partition"], each["offset"]] for each in predictions]
    assert_same(predictions, in_one_pipeline(order))
    assert len(by_stream(predictions)) == streams
    assert all(stream[-1]["status"] == "ready" for stream in by_stream(predictions).values())


def partitions(worker):
    return worker.get("/metrics").count("vffm_restore_ratio{")


def in_one_pipeline(metrics):
    outcome = Outcome()
    Partition(Policy()).process(decode(*metrics, format="telegraf", target="kw").samples, outcome)
    return published(outcome)[0]


def test_records_wait_for_a_registry_that_is_down(application):
    schema = p.avro_record("Reading", ts="long", kw="double")
    values = [p.framed(5, p.avro(schema, {"ts": SECONDS + i, "kw": i})) for i in range(50)]
    with SchemaRegistry() as registry:
        registry.add("schemas/ids/5", schema)
        registry.credentials, registry.outage = b"me:hunter2", (503, "")
        app = application(
            partitions=2,
            log__level="debug",
            input__format="registry",
            input__target="kw",
            input__registry__url=registry.url,
            input__registry__username="me",
            input__registry__password="hunter2",
        )
        app.send(("p17", value) for value in values[:25])
        worker = app.start()
        worker.wait_for_event("registry_unavailable", 2)
        app.send(("p17", value) for value in values[25:])
        worker.get("/healthz")  # raises unless it is 200
        assert app.records("predictions") == app.records("dead-letters") == []

        registry.outage = None
        assert [each["target"] for each in app.read("predictions", 50)] == list(range(50))
        assert app.records("dead-letters") == []
        worker.stop()
    assert "hunter2" not in worker.output
