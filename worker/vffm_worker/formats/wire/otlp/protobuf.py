"""OTLP in Protobuf, read through an outline of its schema that leaves attributes unparsed."""

from collections.abc import Iterator
from math import nan
from typing import Any

from google.protobuf import descriptor_pool, message_factory, text_format
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError
from opentelemetry.proto.metrics.v1 import metrics_pb2

from vffm_worker.formats import limits
from vffm_worker.formats.wire.items import Items
from vffm_worker.formats.wire.otlp import histograms
from vffm_worker.formats.wire.otlp.series import (
    CUMULATIVE,
    DELTA,
    LONGEST_UNIT,
    NO_VALUE,
    Origin,
    SeriesReader,
    not_otlp,
    of_sum,
    per_second,
    points_of,
)
from vffm_worker.formats.wire.record import Record

# The field numbers are OTLP's. The defaults tell an absent value from 0 without a further call.
_OUTLINE = """
name: "outline.proto"
message_type {
  name: "Data"
  field { name: "resource_metrics" number: 1 label: LABEL_REPEATED type_name: ".Resource" }
}
message_type {
  name: "Resource"
  field { name: "resource" number: 1 type: TYPE_BYTES }
  field { name: "scope_metrics" number: 2 label: LABEL_REPEATED type_name: ".Scope" }
}
message_type {
  name: "Scope"
  field { name: "scope" number: 1 type: TYPE_BYTES }
  field { name: "metrics" number: 2 label: LABEL_REPEATED type_name: ".Metric" }
}
message_type {
  name: "Metric"
  field { name: "name" number: 1 type: TYPE_BYTES }
  field { name: "unit" number: 3 type: TYPE_BYTES }
  field { name: "gauge" number: 5 type_name: ".Points" oneof_index: 0 }
  field { name: "sum" number: 7 type_name: ".Points" oneof_index: 0 }
  field { name: "histogram" number: 9 type: TYPE_BYTES oneof_index: 0 }
  field { name: "exponential_histogram" number: 10 type: TYPE_BYTES oneof_index: 0 }
  field { name: "summary" number: 11 type: TYPE_BYTES oneof_index: 0 }
  oneof_decl { name: "data" }
}
message_type {
  name: "Points"
  field { name: "data_points" number: 1 label: LABEL_REPEATED type_name: ".Point" }
  field { name: "temporality" number: 2 type: TYPE_INT32 }
  field { name: "is_monotonic" number: 3 type: TYPE_BOOL }
}
message_type {
  name: "Point"
  field { name: "start" number: 2 type: TYPE_FIXED64 }
  field { name: "time" number: 3 type: TYPE_FIXED64 }
  field { name: "as_double" number: 4 type: TYPE_DOUBLE default_value: "nan" }
  field { name: "as_int" number: 6 type: TYPE_SFIXED64 default_value: "-9223372036854775808" }
  field { name: "attributes" number: 7 label: LABEL_REPEATED type: TYPE_BYTES }
  field { name: "flags" number: 8 type: TYPE_UINT32 }
}
"""
_NO_INT = -(2**63)
_OTHER_KINDS: dict[str, Any] = {
    "histogram": metrics_pb2.Histogram,
    "exponential_histogram": metrics_pb2.ExponentialHistogram,
    "summary": metrics_pb2.Summary,
}

_pool = descriptor_pool.DescriptorPool()
_pool.Add(text_format.Parse(_OUTLINE, FileDescriptorProto()))
_Data: Any = message_factory.GetMessageClass(_pool.FindMessageTypeByName("Data"))


class OtlpProtobuf(SeriesReader):
    def read(self, value: bytes, _: Record) -> Items:
        try:
            return points_of(self._metrics(_Data.FromString(value)), _add)
        except DecodeError:
            raise not_otlp("Protobuf") from None

    def _metrics(self, data: Any) -> Iterator[tuple[Origin, int, Any]]:
        """Slices, such as `metrics[:]`, are quicker to go through than the library's own lists."""
        if not data.resource_metrics:
            raise not_otlp("it has no resource metrics")
        for of_resource in data.resource_metrics[:]:
            resource, weight = self.known_resource(of_resource.resource)
            for of_scope in of_resource.scope_metrics[:]:
                scope, scope_weight = self.known_scope(of_scope.scope)
                for metric in of_scope.metrics[:]:
                    yield (
                        (resource, scope, metric.name, metric.unit[:LONGEST_UNIT]),
                        weight + scope_weight,
                        metric,
                    )


def _add(origin: Origin, metric: Any, points: list[Any]) -> None:
    if not (data := metric.WhichOneof("data")):
        return
    numbers = getattr(metric, data)
    if data in _OTHER_KINDS:
        histograms.add_points(origin, _OTHER_KINDS[data].FromString(numbers), points)
        return
    is_total = data == "sum" and numbers.is_monotonic and numbers.temporality == CUMULATIVE
    is_delta = data == "sum" and numbers.temporality == DELTA
    kind = "total" if is_total else "level"
    resource, scope, name, unit = of_sum(origin, is_rate=is_total or is_delta)
    for point in numbers.data_points[: limits.SAMPLES_IN_RECORD + 1]:
        value, flags = point.as_double, point.flags
        if value != value and (whole := point.as_int) != _NO_INT:
            value = float(whole)
        if is_delta:
            kind, value = per_second(value, point.start, point.time)
        start = point.start if is_total else 0
        key = resource, scope, name, unit, kind, flags, start, *point.attributes[:]
        points.append((key, nan if flags & NO_VALUE else value, point.time or None, None))
