"""With several targets, columns that have gone give way to new ones, and no others do."""

import gc
from math import nan

import msgspec
import pytest
from vffm_worker.formats.samples import Sample
from vffm_worker.pipeline import Capacity, Selector
from vffm_worker.pipeline.commands import Mute

from tests.pipeline.machines import HOUR, policy
from tests.pipeline.stored_partition import StoredPartition


def row(step, names, asset="a"):
    return Sample(asset, 0, step, step * 10**6, nan, {n: float(step * 7 % 5) for n in names})


def renamed(sets, columns=10, rows=400, kept=()):
    return [
        row(step, [*kept, *(f"set{step // rows}-{n}" for n in range(columns))])
        for step in range(sets * rows)
    ]


def sets_of(names):
    return {name.split("/")[1].split("-")[0] for name in names}


def ready(stored):
    return {each["stream"] for each in stored.predictions if each["status"] == "ready"}


@pytest.mark.parametrize("room", [30, 10])
def test_renamed_columns_are_predicted_at_a_full_partition(room):
    stored = StoredPartition(policy("*"), Capacity(streams=room))
    stored.process(renamed(6))
    assert len(ready(stored)) == 60
    assert len(stored.stream("a/set5-0").features) < room
    # No row was taken to ask about the streams that it lacks.
    assert None not in [each["target"] for each in stored.predictions]


def test_renamed_columns_are_predicted_past_the_limit_of_columns():
    stored, kept = StoredPartition(policy("set*")), [f"k{n}" for n in range(123)]
    stored.process(renamed(4, columns=3, rows=300, kept=kept))
    assert sets_of(stored.streams.slot_of) == {"set2", "set3"}
    assert len(ready(stored)) == 12
    assert set(stored.stream("a/set3-0").features) > set(kept)


def test_what_gives_way_depends_on_neither_batches_nor_restores():
    samples = []
    for each in renamed(5, columns=3, rows=200, kept=["load"]):
        samples += [each, row(each.offset, [f"b{each.offset // 350}"], "b")]
        if each.offset > 600:
            samples.append(row(each.offset, ["x", "y"], f"c{each.offset // 300}"))
    found = []
    for size in (len(samples), 331, 37):
        stored = StoredPartition(policy("*"), Capacity(streams=10))
        for start in range(0, len(samples), size):
            stored.process(samples[start : start + size])
            before = stored.state()
            stored.restart()
            assert stored.state() == before
        found.append((stored.predictions, stored.rejects, stored.state()))
    assert msgspec.json.encode(found[0]) == msgspec.json.encode(found[1])
    assert msgspec.json.encode(found[0]) == msgspec.json.encode(found[2])
    assert not {"a/set0-0", "b/b0"} & found[0][2].keys()


def test_ever_new_names_give_way_many_at_a_time():
    stored = StoredPartition(policy("*"))
    outcome = stored.process([row(step, [f"t{step}"]) for step in range(1000)])
    assert outcome.evicted > 250
    assert len(outcome.predicted) < 20


def test_churn_leaves_nothing_for_the_cycle_collector_which_a_worker_rarely_runs():
    stored, samples = StoredPartition(policy("*"), Capacity(streams=4)), renamed(6, columns=2)
    stored.process(samples[:1200])
    while gc.collect():  # Finalizers of other tests' garbage may leave more.
        pass
    gc.disable()
    try:
        stored.process(samples[1200:])
        assert gc.collect() == 0
    finally:
        gc.enable()


def test_a_new_asset_takes_the_room_of_anothers_gone_columns():
    stored = StoredPartition(policy("*"), Capacity(streams=4))
    stored.process([*renamed(2, columns=2), row(800, ["x", "y"], "b")])
    assert sorted(stored.streams.slot_of) == ["a/set1-0", "a/set1-1", "b/x", "b/y"]


@pytest.mark.parametrize("why", ["it comes now and then", "it is muted", "it is named"])
def test_a_column_that_may_be_back_keeps_its_model(why):
    stored = StoredPartition(policy("lab,*" if why == "it is named" else "*"), Capacity(streams=2))
    if why == "it is muted":
        stored.obey(Mute(Selector("a/lab"), 0, HOUR))
    comes = (0, 200) if why == "it comes now and then" else (0,)
    stored.process([row(step, ["x", *["lab"] * (step in comes)]) for step in range(900)])
    assert stored.process([row(900, ["x", "new"])]).left_out == 1
    assert sorted(stored.streams.slot_of) == ["a/lab", "a/x"]


def test_a_slow_assets_column_gives_way_once_it_has_been_dead_for_an_hour():
    stored = StoredPartition(policy("*"), Capacity(streams=2))
    stored.process([row(step, ["x", "old"]) for step in range(100)])
    stored.process([row(100, ["x"])])
    stored.listen(2 * HOUR, now=2 * HOUR)
    stored.process([row(7200, ["x", "new"])], now=2 * HOUR)
    assert stored.stream("a/x").features == ["new"]
    assert ("a/old", "withdrawn") in stored.story("stream", "resolution")


def test_an_expired_stream_frees_its_column():
    stored = StoredPartition(policy("*"))
    stored.process([row(0, ["x", "old"])])
    stored.listen(HOUR, now=HOUR)
    stored.process([row(3600, ["x"])], now=HOUR)
    stored.listen(1, expire_after=HOUR / 2, now=HOUR)
    stored.process([row(3601, ["x", "new"])], now=HOUR)
    stored.restart()
    assert stored.stream("a/x").features == ["new"]
