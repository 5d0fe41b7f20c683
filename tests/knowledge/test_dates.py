"""Holidays, and mutes that have dates or recur by the month."""

from datetime import datetime

import numpy as np
import pytest
from vffm_worker.pipeline import Selector
from vffm_worker.pipeline.commands import Mute, Unmute

from tests.knowledge.plant import DAY, HOUR, MONDAY, Plant, clock, rows, traffic

TIMES = clock(40, 900)
GOOD_FRIDAY, EASTER_MONDAY = 32, 35
DAYS = (TIMES - MONDAY) // DAY


def with_easter(seed):
    is_holiday = np.isin(DAYS, (GOOD_FRIDAY, EASTER_MONDAY))
    return traffic(np.where(is_holiday, MONDAY + 6 * DAY + TIMES % DAY, TIMES), seed)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("holidays", ['"DE"', '["gb-eng"]', "[2026-04-03, 2026-04-06]"])
@pytest.mark.parametrize("sign", [1, -1], ids=["load", "idle time"])
def test_a_holiday_is_quiet_and_spoils_no_pattern(seed, holidays, sign):
    samples = rows(TIMES, 1000 + sign * with_easter(seed))
    plant = Plant(f"[alerts]\nholidays = {holidays}").take(samples)
    assert not [alert for alert in plant.fired if DAYS[alert["offset"]] >= 21]
    noon = (GOOD_FRIDAY + 7) * 96 + 48
    assert plant.column("normal")[noon] == pytest.approx(1000 + sign * 500, abs=20)


@pytest.mark.parametrize("seed", range(3))
def test_a_holiday_pages_unless_it_is_known_and_an_outage_on_it_always_does(seed):
    load, start = with_easter(seed), GOOD_FRIDAY * 96
    assert Plant().take(rows(TIMES, load)).paged_rows(start)
    load[start + 48 : start + 56] *= 0.2
    plant = Plant('[alerts]\nholidays = "DE"').take(rows(TIMES, load))
    assert plant.paged_rows(21 * 96) == [start + 48]


def muted(plant, *moments):
    plant.take(rows([MONDAY], [1.0]))
    seconds = (datetime.fromisoformat(each).timestamp() for each in moments)
    return [bool(plant.partition.muted([0], each)[0]) for each in seconds]


def test_a_mute_in_the_settings_has_local_dates_and_takes_in_its_last_day():
    plant = Plant(
        '[input]\ntimezone = "Europe/Berlin"\n'
        '[[alerts.mutes]]\nstreams = "m"\nstart = "2026-07-01 22:00"\nend = 2026-07-03'
    )
    edges = "2026-07-01T19:59Z", "2026-07-01T20:00Z", "2026-07-03T21:59Z", "2026-07-03T22:00Z"
    assert muted(plant, *edges) == [False, True, True, False]


@pytest.mark.parametrize(
    ("days", "inside", "outside"),
    [
        (
            '"last"',
            ["2028-02-29T23:00Z", "2028-03-01T01:00Z", "2026-12-31T22:00Z"],
            ["2028-02-28T23:00Z", "2028-03-01T23:00Z"],
        ),
        ("[-2, 15]", ["2026-04-29T23:00Z", "2026-04-15T23:00Z"], ["2026-04-30T23:00Z"]),
        ('[31, "sun"]', ["2026-03-31T23:00Z", "2026-04-05T23:00Z"], ["2026-04-30T23:00Z"]),
    ],
)
def test_a_window_recurs_by_the_month(days, inside, outside):
    plant = Plant(f'[[alerts.mutes]]\nstreams = "*"\ndays = {days}\nstart = "22:00"\nend = "2:00"')
    assert muted(plant, *inside, *outside) == [True] * len(inside) + [False] * len(outside)


def test_a_month_end_batch_never_pages():
    times = clock(365, 1800)
    date = times.astype("datetime64[s]").astype("datetime64[D]")
    is_last = (date + 1).astype("datetime64[M]") > date.astype("datetime64[M]")
    load = np.random.default_rng(0).normal(20, 1, len(times)) + 60 * is_last * (
        times % DAY >= 20 * HOUR
    )
    window = '[[alerts.mutes]]\nstreams = "*"\ndays = "last"\nstart = "20:00"\nend = "00:00"'
    assert len(Plant().take(rows(times, load)).pages) >= 10
    assert not Plant(window).take(rows(times, load)).pages


def test_mutes_that_are_given_ahead_cover_only_their_dates_and_survive_a_restart():
    plant = Plant()
    for day in (10, 20):
        plant.obey(Mute(Selector("m"), MONDAY + day * DAY, MONDAY + (day + 1) * DAY, True), MONDAY)
    plant.restart()
    days = "2026-03-03T12:00Z", "2026-03-12T12:00Z", "2026-03-17T12:00Z", "2026-03-22T12:00Z"
    assert muted(plant, *days) == [False, True, False, True]


@pytest.mark.parametrize("selector", [Selector(), Selector("m*"), Selector("m")])
@pytest.mark.parametrize("planned", [False, True])
def test_unmute_ends_what_has_begun_and_cancels_the_rest_only_if_asked(selector, planned):
    plant = Plant()
    for day in (10, 20):
        plant.obey(Mute(Selector("m*"), MONDAY + day * DAY, MONDAY + (day + 1) * DAY, True), MONDAY)
    plant.obey(Unmute(selector, MONDAY + 10.5 * DAY, planned), MONDAY + 10.5 * DAY)
    days = "2026-03-12T06:00Z", "2026-03-12T18:00Z", "2026-03-22T12:00Z"
    assert muted(plant, *days) == [True, False, not planned]


@pytest.mark.parametrize(("lengths", "expected"), [((3, 1), False), ((3, 1, 3), True)])
def test_a_mute_that_is_given_again_for_its_start_is_shortened_or_extended(lengths, expected):
    plant = Plant()
    for days in lengths:
        plant.obey(Mute(Selector("m"), MONDAY + DAY, MONDAY + (1 + days) * DAY, True), MONDAY)
    assert muted(plant, "2026-03-03T12:00Z", "2026-03-05T12:00Z") == [True, expected]
