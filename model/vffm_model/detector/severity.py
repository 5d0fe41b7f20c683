"""`critical` means worth waking someone: large for this stream, or lasting.

Breaking a record is a further way to be large. A sensitivity below 1 makes `critical` rarer, but
one above 1 adds only warnings. Constants are multiples of the bar that makes a warning, unless they
say otherwise.
"""

from vffm_model.detector.sections import CRITICAL, WARNING
from vffm_model.numerics.compiler import Record, compiled
from vffm_model.reference.departure import LEAST_HISTORY
from vffm_model.reference.normal import DAY, WEEK

LARGE_SURPRISE = 1.1
FAR = 2.5  # spreads: a short jump within the stream's ordinary range wakes nobody
SECOND_FAR = 4.5  # spreads, at which a second sample confirms the first
VERY_FAR = 8.0  # spreads
# Heavy tails bring lone extremes by chance, so one needs more: a factor, and a power of heaviness.
LONE, LONE_POWER = 1.2, 0.6
LONE_RECORD, LONE_RECORD_POWER = 2.0, 3.0
CONFIRMED_AFTER = 4.0  # samples away
CONFIRMED_SURPRISE = 1.3
LARGE_SUSTAINED = 2.0
LASTING_SAMPLES = 40.0
LASTING_CHANGE, LASTING_DRIFT = 900.0, 3600.0  # seconds
RECORD_SUSTAINED = 0.5  # at a record level
FEW_SAMPLES = 150.0
MOST = 5.0  # so that youth still counts when a constant moves

SHORT_HISTORY = 3600.0  # seconds, at which the bars are still doubled
LEAST_SHARE = 0.001  # of normal: a very steady stream can be far from it by a trifle


@compiled
def weight(rule: Record, reading: Record, comparison: Record) -> float:
    """What scores are multiplied by before they meet the bars."""
    if abs(reading.target - comparison.normal) <= LEAST_SHARE * abs(comparison.normal):
        return 0.0
    sensitivity = float(min(rule.sensitivity, 1.0))
    if not comparison.timed:
        return sensitivity
    if comparison.history < LEAST_HISTORY:
        return 0.0
    return float(sensitivity / (1 + SHORT_HISTORY / comparison.history))


@compiled
def of_outlier(episode: Record, comparison: Record, weight: float, nested: bool) -> float:
    """Call it before the sample is noted.

    The episode's `gravity` carries a run's worst sample to the next, and `surprise` is its largest.
    """
    gravity = min(comparison.surprise / LARGE_SURPRISE, comparison.far / FAR)
    if comparison.abrupt and not nested:
        gravity = max(gravity, comparison.far / VERY_FAR)
    follows = episode.samples > 0 and not episode.calm and episode.side * comparison.deviation > 0
    second = follows and comparison.far > SECOND_FAR
    episode.gravity = min(max(gravity, episode.gravity if second else 0.0), MOST)
    episode.surprise = min(max(episode.surprise, comparison.surprise / CONFIRMED_SURPRISE), MOST)

    worst = episode.gravity / (1.0 if second else LONE * comparison.heaviness**LONE_POWER)
    if comparison.surprise > 1 and not nested:
        margin = LONE_RECORD * comparison.heaviness**LONE_RECORD_POWER
        worst = max(worst, min(comparison.new_value / margin, MOST))
    if follows and episode.findings + 1 >= CONFIRMED_AFTER:
        sustained = 0.0 if nested else _sustained(comparison) / LARGE_SUSTAINED
        worst = max(worst, episode.surprise, sustained)
    return _graded(weight * max(worst, 0.0 if nested else _new_ground(comparison)))


@compiled
def of_change(episode: Record, comparison: Record, weight: float) -> float:
    sustained = _over_bar(episode, comparison, LASTING_CHANGE)
    return _graded(weight * max(sustained, _new_ground(comparison)))


@compiled
def of_drift(episode: Record, comparison: Record, weight: float) -> float:
    """A slow move may be the stream's first morning or, within its known range, first weekend."""
    needed = DAY if max(comparison.new_value, comparison.new_level) > 1 else WEEK
    experienced = not comparison.timed or comparison.history > needed
    sustained = _over_bar(episode, comparison, LASTING_DRIFT) if experienced else 0.0
    return _graded(weight * max(sustained, _new_ground(comparison)))


@compiled
def _over_bar(episode: Record, comparison: Record, seconds: float) -> float:
    """An episode that has lasted so long need not be large."""
    lasting = episode.samples > LASTING_SAMPLES and episode.seconds > seconds
    return _sustained(comparison) / (1.0 if lasting else LARGE_SUSTAINED)


@compiled
def _sustained(comparison: Record) -> float:
    """A young stream that wanders may not have shown it yet."""
    return float(comparison.sustained / (1 + (FEW_SAMPLES / (comparison.samples + 1)) ** 2))


@compiled
def _new_ground(comparison: Record) -> float:
    """With features, a record may only show that their fit is not straight."""
    experienced = not comparison.timed or comparison.history > DAY
    if not experienced or comparison.has_features:
        return 0.0
    return float(min(comparison.new_level, comparison.sustained / RECORD_SUSTAINED))


@compiled
def _graded(score: float) -> float:
    return CRITICAL if score > 1 else WARNING
