"""Decides which episodes a sample opens, keeps open and ends.

An outlier remembers the `base` deviation that it jumped from, and its `leap`. One that comes while
a change or a drift is open is *nested*: it lasts until the stream is back at that base.
"""

from vffm_model.detector import episodes, severity
from vffm_model.detector.sections import (
    ADAPTED,
    CHANGE,
    DRIFT,
    NOTHING,
    OUTLIER,
    RECOVERED,
    STUCK,
    WARNING,
)
from vffm_model.numerics.compiler import Array, Record, clear, compiled
from vffm_model.reference.departure import LANDED, calm_needed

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
    unusual = counts and rule.sensitivity * max(comparison.single, comparison.sustained) > 1
    sudden = counts and rule.sensitivity * comparison.surprise > 1
    sudden |= unusual and comparison.abrupt > 0 and not nested

    if unusual and not (sudden or nested or state[OUTLIER].samples):
        episodes.begin(state[DRIFT], comparison.since, comparison.recent)
        episodes.note(state[DRIFT], comparison, True, WARNING)
    elif state[DRIFT].samples:
        found = severity.of_drift(reading, comparison, weight) if counts else NOTHING
        episodes.note(state[DRIFT], comparison, _holds(rule, reading, comparison, unusual), found)
    if state[CHANGE].samples:
        found = severity.of_change(state[CHANGE], comparison, weight) if counts else NOTHING
        episodes.note(state[CHANGE], comparison, _holds(rule, reading, comparison, unusual), found)
    if sudden or state[OUTLIER].samples:
        _note_outlier(state[OUTLIER], reading, comparison, weight, sudden, counts, nested)
        count = _publish_outlier(state, rule, comparison, muted, nested, events, count)
    for kind in (CHANGE, DRIFT):
        if state[kind].samples:
            count = _publish_lasting(state, kind, rule, comparison, muted, events, count)
    return _follow_stuck(state, rule, reading, comparison, muted, events, count)


@compiled
def _counts(rule: Record, residual: float, normal: float) -> bool:
    least = max(rule.min_deviation, rule.min_relative_deviation * abs(normal))
    return bool(abs(residual) >= least and rule.side * residual >= 0)


@compiled
def _holds(rule: Record, reading: Record, comparison: Record, unusual: bool) -> bool:
    """Half of the rule's least deviation keeps an episode open, so that it does not flap."""
    residual = reading.target - comparison.normal
    return unusual or (comparison.away > 0 and _counts(rule, 2 * residual, comparison.normal))


@compiled
def _note_outlier(
    episode: Record, reading: Record, comparison: Record, weight: float,
    sudden: bool, counts: bool, nested: bool,
) -> None:  # fmt: skip
    if not episode.samples:
        episodes.begin(episode, reading.time, comparison.deviation)
        episode.base, episode.leap = comparison.earlier, comparison.deviation - comparison.earlier
    out = episode.side * comparison.deviation
    least = STILL_OUT * abs(comparison.recent)
    if nested:
        least = episode.side * episode.base + STILL_OUT * abs(episode.leap)
    holds = sudden or (counts and comparison.away > 0 and out > max(LANDED, least))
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
    if episode.found > episode.severity and episodes.may_fire(episode, rule, muted):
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
    found = NOTHING
    if not episode.samples:
        episodes.begin(episode, reading.repeats_since, comparison.deviation)
        episode.samples, episode.seconds = reading.repeats, reading.repeats * comparison.seconds
        episode.seconds -= comparison.seconds
        # A jump to a value that then stays, such as a fall to zero, has been told already.
        jump = max(state[OUTLIER].samples, state[CHANGE].samples)
        told = reading.repeats - CHANGE_FINDINGS <= jump <= reading.repeats + CHANGE_FINDINGS
        found = NOTHING if told else WARNING
    episodes.note(episode, comparison, stuck, found)
    if episode.calm >= STUCK_CALM:
        return episodes.end(state, STUCK, RECOVERED, events, count)
    if episode.found > episode.severity and episodes.may_fire(episode, rule, muted):
        return episodes.fire(state, STUCK, STUCK, events, count)
    return count
