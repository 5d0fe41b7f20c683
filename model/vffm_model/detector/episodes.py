"""An episode's bookkeeping, and the events that it gives.

An episode runs while `samples` is above 0, and has lasted `seconds`. `found` is its worst finding
and `severity` the worst that has been published. They differ while it is muted, or waits out the
rule's shortest duration. `findings` counts the samples at which it held, and `calm` those since the
last of them. `distance` is the farthest that the stream has been from normal.
"""

from vffm_model.detector.sections import CRITICAL, FIRING, NOTHING
from vffm_model.numerics.compiler import Array, Record, clear, compiled


@compiled
def begin(episode: Record, started_at: float, side: float) -> None:
    episode.started_at, episode.side = started_at, 1.0 if side > 0 else -1.0


@compiled
def note(episode: Record, comparison: Record, holds: bool, severity: float) -> None:
    """Add a sample, with what was found in it, which may be NOTHING."""
    episode.seconds += comparison.seconds if episode.samples else 0.0
    episode.samples += 1
    episode.findings += holds
    episode.calm = 0 if holds else episode.calm + 1
    episode.found = max(episode.found, severity)
    episode.distance = max(episode.distance, abs(comparison.deviation))


@compiled
def may_fire(episode: Record, rule: Record, muted: bool) -> bool:
    return bool(not muted and not episode.calm and episode.seconds >= rule.min_duration)


@compiled
def fire(episodes: Array, kind: int, was: int, events: Array, count: int) -> int:
    """Publish the episode as it stands, and return the new count of events."""
    episodes[kind].severity = min(episodes[kind].found, CRITICAL)
    _write(events[count], episodes[kind], kind, was, FIRING)
    return count + 1


@compiled
def end(episodes: Array, kind: int, how: float, events: Array, count: int) -> int:
    """One that never fired ends with no event."""
    published = episodes[kind].severity > NOTHING
    if published:
        _write(events[count], episodes[kind], kind, kind, how)
    clear(episodes[kind : kind + 1])
    return count + int(published)


@compiled
def _write(event: Record, episode: Record, kind: int, was: int, state: float) -> None:
    event.kind, event.was, event.state, event.severity = kind, was, state, episode.severity
    event.started_at, event.samples = episode.started_at, episode.samples
    event.side, event.distance = episode.side, episode.distance
