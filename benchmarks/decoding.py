"""What it costs to turn a `confluent_kafka.Message` into `Samples`.

First for a usual sample in each format. Then for the costliest records that are known, at the limit
on a record's size and at a tenth of it; it fails if one of them passes a cap on time or memory.
"""

import argparse
import random
import time
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from confluent_kafka import Message
from vffm_worker.formats import limits
from vffm_worker.formats.wire import Decoder, InputSettings
from vffm_worker.garbage import collect_seldom

from benchmarks.speed.figures import Table, updated
from tests.formats.wire import producers
from tests.formats.wire.records import SECONDS, batch, record
from tests.formats.wire.schema_registry import AVRO_ID, SchemaRegistry

RECORDS = 5000
ROUNDS = 10
MOST_SECONDS, MOST_MEGABYTES = 4, 200
NAMES = ("rpm", "flow", "inlet", "outlet", "heat", "volts", "amps", "wear")
GRADES = ("diesel", "petrol", "kerosene")
_rng = random.Random(0)


def _numbers(prefix: str = "") -> dict[str, float]:
    return {prefix + name: round(_rng.gauss(100, 5), 4) for name in NAMES}


def _native(i: int, **changes: Any) -> dict[str, Any]:
    stamp = f"2026-03-02T09:00:{i % 60:02}.{i % 1000:03}Z"
    return {"timestamp": stamp, "features": _numbers(), "target": _rng.random()} | changes


def _shuffled(numbers: dict[str, float]) -> dict[str, float]:
    return dict(_rng.sample(list(numbers.items()), len(numbers)))


def _influx(i: int) -> str:
    fields = ",".join(f"{name}={value}" for name, value in _numbers().items())
    return f"pump,host=gw-3,unit=p{i % 1000} kw=41.7,{fields} {SECONDS + i}000000000"


def _otlp(encoding: str) -> Callable[[int], bytes]:
    points = [producers.point(41.7, 0, {"unit": f"p{unit}"}) for unit in range(10)]
    value = producers.otlp(encoding, producers.resource(producers.gauge("kw", *points)))
    return lambda _: value


def _cases(registry: SchemaRegistry) -> Iterator[tuple[str, dict[str, Any], Callable[[int], Any]]]:
    yield "vffm, RFC 3339 times", {}, _native
    yield "vffm, Unix times", {}, lambda i: _native(i, timestamp=SECONDS * 1000 + i)
    yield "vffm, 1% bad records", {}, lambda i: _native(i) if i % 100 else b'{"target": "'
    yield "vffm, 5 layouts", {}, lambda i: _native(i, features=_numbers(f"m{i % 5}_"))
    yield "vffm, no features", {}, lambda i: _native(i, features=None)

    def row(i: int) -> dict[str, Any]:
        return {"ts": (SECONDS + i) * 1000, "kw": 41.7, **_numbers()}

    def metric(i: int) -> dict[str, Any]:
        return producers.telegraf(at=i, tags={"unit": f"p{i % 1000}"}, kw=41.7, **_numbers())

    def nested(i: int) -> dict[str, Any]:
        numbers = list(_numbers().items())
        motor = dict(numbers[:3], phases=[value for _, value in numbers[3:6]])
        return {"ts": (SECONDS + i) * 1000, "kw": 41.7, "motor": motor, "air": dict(numbers[6:])}

    def with_null(i: int) -> dict[str, Any]:
        return row(i) | {_rng.choice(NAMES): None}

    def avro(schema_id: int, time: Any, number: Any) -> Callable[[int], bytes]:
        schema = producers.avro_record("Pump", ts=time, **dict.fromkeys(("kw", *NAMES), number))
        registry.add(f"schemas/ids/{schema_id}", schema)
        return lambda i: producers.framed(schema_id, producers.avro(schema, row(i)))

    kw = {"target": "kw"}
    json, connect = {"format": "json", **kw}, {"format": "connect", **kw}
    framed = {"format": "registry", "registry": {"url": registry.url}, **kw}
    yield "json", json, row
    yield "json, with a field of text", json, lambda i: row(i) | {"grade": _rng.choice(GRADES)}
    yield "json, with a null in any field", json, with_null
    yield "json, with an id", json | {"id": "lot"}, lambda i: row(i) | {"lot": f"A-{i}"}
    yield "json, nested", json, nested
    yield "json, with `each`", json | {"each": "rows"}, lambda i: {"rows": [row(i)]}
    yield "connect", connect, lambda i: producers.connect(row(i))
    stamp = {"type": "int64", "name": "org.apache.kafka.connect.data.Timestamp"}
    yield "connect, with a typed time", connect, lambda i: producers.connect(row(i), ts=stamp)
    yield "registry, Avro", framed, avro(AVRO_ID, "long", "double")
    millis = {"type": "long", "logicalType": "timestamp-millis"}
    yield (
        "registry, Avro with a typed time and optional fields",
        framed,
        avro(AVRO_ID + 100, millis, ["null", "double"]),
    )
    yield "telegraf", {"format": "telegraf", **kw}, metric
    yield "influx", {"format": "influx", **kw}, _influx
    yield "prometheus", {"format": "prometheus"}, lambda i: producers.prometheus("kw", i, unit="a")
    yield "vector", {"format": "vector"}, lambda i: producers.vector("kw", i, timestamp=SECONDS)
    for encoding in ("otlp_proto", "otlp_json"):
        yield encoding, {"format": encoding}, _otlp(encoding)


def _microseconds(decoder: Decoder, records: list[Message]) -> float:
    began = time.process_time()
    samples = decoder.decode(records, 0).samples
    return (time.process_time() - began) / len(samples) * 1e6


def _usual() -> Table:
    with SchemaRegistry() as registry:
        cases = {}
        for name, settings, value in _cases(registry):
            count = RECORDS // 10 if name.startswith("otlp") else RECORDS
            records = batch(record(value(i), b"p%d" % (i % 1000)) for i in range(count))
            cases[name] = Decoder(InputSettings(**settings), 1), records
        # Other load only ever adds time, so the cases take turns and the best turn counts.
        rounds = [[_microseconds(*case) for case in cases.values()] for _ in range(ROUNDS)]
    best = (f"{min(times):.1f}" for times in zip(*rounds, strict=True))
    return Table(("format", "µs for each sample"), list(zip(cases, best, strict=True)))


def _costly(size: int) -> Iterator[tuple[str, dict[str, Any], Any]]:
    """Records of a little under `size` bytes."""

    def filling(part: Callable[[int], str], separator: str = ",") -> str:
        return separator.join(map(part, range(int(0.9 * size) // (len(part(99_999)) + 1))))

    json, lines = {"format": "json", "target": "y"}, {"format": "influx", "target": "y"}
    named = json | {"stream": "s"}
    yield "A stream for each row", named, "[" + filling(lambda i: f'{{"s":{i},"y":1.0000}}') + "]"
    yield "A fault in each row", json, "[" + filling(lambda i: '{"y":"1,500000000"}') + "]"
    wave = ",".join(["null"] * 9000)
    yield "Long paths", json, "[" + filling(lambda i: f'{{"y":1,"{i:0240}":[{wave}]}}') + "]"
    rows = ",".join(['{"v":1}'] * (size // 25))
    long_form = json | {"each": "r", "tag": "t", "value": "v"}
    yield "A long name for every row", long_form, f'{{"t":"{"é" * (size // 4)}","r":[{rows}]}}'
    yield "A series for each line", lines, filling(lambda i: f"m,host={i} y=1 1772442", "\n")
    yield "A shape for each line", lines, filling(lambda i: f"m y=1,field{i}=1 1772442", "\n")
    deep = '{{"y":1,"f{:05}":[[[[1]]]]}}'.format
    yield "A nested shape for each row", json, "[" + filling(deep) + "]"
    yield "A line of many fields", lines, "m y=1," + filling(lambda i: f'f{i}="a"') + " 1"
    tags = {f"t{i}": "v" for i in range(size // 20)}
    yield "Many tags", {"format": "telegraf", "target": "y"}, producers.telegraf(tags=tags, y=1)

    otlp = {"format": "otlp_proto"}
    points = [{"attributes": producers.attributes({"n": str(i)})} for i in range(size // 70)]
    shared = producers.resource(
        producers.gauge("g", *points), labels={f"r{i}": "v" for i in range(50)}
    )
    yield "Many attributes for every point", otlp, producers.otlp("otlp_proto", shared)
    buckets = {"count": 1, "sum": 1, "positive": {"bucketCounts": [1] * limits.BUCKETS}}
    metric = producers.histogram("h", *[buckets] * (size // 600), kind="exponentialHistogram")
    yield (
        "Histograms of many buckets",
        otlp,
        producers.otlp("otlp_proto", producers.resource(metric)),
    )
    few = producers.resource(producers.gauge("g", *points[: size // 80]))
    yield "An attribute for each point", {"format": "otlp_json"}, producers.otlp("otlp_json", few)


def _seconds(settings: dict[str, Any], value: Any) -> float:
    decoder, records = Decoder(InputSettings(**settings), 1), batch([value])
    assert len(records[0].value() or b"") <= limits.RECORD_BYTES
    began = time.process_time()
    decoder.decode(records, 0)
    return time.process_time() - began


def _costliest() -> Table:
    rows = []
    pairs = zip(_costly(limits.RECORD_BYTES // 10), _costly(limits.RECORD_BYTES), strict=True)
    for (name, settings, tenth), (_, _, whole) in pairs:
        small, large = _seconds(settings, tenth), _seconds(settings, whole)
        tracemalloc.start()
        _seconds(settings, whole)
        megabytes = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        assert large < MOST_SECONDS and megabytes < MOST_MEGABYTES, (name, large, megabytes)
        rows.append((name, f"{1000 * small:.0f}", f"{1000 * large:.0f}", f"{megabytes:.0f}"))
    return Table(("record", "ms at 100 KB", "ms at 1 MB", "MB of memory at 1 MB"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.decoding", description=__doc__)
    parser.add_argument("--update", type=Path, metavar="PAGE", help="refresh this page's tables")
    page = parser.parse_args().update
    collect_seldom()
    tables = [_usual(), _costliest()]
    print(*tables, sep="\n\n")
    if page:
        page.write_text(updated(page.read_text(encoding="utf-8"), tables), encoding="utf-8")


if __name__ == "__main__":
    main()
