"""Mapping records that hold a target and its features."""

import gzip
from functools import partial

import pytest
from vffm_worker.formats import limits
from vffm_worker.formats.rejects import Reason, Skip
from vffm_worker.formats.samples import TARGET, Treatment
from vffm_worker.formats.timestamps import microseconds

from tests.formats.wire import records
from tests.formats.wire.records import RECORD_TIME, SECONDS, TIME, record, rows, summary

decode, only, refusal = (
    partial(function, format="json", target="kw")
    for function in (records.decode, records.only, records.refusal)
)


def test_paths_reach_into_objects_arrays_and_keys_with_dots():
    value = {"m": {"kw": 4, "phases": [{"amps": 5}, {"amps": 6}]}, "res": {"host.name": "gw"}}
    sample = only(value, target="m.kw", features="m.phases.1.amps", stream="res.host.name")
    assert (sample.stream, sample.target, sample.features) == ("gw", 4, {"m.phases.1.amps": 6})


@pytest.mark.parametrize(
    ("given", "number"),
    [("41.7", 41.7), (" -1E3 ", -1000), (True, 1), ("false", 0), (7, 7), (None, None)]
    + [(missing, None) for missing in ("NaN", "nan", "", "null")],
)
def test_numbers_may_be_text_or_booleans(given, number):
    sample = only({"kw": given, "x": given}, features="x")
    assert (sample.target, sample.features) == (number, {"x": number})


@pytest.mark.parametrize(
    ("given", "reason"),
    [(bad, Reason.WRONG_TYPE) for bad in ("<5", "1,5", "1_000", "0x10", [1], {})]
    + [(bad, Reason.NOT_FINITE) for bad in ("+Inf", "1e999", 10**400)],
    ids=lambda case: str(case)[:12],
)
def test_a_target_that_is_no_finite_number_is_refused(given, reason):
    reject = refusal({"kw": given})
    assert (reject.reason, "'kw'" in reject.detail) == (reason, True)


def test_by_default_every_other_number_is_a_feature():
    value = {"kw": 1, "id": 9, "ts": SECONDS, "line": 3, "seq": 8, "mode": "eco", "gone": None}
    value |= {"on": True, "inlet": {"flow": "2.5"}}
    sample = only(value, stream="line", ignore="se*")
    assert (sample.stream, sample.time, sample.features) == (
        "3",
        TIME,
        {"on": 1, "inlet.flow": 2.5},
    )


def test_an_object_named_as_a_feature_gives_its_numbers_but_never_the_target():
    sample = only({"m": {"kw": 1, "a": [2, 3]}, "b": 4}, target="m.kw", features="m")
    assert sample.features == {"m.a.0": 2, "m.a.1": 3}


def test_an_empty_list_means_no_features():
    assert only({"kw": 1, "a": 2}, features=[]).features == {}


def test_too_many_numbers_are_refused():
    assert refusal({"kw": 1, "wave": [0] * 129}).reason == Reason.TOO_MANY_FEATURES


def test_a_misspelt_target_is_a_dead_letter_but_a_missing_one_is_predicted():
    assert refusal({"kW": 1}).detail == "there is no field 'kw'"
    assert only({"x": 1}, features="x").target is None
    assert only({"x": 1, "kind": "pump"}, where="kind=pump").target is None
    assert only({"m": None}, target="m.kw").target is None


def test_the_time_is_a_named_field_a_usual_field_or_the_records():
    assert only({"kw": 1, "at": SECONDS, "ts": 5}, time="at").time == TIME
    assert only({"kw": 1, "@timestamp": "2026-03-02T09:00:00Z"}).time == TIME
    assert only({"kw": 1}, time="at").time == RECORD_TIME
    assert only({"time": 0.25}, target="time").time == RECORD_TIME


def test_streams_named_by_several_fields_never_merge():
    pairs = [("x,b=y", "z"), ("x", "y,b=z"), ("x\\", "y"), ("x", "y"), ("é" * 500, "x" * 1000)]
    pairs.append(("é" * 500, "x" * 999 + "y"))
    decoded = decode(*({"kw": 1, "a": a, "b": b} for a, b in pairs), stream="b,a")
    assert len(set(decoded.samples.streams)) == len(pairs)
    assert decoded.samples.streams[3] == "a=x,b=y"
    assert max(len(name.encode()) for name in decoded.samples.streams) <= limits.STREAM_NAME_BYTES


@pytest.mark.parametrize("unit", [None, "", {"a": 1}])
def test_a_sample_that_does_not_name_its_stream_is_refused(unit):
    assert refusal({"kw": 1, "unit": unit}, stream="unit").reason == Reason.NO_STREAM


def test_a_stream_field_makes_the_key_irrelevant():
    assert only(record({"kw": 1, "unit": 17.0}, b"\xff"), stream="unit").stream == "17"


@pytest.mark.parametrize(
    ("where", "targets"),
    [
        ("kind=pump", [0, 2]),
        ("kind=fan|pu*", [0, 1, 2]),
        ("kind!=pump", [1, 3]),
        ("kind=pump,on=true", [0]),
        ("kind=", [3]),
        ("kind=p?mp", []),
    ],
)
def test_conditions_choose_records_and_the_rest_are_counted(where, targets):
    kinds = [{"kind": "pump", "on": True}, {"kind": "fan"}, {"kind": "pump"}, {}]
    decoded = decode(*({"kw": i} | kind for i, kind in enumerate(kinds)), where=where)
    assert decoded.samples.targets.tolist() == targets
    assert (decoded.rejects, decoded.skipped) == ([], {Skip.FILTERED: 4 - len(targets)})


def test_elements_of_an_array_take_what_they_lack_from_the_record():
    value = {"unit": "a", "air": 20, "rows": [{"kw": 1}, {"kw": 2, "unit": "b"}]}
    decoded = decode(value, each="rows", stream="unit", features="air")
    assert summary(decoded) == [("a", 1, {"air": 20}), ("b", 2, {"air": 20})]
    assert [(s.offset, s.part, s.value) for s in rows(decoded)] == [(0, 0, None), (0, 1, None)]


def test_bad_samples_do_not_cost_the_good_ones_of_their_record():
    value = b'[{"kw": 1}, {"kw": 1e999}, 7, {"kw": 4}]'
    decoded = decode(value)
    assert decoded.samples.targets.tolist() == [1, 4]
    [reject] = decoded.rejects
    assert reject.detail == "'kw' is infinite (2 of the record's 4 samples refused)"
    assert reject.value == value


def test_each_record_of_a_batch_is_named_by_its_own_key():
    keys = (b"a", b"\xff", b"b")
    decoded = decode(*(record([{"kw": 1}, {"kw": 2}], key) for key in keys))
    assert decoded.samples.streams == ["a", "a", "b", "b"]
    assert [(r.offset, r.reason) for r in decoded.rejects] == [(1, Reason.NO_STREAM)]


def test_a_compressed_value_is_refused_and_never_inflated():
    assert refusal(gzip.compress(b'{"kw": 1}')).reason == Reason.MALFORMED


def test_a_lone_sample_keeps_its_records_bytes():
    sample = only(b'{"kw": 1}')
    assert (sample.key, sample.value) == (b"p17", b'{"kw": 1}')


def test_a_record_with_too_many_samples_is_refused_whole():
    assert refusal([{"kw": 1}] * (limits.SAMPLES_IN_RECORD + 1)).reason == Reason.TOO_LARGE


def test_a_huge_array_is_refused_unless_the_features_are_listed():
    value = {"kw": 1, "rpm": 2, "wave": [0] * 20_000}
    assert "input.features" in refusal(value).detail
    assert only(value, features="rpm").features == {"rpm": 2}


def test_a_small_record_whose_rows_share_many_features_is_refused():
    shared = {f"f{i}": 1.5 for i in range(limits.FEATURES)}
    reject = refusal(shared | {"rows": [{"kw": 1}] * 4000}, each="rows", features=list(shared))
    assert reject.reason == Reason.TOO_LARGE


def test_counters_and_ids_become_treatments():
    sample = only({"kw": 1, "litres": 2, "rpm": 3, "job": 4}, counters="kw,litres", id="job")
    assert sample.treatment == Treatment("4", (TARGET, "litres"))
    assert sample.features == {"litres": 2, "rpm": 3}


def test_a_late_label_has_no_features_and_its_question_no_target():
    question, label = rows(
        decode({"job": "a", "x": 1}, {"job": "a", "kw": 2}, id="job", features="x")
    )
    assert (question.target, question.features, question.treatment.id) == (None, {"x": 1}, "a")
    assert (label.target, label.features, label.treatment.id) == (2, {}, "a")


@pytest.mark.parametrize("power", [0, 11, 14, 17, 20])
def test_a_whole_unix_time_is_read_as_in_any_other_input_at_each_change_of_unit(power):
    for time in (10**power - 1, 10**power):
        decoded = decode({"kw": 1, "ts": time}, format="json", target="kw")
        assert decoded.samples.times.tolist() == [microseconds(time)]
