"""Gathers alert records into episodes, and episodes into incidents, for the report.

An episode is one problem of one stream, with a record when it opens, grows and ends.
An incident is the episodes of one asset that overlap in time.
"""

from collections import defaultdict
from datetime import datetime

import msgspec

from vffm_worker.formats.records import Alert, Kind, Resolution, Severity
from vffm_worker.pipeline.incidents import rank_streams

MOST_EPISODES = 5000

End = tuple[float | None, int]
"""A time in Unix milliseconds, if the input has times, and an offset."""


class Record(msgspec.Struct):
    """One alert record. Its sentence is only true of its own time, so the two stay together."""

    time: float | None
    """Unix milliseconds."""
    offset: int
    place: int
    """How many samples the stream had before it."""
    kind: Kind
    severity: Severity
    summary: str


class Episode(msgspec.Struct):
    id: str
    incident: str
    asset: str
    stream: str
    kind: Kind
    """The latest: an outlier that lasts becomes a change."""
    started: float | None
    """When the stream left normal, in Unix milliseconds. A drift is only found some time later."""
    fired: list[Record] = []
    ended: Record | None = None
    resolution: Resolution | None = None
    distance: float = 0.0

    @property
    def critical(self) -> bool:
        return self.fired[-1].severity == "critical"

    @property
    def began(self) -> float:
        """`started`, or the offset for input that has no times."""
        return self.fired[0].offset if self.started is None else self.started


class Incident(msgspec.Struct):
    id: str
    asset: str
    streams: list[str]
    """Those that left normal earliest and farthest come first."""
    episodes: list[Episode]
    """In the order in which they opened."""


class IncidentLog:
    """Keeps every episode, or the gravest if there are very many."""

    def __init__(self) -> None:
        self.open: dict[tuple[str, str], Episode] = {}
        self._ended: list[Episode] = []

    def add(self, alert: Alert, place: int) -> None:
        key = alert.stream, alert.episode
        if key not in self.open:
            self.open[key] = Episode(
                alert.episode,
                alert.incident,
                alert.asset,
                alert.stream,
                alert.kind,
                _milliseconds(alert.started_at),
            )
        episode = self.open[key]
        episode.kind = alert.kind
        episode.distance = max(episode.distance, alert.distance or 0.0)
        time = _milliseconds(alert.timestamp)
        record = Record(time, alert.offset, place, alert.kind, alert.severity, alert.summary)
        if alert.state == "firing":
            episode.fired.append(record)
            return
        episode.ended, episode.resolution = record, alert.resolution
        self._ended.append(self.open.pop(key))
        if len(self._ended) > 2 * MOST_EPISODES:
            self._ended.sort(key=lambda each: _gravity([each], (None, 0)))
            del self._ended[MOST_EPISODES:]

    def gravest(self, end: End) -> list[Incident]:
        """The incidents, gravest first. `end` is where the input stops."""
        episodes = [*self._ended, *self.open.values()]
        episodes.sort(key=lambda each: _gravity([each], end))
        groups = defaultdict(list)
        for episode in episodes[:MOST_EPISODES]:
            groups[episode.asset, episode.incident].append(episode)
        ranked = sorted(groups.values(), key=lambda group: _gravity(group, end))
        return list(map(_incident, ranked))


def among(incidents: list[Incident], streams: set[str]) -> list[Incident]:
    """The incidents with only the episodes of these streams."""
    kept = (
        [each for each in incident.episodes if each.stream in streams] for incident in incidents
    )
    return [_incident(episodes) for episodes in kept if episodes]


def _gravity(episodes: list[Episode], end: End) -> tuple[bool, float, float]:
    """Sorts critical first, then by the time spent in alert, then by distance from normal."""
    return (
        not any(each.critical for each in episodes),
        -sum(_length(each, end) for each in episodes),
        -max(each.distance for each in episodes),
    )


def _length(episode: Episode, end: End) -> float:
    time, offset = (episode.ended.time, episode.ended.offset) if episode.ended else end
    if time is None or episode.started is None:
        return offset - episode.fired[0].offset
    return time - episode.started


def _incident(episodes: list[Episode]) -> Incident:
    episodes.sort(key=lambda each: (each.fired[0].time or 0, each.fired[0].offset, each.id))
    streams = rank_streams((each.stream, each.began, each.distance) for each in episodes)
    return Incident(episodes[0].incident, episodes[0].asset, streams, episodes)


def _milliseconds(timestamp: str | None) -> float | None:
    if timestamp is None:
        return None
    return round(datetime.fromisoformat(timestamp).timestamp() * 1000, 3)
