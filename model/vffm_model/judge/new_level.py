"""Takes the level that a stream has after an announced change, such as a deploy.

Its first few samples are measured against the old normal. One that has doubled or halved, or has
stopped moving, shows no new level but a fault, and is judged as any other.
"""

from vffm_model.constants import Constants
from vffm_model.episodes.finding import Finding
from vffm_model.evidence import shift
from vffm_model.judge.sections import Stream
from vffm_model.normal import rebasing
from vffm_model.normal.expecting import Expected
from vffm_model.normal.rebasing import Change
from vffm_model.normal.state import Head
from vffm_model.numerics.compiler import average, called, compiled, median


@compiled
def expect(head: Head, c: Constants) -> None:
    head.survey.left, head.survey.count, head.former.seconds = c.few, 0.0, 0.0


@called
def follow(stream: Stream, expected: Expected, finding: Finding, kept: bool, c: Constants) -> None:
    """Clears the evidence of a sample that may be at the new level, and at last takes that."""
    head, gap, spread = stream.normal.head, finding.gap, finding.spread
    survey, read = head.survey, head.readings
    survey.left -= 1
    likely = _is_near(read.last, expected.value) or abs(gap) < c.far * spread
    if len(stream.normal.fit.ranges):  # which may have moved normal too
        likely = likely or _is_near(read.last, survey.before)
    if not (likely and c.far * finding.dwell < 1):
        return
    finding.jump = finding.record = finding.shift = 0.0
    finding.adapted, survey.count = True, survey.count + 1
    shift.restart(stream.evidence.shifts)
    if survey.count > 2:  # a median of three, so that no spike counts
        usual = median(survey.earlier, survey.last, gap)
        survey.gap = average(survey.gap, usual, 1 / (survey.count - 2))
    survey.earlier, survey.last, gap = survey.last, gap, survey.gap
    if survey.left or 2 * survey.count <= c.few or 2 * abs(gap) < spread:
        return
    if len(stream.normal.fit.ranges) and not kept:
        head.outdated = True  # the features may have new levels and new effects too
        return
    doubt = min((gap / (read.high - read.low + spread)) ** 2, 1.0)
    read.low, read.high = read.low + min(gap, 0.0), read.high + max(gap, 0.0)
    slope = rebasing.likely_slope(head, gap, spread)
    change = Change(gap, expected.height, slope, doubt, 0.0, head.elapsed, head.variance)
    rebasing.rebase(stream.normal, change, c)
    head.former.seconds = 0.0  # a return must be announced too


@compiled
def _is_near(value: float, other: float) -> bool:
    return abs(value - other) < min(abs(value), abs(other))
