"""`vffm send`, and `vffm backtest --topic`, which reads back what was sent."""

import json
from datetime import UTC, datetime

import pytest
from confluent_kafka import Producer
from vffm_worker.kafka import topics

from tests.backtest.running import lines
from tests.telemetry import START, assert_same, telemetry, undisturbed, write_csv


def backtest(app, *arguments):
    done = app.vffm("backtest", *arguments, "--out", "result", "--no-report")
    assert done.returncode == 0, done.stderr
    return lines(app.folder / "result" / "predictions.jsonl")


def test_send_creates_the_topic_keys_like_java_and_reports_what_it_left(application, tmp_path):
    app = application()
    # Keys whose murmur2 hashes Kafka's own tests list.
    hashes = {"21": -973932308, "foobar": -790332482, "abc": 479470107}
    table = "stream,x,y\n21,1,0.1\nfoobar,,2\nabc,3,inf\nabc,4,\n"
    (tmp_path / "plant.csv").write_text(table)
    done = app.vffm(
        "send", "plant.csv", "--target", "y", "--partitions", 5, topics__samples=app.topic("new")
    )
    assert done.returncode == 0
    assert f"Sent 3 samples to {app.topic('new')}" in done.stdout
    assert "1 not_finite, first at data row 2: 'y' holds 'inf'" in done.stderr
    records = {record.key().decode(): record for record in app.records("new")}
    assert {key: record.partition() for key, record in records.items()} == {
        key: (number & 0x7FFFFFFF) % 5 for key, number in hashes.items()
    }
    assert {key: json.loads(record.value()) for key, record in records.items()} == {
        "21": {"timestamp": None, "features": {"x": 1}, "target": 0.1},
        "foobar": {"timestamp": None, "features": {"x": None}, "target": 2},
        "abc": {"timestamp": None, "features": {"x": 4}, "target": None},
    }


def test_send_fails_when_the_broker_refuses_its_records(application, tmp_path):
    app = application()
    topics.create(app.admin, {app.topic("tiny"): {"max.message.bytes": 20}}, 1)
    write_csv(tmp_path / "plant.csv", telemetry(streams=1, steps=1))
    done = app.vffm("send", "plant.csv", "--target", "y", topics__samples=app.topic("tiny"))
    assert done.returncode == 1
    assert "too large; 0 samples are known to have arrived" in done.stderr


@pytest.mark.parametrize("time", ["timestamp", ""])
def test_a_sent_file_backtests_like_the_file_and_the_group_is_left_alone(
    application, tmp_path, time
):
    app = application()
    write_csv(tmp_path / "plant.csv", telemetry(streams=5, steps=600))
    file = "plant.csv", "--target", "y", "--time", time, "--features", "rpm,heat,flow"
    assert app.vffm("send", *file).returncode == 0
    of_topic, of_file = backtest(app, "--topic", app.topic("samples")), backtest(app, *file)
    if not time:
        clocked = {"timestamp": None}  # on a topic, they have the time of their records
        of_topic, of_file = ([each | clocked for each in side] for side in (of_topic, of_file))
    assert_same(of_topic, of_file)
    assert app.id not in {g.group_id for g in app.admin.list_consumer_groups().result().valid}
    own_topics = [name for name in app.admin.list_topics(timeout=30).topics if app.id in name]
    assert own_topics == [app.topic("samples")]


def test_a_topic_is_checked_against_known_incidents_as_its_file_is(application, tmp_path):
    app, pairs, known = application(), telemetry(streams=2, steps=600), []
    for _, sample in pairs[1000:1040:2]:
        sample["target"] += 100
    write_csv(tmp_path / "plant.csv", pairs)
    starts = ((START + 60 * step, name) for step, name in ((500, "pump-0"), (590, "pump-1")))
    rows = (f"{datetime.fromtimestamp(start, UTC)},{name}" for start, name in starts)
    (tmp_path / "known.csv").write_text("\n".join(["start,stream", *rows]))
    file = "plant.csv", "--target", "y", "--features", "rpm,heat,flow"
    assert app.vffm("send", *file).returncode == 0
    for source in (file, ("--topic", app.topic("samples"))):
        backtest(app, *source, "--incidents", "known.csv")
        summary = json.loads((tmp_path / "result" / "summary.json").read_text())
        known += (level["delays"] for level in summary["known"]["levels"] if level["factor"] == 1)
    assert known[0] == known[1] and [each is None for each in known[0]] == [False, True]


def test_a_range_of_a_topic_holds_only_its_committed_records(application):
    app, pairs = application(partitions=1), telemetry(streams=1, steps=60)
    topic = app.topic("samples")
    # Recent enough for the broker's retention.
    now = int(datetime.now(UTC).timestamp()) - 3600
    producer = Producer({"bootstrap.servers": app.address, "transactional.id": app.id})
    producer.init_transactions(60)
    for part, end in (
        (pairs[:30], producer.commit_transaction),
        (pairs[20:30], producer.abort_transaction),
        (pairs[30:], producer.commit_transaction),
    ):
        producer.begin_transaction()
        for name, sample in part:
            second = now + (sample["timestamp"] - START) // 60
            producer.produce(topic, json.dumps(sample), name, timestamp=1000 * second)
        producer.flush(60)
        end(60)
    app.records("samples", len(pairs))

    since, until = (datetime.fromtimestamp(now + n, UTC).isoformat() for n in (10, 50))
    by_time = backtest(app, "--topic", topic, "--since", since, "--until", until)
    assert_same(by_time, undisturbed(pairs[10:50])[0])
    by_offset = backtest(app, "--topic", topic, "--from-offset", 28, "--to-offset", 44)
    assert [each["offset"] for each in by_offset] == [28, 29, 42, 43]
    empty = app.vffm("backtest", "--topic", topic, "--since", "1m")
    assert empty.returncode == 2
    assert "no committed records in that range" in empty.stderr
