"""Decides which episodes a sample opens, keeps open and ends.

An outlier remembers the `base` deviation that it jumped from, and its `leap`. One that comes while
a change or a drift is open is *nested*: it lasts until the stream is back at that base.

A jump to a value that then stays, such as a fall to zero, is one story. So a stuck episode that the
jump has `told` does not fire, unless the jump's episode recovers while the target is still frozen.
"""

import math

from vffm_model.detector import episodes, severity
from vffm_model.detector.sections import (
    ADAPTED,
    CHANGE,
    DRIFT,
    NOTHING,
    OUTLIER,
    RECOVERED,
    STUCK,
    TOLD_FOR_GOOD,
    TOLD_FOR_NOW,
    WARNING,
)
from vffm_model.numerics.compiler import Array, Record, clear, compiled
from vffm_model.reference.departure import LANDED, SUSPECT, calm_needed

OUTLIER_CALM = 6.0  # samples
STUCK_CALM = 3.0
CHANGE_FINDINGS = 10.0  # samples away, at which an outlier becomes a change
STILL_OUT = 0.5  # of the recent deviation, or of a nested outlier's leap


@compiled
def follow(
    state: Array, rule: Record, reading: Record, comparison: Record, muted: bool, events: Array
) -> int:
    """Write the sample's events, and return their number. `state` has an episode of each kind."""
    count, weight = 0 * len(events), severity.weight(rule, reading, comparison)
    nested = state[CHANGE].samples > 0 or state[DRIFT].samples > 0
    counts = _counts(rule, reading.target - comparison.normal, comparison.normal)
    news = counts and not (reading.stuck and state[STUCK].found)
    unusual = news and _is_unusual(rule, comparison)
    sudden = news and rule.sensitivity * comparison.surprise > 1
    sudden |= unusual and comparison.abrupt > 0 and not nested

    if unusual and not (sudden or nested or state[OUTLIER].samples):
        episodes.begin(state[DRIFT], comparison.since, comparison.recent)
        episodes.note(state[DRIFT], comparison, True, WARNING)
    elif state[DRIFT].samples:
        found = severity.of_drift(state[DRIFT], comparison, weight) if counts else NOTHING
        episodes.note(state[DRIFT], comparison, _holds(rule, reading, comparison, unusual), found)
    if state[CHANGE].samples:
        found = severity.of_change(state[CHANGE], comparison, weight) if counts else NOTHING
        episodes.note(state[CHANGE], comparison, _holds(rule, reading, comparison, unusual), found)
    if sudden or state[OUTLIER].samples:
        holds = sudden or (counts and _is_still_out(state[OUTLIER], comparison, unusual, nested))
        _note_outlier(state[OUTLIER], reading, comparison, weight, holds, nested)
        count = _publish_outlier(state, rule, comparison, muted, nested, events, count)
    for kind in (CHANGE, DRIFT):
        if state[kind].samples:
            count = _publish_lasting(state, kind, rule, comparison, muted, events, count)
    return _follow_stuck(state, rule, reading, comparison, muted, events, count)


@compiled
def _is_unusual(rule: Record, comparison: Record) -> bool:
    # The means' bars lie nearer to the noise, so a higher sensitivity lowers them less.
    of_means = min(rule.sensitivity, math.sqrt(rule.sensitivity))
    agrees = comparison.deviation * comparison.recent > 0
    lasting = agrees and of_means * max(comparison.sustained, comparison.new_level) > 1
    return bool(lasting or rule.sensitivity * comparison.single > 1)


@compiled
def _counts(rule: Record, residual: float, normal: float) -> bool:
    least = max(rule.min_deviation, rule.min_relative_deviation * abs(normal))
    return bool(abs(residual) >= least and rule.side * residual >= 0)


@compiled
def _holds(rule: Record, reading: Record, comparison: Record, unusual: bool) -> bool:
    """Half of the rule's least deviation keeps an episode open, so that it does not flap."""
    residual = reading.target - comparison.normal
    away = comparison.away > 0 or math.sqrt(rule.sensitivity) * comparison.sustained > SUSPECT
    return unusual or (away and _counts(rule, 2 * residual, comparison.normal))


@compiled
def _is_still_out(episode: Record, comparison: Record, unusual: bool, nested: bool) -> bool:
    out = episode.side * comparison.deviation
    if nested:
        least = episode.side * episode.base + STILL_OUT * abs(episode.leap)
        return bool(comparison.away and out > max(LANDED, least))
    away = comparison.stays > 0 or (unusual and out > 1)
    return bool(away and out > STILL_OUT * abs(comparison.recent))


@compiled
def _note_outlier(
    episode: Record, reading: Record, comparison: Record, weight: float, holds: bool, nested: bool
) -> None:
    if not episode.samples:
        episodes.begin(episode, reading.time, comparison.deviation)
        episode.base, episode.leap = comparison.earlier, comparison.deviation - comparison.earlier
    found = severity.of_outlier(episode, comparison, weight, nested)
    episodes.note(episode, comparison, holds, found if holds else NOTHING)


@compiled
def _publish_outlier(
    state: Array, rule: Record, comparison: Record, muted: bool, nested: bool,
    events: Array, count: int,
) -> int:  # fmt: skip
    episode = state[OUTLIER]
    lasting = episode.findings >= CHANGE_FINDINGS and not episode.calm and comparison.away > 0
    # Readers know a published outlier by that kind, so it becomes a change only aloud.
    if lasting and not nested and not (muted and episode.severity):
        state[CHANGE] = episode
        clear(state[OUTLIER : OUTLIER + 1])
        if state[CHANGE].severity:
            return episodes.fire(state, CHANGE, OUTLIER, events, count)
    elif comparison.adapted:
        return episodes.end(state, OUTLIER, ADAPTED, events, count)
    elif episode.found > episode.severity and episodes.may_fire(episode, rule, muted):
        return episodes.fire(state, OUTLIER, OUTLIER, events, count)
    elif episode.calm >= OUTLIER_CALM:
        return episodes.end(state, OUTLIER, RECOVERED, events, count)
    return count


@compiled
def _publish_lasting(
    state: Array, kind: int, rule: Record, comparison: Record, muted: bool,
    events: Array, count: int,
) -> int:  # fmt: skip
    episode = state[kind]
    if comparison.adapted:
        return episodes.end(state, kind, ADAPTED, events, count)
    if episode.calm >= calm_needed(episode.samples):
        return episodes.end(state, kind, ADAPTED if episode.inherited else RECOVERED, events, count)
    # The means take some samples to see a recovery, in which a mute may end.
    out = abs(comparison.deviation) > STILL_OUT * abs(comparison.earlier)
    if out and episode.found > episode.severity and episodes.may_fire(episode, rule, muted):
        return episodes.fire(state, kind, kind, events, count)
    return count


@compiled
def _follow_stuck(
    state: Array, rule: Record, reading: Record, comparison: Record, muted: bool,
    events: Array, count: int,
) -> int:  # fmt: skip
    episode, stuck = state[STUCK], reading.stuck > 0
    if not stuck and not episode.samples:
        return count
    jump = max(state[OUTLIER].samples, state[CHANGE].samples)
    if not episode.samples:
        episodes.begin(episode, reading.repeats_since, comparison.deviation)
        episode.samples = reading.repeats
        episode.seconds = (reading.repeats - 1) * comparison.seconds
        if jump and abs(jump - reading.repeats) <= CHANGE_FINDINGS:
            episode.told = TOLD_FOR_NOW
    elif episode.told == TOLD_FOR_NOW and not jump:
        episode.told = TOLD_FOR_GOOD if comparison.adapted else 0.0
    episodes.note(episode, comparison, stuck, NOTHING if episode.told else WARNING)
    if episode.calm >= STUCK_CALM:
        return episodes.end(state, STUCK, RECOVERED, events, count)
    if episode.found > episode.severity and episodes.may_fire(episode, rule, muted):
        return episodes.fire(state, STUCK, STUCK, events, count)
    return count
