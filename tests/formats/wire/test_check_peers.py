"""`vffm check` says which groups of peers the streams would form."""

import json
from contextlib import closing

import pytest
from vffm_worker.admin import peer_groups
from vffm_worker.formats.wire import Decoder
from vffm_worker.formats.wire.explanation import origins
from vffm_worker.pipeline import Outcome, Partition, peers
from vffm_worker.settings import Settings

from tests.formats.wire.producers import prometheus
from tests.formats.wire.records import batch
from tests.integration.cluster import Application

SERIES = [
    *(prometheus("load", 1, instance=f"web-{n}", job="shop") for n in range(5)),
    *(prometheus("load", 1, instance=f"db-{n}", job="db") for n in range(4)),
    *(prometheus("disk", 1, instance=f"web-{n}", job="shop") for n in range(3)),
    prometheus("load", 1, instance="spare"),
]
ROWS = [{"site": site, "unit": f"u/{n}", "m3/h": 1, "kw": 2} for n, site in enumerate("aaaab")]


def checked(records, by, **input_settings):
    """What the check says, and the streams that a worker makes of the same records."""
    settings = Settings(input=input_settings or {"format": "prometheus"}, peers={"by": by})
    samples = Decoder(settings.input, 1).decode(batch(records), 0).samples
    seen = peer_groups.peers_among(origins(samples, settings.input), settings.policy)
    (partition := Partition(settings.policy)).process(samples, Outcome())
    return seen, partition.streams


def test_it_lists_the_groups_and_marks_those_that_do_not_fit(monkeypatch):
    monkeypatch.setattr(peer_groups, "MOST_MEMBERS", 4)
    seen, _ = checked(SERIES, ["job"])
    assert seen.text().splitlines() == [
        "Groups of peers, with their members in these records: 3",
        "  load,job=shop (5), over the limit of 4",
        "  load,job=db (4)",
        "  disk,job=shop (3), under the 4 that a comparison needs",
        "  streams that have none of the labels, and so no peers: 1",
    ]
    assert ["divide it" in each for each in seen.warnings()] == [True]
    assert seen.problems == []


@pytest.mark.parametrize(
    ("records", "by", "settings"),
    [
        (SERIES, ["job"], {}),
        (SERIES, ["target"], {}),
        (SERIES, ["job"], {"format": "prometheus", "target": "load"}),
        (SERIES, ["job"], {"format": "prometheus", "target": "*", "stream": ["instance", "job"]}),
        (ROWS, ["site"], {"format": "json", "target": "kw", "stream": ["site", "unit"]}),
        (ROWS, ["site"], {"format": "json", "target": "*", "stream": ["site", "unit"]}),
    ],
)
def test_they_are_the_groups_that_a_worker_forms(records, by, settings):
    seen, streams = checked(records, by, **settings)
    numbers = streams.facts["peers"][streams.slots()].tolist()
    formed = {peers.shown(streams.roster.names[n].name): numbers.count(n) for n in numbers if n}
    assert max(formed.values()) >= 4
    assert {each.name: each.members for each in seen.groups} == formed


def test_many_small_groups_are_cut_short_and_warned_of():
    seen, _ = checked([prometheus("load", 1, job=f"\x1b[2J{n}") for n in range(25)], ["job"])
    assert "\x1b" not in seen.text()
    assert seen.text().endswith("and 5 more, under the 4 that a comparison needs")
    assert ["no group has 4 members" in each for each in seen.warnings()] == [True]


def test_the_command_lists_them_and_fails_on_a_label_that_is_nowhere(broker, tmp_path):
    with closing(Application(broker.address, tmp_path)) as app:
        app.send([(None, each) for each in SERIES])
        good = app.vffm("check", input__format="prometheus", peers__by="job")
        bad = app.vffm("check", "--json", input__format="prometheus", peers__by="job,service")
    assert good.returncode == 0, good.stdout + good.stderr
    assert "  load,job=shop (5)\n" in good.stdout
    report = json.loads(bad.stdout)
    assert bad.returncode == 1
    assert [each["detail"] for each in report["findings"] if not each["ok"]] == [
        "no stream has the label 'service' of peers.by; their labels are: instance; job; target"
    ]
    assert report["peers"]["groups"][0] == {
        "name": "load,job=shop",
        "members": 5,
        "fit": "compared",
    }
