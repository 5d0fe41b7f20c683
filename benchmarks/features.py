"""What each feature costs through each interface, at a usual size and at ten times that.

python -m benchmarks.features [worker] [backtest] [library]

It fails if a sample or a stream costs over half as much again at the larger size.
"""

import json
import signal
import sys
import tempfile
import time
import tomllib
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from typer.testing import CliRunner
from vffm_model import VFFMOSELM, Sensor, compile_kernel
from vffm_worker import cli

from benchmarks import load, rig, watch
from tests.broker.launch import broker_address
from tests.integration.cluster import wait_for

MACHINES, STEPS, MOST_GROWTH = 100, 600, 1.5
"""A machine has three targets, and a row each minute."""
PARTS = "worker", "backtest", "library"
_INPUT = {"format": "json", "stream": ["site", "unit"], "target": ["heat", "flow", "vane"]}
_KNOWN = """
[[signals]]
names = "vane"
angle = true
input_only = true
[[signals]]
names = "heat"
valid = [0, 200]
[alerts]
running = "rpm > 100"
settle = "5m"
healthy = [2026-03-02T09:00:00, 2026-03-02T13:00:00]
holidays = "DE"
"""
FEATURES = {
    "Assets alone": "",
    "Limits and forecasts": "[alerts]\nlimit_above = 400\n[forecast]\nhorizons = ['1h', '1d']",
    "Peers": "[peers]\nby = ['site']",
    "Signals, running, healthy and holidays": _KNOWN,
    "An event for each site": "",
}
_EVENTS = "An event for each site"


def table(machines):
    """Sites of ten machines. One machine in twenty overheats near the end."""
    rng = np.random.default_rng(machines)
    step, unit = np.divmod(np.arange(STEPS * machines), machines)
    rpm = rng.normal(1000, 30, len(step)) * (step % 200 < 190)
    fault = 30 * ((unit % 20 == 0) & (step // 20 == 25))
    return pa.table(
        {
            "timestamp": load.START + 60 * step,
            "site": np.char.add("s", (unit // 10).astype(str)),
            "unit": np.char.add("u", unit.astype(str)),
            "rpm": rpm.round(1),
            "heat": (30 + 0.04 * rpm + fault + rng.normal(0, 0.5, len(step))).round(2),
            "flow": (0.1 * rpm + rng.normal(0, 1, len(step))).round(2),
            "vane": (rng.normal(355, 4, len(step)) % 360).round(1),
        }
    )


def events(machines):
    for site in range(machines // 10):
        start = datetime.fromtimestamp(load.START + 60 * (300 + site), UTC).isoformat()
        event = {"labels": {"site": f"s{site}"}, "start": start, "for": "10m", "new_level": True}
        yield json.dumps(event)


def _variables(toml):
    """The settings, as the rig takes them."""
    found = {}
    for section, content in (tomllib.loads(toml) | {"input": _INPUT}).items():
        for name, value in content.items() if isinstance(content, dict) else [("", content)]:
            text = value if isinstance(value, str) else json.dumps(value, default=str)
            found[f"{section}__{name}".removesuffix("__")] = text
    return found


def _cpu(action):
    began = time.process_time()
    action()
    return time.process_time() - began


def through_backtest(feature, machines):
    """Microseconds for each sample, with the report and a check against known incidents."""
    with tempfile.TemporaryDirectory() as folder:
        data, config, told, known = (
            Path(folder, name) for name in ("plant.parquet", "plant.toml", "events", "known.csv")
        )
        pa.parquet.write_table(table(machines), data)
        config.write_text(FEATURES[feature])
        told.write_text("\n".join(events(machines)))
        rows = (f"2026-03-02T17:20:00Z,*u{unit}" for unit in range(0, machines, 20))
        known.write_text("\n".join(["start,stream", *rows]))
        line = f"backtest {data} --target heat,flow,vane --stream site,unit --config {config}"
        line += f" --incidents {known} --out {folder}/out" + f" --events {told}" * (
            feature == _EVENTS
        )

        def run():
            result = CliRunner().invoke(cli.app, line.split(), catch_exceptions=False)
            assert result.exit_code == 0, result.output

        return 1e6 * _cpu(run) / (3 * STEPS * machines)


def through_worker(address, feature, machines, commands):
    """Microseconds for each sample. Adds to `commands` their microseconds for each stream."""
    with rig.application(address, alerts__min_silence=3600, **_variables(FEATURES[feature])) as app:
        if feature == _EVENTS:
            app.settings["topics__events"] = app.topic("events")
        worker = app.start()
        worker.wait_for_event("restored", rig.PARTITIONS)
        producer = load.producer(address)
        for event in events(machines) if feature == _EVENTS else ():
            producer.produce(app.topic("events"), event)
        producer.flush()
        worker.signal(signal.SIGSTOP)
        rows = table(machines).to_pylist()
        keyed = ((f"{row['site']},{row['unit']}".encode(), json.dumps(row)) for row in rows)
        load.publish(producer, app.topic("samples"), keyed)
        producer.flush()
        began = watch.cpu_seconds([worker])
        worker.signal(signal.SIGCONT)
        wait_for(lambda: app.end_of("predictions") >= 3 * len(rows), "the predictions", 300)
        cost = 1e6 * (watch.cpu_seconds([worker]) - began) / (3 * len(rows))
        if feature == "Limits and forecasts":
            page = next(each for each in app.read("alerts", 1) if each["severity"] == "critical")
            _empty_journal(app)
            for name, arguments in _commands(page["episode"]).items():
                seconds = _cpu(partial(app.answer, *arguments))
                commands.setdefault(name, []).append(1e6 * seconds / (3 * machines))
        return cost


def _empty_journal(app):
    """Commands replay it, and a backlog leaves anything from none to a whole turn of snapshots,
    by where its last transaction began. An import snapshots everything. Replay is timed in `state`.
    """
    app.state("export", "all.vffm")
    app.state("import", "all.vffm", "--yes")


def _commands(episode):
    return {
        "`alerts list`": ("alerts", "list"),
        "`alerts mute --start`": ("alerts", "mute", "*", "--start", "2099-01-01", "--for", "1h"),
        "`alerts dismiss`": ("alerts", "dismiss", episode),
        "`forecast`": ("forecast", "*", "--horizon", "7d"),
    }


def through_library(described, rows):
    rng, model = np.random.default_rng(0), VFFMOSELM()
    wind, times = rng.normal(355, 4, rows) % 360, load.START + 60.0 * np.arange(rows)
    if described:
        healthy = times[0], times[1000]
        model.describe(Sensor(turn=360), {"wind": Sensor(turn=360)}, settle=300, healthy=healthy)
    running = np.arange(rows) % 200 < 190 if described else None
    vane = (wind + rng.normal(size=rows)) % 360

    def run():
        model.run({"wind": wind}, vane, times, running=running)
        model.forecast([3600, 86_400])

    return 1e6 * _cpu(run) / rows


def measures(parts):
    """The interface, the case, and its costs at both sizes."""
    sizes = MACHINES, 10 * MACHINES
    for feature in FEATURES if "backtest" in parts else ():
        through_backtest(feature, 20)  # loads what it needs
        yield "Backtest", feature, [through_backtest(feature, size) for size in sizes]
    if "worker" in parts:
        commands = {}
        with broker_address() as address:
            for feature in FEATURES:
                yield (
                    "Worker",
                    feature,
                    [through_worker(address, feature, n, commands) for n in sizes],
                )
        yield from (("Commands", name, costs) for name, costs in commands.items())
    for name, described in (
        {"Forecasts": False, "Described": True}.items() if "library" in parts else ()
    ):
        yield (
            "Library",
            name,
            [min(through_library(described, rows) for _ in range(3)) for rows in (10**5, 10**6)],
        )


if __name__ == "__main__":
    parts = sys.argv[1:] or PARTS
    if not set(parts) <= set(PARTS):
        sys.exit(f"The parts are {', '.join(PARTS)}.")
    print(watch.machine())
    compile_kernel()
    print("| through | feature | µs at the usual size | at ten times that |\n|---|---|--:|--:|")
    grows = False
    for interface, feature, (usual, large) in measures(parts):
        print(f"| {interface} | {feature} | {usual:,.1f} | {large:,.1f} |", flush=True)
        grows |= large > MOST_GROWTH * usual
    sys.exit(grows)
