"""What a decoder has seen before makes it quicker, and never changes a result."""

import json
import random
from math import inf, nan

import pytest
from msgspec.structs import replace
from vffm_worker.formats.wire import Decoder, InputSettings

from tests.formats.wire import producers as p
from tests.formats.wire.records import SECONDS, batch, python_calls, record, rows
from tests.formats.wire.test_mutations import mutated_bytes

pytestmark = pytest.mark.long

RECORDS = 300
ODD = [0, -0.0, 1, True, False, None, 1e-7, 2**60, 2**60 + 1, 1e300, [], [1], {"a": 1}]
ODD += ["", "Bad", "2.5", "NaN", "a,b=1", "é", "long " * 20, "1" * 70]
ODD_IN_LINES = ["1.5i", "3u", "t", "+1", "1_0", ".5", "1.", "null", "\t1", "1e3i", "9" * 19 + "i"]
SETTINGS = [
    {"target": "kw"},
    {"target": "kw", "features": "rpm,grade,unit", "counters": "kw"},
    {"target": "*", "ignore": "q"},
    {"target": "kw,absent", "features": [], "where": "q!=1"},
    {"target": "gr*"},
    {"target": "absent", "features": "rpm"},
    {"target": "kw", "stream": "q,unit", "good": "grade=A"},
    {"target": "kw", "id": "q", "time": "rpm"},
    {"target": "A", "tag": "grade", "value": "kw", "good": "q=0|1"},
    {"target": "*", "tag": "unit", "value": "rpm"},
]
NESTED_SETTINGS = [
    {"target": "m.kw"},
    {"target": "*", "time": "at.0"},
    {"target": "m.kw", "features": "m,amps.1", "ignore": "m.grade"},
    {"target": "m.kw", "features": "m", "good": "m.q!=1", "id": "unit"},
    {"target": "amps.01", "stream": "amps.00", "where": "m.q!=1"},
    {"target": "A", "tag": "m.grade", "value": "m.kw", "stream": "unit"},
]
STAMP = {"type": "int64", "name": "org.apache.kafka.connect.data.Timestamp"}


def some_fields(rng):
    fields = {"kw": rng.gauss(0, 9), "rpm": rng.randrange(9), "q": rng.randrange(3)}
    fields["grade"] = rng.choice("AB")
    if rng.random() < 0.3:
        fields[rng.choice(list(fields))] = rng.choice(ODD)
    return dict(rng.sample(list(fields.items()), rng.choice([4, 4, 4, 3])))


def line(rng):
    written = {
        name: f"{value}i" if type(value) is int else json.dumps(value, ensure_ascii=False)
        for name, value in some_fields(rng).items()
    }
    if rng.random() < 0.1:
        written[rng.choice(list(written))] = rng.choice(ODD_IN_LINES)
    fields = ",".join(map("=".join, written.items()))
    unit = rng.choice(["a", "b\\ c"])
    return f"pump,unit={unit} {fields} {SECONDS + rng.randrange(9)}000000000\n"


def prometheus(rng):
    value = rng.choice([rng.gauss(0, 9), *ODD, *ODD_IN_LINES, "+Inf", "inf", "nan", "1e308"])
    return p.prometheus(rng.choice(["kw", "a_total"]), value, rng.randrange(9), unit="a")


def otlp(rng):
    point = p.point(rng.choice([1.5, -7, None]), 3, {"u": rng.choice("ab")}, flags=rng.randrange(2))
    buckets = {"count": "3", "sum": 2.5, "explicitBounds": [1.0], "bucketCounts": ["2", "1"]}
    metrics = (
        p.gauge("g", point),
        p.total("t", point | {"startTimeUnixNano": "5000"}, temporality=rng.choice([1, 2])),
        p.histogram("h", p.point() | buckets, temporality=rng.choice([1, 2])),
    )
    return p.otlp("otlp_json", p.resource(*metrics, scope=rng.choice(["", "s"])))


def document(rng):
    return some_fields(rng) | {"unit": rng.choice("ab"), "ts": SECONDS + rng.randrange(9)}


def nested(rng):
    amps = [rng.randrange(2), rng.random(), 7][: rng.choice([2, 3])]
    row = {"m": some_fields(rng), "amps": amps, "unit": rng.choice("ab"), "at": [SECONDS]}
    if rng.random() < 0.2:
        row[rng.choice(["m", "m.kw", "m.q", "amps", "at", "unit"])] = rng.choice(ODD)
    return row


def connect(rng):
    text, decimal = p.connect_decimal(rng.randrange(3), 1)
    name = rng.choice(["kw", "q", "rpm", "cost"])
    seen = rng.choice([SECONDS, None])
    row = document(rng) | {name: text, "seen": seen}
    return p.connect(row, ts=STAMP, seen=STAMP, **{name: decimal})


WRITERS = {
    "json": ("json", document, SETTINGS),
    "array": ("json", lambda rng: [document(rng)], SETTINGS),
    "nested": ("json", nested, NESTED_SETTINGS),
    "nested array": ("json", lambda rng: [nested(rng)], NESTED_SETTINGS),
    "connect": ("connect", connect, SETTINGS),
    "telegraf": (
        "telegraf",
        lambda rng: p.telegraf(tags={"unit": rng.choice("ab")}, **some_fields(rng)),
        SETTINGS,
    ),
    "influx": ("influx", lambda r: line(r) + (line(r) if r.random() < 0.1 else ""), SETTINGS),
    "prometheus": ("prometheus", prometheus, [{}, {"target": "kw", "features": "*"}]),
    "otlp_json": ("otlp_json", otlp, [{}]),
}
CASES = [(writer, each) for writer, (_, _, settings) in WRITERS.items() for each in settings]


def unusual(value, name):
    """The same record, as its producer would not write it."""
    if name == "influx":
        return b"# a comment\n" + value
    if name in ("telegraf", "prometheus", "otlp_json") and value.startswith(b'{"'):
        return b'{"note": 1, ' + value[1:]
    return value


def outcome(decoded):
    samples = [replace(sample, value=None) for sample in rows(decoded)]
    return samples, [reject.reason for reject in decoded.rejects], decoded.skipped


@pytest.mark.parametrize(("writer", "settings"), CASES, ids=str)
def test_a_record_gives_a_used_decoder_what_it_gives_a_new_one(writer, settings, seed=0):
    name, write, _ = WRITERS[writer]
    rng = random.Random(f"{writer} {settings} {seed}")
    given = InputSettings(format=name, **settings)
    used, samples = Decoder(given, 3), 0
    for _ in range(RECORDS):
        value, key = record(write(rng)).value(), rng.choice([b"k1", b"k2"])
        # OTLP's two readers differ in what they forgive in unused fields.
        if rng.random() < 0.1 and name != "otlp_json":
            value = mutated_bytes(value, rng)
        expected = Decoder(given, 3).decode([record(unusual(value, name), key)], 0)
        assert outcome(used.decode([record(value, key)], 0)) == outcome(expected), value
        samples += len(expected.samples)
    assert samples > RECORDS / 5 or settings == {"target": "gr*"}


def avro_writer(registry):
    millis = {"type": "long", "logicalType": "timestamp-millis"}
    schema = p.avro_record("Pump", ts=millis, kw="double", rpm=["null", "double", "bytes"])
    registry.add("schemas/ids/5", schema)
    usual = {"ts": SECONDS * 1000, "kw": 1.5, "rpm": 2.0}
    return lambda **changes: p.framed(5, p.avro(schema, usual | changes))


def test_avro_that_json_cannot_say_is_not_taken_for_a_usual_row(registry):
    avro = avro_writer(registry)
    odd = [avro(rpm=nan), avro(rpm=b"2"), avro(rpm=None), avro(kw=nan), avro(rpm=inf), avro(ts=0)]
    settings = InputSettings(format="registry", target="kw", registry={"url": registry.url})
    used = Decoder(settings, 1)
    used.decode(batch([avro(), avro(rpm=None), avro()]), 0)
    for value in odd:
        records = batch([value])
        assert outcome(used.decode(records, 0)) == outcome(Decoder(settings, 1).decode(records, 0))


ROW = {"kw": 1.5, "rpm": 2, "ts": "2026-03-02T09:00:00Z"}


@pytest.mark.parametrize(
    ("settings", "value"),
    [
        ({"format": "json"}, ROW | {"grade": "A"}),
        ({"format": "json"}, ROW | {"rpm": None}),
        ({"format": "json"}, ROW | {"motor": {"amps": [61, 63]}}),
        ({"format": "json", "id": "lot", "stream": "unit"}, ROW | {"lot": "A-1", "unit": "p17"}),
        ({"format": "connect"}, p.connect(ROW)),
        ({"format": "connect"}, p.connect(ROW | {"ts": SECONDS * 1000}, ts=STAMP)),
        ({"format": "registry"}, None),
        ({"format": "telegraf"}, p.telegraf(kw=1.5, rpm=2, on=True, grade="A")),
        ({"format": "influx"}, f'pump,a=b\\ c kw=1.5,rpm=2i,on=true,grade="A" {SECONDS}000000000'),
    ],
    ids=str,
)
@pytest.mark.parametrize("target", ["kw", "*"])
def test_a_row_like_an_earlier_one_takes_little_python(settings, value, target, registry):
    given = InputSettings(target=target, registry={"url": registry.url}, **settings)
    decoder, records = Decoder(given, 1), batch([value or avro_writer(registry)()] * 100)
    assert len(decoder.decode(records, 0).samples) == 100
    assert python_calls(decoder.decode, records, 0) < 20 * 100  # a new row takes over 30
