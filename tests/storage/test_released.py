"""Whatever a release stored opens whole. If one of these fails, write a migration."""

import json

import msgspec
import numpy as np
import pytest
from vffm_model import VFFMOSELM
from vffm_model.envelope import FORMAT_VERSION
from vffm_worker.formats.packing import unpack
from vffm_worker.formats.samples import TARGET, Treatment
from vffm_worker.kafka.forwarding import Parcel
from vffm_worker.pipeline import Policy
from vffm_worker.pipeline.streams import Streams
from vffm_worker.storage import stored
from vffm_worker.storage.archive import Archive

from tests.pipeline.stored_partition import StoredPartition
from tests.storage.release import FUTURE, POSITION, RELEASED, described, sample

FACTS = ("stream", "status", "samples", "last_sample_at", "features", "waiting_for_labels")
NOISE = 0.1


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def folder(request):
    return RELEASED / f"format-{request.param}"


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
    assert described(streams) == json.loads((folder / "streams.json").read_text())


def test_samples_in_the_repartition_topic_are_read(folder):
    samples = unpack([stored.read((folder / "parcel").read_bytes(), Parcel).content.samples])
    assert [samples.row(i) for i in range(len(samples))] == FUTURE[:4]


def test_a_saved_model_goes_on_predicting(folder):
    model = VFFMOSELM.from_bytes((folder / "library").read_bytes())
    errors = [
        abs(model.step(row.features, row.target).prediction - row.target) for row in FUTURE[::2]
    ]
    assert np.median(errors) < 1.5 * NOISE
