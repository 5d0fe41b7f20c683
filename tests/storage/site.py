"""Six pumps that use all that format 3 added: verdicts, peers, limits and what operators tell."""

import json
from datetime import UTC, datetime

import msgspec
import numpy as np
from vffm_worker.kafka.forwarding import Dispatch, Report, parcel_of
from vffm_worker.pipeline import Outcome, Selector
from vffm_worker.pipeline.commands import Dismiss, Mute
from vffm_worker.storage import archive
from vffm_worker.storage.replies import Queued

from tests.integration.oracle import judge_assets
from tests.knowledge.plant import Plant, clock, rows

SETTINGS = """
[input]
target = "*"
[peers]
by = ["site"]
[[signals]]
names = "rpm"
input_only = true
[[signals]]
names = "vane"
angle = true
[alerts]
running = "rpm > 100"
healthy = [2026-03-02T00:00:00, 2026-03-02T08:00:00]
[[alerts.overrides]]
streams = "*/heat"
limit_above = 150
"""
PUMPS, TIMES = "abcdef", clock(2, 60)
STORED = 1500
"""The step up to which the stored state has learned."""
MISTAKE, REPEAT, FAULT, DEPLOY = 900, 2200, range(1200, 1700), 2500


def samples(first, end):
    """`a` has a bump that is dismissed, and its like later. `b` overheats, and `c` is deployed."""
    found, steps = [], np.arange(len(TIMES))
    for seed, name in enumerate(PUMPS):
        rng = np.random.default_rng(seed)
        rpm = rng.normal(1000, 10, len(steps)) * (steps % 700 < 680)
        starts = {"a": (MISTAKE, REPEAT), "c": (DEPLOY,)}.get(name, ())
        bump = sum(30 * ((steps >= start) & (steps < start + 8)) for start in starts)
        heat = 20 + 0.04 * rpm + bump + 100 * (name == "b") * np.isin(steps, FAULT)
        own = rows(
            TIMES,
            name=name,
            rpm=rpm,
            heat=heat + rng.normal(0, 0.5, len(steps)),
            vane=rng.normal(358, 2, len(steps)) % 360,
        )
        found.append(own[first:end])
    ordered = [sample for step in zip(*found, strict=True) for sample in step]
    for offset, sample in enumerate(ordered, first * len(PUMPS)):
        sample.offset, sample.labels = offset, (("site", "north"),)
    return ordered


def write(folder):
    """The groups are in a snapshot and in the journal, and some summaries still wait."""
    plant = Plant(SETTINGS).take(samples(0, FAULT.start))
    dismissal = Dismiss(Selector("a"), plant.pages[0]["incident"])
    plant.recovered.journal.queue.obey(
        Queued(0, b"a sender", dismissal), "an id", plant.partition, outcome := Outcome(), 0.0
    )
    plant.commit(outcome)
    start = datetime.fromtimestamp(TIMES[DEPLOY], UTC).isoformat()
    plant.announce(json.dumps({"streams": "c", "start": start, "for": "10m", "new_level": True}))
    plant.take(samples(FAULT.start, STORED - 20)).snapshot_everything()
    latest = plant.process(samples(STORED - 20, STORED - 1))
    latest.changes.clear()
    judge_assets(plant.partition, latest)
    news = plant.commit(latest).news[-1]
    (summaries,) = plant.process(samples(STORED - 1, STORED)).summaries
    plant.partition.gather(summaries.take(slice(1)), outcome := Outcome())
    plant.commit(outcome)

    plan = Mute(Selector("d"), TIMES.item(-2), TIMES.item(-1), planned=True, reason="a service")
    parcels = [
        *Report(0, summaries.take(slice(1, None))).parcels(),
        *Dispatch(0, news).parcels(),
        *map(parcel_of, (dismissal, plan)),
    ]
    streams = plant.streams
    told = sorted((each.stream, each.kind, each.episode) for each in plant.partition.open_alerts())
    stored = {"topic": plant.log, "parcels": parcels, "open": told}
    (folder / "site").write_bytes(msgspec.msgpack.encode(stored))
    exported = [*map(streams.snapshot, streams.select(Selector("a")))]
    archive.write(folder / "site-export", [(streams.policy, exported)])
