"""Profile `paper` is the published algorithm: the kernel against an independent reference."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from vffm_model import VFFMOSELM, hidden_weights

from tests.model import reference
from tests.model.reference import Settings

pytestmark = pytest.mark.long

NOISE = 0.05


def plant(seed, samples=1200, level=10.0, regime_length=400):
    """Features, the true target, and the target as measured: with noise and 1% spikes."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (samples, 3))
    gains = rng.uniform(1, 3, (samples // regime_length + 1, 3)).repeat(regime_length, axis=0)
    curves = np.column_stack([np.tanh(2 * x[:, 0]), x[:, 1] ** 2, x[:, 0] * x[:, 2]])
    truth = level + (gains[:samples] * curves).sum(axis=1)
    spikes = rng.choice([0, -8, 8], samples, p=[0.99, 0.005, 0.005])
    spikes[:300] = 0  # the paper learns its initial samples unguarded
    return x, truth, truth + rng.normal(0, NOISE, samples) + spikes


def hidden(x, seed=0):
    return reference.hidden_layer(hidden_weights(seed, 100, x.shape[1]), x)


@pytest.mark.parametrize(
    ("seed", "level", "changed"),
    [
        (0, 10, {}),
        (1, 0, {}),  # the target crosses zero, and λ meets λ₋
        (2, 10, {"error_window": 25, "initial_samples": 300}),
        (3, 10, {"error_memory": 0.7, "error_gain": 0.3, "forgetting_max": 0.99}),
        (4, 10, {"forgetting_min": 1.0}),
    ],
)
def test_with_an_exact_ridge_the_kernel_matches_at_every_step(seed, level, changed):
    x, _, y = plant(seed, level=level)
    settings = Settings(ridge=1e-3, **changed)
    expected = reference.run(hidden(x, seed), y, settings)
    steps = VFFMOSELM("paper", seed=seed, ridge=1e-3, ridge_band=1, **changed).run(x, y)

    online = slice(settings.initial_samples, None)
    assert_array_equal(np.flatnonzero(steps.ready), np.arange(len(y))[online])
    assert_allclose(steps.prediction[online], expected.prediction, rtol=1e-6)
    assert_allclose(steps.forgetting[online], expected.forgetting, rtol=1e-6)
    assert_allclose(steps.sigma[online], expected.sigma, rtol=1e-6)
    assert_array_equal(steps.outlier[online], expected.outlier)
    assert 0 < expected.weight.mean() < 1


def test_the_profile_has_the_published_settings():
    parameters = VFFMOSELM("paper").parameters
    assert Settings(*(getattr(parameters, name) for name in Settings._fields)) == Settings()


@pytest.mark.parametrize("forgetting", [1.0, 0.98, 0.8])
@pytest.mark.parametrize("gate", ["off", "paper"])
def test_beta_minimises_equation_1_for_a_fixed_forgetting_factor(gate, forgetting):
    x, _, y = plant(5, samples=700)
    fixed = {"ridge": 1e-3, "forgetting_min": forgetting, "forgetting_max": forgetting}
    model = VFFMOSELM("paper", gate=gate, ridge_band=1, **fixed)
    steps = model.run(x, y)
    # Predictions are linear in β, so those at enough far-flung points give it away.
    probes = np.random.default_rng(0).normal(0, 5, (1000, 3))
    beta = np.linalg.lstsq(hidden(probes), model.run(probes, np.full(1000, np.nan)).prediction)[0]

    rejected = (gate == "paper") & (np.abs(y - steps.prediction) > 2.576 * steps.sigma)
    # The initial samples are one batch, and all as old as the last of them.
    weights = ~rejected / forgetting ** np.maximum(199 - np.arange(len(y)), 0)
    best = reference.minimiser(hidden(x), y, 1e-3, weights, forgetting)
    assert np.linalg.norm(beta - best) < 1e-6 * np.linalg.norm(best)


@pytest.mark.parametrize("ridge", [1e-3, 1e-8])
@pytest.mark.parametrize("seed", range(3))
def test_the_default_ridge_band_costs_under_one_percent(seed, ridge):
    x, _, y = plant(seed, samples=3000, regime_length=1000)
    exact = reference.run(hidden(x, seed), y, Settings(ridge=ridge)).prediction
    banded = VFFMOSELM("paper", seed=seed, ridge=ridge).run(x, y).prediction[200:]
    assert np.abs(banded - y[200:]).mean() == pytest.approx(
        np.abs(exact - y[200:]).mean(), rel=0.01
    )


def test_at_the_published_ridge_a_million_samples_stay_finite_and_accurate():
    x, truth, y = plant(6, samples=1_000_000, regime_length=100_000)
    steps = VFFMOSELM("paper").run(x, y)
    for figure in (steps.prediction, steps.forgetting, steps.sigma):
        assert np.isfinite(figure[200:]).all()
    errors = np.abs(steps.prediction - truth)
    assert errors.reshape(10, -1)[:, 1000:].mean(axis=1).max() < NOISE

    # No rounding has built up: it ends where a reference that began only lately does.
    lately = slice(-7000, None)
    fresh = reference.run(hidden(x[lately]), y[lately], Settings()).prediction
    assert np.abs(steps.prediction[-1000:] - fresh[-1000:]).mean() < NOISE / 10
