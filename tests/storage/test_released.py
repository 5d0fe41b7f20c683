"""Whatever a release stored opens whole. If one of these fails, write a migration."""

import json

import msgspec
import numpy as np
import pytest
from vffm_model import VFFMOSELM
from vffm_worker.formats.packing import unpack
from vffm_worker.formats.samples import TARGET, Treatment
from vffm_worker.groups import Summaries
from vffm_worker.kafka.forwarding import open_parcel
from vffm_worker.pipeline import Outcome, Policy
from vffm_worker.pipeline.commands import Dismiss, Mute
from vffm_worker.pipeline.streams import Streams
from vffm_worker.storage import stored
from vffm_worker.storage.archive import Archive

from tests.knowledge.plant import Plant
from tests.pipeline.stored_partition import StoredPartition
from tests.storage import site
from tests.storage.release import (
    FUTURE,
    PLANT_POLICY,
    PLANT_ROWS,
    POSITION,
    RELEASED,
    TODAY,
    described,
    latency,
    plant,
    release,
    sample,
)
from tests.telemetry import START

FACTS = ("stream", "status", "samples", "last_sample_at", "features", "waiting_for_labels")
NOISE = 0.1


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """By format. Until today's is released, it is written afresh."""
    found = {number: RELEASED / f"format-{number}" for number in range(1, TODAY + 1)}
    if not (found[TODAY] / "topic").exists():
        found[TODAY] = tmp_path_factory.mktemp("unreleased")
        release(found[TODAY])
    return found


@pytest.fixture(params=range(1, TODAY + 1))
def folder(request, folders):
    return folders[request.param]


@pytest.fixture(params=range(2, TODAY + 1))
def plant_folder(request, folders):
    return folders[request.param]


@pytest.fixture(params=range(3, TODAY + 1))
def site_folder(request, folders):
    return folders[request.param]


@pytest.fixture
def partition(folder):
    return StoredPartition(log=msgspec.msgpack.decode((folder / "topic").read_bytes()))


def facts(streams):
    """Not λ and the errors, which a better model may change when it replays the journal."""
    return [{name: stream[name] for name in FACTS} for stream in streams]


def test_the_state_topic_opens_whole(folder, partition):
    assert {key.partition(b"/")[0] for key in partition.log} == {
        *(b"head", b"policy", b"journal", b"stream")
    }
    assert not partition.recovered.damaged
    assert partition.recovered.position == POSITION
    expected = json.loads((folder / "streams.json").read_text())
    assert facts(described(partition.streams)) == facts(expected)


def test_its_models_go_on_predicting(partition):
    partition.process(FUTURE[::2])
    errors = [abs(each["prediction"] - each["target"]) for each in partition.predictions]
    assert np.median(errors) < 1.5 * NOISE


def test_its_counter_and_its_open_episode_go_on(partition):
    partition.process([sample("meter", 70, 42_000.0, treatment=Treatment(counters=(TARGET,)))])
    assert partition.predictions[0]["target"] == 10
    assert [(a["kind"], a["state"]) for a in partition.alerts] == [("silent", "resolved")]


def test_its_waiting_sample_takes_its_label(partition):
    partition.process([sample("pump-0", 351, FUTURE[0].target, treatment=Treatment("late"))])
    assert partition.predictions[0]["prediction"] == pytest.approx(FUTURE[0].target, abs=5 * NOISE)


def test_an_export_opens_whole(folder):
    export, streams = Archive(folder / "export", Policy()), Streams(Policy())
    for snapshot in export.snapshots(export.places):
        streams.load(snapshot)
    assert facts(described(streams)) == facts(json.loads((folder / "streams.json").read_text()))


def test_samples_in_the_repartition_topic_are_read(folder):
    samples = unpack([open_parcel((folder / "parcel").read_bytes())])
    assert [samples.row(i) for i in range(len(samples))] == FUTURE[:4]


def test_a_saved_model_goes_on_predicting(folder):
    model = VFFMOSELM.from_bytes((folder / "library").read_bytes())
    errors = [
        abs(model.step(row.features, row.target).prediction - row.target) for row in FUTURE[::2]
    ]
    assert np.median(errors) < 1.5 * NOISE


def test_several_targets_go_on_with_their_modes_readings_episodes_and_mutes(plant_folder):
    log = msgspec.msgpack.decode((plant_folder / "plant-topic").read_bytes())
    entries = (stored.read(log[key], stored.Entry) for key in log if key.startswith(stored.JOURNAL))
    kinds = {type(change).__name__ for entry in entries for change in entry.changes}
    assert kinds == {"Learned", "Alerted", "MutesChanged", "Accepted", "Dropped"}
    assert stored.MUTES in log

    partition = StoredPartition(PLANT_POLICY, log=log)
    expected, streams = json.loads((plant_folder / "plant.json").read_text()), partition.streams
    assert not partition.recovered.damaged
    assert facts(described(streams)) == facts(expected["streams"])
    assert (
        sorted(each.episode for each in partition.partition.open_alerts()) == expected["open"] != []
    )
    muted = streams.slots()[partition.partition.muted(streams.slots(), START + 9)]
    assert sorted(streams.names(muted)) == ["b/flow", "b/heat", "c/flow"]
    assert streams.labels(streams.slot_of["b/heat"]) == {"team": "team-b", "target": "heat"}

    partition.process([*plant()[PLANT_ROWS:], latency(1, 14, 62)], now=START + 9)
    heat = [each for each in partition.predictions if each["stream"] == "c/heat"]
    assert np.median([abs(each["prediction"] - each["target"]) for each in heat]) < 1
    assert partition.predictions[-1]["target"] == 3


def test_an_export_of_several_targets_opens_whole(plant_folder):
    export, streams = Archive(plant_folder / "plant-export", PLANT_POLICY), Streams(PLANT_POLICY)
    for snapshot in export.snapshots(export.places):
        streams.load(snapshot)
    expected = json.loads((plant_folder / "plant.json").read_text())
    assert facts(described(streams)) == facts(expected["streams"])


def test_labels_modes_and_every_command_in_the_repartition_topic_are_read(plant_folder):
    parcels = msgspec.msgpack.decode((plant_folder / "plant-parcels").read_bytes())
    packed, *commands = map(open_parcel, parcels)
    got, wanted = unpack([packed]).row(0), plant()[PLANT_ROWS]
    assert msgspec.msgpack.encode(got) == msgspec.msgpack.encode(wanted)
    kinds = [str(each).split()[0] for each in commands]
    assert kinds == ["mute", "mute", "unmute", "accept", "reset", "import"]


def test_verdicts_peers_limits_and_what_operators_told_go_on(site_folder):
    given, pumps = msgspec.msgpack.decode((site_folder / "site").read_bytes()), Plant(site.SETTINGS)
    assert {stored.MUTES, stored.REPLIES, stored.GROUPS + b"0"} <= given["topic"].keys()
    pumps.log = given["topic"]
    pumps.restart()
    assert not pumps.recovered.damaged
    assert pumps.recovered.journal.queue.replies.by_sender[b"a sender"].obeyed == 1
    was_open = {episode: kind for _, kind, episode in given["open"]}
    assert {each.episode: each.kind for each in pumps.partition.open_alerts()} == was_open
    assert {"asset", "peer", "limit"} <= {*was_open.values()}
    healthy = {each["stream"]: each["healthy"] for each in described(pumps.streams)}
    assert healthy["a/heat"].startswith("it keeps the normal") and healthy["a/rpm"] is None

    summaries, news, dismissal, plan = map(open_parcel, given["parcels"])
    assert isinstance(dismissal, Dismiss)
    assert plan == Mute(plan.selector, *site.TIMES[-2:], planned=True, reason="a service")
    pumps.partition.gather(Summaries.unpacked([summaries]), outcome := Outcome())
    pumps.partition.tell(news.unpacked(), outcome)
    pumps.commit(outcome)
    for first in range(site.STORED, len(site.TIMES), 100):
        pumps.take(site.samples(first, first + 100))

    ends = [each for each in pumps.alerts if each["episode"] in was_open]
    assert sorted(each["episode"] for each in ends) == sorted(was_open)
    assert {each["resolution"] for each in ends} == {"recovered"}
    assert min(each["offset"] for each in ends) >= len(site.PUMPS) * site.FAULT.stop
    # The repeat of what was dismissed only warns, and the deploy raises nothing.
    assert {(each["asset"], each["severity"]) for each in pumps.fired} == {("a", "warning")}


def test_an_export_keeps_verdicts_and_dismissals(site_folder):
    policy = Plant(site.SETTINGS).policy
    export, streams = Archive(site_folder / "site-export", policy), Streams(policy)
    for snapshot in export.snapshots(export.places):
        streams.load(snapshot)
    assert streams.facts["verdict"].sum() == 1
    dismissed = np.flatnonzero(streams.facts["dismissals"]).tolist()
    assert {streams.asset_name(slot) for slot in dismissed} == {"a"}
