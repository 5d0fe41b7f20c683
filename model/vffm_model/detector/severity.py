"""`critical` means worth waking someone: large for this stream, or lasting.

Earlier incidents play no part here. A sensitivity below 1 makes `critical` rarer, but one above 1
adds only warnings. Constants are multiples of the bar that makes a warning, unless they say so.
"""

from vffm_model.detector.sections import CRITICAL, WARNING
from vffm_model.numerics.compiler import Record, compiled
from vffm_model.numerics.records import NO_TIME

LARGE_SURPRISE = 1.38
SURPRISE_SPREADS = 3.0  # from normal: a jump within the stream's ordinary range wakes nobody
LARGE_SINGLE = 1.24
LONE = 1.75  # times as large, and more with heavy tails, if no second sample confirms it
CONFIRMING_SPREADS = 2.2
LARGE_SUSTAINED = 1.54
SUSTAINED_SAMPLES = 4.0
LASTING_SUSTAINED = 0.78
LASTING_SAMPLES, LASTING_SECONDS = 40.0, 900.0

LEAST_HISTORY = 900.0  # seconds
SHORT_HISTORY = 3600.0  # seconds, at which the bars are still doubled
# A slow move may be the first morning or the first weekend.
DAY, WEEK = 86_400.0, 7 * 86_400.0
LEAST_SHARE = 0.001  # of normal: a very steady stream can be far from it by a trifle


@compiled
def weight(rule: Record, reading: Record, comparison: Record) -> float:
    """What scores are multiplied by before they meet the bars below."""
    if abs(reading.target - comparison.normal) <= LEAST_SHARE * abs(comparison.normal):
        return 0.0
    sensitivity = float(min(rule.sensitivity, 1.0))
    if reading.time == NO_TIME:
        return sensitivity
    if comparison.history < LEAST_HISTORY:
        return 0.0
    return float(sensitivity / (1 + SHORT_HISTORY / comparison.history))


@compiled
def of_outlier(episode: Record, comparison: Record, weight: float, nested: bool) -> float:
    """Call it before the sample is noted. `gravity` carries a run's worst sample to its next."""
    gravity = min(
        comparison.surprise / LARGE_SURPRISE, abs(comparison.deviation) / SURPRISE_SPREADS
    )
    if comparison.abrupt and not nested:
        gravity = max(gravity, comparison.single / LARGE_SINGLE)
    follows = episode.samples > 0 and not episode.calm
    confirmed = follows and episode.side * comparison.deviation > CONFIRMING_SPREADS
    episode.gravity = min(max(gravity, episode.gravity if confirmed else 0.0), 1e6)
    large = weight * episode.gravity > (1.0 if confirmed else LONE * comparison.heaviness)
    if confirmed and not nested and episode.findings + 1 >= SUSTAINED_SAMPLES:
        large |= weight * comparison.sustained > LARGE_SUSTAINED
    return CRITICAL if large else WARNING


@compiled
def of_change(episode: Record, comparison: Record, weight: float) -> float:
    lasting = episode.samples > LASTING_SAMPLES and episode.seconds > LASTING_SECONDS
    bar = LASTING_SUSTAINED if lasting else LARGE_SUSTAINED
    return CRITICAL if weight * comparison.sustained > bar else WARNING


@compiled
def of_drift(reading: Record, comparison: Record, weight: float) -> float:
    needed = DAY if comparison.unprecedented else WEEK
    experienced = reading.time == NO_TIME or comparison.history > needed
    return CRITICAL if experienced and weight * comparison.sustained > LARGE_SUSTAINED else WARNING
