"""The records that vffm publishes. msgspec writes NaN as null, so their JSON is strict."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta

from vffm_worker.formats.samples import NO_TIME, Floats, Ints, Sample, Treatment

Kind = Literal["outlier", "change", "drift", "stuck", "silent", "asset", "limit", "peer", "invalid"]
Resolution = Literal["recovered", "adapted", "accepted", "dismissed", "withdrawn"]
Severity = Literal["warning", "critical"]
Time = Annotated[str, Meta(extra_json_schema={"format": "date-time"})]
Instant = Annotated[datetime, Meta(tz=True)]
"""Written just as a `Time` is, but with no Python to run for each."""


class Prediction(msgspec.Struct, gc=False, omit_defaults=True, rename={"forgetting": "lambda"}):
    """What a stream's model expected of one sample, before it saw the target."""

    id: Annotated[str, Meta(description="Unique, and the same if the input is processed again")]
    stream: str
    timestamp: Annotated[Instant | None, Meta(description="The sample's time, in UTC")]
    partition: Annotated[int, Meta(description="Of the sample, in the input topic")]
    offset: Annotated[int, Meta(description="Of the sample, in the input topic")]
    target: float | None
    status: Literal["warming", "ready"]
    prediction: Annotated[float | None, Meta(description="In the target's units; null if warming")]
    lower: Annotated[float | None, Meta(description="The bottom of the 99% band")]
    upper: Annotated[float | None, Meta(description="The top of the 99% band")]
    score: Annotated[float | None, Meta(description="Distance from the estimate; above 1: outlier")]
    outlier: Annotated[bool, Meta(description="Whether the score is above 1")]
    forgetting: Annotated[float | None, Meta(description="The forgetting factor after this sample")]
    sigma: Annotated[float | None, Meta(description="The robust residual scale after this sample")]
    normal: Annotated[float | None, Meta(description="The reading if nothing were wrong")]
    sample_id: Annotated[str | None, Meta(description="The sample's own id, if it had one")] = None


class Point(msgspec.Struct, gc=False):
    """What a stream is expected to read at one horizon."""

    timestamp: Annotated[Instant | None, Meta(description="The sample's time, plus the horizon")]
    value: float
    lower: Annotated[float, Meta(description="The bottom of the 90% band")]
    upper: Annotated[float, Meta(description="The top of the 90% band")]


class Forecast(msgspec.Struct, gc=False):
    """What a stream's model expected of the time ahead, just after one sample."""

    id: Annotated[str, Meta(description="That of the sample's prediction")]
    stream: str
    timestamp: Annotated[Instant | None, Meta(description="The sample's time, in UTC")]
    partition: Annotated[int, Meta(description="Of the sample, in the input topic")]
    offset: Annotated[int, Meta(description="Of the sample, in the input topic")]
    points: Annotated[list[Point], Meta(description="One for each horizon, in the settings' order")]


class Cause(msgspec.Struct):
    """An input that was unusual, or that moved the prediction."""

    feature: str
    value: float | None
    unusual: Annotated[float | None, Meta(description="Robust standard deviations from its usual")]
    effect: Annotated[float | None, Meta(description="How far it moved the prediction")]


class Signal(msgspec.Struct):
    """A stream that shows an asset's trouble."""

    stream: str
    target: float | None
    normal: float | None
    distance: Annotated[float | None, Meta(description="From normal, in spreads")] = None


class Alert(msgspec.Struct, kw_only=True):
    """An episode opened, grew to critical, or ended."""

    id: Annotated[str, Meta(description="Unique, and the same if the input is processed again")]
    episode: Annotated[str, Meta(description="The same in every record of one episode")]
    kind: Kind
    state: Literal["firing", "resolved"]
    resolution: Annotated[Resolution | None, Meta(description="Why it ended")] = None
    severity: Severity
    stream: str
    asset: Annotated[str, Meta(description="The machine or service that the stream is of")] = ""
    labels: Annotated[dict[str, str], Meta(description="What names the stream, and `target`")] = {}
    incident: Annotated[str, Meta(description="Shared by an asset's episodes that overlap")] = ""
    timestamp: Annotated[Time | None, Meta(description="Of the sample at which this was decided")]
    partition: int
    offset: int
    started_at: Annotated[Time | None, Meta(description="When the episode began")]
    target: float | None = None
    prediction: float | None = None
    lower: float | None = None
    upper: float | None = None
    normal: Annotated[float | None, Meta(description="Its reading if nothing were wrong")] = None
    score: float | None = None
    distance: Annotated[float | None, Meta(description="Farthest from normal, in spreads")] = None
    deviation: Annotated[float | None, Meta(description="The same in the target's units")] = None
    direction: Literal["above", "below"] | None = None
    limit: Annotated[float | None, Meta(description="The value that it must not reach")] = None
    reaches_at: Annotated[Time | None, Meta(description="When it is expected to, or did")] = None
    causes: Annotated[list[Cause], Meta(description="The inputs that stood out")] = []
    streams: Annotated[list[Signal], Meta(description="An asset's, likeliest cause first")] = []
    summary: Annotated[str, Meta(description="One sentence for a person")]


encode = msgspec.json.Encoder().encode

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LATEST = (datetime.max.replace(tzinfo=UTC) - _EPOCH) // timedelta(microseconds=1)


def rfc3339(microseconds: int) -> str | None:
    if microseconds == NO_TIME:
        return None
    return encode(_EPOCH + timedelta(microseconds=microseconds))[1:-1].decode()


def datetimes(microseconds: Ints) -> list[datetime | None]:
    """NumPy reads NO_TIME as "not a time", and gives None for it."""
    is_new = np.append(True, microseconds[1:] != microseconds[:-1])
    if 2 * np.count_nonzero(is_new) <= len(microseconds):  # the points of one scrape share a time
        distinct = np.array(datetimes(microseconds[is_new]), object)
        return [*distinct[is_new.cumsum() - 1].tolist()]
    spans = microseconds.astype("timedelta64[us]").tolist()
    return [None if span is None else _EPOCH + span for span in spans]


def later(microseconds: Ints, seconds: Floats) -> Ints:
    """Each time plus each span, in a row. One past the calendar's end is no time."""
    times = microseconds[:, None] + np.rint(seconds * 1e6).astype(np.int64)
    return np.where((microseconds[:, None] == NO_TIME) | (times > _LATEST), NO_TIME, times)


def time_after(microseconds: int, seconds: float) -> str | None:
    """To the second."""
    return rfc3339(later(np.array([microseconds]), np.array([round(seconds)])).item())


def position_ids(
    partitions: Iterable[int],
    offsets: Iterable[int],
    parts: Iterable[int],
    targets: Iterable[str] | None = None,
) -> list[str]:
    """Names samples by where they stood in the input and, among several, by their target."""
    places = zip(partitions, offsets, parts, strict=True)
    ids = [f"{p}-{offset}-{part}" if part else f"{p}-{offset}" for p, offset, part in places]
    return ids if targets is None else list(map("/".join, zip(ids, targets, strict=True)))


def encode_sample(sample: Sample, *, with_target: bool = True) -> bytes:
    """The sample in vffm's own input format. With several targets, they are among its features."""
    treatment = sample.treatment or Treatment()
    fields: dict[str, object] = {"timestamp": rfc3339(sample.time), "features": sample.features}
    if with_target and not treatment.context:
        fields["target"] = sample.target
    optional = {
        "id": treatment.id,
        "labels": dict(sample.labels) or None,
        "modes": dict(sample.modes) or None,
        "max_age": treatment.max_age,
    }
    return encode(fields | {name: value for name, value in optional.items() if value is not None})
