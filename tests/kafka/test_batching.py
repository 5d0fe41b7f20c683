from types import SimpleNamespace

import pytest
from confluent_kafka import Message
from vffm_worker.kafka import batching
from vffm_worker.kafka.batching import Batcher, Source
from vffm_worker.kafka.forwarding import SCATTERED, SUMMARIES
from vffm_worker.kafka.isolation import Isolation


def source(count, size=100, key=b"k"):
    filled = Source(0)
    if count:
        filled.add([Message(offset=2 * n, key=key, value=bytes(size)) for n in range(count)])
    return filled


def task(samples=None, forwarded=None):
    return SimpleNamespace(samples=samples or source(0), forwarded=forwarded or source(0))


def test_large_records_take_several_transactions_and_the_offset_stops_at_the_first_left():
    heavy, batcher, taken = task(source(10, size=400_000)), Batcher(), []
    while heavy.samples.waiting:
        batcher.choose([heavy], caught_up=True)
        taken += heavy.samples.batch
        heavy.samples.mark_committed()
        assert heavy.samples.committed == min(2 * len(taken), 19)
        assert len(taken) % 3 == 0 or len(taken) == 10
    assert [record.offset() for record in taken] == list(range(0, 20, 2))


def test_slow_or_failed_batches_shrink_but_never_to_nothing():
    busy, batcher = task(source(50_000)), Batcher()

    def size():
        batcher.choose([busy], caught_up=True)
        return len(busy.samples.batch)

    first = size()
    batcher.note_success(0.01)
    assert size() > 1.9 * first
    batcher.note_success(8.0)
    assert size() < first / 3
    for _ in range(30):
        batcher.note_failure()
    assert size() == 1


def test_scattered_samples_wait_for_the_group_and_others_do_not():
    scattered, ordered = task(forwarded=source(5, key=SCATTERED)), task(forwarded=source(5))
    batcher = Batcher()
    batcher.choose([scattered, ordered], caught_up=False)
    assert (len(scattered.forwarded.batch), scattered.forwarded.offset) == (0, 0)
    assert len(ordered.forwarded.batch) == 5
    batcher.choose([scattered, ordered], caught_up=True)
    assert len(scattered.forwarded.batch) == 5


def test_scattered_samples_are_held_neither_for_ever_nor_without_bound(monkeypatch):
    few, many = (task(forwarded=source(n, 900_000, SCATTERED)) for n in (1, 5))
    Batcher().choose([many], caught_up=False)
    assert len(many.forwarded.batch) == 5

    batcher = Batcher()
    for now, released in ((0, 0), (59, 0), (61, 1)):
        monkeypatch.setattr(batching, "monotonic", lambda now=now: now)
        batcher.choose([few], caught_up=False)
        assert len(few.forwarded.batch) == released


def test_reading_stops_for_a_backlog_of_forwarded_samples_but_not_for_those_held():
    def forwarded(megabytes):
        return [task(forwarded=source(megabytes, size=2**20, key=SCATTERED))]

    assert not batching.has_enough(forwarded(32))
    assert batching.has_enough(forwarded(65))
    assert batching.has_enough([task(source(1))])


def test_reading_goes_on_beside_sources_that_rest():
    resting = task(source(1), source(65, size=2**20))
    resting.samples.rests_until = resting.forwarded.rests_until = 1.0
    assert not batching.has_enough([resting])


@pytest.mark.parametrize(("rests_until", "taken"), [(None, [0, 2]), (1.0, [])])
def test_scattered_suspects_are_not_held_for_the_input_that_waits_for_them(rests_until, taken):
    suspected, isolation = task(source(3), source(5, key=SCATTERED)), Isolation(0)
    suspected.forwarded.rests_until = rests_until
    isolation.suspect([0, 4], 3, {})
    Batcher().choose([suspected], caught_up=False)
    isolation.narrow((suspected.samples, suspected.forwarded))
    assert suspected.samples.batch == []
    assert [record.offset() for record in suspected.forwarded.batch] == taken


def test_summaries_do_not_release_the_scattered_samples_behind_them():
    mixed, alone = (task(forwarded=source(2, key=SUMMARIES)) for _ in range(2))
    mixed.forwarded.add([Message(offset=4, key=SCATTERED, value=b"samples")])
    Batcher().choose([mixed, alone], caught_up=False)
    assert (len(mixed.forwarded.batch), len(alone.forwarded.batch)) == (0, 2)
