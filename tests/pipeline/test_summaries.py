"""A summary's words agree with its own numbers, and those are written as people write them."""

import json
import re

import numpy as np
import pytest
from google.protobuf import json_format
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
from vffm_worker.formats.wire import Decoder
from vffm_worker.pipeline import Outcome, Partition
from vffm_worker.pipeline.amounts import amount, side_by_side, unit_of

from tests.formats.wire.records import record as kafka_record
from tests.knowledge.plant import DAY, Plant, clock, rows, settings

TIMES = clock(12, 300)
NUMBER = r"(-?[\d,]*\.?\d+)"


def troubled(seed):
    """Of any size, with a pattern and uneven noise. Has spikes, steps, ramps and freezes."""
    rng = np.random.default_rng(seed)
    day = np.sin(np.pi * TIMES / DAY) ** 2
    values = rng.choice([0, 100]) + rng.choice([0, 30]) * day
    values += (1 + rng.choice([0, 3]) * day) * rng.standard_t(rng.choice([3, 30]), len(TIMES))
    for start in rng.integers(600, len(TIMES) - 300, 8):
        length, size = rng.choice([1, 4, 30, 250]), rng.choice([-1, 1]) * rng.uniform(5, 60)
        part, steps = values[start : start + length], np.arange(length)
        shapes = 1, steps / length, 1 - steps / length, np.cos(steps), 0
        part += size * shapes[kind := rng.integers(len(shapes))]
        part[:] = part[0] if kind == len(shapes) - 1 else part
    return values * 10.0 ** rng.integers(-6, 11)


def number(text):
    return float(text.replace(",", ""))


def test_the_words_agree_with_the_numbers():
    seen = set()
    for seed in range(40):
        values, plant = troubled(seed), Plant()
        for alert in plant.take(rows(TIMES, values)).alerts:
            text, row = alert["summary"], alert["offset"]
            gap, step = alert["target"] - alert["normal"], values[row] - values[row - 1]
            claims = {
                "has jumped": gap > 0 and step > 0,
                "has dropped": gap < 0 and step < 0,
                "above its": gap > 0,
                "below its": gap < 0,
                "frozen": step == 0,
                "moving again": len({*values[row - 6 : row + 1]}) > 1,
                "back at its normal": abs(gap) <= abs(alert["deviation"] or 0) / 2,
            }
            seen |= (said := {words for words in claims if words in text})
            assert all(claims[words] for words in said), (seed, alert)
            assert not re.search(r"\de[+-]\d", text), text
            if alert["resolution"] == "recovered":
                assert len({*values[row - 4 : row + 1]}) > 1, (seed, alert)
            if found := re.search(f"reads {NUMBER} where {NUMBER} is", text):
                target, normal = map(number, found.groups())
                assert target - normal == pytest.approx(gap, rel=0.1), text
                assert target == pytest.approx(alert["target"], rel=0.01), text
            if found := re.search(f"runs about {NUMBER}", text):
                assert 0.3 < number(found[1]) / abs(gap) < 3.3, text
    assert seen == claims.keys()


def test_a_jump_that_ends_within_a_change_is_not_near_its_normal():
    values = np.random.default_rng(0).normal(100, 1, 1300)
    values[1000:1200] += 20
    values[1100:1103] += 60
    ended = [
        a["summary"] for a in Plant().take(rows(TIMES[:1300], values)).alerts if a["resolution"]
    ]
    assert "but is still above its normal in another episode" in ended[0]
    assert "is back at its normal" in ended[1]


@pytest.mark.parametrize(
    ("field", "counters", "unit"), [("mem_bytes_total", [], "GB"), ("rx_bytes", ["rx_*"], "GB/s")]
)
def test_an_amount_is_for_each_second_only_if_it_is_a_counters(field, counters, unit):
    values = np.random.default_rng(0).normal(8e9, 1e8, 500)
    values[400:] *= 2
    values = np.cumsum(300 * values) if counters else values
    lines = (f"m {field}={v} {int(time)}000000000" for time, v in zip(TIMES, values, strict=False))
    records = [kafka_record(line.encode(), offset=n) for n, line in enumerate(lines)]
    toml = f'[input]\nformat = "influx"\ntarget = "*"\ncounters = {counters}'
    samples = Decoder(settings(toml).input, 1).decode(records, 0).samples
    fired = Plant(toml).take([*map(samples.row, range(len(samples)))]).fired
    assert {"outlier", "asset"} <= {alert["kind"] for alert in fired}
    assert all(alert["summary"].endswith(f" {unit} is normal.") for alert in fired)


def test_a_sensor_that_freezes_near_its_normal_has_not_recovered():
    values = np.random.default_rng(0).normal(50, 1, 1200)
    values[1000], values[1001:1100] = 80, 50.2
    ended = [a for a in Plant().take(rows(TIMES[:1200], values)).alerts if a["resolution"]]
    assert ended and all(alert["offset"] >= 1100 for alert in ended)


def test_an_inverter_that_is_dead_is_not_moving_again_at_night():
    sun = np.maximum(np.sin(2 * np.pi * (TIMES / DAY - 0.25)), 0)
    power = 100 * sun * np.random.default_rng(0).normal(1, 0.03, len(TIMES))
    power[8 * 288 : 10 * 288] = 0
    alerts = [a for a in Plant().take(rows(TIMES, power)).alerts if a["offset"] > 8 * 288]
    ended = [alert["offset"] for alert in alerts if alert["resolution"]]
    assert ended and min(ended) > 10 * 288


@pytest.mark.parametrize(
    ("stream", "value", "text"),
    [
        ("node_filesystem_avail_bytes,device=/dev/sda,mountpoint=/", 7.928e10, "79.3 GB"),
        ("host=a,job=b/node_network_receive_bytes_total,device=eth0", 1.5e6, "1.5 MB/s"),
        ("http_request_duration_seconds.p99,route=/a", 0.0421, "42.1 ms"),
        ("web/Latency_MS", 2500, "2.5 s"),
        ("web/latency_ms", 0, "0 ms"),
        ("turbine/wind_ms", 7.5, "7.5"),
        ("node_cpu_seconds_total,mode=idle", 0.93, "0.93"),
        ("queue,kind=big_bytes", 7.928e10, "79,300,000,000"),
        ("pump/heat_celsius", -3.25e-5, "-0.0000325 °C"),
        ("pump", 123456.7, "123,457"),
        ("pump", 1e100, "1e+100"),
    ],
)
def test_an_amount_has_the_unit_that_its_name_gives(stream, value, text):
    assert amount(value, unit_of(stream)) == text


def test_two_amounts_have_the_digits_that_tell_them_apart():
    assert side_by_side(7.92801e10, 7.92855e10, "By") == ("79.2801 GB", "79.2855 GB")


@pytest.mark.parametrize("form", ["otlp_json", "otlp_proto"])
@pytest.mark.parametrize(("kind", "unit"), [("gauge", "GB"), ("sum", "GB/s")])
def test_opentelemetrys_unit_is_used_and_is_no_label(form, kind, unit):
    values = np.random.default_rng(0).normal(8e9, 1e8, 300)
    values[-1] *= 2
    totals = {"isMonotonic": True, "aggregationTemporality": 2} if kind == "sum" else {}
    points = [
        {"timeUnixNano": str(int(time) * 10**9), "asDouble": value}
        for time, value in zip(TIMES, np.cumsum(300 * values) if totals else values, strict=False)
    ]
    metric = {"name": "system.memory", "unit": "By", kind: {"dataPoints": points} | totals}
    record = json.dumps({"resourceMetrics": [{"scopeMetrics": [{"metrics": [metric]}]}]})
    data = (
        json_format.Parse(record, MetricsData()).SerializeToString()
        if form == "otlp_proto"
        else record.encode()
    )
    given, outcome = settings(f'[input]\nformat = "{form}"'), Outcome()
    samples = Decoder(given.input, 1).decode([kafka_record(data)], 0).samples
    Partition(given.policy).process(samples, outcome)
    (alert,) = outcome.alerts
    assert re.search(rf"reads 1\d(\.\d)? {unit} where [78](\.\d+)? {unit} is", alert.summary)
    assert alert.labels == {"target": "system.memory"}
