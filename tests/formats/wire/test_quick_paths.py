"""What is remembered of a series, and the quick readers, never change a result."""

import json
import random

import pytest
from vffm_worker.formats import limits
from vffm_worker.formats.wire import Decoder, InputSettings
from vffm_worker.formats.wire.memo import Memo, size_of
from vffm_worker.formats.wire.rows import RowMapping

from tests.formats.wire import producers as p
from tests.formats.wire.records import SECONDS, batch, record, rows
from tests.formats.wire.test_mutations import mutated_bytes

RECORDS = 500
PACKAGE = "vffm_worker.formats.wire"
QUICK_READERS = [
    "producers.telegraf._decode_usual",
    "producers.prometheus._decode_usual",
    "otlp.json._decode_usual",
]
ODD = [
    0,
    -0.0,
    1,
    True,
    False,
    1e-7,
    2**60,
    2**60 + 1,
    1e300,
    "",
    "Bad",
    "2.5",
    "NaN",
    "a,b=1",
    "é",
]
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


WRITERS = {
    "json": lambda rng: some_fields(rng) | {"unit": rng.choice("ab"), "ts": SECONDS},
    "telegraf": lambda rng: p.telegraf(tags={"unit": rng.choice("ab")}, **some_fields(rng)),
    "influx": lambda rng: line(rng) + (line(rng) if rng.random() < 0.1 else ""),
    "prometheus": prometheus,
    "otlp_json": otlp,
}
CASES = [(name, each) for name in ("json", "telegraf", "influx") for each in SETTINGS]
CASES += [("prometheus", {}), ("prometheus", {"target": "kw", "features": "*"}), ("otlp_json", {})]


def refuse(_):
    raise ValueError


@pytest.mark.parametrize(("name", "settings"), CASES, ids=str)
def test_the_quick_and_the_general_path_agree(name, settings, monkeypatch, seed=0):
    rng = random.Random(f"{name} {settings} {seed}")
    values = [record(WRITERS[name](rng)).value() for _ in range(RECORDS)]
    if name != "otlp_json":  # whose two readers differ in what they forgive in unused fields
        values = [mutated_bytes(each, rng) if rng.random() < 0.1 else each for each in values]
    records = batch(record(value, rng.choice([b"k1", b"k2"])) for value in values)

    def decode():
        decoded = Decoder(InputSettings(format=name, **settings), 3).decode(records, 0)
        return rows(decoded), [(r.offset, r.reason) for r in decoded.rejects], decoded.skipped

    quick = decode()
    for reader in QUICK_READERS:
        monkeypatch.setattr(f"{PACKAGE}.{reader}", refuse)
    monkeypatch.setattr(f"{PACKAGE}.producers.influx._flat", lambda line: None)
    monkeypatch.setattr(limits, "SERIES_CACHE_MB", 0)
    general = decode()
    for ours, theirs in zip(quick[0], general[0], strict=False):
        assert ours == theirs
    assert quick == general
    assert len(quick[0]) > RECORDS / 4 or settings == {"target": "gr*"}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("json", {"kw": 1.5, "rpm": 2, "grade": "A", "ts": "2026-03-02T09:00:00Z"}),
        ("telegraf", p.telegraf(kw=1.5, rpm=2, on=True, grade="A")),
        ("influx", f'pump,site=A\\ B kw=1.5,rpm=2i,on=true,grade="A" {SECONDS}000000000\n'),
    ],
)
@pytest.mark.parametrize("target", ["kw", "*"])
def test_a_series_is_mapped_only_once(name, value, target, monkeypatch):
    decoder = Decoder(InputSettings(format=name, target=target), 1)
    decoder.decode(batch([value]), 0)
    monkeypatch.setattr(RowMapping, "entry", pytest.fail)
    assert len(decoder.decode(batch([value] * 3), 0).samples) == 3


def test_a_full_memo_stays_bounded_keeps_most_of_a_round_and_forgets_in_the_end():
    memo = Memo(str.upper, 50_000)
    for generation in "ab":
        names = [f"{generation}{i}" for i in range(200)]
        for _ in range(6):
            assert [memo[name] for name in names] == [name.upper() for name in names]
            assert size_of(memo) <= 50_000
        assert len(memo.keys() & names) > 100
