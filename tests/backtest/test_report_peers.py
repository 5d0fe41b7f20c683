"""A member against its peers in report.html: its data, and the page in a real browser."""

import numpy as np
import pytest
from msgspec.structs import replace
from vffm_worker.backtest import points, rounds, traces
from vffm_worker.formats.samples import NO_TIME

from tests.backtest import scenes
from tests.backtest.reader import CHOSEN, PHONE, choose_stream, clock_text, tooltip
from tests.backtest.running import backtest, episodes_in, listed, plotted

READINGS = scenes.replica_readings()
MEDIANS = np.median(READINGS, axis=1)
WARM = 30


def compare(samples, out, **more):
    return backtest(samples, out, **scenes.PEER_SETTINGS, **more)


def stream(run, name):
    return next(each for each in run.page["streams"] if each["name"] == name)


def of_peers(records):
    return [each for each in records if each["kind"] == "peer"]


def test_each_sample_has_its_rounds_median_and_the_range_of_those_not_in_alert(replicas):
    drawn = plotted(stream(replicas, "api-1"))
    assert np.isnan(drawn["peersMedian"][0])
    assert drawn["peersMedian"][WARM:] == pytest.approx(MEDIANS[WARM:], rel=1e-5)
    calm = slice(200, scenes.PEER_FAULT[0])
    others = np.delete(READINGS, 1, axis=1)[calm]
    assert drawn["peersLow"][calm] == pytest.approx(others.min(axis=1), rel=1e-5)
    assert drawn["peersHigh"][calm] == pytest.approx(others.max(axis=1), rel=1e-5)
    for name in ("db-0", "cron"):
        assert "peersMedian" not in plotted(stream(replicas, name))


def untimed():
    return [replace(each, time=NO_TIME) for each in scenes.replicas()]


def with_a_wrong_time():
    samples = scenes.replicas()
    samples[9 * 100 + 4].time = scenes.at(5000)
    return samples


@pytest.mark.parametrize("scene", [lambda: scenes.replicas(stagger=20), untimed, with_a_wrong_time])
def test_an_episode_stands_at_its_samples_beside_the_median_that_it_names(tmp_path, scene):
    samples = scene()
    run = compare(samples, tmp_path)
    alerts = {each["offset"]: each for each in of_peers(run.alerts)}
    episodes = of_peers(listed(run.page))
    assert {(e["stream"], e["resolution"]) for e in episodes} == {
        ("api-1", None),
        ("api-4", "recovered"),
    }
    for episode in episodes:
        offsets = [each.offset for each in samples if each.stream == episode["stream"]]
        medians = plotted(stream(run, episode["stream"]))["peersMedian"]
        for record in filter(None, [*episode["fired"], episode["ended"]]):
            assert offsets[record["place"]] == record["offset"]
            assert medians[record["place"]] == pytest.approx(alerts[record["offset"]]["normal"])
        assert np.isfinite(medians[101:-1]).all()


def test_nothing_is_drawn_while_too_few_report(tmp_path):
    away = range(scenes.at(150), scenes.at(250))
    samples = [e for e in scenes.replicas() if e.stream < "api-3" or e.time not in away]
    medians = plotted(stream(compare(samples, tmp_path), "api-0"))["peersMedian"]
    assert np.isnan(medians[155:250]).all()
    assert medians[255:] == pytest.approx(MEDIANS[255:], rel=1e-5)


def test_long_streams_share_points_that_keep_the_ranges_extremes(tmp_path, monkeypatch, replicas):
    monkeypatch.setattr(traces, "EVEN_BUCKETS", 9 * 60)
    monkeypatch.setattr(points, "POINTS_READ", 250)
    whole = plotted(stream(replicas, "api-0"))
    merged = plotted(stream(compare(scenes.replicas(), tmp_path), "api-0"))
    assert len(merged["peersLow"]) < 200
    for name, merge in (("peersLow", np.fmin), ("peersHigh", np.fmax)):
        expected = merge.reduceat(whole[name], merged["starts"])
        assert merged[name] == pytest.approx(expected, rel=1e-5, nan_ok=True)


@pytest.mark.parametrize("stops", ["api-1", "api-2"], ids=["the odd one", "another"])
def test_the_page_does_not_depend_on_batches(tmp_path, monkeypatch, stops):
    monkeypatch.setattr(rounds, "EVERY", 700)
    samples = scenes.replicas(stagger=20)
    samples = [each for each in samples if each.stream != stops or each.time < scenes.at(150)]
    small, large = (compare(samples, tmp_path / str(n), batch=n) for n in (97, 10_000))
    assert {"recovered", "withdrawn"} <= {each["resolution"] for each in small.alerts}
    assert not [e for e in listed(small.page) if e["stream"] == stops and not e["ended"]]
    assert (small.alerts, small.page) == (large.alerts, large.page)


def test_every_sensitivity_counts_the_peer_episodes(tmp_path, replicas):
    alone = backtest(scenes.replicas(), tmp_path, input=scenes.PEER_SETTINGS["input"])
    alerts = of_peers(replicas.alerts)
    added = len(episodes_in(alerts)), len(episodes_in(alerts, "critical"))
    assert added == (2, 1)
    for level, without in zip(replicas.page["levels"], alone.page["levels"], strict=True):
        assert tuple(level[n] - without[n] for n in ("episodes", "critical")) == added
    assert replicas.summary.episodes - alone.summary.episodes == 2
    assert replicas.summary.critical - alone.summary.critical == 1


def test_a_peer_episode_stays_out_of_its_hosts_incident(tmp_path):
    samples = scenes.hosts()
    for each in samples:
        each.target *= 2 if each.stream == "m5,instance=web-0" else 1
        if each.stream.startswith(("m4", "m5")):
            each.labels = (("__name__", "disk"), each.labels[1], ("service", "web"))
    incidents = compare(samples, tmp_path).page["incidents"]
    kinds = [
        {e["kind"] for e in each["episodes"]} for each in incidents if each["asset"] == "web-0"
    ]
    assert {"peer"} in kinds
    assert any("asset" in each and "peer" not in each for each in kinds)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_draws_and_names_the_peers_of_a_stream_that_has_some(browser, show, replicas, scheme):
    browser.prefer(scheme)
    show(replicas)
    assert browser.text("#stream-name") == "api-1"
    assert browser.text(f"#episode-list {CHOSEN} b") == "peer"
    group = r"latency,service=<img src\=x onerror\=alert(1)>"
    assert browser.text("#stream-peers") == f"Group of peers: {group} · 6 members"
    assert browser.texts("#peers .legend span") == ["Measured", "Peers' median", "Peers' range"]
    for colour in ("peers", "target", "critical"):
        assert browser.evaluate(f"pixelsOf('plot-peers', '--{colour}')") > 200
    choose_stream(browser, "db-0")
    assert "2 members · never compared, as that takes 4" in browser.text("#stream-peers")
    assert browser.box("#plot-peers")["height"] == 0
    choose_stream(browser, "cron")
    assert browser.text("#stream-peers") == ""


def test_pointer_and_keys_read_the_median_and_range(browser, show, replicas):
    show(replicas)
    times = [each["timestamp"] for each in replicas.predictions if each["stream"] == "api-1"]
    step_of = {clock_text(time): step for step, time in enumerate(times)}

    def step_read():
        title, values = tooltip(browser)
        low, high = map(float, values["Peers' range"].split(" to "))
        assert low < float(values["Peers' median"]) < high
        assert float(values["Peers' median"]) == pytest.approx(MEDIANS[step_of[title]], abs=0.1)
        return step_of[title]

    browser.hover("#plot-peers", 0.4)
    pointed = step_read()
    assert "peer alert is open" in browser.text("#tooltip")
    browser.evaluate("document.getElementById('plots').focus()")
    browser.press("ArrowRight")
    assert step_read() > pointed


def test_the_filter_finds_them_and_is_only_offered_with_peers(browser, show, replicas, pumps):
    show(replicas)
    assert len(browser.texts("#incident-list .row")) > 2
    browser.enter("#incident-filter", "peer")
    assert browser.texts("#incident-list .row b") == ["api-1", "api-4"]
    assert "peer episodes" in browser.text("#sensitivity")
    show(pumps)
    assert browser.texts("option[value=peer]") == []
    assert "peer episodes" not in browser.text("#sensitivity")


def test_on_a_phone_a_tap_reads_them_and_leaves_their_plot_in_view(browser, show, replicas):
    browser.resize(*PHONE)
    show(replicas)
    browser.tap("#plot-peers", 0.6)
    assert "Peers' median" in tooltip(browser)[1]
    tip, plot = browser.box("#tooltip"), browser.box("#plot-peers")
    assert tip["bottom"] <= plot["top"] or tip["top"] >= plot["bottom"] - 1
    assert 0 <= tip["top"] < tip["bottom"] <= PHONE[1]
    assert browser.evaluate("document.documentElement.scrollWidth") <= PHONE[0]
