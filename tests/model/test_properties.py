"""What holds for any input at all, and the size of a stream."""

from dataclasses import fields
from itertools import pairwise

import numpy as np
import pytest
from vffm_model import AlertRule, Bank, Limits, Parameters, Steps
from vffm_model.rule import Role

from tests.model.signals import MONDAY, boiler, run, wander

pytestmark = pytest.mark.long

ROWS, WIDTHS = 3000, (0, 1, 4)
SETTINGS = {
    "adaptive": Parameters.of(),
    "paper": Parameters.of("paper", nodes=12, initial_samples=20),
    "no gate": Parameters.of(gate="off", blend=False),
    "no history": Parameters.of(history=False, seasons=False, blend=False),
    "no scaling": Parameters.of("paper", nodes=12, gate="adaptive", forgetting_error="drift"),
    "no nodes": Parameters.of(nodes=0, forgetting_min=0.5, forgetting_max=0.5),
}
EXTREMES = [np.nan, np.inf, -np.inf, 0, 5e-324, 1e-200, 1e300, -1.7e308, -9999]
COLUMNS = {field.name for field in fields(Steps)} - {"events", "trials", "forecasts", "sights"}
ASKED = AlertRule(), Role("member"), Limits(above=3, below=-1e9)


def wild(rng, rows):
    """Spells of noise, constants, ramps and extremes, each in units of its own."""
    spells, length = [], 0
    while length < rows:
        size = rng.choice([1, 3, 20, 200, 600])
        scale = 10.0 ** rng.choice([0, 0, 0, 4, -8, 50, -70, 200])
        kinds = (
            scale * rng.normal(size=size),
            scale * rng.standard_cauchy(size),
            np.full(size, scale),
            scale * np.arange(size),
            np.full(size, rng.choice(EXTREMES)),
            rng.choice(EXTREMES, size),
        )
        spells.append(kinds[rng.integers(len(kinds))])
        length += size
    return np.concatenate(spells)[:rows]


def traffic(seed):
    """Arguments of `Bank.step` for three streams, interleaved. Some labels are late."""
    rng = np.random.default_rng(seed)
    slots = rng.integers(len(WIDTHS), size=ROWS)
    features = np.column_stack([wild(rng, ROWS) for _ in range(max(WIDTHS))])
    times = np.where(rng.random(ROWS) < 0.03, wild(rng, ROWS), MONDAY + 200 * np.arange(ROWS))
    issued = np.sort(rng.normal(size=(ROWS, 3)))[:, [1, 0, 2]]
    issued[rng.random(ROWS) > 0.03] = np.nan
    return slots, features, wild(rng, ROWS), times, issued


def new_bank(parameters):
    bank = Bank(parameters)
    bank.set_forecasts([600, 3e7], 3000)
    for width in WIDTHS:
        bank.set_rule(bank.add(width), *ASKED)
    return bank


def restored(bank):
    copy = Bank(bank.parameters)
    copy.set_forecasts([600, 3e7], 3000)
    for slot in range(len(WIDTHS)):
        copy.set_rule(copy.load(bank.dump(slot)), *ASKED)
    return copy


@pytest.mark.parametrize(("first", "name"), list(enumerate(SETTINGS)))
def test_outputs_and_state_are_finite_whatever_comes(first, name):
    for seed in range(first, 120, len(SETTINGS)):
        bank, arguments = new_bank(SETTINGS[name]), traffic(seed)
        steps = bank.step(*arguments)
        slots, _, targets, _, issued = arguments
        labelled = np.isfinite(targets)
        for slot in range(len(WIDTHS)):
            own = (slots == slot) & np.isnan(issued[:, 0])
            learned = np.cumsum(labelled & (slots == slot)) - labelled
            assert steps.ready[own].tolist() == list(
                learned[own] >= bank.parameters.initial_samples
            )
            rows = own & steps.ready
            band = np.array([steps.lower[rows], steps.prediction[rows], steps.upper[rows]])
            assert np.isfinite(band).all(), seed
            assert (np.diff(band, axis=0) >= 0).all(), seed
            assert np.isfinite(steps.score[rows & labelled]).all(), seed
        assert (np.isfinite(steps.sigma) & (steps.sigma >= 0)).all(), seed
        assert ((steps.forgetting >= 0.5) & (steps.forgetting <= 1)).all(), seed
        assert np.isfinite([cause for each in steps.events for cause in each.causes]).all(), seed
        value, lower, upper = np.moveaxis(steps.forecasts.points, -1, 0)
        assert (np.isfinite(upper - lower) & (lower <= value) & (value <= upper)).all(), seed
        assert (steps.sights["left"] >= 0).all(), seed
        restored(bank)  # refuses a number that is not finite


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize("seed", range(4))
def test_batches_and_restores_change_no_bit(name, seed):
    arguments, whole, bank = traffic(seed), new_bank(SETTINGS[name]), new_bank(SETTINGS[name])
    expected = whole.step(*arguments)
    cuts = [*range(40), *np.unique(np.random.default_rng(seed).integers(40, ROWS, 200)), ROWS]
    parts, events = [], []
    for start, stop in pairwise(cuts):
        parts.append(bank.step(*(column[start:stop] for column in arguments)))
        events += [event._replace(row=event.row + int(start)) for event in parts[-1].events]
        bank = restored(bank)
    for column in COLUMNS:
        joined = np.concatenate([getattr(part, column) for part in parts])
        np.testing.assert_array_equal(joined, getattr(expected, column), column)
    points = np.concatenate([part.forecasts.points for part in parts if part.forecasts])
    np.testing.assert_array_equal(points, expected.forecasts.points)
    assert np.isfinite(expected.shares.tolist()).all()
    assert repr(events) == repr(expected.events)
    assert all(bank.dump(slot) == whole.dump(slot) for slot in range(len(WIDTHS)))


@pytest.mark.parametrize("name", SETTINGS)
def test_a_stream_is_unmoved_by_the_others(name):
    arguments, together, alone = traffic(0), new_bank(SETTINGS[name]), new_bank(SETTINGS[name])
    own = arguments[0] == 1
    together.step(*arguments)
    alone.step(*(column[own] for column in arguments))
    assert alone.dump(1) == together.dump(1)


@pytest.mark.parametrize("name", SETTINGS)
def test_a_prediction_does_not_depend_on_its_own_label(name):
    x, y = boiler(700)
    y[400:450] = y[400]
    y[550:] += 30
    usual = run(x, y, None, SETTINGS[name])
    for row in (300, 402, 430, 450, 553, 556):
        for label in (y[row - 1], 1e6, np.nan):
            other = run(x[: row + 1], [*y[:row], label], None, SETTINGS[name])
            assert other.prediction[row] == usual.prediction[row]
            assert other.upper[row] == usual.upper[row]


@pytest.mark.parametrize(("width", "newborn", "grown"), [(0, 4_000, 20_480), (8, 6_000, 40_960)])
def test_the_size_of_a_stream(width, newborn, grown):
    bank = Bank(Parameters())
    slot = bank.add(width)
    assert len(bank.dump(slot)) <= newborn
    rng, times = np.random.default_rng(0), MONDAY + 600 * np.arange(3000)
    bank.step([slot] * 3000, rng.random((3000, width)), rng.random(3000), times)
    assert bank.nbytes <= len(bank.dump(slot)) <= grown


def hostile(rng, rows):
    """Long flat spells, sudden changes of scale, ramps and noise, all finite."""
    spells = []
    while sum(map(len, spells)) < rows:
        size, scale = rng.choice([3, 30, 300, 600]), 10.0 ** rng.choice([-6, -3, 0, 0, 3])
        shapes = np.zeros(size), rng.normal(size=size), np.linspace(0, 5, size), wander(rng, size)
        spells.append(scale * (rng.normal() + shapes[rng.integers(len(shapes))]))
    return np.concatenate(spells)[:rows]


@pytest.mark.parametrize("follows", [False, True], ids=["alone", "with its features"])
def test_no_prediction_strays_far_from_the_range_of_its_target(follows):
    for seed in range(100):
        rng = np.random.default_rng(seed)
        first, second, own = (hostile(rng, 2000) for _ in range(3))
        x = np.column_stack([first, second, first + 1e-6 * rng.normal(size=2000), first - second])
        y = own + follows * (first + 0.1 * second)
        prediction = run(x, y).prediction
        beyond = np.nanmax(np.abs(prediction - np.clip(prediction, y.min(), y.max())))
        assert beyond < 0.5 * np.ptp(y), seed
