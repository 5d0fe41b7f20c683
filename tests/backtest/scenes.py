"""Generated inputs, each with something for the report to show."""

import numpy as np
from vffm_worker.demo import clock
from vffm_worker.formats.samples import Sample

from tests.telemetry import START

SENSORS = [f"sensor_{number}" for number in range(8)]
MACHINE_FAULT = 1200
MACHINE_SETTINGS = {"input": {"format": "json", "target": "*"}}


def pumps():
    """The demo's spike, clog and slow wear. The input ends with pump-3 worn and pump-1 dead."""
    samples = clock.samples(range(1240))
    alive = [each for each in samples if each.stream != "pump-1" or each.offset < 5 * 1000]
    for offset, sample in enumerate(alive):
        sample.offset = offset
    return alive


def machine():
    """One asset. Its sensor 5 leaves normal first and farthest, then 2, then 7."""
    readings = 50 + np.random.default_rng(0).normal(0, 1, (1500, len(SENSORS)))
    for sensor, later, size in ((5, 0, 90), (2, 30, 45), (7, 60, 25)):
        readings[MACHINE_FAULT + later : MACHINE_FAULT + 200, sensor] += size
    labels = (("line", "north"), ("team", "presses"))
    return [
        Sample("press", 0, n, at(n), features=dict(zip(SENSORS, row, strict=True)), labels=labels)
        for n, row in enumerate(readings.tolist())
    ]


def series(targets, name="tank", features=None):
    return [
        Sample(name, 0, n, at(n), float(target), features[n] if features else {})
        for n, target in enumerate(targets)
    ]


def at(step):
    """A step is five minutes."""
    return (START + 300 * step) * 10**6
