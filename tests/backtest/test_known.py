"""Pages against known incidents: the counts, and the report in a real browser."""

from datetime import UTC, datetime

import pytest
from vffm_worker.backtest import Source
from vffm_worker.backtest.known import Known, KnownIncident

from tests.backtest import scenes
from tests.backtest.reader import CHOSEN, PHONE, TAG, check_on_a_phone, focused, in_sight
from tests.backtest.running import backtest


def incident(name, first, last, *patterns):
    times = (datetime.fromtimestamp(scenes.at(step) / 1e6, UTC) for step in (first, last))
    return KnownIncident(name, *times, patterns)


FAULT = scenes.HOST_FAULT
INCIDENTS = [
    incident("before the data", -50, -40),
    incident("a typing slip", 100, 110, "wbe-1"),
    incident("on another host", 300, 360, "web-0"),
    incident(TAG, FAULT - 4, FAULT + 10, "M1", "web-0"),
    incident("again", FAULT + 40, FAULT + 50, "m?,instance=web-0"),
    incident("noted late", 850, 860),
]


def check(out, incidents=INCIDENTS, samples=None, **settings):
    source = Source("hosts", known=Known(incidents))
    return backtest(
        samples or scenes.hosts(), out, 5000, source, **scenes.HOST_SETTINGS, **settings
    )


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    return check(tmp_path_factory.mktemp("checked"))


def paged_at(run, asset):
    page = next(a for a in run.alerts if (a["asset"], a["severity"]) == (asset, "critical"))
    return datetime.fromisoformat(page["timestamp"])


def test_an_assets_page_catches_its_streams_incidents_and_no_others(checked):
    known, own = checked.summary.known, checked.summary.known.this_run
    firsts = (paged_at(checked, asset) for asset in ("web-0", "web-0", "web-2"))
    delays = [(at - e.start).total_seconds() for at, e in zip(firsts, INCIDENTS[3:], strict=True)]
    assert delays[0] > 0 > max(delays[1:])
    assert (own.delays, own.already_open) == ([None, None, None, *delays], [4])
    assert own.median_delay == (delays[0] + delays[2]) / 2
    assert (own.caught, known.counted, own.false_pages) == (3, 4, 1)
    assert own.pages == checked.summary.critical == 3
    assert [stream for stream, _ in known.false_episodes] == ["web-1"]
    left_out = [each.left_out for each in known.incidents[:3]]
    assert left_out == ["outside the data", "matches no stream", None]
    assert "'wbe-1' matches no stream, asset or label (did you mean 'web-1'?)" in known.doubts[0]


@pytest.mark.parametrize("place", [0, 3, 8])
def test_each_sensitivity_gives_what_a_run_at_it_does(checked, tmp_path, place):
    level = checked.summary.known.levels[place]
    again = check(tmp_path, alerts={"sensitivity": level.sensitivity}).summary.known.this_run
    again.factor = level.factor
    assert level == again
    assert level.pages == checked.page["levels"][place]["critical"]


def test_a_page_counts_within_the_margin_and_not_once_it_is_withdrawn(tmp_path):
    """One tank is off from step 400 until it stops at 420. The other spikes at 300."""
    readings = scenes.yard_readings()
    stops, spikes = readings["calm"][:420], [*readings["tank-20"], *readings["calm"]]
    stops[400:] += 80
    samples = sorted(
        scenes.series(stops, "stops") + scenes.series(spikes, "spikes"), key=lambda s: s.time
    )
    for offset, sample in enumerate(samples):
        sample.offset = offset
    incidents = [
        incident("too early", 290, 296, "spikes"),
        incident("just before", 291, 297, "spikes"),
        incident("after its end", 800, 810, "stops"),
    ]
    known = check(tmp_path, incidents, samples, alerts={"withdraw_after": "3h"}).summary.known
    assert known.margin == 900
    for level in known.levels[5:]:
        assert (level.delays, level.false_pages) == ([None, 9 * 300, None], level.pages - 1)
        assert level.pages > 1


def test_the_report_says_what_each_sensitivity_caught(browser, show, checked):
    levels = show(checked).summary.known.levels
    assert browser.texts("#figures strong")[2:] == ["3 of 4", "1 of 3"]
    rows = [row.split("\t") for row in browser.texts("#catches tbody tr")]
    assert [(row[1], *map(int, row[3:])) for row in rows] == [
        (f"{each.caught} of 4", each.pages, each.false_pages) for each in levels
    ]
    assert browser.texts("#known-list .result")[:5] == [
        *("outside the data", "matches no stream", "missed"),
        f"caught after {levels[5].delays[3] / 60:.0f} min",
        "caught by a page still open",
    ]
    browser.enter("#incident-filter", "false")
    assert browser.texts("#incident-list b") == ["web-1"]
    assert "false page" in browser.text("#incident-list .row")
    browser.click("#catches tbody tr")
    assert levels[0].delays != levels[5].delays
    assert browser.text("#known-list").count("caught") == levels[0].caught
    assert "sensitivity = 0.1" in browser.text("#advice")


def test_on_a_phone_a_known_incident_is_chosen_by_keyboard_and_drawn(browser, show, checked):
    browser.resize(*PHONE)
    show(checked)
    assert check_on_a_phone(browser)[-3:] == ["known-list", "catches", "levels"]
    browser.evaluate("document.querySelector('#known-list .row').focus()")
    browser.press("ArrowDown", "ArrowDown", "ArrowDown")
    assert in_sight(browser, f"#known-list {CHOSEN}")
    browser.press("Enter", "ArrowRight")
    assert (browser.text("#stream-name"), focused(browser)) == ("m1,instance=web-0", "plots")
    assert browser.text(f"#incident-list {CHOSEN} b") == "web-0"
    assert in_sight(browser, "#plot-target")
    assert browser.evaluate("pixelsOf('plot-target', '--known')") > 50
    assert f"Known incident: {TAG}" in browser.text("#tooltip")
    assert browser.evaluate("document.images.length") == 0
