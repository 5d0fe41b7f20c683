"""The whole model runs as plain Python, where it can be stepped through, with the same results.

Each story is told twice: here, and in a process with NUMBA_DISABLE_JIT=1. That takes about a
millisecond for each sample, so the streams are short and most have few nodes.
"""

import os
import pickle
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from vffm_model import AlertRule, Bank, Duty, Limits, Parameters, Sensor
from vffm_model.batch import Terms
from vffm_worker.formats.samples import Samples
from vffm_worker.pipeline import Outcome, Partition, Policy

from tests.model.signals import boiler, clock, noise, wander
from tests.pipeline.assets import rows
from tests.pipeline.test_peers import samples

pytestmark = pytest.mark.long

FEW_NODES = Parameters.of(nodes=6)
EXTREMES = [np.nan, np.inf, -np.inf, 0, 5e-324, 1e-200, 1e40, 1e300, -1.7e308, -9999]


def step(bank, slot, *columns, **options):
    return plain(bank.step(np.full(len(columns[1]), slot), *columns, **options))


def plain(steps):
    """Uncompiled records cannot be pickled."""
    return asdict(steps) | {"terms": np.array(steps.terms.tolist())}


def condition(bank, slot):
    return bank.gauges([slot]), bank.open_episodes(slot), bank.delays(slot)


def faults_of_a_machine():
    """A spike, missing features and a sentinel; then an outage that is restored and accepted."""
    (x, y), times = boiler(800), clock(800, 600)
    y[400] += 30
    x[430:445, 0], x[460:470, 1] = np.nan, -9999
    y[600:] -= 40
    bank, other = Bank(FEW_NODES), Bank(FEW_NODES)
    slot = bank.add(3)
    before = step(bank, slot, x[:680], y[:680], times[:680])
    slot = other.load(bank.dump(slot))
    restored = condition(other, slot)
    other.accept(slot)
    other.clear_feature(slot, 2)
    other.widen(slot, 4)
    after = step(other, slot, np.column_stack([x, noise(800)])[680:], y[680:], times[680:])
    return [before, after], restored, condition(other, slot)


def faults_of_a_daily_pattern():
    """No features. A freeze, an outage that is adapted to, a gap, and times that are wrong."""
    rows = np.arange(1300)
    y, times = 50 + 5 * np.sin(rows * np.pi / 12) + noise(1300, 1), clock(1300, 3600)
    y[700:760], y[900:940] = y[700], 0
    y[1100:] += 20
    times[1000:] += 40 * 3600
    times[[300, 500, 501, 650]] = 0, times[490], times[490], np.nan
    bank = Bank(FEW_NODES, trials=[2.0])
    slot = bank.add(0)
    bank.set_rule(slot, AlertRule(accept_after=100 * 3600))
    options = {"utc_offsets": np.full(1300, 7200), "muted": (rows > 930) & (rows < 950)}
    return [step(bank, slot, np.empty((1300, 0)), y, times, **options)], condition(bank, slot)


def a_disk_that_fills():
    """Its logs rotate, then stop rotating, and it is cleaned up once full."""
    hours = np.arange(420)
    y = 50 + np.where(hours < 360, hours % 24, hours - 360) + noise(420, 6) - 60 * (hours > 412)
    bank = Bank(FEW_NODES)
    slot = bank.add(0)
    bank.set_rule(slot, AlertRule(), limits=Limits(above=100, below=0))
    bank.set_forecasts([3600, 86_400], 6 * 3600)
    steps = step(bank, slot, np.empty((420, 0)), y, clock(420, 3600))
    steps["sights"] = np.array(steps["sights"].tolist())
    return [steps], condition(bank, slot), bank.forecast(slot, [7200])


def a_vane_of_which_much_is_known():
    """It has a kept normal, a stop, invalid readings, a holiday and an announced new level."""
    wind, times = (355 + 4 * noise(420, 7)) % 360, clock(420, 3600)
    vane = (wind + noise(420, 8) + 9 * (np.arange(420) >= 380)) % 360
    vane[300:305], terms = -999, np.zeros(420, Terms.dtype)
    terms["stopped"][250:260], terms["holiday"][320:344] = 1, 1
    terms["new_level"][380] = times[380]
    bank = Bank(FEW_NODES)
    slot = bank.add(1)
    duty = Duty(stops=True, settle=7200, healthy=(times[20], times[220]))
    bank.describe(slot, (Sensor(turn=360, low=0, high=360), Sensor(turn=360)), duty)
    return [step(bank, slot, wind[:, None], vane, times, terms=terms)], condition(bank, slot)


def late_labels_of_a_delayed_feature():
    """No times. Each label comes five rows after its prediction, and at last in a later batch."""
    x = wander(np.random.default_rng(2), (400, 1))
    y = 3 * np.roll(x[:, 0], 4) + noise(400, 2)
    y[350] += 20
    sample = np.column_stack([np.arange(395), np.arange(-5, 390)]).ravel()
    labelled = np.arange(790) % 2 == 1
    sample, labelled = sample[sample >= 0], labelled[sample >= 0]
    asked_at = np.flatnonzero(~labelled)
    bank = Bank(FEW_NODES)
    slot = bank.add(1)
    columns = x[sample], np.where(labelled, y[sample], np.nan), np.full(len(sample), np.nan)
    first = step(bank, slot, *columns, asked_in=np.where(labelled, asked_at[sample], -1))
    issued = np.column_stack([first[name] for name in ("prediction", "lower", "upper")])
    second = step(bank, slot, x[390:395], y[390:395], np.full(5, np.nan), issued[asked_at[390:]])
    return [first, second], condition(bank, slot)


def two_streams_at_the_defaults():
    x, y = boiler(300, 3)
    y[250] += 30
    bank = Bank(Parameters())
    slots = np.resize([bank.add(0), bank.add(2)], 300)
    return [plain(bank.step(slots, x, y, clock(300, 30)))], bank.gauges(slots[:2])


def the_paper_profile():
    x, y = boiler(400, 4)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    x[300], x[310], x[320], y[350] = 1e6, -1e6, np.nan, 0  # the sigmoid overflows
    bank = Bank(Parameters.of("paper", nodes=8, initial_samples=30))
    slot = bank.add(3)
    return [step(bank, slot, x, y, clock(400, 60))], condition(bank, slot)


def extreme_values():
    """They come alone and in runs, in every column, and the target changes its units."""
    rng = np.random.default_rng(5)
    x, y = boiler(700, 5)
    y[:100] *= 1e6
    table = np.column_stack([x[:, :2], y, clock(700, 60)])
    for row in rng.integers(400, 700, 40):
        table[row : row + rng.choice([1, 1, 12]), rng.integers(4)] = rng.choice(EXTREMES)
    bank = Bank(FEW_NODES)
    slot = bank.add(2)
    return [step(bank, slot, table[:, :2], table[:, 2], table[:, 3])], condition(bank, slot)


def an_asset():
    """Two sensors that follow each other, of which one steps away and back."""
    values = 100 + noise(300)[:, None] + np.column_stack([noise(300, 1), noise(300, 2)]) / 4
    values[200:225, 1] += 40
    partition, outcome = Partition(Policy(FEW_NODES, targets=("*",))), Outcome()
    partition.process(Samples.of(rows(values, seconds=3600)), outcome)
    partition.gather(outcome.summaries[0], outcome)
    partition.catch_up(outcome)
    (judged,) = outcome.judged
    assert [each.resolution for each in judged.events[-2:]] == [None, "recovered"]
    return [{"events": judged.events, "rounds": judged.samples.features.round(3)}], None


def a_group_of_peers():
    """One of four is high, then low, and then back. All are idle for a while."""
    values = 100 + np.column_stack([noise(110, k) for k in range(4)])
    values[:40, 1] *= 1.3
    values[40:70, 1] *= 0.5
    values[25:30] = 0
    partition, outcome = Partition(Policy(FEW_NODES, peers_by=("service",))), Outcome()
    partition.process(Samples.of(samples(values)), outcome)
    partition.gather(outcome.summaries[0], outcome)
    partition.catch_up(outcome)
    (news,) = outcome.news
    assert (news["severity"][0], news["worse"].max(), news["severity"][-1]) == (1, 1, 0)
    return [{"events": [], **{name: news[name] for name in ("order", "gap", "severity")}}], None


STORIES = (
    a_group_of_peers,
    an_asset,
    a_disk_that_fills,
    a_vane_of_which_much_is_known,
    faults_of_a_machine,
    faults_of_a_daily_pattern,
    late_labels_of_a_delayed_feature,
    two_streams_at_the_defaults,
    the_paper_profile,
    extreme_values,
)


@pytest.fixture(scope="module")
def uncompiled():
    done = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-m", "tests.model.test_uncompiled"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
    )
    assert not done.returncode, done.stderr.decode()
    return pickle.loads(done.stdout)


def assert_alike(ours, theirs, where):
    if isinstance(ours, dict):
        assert ours.keys() == theirs.keys(), where
        for key in ours:
            assert_alike(ours[key], theirs[key], f"{where}.{key}")
    elif isinstance(ours, list | tuple):
        assert len(ours) == len(theirs), where
        for i, name in enumerate(getattr(ours, "_fields", range(len(ours)))):
            assert_alike(ours[i], theirs[i], f"{where}.{name}")
    elif np.asarray(ours).dtype == float:
        np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-9, err_msg=where)
    else:
        np.testing.assert_array_equal(ours, theirs, where)


@pytest.mark.parametrize("story", STORIES)
def test_uncompiled_results_are_the_same_up_to_rounding(story, uncompiled):
    assert_alike(uncompiled[story.__name__], story(), story.__name__)


def test_the_stories_open_and_end_episodes_and_find_a_delay(uncompiled):
    events = [
        event for batches, *_ in uncompiled.values() for each in batches for event in each["events"]
    ]
    assert {event.kind for event in events} >= {"outlier", "change", "stuck", "limit"}
    assert {event.resolution for event in events} >= {"recovered", "adapted"}
    assert any(event.causes for event in events)
    *_, (_, _, delays) = uncompiled["late_labels_of_a_delayed_feature"]
    assert delays == [4]


if __name__ == "__main__":
    import numba

    assert numba.config.DISABLE_JIT
    pickle.dump({story.__name__: story() for story in STORIES}, sys.stdout.buffer)
