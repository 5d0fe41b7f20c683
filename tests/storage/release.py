"""Writes one of each thing that vffm stores, in today's format: python -m tests.storage.release

Run it once for each new format. The folder of a format that was released never changes.
"""

import json
from pathlib import Path

import msgspec
from vffm_model import VFFMOSELM
from vffm_model.envelope import FORMAT_VERSION
from vffm_worker.admin.views import views
from vffm_worker.formats.samples import TARGET, Sample, Samples, Treatment
from vffm_worker.kafka.forwarding import Shipment
from vffm_worker.pipeline import Outcome
from vffm_worker.storage import archive
from vffm_worker.storage.stored import Position

from tests.pipeline.stored_partition import StoredPartition
from tests.telemetry import START, rows, telemetry

RELEASED = Path(__file__).with_name("released")
PUMPS = rows(telemetry(streams=2, steps=900))
PAST, FUTURE = PUMPS[:700], PUMPS[700:800]
POSITION = Position("vffm.samples", "an id", 1, len(PAST), 0, "another id")


def sample(stream, minute, target, **more):
    return Sample(stream, 0, len(PAST) + minute, (START + 60 * minute) * 10**6, target, **more)


def described(streams):
    return msgspec.to_builtins(list(views(streams, sorted(streams.slot_of), 0)))


def release(folder):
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
    folder.mkdir()
    (folder / "topic").write_bytes(msgspec.msgpack.encode(partition.log))
    (folder / "parcel").write_bytes(next(Shipment(0, None, Samples.of(FUTURE[:4])).parcels()))
    (folder / "library").write_bytes(model.to_bytes())
    archive.write(folder / "export", [(streams.policy, list(map(streams.snapshot, streams.at)))])
    (folder / "streams.json").write_text(json.dumps(described(streams), indent=1) + "\n")


if __name__ == "__main__":
    release(RELEASED / f"format-{FORMAT_VERSION}")
