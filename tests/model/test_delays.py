"""Features that act late, and labels that are rare or come late."""

import numpy as np
import pytest
from vffm_model import Bank, Parameters

from tests.model.signals import LEAST_ERROR, NOISE, clock, error, noise, wander


def plant(rows, delays, memory=0.8, seed=0):
    """A target that follows each feature after its delay. A last feature does nothing."""
    x = wander(np.random.default_rng(seed), (rows, len(delays) + 1), memory)
    effects = (2 * (-0.8) ** j * np.roll(x[:, j], delay) for j, delay in enumerate(delays))
    return 50 + 3 * x, sum(effects) + noise(rows, seed + 1)


def learn(x, y):
    bank = Bank(Parameters())
    slots = np.full(len(y), bank.add(x.shape[1]))
    return bank, bank.step(slots, x, y, np.full(len(y), np.nan))


@pytest.mark.parametrize("memory", [0, 0.8, 0.98])
@pytest.mark.parametrize("delays", [[5, 30], [12, 0, 23, 7]], ids=str)
def test_each_features_delay_is_found_and_named(delays, memory):
    x, y = plant(4000, delays, memory)
    bank, steps = learn(x, y)
    assert bank.delays(0) == [*delays, 0]
    assert error(steps, y, 2500) < 1.15


def test_no_delay_is_named_where_there_is_none():
    x, y = plant(20_000, [0, 0])
    assert learn(x, y)[0].delays(0) == [0, 0, 0]


def test_a_delay_that_changes_is_followed():
    (x, before), (_, after) = plant(5000, [8, 20]), plant(5000, [15, 20])
    y = np.r_[before[:2500], after[2500:]]
    bank, steps = learn(x, y)
    assert bank.delays(0) == [15, 20, 0]
    assert error(steps, y, 4000) < 1.15


@pytest.mark.parametrize("delays", [[27, 4], [10, 17], [20, 0]], ids=str)
def test_rows_without_a_label_feed_the_features_past(delays):
    x, y = plant(20_000, delays)
    bank, steps = learn(x, np.where(np.arange(len(y)) % 10, np.nan, y))
    assert bank.delays(0) == [*delays, 0]
    assert error(steps, y, 10_000) < 1.3


def with_late_labels(x, y, lateness, times):
    """Each row is asked, and answered so many rows later. Returns the steps and the answers."""
    rows = np.arange(len(y))
    order = np.argsort(np.r_[rows, rows + lateness + 0.5], kind="stable")
    source, answers = np.tile(rows, 2)[order], order >= len(y)
    asked_in = np.where(answers, np.flatnonzero(~answers)[source], -1)
    bank = Bank(Parameters())
    slots, targets = np.full(len(order), bank.add(x.shape[1])), np.where(answers, y[source], np.nan)
    return bank, bank.step(slots, x[source], targets, times[source], asked_in=asked_in), answers


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("lateness", [1, 8, 360])
@pytest.mark.parametrize("wandering", [0, 3])
def test_the_band_of_a_late_label_is_calibrated(lateness, timed, wandering):
    x, y = plant(12_000, [0, 0])
    y += wandering * wander(np.random.default_rng(9), len(y), 0.99)
    times = clock(len(y), 10) if timed else np.full(len(y), np.nan)
    _, steps, answers = with_late_labels(x, y, lateness, times)
    rows = np.flatnonzero(answers)[2000:]
    lower, upper, misses = steps.lower[rows], steps.upper[rows], steps.prediction[rows] - y[2000:]
    assert 0.97 < ((lower <= y[2000:]) & (y[2000:] <= upper)).mean() < 0.999
    assert np.median(upper - lower) / 2 < 2 * np.quantile(np.abs(misses), 0.99)
    assert steps.patience[rows] == pytest.approx(100 if timed else np.inf)


def test_a_late_label_is_compared_with_the_last_one_known_at_its_prediction():
    y = np.cumsum(noise(3000))
    bank, steps, answers = with_late_labels(np.empty((3000, 0)), y, 8, clock(3000, 10))
    assert steps.last_known[answers][9:].tolist() == y[:-9].tolist()
    gauges = bank.gauges([0])
    assert gauges["mae"] == pytest.approx(gauges["naive_mae"], rel=0.1)
    assert gauges["naive_mae"] > 2 * LEAST_ERROR


@pytest.mark.parametrize("timed", [False, True])
def test_delays_are_found_from_late_labels(timed):
    x, y = plant(4000, [25, 6])
    times = clock(len(y), 10) if timed else np.full(len(y), np.nan)
    bank, steps, answers = with_late_labels(x, y, 100, times)
    assert bank.delays(0) == [25, 6, 0]
    assert np.abs(steps.prediction[answers] - y)[2500:].mean() < NOISE
