"""A starved worker fetches more at once, and less again when a batch is too large for that."""

import json

from tests.integration.oracle import assert_undisturbed
from tests.telemetry import telemetry

FAR = {"kafka__queued_min_messages": 1, "kafka__fetch_queue_backoff_ms": 50, "log__level": "debug"}
"""The client pauses after each fetch, as it would for a round trip."""
PAIRS = telemetry(streams=8, steps=1600)


def test_no_record_is_lost_or_repeated_as_fetches_widen_and_narrow(application):
    app = application(partitions=2, **FAR)
    worker = app.start()
    for turn, compression in enumerate(("none", "zstd")):
        *small, (key, value) = PAIRS[6400 * turn : 6400 * (turn + 1)]
        app.send(small, batch_size=8000)
        worker.wait_for_event("fetch_widened", turn + 1)
        app.send([(key, json.dumps(value) + " " * 900_000)], compression_type=compression)
        worker.wait_for_event("fetch_narrowed", turn + 1)
    assert_undisturbed(app, PAIRS)
    assert app.records("dead-letters") == []
