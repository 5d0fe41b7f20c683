import subprocess
from collections import Counter

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families
from vffm_worker.formats.rejects import Reason, Reject, Skip
from vffm_worker.monitoring import catalogue
from vffm_worker.pipeline import Outcome

from deploy import manual_tables
from tests.monitoring.observed import AWKWARD_LABELS, AWKWARD_NAMES, Observed, pump
from tests.telemetry import published, telemetry
from tests.tools import require


def test_a_streams_gauges_agree_with_its_published_predictions():
    observed = Observed()
    pairs = pump(["a", "b"], 120)
    predictions = [p for p in published(observed.feed(pairs))[0] if p["stream"] == "b"]
    series = observed.scrape()

    ready = [i for i, p in enumerate(predictions) if p["status"] == "ready"]
    targets = np.array([p["target"] for p in predictions])
    errors = np.abs(targets[ready] - [predictions[i]["prediction"] for i in ready])
    naive = np.abs(targets[ready] - np.roll(targets, 1)[ready])
    for metric, field in [
        ("target",) * 2,
        ("prediction",) * 2,
        ("prediction_lower", "lower"),
        ("prediction_upper", "upper"),
        ("normal",) * 2,
    ]:
        assert series.get((f"vffm_{metric}", "b")) == predictions[-1][field]
    assert series["vffm_forgetting_factor", "b"] == predictions[-1]["lambda"]
    assert series["vffm_residual_sigma", "b"] == predictions[-1]["sigma"]
    assert series["vffm_error_mae", "b"] == pytest.approx(errors.mean())
    assert series["vffm_error_rmse", "b"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert series["vffm_error_ratio", "b"] == pytest.approx(errors.mean() / naive.mean())
    assert series["vffm_stream_samples_total", "b"] == 120
    assert 60 < series["vffm_effective_memory_samples", "b"] <= 120


@pytest.mark.filterwarnings("error")
def test_what_is_not_known_has_no_series():
    observed = Observed()
    observed.feed(pump(["young"], 5))
    observed.feed([("constant", sample | {"target": 5.0}) for _, sample in pump(["x"], 200)])
    series = observed.scrape()

    assert 0 < series["vffm_warmup_ratio", "young"] < 1
    assert ("vffm_error_mae", "young") not in series
    assert ("vffm_error_ratio", "constant") not in series
    assert series["vffm_streams", "warming"] == series["vffm_streams", "ready"] == 1
    assert np.isfinite(list(series.values())).all()


@pytest.mark.parametrize("phase", [0, 7, 19.9])
def test_a_dip_of_lambda_is_seen_by_every_scraper_for_a_minute(phase):
    observed = Observed()
    observed.now += phase
    observed.feed(pump(["a", "calm"], 300))
    predictions, _ = published(observed.feed(pump(["a"], 500, start=300, gain=-4)))
    lowest, last = min(p["lambda"] for p in predictions), predictions[-1]["lambda"]
    assert lowest < 0.98 < last

    for _ in range(4):
        observed.now += 15
        for series in (observed.scrape(), observed.scrape()):
            assert series["vffm_forgetting_factor_min", "a"] == lowest
            assert series["vffm_forgetting_factor_min", "calm"] > 0.98
            assert series["vffm_streams_by_forgetting_factor_bucket", "0.98"] == 1
    observed.now += 20
    assert observed.scrape()["vffm_forgetting_factor_min", "a"] == last


def test_a_new_stream_inherits_nothing_from_the_one_whose_slot_it_takes():
    observed = Observed()
    observed.feed(pump(["old"], 300) + pump(["old"], 30, start=300, gain=-4))
    assert observed.scrape()["vffm_forgetting_factor_min", "old"] < 0.98
    observed.drop("old")
    observed.feed(pump(["new"], 100))

    series = observed.scrape()
    assert series["vffm_forgetting_factor_min", "new"] > 0.98
    assert not [key for key in series if "old" in key]
    assert not any(value for key, value in series.items() if key[0] == "vffm_open_episodes")


def test_alerts_and_open_episodes_follow_the_alerts_topic():
    observed, pairs = Observed(), telemetry()
    counts, open_now, ever_open = Counter(), {}, set()
    for start in range(0, len(pairs), 60):
        for alert in observed.feed(pairs[start : start + 60]).alerts:
            counts["vffm_alerts_total", alert.kind, alert.severity, alert.state] += 1
            open_now[alert.episode] = alert.kind, alert.severity, alert.stream
            if alert.state == "resolved":
                del open_now[alert.episode]
        series = {key: value for key, value in observed.scrape().items() if value}
        assert {key: series[key] for key in series if key[0] == "vffm_alerts_total"} == counts
        expected = set(open_now.values())
        assert {key[2:] for key in series if key[0] == "vffm_stream_episode_open"} == expected
        totals = {key[1:]: series[key] for key in series if key[0] == "vffm_open_episodes"}
        assert totals == Counter(each[:2] for each in expected)
        ever_open |= expected
    assert len(ever_open) > 3


def test_a_restored_partition_brings_its_open_episodes():
    before, after = Observed(), Observed(partitions=0)
    (alert,) = before.feed(pump(["a"], 200) + pump(["a"], 1, start=200, lift=90)).alerts[-1:]
    after.monitor.running(4, before.partitions[0], 2)

    series = after.scrape()
    assert series["vffm_stream_episode_open", "a", "outlier", alert.severity, "a"] == 1
    assert series["vffm_damaged_state_records_total",] == 2
    assert series["vffm_samples_total",] == 0


def test_every_report_of_the_loop_is_counted():
    observed = Observed()
    monitor, pairs = observed.monitor, pump(["a"], 200) + pump(["a"], 3, start=7, lift=90)
    predictions, _ = published(observed.feed(pairs))
    reject = Reject(0, 0, None, b"{", Reason.MALFORMED, "broken")
    outcome = Outcome(rejects=[reject] * 2, evicted=3, unanswered=4, left_out=9, untargeted=10)
    monitor.committed(0, outcome, Counter({Skip.TOMBSTONE: 5}), 6)
    monitor.missed("retention", 7)
    monitor.lag(0, 8)
    monitor.restoring(1, 0.25)
    monitor.transaction(0.02, 0.2)
    monitor.transaction(0.02, None)
    monitor.aborted()
    observed.now += 9

    expected = {
        ("vffm_samples_total",): 203,
        ("vffm_outliers_total",): sum(p["outlier"] for p in predictions),
        ("vffm_dead_letters_total", "malformed"): 2,
        ("vffm_dead_letters_total", "too_large"): 0,
        ("vffm_evicted_streams_total",): 3,
        ("vffm_left_out_samples_total",): 9,
        ("vffm_untargeted_samples_total",): 10,
        ("vffm_unanswered_samples_total",): 4,
        ("vffm_skipped_records_total", "tombstone"): 5,
        ("vffm_forwarded_samples_total",): 6,
        ("vffm_missed_records_total", "retention"): 7,
        ("vffm_lag_records", "0"): 8,
        ("vffm_lag_age_seconds",): 9,
        ("vffm_restore_ratio", "0"): 1,
        ("vffm_restore_ratio", "1"): 0.25,
        ("vffm_commits_total",): 2,
        ("vffm_aborts_total",): 1,
        ("vffm_latency_seconds_sum",): 0.2,
        ("vffm_transaction_duration_seconds_sum",): 0.04,
    }
    series = observed.scrape()
    assert {key: series[key] for key in expected} == expected
    assert series["vffm_out_of_order_samples_total",] >= 1


@pytest.mark.parametrize("leave", [lambda m: m.released(1), lambda m: m.restoring(1, 0.0)])
def test_series_go_with_their_partition(leave):
    observed = Observed(partitions=2)
    observed.feed(pump(["stays"], 3), 0)
    observed.feed(pump(["goes"], 3), 1)
    observed.monitor.lag(1, 40)
    assert observed.shown() == {"stays", "goes"}
    leave(observed.monitor)

    assert observed.shown() == {"stays"}
    assert ("vffm_lag_records", "1") not in observed.scrape()
    assert observed.scrape()["vffm_samples_total",] == 6


def test_any_name_is_a_label_and_promtool_finds_no_fault():
    observed = Observed()
    observed.feed(pump(AWKWARD_NAMES, 200) + pump(AWKWARD_NAMES, 1, start=200, lift=90))
    assert observed.shown() == set(AWKWARD_LABELS)

    command = [require("promtool", "Debian's prometheus"), "check", "metrics"]
    result = subprocess.run(command, input=observed.monitor.scrape(), capture_output=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_scrape_has_exactly_the_catalogues_metrics():
    families = text_string_to_metric_families(Observed().monitor.scrape().decode())
    assert {(f.name, f.type) for f in families if not f.name.startswith("process_")} == {
        (metric.name.removesuffix("_total"), metric.type)
        for metric in catalogue.ALL
        if "alertmanager" not in metric.labels
    }


def test_the_manual_lists_the_catalogue_and_the_rules():
    page = manual_tables.PAGE.read_text("utf-8")
    assert page == manual_tables.updated_page(), "run `make monitoring`"
