"""CPU time to decode a sample, from `confluent_kafka.Message` to `Samples`, in each format.

python -m benchmarks.decoding
"""

import gc
import random
import time
from collections.abc import Callable, Iterator
from typing import Any

from confluent_kafka import Message
from vffm_worker.formats.wire import Decoder, InputSettings

from tests.formats.wire import producers
from tests.formats.wire.records import SECONDS, batch, record
from tests.formats.wire.schema_registry import AVRO_ID, SchemaRegistry

RECORDS = 5000
ROUNDS = 10
NAMES = ("rpm", "flow", "inlet", "outlet", "heat", "volts", "amps", "wear")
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
    yield "vffm, arrays", {}, lambda i: _native(i, features=[*_numbers().values()])
    yield "vffm, shuffled names", {}, lambda i: _native(i, features=_shuffled(_numbers()))
    yield "vffm, 1% bad records", {}, lambda i: _native(i) if i % 100 else b'{"target": "'
    yield "vffm, 5 layouts", {}, lambda i: _native(i, features=_numbers(f"m{i % 5}_"))
    yield "vffm, with ids", {}, lambda i: _native(i, id=f"job-{i}")

    def row(i: int) -> dict[str, Any]:
        return {"ts": (SECONDS + i) * 1000, "kw": 41.7, **_numbers()}

    def metric(i: int) -> dict[str, Any]:
        return producers.telegraf(at=i, tags={"unit": f"p{i % 1000}"}, kw=41.7, **_numbers())

    schema = producers.avro_record("Pump", ts="long", **dict.fromkeys(("kw", *NAMES), "double"))
    registry.add(f"schemas/ids/{AVRO_ID}", schema)
    kw = {"target": "kw"}
    yield "json", {"format": "json", **kw}, row
    yield "connect", {"format": "connect", **kw}, lambda i: producers.connect(row(i))
    yield (
        "registry, Avro",
        {"format": "registry", "registry": {"url": registry.url}, **kw},
        lambda i: producers.framed(AVRO_ID, producers.avro(schema, row(i))),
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


def main() -> None:
    gc.set_threshold(200_000)  # as the worker does
    with SchemaRegistry() as registry:
        cases = {}
        for name, settings, value in _cases(registry):
            count = RECORDS // 10 if name.startswith("otlp") else RECORDS
            records = batch(record(value(i), b"p%d" % (i % 1000)) for i in range(count))
            cases[name] = Decoder(InputSettings(**settings), 1), records
        # Other load only ever adds time, so the cases take turns and the best turn counts.
        rounds = [[_microseconds(*case) for case in cases.values()] for _ in range(ROUNDS)]
    for name, times in zip(cases, zip(*rounds, strict=True), strict=True):
        print(f"{name:24}{min(times):6.1f} µs a sample")


if __name__ == "__main__":
    main()
