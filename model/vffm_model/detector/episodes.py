"""Findings become episodes, which fire when they open or grow to critical, and resolve once.

An episode runs while `samples` is above 0. `found` is its worst finding and `severity` the worst
that has been published; they differ while it waits out the rule's shortest duration. `calm` counts
the samples since its last finding.
"""

from vffm_model.detector.sections import NOTHING
from vffm_model.numerics.compiler import Array, Record, compiled
from vffm_model.numerics.records import NO_TIME


@compiled
def note(episode: Record, severity: float, side: float, reason: float, time: float) -> None:
    """Add a sample and its finding, which may be NOTHING."""
    if severity and not episode.samples:
        episode.started_at = time
    if severity or episode.samples:
        episode.samples += 1
        episode.calm = 0 if severity else episode.calm + 1
    if severity > episode.found:
        episode.found, episode.side, episode.reason = severity, side, reason


@compiled
def is_due(episode: Record, rule: Record, time: float) -> bool:
    """Whether there is something to publish, and it has lasted long enough."""
    timed = time != NO_TIME and episode.started_at != NO_TIME
    lasted = max(time - episode.started_at, 0.0) if timed else episode.samples - 1
    return bool(episode.found > episode.severity and lasted >= rule.min_duration)


@compiled
def publish(episode: Record, kind: float, fire: bool, end: bool, events: Array, count: int) -> int:
    """Write at most one event at `count`, and return the new count."""
    if fire:
        episode.severity = episode.found
    if fire or (end and episode.severity):
        event = events[count]
        event.kind, event.firing, event.severity = kind, fire, episode.severity
        event.started_at, event.samples = episode.started_at, episode.samples
        event.side, event.reason = episode.side, episode.reason
        count += 1
    if end and not fire:
        drop(episode)
    return count


@compiled
def drop(episode: Record) -> None:
    episode.samples = episode.calm = 0
    episode.found = episode.severity = NOTHING
