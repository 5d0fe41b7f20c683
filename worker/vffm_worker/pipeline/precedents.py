"""A stream's latest episodes, of which an operator may say that they were no fault.

A later episode is *excused*, and stays a warning, while it is like a dismissed one: of its kind, on
its side, and not clearly larger or longer. An asset's must also be led by the same streams.
"""

from collections.abc import Iterable
from typing import Literal

import msgspec

from vffm_worker.formats.records import Alert, Kind, Severity
from vffm_worker.formats.samples import NO_TIME
from vffm_worker.groups import number_of

LARGER, LONGER = 1.75, 2.0
"""The first is about half way to three times the size, on a scale of ratios."""
KEPT = {"dismissed": 10, "critical": 10, "warning": 4}
_FAR = 5.0
"""Spreads from normal at which a reading on the other side is no mere noise."""
_MOST_PEAKS = 16
_OWN = 0
AWAY: set[Kind] = {"outlier", "change", "drift"}

Side = Literal["above", "below"] | None
Peaks = dict[int, float]
"""The largest deviations: the stream's own, or those of an asset's streams by their numbers."""


class Precedent(msgspec.Struct, frozen=True, array_like=True):
    episode: str
    incident: str
    kind: Kind
    severity: Severity
    direction: Side
    peaks: Peaks
    distance: float
    started_at: int
    first_offset: int
    length: int
    """In microseconds or, without timestamps, in offsets."""
    dismissed: bool = False
    lasts: bool = False
    """It was dismissed while open, and its model has not ended it yet."""

    @property
    def peak(self) -> float:
        return self.peaks.get(_OWN, 0.0)

    def is_called(self, name: str) -> bool:
        return is_called(name, self.episode, self.incident)

    def is_as_large(self, alert: Alert) -> bool:
        if not ({self.kind, alert.kind} <= AWAY or self.kind == alert.kind):
            return False
        if alert.kind != "asset":
            size, peak = abs(alert.deviation or 0.0), abs(self.peak)
            return self.direction == alert.direction and size <= LARGER * peak
        if not (alert.streams and self.peaks):  # its streams have stopped
            return not (alert.streams or self.peaks)
        leads = _deviations(alert, least=(alert.distance or 0.0) / 2).items()
        return all(0 < now / self.peaks.get(key, float("inf")) <= LARGER for key, now in leads)


Precedents = tuple[Precedent, ...]
"""The oldest first."""


def is_called(name: str, episode: str, incident: str) -> bool:
    """The id of any of its alerts will do too."""
    return name in (episode, incident) or name.startswith(f"{episode}-")


def excuses(precedents: Precedents, alert: Alert, length: int) -> bool:
    like = (each for each in precedents if each.dismissed and each.is_as_large(alert))
    return any(length <= LONGER * each.length for each in like)


def is_still_away(alert: Alert, peaks: Peaks) -> bool:
    """Whether a quarter of the episode's largest deviation is left, if it has any."""
    largest = max(map(abs, peaks.values()), default=0.0)
    if alert.kind == "asset":
        return 4 * (alert.streams[0].distance or 0) >= (alert.distance or 0) if largest else True
    return 4 * abs(alert.deviation or 0.0) >= largest


def side_now(alert: Alert, peak: float, distance: float) -> Side:
    """A model's episode keeps its side, even if the stream swings far to the other.

    The episode's `peak` lay so many spreads from normal, which gives the spread.
    """
    deviation = alert.deviation or 0.0
    if not (alert.direction and abs(deviation) * distance > _FAR * abs(peak)):
        return alert.direction
    return "above" if deviation > 0 else "below"


def lasting(precedents: Precedents, kind: Kind) -> Precedent | None:
    return next((each for each in precedents if each.lasts and each.kind == kind), None)


def longest_silence(precedents: Precedents) -> float:
    """In seconds. A shorter one is not reported."""
    timed = (each for each in precedents if each.started_at != NO_TIME)
    silences = (each.length for each in timed if each.dismissed and each.kind == "silent")
    return LONGER * max(silences, default=0) / 1e6


def with_all(precedents: Precedents, changed: Iterable[Precedent]) -> Precedents:
    """Each takes the place of its episode's, or is added. Of each sort, the oldest give way."""
    if not (changed := list(changed)):
        return precedents
    latest = {each.episode: each for each in (*precedents, *changed)}
    room, kept = dict(KEPT), []
    for each in reversed(latest.values()):
        sort = "dismissed" if each.dismissed else each.severity
        room[sort] -= 1
        if room[sort] >= 0 or each.lasts:
            kept.append(each)
    return tuple(reversed(kept))


def peaks_with(peaks: Peaks, alert: Alert) -> Peaks:
    now = _deviations(alert).items()
    room = len(peaks) < _MOST_PEAKS
    return peaks | {
        key: size
        for key, size in now
        if abs(size) > abs(peaks.get(key, 0.0)) and (room or key in peaks)
    }


def _deviations(alert: Alert, least: float = 0.0) -> Peaks:
    if alert.kind != "asset":
        return {_OWN: alert.deviation or 0.0}
    return {
        number_of(each.stream): (each.target or 0.0) - (each.normal or 0.0)
        for each in alert.streams
        if (each.distance or 0.0) >= least
    }
