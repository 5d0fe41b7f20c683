"""Writes one of each thing that vffm stores, in today's format: python -m tests.storage.release

Run it once for each new format. The folder of a format that was released never changes.
"""

import json
from math import nan
from pathlib import Path

import msgspec
from vffm_model import VFFMOSELM
from vffm_worker.admin.views import views
from vffm_worker.formats import histograms
from vffm_worker.formats.samples import TARGET, Sample, Samples, Treatment
from vffm_worker.kafka.forwarding import Shipment, parcel_of
from vffm_worker.pipeline import Outcome, Selector
from vffm_worker.pipeline.commands import Accept, Import, Mute, Reset, Unmute
from vffm_worker.storage import archive, stored
from vffm_worker.storage.replies import Queued
from vffm_worker.storage.stored import Head, Position

from tests.pipeline.machines import HOUR, machines, policy
from tests.pipeline.stored_partition import StoredPartition
from tests.storage import site
from tests.telemetry import START, rows, telemetry

RELEASED = Path(__file__).with_name("released")
TODAY = stored.FORMATS[Head].version
PUMPS = rows(telemetry(streams=2, steps=900))
PAST, FUTURE = PUMPS[:700], PUMPS[700:800]
POSITION = Position("vffm.samples", "an id", 1, len(PAST), 0, "another id")
PLANT_POLICY = policy(
    "flow,heat,latency",
    counters="litres",
    overrides=[
        {"labels": {"team": "team-b"}, "accept_after": "never", "silent_severity": "critical"}
    ],
    mutes=[{"streams": "c", "days": ["sun"], "start": "02:00", "end": "04:00"}],
)
PLANT_ROWS = 3 * 340
"""Of `plant()`, those that the stored state has learned."""


def plant():
    """Several targets, with labels, a mode, a counter and a joined series. Machine `a` breaks."""
    samples = machines(400, "abc")
    for sample in samples:
        step, features = sample.offset // 3, sample.features
        recipe = step // 30 % 2
        features["heat"] += 15 * recipe + 300 * (sample.stream == "a" and step >= 335)
        features |= {"litres": 600.0 * step} | ({} if step % 5 else {"air": 20.0 + step % 3})
        sample.modes = (("recipe", "AB"[recipe]),)
        sample.treatment = Treatment(counters=("litres",), max_age=600.0)
    return samples


def latency(minute, count, total):
    histogram = histograms.encode(histograms.Sum(count, total))
    how = Treatment(counters=("latency",), histogram=histogram)
    return sample("web", minute, nan, features={"latency": count}, treatment=how)


def sample(stream, minute, target, **more):
    return Sample(stream, 0, len(PAST) + minute, (START + 60 * minute) * 10**6, target, **more)


def described(streams):
    return msgspec.to_builtins(list(views(streams, sorted(streams.slot_of), 0)))


def release(folder):
    folder.mkdir(exist_ok=True)
    with_one_target(folder)
    with_several_targets(folder)
    site.write(folder)


def with_several_targets(folder):
    """Each kind of change is left in the journal, and a mute stands before it too."""
    partition, samples = StoredPartition(PLANT_POLICY), plant()
    partition.process(samples[: PLANT_ROWS - 30])
    partition.process([latency(0, 10, 50), sample("old", 0, nan, features={"flow": 1.0})])
    commands = [
        Mute(Selector.of(labels={"team": "team-b"}), START, START + 9000 * HOUR),
        Mute(Selector("c"), START, START + 9000 * HOUR),
        Unmute(Selector("c/heat"), START + 1),
        Accept(Selector("b/flow")),
        Reset(Selector("old"), silent_for=0.0, read_up_to=START),
    ]
    partition.obey(commands[0], now=START)
    partition.snapshot_everything()
    outcome = Outcome()
    partition.partition.process(Samples.of(samples[PLANT_ROWS - 30 : PLANT_ROWS]), outcome, START)
    queue, topic_id = partition.recovered.journal.queue, POSITION.forwarded_topic_id
    for offset, command in enumerate(commands[1:]):
        queued = Queued(offset, b"a sender", command)
        queue.obey(queued, topic_id, partition.partition, outcome, START + 1)
    partition.commit(outcome, START + 1)

    streams = partition.streams
    snapshots = [streams.snapshot(slot) for _, slot in sorted(streams.slot_of.items())]
    parcels = [
        *Shipment(0, None, Samples.of(samples[PLANT_ROWS : PLANT_ROWS + 3])).parcels(),
        *map(parcel_of, [*commands, Import(snapshots[0])]),
    ]
    open_alerts = sorted(each.episode for each in partition.partition.open_alerts())
    facts = {"streams": described(streams), "open": open_alerts}
    (folder / "plant-topic").write_bytes(msgspec.msgpack.encode(partition.log))
    (folder / "plant-parcels").write_bytes(msgspec.msgpack.encode(parcels))
    archive.write(folder / "plant-export", [(streams.policy, snapshots)])
    (folder / "plant.json").write_text(json.dumps(facts, indent=1) + "\n")


def with_one_target(folder):
    partition = StoredPartition()
    counter = Treatment(counters=(TARGET,))
    partition.process([sample("meter", n, 600.0 * n, treatment=counter) for n in range(70)])
    partition.process(PAST[:600])
    for _ in range(3):
        partition.listen(3600)
    partition.process(PAST[600:])
    waiting = Sample("pump-0", 0, 0, FUTURE[0].time, features=FUTURE[0].features)
    waiting.treatment = Treatment("late")
    partition.process([waiting, sample("newborn", 0, 1.0, features=[2.0])])
    partition.log.update(partition.recovered.journal.record(Outcome().changes, POSITION, 0.0))

    model = VFFMOSELM()
    for row in PAST[::2]:
        model.learn_one(row.features, row.target)

    streams = partition.streams
    (folder / "topic").write_bytes(msgspec.msgpack.encode(partition.log))
    (folder / "parcel").write_bytes(next(Shipment(0, None, Samples.of(FUTURE[:4])).parcels()))
    (folder / "library").write_bytes(model.to_bytes())
    archive.write(folder / "export", [(streams.policy, list(map(streams.snapshot, streams.at)))])
    (folder / "streams.json").write_text(json.dumps(described(streams), indent=1) + "\n")


if __name__ == "__main__":
    if (RELEASED / f"format-{TODAY}" / "topic").exists():
        raise SystemExit(f"format {TODAY} has been released, and its files never change")
    release(RELEASED / f"format-{TODAY}")
