"""`vffm send --follow`, between a real Prometheus that scrapes and a real Kafka."""

import random
import re
import signal
import time
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace
from urllib.error import HTTPError

import pytest
from vffm_worker.formats.records import rfc3339

from tests.integration.cluster import SABOTAGED, VFFM, wait_for
from tests.prometheus.servers import prometheus, proxy, scraping, serving, victoria_metrics

PAST_SECONDS, PAST_SERIES = 600, 60
QUERIES = '{job="node"}', '{__name__=~"past|logins|level"}'


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """Ten minutes of history, and then five scrapes a second of the lines in `exposed`."""
    exposed = {
        "level": "level {now}",
        "visits": "# TYPE visits counter\nvisits 7",
        "threads": "# TYPE thread_count gauge\nthread_count 3",
    }

    def metrics(*_):
        return 200, "".join(f"{each}\n" for each in [*exposed.values()]).replace(
            "{now}", str(time.time() % 1)
        )

    first = int(time.time()) - PAST_SECONDS - 10
    history = [
        *(
            f'past{{n="{n}"}} {n + second % 9 / 4} {first + second}.{n:03}4'
            for n in range(PAST_SERIES)
            for second in range(PAST_SECONDS)
        ),
        *(f"logins {second} {first + second}" for second in range(PAST_SECONDS)),
    ]
    with serving(metrics) as host:
        config = scraping(host, "200ms", site="lab")
        with prometheus(tmp_path_factory.mktemp("prometheus"), history, config=config) as server:
            wait_for(lambda: server.query("visits"), "the first scrape")
            late_history = rfc3339((first + PAST_SECONDS - 60) * 10**6)
            yield SimpleNamespace(server=server, exposed=exposed, late_history=late_history)


@pytest.fixture
def app(application):
    return application(input__format="prometheus")


def start(app, url, *options, queries=QUERIES, since="1h", vffm=VFFM, **settings):
    queries = [part for each in queries for part in ("--query", each)]
    line = "--prometheus", url, *queries, "--since", since, "--delay", "0.4s", *options
    return app.start(*line, command=(*vffm, "send", "--follow"), **settings)


def sent(app):
    """Each series' times in milliseconds and values, in the topic's order."""
    found = defaultdict(list)
    for record in app.read("samples"):
        when = round(datetime.fromisoformat(record["timestamp"]).timestamp() * 1000)
        found[frozenset(record["labels"].items())].append((when, record["value"]))
    return found


def sent_up_to_now(feeder):
    """Waits for that, and gives the time in milliseconds."""
    now = time.time()

    def has_passed():
        asked_at, lag = time.time(), feeder.metric("vffm_feeder_lag_seconds")
        return lag is not None and asked_at - lag > now

    wait_for(has_passed, f"the feeder of {feeder.log_path}")
    return int(now * 1000)


def assert_exactly_the_raw_samples(app, server, until):
    raw = {
        frozenset((each["metric"] | {"site": "lab"}).items()): [
            (round(seconds * 1000), float(value)) for seconds, value in each["values"]
        ]
        for query in QUERIES
        for each in server.query(f"{query}[1h]", time=until / 1000)
    }
    found = {
        labels: [(when, float(value)) for when, value in own if when <= until and value != "NaN"]
        for labels, own in sent(app).items()
    }
    assert sum(map(len, raw.values())) > PAST_SERIES * PAST_SECONDS
    assert {labels: own for labels, own in found.items() if own} == raw


def of_metric(app, name):
    [own] = (own for labels, own in sent(app).items() if ("__name__", name) in labels)
    return own


def test_killed_ten_times_it_leaves_exactly_the_raw_samples(app, stack):
    chance = random.Random(24)
    for kill in range(10):
        feeder = start(app, stack.server.url)
        feeder.wait_for_event("resumed" if kill < 6 else "caught_up")
        end = app.end_of("samples")
        # As soon as records arrive, which is mostly before they are committed; or at any time.
        deadline = time.monotonic() + (60 if kill % 3 else chance.random() / 2)
        while app.end_of("samples") == end or not kill % 3:
            if time.monotonic() > deadline:
                break
        feeder.kill()
    feeder = start(app, stack.server.url)
    until = sent_up_to_now(feeder)
    feeder.stop()
    assert_exactly_the_raw_samples(app, stack.server, until)


def test_it_waits_out_prometheus_and_kafka(own_broker, application, stack):
    app = application(broker=own_broker, input__format="prometheus")
    feeder = start(app, f"http://ann:sesame@{stack.server.host}")
    feeder.wait_for_event("caught_up")
    stack.server.stop()
    try:
        failures = 'vffm_feeder_failures_total{side="prometheus"}'
        wait_for(lambda: feeder.metric(failures), "a failure")
        with pytest.raises(HTTPError, match="503"):
            feeder.get("/readyz")
        assert feeder.get("/healthz") == "ok\n"
    finally:
        stack.server.start()
    sent_up_to_now(feeder)
    own_broker.restart()
    until = sent_up_to_now(feeder)
    wait_for(lambda: feeder.events("recovered"), "its word that it goes on")
    feeder.stop()
    assert_exactly_the_raw_samples(app, stack.server, until)
    assert "sesame" not in feeder.output


def test_a_partial_answer_is_asked_for_again_and_a_native_histogram_is_left_out(app, stack):
    asked = Counter()

    def losing(form, answer):
        asked["all"] += "ms]" in form.get("query", "")
        if "ms]" in form.get("query", "") and asked["all"] in (3, 9, 10, 20):
            asked["lost"] += 1
            return 200, answer | {"isPartial": True, "data": {"result": []}}
        if "ms]" in form.get("query", ""):
            answer["data"]["result"].append({"metric": {"__name__": "h"}, "histograms": [[1, {}]]})
        return 200, answer

    with proxy(stack.server, losing) as host:
        feeder = start(app, f"http://{host}")
        wait_for(lambda: asked["lost"] == 4, "the partial answers")
        until = sent_up_to_now(feeder)
        feeder.stop()
    assert feeder.output.count("h is a native histogram") == 1
    assert_exactly_the_raw_samples(app, stack.server, until)


def test_it_tells_types_and_ends_also_across_a_restart(app, stack):
    stack.exposed["pod"] = "pod_load 1"
    wait_for(lambda: stack.server.query("pod_load"), "a scrape of the new series")
    feeder = start(
        app, stack.server.url, since=stack.late_history, input__where="__name__!=scrape_*"
    )
    sent_up_to_now(feeder)
    feeder.kill()
    del stack.exposed["pod"]
    stack.exposed["threads"] = "thread_count 3"
    wait_for(lambda: not stack.server.query("pod_load"), "its stale marker")
    feeder = start(app, stack.server.url, input__where="__name__!=scrape_*")
    sent_up_to_now(feeder)
    exposed = feeder.get("/metrics")
    feeder.stop()
    stack.exposed["threads"] = "# TYPE thread_count gauge\nthread_count 3"

    manual = (Path(__file__).parents[2] / "docs" / "prometheus.md").read_text(encoding="utf-8")
    assert {*re.findall(r"vffm_feeder_\w+", manual)} == {
        *re.findall(r"(?m)^vffm_\w+(?<!_created)\b", exposed)
    }
    *_, (last, value), (ended, marker) = of_metric(app, "pod_load")
    assert (value, marker, ended > last) == ("1.0", "NaN", True)
    assert {(each["name"], each.get("type")) for each in app.read("samples")} == {
        ("visits", "counter"),
        ("thread_count", "gauge"),
        ("logins", "rising"),
        *((name, None) for name in ("level", "past", "pod_load", "up")),
    }


def test_samples_that_reach_the_server_late_leave_no_gap(app, tmp_path):
    """As when a remote write stalls for a minute, and then catches up."""
    now = int(time.time())
    lines = [f'up{{job="a"}} 1 {1000 * (now - ago)}' for ago in range(240, 0, -1)]
    with victoria_metrics(tmp_path / "vm", lines[:180]) as server:
        feeder = start(app, server.url, queries=["up"])
        feeder.wait_for_event("caught_up")
        server.request("POST", "/api/v1/import/prometheus", body="\n".join([*lines[180:], ""]))

        def has_nearly_all():
            server.request("GET", "/internal/force_flush")
            return feeder.metric("vffm_feeder_samples_total") >= len(lines) - 1

        wait_for(has_nearly_all, "the late samples")
        feeder.stop()
    assert [when // 1000 for when, value in of_metric(app, "up") if value != "NaN"] == [
        *range(now - 240, now - 1)
    ]


def test_a_join_that_fails_for_some_minutes_holds_up_nothing(app, tmp_path):
    """A label changes. For five minutes, both the old series and the new one match."""
    first = int(time.time()) // 60 * 60 - 3600
    times, change = range(first, first + 3600, 60), first + 1800
    history = [f'up{{job="a"}} 1 {at}' for at in times]
    history += [f'info{{job="a",kernel="{at >= change}"}} 2 {at}' for at in times]
    queries = "up", "up * on (job) group_left info"
    with prometheus(tmp_path / "server", history) as server:
        feeder = start(app, server.url, queries=queries, since=rfc3339(first * 10**6))
        feeder.wait_for_event("caught_up")
        feeder.stop()
        clashing = [at for at in times if not server.query("count(info) == 1", time=at)]
    assert 4 <= len(clashing) <= 5
    assert of_metric(app, "up") == [(1000 * at, "1.0") for at in times[:-1]]
    assert of_metric(app, "query2") == [
        (1000 * at, "2.0") for at in times[:-1] if at not in clashing
    ]
    [warning] = feeder.events("prometheus_warning")
    assert "found duplicate series" in warning["message"]


def test_two_feeders_never_share_a_position_unawares(app, stack):
    url = stack.server.url
    never_told = (*SABOTAGED, "fail_transactions_as", "UNKNOWN")
    first = start(app, url, queries=["level"], since="1s", vffm=never_told)
    first.wait_for_event("caught_up")
    other = start(app, url, queries=["visits"], since="1s")
    assert (other.wait(), "give another --name" in other.output) == (2, True)
    app.forks = False  # so that the exits below are real ones
    beside = start(app, url, "--name", "second", queries=["visits"], since="1s")
    sent_up_to_now(beside)
    sent_up_to_now(first)

    successor = start(app, url, queries=["level"], vffm=(*SABOTAGED, "dawdle_after_fencing", "2"))
    assert "has taken over" in first.refusal()
    sent_up_to_now(successor)
    assert not [each for each in successor.events("waiting") if "fenced" in each["message"]]
    for feeder in (successor, beside):
        feeder.signal(signal.SIGINT)
        assert feeder.wait() == 0, feeder.output
    times = [when for when, value in of_metric(app, "level") if value != "NaN"]
    assert times == sorted(set(times))
    assert of_metric(app, "visits")


@pytest.mark.parametrize(
    ("options", "settings", "cause"),
    [
        ("--follow --query level", {"input__format": "vffm"}, "VFFM_INPUT__FORMAT=prometheus"),
        ("--follow --query level --until 1h", {}, "no --until"),
        ("--follow --query level --name a/b", {}, "--name takes"),
        ("--follow --query level --since 2999-01-01T00:00Z", {}, "--since must be"),
        ("--follow --query level --since 0001-01-01T00:00Z", {}, "--since must be"),
        ("--follow --query past+on()past --since 1h", {}, "duplicate series"),
        ("--follow --query level( --since 1h", {}, "refuses the query"),
        ("--follow --query past --since 1h", {"input__ignore": "n"}, "would be merged"),
    ],
)
def test_a_mistake_is_named_at_once(app, stack, options, settings, cause):
    ended = app.vffm("send", "--prometheus", stack.server.url, *options.split(), **settings)
    assert (ended.returncode, cause in ended.stderr) == (2, True), ended.stderr
    assert app.end_of("samples") == 0
