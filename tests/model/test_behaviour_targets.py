"""What the default profile makes of all that a target does."""

import numpy as np
import pytest

from tests.model.signals import NOISE, boiler, clock, coverage, error, flagged, noise, run, wander

ROWS = np.arange(6000)


def test_a_steady_stream_is_predicted_down_to_its_noise_with_a_long_memory():
    x, y = boiler(10_000)
    steps = run(x, y)
    assert error(steps, y, 500) < 1.1
    assert np.median(steps.forgetting[500:]) > 0.995
    assert np.median(steps.sigma[500:]) == pytest.approx(NOISE, rel=0.1)


@pytest.mark.parametrize(("scale", "offset"), [(1e-25, 0), (1e25, 0), (1, 1e9), (-3, -273)])
def test_units_do_not_matter(scale, offset):
    x, y = boiler(2000)
    y[1000:] += 5
    y[600::300] -= 9
    times = clock(2000, 600)
    plain, other = run(x, y, times), run(x * scale + offset, y * scale + offset, times)
    assert np.abs((other.prediction - offset) / scale - plain.prediction)[300:].mean() < NOISE / 4
    assert flagged(other)[:3] == flagged(plain)[:3]


@pytest.mark.parametrize("size", [3, -40, 1e30])
@pytest.mark.parametrize("length", [1, 6])
def test_a_spike_or_a_burst_is_flagged_and_leaves_no_trace(length, size):
    x, y = boiler(1200)
    seen = y.copy()
    seen[1000 : 1000 + length] += size
    steps = run(x, seen)
    assert steps.outlier[1000]
    assert flagged(steps)[0] == 1000
    assert np.abs(steps.prediction - run(x, y).prediction)[1001 + length :].mean() < NOISE / 4
    assert steps.forgetting[1000:].min() > 0.99


def test_one_bad_label_in_thirty_costs_little():
    x, y = boiler(4000)
    rng = np.random.default_rng(1)
    bad = (rng.random(4000) < 1 / 30) & (np.arange(4000) > 100)
    steps = run(x, y + bad * rng.choice([-1, 1], 4000) * rng.uniform(20, 40, 4000))
    assert steps.outlier[bad].mean() > 0.98
    assert error(steps, y, 500) < 1.2


@pytest.mark.parametrize("rows", [[0], [4], [9], [30], [0, 1, 2, 3, 4], list(range(20))], ids=str)
def test_absurd_values_in_the_warm_up_do_no_lasting_harm(rows):
    x, y = boiler(800)
    y[rows] = x[rows, 1] = 2**32 - 1
    assert error(run(x, y), y, 400) < 1.3


@pytest.mark.parametrize("size", [20 * NOISE, -200 * NOISE])
def test_a_step_dips_the_forgetting_factor_and_is_learned_within_tens_of_samples(size):
    x, y = boiler(2000)
    y[1000:] += size
    steps = run(x, y)
    assert error(steps, y, 1030, 1130) < 2
    assert steps.forgetting[1000:1030].min() < 0.97 < steps.forgetting[1500:].min()


@pytest.mark.parametrize("size", [6, -6, 60])
def test_a_prediction_that_has_followed_a_step_does_not_spring_back(size):
    x, y = boiler(1100)
    y[1000:] += size
    followed = np.abs(run(x, y).prediction - y)[1000:] < abs(size) / 2
    assert followed[followed.argmax() :].all()


def test_a_smooth_target_is_followed_into_a_dropout_and_out_of_it():
    y = np.round(100 + np.cumsum(noise(400)), 2)
    y[150:165] = y[300:310] = np.round(24 + noise(1) / 10, 2)
    y[[153, 158, 303]] += 0.01
    wrong = np.flatnonzero(np.abs(run(None, y).prediction - y) > 10)
    assert set(wrong) <= {150, 151, 165, 166, 300, 301, 310, 311}


def test_a_new_relation_to_the_features_is_learned():
    x, y = boiler(2500)
    y[1200:] += (x[1200:, 1] - 900) / 12
    steps = run(x, y)
    assert steps.forgetting[1200:1300].min() < 0.9
    assert error(steps, y, 1300, 1400) < 2
    assert error(steps, y, 2000) < 1.15


def test_more_noise_does_not_keep_the_memory_short():
    x, y = boiler(2000)
    y[1000:] += 30 * noise(1000, seed=1)
    assert np.median(run(x, y).forgetting[1250:1500]) > 0.98


def test_features_that_repeat_the_targets_past_do_not_make_estimates_run_away():
    for seed in range(10):
        drive = np.random.default_rng(seed).uniform(-1, 1, 2000)
        y = noise(2000, seed) / 20
        for k in range(2, 2000):
            gain = 0.3 if k < 1200 else 1.5
            y[k] += gain * np.sin(y[k - 1]) - 0.2 * y[k - 2] + drive[k] ** 3
        steps = run(np.column_stack([np.roll(y, 1), np.roll(y, 2), drive]), y)
        assert np.abs(steps.prediction - y)[200:].max() < 2 * np.ptp(y)
        assert np.abs(steps.prediction - y)[1700:].mean() < 0.1 * y.std()


@pytest.mark.parametrize(
    "fault",
    [np.full(200, -9999), np.zeros(200), np.full(10, 1e30), 1e7 * noise(40, seed=2)],
    ids=["sentinel", "zero", "overflow", "garbage"],
)
def test_a_stream_hears_again_soon_after_a_spell_of_nonsense(fault):
    x, y = boiler(2400)
    y[1500 : 1500 + len(fault)] = fault
    y[2200] += 10 * NOISE
    steps = run(x, y)
    assert error(steps, y, 1900, 2200) < 1.25
    assert flagged(steps, 1900) == [2200]


def test_a_sentinel_is_never_learned_however_often_it_comes():
    x, y = boiler(6000)
    y[(ROWS % 1000 < 40) & (ROWS >= 1000)] = -9999
    assert error(run(x, y), y, 5045, 5200) < 1.25


@pytest.mark.parametrize("factor", [1e-3, 1e3])
def test_a_change_of_units_is_learned(factor):
    x, y = boiler(2500)
    y[1500:] *= factor
    assert error(run(x, y), y, 1900) < 1.3 * factor


def test_a_flat_stream_that_wakes_is_learned():
    x, y = boiler(3000)
    y[:2000] = 0
    steps = run(x, y)
    assert flagged(steps)[0] == 2000
    assert error(steps, y, 2500) < 1.3


def test_a_noisy_stream_that_turns_stepwise_is_followed():
    y = np.cumsum(noise(6000))
    y[2000:] = y[2000::25].repeat(25)
    steps = run(None, y)
    assert np.abs(steps.prediction - y)[4000:].mean() < 1.5 * np.abs(np.diff(y))[4000:].mean()


def _telemetry():
    rng = np.random.default_rng(3)
    return {
        "random walk": np.cumsum(rng.normal(size=6000)),
        "counter": np.cumsum(rng.poisson(12, 6000)),
        "steps": rng.normal(0, 8, 40).repeat(150) + noise(6000),
        "square wave": 6 * (ROWS // 130 % 2),
        "sawtooth": ROWS % 70 + noise(6000),
        "replicas": np.round(8 + 2 * wander(rng, 6000, 0.998)),
        "rare errors": rng.poisson(0.03, 6000),
        "mostly zeros": (rng.random(6000) < 0.15) * rng.geometric(0.2, 6000),
        "latency": rng.lognormal(4, 1, 6000),
        "saturating": np.clip(85 + 20 * wander(rng, 6000, 0.99), 0, 100),
        "daylight": np.maximum(np.sin(ROWS / 50), 0) * (30 + noise(6000)),
    }


@pytest.mark.parametrize("name", _telemetry())
def test_any_kind_of_target_is_predicted_as_well_as_by_its_last_value(name):
    y = _telemetry()[name].astype(float)
    steps = run(None, y, clock(6000, 60))
    assert np.abs(steps.prediction - y)[1500:].mean() < 1.1 * np.abs(np.diff(y))[1499:].mean()
    assert 0.975 < coverage(steps, y)[1500:].mean() < 0.998
    assert steps.sigma.min() >= 0
    assert steps.forgetting[1500:].mean() > 0.95


@pytest.mark.parametrize("y", [0 * ROWS, 0 * ROWS + 21.5, 0.37 * ROWS], ids=["0", "21.5", "ramp"])
def test_a_target_without_noise_is_predicted_exactly_and_flags_nothing(y):
    steps = run(None, y)
    assert steps.prediction[1000:] == pytest.approx(y[1000:], abs=1e-3)
    assert steps.sigma.min() >= 0
    assert not flagged(steps)


@pytest.mark.parametrize(("level", "step"), [(0, 1), (3, 1), (21.5, 0.1), (1013, 1)])
def test_a_flat_target_may_take_its_smallest_step_but_no_leap(level, step):
    y = np.full(3000, float(level))
    y[1000:] += step
    y[2000] += 50 * step
    assert flagged(run(None, y))[0] == 2000


@pytest.mark.parametrize("draw", ["normal", "laplace", "uniform", "exponential"])
def test_the_band_covers_99_percent_whatever_the_noise(draw):
    y = getattr(np.random.default_rng(4), draw)(size=12_000)
    assert coverage(run(None, y), y)[2000:].mean() == pytest.approx(0.99, abs=0.003)


@pytest.mark.parametrize("seed", range(3))
def test_a_target_that_has_barely_moved_and_then_follows_a_feature_stays_sane(seed):
    rng = np.random.default_rng(seed)
    opening = np.clip(np.arange(900) - 600, 0, 6) ** 3 * (1 + np.arange(900) / 900)
    y = 0.2 + 1e-6 * wander(rng, 900) + opening
    y[[596, 597]] += 0.1, 0.004
    steps = run(np.arange(900) ** 2 / 1e4 + opening / 20 + noise(900, seed), y)
    assert np.abs(steps.prediction - y)[200:].max() < np.ptp(y) / 2


def test_a_feature_carries_a_prediction_into_new_ground():
    x = np.random.default_rng(6).uniform(0, 1, 1001)
    x[1000] = 3
    y = 50 * x + noise(1001)
    assert run(x, y).prediction[1000] == pytest.approx(150, rel=0.05)


def test_straight_lines_between_kept_points_are_continued():
    rng = np.random.default_rng(7)
    corners = np.cumsum(rng.integers(4, 20, 400))
    y = np.interp(ROWS[:3000], corners, rng.normal(0, 5, 400))
    assert np.median(np.abs(run(None, y).prediction - y)[1000:]) < 1e-9


def test_a_value_that_is_held_between_readings_is_predicted_exactly_there():
    y = (3 * wander(np.random.default_rng(8), 1000, 0.3)).repeat(3)
    between = (ROWS[:3000] % 3 > 0) & (ROWS[:3000] > 1000)
    assert (run(None, y).prediction == y)[between].mean() > 0.95


def test_a_set_point_is_followed_at_the_sample_after_it_changes():
    y = np.repeat([20.0, 21.5, 18, 26, 19.5], 400)
    wrong = np.flatnonzero(np.abs(run(None, y).prediction - y) > 0.1)
    assert wrong.tolist() == [400, 800, 1200, 1600]


def test_bands_stay_within_natural_bounds():
    counts = run(None, _telemetry()["rare errors"].astype(float))
    assert np.nanmin(counts.lower) == 0
    percent = run(None, _telemetry()["saturating"])
    assert percent.upper[3000:].max() == 100


def test_a_trend_passes_through_zero():
    y = 300 - 0.2 * ROWS[:2000] + noise(2000)
    steps = run(None, y)
    assert error(steps, y, 1510) < 1.3
    assert not flagged(steps)
