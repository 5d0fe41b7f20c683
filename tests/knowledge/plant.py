"""Runs columns of numbers through a stored partition, under settings as a user would write them."""

import tomllib
from math import nan

import numpy as np
from vffm_worker.formats.samples import Sample, Samples
from vffm_worker.pipeline import Outcome
from vffm_worker.pipeline.commands import announce
from vffm_worker.settings import Settings
from vffm_worker.settings.events import muting_of

from tests.integration.oracle import judge_assets
from tests.pipeline.stored_partition import StoredPartition

HOUR, DAY = 3600, 86_400
MONDAY = 1_772_409_600
"""2 March 2026, at midnight UTC."""


def settings(toml=""):
    return Settings(_env_file=None, **tomllib.loads(toml))


def clock(days, step):
    return MONDAY + np.arange(0.0, days * DAY, step)


def traffic(times, seed, noise=0.03):
    """Busy by day, and at 40% at weekends."""
    weekend = (times - MONDAY) // DAY % 7 >= 5
    level = 100 + 400 * np.sin(np.pi * (times % DAY) / DAY) ** 2 * np.where(weekend, 0.4, 1)
    return level * np.random.default_rng(seed).normal(1, noise, len(times))


def rows(times, target=None, name="m", modes=None, **columns):
    """Without a `target`, the settings choose several among the columns."""
    values = np.column_stack(
        [*columns.values(), np.full(len(times), nan if target is None else target)]
    )
    return [
        Sample(
            name, 0, offset, int(time) * 10**6, row[-1], dict(zip(columns, row, strict=False)),
            modes=(("state", modes[offset]),) if modes else (),
        )
        for offset, (time, row) in enumerate(zip(times, values.tolist(), strict=True))
    ]  # fmt: skip


class Plant(StoredPartition):
    def __init__(self, toml=""):
        super().__init__(settings(toml).policy)

    def take(self, samples):
        """Also judges the assets' rounds."""
        outcome = Outcome()
        self.partition.process(Samples.of(samples), outcome)
        judge_assets(self.partition, outcome)
        self.commit(outcome)
        return self

    def announce(self, *events):
        outcome = Outcome()
        mutings = [muting_of(each.encode(), None, None) for each in events]
        assert announce(mutings, self.partition, outcome, 0.0) == 0
        self.commit(outcome)
        return self

    @property
    def fired(self):
        return [alert for alert in self.alerts if alert["state"] == "firing"]

    @property
    def pages(self):
        """The first critical alert of each episode."""
        critical = [alert for alert in self.fired if alert["severity"] == "critical"]
        return list({alert["episode"]: alert for alert in reversed(critical)}.values())[::-1]

    def paged_rows(self, since=0):
        return [alert["offset"] for alert in self.pages if alert["offset"] >= since]

    def column(self, name, stream=None):
        own = (each for each in self.predictions if stream in (None, each["stream"]))
        return np.array([each[name] for each in own], float)
