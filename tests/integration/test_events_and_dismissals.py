"""Events and dismissals take effect once, whenever a worker dies."""

import json
import signal
import time
from datetime import datetime

import numpy as np
from confluent_kafka import Producer
from confluent_kafka.admin import NewPartitions
from vffm_worker.formats.samples import Samples
from vffm_worker.kafka import topics
from vffm_worker.pipeline import Outcome, Partition, Policy, Selector
from vffm_worker.pipeline.commands import Dismiss, announce
from vffm_worker.settings.events import muting_of

from tests.broker.network import free_ports
from tests.integration.cluster import wait_for
from tests.telemetry import START, assert_same, published, rows

NAMES = "web-0", "web-1", "web-2", "db"
BUMP, DEPLOY, REPEAT, LARGER = 300, 500, 700, 900
EVENT = {"streams": "web-*", "start": "2026-03-02T17:20Z", "for": "10m", "new_level": True}


def pairs(start, stop):
    values = np.random.default_rng(0).normal(100, 1, (1000, len(NAMES)))
    for step, size in ((BUMP, 20), (REPEAT, 20), (LARGER, 60), (DEPLOY, 200)):
        values[step : step + 8] += size
    values[DEPLOY:] += 30
    return [
        (name, {"timestamp": START + 60 * step, "target": values.item(step, number)})
        for step in range(start, stop)
        for number, name in enumerate(NAMES)
    ]


def undisturbed():
    samples, cut = rows(pairs(0, 1000)), 400 * len(NAMES)
    partition, outcome = Partition(Policy()), Outcome()
    partition.process(Samples.of(samples[:cut]), outcome)
    page = next(alert for alert in outcome.alerts if alert.stream == "web-0")
    Dismiss(Selector(), page.episode).apply(partition, outcome, 0.0)
    announce([muting_of(json.dumps(EVENT).encode(), None, None)], partition, outcome, 0.0)
    partition.process(Samples.of(samples[cut:]), outcome)
    return published(outcome)


def send_events(app, *events):
    producer = Producer({"bootstrap.servers": app.address})
    for event in events:
        producer.produce(app.topic("events"), json.dumps(event))
    assert producer.flush(30) == 0


def paged_steps(app, stream):
    own = (alert for alert in app.read("alerts") if alert["stream"] == stream)
    critical = [a for a in own if (a["state"], a["severity"]) == ("firing", "critical")]
    times = {a["episode"]: a["timestamp"] for a in reversed(critical)}.values()
    return sorted((datetime.fromisoformat(each).timestamp() - START) / 60 for each in times)


def test_events_and_dismissals_survive_kills(application):
    app = application(http__port=next(free_ports()), kafka__session_timeout_ms=1500)
    app.settings["topics__events"] = app.topic("events")
    app.send(pairs(0, 400))
    first = app.start()
    app.records("predictions", 400 * len(NAMES))
    page = next(alert for alert in app.read("alerts") if alert["stream"] == "web-0")
    assert app.json("alerts", "dismiss", page["episode"]) == {"dismissed": ["web-0"]}

    # An event that was cancelled must not come back when it is read again.
    send_events(app, {"streams": "db", "for": "1h", "reason": "backup"}, {"for": "1h"})
    first.wait_for_event("event_refused")
    wait_for(lambda: app.json("alerts", "list")["mutes"], "the event")
    app.json("alerts", "unmute", "db")
    first.kill()

    # The deploy is in a backlog, whose event must be read first.
    send_events(app, EVENT)
    for point, step in (("before_commit", 400), ("during_commit", 600), ("after_commit", 800)):
        app.send(pairs(step, step + 200))  # the worker before may have left nothing to commit
        assert app.start_sabotaged(f"kill_{point}", 1).wait() == -signal.SIGKILL
    app.start()
    predictions, alerts = undisturbed()
    assert_same(app.read("predictions", len(predictions)), predictions)
    assert_same(app.read("alerts", len(alerts)), alerts)
    assert paged_steps(app, "web-0") == [BUMP, LARGER]
    assert paged_steps(app, "web-1") == [BUMP, REPEAT, LARGER]
    assert DEPLOY in paged_steps(app, "db")
    assert not app.json("alerts", "list")["mutes"]

    (shown,) = app.json("state", "show", "web-0")["dismissed"]
    assert shown["id"] == page["episode"] and 35 < shown["up_to_deviation"] < 42
    assert app.json("alerts", "dismiss", page["episode"], "--undo") == {"undone": ["web-0"]}
    refused = app.vffm("alerts", "dismiss", page["episode"], "--undo")
    assert refused.returncode == 2 and "is not dismissed" in refused.stderr


def test_a_mute_is_given_ahead_and_check_names_what_has_no_effect(application):
    app = application(partitions=1, signals='[{"names": ["Target"], "angle": true}]')
    app.settings["topics__events"] = app.topic("events")
    topics.create(app.admin, {app.topic("events"): {}}, 1)
    app.process(pairs(0, 20))
    year = time.gmtime().tm_year + 1
    dates = "--start", f"{year}-06-05T22:00", "--end", f"{year}-06-06", "--reason", "seals"
    assert app.json("alerts", "mute", "web-*", *dates)["until"] == f"{year}-06-07T00:00:00Z"
    listed = f"Muted from {year}-06-05T22:00:00Z until {year}-06-07T00:00:00Z: web-* (seals)"
    assert listed in app.answer("alerts", "list")
    assert app.json("state", "show", "web-0")["held_back"] != "it is muted"
    send_events(app, {"streams": "db"})
    checked = app.answer("check")
    assert "did you mean 'target'?" in checked and 'it needs either "for"' in checked


def test_a_cancelled_event_does_not_come_back_in_a_new_partition(application):
    app = application(partitions=1)
    app.settings["topics__events"] = app.topic("events")
    topics.create(app.admin, {app.topic("events"): {}}, 1)
    send_events(app, {"streams": "db", "for": "1h"})
    app.process(pairs(0, 20))
    assert app.json("alerts", "unmute")["unmuted"] == 1
    samples = app.topic("samples")
    app.admin.create_partitions([NewPartitions(samples, 3)])[samples].result()
    topics.await_partitions(app.admin, [samples], 3)
    app.state("repartition")
    app.send(pairs(20, 40))
    app.start()
    app.records("predictions", 40 * len(NAMES))
    assert not app.json("alerts", "list")["mutes"]
