"""Announced work acts as a mute, and may bring a new level."""

import json
from datetime import UTC, datetime

import numpy as np
import pytest
from msgspec.structs import replace
from vffm_worker.formats.samples import Treatment
from vffm_worker.pipeline import Outcome
from vffm_worker.pipeline.commands import announce
from vffm_worker.settings.events import muting_of

from tests.knowledge.plant import DAY, MONDAY, Plant, clock, rows

TIMES = clock(9, 60)
DEPLOYS = range(6000, 12_000, 300)
SEVERAL = '[input]\ntarget = "*"'


def event(row, **more):
    start = datetime.fromtimestamp(TIMES[row], UTC).isoformat()
    return json.dumps({"streams": "m", "start": start, "for": "10m", "reason": "deploy"} | more)


def service(seed, *, new_levels):
    """A deploy upsets it for up to ten minutes, and may leave it up to a fifth higher or lower."""
    rng = np.random.default_rng(seed)
    day = 1 + 0.2 * np.sin(2 * np.pi * TIMES / DAY)
    levels = {"cpu": 35 * day, "memory": np.full(len(TIMES), 800.0), "latency": 50 * day}
    for level in levels.values():
        factor = np.ones(len(TIMES))
        for row in DEPLOYS:
            factor[row:] = rng.uniform(0.8, 1.2) if new_levels else 1
            factor[row : row + rng.integers(3, 11)] = rng.choice([0.1, 2.5])
        level *= factor * rng.normal(1, 0.02, len(TIMES))
    return levels


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("new_level", [False, True])
@pytest.mark.parametrize("several", [False, True], ids=["a stream", "an asset"])
def test_twenty_announced_deploys_page_nobody_and_a_pinned_cpu_does(seed, new_level, several):
    columns, last = service(seed, new_levels=new_level), DEPLOYS[-1] + 300
    columns["cpu"][last:] = 100
    samples = rows(TIMES, **columns) if several else rows(TIMES, columns["cpu"])
    toml = SEVERAL * several
    assert len(DEPLOYS) == 20 and len(Plant(toml).take(samples).paged_rows(DEPLOYS[0])) >= 3
    plant = Plant(toml).announce(*(event(row, new_level=new_level) for row in (*DEPLOYS, last)))
    plant.take(samples[: DEPLOYS[5] + 13]).restart()
    (page,) = plant.take(samples[DEPLOYS[5] + 13 :]).paged_rows(DEPLOYS[0])
    assert last + 10 <= page <= last + 15


@pytest.mark.parametrize(
    ("new_level", "factor", "pages"), [(False, 1.3, 1), (True, 1.3, 0), (True, 0.3, 1)]
)
def test_only_an_announced_and_likely_level_is_taken(new_level, factor, pages):
    load = np.random.default_rng(0).normal(50, 1, 3000)
    load[2000:] *= factor
    kept = np.r_[:2000, 2010:3000]  # it sends nothing while it is deployed
    plant = Plant().announce(event(2000, new_level=new_level)).take(rows(TIMES[kept], load[kept]))
    assert len(plant.pages) == pages and bool(plant.fired) == bool(pages)


def test_a_later_event_with_the_same_reason_ends_the_earlier_in_either_order():
    events = event(100, **{"for": "1h"}), event(110, **{"for": 0}), event(105, reason="backup")
    for order in (events, events[::-1]):
        plant = Plant().announce(*order).take(rows(TIMES[:1], [1.0]))
        muted = [plant.partition.muted([0], TIMES[row])[0] for row in (99, 100, 114, 115)]
        assert muted == [False, True, True, False]


def test_an_event_is_kept_until_a_backlog_has_passed_it():
    plant, much_later = Plant().announce(event(100)), MONDAY + 99 * DAY
    plant.process(rows(TIMES[:50], np.arange(50.0)), now=much_later)
    plant.listen(1, now=much_later)
    assert len(plant.partition.mutes) == 1
    plant.process(rows(TIMES[2000:2001], [1.0]), now=much_later)
    plant.listen(1, now=much_later)
    assert not plant.partition.mutes


def test_a_flood_of_events_is_refused_and_those_that_ended_make_room():
    plant, outcome = Plant(), Outcome()
    flood = [muting_of(event(0, reason=f"{n:0100}").encode(), None, None) for n in range(2000)]
    assert 1000 < announce(flood, plant.partition, outcome, MONDAY) < 2000
    assert announce(flood, plant.partition, outcome, MONDAY + 3600) == 0
    plant.commit(outcome)


def test_an_event_starts_when_it_was_sent():
    muting = muting_of(b'{"labels": {"service": "web"}, "for": 600}', 1000.0, None)
    assert (str(muting.selector), muting.since, muting.until) == ("* service=web", 1000, 1600)


@pytest.mark.parametrize("sent_at", [-0.001, 1000.0 * MONDAY], ids=["none", "in microseconds"])
def test_a_records_time_that_cannot_be_right_is_no_start(sent_at):
    with pytest.raises(ValueError, match="the record's own time is missing or wrong"):
        muting_of(b'{"streams": "a", "for": 600}', sent_at, None)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (b"deploy web", "Invalid JSON"),
        (b"\xff", "Invalid JSON"),
        (b'{"for": "10m"}', "needs streams or labels"),
        (b'{"streams": "a"}', 'either "for"'),
        (b'{"streams": "a", "for": "soon"}', "for: must be a duration"),
        (b'{"streams": "a", "for": "8d"}', "may last 7 days"),
        (b'{"streams": "a", "for": -5}', "for: Input should be greater"),
        (b'{"streams": "a", "for": "1m", "start": "noon"}', "start: 'noon' is not a date"),
        (b'{"streams": "a", "end": "1970-01-01T00:00Z"}', "must be after the start"),
        (b'{"streams": "a", "for": "1m", "newlevel": true}', "newlevel: Extra inputs"),
        (b'{"streams": "a", "for": "7d", "start": "9999-12-31"}', "not in the years 1900 to 2999"),
        (b"[" * 5000, "the limit is 4,096"),
    ],
)
def test_a_record_that_is_no_event_is_refused_with_its_cause(record, message):
    with pytest.raises(ValueError) as refusal:
        muting_of(record, 1000.0, None)
    assert message in str(refusal.value)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("several", [False, True], ids=["a stream", "an asset"])
def test_a_cpu_that_flickers_at_its_ceiling_is_no_new_level(seed, several):
    rng = np.random.default_rng(seed)
    cpu, memory = rng.normal(65, 3, 2200), rng.normal(800, 8, 2200)
    cpu[2000:] = 100 - np.abs(rng.normal(0, 0.2, 200))
    samples = rows(TIMES[:2200], cpu=cpu, memory=memory) if several else rows(TIMES[:2200], cpu)
    plant = Plant(SEVERAL * several).announce(event(2000, new_level=True)).take(samples)
    assert 2010 <= plant.paged_rows()[0] <= 2030


@pytest.mark.parametrize("noise", [0.5, 1, 2])
def test_a_count_that_repeats_itself_takes_its_new_level_unless_it_is_pinned(noise):
    def pages(seed, pinned):
        count = np.round(np.random.default_rng(seed).normal(60, noise, 1040))
        count[1000:] = 100 if pinned else count[1000:] + 20
        plant = Plant().announce(event(1000, new_level=True))
        return plant.take(rows(TIMES[:1040], count)).paged_rows(1000)

    assert sum(bool(pages(seed, pinned=False)) for seed in range(20)) <= 1
    assert all(pages(seed, pinned=True) for seed in range(5))


@pytest.mark.parametrize("lag", [5, 30])
def test_late_labels_show_the_new_level_when_they_come(lag):
    load, sent = np.random.default_rng(0).normal(100, 1, 1200), []
    load[1000:] += 25
    for n, each in enumerate(rows(TIMES[:1200], load)):
        sent.append(replace(each, target=np.nan, treatment=Treatment(str(n))))
        sent += [replace(each, target=load[n - lag], treatment=Treatment(str(n - lag)))] * (
            n >= lag
        )
    assert Plant().take(sent).pages
    assert not Plant().announce(event(1000, new_level=True)).take(sent).pages


@pytest.mark.parametrize("stray", [0, int(TIMES[900]) * 10**6], ids=["1970", "before the deploy"])
@pytest.mark.parametrize("features", [False, True])
def test_a_sample_out_of_order_does_not_excuse_a_later_fault(stray, features):
    load, other = np.random.default_rng(0).normal(100, 1, (2, 2100))
    load[1000:] += 10
    load[2000:] += 25
    samples = rows(TIMES[:2100], load, **{"other": other} if features else {})
    samples[1999] = replace(samples[1999], time=stray)
    plant = Plant().announce(event(1000, new_level=True)).take(samples)
    assert plant.paged_rows(1000) == [2000]
