"""Catching up with a broker 20 ms away, beside the same broker on loopback, at the defaults.

It fails if a backlog that turns highly compressible halfway makes a worker gain too much memory.
"""

import argparse
import sys
import time
from contextlib import closing, suppress
from itertools import chain, islice

from confluent_kafka import Consumer, KafkaException, TopicPartition

from benchmarks import load, rig, watch
from benchmarks.costly import MEGABYTES
from benchmarks.speed import inputs
from benchmarks.speed.figures import Table, ratio, spread
from tests.broker.distant import distant_broker
from tests.integration.cluster import wait_for

ROUND_TRIP = 0.02
_BATCH = {"batch_size": 16_384}
"""As Java's producer has it. A broker sends one whole batch however small the fetch, so large
batches would hide what is measured here."""
_TELEGRAF = {"input__format": "telegraf", "input__target": "power"}
BACKLOGS = {
    "Own format": (inputs.own, _BATCH, {}),
    "Own format, in zstd": (inputs.own, _BATCH | {"compression_type": "zstd"}, {}),
    "Telegraf's JSON": (inputs.telegraf, _BATCH, _TELEGRAF),
}
_PADDED_SIZES, _PADDED_BYTES = (320_000, 900_000), 3 * 10**9
"""The first is about the largest that a wide fetch unpacks."""
_ORDINARY = 100_000


def rate(broker, address, topic, samples, settings):
    """Predictions committed in a second of wall time, once the first fifth of them are."""
    outsider = Consumer({"bootstrap.servers": broker.address, "group.id": "-", "log_level": 0})
    with rig.application(broker.address, topics__samples=topic, **settings) as app:
        worker = app.start(kafka__bootstrap_servers=address)
        places = [TopicPartition(app.topic("predictions"), n) for n in range(rig.PARTITIONS)]

        def reach(count):
            while True:
                assert worker.process.poll() is None, worker.output
                with suppress(KafkaException):  # a new topic has no leaders yet
                    done = sum(outsider.get_watermark_offsets(each, 30)[1] for each in places)
                    if done >= count:
                        return done, time.monotonic()
                time.sleep(0.03)

        with closing(outsider):
            worker.wait_for_event("restored", rig.PARTITIONS)
            (first, began), (last, ended) = reach(samples // 5), reach(samples)
    return (last - first) / (ended - began)


def rates(broker, name, samples, repeats):
    rounds, sending, settings = BACKLOGS[name]
    with rig.application(broker.address) as owner:
        owner.send(islice(chain.from_iterable(rounds()), samples), **sending)
        turn = owner.topic("samples"), samples, settings
        turns = [
            [rate(broker, address, *turn) for address in (broker.address, broker.far_address)]
            for _ in range(repeats)
        ]
    near, far = zip(*turns, strict=True)
    return name, spread(near), spread(far), ratio(far, near)


def memory_gained(broker, size):
    """In MB, over a backlog of ordinary records and then padded ones, each a batch in zstd."""
    padded = [(b"pump-0", b'{"target": 1' + b" " * size + b"}")] * (_PADDED_BYTES // size)
    with rig.application(broker.address) as app:
        app.send(((*each, 0) for each in islice(load.records(100), _ORDINARY)), **_BATCH)
        for start in range(0, len(padded), 500):
            some = ((*each, 0) for each in padded[start : start + 500])
            app.send(some, compression_type="zstd", batch_num_messages=1)
        worker = app.start(kafka__bootstrap_servers=broker.far_address)
        worker.wait_for_event("assigned")
        before, total = worker.peak_megabytes(), _ORDINARY + len(padded)
        wait_for(lambda: app.committed(app.topic("samples")) == total, "the backlog", 600)
        return worker.peak_megabytes() - before


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.distance", description=__doc__)
    parser.add_argument("--samples", type=int, default=1_000_000, help="default: %(default)s")
    parser.add_argument("--repeats", type=int, default=3, help="default: %(default)s")
    options = parser.parse_args()
    print(watch.machine())
    with distant_broker(ROUND_TRIP) as broker:
        rows = [rates(broker, name, options.samples, options.repeats) for name in BACKLOGS]
        print(Table(("backlog", "records a second on loopback", "20 ms away", "ratio"), rows))
        gained = {size: memory_gained(broker, size) for size in _PADDED_SIZES}
    rows = [(f"{size // 1000} KB", f"{each:,.0f}") for size, each in gained.items()]
    print("", Table(("padded record", "MB gained"), rows), sep="\n")
    return max(gained.values()) <= MEGABYTES


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
