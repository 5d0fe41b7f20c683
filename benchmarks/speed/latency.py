"""From produce to committed prediction at a steady rate, and then the cost of doing nothing."""

import time
from datetime import datetime
from itertools import islice

import msgspec
import numpy as np
from confluent_kafka import OFFSET_END, Consumer, TopicPartition

from benchmarks import load, rig, watch
from benchmarks.speed.figures import GOALS, Table

RATE, _STREAMS = 5000, 1000
_SETTLE_SECONDS, _SECONDS, _IDLE_SECONDS = 15, 30, 15


class Prediction(msgspec.Struct):
    timestamp: datetime


def measure(address):
    with rig.application(address) as app:
        app.start().wait_for_event("restored", rig.PARTITIONS)
        cpu = watch.cpu_seconds(app.workers)
        delays = _delays(app)
        busy = (watch.cpu_seconds(app.workers) - cpu) / (_SETTLE_SECONDS + _SECONDS)
        p50, p99, worst = 1000 * np.percentile(delays[RATE * _SETTLE_SECONDS :], [50, 99, 100])
        idle = idle_share(app)
    delay = f"{p99:.0f} ms; median {p50:.0f} ms, worst {worst:.0f} ms, on {busy:.0%} of a core"
    yield Table(
        GOALS,
        [
            (f"99th percentile of latency at {RATE:,} samples a second", "under 250 ms", delay),
            (f"An idle worker with {_STREAMS:,} streams", "under 2% of a core", f"{idle:.1%}"),
        ],
    )


def idle_share(app):
    time.sleep(2)
    cpu = watch.cpu_seconds(app.workers)
    time.sleep(_IDLE_SECONDS)
    return (watch.cpu_seconds(app.workers) - cpu) / _IDLE_SECONDS


def _delays(app):
    """Each sample is stamped as it is produced, and its prediction repeats the stamp."""
    reader = Consumer({"bootstrap.servers": app.address, "group.id": "latency"})
    topic = app.topic("predictions")
    reader.assign([TopicPartition(topic, n, OFFSET_END) for n in range(rig.PARTITIONS)])
    reader.poll(2)
    producer, records = load.producer(app.address), load.records(_STREAMS, clock=time.time)
    decode = msgspec.json.Decoder(Prediction).decode
    total, sent, delays, began = RATE * (_SETTLE_SECONDS + _SECONDS), 0, [], time.time()
    while len(delays) < total:
        due = min(int((time.time() - began) * RATE), total)
        load.publish(producer, app.topic("samples"), islice(records, due - sent))
        producer.poll(0)
        sent, messages, now = due, reader.consume(10_000, 0.005), time.time()
        delays += (now - decode(each.value()).timestamp.timestamp() for each in messages)
    reader.close()
    return delays
