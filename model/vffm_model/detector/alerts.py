"""Decides each sample's findings under the stream's rule. Nothing here affects predictions."""

import math

from vffm_model.detector import episodes, habits, rarity
from vffm_model.detector.sections import (
    CHANGE,
    CRITICAL,
    ERROR,
    NOTHING,
    OUTLIER,
    STUCK,
    VALUE,
    WARNING,
)
from vffm_model.numerics.compiler import Array, Record, compiled

OUTLIER_CALM = 10.0  # samples with no finding that end an episode
WAITING_CALM = 2.0  # the same for one that has not fired yet
CHANGE_CALM = 40.0
STUCK_CALM = 3.0
PAUSE = 50.0  # samples after a critical finding, in which its echoes are only warnings
PAUSE_BREAK = 1000.0


@compiled
def follow(head: Record, rule: Record, sample: Record, muted: bool, events: Array) -> int:
    """Write the sample's events, and return their number."""
    expected = sample.expected
    count = _follow_outliers(head, rule, sample, expected, muted, events)
    count = _follow_changes(head, rule, sample, expected, muted, events, count)
    return _follow_freezes(head, rule, sample, expected, muted, events, count)


@compiled
def _counts(rule: Record, error: float, expected: float) -> bool:
    least = max(rule.min_deviation, rule.min_relative_deviation * abs(expected))
    return bool(abs(error) >= least and rule.side * error >= 0)


@compiled
def _follow_outliers(
    head: Record, rule: Record, sample: Record, expected: float, muted: bool, events: Array
) -> int:
    episode, error = head.outlier, sample.target - expected
    # Habits can only raise the bar, so most samples need not look them up.
    stands_out = max(rule.sensitivity, 1.0) * abs(error) > sample.band
    routine = habits.routine(head, sample) if stands_out else 0.0
    bar = habits.bar(head, sample, routine) if stands_out else math.inf
    found = rule.sensitivity * abs(error) > bar
    ratio, reason, side = rarity.assess(head, sample, error, routine)
    # No sensitivity makes rare what is not.
    rare = min(rule.sensitivity, 1.0) * ratio > 1 and side * error > 0
    severity = NOTHING
    explained = sample.frozen or (sample.thaw > 0 and reason != VALUE)
    counts = _counts(rule, error, expected) and not explained
    if counts:
        if rare and (head.rarity.pause <= 0 or ratio > PAUSE_BREAK):
            severity = CRITICAL
        elif found:
            severity = WARNING
        if rare:
            head.rarity.pause = PAUSE
    head.rarity.pause = max(head.rarity.pause - 1, 0)
    if rare and episode.samples and not severity:
        severity = WARNING

    if sample.held and sample.pressure <= 1:
        head.habits.ordinary = True
    if sample.held and (found or rare):
        head.habits.ordinary = False
    # Habits ignore the sensitivity, or they would undo it.
    notable = counts and abs(error) > max(habits.NEAR * bar, sample.limit)
    habits.observe(
        head.habits, sample, error, notable and sample.held_run <= 1 and not episode.samples
    )
    if not sample.frozen:
        rarity.observe(head, sample, error)

    episodes.note(episode, severity, error, reason if severity == CRITICAL else ERROR, sample.time)
    fire = not muted and severity > 0 and episodes.is_due(episode, rule, sample.time)
    end = episode.calm >= (OUTLIER_CALM if episode.severity else WAITING_CALM)
    return episodes.publish(episode, OUTLIER, fire, end, events, 0 * len(events))


@compiled
def _follow_changes(
    head: Record,
    rule: Record,
    sample: Record,
    expected: float,
    muted: bool,
    events: Array,
    count: int,
) -> int:
    """A change lasts until another undoes it, however soon the model has learned it."""
    episode, shift = head.change, sample.clean - expected
    news = (sample.changed and not head.habits.ordinary) or (
        sample.relearning and head.outlier.samples > 0
    )
    severity = NOTHING
    if sample.changed and episode.samples and not episode.severity and shift * episode.side < 0:
        episodes.drop(episode)
    elif news and not sample.frozen and not sample.thaw and _counts(rule, shift, expected):
        # It takes over a critical outlier that ended before it had lasted long enough to fire.
        unheard = head.outlier.found == CRITICAL and head.outlier.severity < CRITICAL
        severity = CRITICAL if unheard else WARNING
    opens = severity > 0 and not episode.samples
    episodes.note(episode, severity, shift, ERROR, sample.time)
    if opens and head.outlier.samples > 0:
        episode.started_at, episode.samples = head.outlier.started_at, head.outlier.samples
    fire = not muted and not sample.pressure and episodes.is_due(episode, rule, sample.time)
    end = episode.severity > 0 and episode.calm >= CHANGE_CALM
    return episodes.publish(episode, CHANGE, fire, end, events, count)


@compiled
def _follow_freezes(
    head: Record,
    rule: Record,
    sample: Record,
    expected: float,
    muted: bool,
    events: Array,
    count: int,
) -> int:
    episode, time = head.stuck, sample.time
    stuck = sample.stuck > 0
    opens = stuck and not episode.samples
    episodes.note(episode, WARNING if stuck else NOTHING, sample.target - expected, ERROR, time)
    if opens:
        episode.started_at, episode.samples = sample.repeats_since, sample.repeats + 1
    fire = not muted and stuck and episodes.is_due(episode, rule, time)
    return episodes.publish(episode, STUCK, fire, episode.calm >= STUCK_CALM, events, count)
