"""report.html in a real browser. The tests share one."""

import re
from datetime import datetime
from math import nan
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from vffm_worker.backtest import Source, traces
from vffm_worker.formats.samples import NO_TIME, Sample

from tests.backtest import scenes
from tests.backtest.reader import (
    CHOSEN,
    PHONE,
    TAG,
    choose_incident,
    choose_stream,
    clock_text,
    focused,
    number,
    view,
)
from tests.backtest.running import backtest, episodes_in
from tests.telemetry import START, rows, telemetry


def test_it_shows_the_figures_and_draws_every_series(browser, show, pumps):
    summary = show(pumps).summary
    assert browser.texts(".tiles strong") == [
        f"{7 * summary.critical / summary.days:.2g}",
        f"{7 * (summary.episodes - summary.critical) / summary.days:.2g}",
        f"{summary.relative_error:.2f}×",
        f"{summary.in_band / summary.scored:.1%}",
    ]
    choose_stream(browser, "pump-4")
    browser.click("#show-workings")
    browser.settle()
    for plot, colours in {
        "target": ("target", "prediction", "normal", "critical"),
        "departure": ("target", "normal"),
        "lambda": ("lambda",),
        "sigma": ("sigma",),
        "error": ("prediction", "naive"),
    }.items():
        for colour in colours:
            assert browser.evaluate(f"pixelsOf('plot-{plot}', '--{colour}')") > 50, (plot, colour)


def test_each_reading_stands_beside_the_time_at_which_it_was_taken(browser, show, pumps):
    show(pumps)
    choose_incident(browser, "pump-4")
    episode = next(each["episode"] for each in pumps.alerts if each["stream"] == "pump-4")
    records = [each for each in pumps.alerts if each["episode"] == episode]
    assert len({each["timestamp"] for each in records}) >= 3, "it opened, grew and ended"
    times, sentences = (browser.texts(f"#episode-list {CHOSEN} li {x}") for x in (".quiet", "bdi"))
    assert times == [clock_text(each["timestamp"]) for each in records]
    assert sentences == [each["summary"] for each in records]


@pytest.mark.parametrize("zone", ["UTC", "Europe/Paris"])
def test_an_episode_gives_its_end_duration_resolution_and_zone(browser, show, tmp_path, zone):
    targets = 50 + np.random.default_rng(0).normal(0, 1, 1000)
    targets[600:900] += 30
    run = show(backtest(scenes.series(targets), tmp_path, input={"timezone": zone}))
    last = run.alerts[-1]
    start, end = (datetime.fromisoformat(last[each]) for each in ("started_at", "timestamp"))
    period, length, resolution = browser.text(f"{CHOSEN} .life").split(" · ")
    assert (
        period
        == f"{clock_text(last['started_at'], zone)[:16]} to {clock_text(last['timestamp'], zone)}"
    )
    assert length == f"1 d {((end - start).seconds + 1800) // 3600} h"
    assert resolution == "recovered"


def test_the_time_axis_follows_the_zone_across_a_change_of_the_clocks(browser, show, tmp_path):
    midnight = int(datetime(2026, 3, 29, tzinfo=ZoneInfo("Europe/Paris")).timestamp())
    samples = [Sample("a", 0, n, (midnight + 60 * n) * 10**6, n % 7) for n in range(301)]
    show(backtest(samples, tmp_path, input={"timezone": "Europe/Paris"}))
    assert browser.text("#range") == "2026-03-29 00:00 CET to 06:00 CEST"
    texts = browser.evaluate("canvasTexts()")
    labels = [each["text"] for each in texts if each["canvas"] == "plot-axis"]
    assert labels[:5] == ["29 Mar", "01:00", "03:00", "04:00", "05:00"]


def test_a_drift_is_shown_with_its_normal_and_as_still_open(browser, show, pumps):
    show(pumps)
    browser.enter("#incident-filter", "drift")
    choose_incident(browser, "pump-3")
    assert re.fullmatch(r"since .* UTC · still open after .*", browser.text(f"{CHOSEN} .life"))
    assert "drift, still open" in [each["text"] for each in browser.evaluate("canvasTexts()")]
    browser.hover("#plots", 0.99)
    values = dict(re.findall(r"(Measured|Normal)\n([\d.]+)", browser.text("#tooltip")))
    assert 3.5 < float(values["Measured"]) - float(values["Normal"]) < 6
    assert "drift is open" in browser.text("#tooltip")


@pytest.mark.parametrize(
    ("withdraw_after", "ending"), [("never", "still open after 20 h"), ("10h", "withdrawn")]
)
def test_a_dead_stream_looks_dead(browser, show, tmp_path, withdraw_after, ending):
    run = show(backtest(scenes.pumps(), tmp_path, alerts={"withdraw_after": withdraw_after}))
    choose_stream(browser, "pump-1")
    assert "silent at the end" in browser.text(f"#stream-list {CHOSEN}")
    assert browser.texts("#episode-list .life")[-1].endswith(ending)
    assert browser.text("#range").endswith(clock_text(run.predictions[-1]["timestamp"]))
    assert browser.evaluate("pixelsOf('plot-target', '--warning')") > 300


def test_it_opens_on_the_gravest_incident(browser, show, tmp_path):
    rng = np.random.default_rng(0)
    spiky, broken = 50 + rng.normal(0, 1, (2, 1200))
    spiky[[500, 700, 900]] += 100, 400, 1600
    broken[800:1000] += 30
    pairs = zip(scenes.series(spiky, "spiky"), scenes.series(broken, "broken"), strict=True)
    samples = [sample for pair in pairs for sample in pair]
    for offset, sample in enumerate(samples):
        sample.offset = offset
    run = show(backtest(samples, tmp_path))
    assert len(episodes_in([each for each in run.alerts if each["stream"] == "spiky"])) == 3
    assert browser.text("#stream-name") == browser.text("#incident-list .row b") == "broken"
    assert browser.text("#range").startswith("2026-03-04")


def test_a_machines_incident_ranks_its_sensors(browser, show, machine):
    show(machine)
    assert browser.text("#incident-name") == "press critical"
    assert browser.texts("#sensor-list b")[:3] == ["sensor_5", "sensor_2", "sensor_7"]
    assert browser.texts("#sensor-list .row > :nth-child(4)")[:3] == [
        "first",
        "+2 h 30 min",
        "+5 h",
    ]
    assert browser.text("#stream-name") == "press/sensor_5"
    assert browser.texts("#stream-labels .label") == [
        "line=north",
        "team=presses",
    ]
    period = browser.text("#range")
    browser.click("#sensor-list .row:nth-child(2)")
    assert (browser.text("#target-name"), browser.text("#range")) == ("sensor_2", period)
    browser.enter("#search", "team=presses sensor_7")
    assert len(browser.texts("#stream-list .row")) == 1


def test_an_assets_episode_leads_with_its_summary_and_its_streams_readings(browser, show, hosts):
    show(hosts)
    page = next(a for a in hosts.alerts if (a["stream"], a["severity"]) == ("web-0", "critical"))
    assert browser.texts("#incident-list b") == ["web-0", "web-1", "web-2"]
    assert browser.text("#incident-list p") == browser.text(f"{CHOSEN} li bdi") == page["summary"]
    assert browser.texts("#sensor-list b") == ["m1", "m2", "m0"]
    assert browser.texts("#sensor-list .reading") == [
        f"{each['target']:.0f} where {each['normal']:.0f} is normal" for each in page["streams"]
    ]
    assert browser.texts("#episode-list b") == ["asset", "change"]
    this_run = browser.texts("#levels tr:has(:checked) td.weekly")
    assert this_run == browser.texts("#figures strong")[:2]


def test_an_assets_episode_is_marked_on_a_stream_that_raised_none(browser, show, tmp_path):
    run = show(backtest(scenes.stirred(), tmp_path, **scenes.MACHINE_SETTINGS))
    opening = next(each for each in run.alerts if each["kind"] == "asset")
    alerting = {each["stream"] for each in run.alerts}
    leads = [each["stream"] for each in opening["streams"]]
    quiet = next(name for name in leads if name not in alerting)
    period = browser.text("#range")
    browser.click(f"#sensor-list .row:nth-child({leads.index(quiet) + 1})")
    assert (browser.text("#stream-name"), browser.text("#range")) == (quiet, period)
    assert browser.texts("#episode-list b") == ["asset"]
    for across, is_open in ((0.2, False), (0.53, True), (0.8, False)):
        browser.hover("#plots", across)
        assert ("asset is open" in browser.text("#tooltip")) == is_open
    chosen = view(browser)
    show(run, browser.evaluate("location.hash"))
    assert view(browser) == chosen


def test_a_host_that_stops_is_shown_by_its_streams(browser, show, hosts):
    show(hosts)
    choose_incident(browser, "web-2")
    assert browser.texts("#sensor-list b") == [f"m{n}" for n in range(6)]
    assert browser.texts("#episode-list b") == ["asset silent"]
    assert browser.text("#range").endswith(clock_text(hosts.predictions[-1]["timestamp"]))
    assert browser.evaluate("pixelsOf('plot-target', '--critical')") > 300


def test_an_asset_without_times_is_drawn_by_offset(browser, show, tmp_path):
    samples = scenes.machine()
    for sample in samples:
        sample.time = NO_TIME
    show(backtest(samples, tmp_path, **scenes.MACHINE_SETTINGS))
    assert browser.text(f"{CHOSEN} .life").startswith("offset 1,20")
    browser.hover("#plots", 0.6)
    assert "asset is open" in browser.text("#tooltip")
    assert not re.search("NaN|undefined|Infinity|null", browser.text("body"))


def test_it_names_the_delays_found(browser, show, tmp_path):
    feed, other, noise = np.random.default_rng(0).normal(0, 1, (3, 2500))
    features = [{"feed": a, "other": b} for a, b in zip(feed.tolist(), other.tolist(), strict=True)]
    show(backtest(scenes.series(3 * np.roll(feed, 12) + noise / 10, features=features), tmp_path))
    assert browser.text("#stream-delays") == "Delays found: it follows feed by 12 samples (1 h)"


def test_the_address_holds_the_choice_and_the_zoom(browser, show, machine):
    show(machine)
    first = view(browser)
    browser.click("#sensor-list .row:nth-child(2)")
    before_zoom = view(browser)
    browser.drag("#plots", 0.4, 0.7)
    chosen, address = view(browser), browser.evaluate("location.hash")
    assert first != before_zoom != chosen
    for earlier in (before_zoom, first):
        browser.back()
        assert view(browser) == earlier
    show(machine, address)
    assert view(browser) == chosen
    for stale in ("#stream=gone&incident=1&from=x", "#%", "#stream=press/sensor_5&from=9&to=1"):
        show(machine, stale)
        assert browser.text("#stream-name") == "press/sensor_5"


def test_following_the_advice_gives_the_promised_counts_under_overrides(browser, show, tmp_path):
    samples = rows(telemetry(streams=3, steps=600))
    overrides = [
        {"streams": "pump-2", "min_deviation": 0.1},
        {"streams": "pump-[01]", "sensitivity": 3},
    ]
    first = show(backtest(samples, tmp_path / "first", alerts={"overrides": overrides}))
    browser.click("#levels tbody tr:first-child")
    promised = browser.texts("#levels tr:has(:checked) td:not(.weekly)")[2:]
    advice = browser.text("#advice")
    for override, value in re.findall(r"In override (\d) .* sensitivity = ([\d.]+)\.", advice):
        overrides[int(override) - 1]["sensitivity"] = value
    general = re.search(r"VFFM_ALERTS__SENSITIVITY=([\d.]+)\.", advice)[1]
    again = backtest(samples, tmp_path, alerts={"sensitivity": general, "overrides": overrides})
    pages, episodes = again.summary.critical, again.summary.episodes
    assert promised == [str(pages), str(episodes - pages)]
    assert again.summary.episodes < first.summary.episodes


def test_rare_alerts_have_counts_and_weekly_rates_over_a_wide_range(browser, show, tmp_path):
    targets = 50 + np.random.default_rng(0).normal(0, 1, 2000)
    targets[1500] += 25
    samples = [Sample("a", 0, n, (START + 86_400 * n) * 10**6, y) for n, y in enumerate(targets)]
    show(backtest(samples, tmp_path))
    table = [row.split() for row in browser.texts("#levels tbody tr")]
    assert float(table[-1][0]) / float(table[0][0]) >= 20
    assert table[0][1:3] == ["0", "0"]
    assert ["1", "this", "run", "1", "0.0035"] in [row[:5] for row in table]


def test_dragging_keys_and_the_strip_move_the_view(browser, show, tmp_path):
    everything = "2026-03-02 09:00 to 18:59 UTC"
    show(backtest(rows(telemetry(streams=1, steps=600)), tmp_path), "#stream=pump-0")
    assert browser.text("#range") == everything
    browser.drag("#plot-overview", 0.3, 0.5)
    assert browser.text("#range") == "2026-03-02 13:22 to 14:37 UTC"
    browser.click("#zoom-reset")
    assert browser.text("#range") == everything
    browser.drag("#plots", 0.6, 0.01)
    assert browser.text("#range").startswith("2026-03-02 09:00 to 14:")
    browser.press("ArrowRight", "+", "+", shift=True)
    assert browser.text("#range").startswith("2026-03-02 12:")
    browser.press("0")
    assert browser.text("#range") == everything


def test_on_a_phone_a_tap_shows_whole_values_and_a_choice_shows_its_plots(browser, show, machine):
    browser.resize(*PHONE)
    show(machine)
    assert browser.evaluate("document.documentElement.scrollWidth") == PHONE[0]
    browser.tap("#incident-list .row")
    assert focused(browser) == "detail"
    assert abs(browser.box("#detail")["top"]) < 1
    for across in (0.2, 0.55, 0.99):
        browser.tap("#plot-target", across)
        tooltip = browser.box("#tooltip")
        assert re.search(r"Measured\n\d", browser.text("#tooltip"))
        assert 0 <= tooltip["left"] < tooltip["right"] <= PHONE[0]
        assert 0 <= tooltip["top"] < tooltip["bottom"] <= PHONE[1]


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """300 streams with long names that differ only in the middle."""
    names = [
        f'node_filesystem_avail_bytes{{cluster="production-europe-west",instance="{kind}-{n}",'
        'job="node-exporter",mountpoint="/var/lib/containers"}'
        for n in range(150)
        for kind in ("db", "web")
    ]
    samples = [Sample(name, 0, n, NO_TIME, 1.0) for n, name in enumerate(names)]
    return backtest(samples, tmp_path_factory.mktemp("fleet"))


def test_the_keyboard_passes_long_lists_and_moves_within_them(browser, show, fleet):
    show(fleet)
    stops = []
    while "plots" not in stops and len(stops) < 20:
        browser.press("Tab")
        stops.append(focused(browser))
    assert stops[-3:] == ["stream-order", "stream-list", "plots"]
    assert len(stops) <= 8
    browser.press("Tab", shift=True)
    browser.press("ArrowDown")
    assert '"web-0"' in browser.text("#stream-name")
    browser.press("End")
    assert '"web-149"' in browser.text("#stream-name")
    assert '"web-149"' in browser.text(":focus")
    browser.press("Enter")
    assert focused(browser) == "detail"


def test_the_keyboard_skips_to_the_plots_and_reads_their_values(browser, show, tmp_path):
    show(backtest(scenes.series(range(40)), tmp_path))
    browser.press("Tab", "Enter")
    assert focused(browser) == "plots"
    read = []
    for key in ("ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft"):
        browser.press(key)
        read.append(int(re.search(r"Measured\n(\d+)", browser.text("#tooltip"))[1]))
    assert [value - read[0] for value in read] == [0, 1, 2, 1]
    browser.press("+", "+", *["ArrowRight"] * 40)
    assert "Measured\n39\n" in browser.text("#tooltip"), "the view follows the cursor"


def test_a_reordered_list_starts_at_its_top_with_names_that_differ(browser, show, fleet):
    show(fleet)
    browser.evaluate("document.getElementById('stream-list').scrollTop = 1e6")
    browser.wait_for("document.getElementById('stream-list').children.length > 100")
    browser.enter("#stream-order", "name")
    assert browser.box("#stream-list .row")["top"] == browser.box("#stream-list")["top"]
    assert browser.texts("#stream-list b")[:11] == [f'…instance="db-{n}",job…' for n in range(11)]
    names = "[...document.querySelectorAll('#stream-list b')]"
    assert not browser.evaluate(f"{names}.some((name) => name.scrollWidth > name.clientWidth)")


def test_an_empty_list_says_why(browser, show, pumps, fleet):
    show(pumps)
    browser.enter("#search", "boiler")
    assert browser.text("#incident-note") == "No incident matches “boiler”."
    browser.click("#streams-tab")
    assert browser.text("#stream-note") == "No stream matches “boiler”."
    show(fleet)
    browser.click("#incidents-tab")
    assert browser.text("#incident-note") == "This input raised no alerts."


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_enough_contrast(browser, show, pumps, machine, scheme):
    browser.prefer(scheme)
    measured = []
    for run, stream in ((pumps, "pump-1"), (machine, "sensor_5")):
        show(run)
        measured += browser.evaluate("contrasts()")
        choose_stream(browser, stream)
        browser.hover("#plots")
        measured += browser.evaluate("contrasts()")
    assert {"warning", "critical", "still open"} <= {text for text, _ in measured}
    assert [each for each in measured if each[1] < 4.5] == []


@pytest.mark.parametrize(
    ("level", "spread"), [(1e12, 1), (-1e12, 1e11), (123_456.7, 0.01), (3e-9, 1e-14), (5e40, 1e40)]
)
def test_axes_are_readable_at_any_size(browser, show, tmp_path, level, spread):
    targets = level + spread * np.sin(np.arange(300) / 9)
    show(backtest(scenes.series(targets), tmp_path))
    browser.click("#show-workings")
    browser.settle()
    texts = browser.evaluate("canvasTexts()")
    assert [each for each in texts if each["scale"] and not each["fits"]] == []

    assert not re.search(
        r"\de[-+]?\d", " ".join(e["text"] for e in texts) + browser.text("#detail")
    )
    on_target = [each for each in texts if each["canvas"] == "plot-target"]
    power = next((each["text"] for each in on_target if each["text"].startswith("×")), "")
    base = number(browser.text("#base-target").rpartition(" ")[2] or "0")
    ticks = [base + number(each["text"] + power) for each in on_target if each["scale"]]
    assert len(set(ticks)) == len(ticks) >= 3
    assert all(abs(tick - level) < 2 * spread for tick in ticks)


def test_users_text_stays_text(browser, show, tmp_path):
    samples = scenes.machine()
    for sample in samples:
        sample.stream, sample.labels = TAG, (("team", TAG),)
        sample.features = {TAG + name: value for name, value in sample.features.items()}
    alerts = {"overrides": [{"streams": TAG, "sensitivity": 1}]}
    source = Source(TAG, TAG, [TAG])
    run = show(backtest(samples, tmp_path, source=source, alerts=alerts, **scenes.MACHINE_SETTINGS))
    browser.click("#levels tbody tr")
    browser.enter("#search", "<IMG")
    browser.click("#sensor-list .row:nth-child(2)")
    for place in (
        *("h1", "#notes", "#advice", "#incident-list", "#incident-name", "#sensor-list"),
        *("#stream-name", "#stream-labels", "#target-name", "#episode-list"),
    ):
        assert TAG in browser.text(place), place
    browser.enter("#search", f"{TAG}?")
    assert TAG in browser.text("#incident-note")
    assert browser.evaluate("[document.images.length, document.scripts.length]") == [0, 2]
    assert browser.evaluate("document.title") == f"{TAG} · vffm backtest"
    show(run, browser.evaluate("location.hash"))
    assert browser.text("#stream-name") == f"{TAG}/{TAG}sensor_2"


def test_thinning_is_declared(browser, show, monkeypatch, tmp_path):
    monkeypatch.setattr(traces, "EVEN_BUCKETS", 10)
    show(backtest(scenes.series([1] * 600), tmp_path))
    assert browser.text("#thinned").startswith("Up to 60 samples share a point")


def spiked(n):
    return n % 7 + 1000 * (n == 250)


ODD = {
    "one sample": (1, lambda n: START * 10**6, lambda n: 1.0),
    "no times": (300, lambda n: NO_TIME, spiked),
    "one time": (300, lambda n: START * 10**6, spiked),
    "some times": (300, lambda n: NO_TIME if n % 2 else (START + n) * 10**6, spiked),
    "centuries": (300, lambda n: n * 10**14, spiked),
    "microseconds": (300, lambda n: START * 10**6 + n, spiked),
    "no targets": (300, lambda n: (START + n) * 10**6, lambda n: nan),
    "all zero": (300, lambda n: (START + n) * 10**6, lambda n: 0.0),
    "vast": (300, lambda n: (START + n) * 10**6, lambda n: (-1) ** n * 1.7e308),
}


@pytest.mark.parametrize("case", ODD)
def test_odd_streams_can_be_explored(browser, show, tmp_path, case):
    count, time, target = ODD[case]
    show(backtest([Sample("odd", 0, n, time(n), target(n)) for n in range(count)], tmp_path))
    browser.evaluate("for (let i = 0; i < 9; i++) document.getElementById('zoom-in').click()")
    browser.hover("#plots", 0.53)
    assert "Measured" in browser.text("#tooltip")
    for word in ("NaN", "undefined", "Infinity", "null", "1970"):
        assert word not in browser.text("body") or (word, case) == ("1970", "centuries")
