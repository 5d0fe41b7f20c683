import pytest
from vffm_worker.pipeline import Outcome

from tests.monitoring.observed import Observed, pump

NAMES = [f"pump-{i}" for i in range(60)]
STEPS = 300
"""Enough for an outlier to be critical."""


@pytest.fixture
def crowded():
    """Twenty places, two of them for streams that alert, and sixty calm streams."""
    observed = Observed(max_streams=20)
    observed.feed(pump(NAMES, STEPS))
    observed.now += 100
    return observed


def spike(observed, names, lift=900):
    alerts = observed.feed(pump(names, 1, start=STEPS, lift=lift)).alerts
    assert {alert.stream for alert in alerts} == set(names)
    observed.now += 1


@pytest.mark.parametrize("cap", [0, 1, 2, 20, 59, 60, 61])
def test_series_are_capped_and_distributions_are_not(cap):
    observed = Observed(partitions=2, max_streams=cap)
    observed.feed(pump(NAMES[:25], STEPS), 0)
    observed.feed(pump(NAMES[25:], STEPS), 1)

    series = observed.scrape()
    assert len(observed.shown()) == series["vffm_exported_streams",] == min(cap, 60)
    assert series["vffm_streams_by_forgetting_factor_count",] == 60
    assert series["vffm_streams_by_error_ratio_bucket", "1.0"] == 60


def test_the_choice_depends_on_neither_arrival_nor_partitions(crowded):
    other = Observed(partitions=2, max_streams=20)
    other.feed(pump(NAMES[:30:-1], STEPS), 0)
    other.shown()
    other.feed(pump(NAMES[30::-1], STEPS), 1)
    other.now += 100
    assert other.shown() == crowded.shown()


def test_a_flood_of_new_keys_displaces_nothing(crowded):
    before = crowded.shown()
    crowded.feed(pump([f"request-{i}" for i in range(1000)], 1))
    assert crowded.shown() == before


def test_listed_streams_come_first_even_while_warming():
    observed = Observed(max_streams=5, streams=["boiler", "fan-?"])
    observed.feed(pump(NAMES, STEPS) + pump(["boiler", "boiler-2", "fan-1", "fan-2"], 1))
    assert observed.shown() - set(NAMES) == {"boiler", "fan-1", "fan-2"}


def test_an_episode_between_two_scrapes_earns_a_place_for_ten_minutes(crowded):
    before = crowded.shown()
    hidden = min(set(NAMES) - before)
    spike(crowded, [hidden])
    assert crowded.feed(pump([hidden], 80, start=STEPS + 1)).alerts[-1].state == "resolved"

    crowded.now += 15
    assert crowded.shown() - before == {hidden}
    crowded.now += 590
    assert crowded.shown() - before == {hidden}
    crowded.now += 15
    assert crowded.shown() == before


def test_a_storm_of_alerts_neither_passes_the_cap_nor_churns_series(crowded):
    before = crowded.shown()
    seen = set(before)
    for name in sorted(set(NAMES) - before):
        spike(crowded, [name])
        seen |= (shown := crowded.shown())
        assert len(shown) == 20
        assert len(shown & before) >= 18
    assert len(seen) == 22


def test_a_critical_episode_takes_the_place_of_a_warning(crowded):
    *quiet, loud = sorted(set(NAMES) - crowded.shown())[:3]
    partition = crowded.partitions[0]
    timers = partition.streams.hearing.timers
    crowded.feed(pump(sorted(set(NAMES) - set(quiet)), 1, start=STEPS))
    for slot in partition.streams.lookup(quiet):
        timers["quiet"][slot], timers["active"][slot] = 3600, 7200
    partition.listen(1, float("inf"), outcome := Outcome(), 0)
    assert {(a.stream, a.severity) for a in crowded.commit(outcome).alerts} == {
        (name, "warning") for name in quiet
    }
    assert crowded.shown() > set(quiet)

    crowded.feed(pump([loud], 5, start=STEPS + 1, lift=900))
    assert ("vffm_stream_episode_open", loud, "outlier", "critical", loud) in crowded.scrape()
    assert len(crowded.shown() & set(quiet)) == 1


def test_a_stream_that_leaves_gives_up_its_place(crowded):
    before = crowded.shown()
    hidden = min(set(NAMES) - before)
    spike(crowded, [hidden])
    assert hidden in crowded.shown()
    crowded.drop(hidden)
    assert crowded.shown() == before
