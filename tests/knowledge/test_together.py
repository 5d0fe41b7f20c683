"""What operators tell, taken together and beside a fault, pages for that fault alone."""

import json

import numpy as np
import pytest
from vffm_worker.formats.records import rfc3339

from tests.knowledge.plant import Plant, clock, rows

TIMES = clock(4, 60)
START, SEEDS = 3000, range(20)


def at(row):
    return rfc3339(int(TIMES[row]) * 10**6)


def mute(end):
    return f"[[alerts.mutes]]\nstreams = 'm'\nstart = {at(START)}\nend = {at(end)}"


def machine(seed, length=0, size=0):
    rng = np.random.default_rng(seed)
    rpm = rng.normal(1000, 30, len(TIMES)) + 100 * np.sin(2 * np.pi * TIMES / 86_400)
    heat = 20 + 0.04 * rpm + rng.normal(0, 0.5, len(TIMES))
    heat[START : START + length] += size
    return heat, rpm


@pytest.mark.parametrize("length", [10, 60])
def test_a_limit_that_is_left_just_as_a_mute_ends_does_not_page(length):
    toml = f"[alerts]\nlimit_above = 100\n{mute(START + length)}"
    for seed in SEEDS[:4]:
        heat, rpm = machine(seed, length, 80)
        assert not Plant(toml).take(rows(TIMES, heat, rpm=rpm)).paged_rows(START)
    heat, rpm = machine(0, length + 5, 80)
    pages = Plant(toml).take(rows(TIMES, heat, rpm=rpm)).pages
    assert [each["offset"] for each in pages if each["kind"] == "limit"] == [START + length]


def test_noise_at_the_end_of_a_large_fault_is_no_second_fault():
    for seed in SEEDS[:8]:
        heat, rpm = machine(seed, 20, 60)
        heat[START + 20] = 20 + 0.04 * rpm[START + 20] - 1.6
        plant = Plant().take(rows(TIMES, heat, rpm=rpm)[: START + 100])
        assert plant.paged_rows(START) == [START]


@pytest.mark.parametrize("kept", [False, True])
@pytest.mark.parametrize("size", [0, 0.4, 5])
def test_an_announced_level_is_measured_well_enough_to_stay_quiet(kept, size):
    toml = f"[alerts]\nhealthy = [{at(0)}, {at(2000)}]" * kept
    event = json.dumps({"streams": "m", "start": at(START - 10), "for": "10m", "new_level": True})
    for seed in SEEDS:
        heat, rpm = machine(seed, len(TIMES), size)
        plant = Plant(toml).announce(event).take(rows(TIMES, heat, rpm=rpm))
        assert not [each for each in plant.pages if each["offset"] >= START], seed
