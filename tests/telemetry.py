"""Seeded telemetry with spikes, a regime change and a frozen sensor, and its undisturbed result."""

import csv
import json
from collections import defaultdict

import msgspec
import numpy as np
from vffm_worker.formats.records import encode
from vffm_worker.formats.samples import Sample, Samples
from vffm_worker.pipeline import Outcome, Partition, Policy
from vffm_worker.pipeline.forecasts import forecasts_of

START = 1_772_442_000
_POSITION = ("id", "episode", "incident", "labels", "partition", "offset")


def telemetry(streams=6, steps=400, seed=0):
    """(stream, sample) pairs, a step of every stream each minute."""
    rng = np.random.default_rng(seed)
    inputs = rng.uniform(-1, 1, (steps, streams, 3))
    targets = (
        50 + 4 * np.tanh(inputs[..., 0]) + inputs[..., 1] + rng.normal(0, 0.1, (steps, streams))
    )
    targets[rng.random(targets.shape) < 0.01] += 25
    targets[2 * steps // 3 :, ::2] += 12
    targets[steps // 2 : steps // 2 + 60, -1] = 49.5
    return [
        (
            f"pump-{stream}",
            {
                "timestamp": START + 60 * step,
                "features": dict(
                    zip(("rpm", "flow", "heat"), inputs[step, stream].tolist(), strict=True)
                ),
                "target": float(targets[step, stream]),
            },
        )
        for step in range(steps)
        for stream in range(streams)
    ]


def rows(pairs):
    return [
        Sample(
            name,
            0,
            offset,
            sample["timestamp"] * 10**6,
            sample["target"],
            sample.get("features", {}),
        )
        for offset, (name, sample) in enumerate(pairs)
    ]


def published(outcome):
    """An outcome's predictions and alerts, as their readers see them."""
    predictions = [msgspec.json.decode(line) for run in outcome.predicted for line in run.encode()]
    return predictions, [json.loads(encode(alert)) for alert in outcome.alerts]


def forecast_records(outcome, policy):
    made = (each for run in outcome.predicted for each in forecasts_of(run, policy.horizons))
    return [json.loads(encode(each)) for each in made]


def undisturbed(pairs, policy=None):
    """The predictions and alerts of one pipeline that takes everything in one batch."""
    outcome = Outcome()
    Partition(policy or Policy()).process(Samples.of(rows(pairs)), outcome)
    return published(outcome)


def by_stream(records):
    """Each stream's records in order, without the fields that depend on how they were sent."""
    grouped = defaultdict(list)
    for record in records:
        grouped[record["stream"]].append({k: v for k, v in record.items() if k not in _POSITION})
    return dict(grouped)


def assert_same(records, expected):
    """Stream by stream, and one record at a time: pytest takes minutes to diff thousands."""
    got, wanted = by_stream(records), by_stream(expected)
    assert {name: len(got[name]) for name in got} == {name: len(wanted[name]) for name in wanted}
    for name in wanted:
        for record, wanted_record in zip(got[name], wanted[name], strict=True):
            assert record == wanted_record


def write_csv(path, pairs):
    """With the target in the column `y`."""
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["stream", "timestamp", *pairs[0][1]["features"], "y"])
        table.writerows([s, v["timestamp"], *v["features"].values(), v["target"]] for s, v in pairs)
