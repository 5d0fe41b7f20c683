"""report.html as a new user tries it: on a phone, by keyboard, from a link, and with Back."""

import re
from math import inf
from types import SimpleNamespace

import numpy as np
import pytest
from vffm_worker.backtest import Source, traces
from vffm_worker.cli import main
from vffm_worker.formats.records import rfc3339
from vffm_worker.formats.samples import Sample
from vffm_worker.pipeline import Selector
from vffm_worker.pipeline.mutes import Muting

from tests.backtest import scenes
from tests.backtest.reader import (
    CHOSEN,
    PHONE,
    TAG,
    check_on_a_phone,
    choose_incident,
    choose_stream,
    clock_text,
    focused,
    in_sight,
    number,
    tooltip,
    view,
)
from tests.backtest.running import backtest
from tests.telemetry import START

READINGS = scenes.yard_readings()
STEP_OF = {clock_text(rfc3339(scenes.at(step))): step for step in range(450)}


def ms(step):
    return scenes.at(step) / 1000


EVENTS = tuple(
    Muting(Selector(streams), ms(first) / 1000, end / 1000, False, planned=True, reason=reason)
    for streams, first, end, reason in [
        ("tank-1*", 100, ms(124), TAG),
        ("tank-3", 400, inf, "shut down"),
        ("calm", 20, ms(22), "deploy 4.2"),
    ]
)


@pytest.fixture(scope="module")
def yard(tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("yard"), Source("plant", events=EVENTS)
    return backtest(scenes.yard(), folder, source=source, **scenes.YARD_SETTINGS)


def drawn_texts(browser, plot):
    return [each for each in browser.evaluate("canvasTexts()") if each["canvas"] == plot]


def point_at(browser, step, of=450):
    """With all of the stream in view."""
    width = browser.box("#plots")["width"]
    browser.hover("#plot-target", (58 + (width - 58) * (step + 0.5) / of) / width)


def controls(browser):
    values = "[...document.querySelectorAll('select, #search')].map((each) => each.value)"
    shown = "#tabs [aria-pressed=true]", "label:has(:checked)", "#advice", "#browser", "#plots"
    return browser.evaluate(values), *map(browser.texts, shown)


def test_it_leads_with_what_would_have_paged(browser, show, pumps):
    browser.resize(*PHONE)
    summary = show(pumps).summary
    assert browser.text("#lead").startswith(f"vffm would have paged {summary.critical} times: pump")
    stream = browser.text("#incident-list b")
    page = next(a for a in pumps.alerts if (a["stream"], a["severity"]) == (stream, "critical"))
    assert browser.text("#incident-list .told") == page["summary"]
    assert in_sight(browser, "#lead")
    assert in_sight(browser, "#incident-list .row")


@pytest.mark.parametrize("height", [PHONE[1], 200])
def test_on_a_phone_the_keys_bring_every_alert_into_sight(browser, show, pumps, height):
    show(pumps)
    choose_incident(browser, "pump-3")
    browser.resize(PHONE[0], height)
    browser.settle()
    browser.evaluate(f"document.querySelector('#episode-list {CHOSEN}').focus()")
    unread = {*range(1, len(browser.texts(f"{CHOSEN} li")) + 1)}
    assert len(unread) >= 4
    for key in ["ArrowUp"] * 5 + ["ArrowDown"] * 8:
        browser.press(key)
        unread -= {n for n in unread if in_sight(browser, f"{CHOSEN} li:nth-child({n})")}
    assert not unread


@pytest.mark.parametrize("size", [PHONE, (1400, 600)])
@pytest.mark.parametrize("tab", ["incident", "stream"])
def test_a_copied_address_opens_with_its_row_in_sight(browser, show, yard, size, tab):
    browser.resize(*size)
    show(yard)
    browser.click(f"#{tab}s-tab")
    browser.click(f"#{tab}-list .row:nth-child(28)")
    row = browser.text(f"#{tab}-list {CHOSEN}")
    show(yard, browser.evaluate("location.hash"))
    assert browser.text(f"#{tab}-list {CHOSEN}") == row
    assert in_sight(browser, f"#{tab}-list {CHOSEN}")


@pytest.mark.parametrize(("metric", "length"), [("m0", "16 h 40 min"), ("m1", "8 h 25 min")])
def test_a_silence_is_drawn_though_no_episode_tells_of_it(browser, show, yard, metric, length):
    show(yard)
    choose_stream(browser, f"{metric},instance")
    said = f"no readings for {length}"
    assert said in [each["text"] for each in drawn_texts(browser, "plot-target")]
    assert "No readings" in browser.text(".legend")
    assert browser.evaluate("pixelsOf('plot-target', '--naive')") > 300
    browser.hover("#plot-target", 0.9 if metric == "m0" else 0.7)
    assert browser.text("#tooltip").endswith(said)
    assert "Measured" not in (read := browser.text("#tooltip"))
    browser.evaluate("document.getElementById('plots').focus()")
    browser.press("+", "+", "+", "+")
    assert browser.text("#tooltip") == read
    choose_stream(browser, "calm")
    assert "No readings" not in browser.text(".legend")


def test_slower_sampling_is_no_silence_where_samples_share_points(
    browser, show, monkeypatch, tmp_path
):
    monkeypatch.setattr(traces, "EVEN_BUCKETS", 60)
    steps = np.cumsum([1] * 200 + [2000] + [1] * 200 + [20] * 100).tolist()
    samples = [Sample("a", 0, n, scenes.at(step), 1.0) for n, step in enumerate(steps)]
    show(backtest(samples, tmp_path, alerts={"min_silence": "30d"}))
    texts = [each["text"] for each in drawn_texts(browser, "plot-target")]
    assert [each for each in texts if "readings" in each] == ["no readings for 6 d 23 h"]


def test_a_large_value_is_read_to_the_digit_that_changes(browser, show, yard):
    show(yard, "#stream=bytes")
    for step in (5, 120, 228, 229, 440):
        point_at(browser, step)
        title, values = tooltip(browser)
        assert number(values["Measured"].split()[0]) == READINGS["bytes"][STEP_OF[title]]
    drawn = " ".join(each["text"] for each in browser.evaluate("canvasTexts()"))
    assert not re.search(r"\de[-+]?\d", drawn + browser.text("#plots"))


def test_the_distance_in_a_large_fault_has_an_axis_and_a_peak(browser, show, yard):
    show(yard, "#stream=flood")
    ticks = [each for each in drawn_texts(browser, "plot-departure") if each["scale"]]
    assert [each["text"] for each in ticks if each["fits"]] == ["0", "5M"]
    peak, time = re.fullmatch(r"peak (\S+) at (.*)", browser.text("#peak")).groups()
    assert (number(peak), STEP_OF[time]) == (pytest.approx(7.5e6, rel=1e-5), 401)
    browser.drag("#plots", 0.2, 0.6)
    assert 2 < abs(number(browser.text("#peak").split()[1])) < 5


def test_a_search_on_incidents_offers_a_stream_that_raised_nothing(browser, show, yard):
    show(yard)
    browser.enter("#search", "flood")
    assert "matching" not in browser.text("#browser")
    browser.enter("#search", "calm")
    assert "Show 1 matching stream" in browser.text("#browser")
    browser.click("#search")
    browser.press("Tab", "Tab", "Tab", "Enter", "Enter")
    assert (browser.text("#stream-name"), focused(browser)) == ("calm", "detail")


def test_zooming_by_keyboard_keeps_the_chosen_sample(browser, show, yard):
    show(yard, "#stream=calm")
    browser.press("Tab", "Enter", *["ArrowLeft"] * 50)
    chosen, ranges = tooltip(browser)[0], set()
    assert STEP_OF[chosen] < 60
    for key in "+++++++---+0++":
        browser.press(key)
        assert in_sight(browser, "#tooltip")
        assert tooltip(browser)[0] == chosen
        ranges.add(browser.text("#range"))
    assert len(ranges) > 6
    browser.press("Tab", "Tab", "Tab")
    assert focused(browser) == "zoom-in"
    browser.press("Enter", "Enter", "Enter")
    browser.press("Tab", "Tab", "Tab", shift=True)
    browser.press("ArrowRight")
    assert tooltip(browser)[0] == chosen


def test_back_undoes_each_change_with_its_controls(browser, show, yard):
    show(yard)
    states = []
    for change, *arguments in [
        (browser.enter, "#incident-filter", "outlier"),
        (browser.enter, "#incident-order", "newest"),
        (browser.click, "#incident-list .row:nth-child(3)"),
        (browser.click, "#streams-tab"),
        (browser.enter, "#search", "calm"),
        (browser.click, "#stream-list .row"),
        (browser.click, "#show-workings"),
        (browser.click, "#zoom-in"),
        (browser.click, "#levels tbody tr"),
    ]:
        states.append((view(browser), controls(browser)))
        change(*arguments)
        browser.hover("h1")
    last, address = (view(browser), controls(browser)), browser.evaluate("location.hash")
    for state in reversed(states):
        browser.back()
        assert (view(browser), controls(browser)) == state
    show(yard, address)
    assert (view(browser), controls(browser)) == last
    show(yard, "#incident-filter=x&incident-order=y&level=9&tab=z")
    assert (view(browser), controls(browser)) == states[0]


def test_the_weekly_rate_is_one_figure(browser, show, tmp_path, monkeypatch, capsys):
    """One page in eight weeks is 0.125, which Python and JavaScript round differently."""
    targets = 50 + np.random.default_rng(0).normal(0, 1, 56 * 24 + 1)
    targets[1000] += 60
    rows = (f"{START + 3600 * n},{y}" for n, y in enumerate(targets))
    (file := tmp_path / "a.csv").write_text("\n".join(["timestamp,target", *rows]))
    monkeypatch.setattr("sys.argv", ["vffm", "backtest", str(file), "--out", str(tmp_path)])
    with pytest.raises(SystemExit, match="0"):
        main()
    show(SimpleNamespace(folder=tmp_path))
    told = re.match(r"Pages +1, (\S+) a week", capsys.readouterr().out)[1]
    in_table = browser.text("#levels tr:has(:checked) td.weekly")
    assert told == in_table == browser.text("#figures strong") == "0.12"


def test_mutes_and_events_are_listed_and_drawn_on_their_streams(browser, show, yard):
    show(yard, "#stream=tank-2")
    assert browser.texts("#mark-list b") == ["deploy 4.2", TAG, "shut down"]
    assert browser.texts("#mark-list p")[1:] == [
        "2026-03-02 17:20 to 19:20 UTC · 2 h · tank-1* · 11 streams",
        "from 2026-03-03 18:20 UTC · tank-3 · 1 stream",
    ]
    assert browser.evaluate("pixelsOf('plot-target', '--mark')") < 50
    browser.click("#mark-list .row:nth-child(3)")
    assert browser.text("#stream-name") == "tank-3"
    browser.evaluate("document.querySelector('#mark-list [aria-selected=true]').focus()")
    browser.press("ArrowUp", "Enter")
    assert (browser.text("#stream-name"), focused(browser)) == ("tank-1", "plots")
    assert browser.text("#range") == "2026-03-02 12:20 to 2026-03-03 00:20 UTC"
    assert browser.evaluate("pixelsOf('plot-target', '--mark')") > 300
    browser.press("ArrowRight")
    assert browser.text("#tooltip").endswith(TAG)
    assert browser.evaluate("document.images.length") == 0


def test_a_dismissed_episode_says_so(browser, show, pumps, tmp_path):
    page = (pumps.folder / "report.html").read_text(encoding="utf-8")
    dismissed = page.replace('"resolution":"recovered"', '"resolution":"dismissed"')
    (tmp_path / "report.html").write_text(dismissed, encoding="utf-8")
    show(SimpleNamespace(folder=tmp_path))
    choose_incident(browser, "pump-4")
    assert browser.text(f"{CHOSEN} .life").endswith(" · dismissed by an operator")


@pytest.mark.parametrize(
    ("scene", "lists"),
    [
        ("hosts", ["sensor-list", "episode-list"]),
        ("disks", ["episode-list"]),
        ("replicas", ["episode-list"]),
        ("yard", ["sensor-list", "episode-list"]),
    ],
)
def test_every_view_fits_a_phone_and_is_reached_by_keyboard(browser, show, request, scene, lists):
    browser.resize(*PHONE)
    show(request.getfixturevalue(scene))
    browser.click("#show-workings")
    assert check_on_a_phone(browser) == [
        *("incidents-tab", "streams-tab", "search", "incident-filter", "incident-order"),
        *("incident-list", *lists, "plots", "show-workings", "zoom-out", "zoom-in", "zoom-reset"),
        *("levels", *["mark-list"] * (scene == "yard")),
    ]
    browser.evaluate("document.getElementById('skip').focus()")
    browser.press("Enter", "ArrowRight")
    assert in_sight(browser, "#tooltip")
    assert in_sight(browser, "#plot-target")
    assert browser.evaluate("tooWide()") == []
