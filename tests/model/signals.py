"""Seeded signals for the behaviour tests, and one stream's run over them."""

import numpy as np
from scipy.signal import lfilter
from vffm_model import AlertRule, Bank, Parameters

NOISE = 0.2
LEAST_ERROR = 0.8 * NOISE  # the mean absolute error of knowing everything but the noise
MONDAY = 1_772_409_600.0


def wander(rng, shape, memory=0.8):
    """Unit variance, and each row much like the one before."""
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=shape), axis=0)


def boiler(samples, seed=0):
    """Features (fuel, inflow, air), and an outlet temperature that follows them."""
    rng = np.random.default_rng(seed)
    z = wander(rng, (samples, 3))
    outlet = 70 + 3 * z[:, 0] - 2 * z[:, 1] + np.hypot(1, z[:, 2])
    return [40, 900, 15] + z * [4, 60, 2], outlet + rng.normal(0, NOISE, samples)


def noise(samples, seed=0):
    return np.random.default_rng(seed).normal(0, NOISE, samples)


def clock(samples, seconds):
    return MONDAY + seconds * np.arange(samples)


def run(features, targets, times=None, parameters=None, **rule):
    rows = len(targets)
    features = np.empty((rows, 0)) if features is None else np.reshape(features, (rows, -1))
    bank = Bank(parameters or Parameters())
    slot = bank.add(features.shape[1])
    bank.set_rule(slot, AlertRule(**rule))
    times = np.full(rows, np.nan) if times is None else times
    return bank.step(np.full(rows, slot), features, targets, times)


def error(steps, targets, start, stop=None):
    """The mean absolute error of these rows, as a multiple of the least possible."""
    return np.abs(steps.prediction - targets)[start:stop].mean() / LEAST_ERROR


def coverage(steps, targets):
    return (steps.lower <= targets) & (targets <= steps.upper)


def fired(steps, start=0):
    """(row, kind) of each episode that opened from this row on."""
    opened, running = [], set()
    for event in steps.events:
        if event.state == "resolved":
            running.remove(event.kind)
        elif event.kind not in running:
            running.add(event.kind)
            opened.append((event.row, event.kind))
    return [each for each in opened if each[0] >= start]


def flagged(steps, start=0):
    """The rows from this one on that are outliers by more than chance ever makes them."""
    return (start + np.flatnonzero(steps.score[start:] > 1.25)).tolist()
