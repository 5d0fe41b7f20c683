"""Generated inputs, each with something for the report to show."""

import numpy as np
from vffm_worker.demo import clock, plant
from vffm_worker.formats.samples import Sample

from tests.telemetry import START

SENSORS = [f"sensor_{number}" for number in range(8)]
MACHINE_FAULT = 1200
MACHINE_SETTINGS = {"input": {"format": "json", "target": "*"}}
HOST_FAULT = 600
HOST_SETTINGS = {"input": {"format": "prometheus"}}
PEER_FAULT = 300, 450
PEER_SETTINGS = {"input": {"format": "prometheus"}, "peers": {"by": ["service"]}}
YARD_SETTINGS = {"input": {"format": "prometheus"}, "alerts": {"withdraw_after": "3h"}}
YARD_STOP, YARD_RETURN = 250, 350
DISK_FULL = 11 * 288
DISK_SETTINGS = {"alerts": {"limit_above": 100}, "forecast": {"horizons": ["1h", "1d", "3d"]}}


def pumps():
    """The demo's spike, clog and slow wear. The input ends with pump-3 worn and pump-1 dead."""
    samples = [each for each in clock.samples(range(1240)) if each.stream in plant.PUMPS]
    alive = [each for n, each in enumerate(samples) if each.stream != "pump-1" or n < 5 * 1000]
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


def hosts(steps=900):
    """Three hosts of six series. web-0 has a fault in three of them, and web-2 stops."""
    readings = np.random.default_rng(0).normal(100, 2, (steps, 3, 6))
    readings[HOST_FAULT : HOST_FAULT + 60, 0, :3] += 40, 80, 60
    readings[300:360, 1, 4] += 25
    samples = []
    for (step, host, metric), value in np.ndenumerate(readings):
        if host < 2 or step < 800:
            labels = (("__name__", f"m{metric}"), ("instance", f"web-{host}"))
            name = f"m{metric},instance=web-{host}"
            samples.append(Sample(name, 0, len(samples), at(step), float(value), labels=labels))
    return samples


def replica_readings():
    """Six replicas under one load. api-1 always reads double, and api-4 is low for a while."""
    load = 100 + 30 * np.sin(2 * np.pi * np.arange(600) / 288)
    readings = load[:, None] * np.random.default_rng(0).normal(1, 0.01, (len(load), 6))
    readings[:, 1] *= 2
    readings[slice(*PEER_FAULT), 4] *= 0.8
    return readings


def replicas(service="api", stagger=0):
    """Those six, `stagger` seconds apart; a pair that is too few; and a spike with no service."""
    samples = []
    for step, row in enumerate(replica_readings().tolist()):
        members = [(f"api-{n}", service, value) for n, value in enumerate(row)]
        members += [("db-0", "db", row[0]), ("db-1", "db", row[2])]
        members.append(("cron", "", row[3] + 50 * (step == 500)))
        for n, (name, of, value) in enumerate(members):
            labels = (("__name__", "latency"), ("service", of))[: 1 + bool(of)]
            time = at(step) + n * stagger * 10**6
            samples.append(Sample(name, 0, len(samples), time, value, labels=labels))
    return samples


def stirred():
    """One machine whose sensors all jump at once, each too little for an episode of its own."""
    readings = 50 + np.random.default_rng(0).normal(0, 1, (1500, 24))
    readings[MACHINE_FAULT : MACHINE_FAULT + 2] += 5
    return [
        Sample("mill", 0, n, at(n), features={f"s{k}": value for k, value in enumerate(row)})
        for n, row in enumerate(readings.tolist())
    ]


def disks(days=10):
    """db-1 is to be full at the step `DISK_FULL`, db-2 is calm, and db-3 is past its limit.

    The last two have a day's shape, and db-1 has a spike while it is warned of.
    """
    steps = np.arange(days * 288)
    daily = 3 * np.sin(2 * np.pi * steps / 288)
    levels = (
        100 - (DISK_FULL - steps) / 60,
        40 + daily,
        np.minimum(80 + steps / 100, 104) + daily / 3,
    )
    readings = np.transpose(levels) + np.random.default_rng(0).normal(0, 0.2, (len(steps), 3))
    readings[-100, 0] -= 15
    return [
        Sample(f"db-{disk + 1}", 0, 3 * step + disk, at(step), float(value))
        for (step, disk), value in np.ndenumerate(readings)
    ]


def yard_readings():
    """Thirty tanks that each spike once, a host of three series, and three streams of their own."""
    rng = np.random.default_rng(0)
    names = [*(f"tank-{n}" for n in range(30)), *(f"m{n},instance=web" for n in range(3))]
    readings = {name: rng.normal(50, 1, 450) for name in [*names, "calm", "flood"]}
    for n in range(30):
        readings[f"tank-{n}"][200 + 5 * n] += 60
    readings["flood"][400:403] += 2e6, 7.5e6, 3e6
    # It grows by a few bytes at a time, and once by far more.
    steps = np.arange(450)
    readings["bytes"] = 79_280_000_000 + np.cumsum(rng.integers(1, 9, 450)) + 5e10 * (steps >= 225)
    readings["m0,instance=web"][YARD_STOP:] = np.nan
    readings["m1,instance=web"][YARD_STOP:YARD_RETURN] = np.nan
    return readings


def yard():
    samples, readings = [], yard_readings()
    for step in range(450):
        for name, values in readings.items():
            labels = (("__name__", name[:2]), ("instance", "web")) if "=" in name else ()
            if not np.isnan(value := float(values[step])):
                samples.append(Sample(name, 0, len(samples), at(step), value, labels=labels))
    return samples


def series(targets, name="tank", features=None):
    return [
        Sample(name, 0, n, at(n), float(target), features[n] if features else {})
        for n, target in enumerate(targets)
    ]


def at(step):
    """A step is five minutes."""
    return (START + 300 * step) * 10**6
