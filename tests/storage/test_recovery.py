import random
from contextlib import suppress
from math import nan

import pytest
from msgspec.structs import replace
from vffm_model import AlertRule, NewerFormatError, Parameters
from vffm_model.envelope import seal, unseal
from vffm_worker.formats import limits
from vffm_worker.formats.samples import Sample, Samples, Treatment
from vffm_worker.pipeline import Outcome, Policy
from vffm_worker.storage.recovery import ShapeChangedError, stored_policy
from vffm_worker.storage.stored import largest_record

from tests.pipeline.machines import policy, steady
from tests.pipeline.stored_partition import StoredPartition
from tests.telemetry import by_stream, rows, telemetry, undisturbed

pytestmark = pytest.mark.long

PAIRS = telemetry(streams=4, steps=1500)
SAMPLES = rows(PAIRS)
HALF = len(SAMPLES) // 2


@pytest.fixture(scope="module")
def half_way():
    stored = StoredPartition()
    for start in range(0, HALF, 100):
        stored.process(SAMPLES[start : start + 100])
    assert {key.split(b"/")[0] for key in stored.log} == {b"head", b"policy", b"journal", b"stream"}
    return stored.log


def flipped(data):
    return data[:20] + bytes([data[20] ^ 1]) + data[21:]


def test_the_log_levels_off_and_costs_less_than_twice_the_input():
    stored, sizes = StoredPartition(), []
    for start in range(0, len(SAMPLES), 100):
        stored.process(SAMPLES[start : start + 100])
        sizes.append(sum(map(len, stored.log.values())))
    assert max(sizes[40:]) < 1.1 * max(sizes[20:40])
    assert stored.written < 2 * sum(len(str(sample)) for _, sample in PAIRS)


def test_a_damaged_snapshot_is_kept_aside_and_the_other_streams_go_on(half_way):
    damaged = flipped(half_way[b"stream/pump-1"])
    stored = StoredPartition(log=half_way | {b"stream/pump-1": damaged})
    assert list(stored.recovered.set_aside) == [b"stream/pump-1"]
    stored.process(SAMPLES[HALF:])
    stored.restart()

    assert stored.log[b"damaged/stream/pump-1"] == damaged
    assert (stored.recovered.set_aside, stored.recovered.damaged) == ({}, {b"stream/pump-1"})
    got, expected = by_stream(stored.predictions), by_stream(undisturbed(PAIRS)[0][HALF:])
    assert got.pop("pump-1") != expected.pop("pump-1")
    assert got == expected


def test_a_damaged_head_loses_no_model(half_way):
    stored = StoredPartition(log=half_way | {b"head": b"junk"})
    stored.process(SAMPLES[HALF:])
    assert stored.predictions == undisturbed(PAIRS)[0][HALF:]


def test_a_missing_journal_entry_is_reported_once(half_way):
    entry = max(key for key in half_way if key.startswith(b"journal/"))
    stored = StoredPartition(log={key: data for key, data in half_way.items() if key != entry})
    assert stored.recovered.set_aside == {entry: "the record is missing"}
    stored.process([])
    stored.restart()
    assert not stored.recovered.set_aside


@pytest.mark.parametrize(
    "kind", [b"head", b"policy/", b"journal/", b"stream/", b"mutes", b"unfinished"]
)
@pytest.mark.parametrize("version", [0, 99])
def test_a_version_that_cannot_be_read_is_refused_and_is_no_damage(half_way, kind, version):
    key = max((key for key in half_way if key.startswith(kind)), default=kind)
    with pytest.raises(NewerFormatError):
        StoredPartition(log=half_way | {key: seal(b"anything", version)})


def test_the_stored_policy_is_found_without_reading_a_model(half_way):
    models = b"stream/", b"journal/"
    blank = {key: b"" if key.startswith(models) else data for key, data in half_way.items()}
    assert stored_policy(blank) == Policy()
    assert stored_policy({key: data for key, data in blank.items() if data}) is None


def test_the_largest_snapshot_is_within_its_bound_and_kafkas_default_limit():
    def long(number, length):
        return f"{number:0{length}}"

    names = [long(i, limits.FEATURE_NAME_BYTES) for i in range(limits.FEATURES - 4)]
    modes = tuple((name + "m", "\N{FIRE}" * limits.MODE_LENGTH) for name in names[:16])
    labels = tuple((long(i, 9), "\N{FIRE}" * 256) for i in range(limits.LABELS))
    joined = Treatment(counters=(*names,), max_age=60.0)
    stream, features = "s" * limits.STREAM_NAME_BYTES, dict.fromkeys(names, 1.0)
    first = Sample(stream, 0, 0, 0, 1.0, features, treatment=joined, labels=labels, modes=modes)
    samples = [replace(first, time=i * 10**9) for i in range(120)]
    samples += [replace(first, target=nan, treatment=Treatment(long(i, 256))) for i in range(200)]
    stored = StoredPartition()
    stored.process(samples)
    stored.snapshot_everything()
    bound = largest_record(Policy())
    assert bound / 2 < len(stored.log[b"stream/" + stream.encode()]) < bound < 1_000_000


@pytest.mark.parametrize(
    ("policy", "named"),
    [
        (Policy(Parameters.of(nodes=7)), r"model\.nodes was \d+ and is now 7"),
        (Policy(Parameters.of("paper")), r"^model\.profile was 'adaptive' and is now 'paper'$"),
    ],
)
def test_settings_that_change_the_shape_are_refused_by_name(half_way, policy, named):
    with pytest.raises(ShapeChangedError, match=named):
        StoredPartition(policy, log=half_way)


def test_other_settings_apply_from_the_restart_and_not_to_the_replay(half_way):
    retuned = Policy(Parameters.of(forgetting_max=0.99), AlertRule(sensitivity=3))
    before, after = StoredPartition(log=half_way), StoredPartition(retuned, log=half_way)
    for name, slot in before.streams.slot_of.items():
        assert after.streams.snapshot(after.streams.slot_of[name]) == before.streams.snapshot(slot)
    after.process(SAMPLES[HALF : HALF + 4])
    assert {prediction["status"] for prediction in after.predictions} == {"ready"}
    assert max(prediction["lambda"] for prediction in after.predictions) <= 0.99


def test_a_batch_too_large_for_one_record_is_split_and_replayed():
    wide = {f"f{i}": float(i) for i in range(100)}
    stored = StoredPartition()
    stored.process([Sample(f"s{i % 300}", 0, i, i, float(i), wide) for i in range(3000)])
    before = {name: stored.streams.snapshot(slot) for name, slot in stored.streams.slot_of.items()}
    stored.restart()
    assert sum(key.startswith(b"journal/") for key in stored.log) > 1
    assert {
        n: stored.streams.snapshot(slot) for n, slot in stored.streams.slot_of.items()
    } == before


@pytest.mark.parametrize("resealed", [False, True], ids=["on the wire", "under a valid checksum"])
def test_mutated_records_give_clean_errors_only(half_way, resealed):
    rng = random.Random(5)
    for _ in range(300):
        key = rng.choice(sorted(half_way))
        version, payload = unseal(half_way[key], 99)
        data = bytearray(payload if resealed else half_way[key])
        at = rng.randrange(min(len(data), rng.choice([64, 512, len(data)])))
        data[at : at + rng.choice([1, 1, 1, 0, 9])] = rng.randbytes(rng.choice([1, 1, 1, 0, 9]))
        mutant = seal(bytes(data), version) if resealed else bytes(data)
        with suppress(*[ShapeChangedError, NewerFormatError] * resealed):
            stored = StoredPartition(log=half_way | {key: mutant})
            assert resealed or mutant == half_way[key] or key in stored.recovered.set_aside
            stored.process(SAMPLES[HALF : HALF + 8])
            assert len(stored.predictions) + len(stored.rejects) == 8


def test_a_restore_is_exact_when_many_samples_are_replayed_by_asset():
    stored, samples = StoredPartition(), rows(telemetry(streams=600, steps=70))
    for start in range(0, len(samples), 1000):
        stored.process(samples[start : start + 1000])
    before, latest = stored.state(), stored.streams.hearing.latest
    assert 0 < sum(key.startswith(b"stream/") for key in stored.log) < 600

    del stored.log[b"head"]  # which would tell the latest sample
    stored.restart()
    assert stored.state() == before
    assert stored.streams.hearing.latest == latest


def test_entries_of_earlier_settings_take_nothing_from_a_later_snapshot():
    stored, samples = StoredPartition(policy()), steady(500, broken=range(450, 500))
    stored.process(steady(1, [f"other-{number}" for number in range(50)]))
    stored.restart(policy(limit_above=200, healthy=["2026-03-02T09:00", "2026-03-02T12:00"]))
    stored.partition.process(Samples.of(samples), Outcome())
    stored.recovered.journal.demand_snapshot("pump")
    stored.commit(Outcome())
    assert b"journal/0" in stored.log
    before = stored.state()
    stored.restart()
    assert stored.state() == before
