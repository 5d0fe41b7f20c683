"""A host pages as a whole, and its streams do not."""

import json

import pytest
from prometheus_client.parser import text_string_to_metric_families
from vffm_worker.formats.records import Signal
from vffm_worker.monitoring import ledger
from vffm_worker.monitoring.signals import signal_text
from vffm_worker.paging import notice
from vffm_worker.pipeline import Outcome
from vffm_worker.pipeline.commands import Mute, Selector

from tests.monitoring.hosts import Hosts, names, policy

WEB, DB = names("web"), names("db")
FAULT = {name: 600 - 100 * number for number, name in enumerate(WEB[:4])} | {WEB[4]: 150}


def series(live, metric):
    families = text_string_to_metric_families(live.monitor.scrape().decode())
    return [each for family in families for each in family.samples if each.name == metric]


def annotations(page):
    return json.loads(notice.annotations(page, None, ()))


def test_a_fault_in_five_streams_is_one_page_that_names_them():
    live = Hosts(WEB + DB)
    live.run(8, FAULT)
    assert live.alerted() == {"web", *FAULT}
    assert set(live.pager.ever) == {("web", "asset", "critical")}
    [page] = live.pager.firing.values()
    own = {"asset": "web", "stream": "web", "kind": "asset", "severity": "critical"}
    assert page.labels == own | {"instance": "web", "target": "*"}
    texts = annotations(page)
    assert [each.split(": ")[0] for each in texts["streams"].split("; ")] == list(FAULT)
    assert "`vffm state show ASSET`" in texts["description"]
    assert "runbook" not in texts

    assert [each.labels["stream"] for each in series(live, "vffm_page_reading")] == ["web"]
    assert [(each.labels, each.value) for each in series(live, "vffm_page_stream_rank")] == [
        ({"asset": "web", "stream": name}, rank) for rank, name in enumerate(WEB[:3], 1)
    ]
    live.run(100)
    assert (live.pager.firing, live.pager.endings[-1].resolution) == ({}, "recovered")


def test_a_leading_streams_name_is_only_text():
    awkward = [f"<b>\n{name}" for name in WEB]
    live = Hosts(awkward)
    live.run(3, dict.fromkeys(awkward[:5], 500))
    [page] = live.pager.firing.values()
    lead = series(live, "vffm_page_stream_rank")[0].labels["stream"]
    assert lead.startswith("⟨U+003C⟩b>⟨U+000A⟩m")
    assert annotations(page)["streams"].startswith(lead)


@pytest.mark.parametrize("interval", [15, 300])
@pytest.mark.parametrize(("rounds", "pages"), [(1, False), (2, True), (3, True)])
def test_a_burst_pages_for_a_host_when_it_would_for_a_stream(interval, rounds, pages):
    for asset, expected in ((None, {"web"}), ([], set(FAULT))):
        live = Hosts(WEB, interval, asset=asset)
        live.run(rounds, FAULT)
        live.run(15)
        assert live.alerted() >= expected
        assert {name for name, _, _ in live.pager.ever} == (expected if pages else set())


@pytest.mark.parametrize("lasts", [False, True])
def test_a_hosts_fault_in_a_backlog_pages_only_if_it_lasts(lasts):
    live = Hosts(WEB, 60)
    times, live.up_to_date = [live.now + 60 * minute for minute in range(30)], False
    live.wait(1800)
    live.send(times[:10], FAULT)
    live.send(times[10:], FAULT if lasts else {})
    live.up_to_date = True
    live.wait(15)
    assert "web" in live.alerted()
    assert live.pager.ever == [("web", "asset", "critical")] * lasts


def test_a_stream_that_an_override_marks_pages_by_itself():
    live = Hosts(WEB, overrides=[{"streams": "m0,*", "pages": True}])
    live.run(8, FAULT)
    assert {(p.labels["asset"], p.labels["stream"]) for p in live.pager.firing.values()} == {
        ("web", "web"),
        ("web", WEB[0]),
    }


def test_a_warning_stops_paging_once_its_host_speaks_for_it():
    live = Hosts(WEB, asset=[])
    live.run(20, {WEB[0]: None})
    assert list(live.pager.firing) == [(WEB[0], "silent", "warning")]
    live.restart(policy())
    assert live.pager.firing == {}
    assert live.pager.endings == [f"{WEB[0]} now pages only as a part of web."]


@pytest.mark.parametrize(
    ("alerts", "severity"),
    [
        ({}, "critical"),
        ({"overrides": [{"streams": "web", "silent_severity": "warning"}]}, "warning"),
    ],
)
def test_a_host_that_stops_is_one_page(alerts, severity):
    live = Hosts(WEB + DB, **alerts)
    live.run(20, dict.fromkeys(WEB))
    assert live.pager.ever == [("web", "silent", severity)]
    [page] = live.pager.firing.values()
    assert annotations(page)["summary"] == page.alert.summary
    live.run(2)
    assert live.pager.firing == {}


@pytest.mark.parametrize("levels", [FAULT, dict.fromkeys(WEB)], ids=["asset", "silent"])
def test_the_next_owner_renews_a_hosts_page_with_the_same_labels(levels):
    live = Hosts(WEB + DB)
    live.run(20, levels)
    [before] = live.pager.alerts
    live.pager.alerts.clear()
    live.restart()
    assert list(live.pager.alerts) == [before]
    live.run(5, levels)
    assert (list(live.pager.alerts), live.pager.endings) == ([before], [])


def test_a_muted_host_pages_nobody_and_stays_on_the_dashboard():
    live = Hosts(WEB + DB)
    live.run(8, FAULT)
    Mute(Selector("web"), live.now, live.now + 600).apply(
        live.partitions[0], o := Outcome(), live.now
    )
    live.commit(o)
    live.run(1, FAULT)
    assert (live.pager.firing, live.pager.endings[-1]) == ({}, "web is muted.")
    whole = [
        e.labels for e in series(live, "vffm_stream_episode_open") if e.labels["target"] == "*"
    ]
    assert [(each["asset"], each["kind"]) for each in whole] == [("web", "asset")]
    scraped = live.scrape()
    assert (scraped["vffm_muted_streams",], scraped["vffm_streams", "ready"]) == (20, 40)
    assert (live.shown(), scraped["vffm_streams", "warming"]) == ({*WEB, *DB}, 0)


def test_a_verdict_takes_no_place_from_a_stream():
    live = Hosts(WEB + DB, metrics={"max_streams": 10})
    live.run(8, FAULT)
    assert len(live.shown()) == 10
    assert "web" in {each.labels["stream"] for each in series(live, "vffm_stream_episode_open")}


def test_in_a_repartition_a_members_page_follows_the_member_and_not_its_host():
    live = Hosts(WEB, overrides=[{"streams": "m0,*", "pages": True}])
    live.run(8, FAULT)
    moves = ledger.moves(live.log, live.partitions[0].streams, 0, lambda name: int(name == WEB[0]))
    moved = ledger.Ledger({key: value for home, (key, value) in moves if home})
    assert {page.alert.stream for page in moved.restored} == {WEB[0]}


def test_a_page_gives_a_counters_readings_as_rates():
    signal = Signal("diskio.read_bytes,name=sda", 7.93e10, 2e9, 30)
    assert "79.3 GB/s where 2 GB/s is normal" in signal_text(signal, ("diskio.*",))
    assert "79.3 GB where 2 GB is normal" in signal_text(signal, ())
