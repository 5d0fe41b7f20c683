"""One worker with 100,000 streams that have finished warming."""

import time

from vffm_model import Parameters

from benchmarks import rig, watch
from benchmarks.speed.figures import GOALS, Table, spread
from benchmarks.speed.latency import idle_share

_STREAMS = 100_000


def measure(address):
    warm = _STREAMS * (Parameters.of().initial_samples + 2)
    total = warm + 20 * _STREAMS
    with (
        rig.backlog(address, _STREAMS, total) as source,
        # Or every stream would raise an alert while the worker is meant to be idle.
        rig.application(address, topics__samples=source, alerts__min_silence=3600) as app,
    ):
        worker = app.start()
        worker.wait_for_event("assigned")
        empty = watch.resident_bytes(app.workers)
        marks = watch.marks(app, source)
        first, last = watch.reach(marks, warm), watch.reach(marks, total - _STREAMS)
        watch.reach(marks, total)
        assert not app.records("dead-letters")
        rate, memory = watch.Rate.between(first, last), watch.resident_bytes(app.workers)
        scrapes = [_scrape_milliseconds(worker) for _ in range(9)]
        idle = idle_share(app)
    growth = (memory - empty) / _STREAMS / 1e3
    yield Table(
        GOALS,
        [
            ("100,000 streams: samples for each CPU-second", "none", f"{rate.per_cpu_second:,.0f}"),
            ("100,000 streams: the process's growth for each", "at most 40 KB", f"{growth:.1f} KB"),
            ("100,000 streams: a scrape", "under 100 ms", f"{spread(scrapes)} ms"),
            ("100,000 streams: idle", "under 2% of a core", f"{idle:.1%}"),
        ],
    )


def _scrape_milliseconds(worker):
    time.sleep(1.5)
    began = time.monotonic()
    assert "vffm_forgetting_factor{" in worker.get("/metrics")
    return 1000 * (time.monotonic() - began)
