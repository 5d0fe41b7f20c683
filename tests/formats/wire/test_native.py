"""vffm's own format. Each case is read alone, and among records of a usual shape."""

import json

import pytest
from vffm_worker.formats import limits
from vffm_worker.formats.rejects import Reason, Skip
from vffm_worker.formats.samples import NO_TIME, TARGET, Sample, Treatment
from vffm_worker.formats.wire import Decoder, InputSettings

from tests.formats.wire.records import (
    RECORD_TIME,
    SECONDS,
    TIME,
    batch,
    decode,
    only,
    python_calls,
    record,
    refusal,
    rows,
)

USUAL = {"timestamp": "2026-03-02T09:00:00Z", "features": {"rpm": 1480, "flow": 2.5}, "target": 41}


@pytest.fixture(params=[0, 20], ids=["alone", "in a batch"])
def company(request):
    return [USUAL] * request.param


def nested(depth):
    return b'{"target": 1, "note": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


def test_a_sample_has_every_field_of_its_record(company):
    features, value = {"rpm": 1480.0, "flow": 2.5}, json.dumps(USUAL).encode()
    expected = Sample("p17", 2, len(company), TIME, 41.0, features, key=b"p17", value=value)
    assert rows(decode(*company, USUAL))[-1] == expected


@pytest.mark.parametrize(
    ("change", "target", "features"),
    [
        ({"features": {"flow": 3, "rpm": 4}}, 41, {"rpm": 4, "flow": 3}),
        ({"features": {"rpm": None, "flow": "NaN"}}, 41, {"rpm": None, "flow": None}),
        ({"features": {"rpm": True, "flow": False}}, 41, {"rpm": 1, "flow": 0}),
        ({"features": {"rpm": 1}}, 41, {"rpm": 1}),
        ({"features": {"rpm": 1, "flow": 2, 'é"\n': 3}}, 41, {"rpm": 1, "flow": 2, 'é"\n': 3}),
        ({"features": [1, None, 3]}, 41, [1, None, 3]),
        ({"features": []}, 41, {}),
        ({"features": None}, 41, {}),
        ({"target": None}, None, {"rpm": 1480, "flow": 2.5}),
        ({"target": "NaN", "site": {"name": ["A"]}}, None, {"rpm": 1480, "flow": 2.5}),
    ],
)
def test_features_and_target_are_read_and_missing_is_never_zero(company, change, target, features):
    samples = rows(decode(USUAL | change, *company))
    assert (samples[0].target, samples[0].features) == (target, features)
    assert [sample.features for sample in samples[1:]] == [USUAL["features"]] * len(company)


@pytest.mark.parametrize(
    "value",
    [
        {"target": 1.5},
        {"features": [1.0, 2.0]},
        {"timestamp": SECONDS},
        {"features": {'a"b': 1.0}, "target": 2.0, "c\\d": 3},
        {"features": {"f0": 1.0, "target": 2.0}, "f0": "x", "f1": {"a": [1]}},
    ],
)
def test_a_batch_of_any_one_shape_is_read_like_its_single_records(value):
    alone = only(value)
    assert alone.features == value.get("features", {})
    for sample in rows(decode(*[value] * 20)):
        assert (sample.features, sample.target) == (alone.features, alone.target)
        assert sample.time == alone.time


@pytest.mark.parametrize("usual", [0, 500], ids=["evenly", "among usual ones"])
def test_mixed_shapes_are_read_like_single_records_and_order_makes_no_layout(usual):
    shapes = [{"a": 1, "b": 2, "c": 3}, {"c": 4, "a": 5, "b": 6}, {"a": 7}, [8, 9], None]
    shapes.append({"flow": 1, "rpm": 2})
    times = [SECONDS, SECONDS + 0.5, str(SECONDS), None, "2026-03-02T09:00:01Z"]
    values = [{"features": f, "timestamp": t, "target": 1} for f in shapes for t in times]
    decoded = decode(*[USUAL] * usual, *values)
    alone = [(sample.time, sample.features) for sample in map(only, values)]
    assert [(sample.time, sample.features) for sample in rows(decoded)[usual:]] == alone
    assert len(decoded.samples.layouts) == 5


@pytest.mark.parametrize(
    "usual", [USUAL, USUAL | {"site": {"hall": [1]}}, {"target": 1}, {"features": [1, 2]}]
)
def test_usual_records_need_no_python_of_their_own(usual):
    decoder, records = Decoder(InputSettings(), 1), batch([usual] * 2000)
    assert len(decoder.decode(records, 0).samples) == 2000
    few, many = (python_calls(decoder.decode, records * n, 0) for n in (1, 2))
    assert many - few < 20


@pytest.mark.parametrize(
    ("value", "reason", "detail"),
    [
        (b"", Reason.MALFORMED, "not JSON"),
        (b'{"target": 1', Reason.MALFORMED, "not JSON"),
        (b'{"features": {"\xff": 1}}', Reason.MALFORMED, "not JSON"),
        (b'{"features": {"\\udc00": 1}}', Reason.MALFORMED, "not JSON"),
        ({}, Reason.MALFORMED, "neither features nor target"),
        ({"fields": {"kw": 1}, "timestamp": SECONDS}, Reason.MALFORMED, "input.format"),
        ([USUAL], Reason.WRONG_TYPE, "object"),
        (USUAL | {"target": "41"}, Reason.WRONG_TYPE, "'target'"),
        (USUAL | {"target": True}, Reason.WRONG_TYPE, "'target'"),
        (USUAL | {"features": {"rpm": 1, "flow": [2]}}, Reason.WRONG_TYPE, "'features.flow'"),
        (USUAL | {"features": [1, "2"]}, Reason.WRONG_TYPE, "'features.1'"),
        (USUAL | {"features": 3}, Reason.WRONG_TYPE, "'features'"),
        (USUAL | {"id": {}}, Reason.WRONG_TYPE, "'id'"),
        (b'{"target": 1e999}', Reason.NOT_FINITE, "'target'"),
        (b'{"features": {"rpm": -1' + b"0" * 400 + b"}}", Reason.NOT_FINITE, "'features.rpm'"),
        (b'{"target": Infinity}', Reason.NOT_FINITE, "null"),
        (USUAL | {"target": "-Infinity"}, Reason.NOT_FINITE, "'target'"),
        (USUAL | {"timestamp": "yesterday"}, Reason.BAD_TIMESTAMP, "RFC 3339"),
        (USUAL | {"timestamp": "2026-03-02T09:00:00"}, Reason.BAD_TIMESTAMP, "input.timezone"),
        (USUAL | {"timestamp": 10**30}, Reason.BAD_TIMESTAMP, "9999"),
        (USUAL | {"timestamp": False}, Reason.BAD_TIMESTAMP, "RFC 3339"),
        (record({"target": 1}, timestamp=(1, 2**62)), Reason.BAD_TIMESTAMP, "9999"),
        (USUAL | {"features": {"": 1}}, Reason.FEATURE_SHAPE, "empty"),
        ({"features": [0] * (limits.FEATURES + 1)}, Reason.TOO_MANY_FEATURES, "128"),
        ({"features": {"é" * 129: 1}}, Reason.TOO_LARGE, "256 bytes"),
        (USUAL | {"id": "x" * 257}, Reason.TOO_LARGE, "the id"),
        (USUAL | {"note": "x" * limits.RECORD_BYTES}, Reason.TOO_LARGE, "bytes"),
        (nested(limits.NESTING + 1), Reason.TOO_LARGE, "nested"),
        (nested(400_000), Reason.TOO_LARGE, "nested"),
        (record(USUAL, None), Reason.NO_STREAM, "no key"),
        (record(USUAL, b""), Reason.NO_STREAM, "empty"),
        (record(USUAL, b"\xffp17"), Reason.NO_STREAM, "UTF-8"),
        (record(USUAL, b"k" * 1025), Reason.TOO_LARGE, "key"),
    ],
    ids=lambda case: str(case)[:24] if isinstance(case, str | bytes) else "",
)
def test_bad_input_is_a_dead_letter_that_costs_no_other_record(company, value, reason, detail):
    decoded = decode(*company, value, *company)
    [reject] = decoded.rejects
    assert (reject.reason, reject.partition, reject.offset) == (reason, 2, len(company))
    assert detail in reject.detail
    assert len(reject.detail) < 200
    assert [(s.time, s.features) for s in rows(decoded)] == [(TIME, USUAL["features"])] * (
        2 * len(company)
    )


def test_a_dead_letter_keeps_the_original_bytes():
    reject = refusal(b"\xff{")
    assert (reject.key, reject.value) == (b"p17", b"\xff{")


def test_input_at_each_limit_is_read():
    names = [f"{i:0{limits.FEATURE_NAME_BYTES}}" for i in range(limits.FEATURES)]
    value = {"features": dict.fromkeys(names, 1), "id": "x" * limits.SAMPLE_ID_BYTES}
    assert len(only(record(value, b"k" * limits.STREAM_NAME_BYTES)).features) == limits.FEATURES
    assert only(nested(limits.NESTING)).target == 1


def test_brackets_in_text_are_not_nesting():
    assert only({"target": 1, "note": '\\"' + "[" * 100}).target == 1


def test_a_byte_order_mark_is_passed_over():
    assert only(b'\xef\xbb\xbf{"target": 2}').target == 2


def test_a_tombstone_is_skipped_and_counted(company):
    decoded = decode(record(None, None), *company)
    assert (len(decoded.samples), decoded.rejects) == (len(company), [])
    assert decoded.skipped == {Skip.TOMBSTONE: 1}


def test_no_key_on_one_partition_is_the_default_stream():
    assert only(record(USUAL, None), partition_count=1).stream == "default"


def test_no_timestamp_takes_the_records_time(company):
    assert rows(decode({"target": 1}, *company))[0].time == RECORD_TIME
    assert rows(decode({"target": 1, "timestamp": 0}, *company))[0].time == 0
    assert rows(decode(record({"target": 1}, timestamp=(0, -1)), *company))[0].time == NO_TIME


def test_a_timezone_setting_reads_local_times(company):
    value = USUAL | {"timestamp": "2026-03-02T18:00:00"}
    assert {s.time for s in rows(decode(value, *company, timezone="Asia/Tokyo"))} == {TIME}


@pytest.mark.parametrize("ids", [["a", "b"], [7, 8], ["é", 7, None, ""]])
def test_ids_are_text(ids):
    samples = rows(decode(*[USUAL | {"id": each} for each in ids * 10]))
    expected = [Treatment(str(each)) if each else None for each in ids * 10]
    assert [sample.treatment for sample in samples] == expected


def test_counters_are_named_in_the_treatment(company):
    treatment = rows(decode(USUAL | {"id": "a"}, *company, counters="target,fl*"))[0].treatment
    assert treatment == Treatment("a", (TARGET, "flow"))


def test_an_empty_batch_gives_nothing():
    assert len(decode().samples) == 0
