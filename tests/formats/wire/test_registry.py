import uuid
from base64 import b64encode
from decimal import Decimal

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.type import date_pb2, datetime_pb2, decimal_pb2
from vffm_worker.errors import UsageError
from vffm_worker.formats.rejects import Reason
from vffm_worker.formats.wire import (
    Decoder,
    InputSettings,
    RegistryUnavailableError,
    UnusableSchemaError,
)

from tests.formats.wire import producers as p
from tests.formats.wire.records import (
    RECORD_TIME,
    SECONDS,
    TIME,
    batch,
    decode,
    only,
    record,
    refusal,
    rows,
)
from tests.formats.wire.schema_registry import AVRO_ID, JSON_ID, PROTOBUF_ID, SchemaRegistry

READING = {"unit": "p9", "ts": TIME // 1000, "power_kw": Decimal("41.70"), "flow_m3h": None}
BODY = p.avro(p.AVRO_READING, READING | {"phases": [1.5]})
AVRO = p.framed(AVRO_ID, BODY)


def using(registry, **more):
    return {"format": "registry", "target": "power_kw", "registry": {"url": registry.url, **more}}


def decoder(registry, **more):
    return Decoder(InputSettings(**using(registry, **more)), 1)


def pump(**fields):
    return p.framed(PROTOBUF_ID, b"\0" + p.protobuf("Pump", **fields))


def laughs(depth):
    """An Avro schema of 10 ** depth nulls, which take no bytes."""
    if depth == 0:
        return "null"
    again = f"L{depth - 1}" if depth > 1 else "null"
    return p.avro_record(f"L{depth}", first=laughs(depth - 1), **{f"f{i}": again for i in range(9)})


def test_avro_has_logical_types_and_nulls(registry):
    sample = only(AVRO, stream="unit", features="flow_m3h,phases", **using(registry))
    assert (sample.stream, sample.time, sample.target) == ("p9", TIME, 41.7)
    assert sample.features == {"flow_m3h": None, "phases.0": 1.5}


def test_avro_may_refer_to_other_schemas(registry):
    motor = p.avro_record("plant.Motor", power_kw="double")
    registry.add("subjects/m/versions/2", motor)
    reference = {"name": "plant.Motor", "subject": "m", "version": 2}
    registry.add("schemas/ids/5", ["null", "plant.Motor"], [reference])
    value = p.framed(5, p.avro(["null", motor], {"power_kw": 3.0}))
    assert only(value, **using(registry)).target == 3


def test_a_schemas_guid_may_be_in_a_header(registry):
    guid = uuid.UUID(int=7)
    registry.add(f"schemas/guids/{guid}", p.AVRO_READING)
    headers = [("__value_schema_id", b"\1" + guid.bytes)]
    assert only(record(BODY, headers=headers), **using(registry)).target == 41.7


def test_a_key_may_have_a_schema_too(registry):
    registry.add("schemas/ids/5", "string")
    key = p.framed(5, p.avro("string", "p18"))
    assert only(record(AVRO, key), **using(registry)).stream == "p18"


@pytest.mark.parametrize("body", [BODY[:-1], BODY + b"\0", b"\xfe" * 9 + b"\1"])
def test_avro_that_does_not_fit_its_schema_is_refused(registry, body):
    assert refusal(p.framed(AVRO_ID, body), **using(registry)).reason == Reason.MALFORMED


@pytest.mark.parametrize(
    ("schema", "body"),
    [
        ({"type": "array", "items": p.avro_record("Empty", a="null")}, b"\xfe" * 8 + b"\1"),
        (p.avro_record("Link", next=["null", "Link"]), b"\2" * 500_000),
        (laughs(30), b""),
        ({"type": "array", "items": p.avro_record("R", n="int", x=laughs(2))}, b"\0"),
        ({"type": "map", "values": ["null", laughs(2)]}, b"\0"),
    ],
    ids=["endless array", "endless nesting", "laughs", "laughs in an array", "laughs in a map"],
)
def test_avro_that_could_hang_or_overflow_the_stack_is_refused(registry, schema, body):
    registry.add("schemas/ids/5", schema)
    assert refusal(p.framed(5, body), **using(registry)).reason == Reason.TOO_LARGE


def test_sparse_and_nested_avro_is_read(registry):
    sparse = p.avro_record("Sparse", **{f"f{i}": ["null", "double"] for i in range(300)})
    inner = p.avro_record("Inner", on=p.avro_record("State", on="boolean"))
    schema = p.avro_record("R", power_kw="int", a={"type": "array", "items": [sparse, inner]})
    registry.add("schemas/ids/5", schema)
    value = p.framed(5, p.avro(schema, {"power_kw": 3, "a": [{"f7": 2.0}]}))
    assert only(value, **using(registry)).features == {"a.0.f7": 2}


def test_an_endless_chain_of_references_is_refused(registry):
    for i in range(120):
        following = {"name": f"n{i + 1}", "subject": f"s{i + 1}", "version": 1}
        registry.add(f"subjects/s{i}/versions/1" if i else "schemas/ids/5", "int", [following])
    assert "more than 100" in refusal(p.framed(5, b"\0"), **using(registry)).detail


def test_a_huge_avro_decimal_is_not_finite(registry):
    registry.add("schemas/ids/5", p.avro_record("R", power_kw=p.AVRO_READING["fields"][2]["type"]))
    value = p.framed(5, p.avro("bytes", b"\x7f" * 900_000))
    assert refusal(value, **using(registry)).reason == Reason.NOT_FINITE


@pytest.mark.parametrize("serializes", ["always", "never", "without references"])
def test_protobuf_has_imports_timestamps_wrappers_maps_and_enums(registry, serializes):
    registry.serializes = serializes
    more = {"motor": {"rpm": 9}, "heat": {"value": 0}, "extra": {"a": 2}, "mode": "HAND"}
    value = pump(ts={"seconds": SECONDS}, power_kw=4.5, flow_m3h=0, **more)
    sample = only(value, stream="mode", **using(registry))
    assert (sample.stream, sample.time, sample.target) == ("HAND", TIME, 4.5)
    assert sample.features == {"flow_m3h": 0, "heat": 0, "motor.rpm": 9, "extra.a": 2}


def test_an_unsent_protobuf_number_is_zero_unless_it_can_be_missing(registry):
    sample = only(pump(), features="flow_m3h,heat,motor.rpm", **using(registry))
    assert (sample.target, sample.time) == (0, RECORD_TIME)
    assert sample.features == dict.fromkeys(["flow_m3h", "heat", "motor.rpm"])


def test_protobuf_indexes_choose_the_message_type(registry):
    body = p.protobuf("Hall.Fan", power_kw=2.5)
    sample = only(p.framed(PROTOBUF_ID, b"\4\2\0" + body), **using(registry))
    assert (sample.target, sample.time) == (2.5, RECORD_TIME)
    for indexes in (b"\2\4", b"\2\1", b"\xff" * 100_000):
        assert refusal(p.framed(PROTOBUF_ID, indexes), **using(registry)).reason == Reason.MALFORMED


def test_protobuf_is_limited_in_depth_and_in_fields(registry):
    deep = {}
    for _ in range(40):
        deep = {"spares": [deep]}
    for value in (pump(**deep), pump() + b"\x4a\0" * 400_000):
        assert refusal(value, **using(registry)).reason == Reason.TOO_LARGE


def test_json_schema_records_are_read_with_or_without_a_registry(registry):
    value = p.framed(JSON_ID, b'{"power_kw": 2}')
    assert only(value, **using(registry)).target == 2
    sample = only(record(value, p.framed(5, b'"p18"')), format="json", target="power_kw")
    assert (sample.stream, sample.target) == ("p18", 2)


def test_a_schema_is_fetched_once(registry):
    reader = decoder(registry)
    assert sum(len(reader.decode(batch([AVRO] * 3), 0).samples) for _ in range(2)) == 6
    assert len(registry.requests) == 1


def test_an_unknown_id_is_a_dead_letter_and_is_asked_for_again_in_the_next_batch(registry):
    reader, records = decoder(registry), batch([p.framed(5, BODY)] * 3)
    assert [r.reason for r in reader.decode(records, 0).rejects] == [Reason.UNKNOWN_SCHEMA] * 3
    assert len(registry.requests) == 1
    registry.add("schemas/ids/5", p.AVRO_READING)
    assert len(reader.decode(records, 0).samples) == 3


def test_a_flood_of_unknown_ids_is_worked_off_in_short_tries(registry, monkeypatch):
    clock = iter(range(1000))
    monkeypatch.setattr("vffm_worker.formats.wire.registry.reader.monotonic", clock.__next__)
    reader, records = decoder(registry), batch(p.framed(100 + i, BODY) for i in range(5))
    with pytest.raises(RegistryUnavailableError):
        reader.decode(records, 0)
    assert len(reader.decode(records, 0).rejects) == len(registry.requests) == 5


def test_a_record_without_a_valid_id_is_a_dead_letter(registry):
    decoded = decode(b'{"a": 1}', p.framed(2**31, BODY), **using(registry))
    assert [r.reason for r in decoded.rejects] == [Reason.MALFORMED, Reason.UNKNOWN_SCHEMA]
    assert registry.requests == []


@pytest.mark.parametrize(
    ("schema", "kind", "cause"),
    [
        ({"type": "nonsense"}, "AVRO", "nonsense"),
        ('syntax = "proto3"; import "lost.proto"; message M {}', "PROTOBUF", "lost.proto"),
        (FileDescriptorProto(name="motor.proto", dependency=["lost.proto"]), "PROTOBUF", "lost"),
    ],
)
def test_a_schema_that_cannot_be_used_stops_with_the_cause(registry, schema, kind, cause):
    registry.add("schemas/ids/5", schema, kind=kind)
    with pytest.raises(UnusableSchemaError, match=f"schema 5.*{cause}"):
        decode(p.framed(5, b"\0"), **using(registry))


def test_a_reference_is_never_written_outside_its_folder(registry, tmp_path):
    registry.add("subjects/s/versions/1", 'syntax = "proto3";', kind="PROTOBUF")
    reference = {"name": str(tmp_path / "a.proto"), "subject": "s", "version": 1}
    registry.add("schemas/ids/5", 'syntax = "proto3"; message M {}', [reference], "PROTOBUF")
    with pytest.raises(UnusableSchemaError, match="not a relative path"):
        decode(p.framed(5, b"\0"), **using(registry))
    assert not list(tmp_path.iterdir())


def test_protobuf_may_import_googles_and_confluents_types(registry):
    text = """syntax = "proto3";
    import "google/type/decimal.proto"; import "google/type/date.proto";
    import "google/type/datetime.proto"; import "confluent/type/decimal.proto";
    import "confluent/meta.proto";
    message M {
      google.type.Decimal power_kw = 1; google.type.Date day = 2; google.type.DateTime at = 3;
      confluent.type.Decimal sim = 4 [(confluent.field_meta) = {doc: "the card"}];
      VariableScaleDecimal flow = 5;
      message VariableScaleDecimal { int32 scale = 1; bytes value = 2; }
    }"""
    registry.add("schemas/ids/5", text, kind="PROTOBUF")
    day = {"year": 2026, "month": 3, "day": 2}
    parts = [
        decimal_pb2.Decimal(value="41.70").SerializeToString(),
        date_pb2.Date(**day).SerializeToString(),
        datetime_pb2.DateTime(**day, hours=10, utc_offset={"seconds": 3600}).SerializeToString(),
        b"\x0a\x08" + (8944500102198304827).to_bytes(8),
        b"\x08\x01\x12\x01\x19",
    ]
    body = b"".join(bytes([8 * n + 2, len(part)]) + part for n, part in enumerate(parts, 1))
    reader = Decoder(InputSettings(stream="sim", time="at", **using(registry)), 1)
    [sample] = rows(reader.decode(batch([p.framed(5, b"\0" + body)]), 0))
    assert (sample.stream, sample.time) == ("8944500102198304827", TIME)
    assert (sample.target, sample.features) == (41.7, {"flow": 2.5})


@pytest.mark.parametrize(
    "outage",
    [
        (503, "busy"),
        (500, '{"error_code": 50001}'),
        (429, "{}"),
        (404, "<html>no such page</html>"),
        (404, '{"error_code": 404}'),
        (200, "<html>please log in</html>"),
        (200, "{}"),
    ],
)
def test_an_outage_is_no_dead_letter_and_the_batch_succeeds_later(registry, outage):
    reader, registry.outage = decoder(registry), outage
    with pytest.raises(RegistryUnavailableError):
        reader.decode(batch([AVRO]), 0)
    registry.outage = None
    assert len(reader.decode(batch([AVRO]), 0).samples) == 1


def test_a_registry_that_does_not_answer_times_out(registry):
    registry.answering.clear()
    with pytest.raises(RegistryUnavailableError, match="Timeout"):
        decoder(registry, timeout=0.05).decode(batch([AVRO]), 0)


def test_a_registry_that_has_stopped_is_unavailable(registry):
    registry.shutdown()
    registry.server_close()
    with pytest.raises(RegistryUnavailableError, match="ConnectError"):
        decoder(registry).decode(batch([AVRO]), 0)


def test_credentials_are_sent_and_reach_no_message_or_log(registry, caplog):
    caplog.set_level("DEBUG")
    registry.credentials = b"me:s3:cr@t"
    assert only(AVRO, **using(registry, username="me", password="s3:cr@t")).target == 41.7
    with pytest.raises(RegistryUnavailableError, match="401") as refused:
        decoder(registry, username="me", password="hunter2").decode(batch([AVRO]), 0)
    assert refused.value.__context__ is None
    assert "/schemas/ids" in caplog.text
    for secret in ("s3:cr@t", "hunter2", b64encode(b"me:hunter2").decode()):
        assert secret not in f"{caplog.text} {refused.value}"


def test_several_addresses_are_tried_in_turn(registry):
    with SchemaRegistry() as stopped:
        pass
    assert only(AVRO, **using(registry, url=f"{stopped.url},{registry.url}")).target == 41.7


def test_a_missing_certificate_is_a_usage_error(registry, tmp_path):
    with pytest.raises(UsageError, match="TLS file"):
        decoder(registry, ca_file=tmp_path / "absent.pem")
