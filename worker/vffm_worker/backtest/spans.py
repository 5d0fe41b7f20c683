"""When each episode began and ended, and so which incident it is part of.

An asset's own episode takes in those of its streams that overlap it. The others stay in the
incidents that their records name. So does a `peer` episode, which may last for months, and has
nothing to do with what else befalls its asset meanwhile.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from math import inf

import msgspec

from vffm_worker.formats.records import Alert, Kind
from vffm_worker.pipeline.membership import is_verdict, stream_of

Key = tuple[str, str]
"""An episode: the name under which its stream is kept, and its id."""


class Span(msgspec.Struct, gc=False):
    asset: str
    incident: str
    of_asset: bool
    times: tuple[float | None, float | None]
    """In Unix milliseconds. Like the offsets, they end at infinity while it is open."""
    offsets: tuple[float, float]
    first_kind: Kind
    critical: bool = False
    paged: float | None = None
    """The time of its first critical alert."""

    @property
    def is_open(self) -> bool:
        return self.offsets[1] == inf

    def extent(self, timed: bool) -> tuple[float, float]:
        start, end = self.times
        return (start, end) if timed and start is not None and end is not None else self.offsets


class Spans(dict[Key, Span]):
    def add(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            if (key := key_of(alert)) not in self:
                starts = (milliseconds(alert.started_at), inf), (alert.offset, inf)
                self[key] = Span(
                    alert.asset, alert.incident, is_of_asset(alert), *starts, alert.kind
                )
            span = self[key]
            if alert.severity == "critical" and not span.critical:
                span.critical, span.paged = True, milliseconds(alert.timestamp)
            if alert.state == "resolved":
                span.times = span.times[0], milliseconds(alert.timestamp)
                span.offsets = span.offsets[0], alert.offset

    def incidents(self) -> dict[Key, tuple[str, str]]:
        """For each episode, its asset and the id of its incident."""
        by_asset: defaultdict[str, dict[Key, Span]] = defaultdict(dict)
        for key, span in self.items():
            by_asset[span.asset][key] = span
        return {
            key: (asset, incident)
            for asset, spans in by_asset.items()
            for key, incident in zip(spans, _incidents([*spans.values()]), strict=True)
        }


def _incidents(spans: list[Span]) -> list[str]:
    """Of one asset. An episode that overlaps several of the asset's own joins the first to end."""
    timed = not any(None in each.times for each in spans)
    own = sorted((each for each in spans if each.of_asset), key=lambda e: e.extent(timed)[::-1])
    ends = [each.extent(timed)[1] for each in own]

    def incident(span: Span) -> str:
        start, end = span.extent(timed)
        at = bisect_left(ends, start)
        alone = span.of_asset or span.first_kind == "peer"
        joins = not alone and at < len(own) and own[at].extent(timed)[0] <= end
        return own[at].incident if joins else span.incident

    return list(map(incident, spans))


def key_of(alert: Alert) -> Key:
    return stream_of(alert), alert.episode


def is_of_asset(alert: Alert) -> bool:
    """Whether it is about an asset as a whole: its trouble, or its silence."""
    return is_verdict(stream_of(alert))


def is_of_group(alert: Alert) -> bool:
    """Whether a group's rounds decide it, which end later than their samples came."""
    return is_of_asset(alert) or alert.kind == "peer"


def milliseconds(timestamp: str | None) -> float | None:
    if timestamp is None:
        return None
    return round(datetime.fromisoformat(timestamp).timestamp() * 1000, 3)
