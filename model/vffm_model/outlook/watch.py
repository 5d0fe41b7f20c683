"""Turns the time to a limit into the moves of an episode.

- It opens once the limit is due within the rule's notice, or at once when a reading is at it.
- It is critical when little of that notice is left.
- It is told again when the time halves or doubles, and when the limit is first reached.
- It ends when the limit is clearly farther off, and has stayed so for longer than the lulls after
  which it came near again.
"""

import math

from vffm_model.constants import DAY, NEVER, SPAN_RATIO, SPANS, Constants
from vffm_model.episodes import machine
from vffm_model.episodes.finding import Notice, Rule
from vffm_model.episodes.states import BACK, CRITICAL, NEARS, NOTHING, WARNING, WORSENS, Episode
from vffm_model.normal.state import Normal
from vffm_model.numerics.compiler import clear, clip, compiled
from vffm_model.numerics.records import HUGE, TINY
from vffm_model.numerics.typed import Array, Record
from vffm_model.outlook import crossing
from vffm_model.outlook.forecasting import Outlook


class Watch(Record):
    # The latest search, and what called for it
    side: float  # of the limit that comes first; 0 if none does
    left: float  # seconds, counted down until the next search
    stale: float  # seconds to that search
    level: float
    pace: float
    above: float  # the limits, which show a change of settings
    below: float
    samples: float
    latest_limit: float  # as the latest sample's sight, but 0 and NEVER if there is none
    latest_left: float
    near: float  # samples in a row at which the limit was within the notice
    reached: float  # a reading of this episode has been at the limit
    told_left: float
    told_after: float  # seconds into the episode
    quiet: float  # seconds since an episode that was told was last near; 0 if none has been
    lull: float


class Sight(Record):
    """Of a sample. It is not stored."""

    limit: float  # the one that comes first, or NaN
    left: float  # seconds; 0 if the reading is at it, and inf if it is not in sight


@compiled
def look(
    watch: Watch, outlook: Outlook, normal: Normal, rule: Rule, seconds: float, c: Constants
) -> None:
    """Search again if some of the time has passed, or the stream has moved or changed its pace."""
    watch.left, watch.stale = max(watch.left - seconds, seconds), watch.stale - seconds
    level, pace = outlook.guesses.present, normal.head.level.trend
    for k in range(len(outlook.runs)):
        pace += outlook.runs[k].pace
    reading = level + outlook.guesses.height
    above, below = clip(rule.above, -HUGE, HUGE), clip(rule.below, -HUGE, HUGE)
    room = min(abs(rule.above - reading), abs(reading - rule.below))
    moved = abs(level - watch.level) > max(room / SPAN_RATIO**2, outlook.noise)
    turned = abs(pace - watch.pace) > abs(pace) / SPAN_RATIO
    changed = above != watch.above or below != watch.below
    if not (watch.stale <= 0 or moved or turned or watch.near == 1 or changed):
        return
    watch.level, watch.pace, watch.side, watch.left = level, pace, 0.0, NEVER
    watch.above, watch.below, within = above, below, _within(rule, normal.head.interval)
    for side, limit in ((1.0, rule.above), (-1.0, rule.below)):
        if not math.isinf(limit):
            left = crossing.seconds_to(outlook, normal, side, limit, 2 * within, c)
            if left < watch.left:
                watch.side, watch.left = side, left
    watch.stale = min(watch.left, rule.within or DAY, DAY) / SPAN_RATIO**SPANS


@compiled
def step(
    watch: Watch, tracks: Array[Episode], rule: Rule, target: float, time: float, seconds: float,
    interval: float, noise: float, age: float, muted: bool, sight: Sight, notice: Notice,
    c: Constants,
) -> bool:  # fmt: skip
    """Fill `sight`, and say whether there is a `notice`. The stream is `age` seconds old."""
    episode, side, left = tracks[0], watch.side, watch.left if watch.side else math.inf
    reached = target >= rule.above or target <= rule.below
    if reached:
        side, left = 1.0 if target >= rule.above else -1.0, 0.0
    sight.limit, sight.left = (rule.above if side > 0 else rule.below) if side else math.nan, left
    watch.samples += 1
    watch.latest_limit, watch.latest_left = sight.limit if side else 0.0, min(left, NEVER)
    within = _within(rule, interval)
    if muted and not episode.told:  # the stream may come back just as the mute ends
        watch.near = episode.found = 0.0
    watch.near, watch.told_left = (
        watch.near + 1 if left <= within else 0.0,
        watch.told_left - seconds,
    )
    if watch.quiet and not watch.near:
        watch.quiet = min(watch.quiet + seconds, NEVER)

    if episode.state:
        move = _move(watch, episode, rule, target, side, left, within, noise, c)
    elif reached or watch.near > 2:
        move, episode.side, episode.started_at, watch.reached = NEARS, side, time, False
        episode.seconds = -seconds
    else:
        return False
    episode.samples, episode.seconds = episode.samples + 1, episode.seconds + seconds
    if reached:
        past = target - rule.above if side > 0 else rule.below - target
        episode.deviation = clip(past, max(episode.deviation, TINY), HUGE)
    # A young stream may be in its first morning.
    short = left <= max(c.short_notice * within, 2 * interval) * min(age / DAY, 1.0)
    grave = reached or (short and watch.near > 2 and side == episode.side)
    episode.found = max(episode.found, CRITICAL if grave else WARNING)
    held = muted or side != episode.side or watch.near <= (0 if reached or episode.told else 2)
    told = machine.advance(episode, move, held, rule, notice)
    if told:
        watch.told_after = episode.seconds
        watch.told_left, watch.reached = min(left, NEVER), watch.reached or reached
        notice.offset = left if side == notice.side else math.inf
    if watch.near and episode.told:
        watch.lull = max(watch.lull, watch.quiet) if watch.quiet < c.longest_lull else 0.0
        watch.quiet = TINY
    if not episode.state:
        clear(tracks)
    return told


@compiled
def _within(rule: Rule, interval: float) -> float:
    """The notice must hold the three samples that open an episode, and two in which it pages."""
    return max(rule.within, (1 + 2 + 2) * interval) if rule.within else 0.0


@compiled
def _move(
    watch: Watch, episode: Episode, rule: Rule, target: float, side: float, left: float,
    within: float, noise: float, c: Constants,
) -> int:  # fmt: skip
    room = rule.above - target if episode.side > 0 else target - rule.below
    holds = room < noise or (side == episode.side and left <= (1 + 0.5) * within)
    episode.calm = 0.0 if holds else episode.calm + 1
    if not (watch.near or episode.told) or (not left and side != episode.side):
        return BACK  # it did not last as long as the rule asks, or is now past the other limit
    if episode.calm >= c.least_calm and watch.quiet > 2 * watch.lull:
        return BACK
    if watch.reached or not episode.told:
        return NOTHING
    then, least = max(watch.told_left, 0.0), c.short_notice * within
    moved = abs(left - then) > max(min(left, then), least) and watch.near > 2
    return (
        WORSENS if not left or (moved and episode.seconds > watch.told_after + least) else NOTHING
    )
