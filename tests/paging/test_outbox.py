from vffm_worker.paging.notice import Notice
from vffm_worker.paging.outbox import Outbox


def notice(name, partition=0, resolved_at=None, starts_at=0.0):
    return Notice(partition, str(name).encode(), b" " * 1000, starts_at, resolved_at)


def drain(outbox):
    return [each for batch in iter(outbox.take, []) for each in batch]


def test_only_the_latest_state_of_an_alert_is_sent_and_it_keeps_its_start():
    outbox = Outbox()
    outbox.put(notice("a"))
    outbox.put(notice("a", resolved_at=5.0, starts_at=5.0))
    assert drain(outbox) == [notice("a", resolved_at=5.0)]
    outbox.put(notice("a", starts_at=9.0))
    outbox.repeat_all(10.0)
    assert drain(outbox) == [notice("a", starts_at=9.0)]


def test_a_resolution_is_repeated_for_five_minutes():
    outbox = Outbox()
    outbox.put(notice("a", resolved_at=1.0))
    drain(outbox)
    outbox.repeat_all(300.0)
    assert len(drain(outbox)) == 1
    outbox.repeat_all(302.0)
    assert drain(outbox) == []


def test_of_a_partition_that_has_left_only_unsent_resolutions_go_out_and_only_once():
    outbox = Outbox()
    for each in (notice("sent", resolved_at=1.0), notice("open"), notice("stays", partition=1)):
        outbox.put(each)
    drain(outbox)
    outbox.put(notice("new"))
    outbox.put(notice("unsent", resolved_at=1.0))
    outbox.release(0)
    for expected in ([b"unsent", b"stays"], [b"stays"]):
        outbox.repeat_all(2.0)
        assert [each.labels for each in drain(outbox)] == expected


def test_news_goes_before_repeats_and_failing_requests_starve_nothing():
    outbox, tried = Outbox(), set()
    for name in range(1000):
        outbox.put(notice(name))
    for _ in range(4):
        tried |= set(batch := outbox.take())
        assert len(batch) < 300
        outbox.repeat_all(0.0)
    assert len(tried) == 1000
    outbox.put(notice("new"))
    assert outbox.take()[0] == notice("new")


def test_it_stops_growing_while_nothing_is_delivered():
    outbox = Outbox()
    outbox.put(notice("open"))
    for name in range(110_000):
        outbox.put(notice(name))
        outbox.put(notice(name, resolved_at=1.0))
        if name % 35_000 == 0:
            outbox.repeat_all(1.0)
    outbox.repeat_all(1.0)
    assert len(outbox) == 100_001
    assert notice("open") in drain(outbox)
