"""Normal is learned from a stated period, and then kept."""

import numpy as np
import pytest
from vffm_worker.formats.records import rfc3339
from vffm_worker.pipeline import Selector
from vffm_worker.pipeline.commands import Accept

from tests.knowledge.plant import DAY, MONDAY, Plant, clock, rows

TIMES = clock(200, 3600)
MONTHS = (TIMES - MONDAY) / (30 * DAY)
HEALTHY = "[alerts]\nhealthy = [2026-03-02, 2026-03-31]\n"
END = 30 * 24


def pump(seed, wear):
    """Its flow follows its speed, with noise of 1%."""
    rng = np.random.default_rng(seed)
    rpm = rng.uniform(800, 1200, len(TIMES))
    return rows(TIMES, 0.1 * rpm * (1 - wear) + rng.normal(0, 1, len(TIMES)), rpm=rpm)


@pytest.mark.parametrize("seed", range(5))
def test_a_kept_normal_catches_wear_of_one_percent_a_month(seed):
    samples = pump(seed, 0.01 * MONTHS)
    plant = Plant(HEALTHY).take(samples[:1000])
    plant.snapshot_everything()
    plant.restart()
    plant.take(samples[1000:])
    assert END < plant.paged_rows()[0] < 3 * END
    assert plant.stream("m").episodes["drift"].severity == "critical"
    assert "adapted" not in {alert["resolution"] for alert in plant.alerts}
    # Left to itself, it takes wear that was always there for the stream's nature.
    assert not Plant().take(samples).stream("m").episodes


@pytest.mark.parametrize("seed", range(5))
def test_a_kept_normal_is_quiet_on_a_healthy_machine(seed):
    plant = Plant(HEALTHY).take(pump(seed, 0))
    assert not plant.pages and len(plant.fired) <= 1


def test_what_came_before_the_period_is_forgotten():
    samples = pump(0, np.where(MONTHS < 1, 0.3, 0))
    plant = Plant("[alerts]\nhealthy = [2026-04-01, 2026-04-10]").take(samples[:2000])
    assert not plant.fired
    assert np.abs(plant.column("normal") - plant.column("target"))[1000:].mean() < 1


def test_accept_takes_a_new_standard_and_keeps_that():
    wear = np.select([MONTHS < 2, MONTHS < 4.5], [0, 0.1], 0.1 + 0.02 * (MONTHS - 4.5))
    samples = pump(0, wear)
    plant = Plant(HEALTHY).take(samples[: 2 * END + 200])
    assert plant.obey(Accept(Selector())) == 1
    plant.restart()
    plant.take(samples[2 * END + 200 :])
    standard = plant.streams.bank.standard(0)
    assert (standard.stage, standard.samples, standard.since) == ("kept", END, TIMES[2 * END + 200])
    ended = [resolution for (resolution,) in plant.story("resolution") if resolution]
    later = [alert["offset"] for alert in plant.fired if alert["offset"] > 2 * END + 200]
    assert ended[0] == "accepted" and later[0] > 4.5 * END and plant.stream("m").episodes


def test_accept_leaves_a_period_that_is_still_to_come():
    samples = pump(0, 0)
    plant = Plant("[alerts]\nhealthy = [2026-04-01, 2026-04-10]").take(samples[:200])
    plant.obey(Accept(Selector()))
    standard = plant.take(samples[200:1500]).streams.bank.standard(0)
    assert (standard.stage, standard.since) == ("kept", MONDAY + 30 * DAY)


@pytest.mark.parametrize("length", [100, 200, 500])
@pytest.mark.parametrize("unlearned", ["kept", "muted"])
def test_noise_on_a_fault_that_was_not_learned_foretells_no_limit(length, unlearned):
    times, start = clock(2, 60), 1200
    first, end = (rfc3339(int(times[row]) * 10**6) for row in (start, start + length))
    told = {
        "kept": "healthy = [2026-03-02T00:00:00, 2026-03-02T05:00:00]",
        "muted": f"[[alerts.mutes]]\nstreams = 'm'\nstart = {first}\nend = {end}",
    }
    for seed in range(4):
        heat = np.random.default_rng(seed).normal(60, 0.5, len(times))
        heat[start : start + length] += 100
        plant = Plant(f"[alerts]\nlimit_above = 150\n{told[unlearned]}").take(rows(times, heat))
        assert not [each for each in plant.fired if each["offset"] > start + length + 10]
