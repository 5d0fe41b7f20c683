"""What one stream adds to its asset's verdict.

A stream with features is judged twice: given them, and by its own history alone. The first sees a
broken relation, and the second a fault that moves all of them together.
"""

import math

from vffm_model.constants import SPAN_RATIO, SPANS, Constants
from vffm_model.episodes import machine
from vffm_model.episodes.finding import Finding, Rule
from vffm_model.episodes.states import CRITICAL
from vffm_model.numerics.compiler import average, clip, compiled
from vffm_model.numerics.records import HUGE, TINY
from vffm_model.numerics.typed import Record, Single


class Member(Record):
    count: float
    last: float
    mean: float  # of the last few dozen readings
    # Mean squares of three distances, in which earlier incidents count too
    from_last: float
    from_mean: float
    from_normal: float
    strained: float
    excused: float  # samples left in which a fault that came in a mute may be ending
    # A total that only counts up leaves any normal, so only its pace can tell of a fault.
    fell: float
    rises: float
    pace: float
    usual_pace: float


class Share(Record):
    """Of a sample."""

    known: Single  # there is a normal to judge it by. If not, the rest is 0
    stir: Single
    alarm: Single  # the rarity of a jump, which allows for the stream's patterns
    unrest: Single  # grows with the size of a fault that is new, or else lasting
    strain: Single  # the same, of one that is critical and has lasted
    settled: Single  # it has just taken a new level, or its fault has ceased to count
    paged: Single  # its own episode is critical
    distance: Single  # in spreads. It is 0 unless the stream is away, as are the next two
    target: float
    normal: float


@compiled
def weigh(
    member: Member, target: float, given: Finding, alone: Finding, muted: bool, rule: Rule,
    share: Share, c: Constants,
) -> None:  # fmt: skip
    """`given` and `alone` are the same for a stream with no features."""
    target = clip(target, -HUGE, HUGE)
    if not member.count:
        member.last = member.mean = target
    step, swing, known = target - member.last, target - member.mean, not math.isnan(alone.normal)
    sudden, member.from_last = _relative(step, member.from_last, member.count, c)
    unusual, member.from_mean = _relative(swing, member.from_mean, member.count, c)
    abnormal, member.from_normal = _relative(alone.gap, member.from_normal, member.count, c)
    _follow(member, target, step, c)
    if not known:
        return
    counts_up = not member.fell and member.rises > c.few and member.pace < 2 * member.usual_pace
    share.known, share.paged = True, given.told == CRITICAL
    share.settled = given.adapted or alone.adapted or (counts_up and alone.lasting)
    # A mute keeps a new fault out, but does not end one that was counted.
    was_strained, member.strained = member.strained, False
    is_far = abs(given.gap) > c.far * given.spread or abs(alone.gap) > c.far * alone.spread
    ending = (given.fault or alone.fault) and not is_far
    member.excused = max(member.excused - 1, 0.0) if ending else 0.0
    if muted and not was_strained:
        member.excused = c.known_after
    if member.excused or (rule.guarded and not given.told):
        return
    if machine.counts(rule, alone, alone.gap):
        stir = math.sqrt(sudden) * (math.sqrt(unusual) + math.sqrt(abnormal)) / 2
        share.stir = min(stir, c.most_stir)
    _add(given, target, counts_up, rule, share, c)
    _add(alone, target, counts_up, rule, share, c)
    member.strained = share.strain > 0


@compiled
def _relative(value: float, square: float, count: float, c: Constants) -> tuple[float, float]:
    """Its size over their root mean square; and their new mean square."""
    size = clip(abs(value) / (math.sqrt(square) + TINY), 0.0, c.few**2)
    taught = size**2 * square if square and count > c.known_after else min(abs(value), HUGE) ** 2
    return size, average(square, taught, 1 / min(count + 1, c.memory))


@compiled
def _follow(member: Member, target: float, step: float, c: Constants) -> None:
    member.count, member.last = member.count + 1, target
    member.mean = average(member.mean, target, max(SPAN_RATIO**-SPANS, 1 / member.count))
    member.fell, member.rises = member.fell or step < 0, member.rises + (step > 0)
    member.pace = average(member.pace, step, 1 / c.known_after)
    member.usual_pace = average(member.usual_pace, step, 1 / min(member.count, c.memory))


@compiled
def _add(
    finding: Finding, target: float, counts_up: bool, rule: Rule, share: Share, c: Constants
) -> None:
    alarm = max(finding.jump, finding.record) * machine.counts(rule, finding, finding.gap)
    size = abs(finding.fault) * machine.counts(rule, finding, finding.fault * finding.spread)
    unrest = min(1 + math.log2(1 + size / c.far), c.most_strain) if size and not counts_up else 0.0
    share.alarm = max(share.alarm, min(alarm, c.few))
    share.unrest = max(share.unrest, unrest)
    share.strain = max(share.strain, unrest * finding.lasting)
    distance = clip(abs(finding.gap) / (finding.spread + TINY), 1 / c.few, HUGE**0.5)
    away = (alarm > 1 or unrest or share.stir > c.far) and not math.isnan(finding.normal)
    if away and distance > share.distance:
        share.distance, share.target, share.normal = distance, target, finding.normal
