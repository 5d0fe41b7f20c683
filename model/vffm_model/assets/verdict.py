"""How rare a round is for its asset. The episode machine does the rest."""

import math
from typing import Annotated

from vffm_model.calibrate import tail
from vffm_model.calibrate.tail import Tail
from vffm_model.constants import SPAN_RATIO, SPANS, Constants
from vffm_model.episodes import machine
from vffm_model.episodes.finding import Finding, Notice, Rule
from vffm_model.episodes.states import OUTLIER, Episode
from vffm_model.numerics.compiler import average, clip, compiled
from vffm_model.numerics.records import NO_TIME, TINY
from vffm_model.numerics.typed import Array, Record


class Round(Record):
    """About one sample of each of an asset's members."""

    members: float
    stir: float  # their mean
    alarm: float  # the highest
    unrest: float  # their sum, as is the next
    strain: float
    settled: float  # one that was under strain has taken a new level, or has gone
    lost: float  # one that was under strain has a stale marker, and may yet come back
    paged: float  # those that are away page by themselves, and one has
    seconds: float  # that the round took; 1 without timestamps
    idle: float  # no member that reported was judged, so the verdict waits


class Verdict(Record):
    rounds: float
    history: float  # seconds
    stirs: Tail
    strains: Tail
    unrest: float  # as it was before it last rose...
    since: float  # ...which was then
    strained: float  # rounds of the open episode
    lingering: float  # the strain's rarity, which fades slowly, so that a fitful fault is one
    excused: float  # rounds left in which the members are taking an accepted level
    settled: float  # the end of the present strain is no recovery
    rarities: Annotated[Array[float], 2]  # of the latest stir and strain


@compiled
def step(
    verdict: Verdict, guard: Array[Episode], taken: Round, muted: bool, accept_after: float,
    rule: Rule, notices: Array[Notice], finding: Finding, c: Constants,
) -> None:  # fmt: skip
    """Fill `finding`, which has its time. `rule` and `notices` are the guard's."""
    stir_bar, strain_bar = _bars(verdict, taken.members, c)
    # A stir is no rarer than its rarest member, which knows of a nightly job or a heavy tail.
    known = verdict.rounds > c.known_after and not verdict.excused
    verdict.rarities[0] = known * min(taken.stir / stir_bar, taken.alarm)
    verdict.rarities[1] = (not verdict.excused) * taken.strain / strain_bar
    unrest = (taken.unrest - verdict.unrest) / strain_bar
    if unrest < 0.5 and not guard[0].state:
        verdict.unrest = average(verdict.unrest, taken.unrest, SPAN_RATIO**-2)
        verdict.since = NO_TIME
    elif verdict.since == NO_TIME or not verdict.rounds:
        verdict.since = finding.time
    _describe(verdict, guard[0], taken, unrest, finding, c)
    wait = machine.wait_to_adapt(verdict.history, accept_after, c)
    outlasted = guard[0].state > 0 and guard[0].seconds > wait
    finding.adapted = outlasted or ((verdict.settled or taken.lost) and not finding.gap)
    machine.step(guard, rule, finding, False, notices, c)

    verdict.rounds, verdict.history = verdict.rounds + 1, verdict.history + taken.seconds
    verdict.excused = max(verdict.excused - 1, 0.0) if taken.unrest or taken.strain else 0.0
    if muted or verdict.excused:
        return
    tail.observe(verdict.stirs, taken.stir, stir_bar, c.slow_haste, c)
    tail.end_excursion(verdict.stirs, c.slow_haste, c)
    # One fault now and then must not mute the next. So it teaches little, and only once it is over.
    most = 2 * max(strain_bar / c.strain_bar, verdict.strains.sides[0].size)
    most = most if guard[0].state else strain_bar
    tail.observe(verdict.strains, max(taken.strain, TINY), most, c.slow_haste, c)
    if outlasted:
        verdict.strains.pending.size = verdict.strains.pending.count * taken.strain
        verdict.lingering = 0.0
    if not guard[0].state:
        tail.end_excursion(verdict.strains, c.slow_haste, c)


@compiled
def _bars(verdict: Verdict, members: float, c: Constants) -> tuple[float, float]:
    """More members make a chance stir smaller, and a chance strain larger."""
    root, usual = math.sqrt(max(members, 1.0)), verdict.strains.sides[0].size
    stirs = tail.scale(verdict.stirs, 0, 0.0, 0.0, 0.0)[0]
    # An asset that is often under strain needs far more, but a few members at their worst suffice.
    strain = min(c.least_strain * root, 2 * c.most_strain) + c.strain_bar * usual * (usual + 0.5)
    return (
        tail.bar(stirs, 0.0, c.stir_bar, 1.0, c.least_stir / math.sqrt(root)),
        min(strain, c.far * c.most_strain + 2 * usual),
    )


@compiled
def _describe(
    verdict: Verdict, episode: Episode, taken: Round, unrest: float, finding: Finding, c: Constants
) -> None:
    """As if it were a stream, which is away until all is below half of its bar."""
    stir, strain = verdict.rarities[0], verdict.rarities[1]
    fade = clip(taken.seconds / c.linger, 1 / min(1 + verdict.strained, SPAN_RATIO**SPANS), 1.0)
    verdict.strained = verdict.strained + (strain > 0.5) if episode.state else 0.0
    verdict.lingering = max(min(strain, 1.0), verdict.lingering * (1 - fade))
    verdict.settled = taken.settled or (verdict.settled and verdict.lingering > 0.5 / 2)
    # An asset has one episode, so a stir on top of a lasting one only makes it graver.
    lasting = episode.state > OUTLIER
    finding.jump, finding.shift = 0.0 if lasting else stir, max(strain, lasting * stir)
    # Members that have jumped are not back just because they have stopped moving.
    held = max(stir, strain, verdict.lingering, unrest)
    finding.gap = finding.recent_gap = held if held > 0.5 else 0.0
    finding.spread, finding.typical, finding.trust = 0.5 / c.back_within, 1.0, 1.0
    finding.heaviness, finding.seconds, finding.history = 1.0, taken.seconds, verdict.history
    finding.shift_since = finding.time if verdict.since == NO_TIME else verdict.since
    finding.timed *= stir > strain  # members under strain have allowed for their youth
    # One page is enough, and none is due for a fault that only lingers.
    finding.minor = taken.paged or max(stir, strain, unrest) <= 0.5
