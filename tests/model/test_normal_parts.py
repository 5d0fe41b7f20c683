"""Parts of the reference, each called alone."""

import numpy as np
import pytest
from vffm_model.numerics.compiler import callable_from_python
from vffm_model.reference import cycle, extremes, growth, spread
from vffm_model.reference.sections import HEAD


def new(part):
    return np.zeros(1, HEAD[part])[0]


def test_a_spread_knows_each_side_and_its_tail():
    observe, usual = map(callable_from_python, (spread.observe, spread.usual))
    state, rng = new("spread"), np.random.default_rng(0)
    for error in np.where(rng.random(4000) < 0.5, rng.exponential(3, 4000), -rng.random(4000)):
        observe(state, error, 1.0)
    above, below = (usual(state, side, 0.0, 0.0) for side in (1.0, -1.0))
    assert above == pytest.approx((3 * 2**0.5, 2**0.5 / 1.25), rel=0.1)
    assert below == pytest.approx((3**-0.5, 1.0), rel=0.05)


@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_growth_finds_the_power_by_which_noise_follows_the_level(power):
    observe, factor = map(callable_from_python, (growth.observe, growth.factor))
    state, rng = new("growth"), np.random.default_rng(0)
    for level in rng.uniform(10, 1000, 3000):
        observe(state, np.log(level), level**power * abs(rng.normal()))
    found = np.log(factor(state, np.log(800)) / factor(state, np.log(80))) / np.log(10)
    assert found == pytest.approx(power, abs=0.1)


def test_a_cycle_locks_on_a_job_and_not_on_noise():
    follow, noise = callable_from_python(cycle.follow), np.random.default_rng(0).normal(size=3000)
    for height, locks in ((30, 1), (0, 0)):
        state, values = new("cycle"), noise + height * (np.arange(3000) % 13 == 0)
        assert sum(follow(state, y, 60.0 * k, 60.0, 0.0) for k, y in enumerate(values)) == locks
        assert not locks or state["period"] == pytest.approx(13 * 60)


def test_extremes_measure_new_ground_in_ranges():
    follow, state = callable_from_python(extremes.follow), new("value_extremes")
    assert not any(follow(state, 10.0 + k % 11, 1.0, 15.0, 0.0) > 0.01 for k in range(500))
    assert follow(state, 25.0, 1.0, 15.0, 0.0) == pytest.approx(0.5, abs=0.01)
    assert follow(state, 8.0, 1.0, 15.0, 0.0) == pytest.approx(-0.2, abs=0.01)
