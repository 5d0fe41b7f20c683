"""What monitoring costs a worker with many streams: `python -m benchmarks.scrape`."""

import argparse
import gzip
from collections import Counter
from dataclasses import replace
from math import inf
from statistics import median
from time import process_time

import numpy as np
from vffm_model import compile_kernel
from vffm_worker.formats.samples import Sample, Samples
from vffm_worker.monitoring import Monitor
from vffm_worker.pipeline import Outcome, Partition, Policy
from vffm_worker.settings import MetricsSettings

FEATURES = 8
REPEATS = 21
START = 1_772_442_000


class TimedLock:
    """Stands in for the monitor's lock, to measure how long a scrape would stop the loop."""

    def __init__(self):
        self.held = []

    def __enter__(self):
        pass

    def __exit__(self, *_):
        pass

    def acquire(self, timeout):
        self._since = process_time()
        return True

    def release(self):
        self.held.append(process_time() - self._since)


def trained(names, number, rng):
    """A partition whose streams are all ready, and the outcome of its last sample of each."""
    partition = Partition(Policy())
    samples = Samples.of([Sample(name, number, 0, 0, 0.0, [0.0] * FEATURES) for name in names])
    for step in range(partition.streams.bank.parameters.initial_samples + 5):
        features = rng.normal(size=(len(names), FEATURES))
        samples = replace(
            samples,
            times=np.full(len(names), (START + step) * 10**6),
            features=features,
            targets=features[:, 0] + rng.normal(0, 0.1, len(names)),
        )
        partition.process(samples, outcome := Outcome(), START + step)
    return partition, outcome


def timed(action):
    seconds = []
    for _ in range(REPEATS):
        began = process_time()
        action()
        seconds.append(process_time() - began)
    return seconds


def show(what, seconds):
    low, middle, high = (1000 * pick(seconds) for pick in (min, median, max))
    print(f"{what}: {middle:.1f} ms of CPU (from {low:.1f} to {high:.1f})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=100_000)
    parser.add_argument("--partitions", type=int, default=12)
    options = parser.parse_args()

    compile_kernel()
    now = START + 100
    monitor = Monitor(MetricsSettings(), lambda: now, lambda: now)
    rng, partitions, outcomes = np.random.default_rng(0), [], []
    for number in range(options.partitions):
        names = [f"plant-7/pump-{i}" for i in range(number, options.streams, options.partitions)]
        partition, outcome = trained(names, number, rng)
        monitor.running(number, partition, 0)
        partitions.append(partition)
        outcomes.append(outcome)

    def commit():
        for number, outcome in enumerate(outcomes):
            monitor.committed(number, outcome, Counter(), 0)

    def ten_seconds():
        nonlocal now
        for _ in range(10):
            now += 1
            monitor.listened(1)
            monitor.review()

    def measure():
        show("deciding what pages, for 10 s", timed(ten_seconds))
        monitor.lock = lock = TimedLock()
        show("a scrape, with gzip", timed(lambda: gzip.compress(monitor.scrape(), compresslevel=1)))
        show("of which the loop waits", lock.held)
        lines = monitor.scrape().splitlines()
        series = sum(not line.startswith(b"#") for line in lines)
        print(f"{series:,} series, {len(list(monitor.pages)):,} pages")

    show(f"counting {options.streams:,} committed samples", timed(commit))
    measure()
    print("With one partition's streams all silent:")
    partitions[0].listen(3600, inf, outcome := Outcome(), now)
    monitor.committed(0, outcome, Counter(), 0)
    measure()


if __name__ == "__main__":
    main()
