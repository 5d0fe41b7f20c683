"""What is kept for each series follows the series that are alive, not all that ever were."""

import pytest
from vffm_worker.formats import limits
from vffm_worker.formats.wire import Decoder, InputSettings
from vffm_worker.formats.wire.memo import MEGABYTE, Memo, size_of

from tests.formats.wire import producers
from tests.formats.wire.records import batch, record

ENTRY_BYTES = 4000


def counting(limit):
    calls = []
    return Memo(calls.append, limit * MEGABYTE, lambda _: ENTRY_BYTES), calls


def test_series_that_have_ended_are_forgotten():
    (memo, calls), most = counting(96), 0
    for wave in range(100):
        for number in [*range(200)] * 3:
            memo[200 * wave + number]
        most = max(most, len(memo))
    assert most * ENTRY_BYTES < 10 * MEGABYTE
    assert len(calls) < 1.2 * 100 * 200


def test_many_series_that_come_round_are_soon_all_kept():
    memo, calls = counting(96)
    for number in [*range(20_000)] * 3:
        memo[number]
    calls.clear()
    for number in range(20_000):
        memo[number]
    assert calls == []


def test_with_more_series_than_fit_most_of_those_that_do_are_still_found():
    memo, calls = counting(16)
    for number in [*range(5000)] * 3:
        memo[number]
    calls.clear()
    for number in [*range(5000)] * 4:
        memo[number]
    assert len(memo) * ENTRY_BYTES <= 16 * MEGABYTE
    assert len(calls) < 4 * 5000 / 2


def test_a_full_memo_stays_bounded_keeps_most_of_a_round_and_forgets_in_the_end():
    memo = Memo(str.upper, 50_000)
    for generation in "ab":
        names = [f"{generation}{i}" for i in range(200)]
        for _ in range(6):
            assert [memo[name] for name in names] == [name.upper() for name in names]
            assert size_of(memo) <= 50_000
        assert len(memo.keys() & names) > 100


@pytest.mark.parametrize(("memory_mb", "all_kept"), [(0, False), (128, True)])
def test_more_memory_for_models_keeps_more_series(memory_mb, all_kept, monkeypatch):
    monkeypatch.setattr(limits, "SERIES_CACHE_MB", 1)
    decoder = Decoder(InputSettings(format="prometheus"), 1, memory_mb)
    records = batch(record(producers.prometheus("kw", 1, unit=str(n))) for n in range(3000))
    first, second = (decoder.decode(records, 0).samples.streams for _ in range(2))
    assert first == second
    assert all(a is b for a, b in zip(first, second, strict=True)) == all_kept
