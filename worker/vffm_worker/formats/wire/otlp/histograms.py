"""A histogram becomes three series: `NAME.rate`, `NAME.mean` and `NAME.p99`, for each interval.

A delta point is one interval. A cumulative point is compared with the one before it, which only
the stream's stored state can remember, so its totals travel with the sample.
"""

from itertools import pairwise
from math import inf, isfinite, nan
from typing import Any

from opentelemetry.proto.metrics.v1 import metrics_pb2

from vffm_worker.formats import histograms, limits
from vffm_worker.formats.rejects import BadSampleError, Reason
from vffm_worker.formats.wire.items import Point
from vffm_worker.formats.wire.otlp.series import (
    CUMULATIVE,
    NO_VALUE,
    Key,
    Kind,
    Origin,
    not_otlp,
    per_second,
)

QUANTILE = 0.99
_SCALES = range(-20, 31)

Metric = metrics_pb2.Histogram | metrics_pb2.ExponentialHistogram | metrics_pb2.Summary


def add_points(origin: Origin, metric: Metric, points: list[Point | BadSampleError]) -> None:
    """Stops once there are more than a record may hold."""
    if len(origin[2]) > limits.STREAM_NAME_BYTES:  # before each point makes copies of it
        points.append(BadSampleError(Reason.TOO_LARGE, "a metric's name is too long"))
        return
    point: Any
    for point in metric.data_points:
        if len(points) > limits.SAMPLES_IN_RECORD:
            return
        if isinstance(metric, metrics_pb2.Summary):
            points.append((_key(origin, b"", "other", point), nan, None, None))
            continue
        try:
            points += _of_point(origin, point, metric.aggregation_temporality == CUMULATIVE)
        except BadSampleError as error:
            points.append(error.with_traceback(None))


def _of_point(origin: Origin, point: Any, cumulative: bool) -> list[Point]:
    time, count = point.time_unix_nano or None, float(point.count)
    if point.flags & NO_VALUE:
        ends = (b".rate", b".mean", b".p99")
        return [(_key(origin, end, "level", point), nan, time, None) for end in ends]
    statistics = _statistics(point)
    if cumulative:
        totals = {b".rate": None} | {end: histograms.encode(each) for end, each in statistics}
        return [(_key(origin, end, "total", point), count, time, t) for end, t in totals.items()]
    kind, rate = per_second(count, point.start_time_unix_nano, point.time_unix_nano)
    return [
        (_key(origin, b".rate", kind, point), rate, time, None),
        *((_key(origin, e, "delta", point), s.value(), time, None) for e, s in statistics),
    ]


def _statistics(point: Any) -> list[tuple[bytes, histograms.Histogram]]:
    """A producer may leave out the sum, or the buckets."""
    found: list[tuple[bytes, histograms.Histogram]] = []
    if point.HasField("sum"):
        found.append((b".mean", histograms.Sum(point.count, point.sum)))
    if isinstance(point, metrics_pb2.ExponentialHistogramDataPoint):
        negative, positive = _counted(point.negative), _counted(point.positive)
        _check_buckets(len(negative) + len(positive))
        if point.scale not in _SCALES:
            raise not_otlp("a histogram's scale is out of range")
        buckets = point.scale, negative, point.zero_count, positive
        found.append((b".p99", histograms.Exponential(QUANTILE, *buckets, *_extremes(point))))
    elif point.explicit_bounds and point.bucket_counts:
        bounds, counts = point.explicit_bounds[:], point.bucket_counts[:]
        _check_buckets(len(counts))
        ordered = isfinite(bounds[0]) and all(low < high for low, high in pairwise(bounds))
        if len(counts) != len(bounds) + 1 or not ordered:
            raise not_otlp("a histogram's bounds do not fit its buckets")
        found.append((b".p99", histograms.Explicit(QUANTILE, bounds, counts, *_extremes(point))))
    return found


def _extremes(point: Any) -> tuple[float, float]:
    """No value lies outside them. A cumulative point's hold for each of its intervals too."""
    least = point.min if point.HasField("min") and isfinite(point.min) else -inf
    most = point.max if point.HasField("max") and isfinite(point.max) else inf
    return (least, most) if least <= most else (-inf, inf)


def _counted(buckets: Any) -> dict[int, int]:
    return {index: n for index, n in enumerate(buckets.bucket_counts[:], buckets.offset) if n}


def _check_buckets(count: int) -> None:
    if count > limits.BUCKETS:
        detail = f"a histogram uses {count} buckets; the limit is {limits.BUCKETS}"
        raise BadSampleError(Reason.TOO_LARGE, detail)


def _key(origin: Origin, ending: bytes, kind: Kind, point: Any) -> Key:
    resource, scope, name, unit = origin
    unit = b"1/s" if ending == b".rate" else unit
    start = point.start_time_unix_nano if kind == "total" else 0
    attributes = (each.SerializeToString() for each in point.attributes)
    return resource, scope, name + ending, unit, kind, point.flags, start, *attributes
