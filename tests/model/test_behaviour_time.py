"""What timestamps teach, and what is wrong with them."""

import numpy as np
import pytest
from vffm_model import Bank, Parameters

from tests.model.signals import MONDAY, NOISE, boiler, clock, error, flagged, noise, run

DAY, WEEK = 288, 7 * 288  # samples, five minutes apart
ROWS = np.arange(5 * WEEK)
TIMES = clock(len(ROWS), 300)


def test_a_sharp_daily_schedule_is_foreseen():
    y = 20 + 9 * ((ROWS % DAY >= 77) & (ROWS % DAY < 205)) + noise(len(ROWS))
    steps = run(None, y, TIMES)
    assert np.abs(steps.prediction - y)[2 * WEEK + 77 :: DAY].max() < 9 / 4
    assert error(steps, y, 2 * WEEK) < 1.15
    assert not flagged(steps, 2 * WEEK)


def test_a_weekend_is_foreseen():
    hours = np.arange(10 * 168)
    y = 20 + 9 * ((hours % 24 >= 9) & (hours % 24 < 17) & (hours % 168 < 120)) + noise(len(hours))
    steps = run(None, y, clock(len(hours), 3600))
    assert np.abs(steps.prediction - y)[7 * 168 :].max() < 9 / 4
    assert not flagged(steps, 6 * 168)


def test_an_hourly_job_is_foreseen():
    y = 5 + 4 * (np.arange(3000) % 60 == 17) + noise(3000)
    steps = run(None, y, clock(3000, 60))
    assert np.abs(steps.prediction - y)[1517::60].mean() < 2 * NOISE


def test_a_nightly_job_is_no_outlier_until_it_is_late():
    job = (ROWS % DAY >= 40) & (ROWS % DAY < 44)
    last_night = len(ROWS) - DAY
    job[last_night:] = np.roll(job[last_night:], 60)
    rows = flagged(run(None, 3 + 6 * job + noise(len(ROWS)), TIMES), 3 * WEEK)
    assert rows[0] == last_night + 40
    assert last_night + 100 in rows


def test_seasons_follow_local_time_across_a_change_of_the_clocks():
    offsets = np.where(ROWS < 4 * WEEK, 3600, 7200)
    local = (ROWS + offsets // 300) % DAY
    y = 20 + 9 * ((local >= 77) & (local < 205)) + noise(len(ROWS))
    bank = Bank(Parameters())
    slots, features = np.full(len(y), bank.add(0)), np.empty((len(y), 0))
    steps = bank.step(slots, features, y, TIMES, utc_offsets=offsets)
    assert np.abs(steps.prediction - y)[4 * WEEK :].max() < 9 / 4


def test_irregular_timestamps_teach_the_day_too():
    times = MONDAY + np.cumsum(np.random.default_rng(1).exponential(1800, 5000))
    y = 10 * np.sin(times * 2 * np.pi / 86400) + noise(5000)
    assert error(run(None, y, times), y, 3000) < 0.6 * error(run(None, y), y, 3000)


@pytest.mark.parametrize("drift", [0, 5])
def test_what_a_target_did_during_a_gap_is_no_outlier(drift):
    y = np.cumsum(drift + noise(3000))
    kept = np.r_[:2000, 2100:3000]
    steps = run(None, y[kept], clock(3000, 60)[kept])
    width = steps.upper - steps.lower
    assert width[2000] > 5 * width[1999]
    assert not steps.outlier[2000:2100].any()
    assert error(steps, y[kept], 2001, 2100) < 1.3


def test_repeated_and_backward_timestamps_are_counted_and_learned():
    x, y = boiler(1500)
    times = clock(1500, 60)
    times[700], times[900:] = times[699], times[900:] - 3600
    steps = run(x, y, times)
    assert np.flatnonzero(steps.out_of_order).tolist() == [700, 900]
    assert error(steps, y, 700) < 1.15


def test_patience_is_ten_intervals_or_twice_the_longest_gap_once_the_cadence_is_known():
    times = clock(200, 60)
    times[100:] += 3540
    patience = run(None, noise(200), times).patience
    assert np.isinf(patience[10])
    assert patience[99] == pytest.approx(600)
    assert patience[101] == pytest.approx(7200)


@pytest.mark.parametrize("wrong", [1e9, 4.1e9, MONDAY + 40 * 86400], ids=["2001", "2100", "weeks"])
@pytest.mark.parametrize("rows", [[0], [1], [900], [900, 901]], ids=str)
def test_a_wrong_timestamp_leaves_no_trace(rows, wrong):
    y, times = 20 + 9 * (ROWS[:WEEK] % DAY < 99) + noise(WEEK), TIMES[:WEEK].copy()
    times[rows] = np.nan
    usual = run(None, y, times)
    times[rows] = wrong
    steps = run(None, y, times)
    assert steps.patience[40:] == pytest.approx(usual.patience[40:], rel=0.01)
    assert np.abs(steps.prediction - usual.prediction)[3 * DAY + 50 :].mean() < NOISE / 4


@pytest.mark.parametrize("together", [1, 30])
def test_samples_that_come_an_hour_late_do_not_raise_the_patience(together):
    live, times = np.arange(4000) % (5 * together) < 4 * together, np.empty(4000)
    times[live] = clock(live.sum(), 10)
    times[~live] = clock((~live).sum(), 40) - 3600
    assert run(None, noise(4000), times).patience[200:] == pytest.approx(100)


@pytest.mark.parametrize("jump", [-3e8, -7200, 3e8])
def test_a_lasting_jump_of_the_clock_is_followed(jump):
    y, times = 5 + 4 * (np.arange(4000) % 60 == 17) + noise(4000), clock(4000, 60)
    times[1000:] += jump + 1200
    steps = run(None, y, times)
    assert steps.patience[40:] == pytest.approx(600)
    assert not steps.out_of_order[1001:].any()
    assert np.abs(steps.prediction - y)[3017::60].mean() < 2 * NOISE
