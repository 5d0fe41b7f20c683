"""The same readings as each producer writes them. Each function gives endless rounds of records.

A round has one sample for each of 1,000 streams. Like the real producers, only vffm's own format
has keys, so the others pass through the repartition topic.
"""

from datetime import UTC, datetime
from itertools import islice

import msgspec
import numpy as np
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData

from benchmarks import load

STREAMS = 1000
TARGETS = 20
_PER_HOST = 50
_encode = msgspec.json.Encoder().encode
_TAGS = [{"host": f"gw-{n // _PER_HOST}", "unit": f"pump-{n}"} for n in range(STREAMS)]


def own():
    records = load.records(STREAMS)
    while True:
        yield list(islice(records, STREAMS))


def rows(**texts):
    """Flat JSON with a key. Each text field takes its next value every 100 samples."""
    keys = [tags["unit"].encode() for tags in _TAGS]
    for second, values in _rows():
        records = []
        for number, (key, row) in enumerate(zip(keys, values, strict=True)):
            turn = (second + number) // 100
            fields = dict(zip((*load.FEATURES, "power"), row, strict=True))
            fields |= {name: options[turn % len(options)] for name, options in texts.items()}
            records.append((key, _encode({"timestamp": second, **fields})))
        yield records


def line_protocol():
    fields = ",".join(f"{name}=%r" for name in (*load.FEATURES, "power"))
    lines = [f"pump,host={t['host']},unit={t['unit']} {fields} %d000000000\n" for t in _TAGS]
    for second, rows in _rows():
        pairs = zip(lines, rows, strict=True)
        yield [(None, (line % (*row, second)).encode()) for line, row in pairs]


def telegraf():
    def metric(tags, row, second):
        fields = dict(zip((*load.FEATURES, "power"), row, strict=True))
        return _encode({"fields": fields, "name": "pump", "tags": tags, "timestamp": second})

    for second, rows in _rows():
        yield [(None, metric(tags, row, second)) for tags, row in zip(_TAGS, rows, strict=True)]


def prometheus(name="pump_power_kw"):
    def sample(tags, value, time):
        labels = {"__name__": name, "instance": f"{tags['host']}:9100", "job": "plant"}
        labels["unit"] = tags["unit"]
        return _encode({"labels": labels, "name": name, "timestamp": time, "value": repr(value)})

    totals = np.zeros(STREAMS)
    for second, (_, targets) in enumerate(load.rounds(STREAMS), load.START):
        totals = (totals + targets).round(3)
        values = (totals if name.endswith("_total") else targets).tolist()
        time = datetime.fromtimestamp(second, UTC)
        yield [(None, sample(*each, time)) for each in zip(_TAGS, values, strict=True)]


def replicas():
    """Gauges of 10,000 series at 15 s, in services of 20 that share a load. One in 100 is slow."""
    rng, count = np.random.default_rng(0), 10 * STREAMS
    tags = [{"__name__": "latency", "job": f"s{n // 20}", "pod": f"p{n}"} for n in range(count)]
    own = np.where(np.arange(count) % 100, 1, 1.3)
    for step, (_, loads) in enumerate(load.rounds(count // 20)):
        values = (loads.repeat(20) * own * rng.normal(1, 0.03, count)).round(3).tolist()
        common = {
            "name": "latency",
            "timestamp": datetime.fromtimestamp(load.START + 15 * step, UTC),
        }
        pairs = zip(tags, values, strict=True)
        records = [(None, _encode({"labels": t, "value": repr(v), **common})) for t, v in pairs]
        yield from (records[at : at + STREAMS] for at in range(0, count, STREAMS))


def otlp():
    """A record for each host, with 10 gauges of 5 points each."""
    hosts, points = [MetricsData() for _ in range(STREAMS // _PER_HOST)], []
    for number, host in enumerate(hosts):
        resource = host.resource_metrics.add()
        for key, value in {"host.name": f"gw-{number}", "service.name": "plant"}.items():
            resource.resource.attributes.add(key=key, value={"string_value": value})
        scope = resource.scope_metrics.add(scope={"name": "plant.poller"})
        for metric in (scope.metrics.add(name=f"pump.reading{n}", unit="kW") for n in range(10)):
            for unit in range(_PER_HOST // 10):
                attribute = {"key": "unit", "value": {"string_value": f"pump-{unit}"}}
                points.append(metric.gauge.data_points.add(attributes=[attribute]))
    for second, (_, targets) in enumerate(load.rounds(STREAMS), load.START):
        for point, value in zip(points, targets.tolist(), strict=True):
            point.time_unix_nano, point.as_double = second * 10**9, value
        yield [(None, host.SerializeToString()) for host in hosts]


def machines(*, separately):
    """Machines of 20 sensors: a row for each, or for each sensor a row with the other 19."""
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(len(load.FEATURES), TARGETS))
    names = [f"sensor{n:02}" for n in range(TARGETS)]
    for second, (features, _) in enumerate(load.rounds(STREAMS // TARGETS), load.START):
        time, records = datetime.fromtimestamp(second, UTC), []
        sensors = features @ mixing + rng.normal(size=(len(features), TARGETS))
        for number, values in enumerate(sensors.round(3).tolist()):
            row = dict(zip(names, values, strict=True))
            if not separately:
                records.append((b"m%d" % number, _encode({"timestamp": time, "features": row})))
            for name in names if separately else ():
                others = {other: value for other, value in row.items() if other != name}
                sample = {"timestamp": time, "features": others, "target": row[name]}
                records.append((f"m{number}/{name}".encode(), _encode(sample)))
        yield records


def _rows():
    for second, (features, targets) in enumerate(load.rounds(STREAMS), load.START):
        yield second, np.column_stack([features, targets]).tolist()
