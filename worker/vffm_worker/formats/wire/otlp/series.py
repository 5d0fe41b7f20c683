"""What names an OTLP series: its resource, scope, metric and attributes, all still encoded."""

from collections.abc import Callable, Iterable
from typing import Any, Literal

from google.protobuf import text_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, InstrumentationScope, KeyValue
from opentelemetry.proto.metrics.v1 import metrics_pb2
from opentelemetry.proto.resource.v1.resource_pb2 import Resource

from vffm_worker.formats import limits
from vffm_worker.formats.rejects import BadSampleError, Reason
from vffm_worker.formats.wire.items import Items, Series
from vffm_worker.formats.wire.memo import MEGABYTE, Memo
from vffm_worker.formats.wire.values import label

SCOPE_LABEL, SCOPE_ATTRIBUTES = "otel.scope.name", "otel.scope.attributes."
"""The scope's version is no label, or every upgrade of a library would start new models."""
DELTA = metrics_pb2.AGGREGATION_TEMPORALITY_DELTA
CUMULATIVE = metrics_pb2.AGGREGATION_TEMPORALITY_CUMULATIVE
NO_VALUE = metrics_pb2.DATA_POINT_FLAGS_NO_RECORDED_VALUE_MASK
"""A point's flag for Prometheus's stale marker."""

Kind = Literal["level", "total", "delta", "count", "other"]
"""`delta` is a value for one interval, and `count` the events of an interval of unknown length."""
Origin = tuple[bytes, bytes, bytes, bytes]
"""The resource, the scope, and the metric's name and unit."""
Key = tuple[Any, ...]
"""The `Origin`'s parts, the `Kind`, the point's flags, the start time of a total, and then each
attribute. The resource, the scope and the attributes are in Protobuf."""

_MOST_REPEATED_BYTES = 64 * MEGABYTE
"""Every point repeats its resource's attributes, so a small record can stand for a lot."""
_LABEL_OVERHEAD = 64
LONGEST_UNIT = 16


class SeriesReader:
    def __init__(self) -> None:
        self._resources = Memo(_resource, 16 * MEGABYTE)
        self._scopes = Memo(_scope, MEGABYTE)

    def series(self, key: Key) -> Series:
        resource, scope, metric, unit, kind, flags, start, *attributes = key
        try:
            own = _labels(map(KeyValue.FromString, attributes))
            labels = _merged(self._resources[resource][1], own)
            labels |= self._scopes[scope][1]
            name = metric.decode()
        except (DecodeError, UnicodeDecodeError):
            raise not_otlp("an attribute or a name is damaged") from None
        return Series(
            name,
            labels,
            counter=kind == "total",
            counting_since=start // 1000 or None,
            accumulate="count" if kind == "count" else None,
            retired=bool(flags & NO_VALUE),
            incremental=kind in ("delta", "count"),
            unsupported=kind == "other",
            unit=unit.decode(errors="replace"),
        )

    def known_resource(self, resource: bytes) -> tuple[bytes, int]:
        """The same bytes as an object that keys can share, and their weight for `check_weight`."""
        shared, _, weight = self._resources[resource]
        return shared, weight

    def known_scope(self, scope: bytes) -> tuple[bytes, int]:
        shared, _, weight = self._scopes[scope]
        return shared, weight


def of_sum(origin: Origin, *, is_rate: bool) -> Origin:
    return (*origin[:3], origin[3] + b"/s") if is_rate and origin[3] else origin


def per_second(events: float, start: int, time: int) -> tuple[Kind, float]:
    """A delta point's rate. If it does not tell its window, the pipeline has to find one."""
    return ("delta", events / ((time - start) / 1e9)) if 0 < start < time else ("count", events)


def points_of(
    metrics: Iterable[tuple[Origin, int, Any]], add: Callable[[Origin, Any, list[Any]], None]
) -> Items:
    """Each metric comes with the bytes of attributes that every one of its points repeats."""
    points: list[Any] = []
    repeated = 0
    for origin, weight, metric in metrics:
        before = len(points)
        add(origin, metric, points)
        repeated += (len(points) - before) * (weight + len(origin[2]))
        if len(points) > limits.SAMPLES_IN_RECORD:
            return points  # which is refused
    if repeated > _MOST_REPEATED_BYTES:
        detail = "the record's attributes, repeated for each point, are too long"
        raise BadSampleError(Reason.TOO_LARGE, detail)
    return points


def not_otlp(how: str) -> BadSampleError:
    return BadSampleError(Reason.MALFORMED, f"not OTLP metrics ({how})")


def _resource(data: bytes) -> tuple[bytes, dict[str, str], int]:
    labels = _labels(Resource.FromString(data).attributes)
    return data, labels, len(data) + _LABEL_OVERHEAD * len(labels)


def _scope(data: bytes) -> tuple[bytes, dict[str, str], int]:
    scope = InstrumentationScope.FromString(data)
    labels = {SCOPE_ATTRIBUTES + key: value for key, value in _labels(scope.attributes).items()}
    weight = len(data) + _LABEL_OVERHEAD * len(labels)
    return data, labels | ({SCOPE_LABEL: scope.name} if scope.name else {}), weight


def _merged(of_resource: dict[str, str], of_point: dict[str, str]) -> dict[str, str]:
    """A resource's attribute that a point's would hide is kept, so that series stay apart."""
    hidden = (key for key, value in of_point.items() if of_resource.get(key, value) != value)
    return of_resource | of_point | {f"resource.{key}": of_resource[key] for key in hidden}


def _labels(attributes: Iterable[KeyValue]) -> dict[str, str]:
    return {each.key: each.value.string_value or _text(each.value) for each in attributes}


def _text(value: AnyValue) -> str:
    kind = value.WhichOneof("value")
    scalar = label(getattr(value, kind)) if kind else ""
    return text_format.MessageToString(value, as_one_line=True) if scalar is None else scalar
