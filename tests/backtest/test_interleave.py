import random

import pytest
from vffm_worker.backtest.interleave import interleave
from vffm_worker.formats.samples import Sample, Samples


def batches(partition, times, size):
    rows = [Sample("a", partition, offset, time) for offset, time in enumerate(times)]
    return [(Samples.of(rows[n : n + size]), [(partition, n)]) for n in range(0, len(rows), size)]


def merged(partitions):
    result = list(interleave(partitions))
    rows = [samples.row(i) for samples, _ in result for i in range(len(samples))]
    return rows, [reject for _, rejects in result for reject in rejects]


def test_partitions_merge_by_time_and_lose_nothing():
    rng = random.Random(0)
    times = [sorted(rng.sample(range(1000), count)) for count in (90, 0, 7, 200)]
    partitions = [batches(number, each, 5 + 9 * number) for number, each in enumerate(times)]
    rows, rejects = merged(partitions)
    assert [row.time for row in rows] == sorted(time for each in times for time in each)
    assert sorted(rejects) == [reject for each in partitions for _, (reject,) in each]


def test_a_partitions_own_order_outranks_its_times():
    rows, _ = merged([batches(0, [5, 1, 9, 2, 10], 3), batches(1, [3, 7], 1)])
    assert [row.time for row in rows] == [3, 5, 1, 7, 9, 2, 10]


@pytest.mark.parametrize("size", [1, 7, 500])
@pytest.mark.parametrize("wrong_time", [-(10**15), 10**15])
@pytest.mark.parametrize("wrong", [slice(0, 1), slice(50, 60), slice(190, 191), slice(2, None, 5)])
def test_wrong_clocks_leave_the_other_samples_in_order(size, wrong_time, wrong):
    times = list(range(0, 400, 2))
    times[wrong] = [wrong_time] * len(times[wrong])
    rows, _ = merged([batches(0, times, size), batches(1, range(1, 400, 2), size)])
    assert len(rows) == 400
    assert [row.offset for row in rows if row.partition == 0] == list(range(200))
    assert all(abs(row.time - place) < 64 for place, row in enumerate(rows) if 0 <= row.time < 400)
