"""Features need no preparation."""

import numpy as np
import pytest
from vffm_model import Bank, Parameters
from vffm_model.rule import Sensor

from tests.model.signals import NOISE, boiler, clock, coverage, error, flagged, noise, run, wander

ROWS = np.arange(4000)
USELESS = {
    "constant": np.full(4000, 7.0),
    "duplicate": boiler(4000)[0][:, 0],
    "row number": ROWS,
    "Unix time": clock(4000, 60),
    "day number": ROWS // 288,
    "uptime": 60 * (ROWS % 2500),
    "never there": np.full(4000, np.nan),
    "heavy tails": np.random.default_rng(1).lognormal(0, 3, 4000),
}


@pytest.mark.parametrize("name", USELESS)
def test_a_useless_feature_does_no_harm(name):
    x, y = boiler(4000)
    steps = run(np.column_stack([x, USELESS[name]]), y)
    assert error(steps, y, 500) < 1.15
    assert np.abs(steps.prediction - y)[500:].max() < 10 * NOISE
    assert len(flagged(steps)) <= 1


def test_the_order_of_the_columns_hardly_matters():
    x, y = boiler(2000)
    assert error(run(x[:, ::-1], y), y, 500) == pytest.approx(error(run(x, y), y, 500), rel=0.03)


def test_a_few_useful_features_are_found_among_many():
    x = wander(np.random.default_rng(2), (3000, 100))
    y = x[:, 7] - 2 * x[:, 93] + noise(3000)
    assert error(run(x, y), y, 2000) < 1.2


def test_a_missing_feature_widens_the_band_and_flags_nothing():
    x, y = boiler(5000)
    gaps = np.random.default_rng(3).random(x.shape) < 0.05
    steps = run(np.where(gaps, np.nan, x), y)
    later, width = np.arange(5000) > 500, steps.upper - steps.lower
    blind, whole = later & gaps[:, 0], later & ~gaps.any(axis=1)
    assert np.median(width[blind]) > 4 * np.median(width[whole])
    assert coverage(steps, y)[blind].mean() > 0.96
    assert np.abs(steps.prediction - y)[whole].mean() < NOISE
    assert not flagged(steps)


def test_a_feature_far_from_all_that_was_seen_widens_the_band():
    x, y = boiler(1001)
    x[1000, 0] += 4 * 25
    width = (steps := run(x, y)).upper - steps.lower
    assert width[1000] > 5 * width[999]


@pytest.mark.parametrize(("value", "length"), [(1e15, 1), (-9999, 300), (np.nan, 300)])
def test_a_glitch_or_an_outage_of_a_feature_flags_nothing_and_leaves_no_trace(value, length):
    x, y = boiler(1500)
    x[1000 : 1000 + length, 0] = value
    steps = run(x, y)
    assert error(steps, y, 1002 + length, 1100 + length) < 1.25
    assert not flagged(steps)


def test_a_feature_that_is_gone_for_good_gives_way_to_its_twin():
    x, y = boiler(3000)
    x = np.column_stack([x, x[:, 0] + noise(3000, seed=1) / 10])
    x[1500:, 0] = np.nan
    steps = run(x, y)
    assert error(steps, y, 2100) < 1.2
    assert not flagged(steps)


@pytest.mark.parametrize(("factor", "offset"), [(1e3, 0), (1e-3, 0), (1, 1e5)])
def test_a_feature_in_new_units_is_learned_again(factor, offset):
    x, y = boiler(2500)
    x[1500:, 0] = factor * x[1500:, 0] + offset
    assert error(run(x, y), y, 2000) < 1.25


def test_a_feature_is_useful_again_after_a_spell_of_garbage():
    x, y = boiler(2500)
    x[1500:1520, 0] = 1e9 * noise(20)
    assert error(run(x, y), y, 2000) < 1.25


@pytest.mark.parametrize("seed", range(5))
def test_a_constant_that_moves_at_last_errs_by_less_than_twice_its_effect(seed):
    x, y = boiler(8400, seed)
    bypass = np.arange(8400) >= 8000
    y += 3 * bypass
    steps = run(np.column_stack([x, bypass]), y)
    assert np.abs(steps.prediction - y)[8000:].max() < 2 * 3
    assert error(steps, y, 8100) < 1.3


@pytest.mark.parametrize("length", [1, 100])
def test_the_effect_of_a_switch_is_learned_though_it_first_looks_like_an_outlier(length):
    x, y = boiler(4000)
    on = np.isin(ROWS % 250, range(length)) & (ROWS >= 250)
    y += 15 * on
    steps = run(np.column_stack([x, on]), y)
    assert np.abs(steps.prediction - y)[2000::250].max() < 5 * NOISE
    assert not flagged(steps, 2000)


def test_a_new_feature_is_taken_in_and_nothing_learned_is_lost():
    x, y = boiler(2500)
    soot = wander(np.random.default_rng(5), 2500)
    y[1700:] += soot[1700:]
    bank, times = Bank(Parameters()), np.full(2500, np.nan)
    slots = np.full(2500, bank.add(3))
    bank.step(slots[:1500], x[:1500], y[:1500], times[:1500])
    bank.widen(slots[0], 4)
    steps = bank.step(slots[1500:], np.column_stack([x, soot])[1500:], y[1500:], times[1500:])
    assert steps.prediction[0] == pytest.approx(run(x, y).prediction[1500], abs=1e-9)
    assert error(steps, y[1500:], 0, 200) < 1.25
    assert error(steps, y[1500:], 600) < 1.25


def test_modes_that_appear_later_are_learned_within_a_few_switches():
    x, y = boiler(3000)
    mode = np.where(ROWS[:3000] < 1000, 0, ROWS[:3000] // 100 % 3)
    y += np.array([0, 6, -4])[mode]
    features = np.column_stack([x, mode == 1, mode == 2])
    bank, times = Bank(Parameters()), np.full(3000, np.nan)
    slots = np.full(3000, bank.add(3))
    bank.step(slots[:1000], x[:1000], y[:1000], times[:1000])
    bank.widen(slots[0], 5)
    steps = bank.step(slots[1000:], features[1000:], y[1000:], times[1000:])
    assert np.abs(steps.prediction - y[1000:])[600:].max() < 6 * NOISE


def test_a_cleared_feature_leaves_its_column_to_another():
    x, y = boiler(2500)
    useless = np.where(ROWS[:2500] < 1500, 1e6 * noise(2500, seed=1), noise(2500, seed=2))
    y[1500:] += 10 * useless[1500:]
    features, times = np.column_stack([x, useless]), np.full(2500, np.nan)
    bank = Bank(Parameters())
    slots = np.full(2500, bank.add(4))
    bank.step(slots[:1500], features[:1500], y[:1500], times[:1500])
    bank.clear_feature(slots[0], 3)
    steps = bank.step(slots[1500:], features[1500:], y[1500:], times[1500:])
    assert error(steps, y[1500:], 200, 400) < 1.4


def test_clearing_in_many_streams_at_once_is_as_clearing_in_each():
    x, y = boiler(300)
    banks, indices = (Bank(Parameters()), Bank(Parameters())), [2, 0, 1]
    for bank in banks:
        slots = [bank.add(3) for _ in indices]
        bank.describe(slots[1], (Sensor(), Sensor(turn=360)))
        for slot in slots:
            bank.step(np.full(300, slot), x, y, clock(300, 60))
    together, singly = banks
    before = [*map(together.dump, slots)]
    with pytest.raises(ValueError, match="3 features has no feature 3"):
        together.clear_feature(slots, [0, 3, 1])
    assert [*map(together.dump, slots)] == before
    together.clear_feature(slots, indices)
    for slot, index in zip(slots, indices, strict=True):
        singly.clear_feature(slot, index)
        assert together.dump(slot) == singly.dump(slot) != before[slot]
