"""OTLP in JSON. The Collector's spelling is read directly; any other, by way of Protobuf."""

from collections.abc import Iterator
from math import nan
from typing import Annotated, Any, TypeVar

import msgspec
from google.protobuf import json_format
from google.protobuf.message import Message
from msgspec import Raw
from opentelemetry.proto.common.v1.common_pb2 import InstrumentationScope
from opentelemetry.proto.metrics.v1 import metrics_pb2
from opentelemetry.proto.resource.v1.resource_pb2 import Resource

from vffm_worker.formats.rejects import BadSampleError, Reason
from vffm_worker.formats.wire.items import Items
from vffm_worker.formats.wire.json_text import NOT_QUICK, parse_json
from vffm_worker.formats.wire.memo import MEGABYTE, Memo
from vffm_worker.formats.wire.otlp import histograms
from vffm_worker.formats.wire.otlp.protobuf import OtlpProtobuf
from vffm_worker.formats.wire.otlp.series import (
    CUMULATIVE,
    DELTA,
    LONGEST_UNIT,
    NO_VALUE,
    Origin,
    not_otlp,
    of_sum,
    per_second,
    points_of,
)
from vffm_worker.formats.wire.record import Record

_MOST_VALUES = 150_000
"""A megabyte of real points has under 100,000, and the library takes microseconds for each."""

_Whole = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
_Count = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
_Parsed = TypeVar("_Parsed", bound=Message)
_NONE, _NO_ATTRIBUTES, _EMPTY = Raw(), Raw(b"[]"), Raw(b"{}")


class _Part(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    pass


class _Point(_Part, gc=False):
    attributes: Raw = _NO_ATTRIBUTES
    start_time_unix_nano: _Count = 0
    time_unix_nano: _Count = 0
    as_double: float = nan
    as_int: _Whole | None = None
    flags: _Count = 0
    exemplars: Raw = _NONE


class _Points(_Part, gc=False):
    data_points: list[_Point] = []
    aggregation_temporality: int = 0
    is_monotonic: bool = False


class _Metric(_Part, gc=False):
    name: str = ""
    description: Raw = _NONE
    unit: str = ""
    metadata: Raw = _NONE
    gauge: _Points | None = None
    sum: _Points | None = None
    histogram: Raw = _NONE
    exponential_histogram: Raw = _NONE
    summary: Raw = _NONE


class _Scope(_Part, gc=False):
    scope: Raw = _EMPTY
    metrics: list[_Metric] = []
    schema_url: Raw = _NONE


class _Resource(_Part, gc=False):
    resource: Raw = _EMPTY
    scope_metrics: list[_Scope] = []
    schema_url: Raw = _NONE


class _Data(_Part, gc=False):
    resource_metrics: Annotated[list[_Resource], msgspec.Meta(min_length=1)]


_decode_usual = msgspec.json.Decoder(_Data, strict=False).decode


class OtlpJson(OtlpProtobuf):
    def __init__(self) -> None:
        super().__init__()
        self._serialized = Memo(_serialized_resource, 16 * MEGABYTE)
        self._serialized_scopes = Memo(_serialized_scope, MEGABYTE)
        self._attributes = Memo(_serialized_attributes, 32 * MEGABYTE)

    def read(self, value: bytes, record: Record) -> Items:
        if len(value) > _MOST_VALUES and value.count(b",") + value.count(b"{") > _MOST_VALUES:
            raise BadSampleError(Reason.TOO_LARGE, f"the record has over {_MOST_VALUES} values")
        try:
            data = _decode_usual(value)
        except NOT_QUICK:
            message = _parsed(parse_json(value), metrics_pb2.MetricsData())
            return super().read(message.SerializeToString(), record)
        return points_of(self._usual_metrics(data), self._add)

    def _usual_metrics(self, data: _Data) -> Iterator[tuple[Origin, int, _Metric]]:
        for of_resource in data.resource_metrics:
            resource, weight = self.known_resource(self._serialized[bytes(of_resource.resource)])
            for of_scope in of_resource.scope_metrics:
                scope, more = self.known_scope(self._serialized_scopes[bytes(of_scope.scope)])
                for metric in of_scope.metrics:
                    unit = metric.unit.encode()[:LONGEST_UNIT]
                    yield (resource, scope, metric.name.encode(), unit), weight + more, metric

    def _add(self, origin: Origin, metric: _Metric, points: list[Any]) -> None:
        if numbers := metric.gauge or metric.sum:
            is_total = numbers is metric.sum and numbers.is_monotonic
            is_total = is_total and numbers.aggregation_temporality == CUMULATIVE
            is_delta = numbers is metric.sum and numbers.aggregation_temporality == DELTA
            origin = of_sum(origin, is_rate=is_total or is_delta)
            head = *origin, "total" if is_total else "level"
            for point in numbers.data_points:
                value = point.as_double if point.as_int is None else float(point.as_int)
                if is_delta:
                    kind, value = per_second(
                        value, point.start_time_unix_nano, point.time_unix_nano
                    )
                    head = *origin, kind
                start = point.start_time_unix_nano if is_total else 0
                key = *head, point.flags, start, *self._attributes[bytes(point.attributes)]
                time = point.time_unix_nano or None
                points.append((key, nan if point.flags & NO_VALUE else value, time, None))
            return
        others: list[tuple[Raw, Any]] = [
            (metric.histogram, metrics_pb2.Histogram),
            (metric.exponential_histogram, metrics_pb2.ExponentialHistogram),
            (metric.summary, metrics_pb2.Summary),
        ]
        for text, message in others:
            if len(text) and (document := parse_json(bytes(text))) is not None:
                histograms.add_points(origin, _parsed(document, message()), points)


def _serialized_resource(text: bytes) -> bytes:
    return _parsed(parse_json(text) or {}, Resource()).SerializeToString()


def _serialized_scope(text: bytes) -> bytes:
    return _parsed(parse_json(text) or {}, InstrumentationScope()).SerializeToString()


def _serialized_attributes(text: bytes) -> tuple[bytes, ...]:
    holder = _parsed({"attributes": parse_json(text)}, Resource())
    return tuple(each.SerializeToString() for each in holder.attributes)


def _parsed(document: Any, message: _Parsed) -> _Parsed:
    try:
        return json_format.ParseDict(document, message, ignore_unknown_fields=True)
    except Exception:  # the library lets TypeError, OverflowError and others through
        raise not_otlp("JSON") from None
