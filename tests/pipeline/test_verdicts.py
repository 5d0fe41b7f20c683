"""An asset's verdict: what opens and ends it, and who pages."""

import numpy as np
import pytest
from msgspec.msgpack import decode, encode
from vffm_worker.formats.samples import Treatment
from vffm_worker.groups import GRACE, gathering
from vffm_worker.pipeline import Capacity
from vffm_worker.pipeline.commands import Accept, Import, Mute, Reset, Selector
from vffm_worker.pipeline.membership import verdict_name
from vffm_worker.pipeline.state import Snapshot

from tests.model.signals import wander
from tests.pipeline.assets import Home, noise, policy, rows, series, step_of
from tests.telemetry import START

pytestmark = pytest.mark.long

SEEDS = pytest.mark.parametrize("seed", range(3))
ALL = {"target": "*"}


def faulty(steps=900, streams=40, seed=0):
    """Three streams are far off from step 600 to 700, the last of them farthest."""
    values = noise(steps, streams, seed)
    values[600:700, 5:8] += [60, 90, 400]
    return values


def pages(home, seconds=60):
    """The step at which each of the verdicts' episodes became critical."""
    critical = [each for each in home.verdicts() if each["severity"] == "critical"]
    return sorted({each["episode"]: step_of(each, seconds) for each in critical[::-1]}.values())


def plant(steps, seed, streams=8):
    """Every sensor follows one load, which follows the day."""
    rng = np.random.default_rng(seed)
    load = 100 + 30 * np.sin(np.arange(steps) * 2 * np.pi / 288) + 3 * wander(rng, steps)
    return load[:, None] * np.arange(1, streams + 1) + rng.normal(0, 1, (steps, streams))


class TestWhatOpensIt:
    @SEEDS
    def test_a_few_streams_that_stay_far_off_are_one_page_that_names_them(self, seed):
        home = Home(policy()).take(series(faulty(seed=seed)))
        (paged,), (ended, how) = pages(home), home.told()[-1]
        assert (600 <= paged <= 612, 700 < ended < 790, how) == (True, True, "recovered")
        assert len({each["episode"] for each in home.verdicts()}) == 1
        page = next(each for each in home.verdicts() if each["severity"] == "critical")
        assert (page["kind"], page["stream"], page["asset"]) == ("asset", "web-3", "web-3")
        assert page["labels"] == {"instance": "web-3", "target": "*"}
        named = [each["stream"] for each in page["streams"]]
        assert named == [f"m{column},instance=web-3" for column in (7, 6, 5)]
        assert step_of({"timestamp": page["started_at"]}) == 600
        first = page["streams"][0]
        assert (first["target"], first["normal"]) == pytest.approx((500, 100), abs=8)
        assert page["summary"].startswith("web-3 has 3 of 40 signals away from normal since ")
        assert f", led by m7: {first['target']:.3g} where " in page["summary"]

    @SEEDS
    def test_so_are_many_that_jump_together(self, seed):
        values = noise(700, 40, seed)
        values[600:603, :30] += 14
        assert pages(Home(policy()).take(series(values))) == [600]

    @SEEDS
    @pytest.mark.parametrize("streams", [2, 10, 200])
    def test_noise_opens_nothing_however_many_streams_there_are(self, seed, streams):
        assert Home(policy()).take(series(noise(600, streams, seed))).told() == []

    @SEEDS
    def test_streams_that_always_move_together_count_for_no_more_than_one(self, seed):
        rng = np.random.default_rng(seed)
        values = noise(3000, 30, seed) / 10 + 5 * rng.standard_t(5, (3000, 1))
        assert len(pages(Home(policy()).take(series(values)))) <= 1

    def test_one_spike_among_many_streams_is_no_page(self):
        values = noise(700, 100)
        values[600, 3] = 1e6
        assert Home(policy()).take(series(values)).alerts == []

    @SEEDS
    def test_a_broken_relation_is_seen_though_every_sensor_is_in_its_range(self, seed):
        values = plant(2200, seed)
        values[2000:, 2] += 12
        home = Home(policy(ALL)).take(rows(values, seconds=300))
        paged = pages(home, 300)
        assert (len(paged), 2000 <= paged[0] < 2030) == (1, True)
        assert home.verdicts()[-1]["streams"][0]["stream"] == "pump/c2"

    @SEEDS
    def test_a_fault_of_all_is_not_explained_away_and_lasts_until_it_ends(self, seed):
        values, fault = plant(2500, seed), slice(2060, 2120)
        values[fault] *= 0.6
        told = Home(policy(ALL)).take(rows(values, seconds=300)).told(300)
        assert next(step for step, what in told if what == "critical") < 2072
        assert [(step > 2120, what) for step, what in told[-1:]] == [(True, "recovered")]
        assert [what for _, what in told].count("recovered") == 1

    @pytest.mark.parametrize("several", [False, True])
    def test_a_nightly_job_on_most_streams_is_learned(self, several):
        steps = np.arange(12 * 288)
        values = noise(len(steps), 12)
        values[(steps % 288 >= 24) & (steps % 288 < 32), :9] += 60
        home = Home(policy(ALL if several else None))
        home.take(rows(values, seconds=300) if several else series(values, seconds=300))
        assert [step for step, _ in home.told(300) if step > 8 * 288] == []

    def test_an_earlier_fault_does_not_mute_the_next(self):
        values = noise(4600, 20)
        for start in (1600, 2500, 3400, 4300):
            values[start : start + 100, 3:5] += 25
        assert [step // 100 for step in pages(Home(policy()).take(series(values)))] == [
            16,
            25,
            34,
            43,
        ]

    def test_nor_do_faults_that_take_up_an_eighth_of_the_time(self):
        values, starts = plant(5500, 0), range(2000, 5500, 500)
        for number, start in enumerate(starts):
            values[start : start + 60, number] += 25
        found = pages(Home(policy(ALL)).take(rows(values, seconds=300)), 300)
        assert [step // 100 * 100 for step in found] == list(starts)

    @pytest.mark.parametrize(("length", "within"), [(8, 15), (20, 50)])
    def test_a_short_fault_is_soon_over(self, length, within):
        values = noise(800, 20)
        values[600 : 600 + length, 3:9] += 60
        ended, how = Home(policy()).take(series(values)).told()[-1]
        assert (how, 0 < ended - 600 - length <= within) == ("recovered", True)

    def test_a_fault_that_comes_in_fits_is_one_page(self):
        values = noise(1400, 20)
        values[600:1200, 3:6] += 40 * (np.arange(600) % 60 < 30)[:, None]
        assert len(pages(Home(policy()).take(series(values)))) == 1

    def test_a_new_level_is_not_called_a_recovery(self):
        values = noise(1400, 20)
        values[600:, 3:6] += 60
        told = Home(policy(accept_after="2h")).take(series(values)).told()
        assert [what for _, what in told if what not in ("warning", "critical")] == ["adapted"]

    @pytest.mark.parametrize(("gone", "ending"), [(1, "recovered"), (10**4, "adapted")])
    def test_a_failed_scrape_is_no_new_level_but_an_end_is_no_recovery(self, gone, ending):
        values = noise(900, 20)
        values[600:700, 3:9] += 60
        values[650 : 650 + gone, 3:9] = np.nan
        stale = lambda step, k: Treatment(retired=True) if step == 650 and 3 <= k < 9 else None  # noqa: E731
        told = Home(policy()).take(series(values, treatment=stale)).told()
        assert [what for _, what in told if what not in ("warning", "critical")] == [ending]

    def test_a_total_that_has_stopped_counting_holds_no_page_open(self):
        values = noise(1200, 20)
        values[:, :3] = np.cumsum(np.where(np.arange(1200) // 20 == 30, 500, 1))[:, None]
        home = Home(policy()).take(series(values))
        assert pages(home)
        assert home.told()[-1][1] == "adapted"

    def test_a_slow_series_holds_its_page_open_between_its_samples(self):
        values = noise(60 * 260, 4)
        values[60 * 200 :, 0] += 400
        values[np.arange(len(values)) % 60 > 0, 0] = np.nan
        home = Home(policy()).take(series(values, seconds=15))
        assert len(pages(home, 15)) == 1
        assert home.verdicts()[-1]["state"] == "firing"


class TestWhoPages:
    def severities(self, home):
        worst = {}
        for each in home.alerts:
            worst[each["stream"]] = each["severity"]
        return {name.partition(",")[0]: severity for name, severity in worst.items()}

    def test_swept_streams_stay_warnings_each_with_its_own_incident(self):
        home = Home(policy()).take(series(faulty()))
        assert self.severities(home) == dict.fromkeys(["m5", "m6", "m7"], "warning") | {
            "web-3": "critical"
        }
        assert all(each["incident"] == each["episode"] for each in home.alerts)
        assert {each["asset"] for each in home.alerts} == {"web-3"}

    def test_nor_do_the_warnings_of_one_machine_chain(self):
        alerts = Home(policy(ALL)).take(rows(faulty(streams=10))).alerts
        assert len({each["incident"] for each in alerts}) >= 4
        assert all(each["incident"] == each["episode"] for each in alerts)

    @pytest.mark.parametrize(
        "settings",
        [
            {"given": {"format": "prometheus", "target": "m*,m6"}},
            {"overrides": [{"labels": {"target": "m6"}, "pages": True}]},
            {"overrides": [{"streams": "m6,instance=web-3", "min_deviation": 1}]},
            {"overrides": [{"labels": {"target": "m6"}, "silent_severity": "critical"}]},
        ],
        ids=["named in full", "marked", "named in an override", "made critical"],
    )
    def test_one_that_the_user_chose_pages_by_itself(self, settings):
        found = self.severities(Home(policy(**settings)).take(series(faulty())))
        assert (found["m5"], found["m6"], found["web-3"]) == ("warning", "critical", "critical")

    def test_when_all_that_are_away_have_paged_their_asset_only_warns(self):
        home = Home(policy(overrides=[{"streams": "*", "pages": True}])).take(series(faulty()))
        found = self.severities(home)
        assert found == dict.fromkeys(["m5", "m6", "m7"], "critical") | {"web-3": "warning"}

    def test_one_that_an_override_has_quietened_does_not_page_through_its_asset(self):
        values, quiet = noise(800, 5), {"labels": {"target": "m0"}, "min_duration": "3h"}
        values[600:660, 0] += 400
        assert pages(Home(policy()).take(series(values)))
        assert Home(policy(overrides=[quiet])).take(series(values)).alerts == []

    def test_a_severity_that_is_set_holds_for_a_hosts_series(self):
        values = noise(400, 5)
        values[300:, 2] = 100.0
        home = Home(policy(stuck_severity="critical")).take(series(values))
        assert ("m2,instance=web-3", "stuck", "critical") in home.story(
            "stream", "kind", "severity"
        )

    @pytest.mark.parametrize("asset", [[], ["job", "instance"]])
    def test_an_asset_that_the_settings_no_longer_form_is_withdrawn_and_not_missed(self, asset):
        home = Home(policy()).take(series(faulty(650)))
        home.restart(policy({"format": "prometheus", "asset": asset}))
        home.listen(1)
        home.listen(1000)
        assert [(each["kind"], each["resolution"]) for each in home.verdicts()[-1:]] == [
            ("asset", "withdrawn")
        ]

    def test_and_alone_is_not_paged_for_again_by_its_asset(self):
        values = noise(800, 3)
        values[600:, 1] += 400
        home = Home(policy({"format": "prometheus", "target": "m0,m1,m2"})).take(series(values))
        assert self.severities(home) == {"m1": "critical"}

    def test_a_hosts_only_series_still_pages_through_it(self):
        assert pages(Home(policy()).take(series(faulty()[:, 7:8]))) == [600]

    @pytest.mark.parametrize(("host", "given"), [("", {}), ("web-3", {"asset": []})])
    def test_a_series_with_no_asset_is_its_own(self, host, given):
        home = Home(policy({"format": "prometheus", **given})).take(series(faulty(), host))
        assert self.severities(home) == dict.fromkeys(["m5", "m6", "m7"], "critical")
        assert all(each["asset"] == each["stream"] for each in home.alerts)
        assert len(home.streams.slot_of) == 40

    def test_a_streams_own_rule_holds_for_its_share(self):
        assert Home(policy(direction="below")).take(series(faulty())).told() == []

    @pytest.mark.parametrize(
        ("given", "labels", "asset"),
        [
            ({"format": "telegraf", "target": "*"}, {"host": "a", "cpu": "0"}, "a"),
            ({"format": "vector"}, {"host": "a"}, "a"),
            ({"format": "otlp_json"}, {"host.name": "a", "service.name": "b"}, "a"),
            (
                {"format": "otlp_json"},
                {"service.name": "b", "service.instance.id": "1"},
                "service.instance.id=1,service.name=b",
            ),
            (
                {"format": "prometheus", "asset": "job,instance"},
                {"job": "j", "instance": "i"},
                "instance=i,job=j",
            ),
        ],
    )
    def test_each_format_has_its_idea_of_a_host(self, given, labels, asset):
        (sample,) = rows(noise(1, 2)) if "target" in given else series(noise(1, 1))
        sample.labels = tuple(sorted(labels.items()))
        home = Home(policy(given))
        home.process([sample])
        assert home.streams.asset_name(0) == asset


class TestSilence:
    def test_a_host_that_stops_is_one_episode_until_it_is_back(self):
        samples, now = series(noise(320, 20)), START + 300 * 60
        home = Home(policy())
        home.process(samples[:6000], now)
        home.listen(GRACE + 1, now=now)
        home.listen(700, now=now)
        assert home.story("stream", "kind", "state") == [("web-3", "silent", "firing")]
        home.take(samples[6000:])
        assert home.story("stream", "resolution")[1:] == [("web-3", "recovered")]

    def test_a_host_whose_series_are_all_muted_is_missed_only_afterwards(self):
        samples, now = series(noise(300, 20)), START + 300 * 60
        home = Home(policy())
        home.obey(Mute(Selector("m*"), now - 600, now + 3600), now - 600)
        home.process(samples, now)
        home.listen(GRACE + 1, now=now)
        home.listen(3500, now=now + 3500)
        assert home.alerts == []
        home.listen(900, now=now + 4400)
        assert home.story("stream", "kind") == [("web-3", "silent")]

    @pytest.mark.parametrize(("stopped", "paged"), [(30, 1), (10, 0)])
    def test_a_host_that_loses_most_of_its_series_says_so(self, stopped, paged):
        values = noise(600, 40)
        values[300:, :stopped] = np.nan
        home = Home(policy()).take(series(values))
        assert len(pages(home)) == paged
        assert not paged or "30 of its 40 signals have stopped" in home.verdicts()[0]["summary"]
        assert [each["resolution"] for each in home.verdicts()[-1:]] == ["adapted"] * paged

    def test_so_does_a_small_one_and_accepting_it_holds(self):
        values = noise(600, 5)
        values[300:, :4] = np.nan
        samples = series(values)
        home = Home(policy()).take(samples[:1520])
        home.obey(Accept(Selector("web-3")), now=START + 320 * 60)
        assert len(pages(home.take(samples[1520:]))) == 1

    def test_series_that_are_replaced_are_not_missed(self):
        values = noise(700, 90)
        values[300:, :40], values[:300, 50:] = np.nan, np.nan
        assert Home(policy()).take(series(values)).told() == []

    def test_nor_are_those_that_are_last_back_from_an_outage(self):
        values = noise(500, 30)
        values[300:400] = np.nan
        values[400:404, 3:] = np.nan
        assert Home(policy()).take(series(values, stagger=1.5)).told() == []

    def test_one_slow_series_does_not_hide_the_silence_of_all(self):
        values, now = noise(2001, 11), START + 2000 * 60
        values[np.arange(2001) % 20 > 0, 10] = np.nan
        home = Home(policy())
        home.process(series(values), now)
        home.listen(GRACE + 1, now=now)
        home.listen(800, now=now + 800)
        assert home.story("stream", "kind", "severity") == [("web-3", "silent", "critical")]

    def test_one_that_ends_on_purpose_is_not_missed(self):
        values = noise(301, 20)
        values[300] = np.nan
        stale = lambda step, _: Treatment(retired=True) if step == 300 else None  # noqa: E731
        home = Home(policy()).take(series(values, treatment=stale))
        home.listen(1000, now=START + 400 * 60)
        assert home.alerts == []

    def test_a_machines_dead_sensor_is_missed_while_the_others_go_on(self):
        values = noise(330, 4)
        values[300:, 2] = np.nan
        samples = rows(values)
        home = Home(policy(ALL))
        home.process(samples[:300], samples[299].time / 1e6)
        for sample in samples[300:]:
            home.process([sample], sample.time / 1e6)
            home.listen(60, now=sample.time / 1e6)
        assert home.story("stream", "kind") == [("pump/c2", "silent")]


class TestCommands:
    def test_a_mute_of_the_host_covers_its_series_and_its_verdict(self):
        samples, home = series(faulty()), Home(policy())
        home.take(samples[:20_000])
        assert home.obey(Mute(Selector("web-3"), START + 590 * 60, START + 720 * 60)) == 40
        assert home.take(samples[20_000:]).alerts == []

    def test_a_mute_does_not_call_a_fault_recovered(self):
        values = noise(900, 20)
        values[600:, 3:6] += 60
        samples = series(values)
        home = Home(policy()).take(samples[: 650 * 20])
        home.obey(Mute(Selector("m[345],*"), START + 650 * 60, START + 900 * 60))
        assert home.take(samples[650 * 20 :]).verdicts()[-1]["state"] == "firing"

    def test_accept_takes_all_its_levels_at_once(self):
        values = noise(1000, 20)
        values[600:, 3:6] += 60
        samples = series(values)
        home = Home(policy()).take(samples[: 650 * 20])
        assert home.obey(Accept(Selector("web-3")), now=START + 650 * 60) == 20
        before = len(home.alerts)
        assert [each["resolution"] for each in home.alerts[-4:]] == ["accepted"] * 4
        assert len(home.take(samples[650 * 20 :]).alerts) == before

    def test_a_reset_withdraws_it(self):
        home = Home(policy()).take(series(faulty(650)))
        assert home.obey(Reset(Selector("web-3"))) == 40
        assert (home.verdicts()[-1]["resolution"], home.streams.slot_of) == ("withdrawn", {})

    def test_an_imported_verdict_fires_again_while_its_fault_lasts(self):
        samples = series(faulty(690))
        source, home = Home(policy()).take(samples[: 650 * 40]), Home(policy())
        for slot in source.streams.at:
            home.obey(Import(decode(encode(source.streams.snapshot(slot)), type=Snapshot)))
        (alert,) = home.take(samples[650 * 40 :]).verdicts()
        assert (alert["severity"], step_of(alert), len(alert["streams"])) == ("critical", 669, 3)


class TestOrder:
    """Members of other partitions come early or late."""

    def expected(self, samples):
        home = Home(policy()).take(samples)
        assert pages(home)
        return home

    def same(self, home, expected):
        assert home.verdicts() == expected.verdicts()
        name = verdict_name("web-3")
        models = (each.streams.bank.dump(each.streams.slot_of[name]) for each in (home, expected))
        assert len(set(models)) == 1

    @SEEDS
    @pytest.mark.parametrize("stagger", [0, 2.5])
    def test_neither_skew_nor_batches_nor_restarts_change_a_verdict(self, seed, stagger):
        rng, values = np.random.default_rng(seed), faulty(800, 20, seed)
        values[300:, 12], values[:200, 13], values[np.arange(800) % 5 > 0, 14] = (np.nan,) * 3
        samples, home = series(values, stagger=stagger), Home(policy())
        home.take(samples[:200])
        lanes = [
            [s for s in samples[200:] if int(s.stream[1:].split(",")[0]) % 3 == k] for k in range(3)
        ]
        while lanes := [lane for lane in lanes if lane]:
            lane, count = lanes[rng.integers(len(lanes))], rng.choice([1, 7, 300, 900])
            home.process(lane[:count])
            del lane[:count]
            if rng.random() < 0.15:
                home.restart()
        home.listen(GRACE + 1)
        self.same(home, self.expected(samples))

    def test_nor_do_batches_where_samples_share_their_times(self):
        samples = rows(faulty(800, 10))
        for sample in samples:
            sample.time = (START + sample.offset // 3 * 180) * 10**6
        whole, home = Home(policy(ALL)).take(samples), Home(policy(ALL)).take(samples[:30])
        for start in range(30, 800, 7):
            home.process(samples[start : start + 7])
        home.listen(GRACE + 1)
        assert pages(whole)
        assert home.verdicts() == whole.verdicts()

    def test_a_round_waits_for_a_missing_member_but_only_for_the_grace(self):
        samples = series(faulty(640, 20))
        home = Home(policy()).take(samples[: 590 * 20])
        home.process([each for each in samples[590 * 20 :] if not each.stream.startswith("m0,")])
        home.listen(GRACE - 1)
        assert home.told() == []
        home.listen(2)
        assert pages(home)

    def test_one_that_is_later_still_counts_in_the_next_round(self):
        samples = series(faulty(660, 20))
        late = lambda each: each.stream[:3] in ("m5,", "m6,", "m7,")  # noqa: E731
        home = Home(policy()).take(samples[: 500 * 20])
        for step in range(500, 660):
            home.take([each for each in samples[step * 20 :][:20] if not late(each)])
            home.process([each for each in samples[step * 20 :][:20] if late(each)])
        assert len(pages(home)) == 1

    def test_one_wrong_timestamp_holds_nothing_up(self):
        samples = series(faulty(800, 20))
        samples[400 * 20].time = 4_000_000_000 * 10**6
        assert len(pages(Home(policy()).take(samples))) == 1

    def test_what_waits_is_bounded_and_is_judged_all_the_same(self):
        samples, home = series(faulty(800, 20)), Home(policy(), Capacity(bytes=2_000_000))
        for start in range(0, len(samples), 500):
            home.process(
                [s for s in samples[start:][:500] if start < 5000 or s.stream[:3] != "m0,"]
            )
            assert home.streams.groups.waiting <= 2500
        assert len(pages(home)) == 1

    def test_past_its_limit_an_asset_is_named_and_goes_on(self, monkeypatch):
        monkeypatch.setattr(gathering, "MOST_MEMBERS", 15)
        home = Home(policy())
        assert home.process(series(faulty(650, 20))).crowded == {"web-3"}
        home.listen(GRACE + 1)
        assert "3 of 15 signals" in home.verdicts()[0]["summary"]

    def test_a_group_that_has_long_gone_is_forgotten(self):
        home = Home(policy()).take(series(noise(50, 3)))
        assert home.streams.groups.names
        home.listen(2 * 86_400)
        home.restart()
        assert not home.streams.groups.names
