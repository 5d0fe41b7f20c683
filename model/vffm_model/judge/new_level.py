"""Takes the level that a stream has after an announced change, such as a deploy.

Its first few samples are measured against the old normal. One that has doubled or halved, has
stopped moving, or has risen to a ceiling, shows no new level but a fault, and is judged as such.
"""

import math

from vffm_model.constants import Constants
from vffm_model.episodes.finding import Finding
from vffm_model.evidence import shift
from vffm_model.judge.sections import Stream
from vffm_model.learner.reading import Reading
from vffm_model.normal import learning, rebasing
from vffm_model.normal.expecting import Expected
from vffm_model.normal.rebasing import Change
from vffm_model.normal.state import Head
from vffm_model.numerics.compiler import average, called, clip, compiled, median


@compiled
def expect(head: Head, c: Constants) -> None:
    head.survey.left, head.survey.count, head.former.seconds = c.few, 0.0, 0.0


@compiled
def is_due(head: Head, ended: float, reading: Reading) -> bool:
    """Whether the sample is one of the first few. `ended` is as `Terms.new_level`."""
    survey = head.survey
    survey.since = survey.since or head.time  # what ended before this normal began is no news
    if ended > max(survey.since, head.time):
        survey.since = ended
    elif ended:  # a sample that was out of order has led past the same change again
        survey.left = 0.0
    return survey.left > 0 and not (reading.late and reading.time < survey.since)


@called
def follow(stream: Stream, expected: Expected, finding: Finding, kept: bool, c: Constants) -> None:
    """Clears the evidence of a sample that may be at the new level, and at last takes that."""
    head, gap, spread = stream.normal.head, finding.gap, finding.spread
    survey, read = head.survey, head.readings
    survey.left, survey.refined = survey.left - 1, 0.0
    likely = _is_near(read.last, expected.value) or abs(gap) < c.far * spread
    if len(stream.normal.fit.ranges):  # which may have moved normal too
        likely = likely or _is_near(read.last, survey.before)
    # A stream that moves in coarse steps, as a count does, often repeats itself.
    step = math.sqrt(stream.evidence.dwells.step_square)
    overdue = finding.dwell_samples * step > c.few * read.resolution
    if not likely or (overdue and c.far * finding.dwell >= 1):
        return
    finding.jump = finding.record = finding.shift = finding.dwell = 0.0
    finding.adapted, survey.count = True, survey.count + 1
    shift.restart(stream.evidence.shifts)
    if survey.count > 2:  # a median of three, so that no spike counts
        usual = median(survey.earlier, survey.last, gap)
        survey.gap = average(survey.gap, usual, 1 / (survey.count - 2))
        survey.step_square = average(survey.step_square, read.step**2, 1 / (survey.count - 2))
    survey.earlier, survey.last, gap = survey.last, gap, survey.gap
    if survey.left or 2 * survey.count <= c.few:
        return
    is_still = c.far * math.sqrt(survey.step_square) + read.resolution < min(step, spread)
    if is_still and 2 * gap >= spread:
        return  # a pinned CPU still flickers between 99.8 and 100
    survey.refined = survey.count
    if 2 * abs(gap) < spread:
        return
    if len(stream.normal.fit.ranges) and not kept and abs(gap) > spread:
        head.outdated = True  # the features may have new levels and new effects too
        return
    doubt = min((gap / (read.high - read.low + spread)) ** 2, 1.0)
    read.low, read.high = read.low + min(gap, 0.0), read.high + max(gap, 0.0)
    slope = rebasing.likely_slope(head, gap, spread)
    change = Change(gap, expected.height, slope, doubt, 0.0, head.elapsed, head.variance)
    rebasing.rebase(stream.normal, change, c)
    head.former.seconds = 0.0  # a return must be announced too


@compiled
def refine(head: Head, finding: Finding, weight: float, c: Constants) -> None:
    """The error of those few samples would pass for a drift, and a kept normal would keep it."""
    survey, spread = head.survey, finding.spread
    if 0 < survey.refined < c.few * c.known_after:
        # Features that are far from their usual values widen the spread, and mislead.
        weight *= min(learning.noise(head, c) / spread**2, 1.0)
        survey.refined, gap = survey.refined + weight, clip(finding.gap / spread, -c.far, c.far)
        learning.move_base(head, weight * gap * spread / survey.refined)


@compiled
def _is_near(value: float, other: float) -> bool:
    return abs(value - other) < min(abs(value), abs(other))
