"""What a backtest makes of real servers' samples, labels, types and refusals."""

import re
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

import pytest
from vffm_worker.errors import UsageError
from vffm_worker.prometheus import fetching, reader, server
from vffm_worker.prometheus.source import Query

from tests.backtest.running import lines
from tests.prometheus.servers import prometheus, proxy, victoria_metrics

pytestmark = pytest.mark.long

START, SCRAPES = 1_772_442_000, 240
TIMES = [START + 15 * n + (n * 37 % 11) / 10 for n in range(SCRAPES)]
"""Every 15 seconds, and up to one late."""
SERIES = {
    'requests_total{job="api"}': [100 * (time - START) for time in TIMES],
    'load{job="api",region="own"}': [n % 7 for n in range(SCRAPES)],
    'logins{job="api"}': [3 * n + n % 2 for n in range(SCRAPES)],
    'disk_used{job="api"}': [3 * n + n % 2 for n in range(SCRAPES)],
}
SAMPLES = [
    (series, round(value), time)
    for series, values in SERIES.items()
    for value, time in zip(values, TIMES, strict=True)
]


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    history = [f"{series} {value} {time + 0.0004}" for series, value, time in SAMPLES]
    config = {"global": {"external_labels": {"region": "eu", "shard": "01"}}}
    with prometheus(tmp_path_factory.mktemp("prometheus"), history, config=config) as started:
        yield started


@pytest.fixture
def backtest(vffm):
    """Gives each stream's times and targets, or else the exit code and the error."""

    def run(host, *options, since=START - 3 * 86_400, until=START + 7200):
        period = [datetime.fromtimestamp(each, UTC).isoformat() for each in (since, until)]
        line = "backtest --prometheus http://{} --since {} --until {} --out out --no-report"
        code, _, errors = vffm(line.format(host, *period), *options)
        if code:
            return code, errors
        found = defaultdict(list)
        for each in lines(Path("out/predictions.jsonl")):
            time = round(datetime.fromisoformat(each["timestamp"]).timestamp(), 3)
            found[each["stream"]].append((time, each["target"]))
        return found

    return run


def only(found):
    [points] = found.values()
    return points


def load_as_scraped():
    return [(time, n % 7) for n, time in enumerate(TIMES)]


def test_a_steady_counter_has_a_steady_rate_at_its_own_times(backtest, real):
    times, rates = zip(*only(backtest(real.host, "--query", "requests_total")), strict=True)
    assert list(times) == TIMES
    assert rates[1:] == pytest.approx([100] * (SCRAPES - 1))


def test_a_period_has_its_start_and_not_its_end(backtest, real):
    found = backtest(real.host, "--query", "load", since=TIMES[3], until=TIMES[50])
    assert only(found) == load_as_scraped()[3:50]


def test_a_step_thins_a_selector_and_keeps_the_times(backtest, real):
    found = backtest(real.host, "--query", "load", "--step", "1m")
    assert only(found) == load_as_scraped()[::4]


@pytest.mark.parametrize(("options", "step"), [((), 15), (("--step", "2m"), 120)])
def test_an_expression_is_worked_out_as_often_as_it_was_scraped(backtest, real, options, step):
    query = 'sum by (job) (rate(requests_total{job="api"}[1m]))'
    times = [time for time, _ in only(backtest(real.host, "--query", query, *options))]
    assert times == [times[0] + step * n for n in range(len(times))]
    assert times[-1] - times[0] >= 3600 - 2 * step


def test_an_expression_stops_with_its_series_and_does_not_repeat_them(backtest, real):
    assert only(backtest(real.host, "--query", "2 * load"))[-1][0] == START + 3600


def test_series_get_the_external_labels_that_they_lack(backtest, real):
    assert backtest(real.host, "--query", "load", "--query", "logins").keys() == {
        "load,job=api,region=own,shard=01",
        "logins,job=api,region=eu,shard=01",
    }


@pytest.mark.parametrize(
    ("query", "declared", "options", "is_rate"),
    [
        ("logins", None, (), True),
        ("logins", "unknown", (), True),
        ("logins", "gauge", (), False),
        ("logins", None, ("--counters", ""), False),
        ("logins + 0", None, (), False),
        ("disk_used", None, (), False),
        ("disk_used", "counter", (), True),
        ("requests_total", "gauge", (), False),
    ],
)
def test_what_is_taken_for_a_counter(backtest, real, query, declared, options, is_rate):
    """A backfill has no metadata, so the proxy adds it. The feeder's tests have the real thing."""

    def declaring(form, answer):
        if declared and answer["data"] == {}:
            return 200, answer | {"data": {query: [{"type": declared, "help": "", "unit": ""}]}}
        return None

    with proxy(real, declaring) as host:
        _, last = only(backtest(host, "--query", query, *options))[-1]
    assert (last < 700) == is_rate


def test_a_stream_with_a_limit_is_never_guessed_to_be_a_counter(backtest, real):
    override = '[[alerts.overrides]]\nstreams = "{}"\nlimit_above = 1e6'
    for pattern, last in (("logins,*", 718), ("other", pytest.approx(0.2, abs=0.1))):
        Path("vffm.toml").write_text(override.format(pattern))
        assert (
            only(backtest(real.host, "--query", "logins", "--config", "vffm.toml"))[-1][1] == last
        )


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (503, "Service Unavailable"),
        (504, "<html>Gateway Time-out</html>"),
        (422, {"error": "the query exceeded ... chunks (err-mimir-max-chunks-per-query)"}),
        (400, {"error": "the total query time range exceeds the limit (query length: 6h)"}),
        (500, {"error": "grpc: received message larger than max (5 vs. 4)"}),
    ],
)
def test_a_refused_stretch_is_asked_for_in_halves(backtest, real, status, error):
    refused = []

    def refusing(form, answer):
        if (span := re.search(r"\[(\d+)ms]", form.get("query", ""))) and int(span[1]) > 200_000:
            refused.append(form)
            return status, error
        return None

    with proxy(real, refusing) as host:
        assert only(backtest(host, "--query", "load", since=START)) == load_as_scraped()
    assert 0 < len(refused) < 10


def test_a_server_that_never_answers_is_given_up(backtest, real):
    with proxy(real, lambda form, _: "query" in form and (503, "Service Unavailable")) as host:
        code, errors = backtest(host, "--query", "load")
    assert (code, "status 503" in errors) == (1, True)


@pytest.mark.parametrize(
    ("more", "cause"),
    [({"warnings": ["store 2 timed out"]}, "store 2 timed out"), ({"isPartial": True}, "partial")],
)
def test_an_answer_that_may_be_incomplete_is_refused(backtest, real, more, cause):
    with proxy(real, lambda _, answer: (200, answer | more)) as host:
        code, errors = backtest(host, "--query", "load")
    assert (code, "left out some data" in errors, cause in errors) == (1, True, True)


@pytest.mark.parametrize("more", ["2 more annotations", "2 more warning annotations"])
def test_many_warnings_about_an_expression_are_no_sign_of_missing_data(backtest, real, more):
    warnings = {"warnings": [*["PromQL warning: bucket label is missing"] * 10, f"{more} omitted"]}
    with proxy(real, lambda _, answer: (200, answer | warnings)) as host:
        assert only(backtest(host, "--query", "load", since=START)) == load_as_scraped()


def test_a_reader_that_must_go_on_keeps_the_first_of_two_values_at_one_time(real):
    warnings, queries = [], ("load", 'label_replace(load + 9, "__name__", "load", "", "")')
    steps = dict(zip(map(Query, queries), (None, 15_000), strict=True))
    both = reader.Reader(server.Server(real.url, [], warnings.append), steps, {})
    with pytest.raises(UsageError, match="two different series"):
        both.page(1000 * START, 1000 * START + 1)
    both.must_go_on = True
    [points] = both.page(1000 * START, 1000 * START + 1).history.values()
    assert (points.tolist(), len(warnings)) == ([[START, 0]], 1)


def test_an_answer_past_our_own_limit_is_halved_too(backtest, real, monkeypatch):
    monkeypatch.setattr(server, "LARGEST_ANSWER", 1000)
    assert only(backtest(real.host, "--query", "load")) == load_as_scraped()
    monkeypatch.setattr(server, "LARGEST_ANSWER", 100)
    code, errors = backtest(real.host, "--query", "load")
    assert (code, "divide its series" in errors) == (2, True)


def test_pages_stay_small_where_the_history_begins(backtest, real, monkeypatch):
    sizes = []

    def measuring(form, answer):
        if "ms]" in form.get("query", ""):
            sizes.append(sum(len(each["values"]) for each in answer["data"]["result"]))

    monkeypatch.setattr(reader, "PAGE_SAMPLES", 100)
    with proxy(real, measuring) as host:
        assert len(backtest(host, "--query", '{job="api"}', until=START + 3600)) == 4
    assert max(sizes) < 120
    assert len(sizes) < 60


def test_a_history_that_would_not_fit_is_refused_early(backtest, real, monkeypatch):
    monkeypatch.setattr(fetching, "PAGE_SAMPLES", 2)
    monkeypatch.setattr(fetching, "MOST_SAMPLES", 500)
    code, errors = backtest(real.host, "--query", '{job="api"}', since=START)
    assert (code, "pass a longer --step" in errors) == (2, True)


def test_the_settings_queries_name_their_results_and_may_match_nothing(backtest, real):
    Path("vffm.toml").write_text('[prometheus.queries]\ndouble = "2 * load"\nnone = "missing"')
    assert backtest(real.host, "--config", "vffm.toml", "--query", "load").keys() == {
        "load,job=api,region=own,shard=01"
    }
    assert backtest(real.host, "--config", "vffm.toml").keys() == {
        "double,job=api,region=own,shard=01"
    }


def test_victoria_metrics_gives_the_same_past_its_limits(backtest, tmp_path):
    samples = [f"{series} {value} {round(time * 1000)}" for series, value, time in SAMPLES]
    with victoria_metrics(tmp_path / "vm", samples, "-search.maxPointsPerTimeseries=70") as vm:
        found = backtest(vm.host, "--query", "load", "--query", "2 * load", since=START)
    assert found["load,job=api,region=own"] == load_as_scraped()
    # Each step has the last sample before it, which is its own only if that was not late.
    steps = [(START + 15 * n, n - (TIMES[n] > START + 15 * n)) for n in range(SCRAPES)]
    assert found["query2,job=api,region=own"][:SCRAPES] == [(t, 2 * (n % 7)) for t, n in steps]
