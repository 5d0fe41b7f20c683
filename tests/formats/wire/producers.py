"""Records as each producer writes them."""

import base64
import io
import json

import fastavro
from google.protobuf import (
    descriptor_pool,
    json_format,
    message_factory,
    text_format,
    timestamp_pb2,
    wrappers_pb2,
)
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData

from tests.formats.wire.records import SECONDS


def telegraf(name="pump", at=0, tags=None, **fields):
    tags = {"host": "gw-3", "unit": "p17"} if tags is None else tags
    return {"fields": fields, "name": name, "tags": tags, "timestamp": SECONDS + at}


def prometheus(name, value, at=0, **labels):
    time = f"2026-03-02T{9 + at // 3600:02}:{at // 60 % 60:02}:{at % 60:02}Z"
    labels = {"__name__": name, **labels}
    return {"labels": labels, "name": name, "timestamp": time, "value": str(value)}


def vector(name, value, shape="gauge", kind="absolute", **more):
    return {"name": name, "kind": kind, shape: {"value": value}, "tags": {"unit": "p17"}, **more}


def connect(payload, **schemas):
    fields = [{"field": name, **schemas.get(name, {"type": "double"})} for name in payload]
    return {"schema": {"type": "struct", "fields": fields}, "payload": payload}


def connect_decimal(unscaled, scale):
    schema = {"type": "bytes", "name": "org.apache.kafka.connect.data.Decimal"}
    text = base64.b64encode(unscaled.to_bytes(9, signed=True)).decode()
    return text, schema | {"parameters": {"scale": str(scale)}}


def attributes(labels):
    def typed(value):
        return {"stringValue": value} if isinstance(value, str) else value

    return [{"key": key, "value": typed(value)} for key, value in labels.items()]


def point(value=None, at=0, labels=None, **more):
    kind = {float: "asDouble", int: "asInt"}.get(type(value))
    given = {kind: str(value) if kind == "asInt" else value} if kind else {}
    time = str((SECONDS + at) * 10**9)
    return {"attributes": attributes(labels or {}), "timeUnixNano": time, **given, **more}


def gauge(name, *points):
    return {"name": name, "gauge": {"dataPoints": points}}


def total(name, *points, temporality=2, monotonic=True):
    kind = {"aggregationTemporality": temporality, "isMonotonic": monotonic}
    return {"name": name, "sum": {"dataPoints": points, **kind}}


def histogram(name, *points, temporality=2, kind="histogram"):
    return {"name": name, kind: {"dataPoints": points, "aggregationTemporality": temporality}}


def resource(*metrics, labels=None, scope=""):
    return {
        "resource": {"attributes": attributes({"host.name": "gw-3"} if labels is None else labels)},
        "scopeMetrics": [{"scope": {"name": scope}, "metrics": metrics}],
    }


def otlp(encoding, *resources):
    text = json.dumps({"resourceMetrics": resources})
    if encoding == "otlp_json":
        return text.encode()
    return json_format.Parse(text, MetricsData()).SerializeToString()


def framed(schema_id, body):
    return b"\0" + schema_id.to_bytes(4) + body


def avro_record(name, **fields):
    listed = [{"name": key, "type": kind} for key, kind in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


def avro(schema, value):
    body = io.BytesIO()
    fastavro.schemaless_writer(body, schema, value)
    return body.getvalue()


AVRO_READING = avro_record(
    "Reading",
    unit="string",
    ts={"type": "long", "logicalType": "timestamp-millis"},
    power_kw={"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2},
    flow_m3h=["null", "double"],
    phases={"type": "array", "items": "float"},
)

MOTOR_PROTO = text_format.Parse(
    """name: "motor.proto" package: "plant" syntax: "proto3"
    message_type { name: "Motor" field { name: "rpm" number: 1 type: TYPE_INT32 } }""",
    FileDescriptorProto(),
)
READING_PROTO = text_format.Parse(
    """name: "reading.proto" package: "plant" syntax: "proto3"
    dependency: ["motor.proto", "google/protobuf/timestamp.proto", "google/protobuf/wrappers.proto"]
    message_type {
      name: "Pump"
      field { name: "unit" number: 1 type: TYPE_STRING }
      field { name: "ts" number: 2 type_name: ".google.protobuf.Timestamp" }
      field { name: "power_kw" number: 3 type: TYPE_DOUBLE }
      field { name: "flow_m3h" number: 4 type: TYPE_DOUBLE proto3_optional: true oneof_index: 0 }
      field { name: "heat" number: 5 type_name: ".google.protobuf.DoubleValue" }
      field { name: "motor" number: 6 type_name: ".plant.Motor" }
      field { name: "mode" number: 7 type_name: ".plant.Mode" }
      field { name: "extra" number: 8 label: LABEL_REPEATED type_name: ".plant.Pump.ExtraEntry" }
      field { name: "spares" number: 9 label: LABEL_REPEATED type_name: ".plant.Pump" }
      oneof_decl { name: "_flow_m3h" }
      nested_type {
        name: "ExtraEntry" options { map_entry: true }
        field { name: "key" number: 1 type: TYPE_STRING }
        field { name: "value" number: 2 type: TYPE_FLOAT }
      }
    }
    message_type {
      name: "Hall"
      nested_type {
        name: "Fan"
        field { name: "power_kw" number: 1 type: TYPE_FLOAT }
        field { name: "ts" number: 2 type: TYPE_INT64 }
      }
    }
    enum_type { name: "Mode" value { name: "AUTO" number: 0 } value { name: "HAND" number: 1 } }""",
    FileDescriptorProto(),
)
PROTO_TEXTS = {
    "motor.proto": 'syntax = "proto3"; package plant; message Motor { int32 rpm = 1; }',
    "reading.proto": """syntax = "proto3"; package plant;
    import "motor.proto";
    import "google/protobuf/timestamp.proto";
    import "google/protobuf/wrappers.proto";
    message Pump {
      string unit = 1; google.protobuf.Timestamp ts = 2; double power_kw = 3;
      optional double flow_m3h = 4; google.protobuf.DoubleValue heat = 5; Motor motor = 6;
      Mode mode = 7; map<string, float> extra = 8; repeated Pump spares = 9;
    }
    message Hall { message Fan { float power_kw = 1; int64 ts = 2; } }
    enum Mode { AUTO = 0; HAND = 1; }""",
}
_POOL = descriptor_pool.DescriptorPool()
for _module in (timestamp_pb2, wrappers_pb2):
    _POOL.AddSerializedFile(_module.DESCRIPTOR.serialized_pb)
for _file in (MOTOR_PROTO, READING_PROTO):
    _POOL.Add(_file)


def protobuf(name, **fields):
    message = message_factory.GetMessageClass(_POOL.FindMessageTypeByName(f"plant.{name}"))
    return message(**fields).SerializeToString()
