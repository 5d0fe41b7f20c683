"""Several targets: a stream for each, incidents across them, and changes to the list."""

from math import nan

import pytest
from msgspec.structs import replace
from vffm_worker.formats.samples import TARGET, Sample, Treatment
from vffm_worker.pipeline import Capacity, Selector
from vffm_worker.pipeline.commands import Reset
from vffm_worker.pipeline.incidents import rank_streams
from vffm_worker.storage.recovery import ShapeChangedError

from tests.pipeline.machines import HOUR, machines, policy, with_one_target
from tests.pipeline.stored_partition import StoredPartition

RESULT = "target", "prediction", "lower", "upper", "score", "offset"


def results(stored, stream):
    return [
        [each[name] for name in RESULT] for each in stored.predictions if each["stream"] == stream
    ]


@pytest.mark.parametrize("target", ["flow", "heat", "rpm"])
def test_each_target_is_predicted_as_if_it_were_the_only_one(target):
    several, one = StoredPartition(policy("*")), StoredPartition(policy(target))
    several.process(machines(120, ("a", "b")))
    one.process(with_one_target(machines(120, ("a", "b")), target))
    assert results(several, f"b/{target}") == results(one, "b")
    assert results(one, "b")[-1][1] is not None


def test_ids_are_unique_and_a_row_is_journalled_once():
    stored = StoredPartition(policy("f*,heat"))
    outcome = stored.process(machines(2))
    assert [(each["id"], each["stream"], each["offset"]) for each in stored.predictions] == [
        ("0-0/flow", "pump/flow", 0),
        ("0-0/heat", "pump/heat", 0),
        ("0-1/flow", "pump/flow", 1),
        ("0-1/heat", "pump/heat", 1),
    ]
    assert [len(change) for change in outcome.changes] == [2]
    assert stored.stream("pump/flow").features == ["heat", "rpm"]


def test_a_row_that_lacks_a_target_predicts_it_if_it_is_named_or_the_row_has_none():
    stored = StoredPartition(policy("lab,q_*"))
    layouts = [("x", "lab", "q_1", "q_2"), ("x", "q_1"), ("x",)]
    stored.process(
        [Sample("a", 0, i, i, nan, dict.fromkeys(n, 1.0)) for i, n in enumerate(layouts)]
    )
    assert [each["id"] for each in stored.predictions[3:]] == [
        *("0-1/lab", "0-1/q_1"),
        *("0-2/lab", "0-2/q_1", "0-2/q_2"),
    ]
    only_patterns = StoredPartition(policy("q_*"))
    assert only_patterns.process([Sample("a", 0, 0, 0, nan, {"x": 1.0})]).untargeted == 1


def test_a_status_word_in_a_target_is_a_missing_value():
    stored, samples = StoredPartition(policy("*")), machines(20)
    for sample in samples[5:]:
        del sample.features["rpm"]
        sample.modes = (("rpm", "I/O Timeout"),)
    stored.process(samples)
    assert [each[0] for each in results(stored, "pump/rpm")[5:]] == [None] * 15
    assert stored.stream("pump/flow").features == ["heat", "rpm"]


def test_every_limit_counts_the_models():
    stored = StoredPartition(policy("*"), Capacity(streams=7))
    stored.process(machines(1, ("a", "b", "c")))
    assert [(each.key, each.reason) for each in stored.rejects] == [(b"c", "too_many_streams")]
    more = Sample("a", 0, 9, 0, nan, {"flow": 1.0, "new": 1.0, "newer": 1.0})
    assert stored.process([more]).left_out == 1
    stored.restart()
    assert (len(stored.streams), stored.predictions[-1]["id"]) == (6, "0-9/flow")


def test_counters_and_joins_serve_every_target():
    stored, joined = StoredPartition(policy("kw,litres", counters="litres")), []
    for step in range(150):
        rate = 5.0 + step * 37 % 11
        total = rate * 10 + (joined[-2].features["litres"] if joined else 0)
        for name, value in (("litres", total), ("kw", 3 * rate)):
            how = Treatment(counters=("litres",) * (name == "litres"), max_age=60.0)
            joined.append(
                Sample("p", 0, len(joined), step * 10**7, nan, {name: value}, treatment=how)
            )
    stored.process(joined)
    assert len(stored.predictions) == 300
    assert results(stored, "p/litres")[-1][0] == rate
    assert all(abs(each[0] - each[1]) < 0.5 for each in results(stored, "p/kw")[-20:])


def test_each_targets_label_may_come_late_and_on_its_own():
    stored, samples = StoredPartition(policy("flow,heat")), []
    for row in machines(100):
        for names in (["rpm"], ["flow"], ["heat"]):
            features = {name: row.features[name] for name in names}
            how = Treatment(str(row.offset))
            samples.append(replace(row, offset=len(samples), features=features, treatment=how))
    stored.process(samples)
    asked_flow, asked_heat, flow, heat = stored.predictions[-4:]
    assert (len(stored.predictions), stored.rejects) == (400, [])
    assert (flow["prediction"], heat["prediction"]) == (
        asked_flow["prediction"],
        asked_heat["prediction"],
    )
    assert abs(flow["target"] - flow["prediction"]) < 3

    stored.process([replace(samples[-3], offset=900), replace(samples[-2], offset=901)])
    stored.process([replace(samples[-1], offset=902, features={"flow": 1.0, "heat": 2.0})])
    assert stored.predictions[-1]["id"] == "0-902/heat"
    assert [(each.reason, each.sample.features) for each in stored.rejects] == [
        ("unknown_id", {"flow": 1.0})
    ]


def test_episodes_of_one_asset_that_overlap_share_an_incident():
    stored, samples = StoredPartition(policy("flow,heat")), machines(900, ("a", "b"))
    for step in (400, 700):
        for sample in samples[2 * step : 2 * step + 6]:
            sample.features["flow"] += 200 * (1 + (step == 700))
            sample.features["heat"] -= 200 * (1 + (step == 700))
    stored.process(samples)
    incidents = {}
    for alert in stored.alerts:
        incidents.setdefault(alert["incident"], set()).add(alert["stream"])
        assert alert["labels"] == {"team": f"team-{alert['asset']}", "target": alert["stream"][2:]}
    assert (
        sorted(map(sorted, incidents.values()))
        == [["a/flow", "a/heat"]] * 2 + [["b/flow", "b/heat"]] * 2
    )
    assert len(set(stored.story("id"))) == len(stored.alerts)


def test_the_streams_of_an_incident_are_ranked_by_how_early_and_how_far():
    episodes = [("late", 9, 3), ("cause", 1, 8), ("far", 5, 9), ("early", 1, 4), ("far", 7, 2)]
    assert rank_streams(episodes) == ["cause", "far", "early", "late"]


def test_adding_a_target_keeps_the_other_models():
    stored, steady = StoredPartition(policy("flow,heat")), StoredPartition(policy("flow,heat"))
    steady.process(machines(200))
    stored.process(machines(200)[:100])
    stored.restart(policy("*"))
    stored.process(machines(200)[100:])
    assert results(stored, "pump/flow") == results(steady, "pump/flow")
    assert len(results(stored, "pump/rpm")) == 100


def test_a_target_that_is_taken_off_the_list_is_not_missed_and_keeps_its_model():
    stored, samples = StoredPartition(policy("*")), machines(200)
    stored.process(samples[:100])
    stored.restart(policy("flow,heat"))
    stored.process(samples[100:150])
    stored.listen(HOUR)
    assert {stream for (stream,) in stored.story("stream")} == {"pump/flow", "pump/heat"}
    stored.restart(policy("*"))
    stored.process(samples[150:151])
    assert (stored.predictions[-1]["stream"], stored.predictions[-1]["status"]) == (
        "pump/rpm",
        "ready",
    )


@pytest.mark.parametrize("snapshots", [False, True])
def test_going_from_one_target_to_a_list_keeps_its_model_counter_and_episode(snapshots):
    def rows(several):
        samples, total = machines(200, ("a", "a/flow")), 0.0
        for sample in samples:
            sample.features["flow"] = total = total + sample.features["flow"]
            sample.treatment = Treatment(counters=("flow" if several else TARGET,))
        return samples if several else with_one_target(samples, "flow")

    one, stored = (StoredPartition(policy("flow", counters="flow")) for _ in range(2))
    one.process(rows(False))
    stored.process(rows(False)[:200])
    stored.listen(HOUR)
    if snapshots:
        stored.snapshot_everything()
    stored.restart(policy("flow,heat", counters="flow"))
    assert sorted(each.stream for each in stored.partition.open_alerts()) == [
        "a/flow",
        "a/flow/flow",
    ]
    stored.process(rows(False)[200:204])  # These were on their way from another partition.
    for start in range(204, 400, 49):
        stored.restart()
        stored.process(rows(True)[start : start + 49])
        stored.recovered.journal.demand_snapshot("a")

    assert results(stored, "a/flow")[100:] == results(one, "a")[100:]
    assert results(stored, "a/flow/flow") == results(one, "a/flow")[100:]
    assert [each["episode"] for each in stored.alerts[:2]] == [
        e["episode"] for e in stored.alerts[2:4]
    ]
    stored.snapshot_everything()
    assert {
        key[7:].decode() for key in stored.log if key[:7] == b"stream/"
    } == stored.state().keys()
    with pytest.raises(ShapeChangedError, match=r"input\.target was"):
        stored.restart(policy("flow", counters="flow"))


@pytest.mark.parametrize("reset", ["pump/flow", "pump/[fh]*", "pump"])
def test_a_reset_of_some_of_an_assets_streams_is_replayed(reset):
    stored, samples = StoredPartition(policy("*")), machines(200, ("pump", "other"))
    stored.process(samples[:200])
    stored.obey(Reset(Selector(reset)))
    stored.process(samples[200:240])
    before = stored.state()
    stored.restart()
    assert stored.state() == before
    assert results(stored, "pump/flow")[-1][1] is None
    assert (results(stored, "pump/rpm")[-1][1] is None) == (reset == "pump")


def test_a_worker_that_still_has_one_target_keeps_rows_of_several_as_dead_letters():
    behind, rows = StoredPartition(policy("flow")), machines(60)
    behind.process(with_one_target(rows[:50], "flow") + rows[50:])
    assert len(behind.predictions) == 50
    assert {each.reason for each in behind.rejects} == {"feature_shape"}

    behind.restart(policy("flow,heat"))
    behind.process([each.sample for each in behind.rejects])
    expected = StoredPartition(policy("flow"))
    expected.process(with_one_target(machines(60), "flow"))
    assert results(behind, "pump/flow") == results(expected, "pump")[50:]
    assert len(results(behind, "pump/heat")) == 10


def test_a_row_with_an_id_starts_a_target_again_only_once():
    stored = StoredPartition(policy("flow,heat"))
    first, second = (replace(row, treatment=Treatment("same")) for row in machines(2))
    stored.process([first])
    stored.obey(Reset(Selector("pump/flow")))
    stored.process([second])
    assert [each["id"] for each in stored.predictions[2:]] == ["0-1/flow", "0-1/heat"]
