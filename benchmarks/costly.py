"""The costliest inputs that the limits allow, and some past them, through a worker on real Kafka.

Each is sent at its limit and at a tenth of it, to a fresh worker with default settings, and is
followed by an ordinary sample. Until that is predicted, the worker must stay under the caps, abort
nothing and isolate nothing.
"""

import json
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from vffm_worker.formats import limits

from benchmarks import rig, watch
from tests.integration.cluster import Application, wait_for

CPU_SECONDS, MEGABYTES = 10, 1500
"""The time is a transaction's, and the memory is what the worker may gain."""
_ROWS = {"input__format": "json", "input__target": "y", "input__id": "id", "input__stream": "s"}
_NUMBERS_IN_RECORD = limits.RECORD_BYTES // 10


class Case(NamedTuple):
    name: str
    limit: int
    records: Callable[[int], list]
    """The values to send for a size; each is bytes, or becomes JSON."""
    settings: dict = _ROWS
    partitions: int = 1
    compression: str = "none"
    caps: tuple[int, int] = CPU_SECONDS, MEGABYTES
    """Seconds and megabytes."""


def row(**fields):
    return {"s": "a", **fields}


def wide(width, seed=0):
    return {f"c{n}": (n + seed) % 7 for n in range(width)}


def long_names(count):
    return {f"{n:0{limits.FEATURE_NAME_BYTES}}": 1 for n in range(count)}


def nested(depth):
    return b'{"s":"a","y":1,"x":' + b"[" * depth + b"]" * depth + b"}"


def padded(size):
    return b'{"s":"a","y":1' + b" " * (size - 15) + b"}"


def after_targets(*records):
    """An asset with as many targets as there can be, whose models have grown, and then these."""
    return [[row(**wide(limits.FEATURES, i)) for i in range(60)], *records]


_EVERY_TARGET = _ROWS | {"input__target": "*"}
_MOST = limits.SAMPLES_IN_RECORD
CASES = (
    Case("Samples of one stream, in a record", _MOST, lambda n: [[row(y=i % 9) for i in range(n)]]),
    Case("Samples with one id", _MOST, lambda n: [[row(id=1)] * n]),
    Case("Samples with an id each", _MOST, lambda n: [[row(id=i) for i in range(n)]]),
    Case("Pairs of sample and label", _MOST // 2, lambda n: [[row(id=1), row(id=1, y=1)] * n]),
    Case("New streams", _MOST, lambda n: [[{"s": i, "y": 1} for i in range(n)]]),
    Case(
        "New streams, with room for 100",
        _MOST,
        lambda n: [[{"s": i, "y": 1} for i in range(n)]],
        _ROWS | {"limits__streams": 100},
    ),
    Case(
        "Samples with no key, forwarded",
        _MOST,
        lambda n: [[{"s": i % 1000, "y": 1} for i in range(n)]],
        partitions=4,
    ),
    Case(
        "Samples that each bring a new feature",
        35_000,
        lambda n: [[row(y=1, **{f"f{i}": 1}) for i in range(n)]],
    ),
    Case(
        "Samples that each bring a new mode",
        30_000,
        lambda n: [[row(y=1, m=f"m{i}") for i in range(n)]],
    ),
    Case(
        "Features, in as many rows as fill a record",
        limits.FEATURES,
        lambda n: [[row(y=i, **wide(n, i)) for i in range(_NUMBERS_IN_RECORD // limits.FEATURES)]],
    ),
    Case(
        "Targets, in 100 rows",
        limits.FEATURES,
        lambda n: [[row(**wide(n, i)) for i in range(100)]],
        _EVERY_TARGET,
    ),
    Case(
        "Empty rows that ask for 128 targets each, in a record",
        limits.PREDICTIONS_OF_RECORD // (2 * limits.FEATURES),
        lambda n: after_targets([row(c0=None)] * n),
        _EVERY_TARGET,
    ),
    Case(
        "Records of one such row",
        5000,
        lambda n: after_targets(*[row(c0=None)] * n),
        _EVERY_TARGET,
        caps=(60, MEGABYTES),
    ),
    Case(
        "Rows that each hold one of 128 targets",
        45_000,
        lambda n: after_targets([row(**{f"c{i % 128}": 1}) for i in range(n)]),
        _EVERY_TARGET,
    ),
    Case(
        "Rows that each bring a new target",
        35_000,
        lambda n: [[row(**{f"f{i}": 1}) for i in range(n)]],
        _EVERY_TARGET,
    ),
    Case(
        "New assets of 128 targets",
        780,
        lambda n: [[{"s": i, **wide(limits.FEATURES)} for i in range(n)]],
        _EVERY_TARGET,
    ),
    Case(
        "Features with the longest names",
        limits.FEATURES,
        lambda n: [[row(y=1, **long_names(n))] * 30],
    ),
    Case(
        "Bytes in each of 900 streams' names",
        limits.STREAM_NAME_BYTES,
        lambda n: [[{"s": f"{i:0{n}}", "y": 1} for i in range(900)]],
    ),
    Case(
        "Bytes in each of 3,000 ids",
        limits.SAMPLE_ID_BYTES,
        lambda n: [[row(id=f"{i:0{n}}") for i in range(3000)]],
    ),
    Case("Bytes in each of 100 records", limits.RECORD_BYTES, lambda n: [padded(n)] * 100),
    Case("Levels of nesting, in 1,000 records", limits.NESTING - 1, lambda n: [nested(n)] * 1000),
    Case("Records of 900 KB, in zstd", 3500, lambda n: [padded(900_000)] * n, compression="zstd"),
    Case(
        "Past the limit: empty rows that ask for 128 targets each",
        _MOST,
        lambda n: after_targets([row(c0=None)] * n),
        _EVERY_TARGET,
        caps=(5, 300),
    ),
    Case("Past the limit: samples", 500_000, lambda n: [b"[" + b"1," * n + b"1]"]),
    Case("Past the limit: levels of nesting", 500_000, lambda n: [nested(n)]),
    Case("Past the limit: features", 80_000, lambda n: [row(y=1, **wide(n))]),
)


def measure(address, case, size):
    """The worker's processor seconds and peak megabytes, and what became of the input."""
    values = (
        each if isinstance(each, bytes) else json.dumps(each, separators=(",", ":")).encode()
        for each in case.records(size)
    )
    with tempfile.TemporaryDirectory() as folder:
        app = Application(address, Path(folder), case.partitions, impatient=False, **case.settings)
        with closing(app):
            app.configure("samples", {"max.message.bytes": 2**21})
            records = [*values, row(y=1)]
            app.send(
                ((None, each, 0) for each in records),
                compression_type=case.compression,
                message_max_bytes=2**21,
                queue_buffering_max_kbytes=2**22,
            )
            worker = app.start()
            worker.wait_for_event("assigned")
            before = watch.cpu_seconds([worker])
            topic = app.topic("samples")
            wait_for(lambda: app.committed(topic) == len(records), "the input to be read", 600)
            while app.committed(app.topic("repartition")) < app.end_of("repartition"):
                time.sleep(0.1)
            seconds, megabytes = (
                watch.cpu_seconds([worker]) - before,
                worker.peak_megabytes(),
            )
            outcome = Counter(predictions=int(worker.metric("vffm_samples_total")))
            for letter in app.records("dead-letters"):
                outcome[dict(letter.headers())["__connect.errors.reason"].decode()] += 1
            outcome["aborts"] = len(worker.events("aborted"))
        rig.delete_topics(app)
    return seconds, megabytes, +outcome


def main(address, wanted):
    print("| input | size | processor seconds | MB more | result |\n|---|---|---|---|---|")
    passed, at_rest = True, measure(address, Case("Nothing", 0, lambda _: []), 0)[1]
    for case in (each for each in CASES if each.name in wanted):
        for size in (case.limit // 10, case.limit):
            seconds, megabytes, outcome = measure(address, case, size)
            megabytes -= at_rest
            is_cheap = seconds <= case.caps[0] and megabytes <= case.caps[1]
            fits = is_cheap and not (outcome["aborts"] or outcome["unprocessable"])
            passed &= fits
            result = ", ".join(f"{count:,} {what}" for what, count in outcome.items())
            cells = case.name, f"{size:,}", f"{seconds:.1f}", f"{megabytes:,.0f}", result
            print(f"| {' | '.join(cells)}{'' if fits else ' **OVER THE CAP**'} |", flush=True)
    return passed


if __name__ == "__main__":
    rig.run_cases(main, [case.name for case in CASES])
