"""One sample's way through the parts: expect, weigh the evidence, follow the guard, learn."""

import math

from vffm_model.batch import Terms
from vffm_model.constants import DAY, FARTHEST, Constants
from vffm_model.episodes import fault, machine
from vffm_model.episodes.finding import Finding, Notice, Rule
from vffm_model.episodes.states import CHANGE, CRITICAL, DRIFT, OUTLIER, Episode
from vffm_model.evidence import dwell, jump, shift
from vffm_model.judge import new_level
from vffm_model.judge.sections import Stream
from vffm_model.learner.reading import Reading, Seen
from vffm_model.normal import expecting, fit, holiday, learning, level, readings, rebasing
from vffm_model.normal.expecting import Expected
from vffm_model.normal.rebasing import Change
from vffm_model.normal.state import Head, Normal
from vffm_model.numerics.compiler import average, called, clip, compiled, inlined, turned
from vffm_model.numerics.records import HUGE, NO_TIME, TINY
from vffm_model.numerics.typed import Array


@inlined
def step(
    stream: Stream, reading: Reading, seen: Array[Seen], muted: bool, terms: Terms,
    accept_after: float, rule: Rule, notices: Array[Notice], finding: Finding, c: Constants,
) -> None:  # fmt: skip
    """Fill `finding`. `rule` and `notices` are the guard's. A row with no target only asks."""
    normal, head, guard = stream.normal, stream.normal.head, stream.guard
    time, faulty, head.interval = reading.time, guard[0].seconds, reading.interval
    timed = time != NO_TIME and reading.interval > 0
    ahead, beyond = max(time - head.time, 0.0) if timed and head.time else reading.interval, 0.0
    announced, surveys = muted, new_level.is_due(head, terms.new_level, reading) and not muted
    # From here on, that only means that the sample teaches nothing.
    muted = muted or surveys or terms.holiday > 0 or terms.kept > 0
    if terms.kept:  # or wear that began in the healthy period would be expected to go on
        head.level.trend = head.level.found = 0.0
    if reading.learned:
        if terms.turn and head.readings.count:
            _turn(normal, reading, seen, terms.turn)
        beyond, ahead = _advance(head, reading, ahead if timed else 1.0, muted, finding, c), 0.0
        dropped = not terms.kept and fit.follow_features(
            normal.fit, seen, learning.noise(head, c), guard[0].state > 0, c
        )
        if dropped and not guard[0].state:  # the spread is wider now
            head.variance_count = 0.0
    estimate = fit.estimate(normal.fit, seen)
    if reading.learned and expecting.has_seasons(normal, time):
        learning.follow_cycle(normal, time, head.readings.last - estimate.value, faulty, c)
    local_time = reading.local_time
    if terms.holiday and expecting.has_seasons(normal, time):
        local_time = holiday.quietest(normal, local_time, c)
    expected = expecting.expect(normal, time, local_time, ahead, estimate, c)
    head.latest = expected.value
    finding.normal = expected.value if readings.is_known(head.readings, c) else math.nan
    if not reading.learned:
        return

    finding.time, finding.timed, finding.history = time, timed, head.history
    weight = _weigh(stream, reading, expected, beyond, muted, finding, c)
    if surveys:
        new_level.follow(stream, expected, finding, terms.kept > 0, c)
    elif not announced:
        head.survey.before = expected.value
        if not guard[0].state:
            new_level.refine(head, finding, weight, c)
    if guard[0].state and not muted and _settles(head, guard, finding, accept_after, c):
        finding.adapted = True
        adapt(stream, guard, c)
    if 2 * weight < 1:  # it may be in a fault that no episode has yet been opened for
        faulty = max(faulty, finding.shift_seconds)
    was_open = guard[0].state > 0
    machine.step(guard, rule, finding, False, notices, c)
    if guard[0].state:
        weight, outer = 0.0, guard[int(guard[1].state > 0)].fault  # of two, the second holds both
        finding.lasting = guard[0].found == CRITICAL and guard[0].away >= c.few
        if finding.lasting or not (guard[0].calm or guard[0].samples > c.known_after):
            finding.fault = outer.lately / (outer.spread + TINY)
    elif was_open:
        shift.restart(stream.evidence.shifts)
    if not (muted or finding.adapted):
        learning.learn(normal, time, local_time, expected, finding.seconds, weight, faulty, c)
        if weight:
            dwell.learn(stream.evidence.dwells, head.readings, c)
        if weight and head.gain_doubt:
            rebasing.learn_gain(normal, expected, weight * finding.gap, c)


@called
def _turn(normal: Normal, reading: Reading, seen: Array[Seen], turn: float) -> None:
    """An angle is judged as the nearest to its normal."""
    own = normal.head.level
    near = own.base + own.wander + (1 + normal.head.gain) * fit.estimate(normal.fit, seen).value
    by = turned(reading.target, near, turn) - reading.target
    reading.target, reading.clean = reading.target + by, reading.clean + by
    reading.prediction, reading.last_known = reading.prediction + by, reading.last_known + by
    reading.lower, reading.upper = reading.lower + by, reading.upper + by


@compiled
def _settles(
    head: Head, guard: Array[Episode], finding: Finding, accept_after: float, c: Constants
) -> bool:
    """A stream that grows by nature may take a new pace, unless each is steeper than the last."""
    if _trend_error(head, guard[0]) and not math.isinf(accept_after):
        return True
    last = abs(head.former.pace) if head.former.seconds else 0.0
    runs_away = 0 < last < abs(fault.pace(guard[0].fault, guard[0].seconds, c))
    return machine.is_steady(
        guard, finding, head.level.trend != 0 and not runs_away, accept_after, c
    )


@compiled
def _trend_error(head: Head, episode: Episode) -> float:
    """Of an episode that is normal's own fault. The stream has grown all its life, or has turned
    from a trend that may only have been its first morning."""
    trend, found = head.level.trend, head.level.found
    if not trend:
        explains = found and 0 < episode.fault.lately / found < head.elapsed
        return found if explains and episode.state in (CHANGE, DRIFT) else 0.0
    turned = episode.state == DRIFT and trend * episode.side < 0
    return -trend if turned and head.elapsed < 2 * DAY else 0.0


@compiled
def adapt(stream: Stream, tracks: Array[Episode], c: Constants) -> None:
    """Make the open fault part of normal. Of two, the second holds both."""
    episode = tracks[int(tracks[1].away > 1 and not tracks[1].calm)]
    head, known = stream.normal.head, episode.fault
    dwell.excuse(stream.evidence.dwells)
    shift.restart(stream.evidence.shifts)
    if not known.spread or (episode.state == OUTLIER and episode.calm):
        return
    pace, spread = (
        _trend_error(head, episode) or fault.pace(known, episode.seconds, c),
        known.spread,
    )
    slope = fault.slope(known, rebasing.likely_slope(head, known.lately, spread))
    gap = known.lately + pace * fault.LAG * episode.seconds / episode.samples
    span = head.readings.high - head.readings.low + c.far * spread  # a glitch may lie beyond it
    # The scatter of a fault that grows is mostly its growth.
    noise = 1.0 if pace else clip(math.sqrt(known.scatter), spread, span) / spread
    head.outdated, since = noise > c.few, head.elapsed - episode.seconds
    gap, variance = clip(gap, -span, span), head.variance * noise**2
    doubt = (gap / span) ** 2 * spread**2 / (known.variance + spread**2)
    change = Change(gap, known.height, slope, doubt, pace, since, variance)
    level.restate(head.level, 0.0 if episode.state == DRIFT else gap, since, head.interval)
    rebasing.rebase(stream.normal, change, c)


@compiled
def has_turned(head: Head, reading: Reading, c: Constants) -> bool:
    """Whether the target has become mere arithmetic on its features, or has ceased to be. CPU
    shares that add up to 100 are. One that rests between switches is left to its features."""
    step, error = abs(head.readings.step), abs(reading.target - reading.prediction)
    foretold = 1 - error / step if error < step else 0.0
    head.foretold = average(head.foretold, foretold, 1 / c.known_after)
    return head.foretold < 0.5 if head.alone else head.foretold > 1 - c.exact


@compiled
def _advance(
    head: Head, reading: Reading, seconds: float, muted: bool, finding: Finding, c: Constants
) -> float:
    target = reading.target
    if not (reading.scored and learning.is_known(head, c)):
        # Nothing is judged yet, so the learner's gate keeps absurd values out.
        reach = c.reach * reading.limit
        target = clip(target, reading.clean - reach, reading.clean + reach)
    head.time = head.time if reading.time == NO_TIME else reading.time
    # A pause does not age an episode.
    usual = reading.patience if reading.patience < HUGE else c.few * reading.interval
    finding.seconds = min(seconds, max(usual, c.few * reading.interval) or 1.0)
    return learning.advance(head, target, seconds, muted, c)


@inlined
def _weigh(
    stream: Stream, reading: Reading, expected: Expected, beyond: float, muted: bool,
    finding: Finding, c: Constants,
) -> float:  # fmt: skip
    """Put the evidence in the finding, and return the weight that the sample deserves."""
    head, evidence, read = stream.normal.head, stream.evidence, stream.normal.head.readings
    shifts, latest, fitted = evidence.shifts, evidence.latest, len(stream.normal.fit.ranges) > 0
    finding.gap, finding.spread = read.last - expected.value, expected.spread
    finding.trust, finding.height, evidence.spread = (
        expected.trust,
        expected.height,
        expected.spread,
    )
    far = clip(finding.gap / expected.spread, -FARTHEST, FARTHEST)
    # A machine that rests at an edge of its range when it should, as by night, shows nothing.
    idle = not read.step and readings.is_at_edge(read, c)
    idle = idle and abs(finding.gap) < readings.margin(read, c) < abs(read.last - read.mean) / 2
    idle = idle or bool(not read.step and evidence.dwells.frozen.excused)
    still, finding.dwell_samples, finding.dwell_since = dwell.weigh(
        evidence.dwells, read, reading.time, muted, c
    )
    latest.surprise = latest.gap = latest.record = latest.shift = 0.0
    latest.dwell, weight, known = 0.0 if idle else still, 1.0, learning.is_known(head, c)
    if reading.scored:
        error, learns = clip(reading.target - reading.prediction, -HUGE, HUGE), not (muted or idle)
        found = jump.weigh(
            evidence.jumps, head, expected, error, beyond, fitted, learns and still < 1, c
        )
        finding.heaviness = found.heaviness
        if known:
            latest.surprise, latest.gap, latest.record = found.surprise, found.gap, found.record
    if head.variance_count > c.few and not idle:
        load = (expected.value - read.low) / (read.mean - read.low + TINY) if fitted else 1.0
        # A coarse sensor follows a trend in steps.
        coarse = read.resolution / expected.spread if head.level.found else 0.0
        lasting = (
            (far - clip(far, -coarse, coarse)) * expected.sharpness * min(2 * expected.given, 1.0)
        )
        if abs(far) > 2:
            lasting *= expecting.depth(head, expected.height, finding.gap)
        shift.follow(shifts, lasting, load, reading.time, finding.seconds, c)
        if not (muted or stream.guard[0].state):
            shift.learn(shifts, lasting, c)
    if known:
        latest.shift, weight = shift.weigh(shifts, far, fitted, c)
    if rebasing.is_returning(stream.normal, expected, finding.gap, finding.seconds, c):
        latest.surprise = latest.gap = latest.record = latest.shift = 0.0
        if abs(far) > c.reach:
            shift.restart(shifts)
            weight = finding.gap = 0.0
    finding.jump, finding.record = max(latest.surprise, latest.gap), latest.record
    finding.shift, finding.dwell, finding.abrupt = (
        latest.shift,
        latest.dwell,
        shift.is_abrupt(shifts),
    )
    finding.shift_since, finding.shift_seconds = shifts.since, shifts.seconds
    finding.recent_gap, finding.typical = (
        shifts.means[0] * expected.spread,
        shift.typical(shifts, c),
    )
    return weight
