"""No record and no backlog holds a worker up, and what is set aside can be sent again."""

import json
import signal

import pytest
from vffm_worker.kafka.forwarding import home

from tests.integration.cluster import wait_for
from tests.integration.oracle import assert_undisturbed
from tests.integration.sabotage import POISON
from tests.paging.alertmanager import free_port
from tests.telemetry import START, assert_same, telemetry, undisturbed

PAIRS = telemetry(streams=4, steps=400)
POISONED = "pump-1", {"timestamp": START, "target": POISON}


def reasons(app, at_least):
    letters = app.records("dead-letters", at_least)
    return [dict(each.headers())["__connect.errors.reason"].decode() for each in letters]


@pytest.mark.parametrize(
    ("place", "forwarded"), [("decoder", False), ("journal", False), ("model", True)]
)
def test_a_record_that_always_raises_becomes_a_dead_letter(application, place, forwarded):
    app, pairs = application(partitions=2), [*PAIRS[:700], POISONED, *PAIRS[700:]]
    app.send((name, sample, home(name, 2) ^ forwarded) for name, sample in pairs)
    worker = app.start_sabotaged("poison", place)
    assert_undisturbed(app, PAIRS)
    assert reasons(app, 1) == ["unprocessable"]
    assert json.loads(app.records("dead-letters")[0].value()) == POISONED[1]
    error = worker.events("unexpected_error")[0]
    topic = app.topic("repartition" if forwarded else "samples")
    assert f"{topic} partition {home('pump-1', 2)}, offsets " in error["records"]
    assert "ZeroDivisionError: a bug" in error["traceback"]

    # Once the bug is mended, it is learned under the id that it would have had.
    worker.stop()
    assert app.json("dead-letters", "replay")["sent"] == 1
    app.start()
    (learned,) = (p for p in app.read("predictions", len(pairs)) if p["target"] == POISON)
    (sent,) = (r for r in app.records("samples") if json.loads(r.value()) == POISONED[1])
    assert learned["id"] == f"{sent.partition()}-{sent.offset()}"


def test_a_record_that_kills_every_worker_becomes_a_dead_letter(application):
    """Under one name, each worker takes its predecessor's place at once."""
    app = application(partitions=2, kafka__group_instance_id="one", http__port=free_port())
    pairs = PAIRS[:60]
    app.send([*pairs[:30], POISONED, *pairs[30:]])
    for _ in range(8):
        worker = app.start_sabotaged("deadly_poison", "model")
        wait_for(lambda w=worker: w.process.poll() or w.events("record_isolated"), "a death")
        if worker.events("record_isolated"):
            break
    assert_same(app.read("predictions", len(pairs)), undisturbed(pairs)[0])
    assert reasons(app, 1) == ["unprocessable"]
    assert json.loads(app.records("dead-letters")[0].value()) == POISONED[1]
    assert [each.process.poll() for each in app.workers] == [-signal.SIGKILL] * 4 + [None]


def test_a_partition_that_waits_for_its_suspects_slows_no_other(application):
    """Those in the repartition topic come late, and its input may not pass them."""
    app = application(partitions=2, kafka__group_instance_id="one", http__port=free_port())
    others, own = ([pair for pair in PAIRS if home(pair[0], 2) == number] for number in (0, 1))
    app.send((*pair, 0) for pair in own[:20])
    assert app.start_sabotaged("kill_at_forwarded_work", 1).wait() == -signal.SIGKILL
    app.send(own[20:])
    worker = app.start_sabotaged("hold_forwarded", 1)
    worker.wait_for_event("died_at_work")
    app.send(others[:1])
    app.records("predictions", 1)
    app.send(others[1:])
    assert len(app.records("predictions", len(others))) == len(others)
    assert worker.metric("vffm_transaction_duration_seconds_count") < len(others) / 10
    (app.folder / "release").touch()
    assert_undisturbed(app, PAIRS)


def test_a_record_that_outlasts_the_transaction_becomes_a_dead_letter(application):
    app = application(partitions=1, kafka__transaction_timeout_ms=1500)
    app.send([POISONED])
    worker = app.start_sabotaged("overwork", 2.5)
    worker.wait_for_event("record_isolated")
    app.send(PAIRS)
    assert_undisturbed(app, PAIRS)
    assert reasons(app, 1) == ["unprocessable"]


def test_a_compressed_backlog_is_not_held_whole(application):
    app = application(partitions=1)
    padded = b'{"target": 1' + b" " * 900_000 + b"}"
    for _ in range(4):
        app.send([("pump", padded)] * 400, compression_type="zstd")
    worker = app.start()
    app.records("predictions", 1600)
    assert worker.peak_megabytes() < 1000, "the backlog is 1,440 MB when it is decompressed"


def test_replay_sends_each_dead_letter_once(application):
    settings = {"input__format": "json", "input__target": "y", "input__stream": "unit"}
    app = application(partitions=2, **settings)
    zoneless = [{"unit": "a", "time": f"2026-03-02 09:{n:02}:00", "y": n} for n in range(35)]
    crowd = [{"unit": f"pod-{n}", "y": n} for n in range(6)]
    app.send([*(("a", row) for row in zoneless), ("x", b"{"), ("pods", json.dumps(crowd))])
    worker = app.start(limits__streams=2)
    assert sorted(set(reasons(app, 40))) == ["bad_timestamp", "malformed", "too_many_streams"]
    assert worker.wait_for_event("streams_refused")[0]["level"] == "warning"
    worker.stop()
    listed = app.json("dead-letters", "list")["reasons"]
    assert [(each["reason"], each["waiting"]) for each in listed] == [
        ("bad_timestamp", 35),
        ("too_many_streams", 4),
        ("malformed", 1),
    ]

    killed = app.start_sabotaged("kill_replay", 3, "dead-letters", "replay")
    assert killed.wait() == -signal.SIGKILL, killed.output
    app.start(input__timezone="UTC")
    done = app.json("dead-letters", "replay")
    assert (done["sent"], done["already_sent"]) == (20, 20)
    assert reasons(app, 41).count("malformed") == 2
    done = app.json("dead-letters", "replay")
    assert (done["sent"], done["already_sent"], done["died_again"]) == (0, 40, 1)
    assert "malformed: 1 replayed, 1 rejected again" in app.answer("dead-letters", "list")
    assert app.json("dead-letters", "replay", "--again", "--reason", "malformed")["sent"] == 1
    wait_for(lambda: len(app.records("dead-letters")) == 42, "the third rejection")

    predictions = app.read("predictions", 41)
    assert len({each["id"] for each in predictions}) == len(predictions) == 41
    assert [each["target"] for each in predictions if each["stream"] == "a"] == list(range(35))
    assert len(app.records("samples")) == 37


def test_replay_leaves_out_a_record_whose_good_samples_were_learned(application):
    app = application(partitions=1, input__format="json", input__target="y")
    zoned, zoneless = ({"time": f"2026-03-02T09:00:00{zone}", "y": 1} for zone in ("Z", ""))
    app.send(("a", json.dumps(rows)) for rows in ([zoned, zoneless], [zoneless, zoneless]))
    worker = app.start()
    assert reasons(app, 2) == ["bad_timestamp"] * 2
    worker.stop()
    done = app.json("dead-letters", "replay")
    assert (done["sent"], done["unusable"]) == (1, 1)
    app.start(input__timezone="UTC")
    assert [each["id"] for each in app.read("predictions", 3)] == ["0-0", "0-1", "0-1-1"]
