"""The commands on hosts, whose streams lie in every partition."""

import json
from contextlib import closing

import numpy as np
import pytest
from confluent_kafka.admin import NewPartitions

from tests.formats.wire.producers import prometheus
from tests.integration.cluster import Application, wait_for

STREAMS, MINUTES = 12, 400
FAULTY = [f"m{number},instance=web,job=shop" for number in range(4)]
INTERNAL = "(all)"


def scrapes():
    """Four of web's series step up for the last ten minutes, the first of them farthest."""
    rng = np.random.default_rng(0)
    for minute in range(MINUTES):
        for host, job in (("web", "shop"), ("db", "store")):
            for number in range(STREAMS):
                is_faulty = host == "web" and number < len(FAULTY) and minute >= MINUTES - 10
                value = 100 + rng.uniform(-1, 1) + is_faulty * 800 / 2**number
                yield (
                    f"m{number},{host}",
                    prometheus(f"m{number}", value, 60 * minute, instance=host, job=job),
                )


@pytest.fixture
def app(broker, tmp_path):
    settings = {"input__format": "prometheus", "alerts__min_silence": 86400}
    with closing(Application(broker.address, tmp_path, forks=True, **settings)) as app:
        app.send(scrapes())
        worker = app.start()
        app.records("predictions", 2 * STREAMS * MINUTES)

        def judged(host):
            shown = app.vffm("state", "show", host, "--json").stdout
            return shown and json.loads(shown)["last_round_at"] == "2026-03-02T15:39:00Z"

        # The verdicts are in different partitions, so either may come first.
        wait_for(lambda: judged("web") and judged("db"), "the last rounds")
        worker.stop()
        yield app


def test_a_host_is_listed_shown_muted_and_accepted_by_its_name(app):
    streams = app.json("state", "list")["streams"]
    assert (len(streams), {each["asset"] for each in streams}) == (2 * STREAMS, {"web", "db"})
    assert len({each["partition"] for each in streams if each["stream"] in FAULTY}) > 1

    [incident] = app.json("alerts", "list")["incidents"]
    assert (incident["asset"], incident["whole"], incident["streams"]) == ("web", True, FAULTY)
    assert [(each["kind"], each["severity"]) for each in incident["episodes"]] == [
        ("asset", "critical")
    ]
    assert sorted(each["stream"] for each in incident["warnings"]) == FAULTY
    assert app.json("alerts", "list", "web")["incidents"] == [incident]
    [alone] = app.json("alerts", "list", FAULTY[1])["incidents"]
    assert (alone["asset"], alone["whole"], alone["streams"]) == ("web", False, FAULTY[1:2])

    shown = app.json("state", "show", "web")
    assert (list(shown["evidence"]), shown["episodes"][0]["kind"]) == (["stir", "strain"], "asset")
    assert [each["stream"] for each in shown["led_by"]] == FAULTY
    assert "did you mean 'web'?" in app.vffm("state", "show", "webb").stderr

    assert app.json("alerts", "mute", "web", "--for", "1h")["muted"] == STREAMS
    text = app.answer("alerts", "list") + app.state("show", "web")
    assert text.startswith("web: critical since")
    assert text.index(f"  1. {FAULTY[0]}: ") < text.index(f"    {FAULTY[0]}: change, warning")
    assert text.count(", muted (episode") == 1 + len(FAULTY)
    assert app.json("alerts", "unmute", "web")["unmuted"] == STREAMS

    text += app.answer("alerts", "accept", "web")
    assert f"Accepted what {STREAMS} streams read" in text
    assert app.json("alerts", "list")["incidents"] == []
    assert INTERNAL not in text + app.state("list")


def test_a_verdict_goes_where_its_streams_go(app):
    def verdict(host):
        return app.json("state", "show", host) | {"partition": None}

    before = verdict("web"), verdict("db"), app.json("alerts", "list")
    name = app.topic("samples")
    app.admin.create_partitions([NewPartitions(name, 7)])[name].result()
    home = app.json("state", "show", "web")["partition"]
    assert app.json("state", "repartition")["streams"] == 2 * STREAMS
    assert app.json("state", "show", "web")["partition"] != home
    assert (verdict("web"), verdict("db"), app.json("alerts", "list")) == before

    # Only the streams have this label, and not the verdict.
    assert app.json("state", "export", "db.vffm", "--label", "job=store") == {"exported": STREAMS}
    assert app.json("state", "export", "one.vffm", FAULTY[0]) == {"exported": 1}
    assert app.json("state", "reset", FAULTY[0], "-y") == {"deleted": 1}
    assert app.json("state", "import", "one.vffm") == {"imported": 1, "replaced": 0}
    text = app.state("reset", "--label", "job=store", "-y")
    assert text.startswith(f"Deleted {STREAMS} models: m0,")
    assert "no stream that matches 'db'" in app.vffm("state", "show", "db").stderr
    assert app.json("state", "import", "db.vffm") == {"imported": STREAMS, "replaced": 0}
    assert app.json("state", "import", "db.vffm", "-y")["replaced"] == STREAMS
    assert (verdict("web"), verdict("db")) == before[:2]

    assert app.json("state", "reset", "web", "-y") == {"deleted": STREAMS}
    last = [each for each in app.read("alerts") if each["kind"] == "asset"]
    assert [each["summary"] for each in last if each["resolution"] == "withdrawn"] == [
        "web was reset, so this is withdrawn."
    ]
    assert app.json("state", "reset", "--all", "-y") == {"deleted": STREAMS}
