"""After a dismissal the like of an episode no longer pages. A clearly larger or longer one does."""

import numpy as np
import pytest
from msgspec.structs import replace
from vffm_worker.formats.samples import NO_TIME
from vffm_worker.pipeline import Outcome, Selector
from vffm_worker.pipeline.commands import Dismiss, Import
from vffm_worker.pipeline.episodes import Episodes

from tests.knowledge.plant import Plant, clock, rows
from tests.pipeline.test_commands import exported

pytestmark = pytest.mark.long

TIMES = clock(6, 60)
FIRST, SECOND, THIRD = 3000, 4700, 6900


def load(seed, *bumps):
    values = np.random.default_rng(seed).normal(100, 1, len(TIMES))
    for start, length, size in bumps:
        values[start : start + length] += size
    return values


def dismiss(plant, name=None, undo=False):
    count = plant.obey(Dismiss(Selector(), name or plant.pages[0]["episode"], undo))
    plant.restart()
    return count


def judged(samples, at, toml=""):
    plant = Plant(toml).take(samples[:at])
    assert len(plant.pages) == 1 and dismiss(plant) == 1
    return plant.take(samples[at:])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("length", [3, 40])
@pytest.mark.parametrize("when", [2, 600], ids=["while open", "the morning after"])
def test_a_repeat_is_quiet_and_one_three_times_the_size_pages(seed, length, when):
    values = load(seed, (FIRST, length, 20), (SECOND, length, 20), (THIRD, length, 60))
    assert len(Plant().take(rows(TIMES, values)).pages) == 3
    plant = judged(rows(TIMES, values), FIRST + when)
    assert plant.paged_rows() == [FIRST, THIRD]
    ends = [each["resolution"] for each in plant.alerts if each["episode"] == f"0-{FIRST}-outlier"]
    assert ends[-1] == ("dismissed" if when == 2 else "recovered")
    (repeat, *_) = [alert for alert in plant.fired if alert["offset"] >= SECOND]
    assert repeat["severity"] == "warning" and "dismissed" in repeat["summary"]


@pytest.mark.parametrize("timed", [True, False])
def test_one_that_lasts_clearly_longer_pages_then(timed):
    samples = rows(TIMES, load(0, (FIRST, 20, 20), (SECOND, 300, 20)))
    samples = samples if timed else [replace(each, time=NO_TIME) for each in samples]
    (row,) = judged(samples, FIRST + 600).paged_rows(SECOND)
    assert SECOND + 40 < row < SECOND + 80


@pytest.mark.parametrize("bump", [(SECOND, 20, -20), (SECOND + 10, 10, 40)], ids=["side", "growth"])
def test_the_other_side_pages_and_so_does_a_repeat_that_grows(bump):
    values = load(0, (FIRST, 20, 20), *[(SECOND, 20, 20)] * (bump[2] > 0), bump)
    assert {*judged(rows(TIMES, values), FIRST + 600).paged_rows(SECOND)} == {bump[0]}


def test_an_episode_that_goes_on_after_its_dismissal_is_unheard_until_it_grows():
    plant = judged(rows(TIMES, load(0, (FIRST, 2000, 20), (FIRST + 1500, 500, 40))), FIRST + 3)
    later = [alert for alert in plant.alerts if alert["offset"] > FIRST + 3]
    assert (later[0]["offset"], later[0]["severity"]) == (FIRST + 1500, "critical")
    assert not plant.stream("m").episodes
    assert len({alert["id"] for alert in plant.alerts}) == len(plant.alerts)


def test_a_dismissal_is_for_its_stream_alone_and_can_be_undone():
    values = load(0, (FIRST, 10, 20), (SECOND, 10, 20), (THIRD, 10, 20))
    plant = Plant().take(rows(TIMES, values)[:4000])
    assert (dismiss(plant, "0-1-outlier"), dismiss(plant, undo=True)) == (0, 0)
    assert dismiss(plant, plant.pages[0]["id"]) == 1
    plant.take(rows(TIMES, values)[4000:6000])
    assert dismiss(plant, undo=True) == 1
    assert plant.take(rows(TIMES, values)[6000:]).paged_rows() == [FIRST, THIRD]
    plant.alerts.clear()
    assert plant.take(rows(TIMES, values, name="other")).paged_rows() == [FIRST, SECOND, THIRD]


def test_what_still_lasts_fires_again_when_its_dismissal_is_undone():
    samples = rows(TIMES, load(0, (FIRST, 500, 20)))
    plant = judged(samples[: FIRST + 100], FIRST + 50)
    dismiss(plant, undo=True)
    assert plant.take(samples[FIRST + 100 :]).paged_rows() == [FIRST, FIRST + 119]


def test_a_dismissal_moves_with_an_export():
    samples = rows(TIMES, load(0, (FIRST, 10, 20), (SECOND, 10, 20)))
    elsewhere = Plant()
    elsewhere.obey(Import(exported(judged(samples[:4000], 3900), "m")))
    assert elsewhere.take(samples[4000:]).fired and not elsewhere.pages


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("when", [5, 600], ids=["while open", "the morning after"])
@pytest.mark.parametrize("other", ["larger", "elsewhere"])
def test_an_incident_of_an_asset(seed, when, other):
    repeats = (FIRST, 20, 20), (SECOND, 20, 20)
    third = {"larger": ("ab", 60), "elsewhere": ("cd", 20)}[other]
    columns = {
        name: load([seed, n], *repeats * (name in "ab"), (THIRD, 20, third[1] * (name in third[0])))
        for n, name in enumerate("abcdef")
    }
    samples, toml = rows(TIMES, **columns), '[input]\ntarget = "*"'
    assert len(Plant(toml).take(samples).pages) == 3
    plant = Plant(toml).take(samples[: FIRST + when])
    assert dismiss(plant, plant.pages[0]["incident"]) >= 1
    rows_paged = plant.take(samples[FIRST + when :]).paged_rows(FIRST + when)
    assert len(rows_paged) == 1 and THIRD <= rows_paged[0] < THIRD + 5


def test_a_dismissed_silence_lets_one_of_twice_its_length_pass():
    samples = rows(TIMES, load(0))
    plant = Plant('[alerts]\nsilent_severity = "critical"').take(samples[:1000])
    plant.listen(1800, now=float(TIMES[1030]))
    dismiss(plant.take(samples[1030:2000]))
    plant.listen(3000, now=float(TIMES[2050]))
    assert len(plant.pages) == 1
    plant.listen(1200, now=float(TIMES[2070]))
    assert len(plant.pages) == 2


def test_a_limit_that_is_passed_further_than_was_dismissed_pages():
    values = load(0, (FIRST, 3, 30), (SECOND, 3, 30), (THIRD, 3, 60))
    toml = "[alerts]\nlimit_above = 120\nlimit_within = 0\nmin_deviation = 1000"
    assert judged(rows(TIMES, values), FIRST + 600, toml).paged_rows() == [FIRST, THIRD]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("start", [FIRST, SECOND], ids=["dismissed", "excused"])
def test_a_quiet_episode_that_swings_to_the_other_side_pages(seed, start):
    bumps = [(FIRST, 40, 20)] * (start != FIRST), [(start, 5, 20), (start + 5, 30, -20)]
    at = FIRST + (3 if start == FIRST else 600)
    plant = judged(rows(TIMES, load(seed, *bumps[0], *bumps[1])), at)
    assert plant.paged_rows(at) == [start + 5]
    assert plant.pages[-1]["direction"] == "below" and "is below" in plant.pages[-1]["summary"]


@pytest.mark.parametrize("left", ["", "limit_below = 0"])
def test_a_dismissed_limit_that_the_settings_drop_does_not_page(left):
    samples, toml = rows(TIMES, load(0, (FIRST, 300, 30))), "[alerts]\nmin_deviation = 1000\n"
    plant = judged(samples[: FIRST + 10], FIRST + 5, toml + "limit_above = 120\nlimit_within = 0")
    plant.restart(Plant(toml + left).policy)
    assert plant.take(samples[FIRST + 10 :]).paged_rows() == [FIRST]


def test_a_dismissed_episode_still_ends_after_an_upgrade():
    samples = rows(TIMES, load(0, (FIRST, 20, 20)))
    plant = judged(samples[: FIRST + 22], FIRST + 15)
    Episodes(plant.streams, Outcome()).take_up_published()
    (past,) = plant.take(samples[FIRST + 22 :]).stream("m").alerting.precedents
    assert not past.lasts
