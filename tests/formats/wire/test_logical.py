"""Decimals, dates and times mean the same in every format that Kafka Connect writes."""

import json

import pytest
from vffm_worker.formats.rejects import Reason

from tests.formats.wire import producers as p
from tests.formats.wire.records import TIME, decode, only, record, refusal

CONNECT, DEBEZIUM = "org.apache.kafka.connect.data.", "io.debezium.time."
HOUR = 3600 * 10**6
SIMS = [8944500102198304826, 8944500102198304827]
AVRO_DECIMAL = {"type": "bytes", "logicalType": "decimal", "precision": 30, "scale": 2}


@pytest.fixture(params=["connect", "avro", "json schema"])
def typed(request, registry):
    """Makes a record with `kw` = 1 and `x` of a named type, and the settings to read it."""

    def make(name, value):
        row = {"kw": 1.0, "x": value}
        if request.param == "connect":
            return p.connect(row, x={"name": name}), {"format": "connect", "target": "kw"}
        settings = {"format": "registry", "target": "kw", "registry": {"url": registry.url}}
        if request.param == "avro":
            kind = {"type": "string" if isinstance(value, str) else "long", "connect.name": name}
            schema = p.avro_record("R", kw="double", x=["null", kind])
            registry.add("schemas/ids/5", schema)
            return p.framed(5, p.avro(schema, row)), settings
        fields = {"x": {"oneOf": [{"type": "null"}, {"title": name}]}}
        registry.add("schemas/ids/5", {"title": "plant.R", "properties": fields}, kind="JSON")
        return p.framed(5, json.dumps(row).encode()), settings

    return make


@pytest.mark.parametrize(
    ("name", "value", "in_utc", "in_tokyo"),
    [
        (f"{CONNECT}Date", 20514, -9, -18),
        (f"{CONNECT}Timestamp", TIME // 1000, 0, 0),
        (f"{DEBEZIUM}IsoDate", "2026-03-02Z", -9, -18),
        (f"{DEBEZIUM}Timestamp", TIME // 1000, 0, -9),
        (f"{DEBEZIUM}MicroTimestamp", TIME, 0, -9),
        (f"{DEBEZIUM}NanoTimestamp", TIME * 1000, 0, -9),
        (f"{DEBEZIUM}IsoTimestamp", "2026-03-02T09:00:00Z", 0, -9),
        (f"{DEBEZIUM}ZonedTimestamp", "2026-03-02T09:00:00Z", 0, 0),
    ],
)
def test_a_time_is_read_in_its_unit_and_zone_and_is_no_feature(
    typed, name, value, in_utc, in_tokyo
):
    given, settings = typed(name, value)
    assert only(given, time="x", **settings).time == TIME + in_utc * HOUR
    assert only(given, time="x", timezone="Asia/Tokyo", **settings).time == TIME + in_tokyo * HOUR
    unused = only(given, **settings)
    assert (unused.features, unused.modes) == ({}, ())


@pytest.mark.parametrize(
    ("name", "value"), [(f"{DEBEZIUM}MicroTime", HOUR), (f"{CONNECT}Timestamp", 2**62)]
)
def test_a_time_that_cannot_be_the_samples_matters_only_if_it_is_used(typed, name, value):
    given, settings = typed(name, value)
    assert only(given, **settings).features == {}
    assert refusal(given, time="x", **settings).reason == Reason.BAD_TIMESTAMP


@pytest.mark.parametrize("numeric", [False, True], ids=["base64", "decimal.format=NUMERIC"])
def test_long_decimal_keys_of_connect_stay_apart(numeric):
    def key(sim):
        text, schema = p.connect_decimal(sim // 10, 1)
        written = f"{sim // 100}.{sim // 10 % 10}0" if numeric else json.dumps(text)
        return json.dumps(p.connect({"sim": "?"}, sim=schema)).replace('"?"', written).encode()

    values = (record(p.connect({"kw": 1}), key(sim * 10)) for sim in SIMS)
    samples = decode(*values, format="connect", target="kw").samples
    assert samples.streams == ["894450010219830482.6", "894450010219830482.7"]
    assert samples.labels[samples.streams[0]] == (("sim", "894450010219830482.6"),)


def test_a_float_too_large_to_be_exact_names_nothing():
    reject = refusal({"kw": 1, "sim": float(SIMS[0])}, format="json", target="kw", stream="sim")
    assert (reject.reason, "exact" in reject.detail) == (Reason.NO_STREAM, True)


class TestAvro:
    @pytest.fixture
    def read(self, registry):
        def read(schema, body, **settings):
            registry.add("schemas/ids/5", schema)
            using = {"format": "registry", "target": "kw", "registry": {"url": registry.url}}
            return only(p.framed(5, body), **using, **settings)

        return read

    @pytest.mark.parametrize("sim", SIMS)
    def test_a_decimal_names_a_stream_and_an_id_exactly(self, read, sim):
        body = p.avro("int", 1) + p.avro("bytes", (sim * 100).to_bytes(9))
        sample = read(p.avro_record("R", kw="int", sim=AVRO_DECIMAL), body, stream="sim", id="sim")
        assert sample.stream == sample.treatment.id == str(sim)

    def test_debeziums_decimal_of_variable_scale_is_one_number(self, read):
        decimal = p.avro_record("VariableScaleDecimal", scale="int", value="bytes")
        decimal["namespace"] = "io.debezium.data"
        schema = p.avro_record("R", kw=decimal, b=["null", "io.debezium.data.VariableScaleDecimal"])
        row = {"kw": {"scale": 1, "value": b"\x01\xa1"}, "b": {"scale": 0, "value": b"\xfb"}}
        sample = read(schema, p.avro(schema, row))
        assert (sample.target, sample.features) == (41.7, {"b": -5})

    @pytest.mark.parametrize(
        ("kind", "logical", "value"),
        [
            ("long", "timestamp-millis", 253_402_300_800_000),
            ("long", "local-timestamp-micros", -(2**63)),
            ("int", "date", 2**31 - 1),
            ("int", "time-millis", 86_400_000),
            ("string", "uuid", ""),
        ],
    )
    def test_an_unused_value_that_its_type_forbids_costs_nothing(self, read, kind, logical, value):
        schema = p.avro_record("R", kw="int", x={"type": kind, "logicalType": logical})
        sample = read(schema, p.avro("int", 3) + p.avro(kind, value))
        assert (sample.target, sample.features) == (3, {})

    @pytest.mark.parametrize("default", [None, "none", {}])
    def test_an_invalid_default_costs_nothing(self, read, default):
        schema = p.avro_record("R", kw="int")
        schema["fields"][0]["default"] = default
        assert read(schema, p.avro("int", 3)).target == 3

    @pytest.mark.parametrize(("days", "time"), [(20514, TIME - 9 * HOUR), (0, 0)])
    def test_a_date_may_be_the_time(self, read, days, time):
        schema = p.avro_record("R", kw="int", day={"type": "int", "logicalType": "date"})
        assert read(schema, p.avro("int", 3) + p.avro("int", days), time="day").time == time
