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
from vffm_model.normal.state import Survey
from vffm_model.numerics.compiler import average, called, compiled, median


@compiled
def expect(survey: Survey, c: Constants) -> None:
    survey.left, survey.count = c.few, 0.0


@called
def follow(stream: Stream, expected: Expected, finding: Finding, c: Constants) -> None:
    """Clears the evidence of a sample that may be at the new level, and at last takes that."""
    head, gap, spread = stream.normal.head, finding.gap, finding.spread
    survey, read = head.survey, head.readings
    survey.left -= 1
    least = max(min(abs(expected.value), abs(read.last)), c.far * spread)
    if not (abs(gap) < least and c.far * finding.dwell < 1):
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
    doubt = min((gap / (read.high - read.low + spread)) ** 2, 1.0)
    read.low, read.high = read.low + min(gap, 0.0), read.high + max(gap, 0.0)
    slope = rebasing.likely_slope(head, gap, spread)
    change = Change(gap, expected.height, slope, doubt, 0.0, head.elapsed, head.variance)
    rebasing.rebase(stream.normal, change, c)
