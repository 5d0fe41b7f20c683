from collections import Counter

import pytest
from vffm_model import AlertRule
from vffm_worker.pipeline import Outcome, Policy, Selector

from tests.pipeline.stored_partition import StoredPartition
from tests.telemetry import rows, telemetry, undisturbed


@pytest.fixture(scope="module")
def alerts():
    return undisturbed(telemetry(steps=900))[1]


def test_each_episode_fires_before_it_resolves_and_every_id_is_unique(alerts):
    assert {alert["kind"] for alert in alerts} == {"outlier", "change", "stuck"}
    assert max(Counter(alert["id"] for alert in alerts).values()) == 1
    episodes = {}
    for alert in alerts:
        episodes.setdefault(alert["episode"], []).append(alert["state"])
    lives = {tuple(states) for states in episodes.values()}
    assert ("firing", "resolved") in lives
    assert lives <= {
        ("firing",),
        ("firing",) * 2,
        ("firing", "resolved"),
        ("firing", "firing", "resolved"),
    }


def test_an_alert_explains_itself():
    pairs = telemetry(streams=2, steps=900)[:1000:2]
    pairs[-1][1]["features"]["heat"] = 40.0
    pairs[-1][1]["target"] = -500.0
    predictions, alerts = undisturbed(pairs)
    alert = alerts[-1]
    assert (alert["kind"], alert["state"], alert["direction"]) == ("outlier", "firing", "below")
    for field in ("offset", "timestamp", "target", "prediction", "lower", "upper", "score"):
        assert alert[field] == predictions[-1][field]
    assert alert["causes"][0]["feature"] == "heat"
    assert alert["summary"].startswith("pump-0 reads -500, below the expected ")
    assert alert["summary"].endswith("; heat is unusual at 40.")


@pytest.mark.parametrize(("step", "direction"), [(6, "above"), (-6, "below")])
def test_a_change_has_the_direction_of_its_step(step, direction):
    pairs = telemetry(streams=20, steps=900)[: 20 * 400]
    for _, sample in pairs[20 * 300 :]:
        sample["target"] += step
    changes = [a for a in undisturbed(pairs)[1] if (a["kind"], a["state"]) == ("change", "firing")]
    assert len(changes) >= 15
    assert {alert["direction"] for alert in changes} == {direction}
    assert all(f"runs {direction} its old pattern" in alert["summary"] for alert in changes)


def test_a_pattern_changes_the_alerts_of_its_streams_alone_and_no_prediction():
    pairs = telemetry(streams=3)
    predictions, alerts = undisturbed(pairs)
    quiet = Policy(overrides=((Selector("*-1"), AlertRule(min_deviation=1e9)),))
    quiet_predictions, quiet_alerts = undisturbed(pairs, quiet)
    assert quiet_predictions == predictions
    assert quiet_alerts == [alert for alert in alerts if alert["stream"] != "pump-1"] != alerts


def test_dropping_a_stream_resolves_its_open_episodes():
    samples = rows(telemetry(streams=2, steps=900))[:600]
    samples[-1].target = 1e6
    stored = StoredPartition()
    stored.process(samples)
    fired = stored.alerts[-1]
    stored.restart()
    outcome = Outcome()
    stored.partition.drop(stored.streams.slot_of["pump-1"], "was reset", outcome, 0.0)
    stored.commit(outcome)
    assert (fired["episode"], "resolved") in [(a["episode"], a["state"]) for a in stored.alerts]
