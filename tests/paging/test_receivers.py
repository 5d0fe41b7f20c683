"""What Alertmanagers differ in: their clocks, their limits and their tenants."""

import logging
import sys
import time
from datetime import datetime

import pytest
from msgspec.structs import replace
from vffm_worker.monitoring.pages import Page
from vffm_worker.paging import sender

from tests.integration.cluster import wait_for
from tests.paging.alertmanager import running
from tests.paging.mock import mock
from tests.paging.test_delivery import ALERT, delivering, page, streams

SECONDS = 10
"""To wait for what should come at once."""


@pytest.fixture
def events(caplog):
    logger = logging.getLogger("vffm")
    caplog.set_level(logging.INFO, "vffm")  # a command run earlier in this process may have set it
    logger.addHandler(caplog.handler)
    yield lambda name: [vars(each) for each in caplog.records if each.event == name]
    logger.removeHandler(caplog.handler)


@pytest.mark.parametrize("ahead_by", [-86400, -120, -1.5, 0, 120, 86400])
def test_a_page_fires_for_ten_minutes_and_resolves_at_once_by_alertmanagers_clock(ahead_by):
    with mock(ahead_by=ahead_by) as server, delivering(server.url) as (pager, _):
        began = server.now()
        pager.fire(0, page("a"))
        [alert] = wait_for(lambda: server.posted, "the page")
        start, end = (datetime.fromisoformat(alert[k]).timestamp() for k in ("startsAt", "endsAt"))
        assert began - 5 < start <= end - 600 < server.now() + 5
        pager.resolve(0, page("a"), "It is over.")
        wait_for(lambda: len(server.posted) > 1, "its end")
        assert server.firing() == []


def test_what_was_sent_just_as_its_clock_was_set_is_sent_again():
    with mock() as server, delivering(server.url) as (pager, _):
        pager.fire(0, page("open"))
        pager.fire(0, page("over"))
        wait_for(lambda: len(server.firing()) == 2, "the pages")
        server.ahead_by = -3600
        pager.resolve(0, page("over"), "It is over.")
        wait_for(lambda: streams(server.firing()) == {"open"}, "the end", SECONDS)


def test_a_real_alertmanager_is_not_misled_by_the_workers_clock(tmp_path, monkeypatch):
    wrong_by, right = [-3600], time.time
    for name, module in list(sys.modules.items()):
        if name.startswith("vffm_worker.paging") and getattr(module, "time", None) is right:
            monkeypatch.setattr(module, "time", lambda: right() + wrong_by[0])
    with running(tmp_path) as alertmanager, delivering(alertmanager.url) as (pager, _):
        pager.fire(0, page("a"))
        wait_for(lambda: alertmanager.notified("firing"), "the page", SECONDS)
        wrong_by[0] = 3600
        pager.resolve(0, page("a"), "It is over.")
        wait_for(lambda: alertmanager.notified("resolved"), "its end", SECONDS)


def overflows(server):
    return [each for each in server.posted if each["labels"]["alertname"] == "VffmUnlistedPages"]


def test_pages_over_the_limit_are_named_in_one_alert_and_get_in_when_there_is_room(
    monkeypatch, events
):
    monkeypatch.setattr(sender, "REPEAT_SECONDS", 0.1)
    with mock(limit=3) as server, delivering(server.url) as (pager, _):
        for name in "abcde":
            pager.fire(0, page(name))
        pager.fire(0, Page.of(replace(ALERT, stream="w", severity="warning")))
        wait_for(
            lambda: any("d, e." in each["annotations"]["summary"] for each in overflows(server)),
            "a word of the dropped pages",
            SECONDS,
        )
        assert "per-alertname-limit" in overflows(server)[0]["annotations"]["description"]
        for name in "ab":
            pager.resolve(0, page(name), "It is over.")
        rest = {*"cdew", None}
        wait_for(lambda: {a["labels"].get("stream") for a in server.firing()} == rest, "the rest")
    assert {each["labels"]["severity"] for each in overflows(server)} == {"critical"}
    lease = datetime.fromisoformat(overflows(server)[-1]["endsAt"]).timestamp() - time.time()
    assert lease < 125
    assert events("pages_dropped")


def test_a_real_alertmanager_that_holds_every_page_raises_no_alarm(tmp_path, monkeypatch, events):
    monkeypatch.setattr(sender, "REPEAT_SECONDS", 0.05)
    with running(tmp_path) as alertmanager, delivering(alertmanager.url) as (pager, scrape):
        pager.fire(0, page('a "b" <c>'))
        sent = "vffm_alertmanager_sent_total", alertmanager.url
        wait_for(lambda: scrape()[sent] > 4, "some repeats")
        assert len(alertmanager.firing()) == 1
    assert events("pages_dropped") == events("pages_unchecked") == []


def test_credentials_that_may_only_write_deliver_pages(monkeypatch, events):
    monkeypatch.setattr(sender, "REPEAT_SECONDS", 0.02)
    with mock(refused=("GET",)) as server, delivering(server.url) as (pager, scrape):
        pager.fire(0, page("a"))
        wait_for(lambda: len(server.posted) > 5, "some repeats")
        assert scrape()["vffm_alertmanager_failures_total", server.url] == 0
    assert server.requests.count(("GET", 403)) == 1
    assert (overflows(server), bool(events("pages_unchecked"))) == ([], True)


def test_headers_go_with_every_request(monkeypatch):
    monkeypatch.setattr(sender, "REPEAT_SECONDS", 0.02)
    headers = {"X-Scope-OrgID": "plant-7"}
    with mock(tenant="plant-7") as server, delivering(server.url, headers=headers) as (pager, _):
        pager.fire(0, page("a"))
        wait_for(lambda: ("GET", 200) in server.requests, "the page to be checked")
    assert {status for _, status in server.requests} == {200}


def test_a_refused_header_is_hinted_at_and_not_shown(events):
    headers = {"X-Scope-OrgID": "hunter2"}
    with mock(tenant="plant-7") as server, delivering(server.url, headers=headers) as (_, scrape):
        shown = f"{wait_for(lambda: events('alertmanager_failed'), 'the warning')} {scrape()}"
    assert "X-Scope-OrgID" in shown
    assert "hunter2" not in shown
