"""Seeded rows of machines with three sensors, as samples for one target or for several."""

from math import nan

import numpy as np
from vffm_worker.formats.samples import Sample
from vffm_worker.pipeline import Policy
from vffm_worker.settings import Settings

from tests.telemetry import START

MINUTE = 60
HOUR = 3600


def policy(target=None, *, counters=(), **alerts) -> Policy:
    given = {"counters": counters} | ({"target": target} if target else {})
    return Settings(_env_file=None, input=given, alerts=alerts).policy


def machines(steps, names=("pump",), seed=0):
    """A row of each machine each minute. `flow` and `heat` follow `rpm`."""
    rng, samples = np.random.default_rng(seed), []
    for step in range(steps):
        for name in names:
            rpm, noise = rng.uniform(900, 1100), rng.normal(0, 0.5, 2).tolist()
            row = {"flow": 0.1 * rpm + noise[0], "heat": 20 + 0.04 * rpm + noise[1], "rpm": rpm}
            labels = (("team", f"team-{name}"),)
            time = (START + MINUTE * step) * 10**6
            samples.append(Sample(name, 0, len(samples), time, nan, row, labels=labels))
    return samples


def with_one_target(samples, target):
    for sample in samples:
        sample.target = sample.features.pop(target)
    return samples


def steady(steps, names=("pump",), broken=range(0)):
    """One target and no features. It reads five times its normal at the `broken` steps."""
    samples = machines(steps, names)
    for index, sample in enumerate(samples):
        level = sample.features["flow"] - 0.1 * sample.features["rpm"] + 100
        sample.target, sample.features = level * (5 if index // len(names) in broken else 1), {}
    return samples
