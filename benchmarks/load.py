"""The input of the benchmarks: streams with 8 features, and one sample a second each."""

from datetime import UTC, datetime

import msgspec
import numpy as np
from confluent_kafka import Producer

FEATURES = ("rpm", "flow", "inlet", "outlet", "current", "voltage", "oil", "ambient")
START = 1_772_442_000
_WEIGHTS = np.linspace(-1, 1, len(FEATURES))


def rounds(streams, seed=0):
    """Endless (features, targets), one row for each stream. One target in 1,000 is a spike."""
    rng = np.random.default_rng(seed)
    state = rng.normal(size=(streams, len(FEATURES)))
    while True:
        state = 0.9 * state + 0.44 * rng.normal(size=state.shape)
        targets = 40 + state @ _WEIGHTS + np.tanh(state[:, 0]) + rng.normal(0, 0.1, streams)
        targets[rng.random(streams) < 0.001] += 10
        yield (100 + 10 * state).round(3), targets.round(3)


def records(streams, clock=None):
    """Endless (key, value). Timestamps are RFC 3339, and differ from one stream to the next."""
    keys = [f"pump-{number}".encode() for number in range(streams)]
    encode = msgspec.json.Encoder().encode
    for second, (features, targets) in enumerate(rounds(streams), START):
        rows = zip(keys, features.tolist(), targets.tolist(), strict=True)
        for number, (key, row, target) in enumerate(rows):
            moment = clock() if clock else second + number % 1000 / 1000
            sample = {
                "timestamp": datetime.fromtimestamp(moment, UTC),
                "features": dict(zip(FEATURES, row, strict=True)),
                "target": target,
            }
            yield key, encode(sample)


def producer(address):
    return Producer(
        {
            "bootstrap.servers": address,
            "partitioner": "murmur2_random",
            "enable.idempotence": True,
            "log_level": 3,
        }
    )


def publish(client, topic, some_records):
    """Returns how many bytes of keys and values were queued."""
    size = 0
    for key, value in some_records:
        while True:
            try:
                client.produce(topic, value, key)
                break
            except BufferError:
                client.poll(0.01)
        size += len(key or b"") + len(value)
    return size
