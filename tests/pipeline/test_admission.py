import json

from vffm_worker.formats import limits
from vffm_worker.formats.samples import Sample
from vffm_worker.pipeline import Capacity

from tests.pipeline.stored_partition import StoredPartition
from tests.telemetry import rows, telemetry, undisturbed

HOUR = 3600


def one_offs(count, start=0):
    return [Sample(f"junk-{i}", 0, 10_000 + i, 0, 1.0) for i in range(start, start + count)]


def generation(number, size=10, steps=100):
    return [
        Sample(f"pod-{number}-{pod}", 0, step, (number * steps + step) * 10**7, float(step % 7))
        for step in range(steps)
        for pod in range(size)
    ]


def ready(stored):
    return {each["stream"] for each in stored.predictions if each["status"] == "ready"}


def test_under_churn_the_free_places_finish_warming_and_the_rest_are_refused():
    stored = StoredPartition(capacity=Capacity(streams=25))
    for number in range(4):
        stored.process(generation(number))
    assert len(ready(stored)) == 25
    assert [reject.reason for reject in stored.rejects] == ["too_many_streams"] * 15 * 100


def test_streams_that_have_been_dead_for_an_hour_give_way_and_live_ones_never_do():
    stored = StoredPartition(capacity=Capacity(streams=25))
    stored.process(generation(0) + one_offs(5), now=0)
    stored.listen(HOUR / 2, now=HOUR / 2)
    stored.process(generation(1), now=HOUR / 2)
    stored.process(generation(2, size=1, steps=1), now=HOUR / 2)
    assert len(stored.rejects) == 1

    stored.listen(HOUR * 0.6, now=HOUR * 1.1)
    outcome = stored.process(generation(3, size=16), now=HOUR * 1.1)
    assert (outcome.evicted, len(outcome.rejects)) == (15, 100)
    stored.restart()
    assert {name[:5] for name in stored.streams.slot_of} == {"pod-1", "pod-3"}
    assert stored.story("stream", "resolution").count(("pod-0-0", "withdrawn")) == 1


def test_a_full_partition_goes_on_learning_a_stream_that_gains_a_feature():
    stored = StoredPartition()
    samples = rows(telemetry(streams=1, steps=200))
    stored.process(samples[:100])
    stored.capacity = stored.partition.capacity = Capacity(bytes=stored.streams.nbytes)
    for sample in samples[100:]:
        sample.features = sample.features | {"new": 1.0}
    assert stored.process(samples[100:]).left_out == 100
    assert stored.predictions == undisturbed(telemetry(streams=1, steps=200))[0]
    before = stored.state()
    stored.restart()
    assert stored.state() == before


def test_names_that_are_long_gone_free_their_places():
    def samples():
        for step in range(2000):
            pods = {f"pod-{step // 100}-{k}": float(step % 5) for k in range(10)}
            yield Sample("s", 0, step, step * 10**6, float(step % 5), pods | {"load": 1.0})

    whole, pieces = StoredPartition(), StoredPartition()
    assert whole.process([*samples()]).left_out == 0
    assert {"load", "pod-19-9"} <= set(whole.stream("s").features)
    assert "pod-0-0" not in whole.stream("s").features
    for start in range(0, 2000, 750):
        pieces.process([*samples()][start : start + 750])
        pieces.restart()
    assert pieces.predictions == whole.predictions


def test_past_the_limit_of_names_a_sample_is_learned_without_the_new_ones():
    stored, count = StoredPartition(), limits.FEATURES + 5
    outcome = stored.process([Sample("s", 0, i, 0, 1.0, {f"f{i}": 1.0}) for i in range(count)])
    assert (len(stored.predictions), outcome.left_out, stored.rejects) == (count, 5, [])
    assert len(outcome.predicted) == 1
    assert len(stored.stream("s").features) == limits.FEATURES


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


def test_arrays_of_different_lengths_in_one_batch_each_reach_their_own_stream():
    def samples(lengths):
        for step in range(70):
            yield from (Sample(f"s{n}", 0, step, step, step % 3, [step % 3] * n) for n in lengths)

    together, alone = StoredPartition(), StoredPartition()
    together.process([*samples([3, 2, 1])])
    alone.process([*samples([2])])
    assert together.predictions[1::3] == alone.predictions
