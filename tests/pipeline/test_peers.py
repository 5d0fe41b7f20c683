"""Streams that should be alike: the odd one is found, and only that one."""

import re

import numpy as np
import pytest
from msgspec import msgpack
from vffm_worker.formats.samples import NO_TIME, Sample, Samples, Treatment
from vffm_worker.groups import gathering
from vffm_worker.pipeline import Outcome, Partition, Selector
from vffm_worker.pipeline.commands import Accept, Import, Mute, Reset
from vffm_worker.pipeline.state import Snapshot
from vffm_worker.settings import Settings

from tests.pipeline.assets import Home, step_of
from tests.telemetry import START

pytestmark = pytest.mark.long

ODD = Selector("api-3")


def policy(by="service", **alerts):
    alerts = {"min_silence": 10**6} | alerts
    return Settings(_env_file=None, peers={"by": by}, alerts=alerts).policy


def replicas(steps, members=12, seed=0, noise=0.03):
    """They share a load that swings, and differ by up to 1.5%."""
    rng = np.random.default_rng(seed)
    load = 500 + 300 * np.sin(np.arange(steps) / 150)
    return (
        load[:, None] * rng.uniform(0.985, 1.015, members) * rng.normal(1, noise, (steps, members))
    )


def samples(values, first=0, stagger=0.0, service="api"):
    """One for each value that is not NaN, a minute apart."""
    return [
        Sample(
            f"{service}-{k}",
            0,
            (first + step) * len(row) + k,
            round((START + 60 * (first + step) + stagger * k) * 1e6),
            value,
            labels=(("service", service),),
        )
        for step, row in enumerate(values.tolist())
        for k, value in enumerate(row)
        if value == value
    ]


def of_peers(home):
    return [each for each in home.alerts if each["kind"] == "peer"]


def story(home):
    return [(each["stream"], each["resolution"] or each["severity"]) for each in of_peers(home)]


def judged(values, chosen=None, **how):
    return Home(chosen or policy()).take(samples(values, **how))


def slow(steps=300, by=1.3):
    values = replicas(steps)
    values[:, 3] *= by
    return values


def test_one_that_was_always_slow_is_found_and_says_by_how_much():
    (alert,) = of_peers(judged(slow()))
    sentence = r"api-3 reads (\d+)% above its 11 peers, and has since 2 March, 09:\d\d UTC: (.+)"
    share, readings = re.fullmatch(sentence, alert["summary"]).groups()
    assert int(share) == pytest.approx(30, abs=4)
    assert readings == f"{alert['target']:.0f} where they read {alert['normal']:.0f}."
    assert alert["normal"] == pytest.approx(np.median(slow()[step_of(alert)]))
    assert (alert["direction"], alert["severity"]) == ("above", "warning")
    assert alert["labels"] == {"service": "api", "target": "target"}
    assert step_of(alert) < 40


@pytest.mark.parametrize("members", [4, 5, 12, 60])
@pytest.mark.parametrize("stagger", [0, 0.9])
def test_it_opens_for_the_odd_one_alone_and_ends_when_that_rejoins(members, stagger):
    for seed in range(3):
        values = replicas(900, members, seed)
        values[300:600, 2] *= 0.8
        values[450:] *= 2  # all of them
        home = judged(values, stagger=stagger * 60 / members)
        assert story(home) == [("api-2", "warning"), ("api-2", "recovered")]
        opened, ended = map(step_of, of_peers(home))
        assert 300 < opened < 345
        assert 600 < ended < 650


def test_a_large_gap_pages_and_one_that_doubles_is_told_again():
    values = slow(500, 1.15)
    values[200:, 3] *= 1.2
    values[350:, 3] *= 1.5
    assert story(judged(values))[::2] == [("api-3", "warning"), ("api-3", "critical")]


@pytest.mark.parametrize(
    "harmless",
    [
        lambda values: values * np.where(np.arange(12) == 3, 1.03, 1),
        lambda values: values * np.geomspace(0.7, 1.4, 12),
        lambda values: (
            values * (1 + 20 * (np.arange(600)[:, None] % 50 < 3) * (np.arange(12) == 3))
        ),
        lambda values: values * np.where(np.arange(12) < 6, 1, 2),
        lambda values: np.random.default_rng(0).poisson(values / 100).astype(float),
        lambda values: np.round(3 + 0.6 * np.sin(np.arange(600)[:, None] / 20 + np.arange(12))),
    ],
    ids=["a small gap", "all differ", "spikes", "two halves", "small counts", "rounding"],
)
def test_what_is_not_clearly_apart_is_quiet(harmless):
    assert not story(judged(harmless(replicas(600))))


def test_it_never_adapts_away():
    assert story(judged(slow(2500), policy(accept_after=600))) == [("api-3", "warning")]


@pytest.mark.parametrize("spell", [0.0, np.nan], ids=["idle", "only three report"])
def test_nothing_opens_or_recovers_meanwhile(spell):
    values = slow(700)
    values[200:500, 3] /= 1.3
    values[200:500, 2] *= 2
    if spell:
        values[200:500, [0, *range(4, 12)]] = spell
    else:
        values[200:500] *= 0.01
    assert story(judged(values)) == [("api-3", "warning")]


@pytest.mark.parametrize("level", [0, 500], ids=["errors", "load"])
def test_a_glitch_of_all_does_not_leave_the_group_idle(level):
    values = replicas(500) * level / 500
    values[50:62] = 1e9 if level else 5
    values[-40:, 3] += 1000
    assert story(judged(values)) == [("api-3", "critical")]


@pytest.mark.parametrize(("odd", "usual"), [(0, 1), (6, 3)])
def test_whole_numbers_that_differ_by_more_than_rounding_are_odd(odd, usual):
    values = np.tile(np.where(np.arange(6) == 3, odd, usual), (40, 1)).astype(float)
    values[::3, 0] += 1
    values[1::3, 1] += 1
    assert story(judged(values)) == [("api-3", "critical")]


@pytest.mark.parametrize(("by", "said"), [(0, "far below"), (0.5, "50% below"), (2, "100% above")])
def test_a_step_from_a_harmless_gap_is_told_once_with_its_size_and_time(by, said):
    values = np.full((150, 8), 500.5)
    values[:100, 3] *= 1.02
    values[100:, 3] *= by
    (alert,) = of_peers(judged(values))
    assert f"reads {said} its 7 peers, and has since 2 March, 10:40 UTC" in alert["summary"]
    assert alert["severity"] == "critical"


def test_one_that_changes_sides_says_so():
    values = slow(200)
    values[100:, 3] *= 0.75 / 1.3
    first, second = of_peers(judged(values))
    assert (first["direction"], second["direction"]) == ("above", "below")
    assert re.match(r"api-3 now reads 2\d% below", second["summary"])


def test_one_that_improves_but_stays_apart_has_not_recovered():
    values = slow(400, 1.1)
    values[:300, 3] *= 3
    assert story(judged(values)) == [("api-3", "critical")]


@pytest.mark.parametrize("by", [0.5, 1.3, 2])
def test_one_whose_gap_was_accepted_may_rejoin_its_peers(by):
    values = replicas(300)
    values[:200, 3] *= by
    home = judged(values[:100])
    home.obey(Accept(ODD))
    home.take(samples(values[100:], 100))
    assert story(home)[1:] == [("api-3", "accepted")]


def test_errors_where_the_others_have_none_are_odd_until_they_stop():
    values = np.zeros((400, 6))
    values[100:200, 1] = 4
    home = judged(values)
    assert story(home) == [("api-1", "critical"), ("api-1", "recovered")]
    assert "far above its 5 peers" in of_peers(home)[0]["summary"]


def test_members_come_and_go():
    values = slow(600)
    values[:200, 8:] = values[300:, :3] = np.nan
    values[400:, 10] *= 0.8
    assert story(judged(values)) == [("api-3", "warning"), ("api-10", "warning")]


def test_only_streams_of_one_target_that_share_the_labels_are_compared():
    labels = {"a": (("service", "a"),), "b": (("service", "b"),), "none": (("team", "x"),)}
    rows = [
        Sample(f"{g}-{k}", 0, n, (START + 60 * n) * 10**6, np.nan, features, labels=labels[g])
        for n in range(60)
        for g, level in {"a": 1, "b": 9, "none": 5}.items()
        for k in range(5)
        for features in [{"cpu": level * (2.0 if k == 0 else 1), "rate": 100.0 * level}]
    ]
    chosen = Settings(_env_file=None, peers={"by": "service"}, input={"target": "*"}).policy
    assert sorted(story(Home(chosen).take(rows))) == [
        ("a-0/cpu", "critical"),
        ("b-0/cpu", "critical"),
    ]


def test_a_file_without_times_is_compared_row_by_row():
    rows = samples(slow(100))
    for row in rows:
        row.time = NO_TIME
    assert story(Home(policy()).take(rows)) == [("api-3", "warning")]


@pytest.mark.parametrize(
    "override",
    [
        {"direction": "below"},
        {"min_relative_deviation": 0.5},
        {"min_deviation": 1000},
        {"min_duration": "1d"},
        {"sensitivity": 0.1},
    ],
)
def test_overrides_apply(override):
    assert not story(judged(slow(), policy(overrides=[{"streams": "api-3", **override}])))
    assert story(judged(slow(), policy(overrides=[{"streams": "api-4", **override}])))


def test_a_mute_holds_it_back_until_it_ends():
    home = Home(policy())
    home.obey(Mute(ODD, START, START + 6000), START)
    home.process(samples(slow()[:100]), START)
    home.process(samples(slow()[100:], 100), START + 6001)
    home.take([])
    assert list(map(step_of, of_peers(home))) == [100]


def test_an_accepted_gap_is_normal_from_then_on_and_survives_a_restart():
    values = slow(900)
    values[600:, 3] *= 1.3
    home = judged(values[:200])
    home.process(samples(values[200:220, :11], 200))  # these wait for the twelfth
    home.obey(Accept(ODD))
    home.restart()
    home.take(samples(values[220:600], 220))
    assert story(home) == [("api-3", "warning"), ("api-3", "accepted")]
    home.take(samples(values[600:], 600))
    assert story(home)[2:] == [("api-3", "warning")]


def test_it_fires_again_after_a_reset_or_an_import():
    values = slow(600)
    home = judged(values[:200])
    exported = home.state()["api-3"]
    home.obey(Reset(ODD))
    home.take(samples(values[200:400], 200))
    home.obey(Import(msgpack.decode(exported, type=Snapshot)))
    home.take(samples(values[400:], 400))
    assert [how for _, how in story(home)] == ["warning", "withdrawn"] * 2 + ["warning"]


def test_an_episode_that_its_group_has_forgotten_still_ends():
    home = judged(slow(200), policy(withdraw_after="never"))
    home.listen(2 * 86_400, now=1.0)
    assert not home.streams.groups.names
    home.take(samples(replicas(200), 200))
    assert story(home) == [("api-3", "warning"), ("api-3", "recovered")]


def test_it_is_withdrawn_when_the_settings_no_longer_name_peers():
    home = judged(slow())
    home.restart(policy(by=""))
    home.take(samples(slow(5), 300))
    assert story(home) == [("api-3", "warning"), ("api-3", "withdrawn")]


def test_a_stale_marker_takes_a_member_out_at_once():
    rows = samples(slow(100)[:, :4])
    for row in rows[-40::4]:
        row.target, row.treatment = np.nan, Treatment(retired=True)
    home = Home(policy()).take(rows[:200])
    home.process(rows[200:])
    assert not home.streams.groups.waiting


def test_batches_restarts_and_the_members_order_change_nothing():
    values = slow(400)
    values[150:300, 7] *= 0.6
    whole, rng = judged(values), np.random.default_rng(0)
    broken = judged(values[:20])
    for start in range(20, 400, 19):
        for k in rng.permutation(12):
            broken.process(
                [s for s in samples(values[start : start + 19], start) if s.stream == f"api-{k}"]
            )
        if start % 2:
            broken.snapshot_everything()
        broken.restart()
    assert of_peers(broken) == of_peers(whole)
    assert len(of_peers(whole)) > 2


def test_a_group_past_its_limit_is_named(monkeypatch):
    monkeypatch.setattr(gathering, "MOST_MEMBERS", 10)
    partition, outcome = Partition(policy()), Outcome()
    partition.process(Samples.of(samples(slow(20))), outcome)
    partition.gather(outcome.summaries[0], outcome)
    assert [name.split()[0] for name in outcome.crowded] == ["target,service=api"]
