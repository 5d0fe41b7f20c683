import json

from vffm_worker.formats import limits
from vffm_worker.formats.samples import Sample
from vffm_worker.pipeline import Capacity

from tests.pipeline.stored_partition import StoredPartition
from tests.telemetry import rows, telemetry


def one_offs(count, start=0):
    return [Sample(f"junk-{i}", 0, 10_000 + i, 0, 1.0) for i in range(start, start + count)]


def test_a_partition_full_of_finished_models_refuses_new_streams():
    stored = StoredPartition(capacity=Capacity(streams=3))
    stored.process(rows(telemetry(streams=3, steps=250)))
    stored.process(one_offs(2))
    assert [reject.reason for reject in stored.rejects] == ["too_many_streams"] * 2
    assert len(stored.streams) == 3


def test_memory_is_bounded_whatever_the_number_of_streams_allowed():
    stored = StoredPartition(capacity=Capacity(bytes=2_000_000))
    wide = {f"f{i}": 1.0 for i in range(limits.FEATURES)}
    stored.process([Sample(f"wide-{i}", 0, i, 0, 1.0, wide) for i in range(200)])
    assert 0 < stored.streams.nbytes < 3_000_000


def test_names_and_arrays_do_not_mix_but_absent_features_fit_both():
    stored = StoredPartition()
    shapes = [("named", {"a": 1.0}), ("named", [1.0]), ("named", {}), ("named", [])]
    shapes += [("array", {}), ("array", [1.0]), ("array", {"a": 1.0}), ("array", {}), ("array", [])]
    stored.process([Sample(name, 0, i, 0, 1.0, shape) for i, (name, shape) in enumerate(shapes)])
    assert [reject.offset for reject in stored.rejects] == [1, 3, 6, 8]


def test_a_refused_sample_that_shared_its_record_is_a_dead_letter_of_its_own():
    stored = StoredPartition()
    stored.process(
        [Sample("s", 0, 0, 0, 1.0, [1.0]), Sample("s", 0, 0, 0, 2.0, [1.0, 2.0], part=1)]
    )
    (reject,) = stored.rejects
    assert reject.key == b"s"
    assert json.loads(reject.value) == {
        "timestamp": "1970-01-01T00:00:00Z",
        "features": [1, 2],
        "target": 2,
    }
