"""Several targets, labels, modes, status words and long form, in each format of rows."""

import json

import pytest
from vffm_worker.formats import limits
from vffm_worker.formats.rejects import Reason, Skip
from vffm_worker.formats.samples import TARGET, Treatment

from tests.formats.wire import producers as p
from tests.formats.wire.records import (
    SECONDS,
    decode,
    learned,
    only,
    record,
    refusal,
    rows,
    summary,
)


def _line(fields):
    written = ",".join(f"{name}={json.dumps(value)}" for name, value in fields.items())
    return f"pump,unit=p17 {written} {SECONDS}000000000"


WRITERS = {
    "vffm": lambda fields: {"features": fields, "labels": {"unit": "p17"}},
    "json": lambda fields: fields | {"unit": "p17"},
    "connect": lambda fields: p.connect(fields | {"unit": "p17"}),
    "telegraf": lambda fields: p.telegraf(**fields),
    "influx": _line,
}


@pytest.fixture(params=WRITERS)
def read(request):
    """The sample that some fields give, which must be the same when they come again."""

    def read(fields, **settings):
        naming = {} if request.param == "vffm" else {"stream": "unit"}
        value = WRITERS[request.param](fields)
        first, again = rows(decode(value, value, format=request.param, **naming, **settings))
        again.offset = 0
        assert first == again
        assert (first.stream, first.labels) == ("p17", (("unit", "p17"),))
        return first

    return read


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({"target": "*"}, "air kw rpm t1 t2"),
        ({"target": "kw,rpm"}, "air kw rpm t1 t2"),
        ({"target": "kw,t*", "features": "air"}, "air kw t1 t2"),
        ({"target": "kw,t*", "features": [], "ignore": "t2,kw"}, "kw t1"),
    ],
)
def test_several_targets_stand_among_the_features(read, settings, names):
    fields = {"kw": 1, "rpm": 2, "t1": 3, "t2": 4, "air": 5}
    sample = read(fields, **settings)
    assert (sample.target, sample.features) == (None, {n: fields[n] for n in names.split()})


def test_counters_among_several_targets_go_by_their_names(read):
    assert read({"kwh": 1, "rpm": 2}, target="*", counters="kwh").treatment.counters == ("kwh",)
    assert read({"kwh": 1, "rpm": 2}, target="kwh", counters="kwh").treatment.counters == (TARGET,)


def test_short_text_may_name_a_mode(read):
    fields = {"kw": 1, "rpm": 2, "grade": "A1", "shift": "night"}
    assert read(fields, target="kw").modes == (("grade", "A1"), ("shift", "night"))
    assert read(fields, target="kw", features="grade").modes == (("grade", "A1"),)
    assert read(fields, target="kw", ignore="grade").modes == (("shift", "night"),)


def test_modes_are_bounded_and_long_text_is_none():
    texts = {f"m{i:02}": "on" for i in range(40)} | {"a": "x" * (limits.MODE_LENGTH + 1)}
    modes = only({"kw": 1, "id": "job"} | texts, format="json", target="kw").modes
    assert modes == tuple((f"m{i:02}", "on") for i in range(limits.MODE_FIELDS))


@pytest.mark.parametrize("word", ["Bad", "I/O Timeout", "#DIV/0!", "Error 32", "---"])
def test_a_status_word_costs_only_its_own_value(read, word):
    sample = read({"kw": 1, "rpm": word, "air": 3}, target="kw", features="rpm,air")
    assert (sample.target, sample.features) == (1, {"air": 3})
    sample = read({"kw": word, "air": 3}, target="kw")
    assert (sample.target, sample.features) == (None, {"air": 3})


def test_the_own_format_has_status_words_modes_and_joins():
    assert only({"target": "Bad", "features": [1, "Bad"]}).features == [1, None]
    assert only({"target": 1, "modes": {"grade": "304"}}).modes == (("grade", "304"),)
    values = {"features": {"air": 1}, "max_age": 60}, {"target": None, "max_age": 60}
    treatments = [sample.treatment for sample in rows(decode(*values))]
    assert treatments == [Treatment(max_age=60, context=True), Treatment(max_age=60)]
    assert not only(values[0], target="a*").treatment.context


def test_the_own_formats_target_joins_a_list_under_its_own_name():
    sample = only({"target": 1, "features": {"rpm": 2}}, target="target,rpm")
    assert (sample.target, sample.features) == (None, {"rpm": 2, "target": 1})
    assert refusal({"features": [1, 2]}, target="*").reason == Reason.FEATURE_SHAPE


def test_other_fields_with_the_own_formats_names_are_passed_over():
    sample = only({"target": 1, "labels": [0, 1], "modes": 3, "max_age": "long"})
    assert (sample.labels, sample.modes, sample.treatment) == ((), (), None)


def test_a_row_with_none_of_several_targets_is_skipped_or_refused():
    decoded = decode("cpu idle=1", "pump kw=1", format="influx", target="kw,rpm")
    assert (summary(decoded), decoded.skipped) == ([("pump", None, {"kw": 1})], {Skip.FILTERED: 1})
    assert (
        refusal({"a": 1}, format="json", target="kw,t*").detail == "there is no field 'kw' or 't*'"
    )


@pytest.mark.parametrize("target", ["*", "load1,uptime"])
def test_a_measurement_in_several_lines_gives_each_target_one_sample(target):
    lines = [
        f"system {fields} {SECONDS + at}000000000"
        for at in range(3)
        for fields in (f"load1=0.{at}", f"uptime={at}i", 'uptime_format="0:01"')
    ]
    assert learned(*lines, format="influx", target=target) == [
        each for at in range(3) for each in (("system/load1", at / 10), ("system/uptime", at))
    ]


def test_a_measurements_tags_are_its_labels():
    sample = only("pump,team=db,pid=7 kw=1", format="influx", target="kw", ignore="pid")
    assert sample.labels == (("team", "db"),)


def test_names_that_differ_only_in_their_kind_of_space_are_one_stream():
    names = ["Pump 1", "Pump\u00a01", "Pump\u202f1"]
    by_key = decode(*(record({"target": 1}, name.encode()) for name in names))
    values = ({"kw": 1, "unit": name} for name in names)
    by_field = decode(*values, format="json", target="kw", stream="unit", where="unit=Pump 1")
    assert by_key.samples.streams == by_field.samples.streams == ["Pump 1"] * 3
    by_label = decode(*(p.prometheus("kw", 1, unit=name) for name in names), format="prometheus")
    assert by_label.samples.streams == ["kw,unit=Pump 1"] * 3


def test_a_wide_row_of_bad_quality_has_only_missing_values():
    values = ({"kw": 1, "rpm": 2, "q": q} for q in (192, 0))
    decoded = decode(*values, format="json", target="kw", good="q=192")
    assert summary(decoded) == [("p17", 1, {"rpm": 2}), ("p17", None, {"rpm": None})]


class TestLongForm:
    def decode(self, *readings, key=b"p17", **settings):
        values = (record({"name": tag, "v": v, "q": q}, key) for tag, v, q in readings)
        how = {"tag": "name", "value": "v", "good": "q=192", "target": "FLOW", "max_age": 60}
        return decode(*values, format="json", **how | settings)

    def test_other_signals_are_held_for_the_target(self):
        decoded = self.decode(*[("LITRES", 5, 192), ("FLOW", 7, 192)] * 2, counters="LITRES")
        assert summary(decoded) == [("p17", None, {"LITRES": 5}), ("p17", 7, {})] * 2
        assert [sample.treatment for sample in rows(decoded)[2:]] == [
            Treatment(counters=("LITRES",), max_age=60, context=True),
            Treatment(max_age=60),
        ]

    def test_bad_quality_and_status_words_are_missing(self):
        readings = [("FLOW", 7, 192), ("FLOW", 7, 0), ("FLOW", "Bad", 192), ("T", "1,5", 192)]
        samples = rows(self.decode(*readings))
        assert [sample.target for sample in samples] == [7, None, None, None]
        assert samples[3].features == {"T": None}

    def test_several_targets_and_listed_features_are_signals(self):
        readings = [(tag, 1, 192) for tag in ("FLOW", "T1", "AIR", "OTHER")]
        decoded = self.decode(*readings, target="FLOW,T*", features="AIR")
        assert [(*s.features, s.treatment.context) for s in rows(decoded)] == [
            ("FLOW", False),
            ("T1", False),
            ("AIR", True),
        ]
        assert decoded.skipped == {Skip.FILTERED: 1}

    @pytest.mark.parametrize(
        ("key", "asset"),
        [(None, "default"), (b"FLOW", "default"), (b"a/p17/FLOW", "a/p17"), (b"INFLOW", "INFLOW")],
    )
    def test_the_signals_own_name_in_the_key_does_not_split_the_asset(self, key, asset):
        assert self.decode(("FLOW", 7, 192), key=key).samples.streams == [asset]

    def test_telegrafs_tag_that_names_the_signal_does_not_split_the_asset(self):
        lines = "opc,host=a,id=T v=1", "opc,host=a,id=FLOW v=2"
        decoded = decode(*lines, format="influx", target="FLOW", tag="id", value="v")
        assert summary(decoded) == [("opc,host=a", None, {"T": 1}), ("opc,host=a", 2, {})]
