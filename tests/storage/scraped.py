"""Prometheus series that release 0.2 stored, in released/format-2/scraped.

That release wrote the file with `python -m tests.storage.scraped`.
"""

import json
import zlib
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import numpy as np
from confluent_kafka import Message
from vffm_worker.formats.wire import Decoder
from vffm_worker.settings import Settings

from tests.pipeline.stored_partition import StoredPartition
from tests.telemetry import START

FILE = Path(__file__).with_name("released") / "format-2" / "scraped"
SETTINGS = Settings(_env_file=None, input={"format": "prometheus"})
SERIES = [
    *({"__name__": name, "instance": "web-1"} for name in ("load", "sockets", "bytes_total")),
    *({"__name__": name, "instance": "web-2"} for name in ("load", "sockets")),
    {"__name__": "job:load:sum"},
]
STORED, FAULT = 300, slice(360, 380)
"""Scrapes that the state has learned, and those in which `web-1` is broken."""


def scrapes(steps):
    values = np.random.default_rng(0).normal(100, 2, (500, len(SERIES)))
    values[FAULT, :3] += 100
    values[:, 2] = 60 * values[:, 2].cumsum()
    records = []
    for step in steps:
        moment = datetime.fromtimestamp(START + 60 * step, UTC).isoformat()
        for n, labels in enumerate(SERIES):
            sample = {"labels": labels, "name": labels["__name__"], "timestamp": moment}
            value = json.dumps(sample | {"value": repr(values.item(step, n))}).encode()
            records.append(Message(offset=step * len(SERIES) + n, value=value))
    samples = Decoder(SETTINGS.input, 1).decode(records, 0).samples
    return [samples.row(row) for row in range(len(samples))]


def read():
    return msgspec.msgpack.decode(zlib.decompress(FILE.read_bytes()))


if __name__ == "__main__":
    partition = StoredPartition(SETTINGS.policy)
    for start in range(0, STORED, 10):
        partition.process(scrapes(range(start, start + 10)))
    topic = dict(partition.log)
    partition.predictions.clear()
    partition.process(scrapes([STORED]))
    following = {each["stream"]: each["prediction"] for each in partition.predictions}
    FILE.write_bytes(zlib.compress(msgspec.msgpack.encode({"topic": topic, "next": following})))
