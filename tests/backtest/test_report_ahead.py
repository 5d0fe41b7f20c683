"""Forecasts and limits in report.html, in a real browser."""

import re
from datetime import datetime

import numpy as np
import pytest
from vffm_worker.backtest import outlooks
from vffm_worker.formats.samples import NO_TIME, Sample

from tests.backtest import scenes
from tests.backtest.reader import CHOSEN, PHONE, choose_incident, choose_stream, tooltip
from tests.backtest.running import backtest, episodes_in, lines, unpacked

HOUR, DAY = 3600, 86_400


def time_in(text):
    return datetime.fromisoformat(re.search(r"[\d-]{10} [\d:]+", text)[0] + "Z").timestamp()


def drawn(browser, colour):
    return browser.evaluate(f"pixelsOf('plot-target', '--{colour}')")


def curves(run):
    return {each["name"]: each["outlook"]["curve"] for each in run.page["streams"]}


def test_the_curve_is_the_forecast_that_the_last_sample_got(tmp_path):
    samples = [each for each in scenes.disks(5) if each.stream == "db-2"]
    settings = {"horizons": ["5h", "2d"], "every": "5m"}
    run = backtest(samples, tmp_path, forecast=settings, input={"timezone": "Asia/Tokyo"})
    curve, last = curves(run)["db-2"], lines(tmp_path / "forecasts.jsonl")[-1]
    assert last["offset"] == samples[-1].offset
    for name, field in (("forecast", "value"), ("lower", "lower"), ("upper", "upper")):
        values = unpacked(curve["series"][name])
        assert len(values) * curve["step"] == 2 * DAY
        shown = values[[round(5 * HOUR / curve["step"]) - 1, -1]]
        assert shown == pytest.approx([point[field] for point in last["points"]], rel=1e-5)


@pytest.mark.parametrize(
    ("settings", "points", "days"),
    [
        ({"alerts": {"limit_above": 100}}, 10**5, 2),
        ({"alerts": {"limit_above": 100}, "forecast": {"horizons": ["3d"]}}, 10**5, 3),
        ({"forecast": {"horizons": ["300d"]}}, 10**5, 4),
        ({"forecast": {"horizons": ["3d"]}}, 3 * 48, 2),
    ],
)
def test_it_reaches_as_far_as_is_asked_while_the_data_and_a_days_shape_show(
    tmp_path, monkeypatch, settings, points, days
):
    monkeypatch.setattr(outlooks, "ALL_POINTS", points)
    curve = curves(backtest(scenes.disks(4), tmp_path, **settings))["db-2"]
    values = unpacked(curve["series"]["forecast"])
    assert curve["step"] <= HOUR
    assert len(values) * curve["step"] == pytest.approx(days * DAY, abs=300)
    assert np.ptp(values) > 4


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_draws_the_forecast_and_says_when_the_limit_is_due(browser, show, disks, scheme):
    browser.prefer(scheme)
    show(disks)
    choose_stream(browser, "db-1")
    assert drawn(browser, "forecast") > 50
    assert drawn(browser, "limit") > 200
    said = browser.text("#stream-outlook")
    assert said.startswith("Expected to reach its limit of 100 at about ")
    assert time_in(said) == pytest.approx(scenes.at(scenes.DISK_FULL) / 1e6, abs=3 * HOUR)
    assert [each for each in browser.evaluate("contrasts()") if each[1] < 4.5] == []


def test_a_distant_limit_is_named_and_does_not_flatten_the_readings(browser, show, disks):
    show(disks, "#stream=db-2")
    texts = [each for each in browser.evaluate("canvasTexts()") if each["canvas"] == "plot-target"]
    assert "limit 100 ↑" in [each["text"] for each in texts]
    assert max(float(each["text"]) for each in texts if each["scale"]) < 60
    assert browser.text("#stream-outlook") == "Not expected to reach its limit of 100."
    browser.enter("#stream-order", "limit")
    assert browser.texts("#stream-list .row b") == ["db-3", "db-1", "db-2"]
    assert browser.texts("#stream-list .open")[0] == "at its limit"


def test_the_pointer_and_the_keys_read_the_forecast(browser, show, disks):
    show(disks, "#stream=db-1")
    browser.hover("#plot-target", 0.9)
    title, values = tooltip(browser)
    steps_left = scenes.DISK_FULL - (time_in(title) - scenes.at(0) / 1e6) / 300
    assert float(values["Forecast"]) == pytest.approx(100 - steps_left / 60, abs=2)
    lower, upper = map(float, values["90% band"].split(" to "))
    assert lower <= float(values["Forecast"]) <= upper
    browser.evaluate("document.getElementById('plots').focus()")
    browser.press("ArrowRight")
    assert time_in(tooltip(browser)[0]) > time_in(title)
    browser.press(*["ArrowLeft"] * 25)
    assert "Measured" in tooltip(browser)[1]


def test_on_a_phone_the_forecast_and_its_scores_fit(browser, show, disks):
    browser.resize(*PHONE)
    show(disks, "#stream=db-1")
    assert browser.evaluate("document.documentElement.scrollWidth") == PHONE[0]
    assert browser.box("#scores")["right"] <= browser.box("#forecasts")["right"]
    browser.tap("#plot-target", 0.95)
    assert "Forecast" in tooltip(browser)[1]
    assert 0 <= browser.box("#tooltip")["left"] < browser.box("#tooltip")["right"] <= PHONE[0]


def test_it_shows_the_scores_of_the_run_its_horizons_and_its_streams(browser, show, disks):
    show(disks, "#stream=db-2")
    score = disks.summary.forecasts
    ratios = [f"{each:.2f}×" for each in (score.last_value, score.yesterday, score.last_week)]
    rows = [row.split("\t") for row in browser.texts("#scores tbody tr")]
    assert rows[-1] == ["All", f"{score.points:,}", *ratios, f"{score.in_band / score.points:.1%}"]
    assert [(row[0], row[3] == "–") for row in rows[:3]] == [("1 h", 0), ("1 d", 0), ("3 d", 1)]
    assert browser.texts("#accuracy strong")[-1] == ratios[0]
    [own] = (each["forecasts"] for each in disks.page["streams"] if each["name"] == "db-2")
    assert f"{own['yesterday']:.2f}× yesterday's" in browser.text("#stream-forecasts")


def test_an_open_limit_episode_is_found_by_kind_and_shown_with_what_comes(browser, show, disks):
    show(disks)
    browser.enter("#incident-filter", "limit")
    assert sorted(browser.texts("#incident-list .row b")) == ["db-1", "db-3"]
    choose_incident(browser, "db-3")
    assert browser.text(f"#episode-list {CHOSEN} b") == "limit"
    assert drawn(browser, "forecast") > 50


def test_limits_have_no_spreads(browser, show, tmp_path):
    limits = {"limit_above": 10, "limit_within": 0}
    targets = {"format": "json", "target": "sensor_1,sensor_2"}
    show(backtest(scenes.machine()[:300], tmp_path, alerts=limits, input=targets))
    assert "limit" in browser.text("#incident-list .row")
    assert "Began" in browser.text("#detail")
    assert "Spreads" not in browser.text("#detail")
    assert drawn(browser, "forecast") == 0 < drawn(browser, "limit")


def test_every_sensitivity_counts_the_same_limit_episodes(tmp_path):
    alerts = {"limit_above": 100, "min_deviation": 1000}
    run = backtest(scenes.disks(), tmp_path, alerts=alerts)
    assert {each["kind"] for each in run.alerts} == {"limit"}
    counts = len(episodes_in(run.alerts)), len(episodes_in(run.alerts, "critical"))
    assert counts[0] > counts[1] > 0
    assert {(level["episodes"], level["critical"]) for level in run.page["levels"]} == {counts}


def test_without_times_it_looks_ahead_by_samples(browser, show, tmp_path):
    targets = np.arange(1000) / 20 + np.random.default_rng(0).normal(0, 0.1, 1000)
    samples = [Sample("a", 0, 3 * n, NO_TIME, each) for n, each in enumerate(targets.tolist())]
    show(backtest(samples, tmp_path, alerts={"limit_above": 60, "limit_within": 400}), "#stream=a")
    assert browser.text("#range") == f"offset 0 to {3 * (999 + 400):,}"
    left = re.search(r"limit of 60 in (\d+) samples", browser.text("#stream-outlook"))[1]
    assert int(left) == pytest.approx(200, abs=50)
    browser.hover("#plot-target", 0.999)
    assert tooltip(browser)[1]["Ahead"] == "400 samples"


def test_with_neither_setting_the_page_speaks_of_neither(browser, show, pumps):
    show(pumps)
    assert not re.search(r"(?i)forecast|limit|90%", browser.text("main"))
    assert browser.texts("option[value=limit]") == []
