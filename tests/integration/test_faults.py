"""Whatever fails, `read_committed` users see what an undisturbed run would have given them."""

import random
import signal
import time
import urllib.error
from pathlib import Path

import pytest
from confluent_kafka import TopicPartition

from tests.broker.network import free_ports
from tests.integration.cluster import wait_for
from tests.integration.oracle import (
    BY_HOST,
    LOOKING_AHEAD,
    Feeder,
    assert_undisturbed,
    assert_verdicts_undisturbed,
    draining,
    on_hosts,
)
from tests.telemetry import telemetry

PAIRS = telemetry(streams=12, steps=1000)
HOSTS = draining(on_hosts(PAIRS))
SETTINGS = BY_HOST | LOOKING_AHEAD


def is_frozen(worker):
    return Path(f"/proc/{worker.process.pid}/stat").read_text().rpartition(")")[2].split()[0] == "T"


def test_kills_around_a_commit_during_a_restore_and_at_random(application):
    # One port gives every worker one name, as a restarted container has.
    app = application(http__port=next(free_ports()), kafka__session_timeout_ms=1500, **SETTINGS)
    moments = random.Random(5)
    with Feeder(app, HOSTS):
        for point in ("before_commit", "during_commit", "after_commit", "during_restore"):
            worker = app.start_sabotaged(f"kill_{point}", moments.randint(2, 8))
            assert worker.wait() == -signal.SIGKILL, worker.output
        for _ in range(2):
            worker = app.start()
            worker.wait_for_event("restored")
            time.sleep(moments.random())
            worker.kill()
    app.start()
    assert_verdicts_undisturbed(app, HOSTS)


def test_workers_join_one_after_another_and_leave_under_load(application):
    app = application(partitions=6, **SETTINGS)
    with Feeder(app, HOSTS, per_second=200, partitioner="consistent"):
        for _ in range(4):
            app.start().wait_for_event("restored")
        app.workers[0].stop()
        app.workers[1].kill()
        app.workers[2].stop()
    assert_verdicts_undisturbed(app, HOSTS)


def test_a_slow_restore_holds_up_no_other_partition_and_no_rebalance(application):
    app = application(partitions=4)
    with Feeder(app, PAIRS):
        slow = app.start_sabotaged("hold_restore", 0)
        wait_for(lambda: len({p["partition"] for p in app.read("predictions")}) == 3, "the others")
        assert 0 not in {prediction["partition"] for prediction in app.read("predictions")}
        slow.get("/healthz")
        with pytest.raises(urllib.error.HTTPError, match="503"):
            slow.get("/readyz")
        app.start().wait_for_event("restored", 2)
        (app.folder / "release").touch()
    assert_undisturbed(app, PAIRS)
    slow.get("/readyz")


@pytest.mark.parametrize("transaction_timeout_ms", [4000, 600_000])
def test_a_zombie_wakes_with_its_transaction_open(application, transaction_timeout_ms):
    """It wakes either after the broker aborted that transaction, or while it can still commit."""
    app = application(kafka__transaction_timeout_ms=transaction_timeout_ms, **SETTINGS)
    with Feeder(app, HOSTS):
        zombie = app.start_sabotaged("freeze_before_commit", 5)
        wait_for(lambda: is_frozen(zombie), "the freeze")
        successor = app.start()
        successor.wait_for_event("assigned")
        if transaction_timeout_ms < 10_000:
            successor.wait_for_event("restored", 3)
        restored_before = len(zombie.events("restored"))
        zombie.signal(signal.SIGCONT)
        zombie.wait_for_event("restored", restored_before + 1)
    assert bool(zombie.events("aborted")) or transaction_timeout_ms > 10_000
    assert_verdicts_undisturbed(app, HOSTS)


def test_the_broker_restarts_under_load(own_broker, application):
    app = application(broker=own_broker, **SETTINGS)
    with Feeder(app, HOSTS, per_second=200):
        worker = app.start()
        app.records("predictions", 300)
        own_broker.restart()
    assert_verdicts_undisturbed(app, HOSTS)
    worker.stop()


def test_a_producer_that_hangs_is_replaced(application):
    app = application()
    with Feeder(app, PAIRS):
        worker = app.start_sabotaged("hang_in_the_client", 3)
        worker.wait_for_event("producer_replaced")
    assert_undisturbed(app, PAIRS)
    worker.stop()


def test_the_producers_queue_is_always_full(application):
    app = application(kafka__queue_buffering_max_messages=50, kafka__linger_ms=1)
    app.send(PAIRS[:6000])
    app.start()
    assert_undisturbed(app, PAIRS[:6000])


def test_the_state_was_compacted_ends_in_an_abort_and_outlived_its_input(application):
    app = application(partitions=1, **SETTINGS)
    with Feeder(app, HOSTS[:6000], per_second=1000):
        first = app.start()
        first.wait_for_event("restored")
        eager = {"segment.ms": 200, "min.cleanable.dirty.ratio": 0, "delete.retention.ms": 100}
        app.configure("state", eager)
        app.records("predictions", 6000)

    def first_head_is_gone():
        heads = [record.offset() for record in app.records("state") if record.key() == b"head"]
        return heads[0] > written

    written = next(r.offset() for r in app.records("state") if r.key() == b"head")
    with Feeder(app, HOSTS[6000:8000]):
        wait_for(first_head_is_gone, "compaction")
    app.records("predictions", 8000)
    first.stop()

    app.send(HOSTS[8000:])
    assert app.start_sabotaged("kill_before_commit", 1).wait() == -signal.SIGKILL
    for done in app.admin.delete_records([TopicPartition(app.topic("samples"), 0, 8000)]).values():
        done.result()
    last = app.start()
    assert_verdicts_undisturbed(app, HOSTS)
    assert last.events("restored")[0]["offset"] == 8000
    assert not last.events("input_missed")
