from vffm_model import AlertRule
from vffm_worker.formats.samples import Sample, Samples
from vffm_worker.pipeline import Outcome, Partition, Policy, Selector

from tests.pipeline.stored_partition import StoredPartition
from tests.telemetry import published

HOUR = 3600


def regular(name, start=0, count=300, interval=10):
    steps = range(start, start + count)
    return [Sample(name, 0, step, (10**9 + step * interval) * 10**6, step % 7) for step in steps]


def silences(alerts):
    return [(alert["stream"], alert["state"]) for alert in alerts if alert["kind"] == "silent"]


def test_a_regular_stream_that_stops_fires_once_and_resolves_across_a_restart():
    stored = StoredPartition()
    stored.process(regular("pump"))
    stored.listen(20)
    assert not silences(stored.alerts)
    stored.listen(HOUR)
    stored.restart()
    stored.listen(HOUR)
    assert silences(stored.alerts) == [("pump", "firing")]
    stored.process(regular("pump", start=1000, count=1))
    fired, resolved = (alert for alert in stored.alerts if alert["kind"] == "silent")
    assert (resolved["state"], resolved["episode"]) == ("resolved", fired["episode"])
    assert resolved["id"] != fired["id"]


def test_a_stream_that_stopped_before_a_restart_is_still_missed():
    stored = StoredPartition()
    stored.process(regular("pump"))
    stored.restart()
    stored.listen(2, now=10 * HOUR)
    assert not silences(stored.alerts)
    stored.listen(HOUR)
    assert silences(stored.alerts) == [("pump", "firing")]


def test_a_stream_that_never_was_regular_is_never_silent():
    stored = StoredPartition()
    stored.process(regular("rare", count=2))
    stored.listen(1000 * HOUR)
    assert not stored.alerts


def test_a_stream_that_uploads_in_bursts_is_silent_only_once():
    stored = StoredPartition()
    for burst in range(5):
        stored.process(regular("logger", start=360 * burst, count=360))
        stored.listen(HOUR)
    assert silences(stored.alerts) == [("logger", "firing"), ("logger", "resolved")]
    stored.listen(2 * HOUR)
    assert silences(stored.alerts)[-1] == ("logger", "firing")


def test_min_duration_delays_silence_for_the_streams_that_match():
    stored = StoredPartition(
        Policy(overrides=((Selector("slow-*"), AlertRule(min_duration=2 * HOUR)),))
    )
    stored.process(regular("slow-1") + regular("fast"))
    stored.listen(HOUR)
    assert silences(stored.alerts) == [("fast", "firing")]


def test_in_a_file_other_streams_reveal_a_silence():
    stops = regular("stops", count=200)
    rows = sorted(regular("goes on", count=600) + stops, key=lambda sample: sample.time)
    outcome = Outcome()
    Partition(Policy(), file_clock=True).process(Samples.of(rows), outcome)
    alerts = published(outcome)[1]
    assert silences(alerts) == [("stops", "firing")]


def test_a_file_sorted_by_stream_has_no_silence():
    outcome = Outcome()
    Partition(Policy(), file_clock=True).process(Samples.of(regular("a") + regular("b")), outcome)
    assert not silences(published(outcome)[1])


def test_an_expiry_deletes_the_model_and_resolves_its_episodes():
    stored = StoredPartition()
    stored.process(regular("old"), now=0)
    stored.process(regular("new"), now=47 * HOUR)
    stored.listen(2, expire_after=24 * HOUR, now=48 * HOUR)
    assert len(stored.streams) == 2, "the worker has only just begun to listen"
    stored.listen(HOUR, expire_after=24 * HOUR, now=49 * HOUR)
    stored.restart()
    assert list(stored.streams.slot_of) == ["new"]
    assert [each for each in silences(stored.alerts) if "old" in each][-1] == ("old", "resolved")
