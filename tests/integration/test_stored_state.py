"""State that is damaged, newer, laid out for other partitions, or learned under other settings."""

import json
import signal

from confluent_kafka import Producer
from confluent_kafka.admin import NewPartitions
from vffm_model import AlertRule
from vffm_model.envelope import seal
from vffm_worker.admin.repartition import grow
from vffm_worker.kafka import topics
from vffm_worker.pipeline import Policy

from tests.integration.cluster import wait_for
from tests.integration.oracle import assert_undisturbed
from tests.telemetry import assert_same, by_stream, telemetry, undisturbed

PAIRS = telemetry(streams=8, steps=500)


def overwrite(app, key, value, role="state"):
    producer = Producer({"bootstrap.servers": app.address})
    producer.produce(app.topic(role), value, key, 0)
    assert producer.flush(30) == 0


def latest(app):
    log = {record.key(): record.value() for record in app.records("state")}
    return {key: value for key, value in log.items() if value is not None}


def test_added_partitions_stop_the_worker_and_repartition_keeps_the_models(application):
    app = application(partitions=2)
    app.send(PAIRS[:2000])
    worker = app.start()
    app.records("predictions", 2000)
    name = app.topic("samples")
    app.admin.create_partitions([NewPartitions(name, 5)])[name].result()
    assert "vffm state repartition" in worker.refusal()
    assert "vffm state repartition" in app.start().refusal()

    # As if a first attempt had been interrupted: the topics fit, but the models have not moved.
    grow(app.admin, [app.topic("state"), app.topic("repartition")], 5)
    app.send(PAIRS[2000:])
    assert "vffm state repartition" in app.start().refusal()
    assert len(app.records("predictions")) == 2000

    done = json.loads(app.state("repartition", "--json"))
    assert (done["partitions"], done["streams"]) == (5, 8)
    assert done["moved"] > 0
    assert json.loads(app.state("repartition", "--json"))["moved"] == 0
    app.start()
    assert_undisturbed(app, PAIRS)
    assert len(json.loads(app.state("list", "--json"))["streams"]) == 8


def test_a_corrupt_snapshot_is_set_aside_and_the_other_streams_go_on(application):
    app = application(partitions=1)
    app.process(PAIRS[:2000])
    key, good = next(item for item in latest(app).items() if item[0].startswith(b"stream/"))
    bad = good[:500] + bytes([good[500] ^ 1]) + good[501:]
    overwrite(app, key, bad)

    app.send(PAIRS[2000:])
    worker = app.start()
    got, expected = by_stream(app.read("predictions", 4000)), by_stream(undisturbed(PAIRS)[0])
    victim = key.removeprefix(b"stream/").decode()
    # It starts again from as many of its samples as the journal still holds.
    assert len(got.pop(victim)) == len(expected.pop(victim))
    assert got == expected
    assert [event["key"] for event in worker.events("state_damaged")] == [key.decode()]
    assert latest(app)[b"damaged/" + key] == bad
    assert f"damaged: {key.decode()}" in app.state("list")
    app.state("reset", "--damaged", "--yes")
    assert b"damaged/" + key not in latest(app)


def test_samples_and_state_from_a_newer_release_stop_the_worker_and_are_left_alone(application):
    app = application(partitions=1)
    app.process(PAIRS[:200])
    offset = app.end_of("repartition")
    overwrite(app, None, seal(b"who knows", 99), "repartition")
    assert "a newer vffm shares this group" in app.start().refusal()
    assert app.committed(app.topic("repartition")) == offset
    assert app.records("dead-letters") == []

    overwrite(app, b"stream/pump-1", seal(b"who knows", 99))
    before = latest(app)
    assert "written by a newer vffm" in app.start().refusal()
    assert latest(app) == before


def test_a_state_topic_that_is_not_compacted_is_refused(application):
    app = application(partitions=1)
    topics.create(app.admin, {app.topic("state"): {}}, 1)
    assert "--add-config cleanup.policy=compact" in app.start().refusal()


def test_new_controls_keep_the_state_and_a_new_shape_needs_a_reset(application):
    app = application(partitions=1)
    app.process(PAIRS[:2000])
    app.send(PAIRS[2000:])
    refusal = app.start(model__nodes=7).refusal()
    assert "model.nodes" in refusal
    assert "vffm state reset --all" in refusal
    assert "model.nodes" in app.vffm("check", model__nodes=7).stdout

    alerts_before = len(app.records("alerts"))
    worker = app.start(alerts__min_deviation=1e6)
    quiet = Policy(rule=AlertRule(min_deviation=1e6))
    assert_same(app.read("predictions", 4000), undisturbed(PAIRS, quiet)[0])
    later = app.read("alerts")[alerts_before:]
    assert not [a for a in later if a["kind"] == "outlier" and a["state"] == "firing"]
    worker.stop()

    app.state("reset", "--all", "--yes", model__nodes=7)
    app.send(PAIRS[:1])
    app.start(model__nodes=7)
    assert [p["status"] for p in app.read("predictions", 4001)[4000:]] == ["warming"]
    assert not app.workers[-1].events("state_missing")


def test_other_settings_are_refused_before_joining_though_a_partition_is_empty(application):
    app = application(partitions=4)
    app.send([pair for pair in PAIRS[:80] if pair[0] == "pump-0"])
    running = app.start()
    app.records("predictions", 10)
    newcomer = app.start(model__nodes=32)
    assert "model.nodes was 24 and is now 32" in newcomer.refusal()
    assert not newcomer.events("assigned")
    assert not running.events("revoked")


def test_workers_with_different_settings_never_both_learn_the_first_samples(application):
    app = application(partitions=2)
    workers = {24: app.start(), 32: app.start(model__nodes=32)}
    for worker in workers.values():
        worker.wait_for_event("restored")
    app.send(PAIRS[:80])
    wait_for(lambda: any(w.process.poll() is not None for w in workers.values()), "a refusal")
    app.records("predictions", 1)  # the other may not have committed yet
    for worker in workers.values():
        worker.signal(signal.SIGTERM)
        worker.wait()
    assert any("model.nodes was" in worker.output for worker in workers.values())
    # An export opens only under settings that fit the models of every partition.
    app.state("export", "all.vffm")
    imports = (app.vffm("state", "import", "all.vffm", "-y", model__nodes=n) for n in workers)
    assert any(result.returncode == 0 for result in imports)
