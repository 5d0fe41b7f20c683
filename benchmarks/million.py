"""Very many Prometheus series over several workers, with the verdicts of their hosts.

Each host has 1,000 series. After 90 scrapes, a tenth of the series of ten hosts double. It fails
unless those hosts page, each once, and no other does. A series needs about 40 KB of memory.
"""

import argparse
import time
from datetime import UTC, datetime

import numpy as np
import psutil
from confluent_kafka import Producer

from benchmarks import load, rig, watch
from tests.broker.launch import broker_address
from tests.integration.cluster import wait_for

_PER_HOST, _BROKEN, _HEALTHY_SCRAPES, _SCRAPES, _PARTITIONS = 1000, 10, 90, 105, 24
_RECORD = (
    b'{"name":"m%d","labels":{"job":"node","instance":"h%d:9100"},'
    b'"timestamp":"%%s","value":"%%.2f"}'
)


def scrapes(series):
    rng, numbers = np.random.default_rng(0), np.arange(series)
    forms = [_RECORD % divmod(number, _PER_HOST)[::-1] for number in range(series)]
    levels = rng.uniform(50, 500, series)
    broken = (numbers < _BROKEN * _PER_HOST) & (numbers % 10 == 0)
    for step in range(_SCRAPES):
        values = levels * rng.normal(1, 0.02, series) * (1 + broken * (step >= _HEALTHY_SCRAPES))
        stamp = f"{datetime.fromtimestamp(load.START + 60 * step, UTC):%FT%TZ}".encode()
        yield (
            (None, form % (stamp, value))
            for form, value in zip(forms, values.tolist(), strict=True)
        )


def measure(address, series, workers):
    settings = {
        "input__format": "prometheus",
        "limits__streams": 2 * series,
        "limits__memory_mb": series // 20,
        "alerts__min_silence": 3600,
        # All of them share this machine's cores.
        "kafka__session_timeout_ms": 45_000,
        "kafka__transaction_timeout_ms": 45_000,
    }
    with rig.application(address, _PARTITIONS, **settings) as app:
        for _ in range(workers):
            app.start().wait_for_event("restored")
        client = Producer(
            {"bootstrap.servers": address, "compression.type": "lz4", "linger.ms": 100}
        )
        marks, began = watch.marks(app, app.topic("samples")), time.monotonic()
        for step, records in enumerate(scrapes(series)):
            load.publish(client, app.topic("samples"), records)
            client.flush()
            if step:  # one scrape ahead of the workers, as a live source is at most
                watch.reach(marks, step * series)
        wait_for(lambda: app.end_of("predictions") >= _SCRAPES * series, "the predictions", 600)
        wait_for(lambda: len(_pages(app)) >= _BROKEN, "the pages", 300)
        seconds, pages = time.monotonic() - began, _pages(app)
        print(f"{series:,} series of {series // _PER_HOST:,} hosts, on {workers} workers")
        cpu = watch.cpu_seconds(app.workers)
        print(f"samples for each CPU-second: {_SCRAPES * series / cpu:,.0f}")
        print(f"samples for each second: {_SCRAPES * series / seconds:,.0f}")
        print(f"memory: {watch.resident_bytes(app.workers) / 1e9:.1f} GB")
        print(f"restores: {sum(len(each.events('restored')) for each in app.workers)}")
        print(f"pages: {len(pages)}")
        assert not app.records("dead-letters")
        assert sorted(pages.values()) == [f"h{n}:9100" for n in range(_BROKEN)], pages


def _pages(app):
    critical = (each for each in app.read("alerts") if each["severity"] == "critical")
    return {each["episode"]: each["asset"] for each in critical}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.million", description=__doc__)
    parser.add_argument(
        "--series", type=int, help="default: a million, or as many as fit in memory"
    )
    parser.add_argument("--workers", type=int, default=4, help="default: %(default)s")
    options = parser.parse_args()
    room = 0.7 * psutil.virtual_memory().available  # the rest is for the broker and the load
    fitting = min(int(room / 40_000), 10**6) // 50_000 * 50_000
    print(watch.machine())
    with broker_address() as address:
        measure(address, options.series or fitting, options.workers)
