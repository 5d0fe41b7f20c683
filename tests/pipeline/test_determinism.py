"""Results depend on the samples alone: not on batches, and not on where a restart falls."""

from functools import cache
from itertools import pairwise
from math import nan
from random import Random

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from vffm_worker.formats.samples import TARGET, Sample, Samples, Treatment
from vffm_worker.pipeline import Capacity, Outcome, Partition, Policy
from vffm_worker.pipeline.commands import Accept, Mute, Reset, Selector, Unmute

from tests.pipeline.machines import machines, policy
from tests.pipeline.stored_partition import StoredPartition
from tests.telemetry import published, rows, telemetry

pytestmark = pytest.mark.long

SMALL = Capacity(streams=12)
quick = settings(
    derandomize=True, deadline=None, max_examples=8, phases=[Phase.generate], database=None
)


@cache
def everything():
    """Plain streams among late features, arrays, counters, joins, late labels, gaps and junk."""
    rng = np.random.default_rng(1)
    mixed = []
    for step, plain in enumerate(rows(telemetry(streams=3, steps=240))):
        time, x = plain.time, rng.normal()
        if not (plain.stream == "pump-1" and 400 < step < 520):
            mixed.append(plain)
        late = {"b": x, "a": 1.0} | ({"c": rng.normal()} if step > 300 else {})
        ask = Treatment(id=str(step))
        mixed.append(
            [
                Sample("late", 0, 0, time, x, dict(sorted(late.items(), reverse=x > 0))),
                Sample("array", 0, 0, time, x, [x, nan] if x < 2 else [x]),
                Sample(
                    "counter",
                    0,
                    0,
                    time,
                    step % 500 + 0.1 * x,
                    treatment=Treatment(counters=(TARGET,)),
                ),
                Sample(
                    "join",
                    0,
                    0,
                    time,
                    nan,
                    {f"s{step // 400}": x},
                    treatment=Treatment(max_age=400, context=True),
                ),
                Sample("join", 0, 0, time, x, treatment=Treatment(max_age=400)),
                Sample("asked", 0, 0, time, nan, {"x": x}, treatment=ask),
                Sample("asked", 0, 0, time, x, treatment=Treatment(id=str(step - 9))),
                Sample(f"one-off-{step}", 0, 0, time, x),
            ][step % 8]
        )
    for offset, sample in enumerate(mixed):
        sample.offset = offset
    return mixed


def assert_equal(got, wanted):
    """One at a time: pytest takes minutes to diff thousands."""
    if isinstance(wanted, dict):
        assert [
            name for name in got.keys() | wanted.keys() if got.get(name) != wanted.get(name)
        ] == []
    else:
        for one, other in zip(got, wanted, strict=True):
            assert one == other


def batches(cuts):
    return [everything()[a:b] for a, b in pairwise([0, *sorted(cuts), len(everything())])]


cut_points = st.lists(st.integers(1, 1300), max_size=30)


@cache
def in_one_batch():
    whole = StoredPartition(capacity=SMALL)
    whole.process(everything())
    assert whole.alerts
    assert {reject.reason for reject in whole.rejects} == {
        "feature_shape",
        "unknown_id",
        "too_many_streams",
    }
    return whole


@quick
@given(cut_points, st.randoms(use_true_random=False))
def test_batches_and_restarts_change_nothing(cuts, random):
    cut = StoredPartition(capacity=SMALL)
    for batch in batches(cuts):
        cut.process(batch)
        if random.random() < 0.5:
            cut.restart()
    assert_equal(cut.predictions, in_one_batch().predictions)
    assert cut.alerts == in_one_batch().alerts
    assert sorted(r.offset for r in cut.rejects) == sorted(r.offset for r in in_one_batch().rejects)


def test_one_sample_at_a_time_changes_nothing():
    cut = StoredPartition(capacity=SMALL)
    for sample in everything():
        cut.process([sample])
        if sample.offset % 211 == 0:
            cut.restart()
    assert_equal(cut.predictions, in_one_batch().predictions)
    assert cut.alerts == in_one_batch().alerts


@quick
@given(cut_points)
def test_silence_in_a_file_does_not_depend_on_batches(cuts):
    def alerts(parts):
        partition, outcome = Partition(Policy(), file_clock=True), Outcome()
        for part in parts:
            partition.process(Samples.of(part), outcome)
        return published(outcome)[1]

    expected = alerts([everything()])
    assert [a["state"] for a in expected if a["kind"] == "silent"] == ["firing", "resolved"]
    assert alerts(batches(cuts)) == expected


def test_the_order_of_features_does_not_matter():
    forward = rows(telemetry(streams=1))
    backward = rows(telemetry(streams=1))
    for sample in backward[::2]:
        sample.features = dict(reversed(sample.features.items()))
    first, second = StoredPartition(), StoredPartition()
    first.process(forward)
    second.process(backward)
    assert first.predictions == second.predictions


@cache
def a_plant():
    """Machines with several targets, modes, counters, joins, late labels and stale markers."""
    rng, events = np.random.default_rng(2), []
    for row in machines(260, ("wide", "long", "late")):
        step, values = row.offset // 3, row.features
        if 150 <= step < 200:
            values["flow"] *= 3
        if row.stream == "wide":
            values["litres"] = 100.0 * (step % 170) + rng.random()
            values |= {"extra": rng.normal()} if step > 120 else {}
            row.modes = ("job", str(step)), ("recipe", "ABC"[step // 25 % 3])
            events.append(replace(row, treatment=Treatment(counters=("litres",))))
        elif row.stream == "long":
            for name, value in values.items():
                stale = step % 90 == 89 and name == "flow"
                how, time = (
                    Treatment(max_age=200.0, retired=stale),
                    row.time - 10**8 * (rng.random() < 0.1),
                )
                events.append(
                    replace(row, time=time, features={name: nan if stale else value}, treatment=how)
                )
        else:
            events.append(
                replace(row, features={"rpm": values.pop("rpm")}, treatment=Treatment(str(step)))
            )
            events.append(replace(row, treatment=Treatment(str(step - step % 4))))
    for offset, sample in enumerate(events):
        sample.offset = offset
    commands = {
        850: Mute(Selector.of(labels={"team": "team-l*"}), 0, 1e12),
        950: Unmute(Selector("long"), 1),
        1000: Reset(Selector("wide/heat")),
        1100: Accept(Selector("*/flow")),
        1300: Unmute(Selector(), 2),
    }
    return events, commands


def run_the_plant(cuts, restarts):
    (samples, commands), stored = (
        a_plant(),
        StoredPartition(policy("flow,heat,e*,litres", counters="litres")),
    )
    for start, end in pairwise(sorted({0, *cuts, *commands, len(samples)})):
        if start in commands:
            stored.obey(commands[start], now=2.0)
        stored.process(samples[start:end], now=2.0)
        if restarts.random() < 0.3:
            stored.recovered.journal.demand_snapshot(restarts.choice(["wide", "long", "late"]))
        if restarts.random() < 0.5:
            stored.restart()
    return (
        stored.predictions,
        stored.alerts,
        [each.offset for each in stored.rejects],
        stored.state(),
    )


@pytest.mark.parametrize("seed", range(5))
def test_several_targets_modes_and_commands_depend_on_neither_batches_nor_restarts(seed):
    rng = Random(seed)
    expected = run_the_plant([], Random(0))
    assert {"accepted", None} <= {alert["resolution"] for alert in expected[1]}
    first = rng.randrange(1400)
    cuts = [*rng.sample(range(1560), 25), *range(first, first + 30)]
    for got, wanted in zip(run_the_plant(cuts, rng), expected, strict=True):
        assert_equal(got, wanted)
