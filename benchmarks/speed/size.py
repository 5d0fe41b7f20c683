"""The memory of a stream, in a partition that holds many."""

import gc
import tracemalloc
from itertools import islice

import numpy as np
from vffm_worker.formats.samples import NO_TIME, Samples
from vffm_worker.pipeline import Outcome, Partition, Policy

from benchmarks import load
from benchmarks.speed.figures import GOALS, Table

_STREAMS = 256
_DAY = 86_400
_OLD = {"samples": 16 * 96, "interval": _DAY // 96}
"""Over two weeks, so that the stream has daily and weekly patterns."""
_CASES = [
    ("Memory of a stream with 8 features", "at most 40 KB", 8, _OLD),
    ("Memory of a stream with no features", "at most 14 KB", 0, _OLD),
    ("The same, an hour old", "less", 0, {"samples": 360, "interval": 10}),
    ("The same, with no times", "less", 0, {"samples": 360, "interval": None}),
]


def measure():
    _learned(8, samples=100, interval=10)  # loads the kernel, which is not a stream's
    rows = []
    for name, goal, features, life in _CASES:
        tracemalloc.start()
        partition = _learned(features, **life)
        gc.collect()  # also empties the interpreter's free lists, which are no stream's
        size = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        # The bank may map memory of its own, which is not traced.
        size = max(size, partition.streams.nbytes)
        rows.append((name, goal, f"{size / _STREAMS / 1e3:.1f} KB"))
    yield Table(GOALS, rows)


def _learned(features, samples, interval):
    partition, names = Partition(Policy()), [f"pump-{number}" for number in range(_STREAMS)]
    zeros = np.zeros(_STREAMS, np.int64)
    for step, (inputs, targets) in enumerate(islice(load.rounds(_STREAMS), samples)):
        second = load.START + step * (interval or 0)
        batch = Samples(
            streams=names,
            partitions=zeros,
            offsets=step * _STREAMS + np.arange(_STREAMS),
            parts=zeros,
            times=zeros + (second * 10**6 if interval else NO_TIME),
            targets=targets + 5 * np.sin(2 * np.pi * second / _DAY),
            layouts=[load.FEATURES[:features]],
            layout_of=zeros,
            features=inputs[:, :features].copy(),
        )
        partition.process(batch, Outcome(), second)
    return partition
