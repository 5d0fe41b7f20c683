"""The life of an episode.

- A stream has two tracks. The second takes what comes on top of a lasting episode in the first,
  and moves up when that ends. One event is one episode, so a fall to zero is not also stuck.
- An episode ends as recovered only once its samples have shown that it is BACK.
- It is told when it opens, changes its kind, becomes critical or doubles. One that is muted, or
  is shorter than the rule asks, waits; if it ends meanwhile, nobody hears of it.
- Critical means worth waking someone: clearly past the bar, or past it and lasting.
"""

import math

from vffm_model.constants import DAY, FARTHEST, Constants
from vffm_model.episodes import fault
from vffm_model.episodes.finding import Finding, Notice, Rule
from vffm_model.episodes.states import (
    BACK,
    CALM,
    CRITICAL,
    DRIFT,
    DWELL,
    JUMP,
    LASTS,
    LIMIT,
    MOVES,
    NOTHING,
    OUTLIER,
    SETTLES,
    SHIFT,
    STUCK,
    WARNING,
    WORSENS,
    Episode,
)
from vffm_model.numerics.compiler import clear, clip, compiled
from vffm_model.numerics.typed import Array


@compiled
def step(
    tracks: Array[Episode], rule: Rule, finding: Finding, muted: bool, notices: Array[Notice],
    c: Constants,
) -> int:  # fmt: skip
    """Write the sample's notices, and return their number."""
    count = 0 * len(notices)
    for k in range(int(tracks[0].state > OUTLIER), -1, -1):
        episode = tracks[k]
        move = _move(tracks, k, rule, finding, c)
        if not episode.state and move == NOTHING:
            continue
        # Readers tell a stream's episodes apart by kind, so the second waits for the first's news.
        waits = k > 0 and MOVES[int(episode.state), move] == tracks[0].told
        count += advance(episode, move, muted or waits, rule, notices[count])
        if not episode.state:
            clear(tracks[k : k + 1])
    if tracks[1].state and not tracks[0].state:
        tracks[0] = tracks[1]
        tracks[0].fault.base = 0.0
        clear(tracks[1:])
    return count


@compiled
def advance(episode: Episode, move: int, muted: bool, rule: Rule, notice: Notice) -> bool:
    """Make a move, and say whether that is news, which is then in `notice`."""
    episode.state = MOVES[int(episode.state), move]
    if not _is_news(episode, move, muted, rule):
        return False
    _tell(episode, move, notice)
    return True


@compiled
def wait_to_adapt(history: float, accept_after: float, c: Constants) -> float:
    """A normal that was learned in minutes is not insisted on for days."""
    young = history * (1 + history / c.short_history)
    return accept_after if math.isinf(accept_after) else min(accept_after, young)


@compiled
def is_steady(
    tracks: Array[Episode], finding: Finding, paced: bool, accept_after: float, c: Constants
) -> bool:
    """Whether it is the stream's way from now on. In a `paced` stream, which grows by nature, so
    is a new pace."""
    episode, wait = tracks[0], wait_to_adapt(finding.history, accept_after, c)
    if episode.state == STUCK or finding.dwell > 1:
        return False
    if episode.calm or fault.recovery(episode.fault, finding, 0.0, c) >= 0:
        return False
    if tracks[1].state and tracks[1].seconds < wait / 2:
        return False
    if paced:
        return episode.seconds > wait
    return episode.fault.steady_for > wait and not fault.is_growing(episode.fault)


@compiled
def _move(tracks: Array[Episode], k: int, rule: Rule, finding: Finding, c: Constants) -> int:
    episode, first, nested = tracks[k], tracks[0], k > 0
    base = first.fault.lately + fault.by_height(first.fault, finding) if nested else 0.0
    if not episode.state:
        move = _opening(first, nested, base, rule, finding, c)
        if move != NOTHING:
            _begin(episode, base, move, rule, finding, c)
            _observe(episode, MOVES[CALM, move], -1.0, rule, finding, c)
            fault.learn(episode.fault, finding, base, c)
        return move
    odds = fault.recovery(episode.fault, finding, base, c)
    whole = finding.gap / clip(fault.shown(episode.fault, finding, base), c.idle_share, 1.0)
    # A spread that has widened is no recovery, and nor is a frozen value that passes for normal.
    near = abs(finding.gap - base) <= max(abs(episode.deviation) / 2, 2 * episode.fault.spread)
    if finding.dwell > 1 or (episode.state == STUCK and finding.dwell_samples >= episode.samples):
        odds = -1.0
    elif episode.state == STUCK or not counts(rule, finding, 2 * whole):
        odds, near = 1.0, True  # half of the rule's least deviation holds it, lest it flap
    _observe(episode, episode.state, odds, rule, finding, c)
    if episode.back < 2 and odds < 1 and (nested or not tracks[1].state):
        fault.learn(episode.fault, finding, base, c)
    brief = episode.state == STUCK or (episode.state == OUTLIER and episode.away < c.few)
    back = episode.back >= (c.least_calm if brief else c.most_calm)
    back = back and near and c.far * finding.dwell < 1
    if finding.adapted or (back and episode.inherited):
        return SETTLES
    if back:
        return BACK
    if (
        finding.dwell > 1
        and finding.dwell_samples >= episode.samples
        and not (nested or episode.state == STUCK)
    ):
        return DWELL  # it froze first, and normal moved away from it
    if episode.state == OUTLIER:
        return LASTS if not (brief or episode.calm or nested) else NOTHING
    now, then = abs(episode.fault.lately), episode.told_gap
    worse = now > max(2 * then, then + c.far * episode.fault.spread) and episode.state != STUCK
    return WORSENS if worse and episode.told == episode.state else NOTHING


@compiled
def counts(rule: Rule, finding: Finding, gap: float) -> bool:
    least = max(rule.min_deviation, rule.min_relative_deviation * abs(finding.normal))
    return bool(abs(gap) >= least and rule.side * gap >= 0)


@compiled
def _opening(
    first: Episode, nested: bool, base: float, rule: Rule, finding: Finding, c: Constants
) -> int:
    # The bars of slow evidence lie nearer to the noise, so a high sensitivity lowers them less.
    sensitivity = rule.sensitivity
    if counts(rule, finding, finding.gap) and not (nested and finding.dwell_samples > 1):
        apart = not nested or (finding.gap - base) ** 2 > c.far**2 * first.fault.scatter
        # The first one's end surprises the learner, but a reading near normal is no second fault.
        apart = apart and not (nested and abs(finding.gap) < c.far * finding.spread)
        if apart and sensitivity * max(finding.jump, finding.record) > 1:
            return JUMP
        if not nested and min(sensitivity, math.sqrt(sensitivity)) * finding.shift > 1:
            return JUMP if finding.abrupt else SHIFT
    news = first.state != STUCK and first.samples > finding.dwell_samples + c.few
    return DWELL if (news or not nested) and min(sensitivity, 1.0) * finding.dwell > 1 else NOTHING


@compiled
def _begin(
    episode: Episode, base: float, move: int, rule: Rule, finding: Finding, c: Constants
) -> None:
    jumped = move == DWELL or rule.sensitivity * max(finding.jump, finding.record) > 1
    fault.begin(episode.fault, finding, jumped, base, c)
    episode.side, episode.started_at = math.copysign(1.0, finding.gap), finding.time
    episode.seconds = -finding.seconds
    if move == SHIFT:
        episode.started_at, episode.fault.grew_for = finding.shift_since, finding.shift_seconds
    elif move == DWELL:
        episode.started_at, episode.samples = finding.dwell_since, finding.dwell_samples
        episode.seconds += episode.samples * finding.seconds


@compiled
def _observe(
    episode: Episode, state: float, odds: float, rule: Rule, finding: Finding, c: Constants
) -> None:
    """`odds` are those of a recovery. They add up in `back`, as in a CUSUM test."""
    episode.samples += 1
    episode.seconds += finding.seconds
    episode.fault.steady_for += finding.seconds
    episode.distance = clip(abs(finding.gap) / finding.spread, episode.distance, FARTHEST)
    if abs(finding.gap) > abs(episode.deviation):
        episode.deviation = finding.gap
    episode.back = max(episode.back + odds, 0.0)
    episode.away += odds < 0
    episode.calm = 0.0 if odds < 0 else episode.calm + 1
    episode.found = max(episode.found, WARNING)
    if state == STUCK or episode.calm:
        return
    shift = 0.0 if episode.fault.base else finding.shift
    episode.rarity = max(episode.rarity, finding.jump, shift)
    episode.record = max(episode.record, finding.record)
    # A heavy tail brings lone extremes by chance. A young stream may be in its first morning.
    lone = c.lone / (episode.away * math.sqrt(episode.away))
    gravity = max(
        episode.rarity / (1 + lone * min(finding.heaviness, c.far)),
        episode.record / (1 + 2 * lone / episode.away),
    )
    young = c.far if state == DRIFT and finding.history < DAY else 0.0
    young = finding.timed * max(young, c.short_history / (finding.history + 1))
    if min(min(rule.sensitivity, 1.0) * gravity, c.few) > 1 + young and not finding.minor:
        episode.found = CRITICAL


@compiled
def _is_news(episode: Episode, move: int, muted: bool, rule: Rule) -> bool:
    if not episode.state:
        return episode.told > CALM
    if muted or episode.calm or episode.seconds < rule.min_duration:
        return False
    if not episode.told and episode.back >= 2:  # it has waited, and is likely over
        return False
    slight = episode.state != LIMIT and (episode.found < CRITICAL or episode.away <= 2)
    if rule.reticent and not episode.told and slight:
        return False
    return episode.state != episode.told or episode.found > episode.severity or move == WORSENS


@compiled
def _tell(episode: Episode, move: int, notice: Notice) -> None:
    notice.was, notice.move = episode.told, move
    if episode.state:
        episode.told, episode.severity = episode.state, episode.found
        episode.told_gap = abs(episode.fault.lately)
    notice.state, notice.severity, notice.side = episode.told, episode.severity, episode.side
    notice.started_at, notice.samples = episode.started_at, episode.samples
    notice.distance, notice.offset = episode.distance, episode.fault.lately
    notice.growing, notice.deviation = fault.is_growing(episode.fault), episode.deviation
