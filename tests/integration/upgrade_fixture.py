"""Records what a release leaves on Kafka, for the upgrade test.

    python -m tests.integration.upgrade_fixture tests/storage/released/format-N

Run it once, with that release installed. The files of a released format never change.
"""

import gzip
import json
import sys
import tempfile
from base64 import b64encode
from contextlib import closing
from pathlib import Path

import numpy as np

from tests.broker.launch import throwaway_broker
from tests.integration.cluster import Application, wait_for

FILE = "upgrade.json.gz"
SETTINGS = {
    "input__format": "json",
    "input__target": "kwh",
    "input__time": "time",
    "input__id": "id",
    "input__counters": "kwh,turns",
}
_PARTITIONS, _PAST, _FUTURE, _LABEL_DELAY = 2, 600, 300, 3
_JOURNALLED = 162
"""So few samples pay for hardly a snapshot, so their episodes are only in the journal."""
_STREAMS = ("steady", "other", "spiking", "calmed", "stepped", "frozen", "quiet", "labelled")


def _rows(name, seed):
    """For each step, the rows that are sent then. The target and one feature are counters."""
    rng, steps = np.random.default_rng(seed), _PAST + _FUTURE
    interval = 1 if name == "quiet" else 60
    speed, flow = rng.uniform(1, 3, steps), rng.uniform(-1, 1, steps)
    power = 50 + 4 * np.tanh(speed - 2) + flow + rng.normal(0, 0.1, steps)
    if name == "spiking":
        power[_PAST - 1] += 25
    elif name == "calmed":
        power[_PAST - 22] += 25
    elif name == "stepped":
        power[_PAST - 14 : _PAST] += 12
    elif name == "frozen":
        power[_PAST - 80 : _PAST] = 49.5
    # Binary fractions, so that the totals give the rates back exactly.
    kwh, turns = (np.cumsum(np.round(rate * 1024) / 1024 * interval) for rate in (power, speed))
    times = 1_772_442_000 + interval * np.arange(steps)
    for step in range(steps):
        row = {"time": int(times[step]), "turns": turns[step], "flow": round(flow[step], 4)}
        if name != "labelled":
            yield [row | {"kwh": kwh[step]}]
        elif (asked := step - _LABEL_DELAY) < 0:
            yield [row | {"id": step}]
        else:
            yield [row | {"id": step}, {"time": int(times[asked]), "id": asked, "kwh": kwh[asked]}]


def _input():
    streams = (_rows(name, seed) for seed, name in enumerate(_STREAMS))
    steps = [
        [(name, row) for name, rows in zip(_STREAMS, step, strict=True) for row in rows]
        for step in zip(*streams, strict=True)
    ]
    return ([pair for step in part for pair in step] for part in (steps[:_PAST], steps[_PAST:]))


def errors(predictions):
    """For each stream, the absolute error of each prediction that has a target."""
    found = {}
    for each in predictions:
        if each["target"] is not None and each["prediction"] is not None:
            found.setdefault(each["stream"], []).append(abs(each["prediction"] - each["target"]))
    return found


def record(app):
    past, future = _input()
    app.send(past[:-_JOURNALLED])
    worker = app.start(alerts__min_silence=3)
    app.records("predictions", len(past) - _JOURNALLED)
    app.send(past[-_JOURNALLED:])
    before = app.read("predictions", len(past))
    wait_for(lambda: any(a["kind"] == "silent" for a in app.read("alerts")), "the silence")
    worker.stop()
    log = {(r.partition(), r.key().decode()): r.value() for r in app.records("state")}
    alerts = app.read("alerts")
    streams = json.loads(app.state("list", "--json"))["streams"]

    app.send(future)
    app.start()
    seen = {each["id"] for each in before}
    after = [p for p in app.read("predictions", len(past) + len(future)) if p["id"] not in seen]
    return {
        "settings": SETTINGS,
        "partitions": _PARTITIONS,
        "state": [[*place, b64encode(value).decode()] for place, value in log.items() if value],
        "streams": streams,
        "alerts": alerts,
        "future": future,
        "error_before": {name: np.mean(each[-100:]) for name, each in errors(before).items()},
        "error_after": {name: np.mean(each[:100]) for name, each in errors(after).items()},
        "targets": {n: [p["target"] for p in after if p["stream"] == n] for n in _STREAMS},
    }


if __name__ == "__main__":
    with (
        throwaway_broker() as broker,
        tempfile.TemporaryDirectory() as folder,
        closing(Application(broker.address, Path(folder), _PARTITIONS, **SETTINGS)) as application,
    ):
        recorded = json.dumps(record(application)).encode()
    (Path(sys.argv[1]) / FILE).write_bytes(gzip.compress(recorded, mtime=0))
