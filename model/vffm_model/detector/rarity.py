"""What is rare for this stream: whatever clearly beats one of its slowly fading records.

The records are the largest `miss`, the largest `sustained` run of misses, the `low` and `high`
values, and the lowest and highest running `level`. The last and the second creep up on their
records, so they are measured against a `settled` copy that trails the `latest` one.

Each test gives a ratio, which is rare above 1.
"""

from vffm_model.detector.habits import LEAST_FINDING
from vffm_model.detector.sections import ERROR, LEVEL, SUSTAINED, VALUE
from vffm_model.numerics.compiler import Record, average, clip, compiled
from vffm_model.numerics.records import TINY

MEAN_TO_SIGMA = 1.2533
MATURE = 200.0  # scored samples, before which records mean little
MISS_FADE = 3e-05
RANGE_FADE = 3e-05
RECORD_GROWTH = 4.0  # at one sample, so that one absurd value does not deafen the stream
RECENT_RATE = 0.1
LEVEL_RATE = 0.1
SETTLING_RATE = 0.05

MISS_MARGIN = 1.1
SUSTAINED_MARGIN = 1.2
SUSTAINED_SIGMAS = 1.5
VALUE_MARGIN = 0.04  # of the range
VALUE_BANDS = 1.3
LEVEL_MARGIN = 0.1  # of the range
LEVEL_SIGMAS = 0.3
YOUTH = 1000.0  # samples, at which the margins are still doubled
UNSURE_SIGMA = 40.0  # the same for the distance that chance explains


@compiled
def start(rarity: Record, level: float) -> None:
    rarity.low = rarity.high = rarity.level = level
    rarity.high_level.latest = rarity.high_level.settled = level
    rarity.low_level.latest = rarity.low_level.settled = level


@compiled
def expect(rarity: Record, sample: Record) -> None:
    """Errors as large as this sample was allowed are no longer rare."""
    rarity.miss = max(rarity.miss, sample.limit)
    rarity.sustained.latest = max(rarity.sustained.latest, sample.band)
    rarity.sustained.settled = max(rarity.sustained.settled, sample.band)


@compiled
def assess(
    head: Record, sample: Record, error: float, routine: float
) -> tuple[float, float, float]:
    """The greatest ratio, its reason, and the side on which the target strayed."""
    rarity, miss = head.rarity, abs(error)
    if sample.count < MATURE:
        return 0.0, ERROR, error
    young = 1 + YOUTH / sample.count
    own_miss = miss * sample.scale / sample.spread
    chance = LEAST_FINDING * sample.spread * (1 + UNSURE_SIGMA / sample.count)
    single = min(
        own_miss / (MISS_MARGIN * rarity.miss + TINY),
        miss / max(sample.limit, routine, chance),
    )
    usual = max(
        SUSTAINED_MARGIN * rarity.sustained.settled,
        SUSTAINED_SIGMAS * max(sample.slow_sigma, sample.floor),
    )
    sustained = min(
        _recent_miss(rarity, own_miss, sample.limit) / usual, miss / max(sample.band, routine)
    )

    beyond = sample.target - clip(sample.target, rarity.low, rarity.high)
    value = min(
        abs(beyond) / (young * VALUE_MARGIN * (rarity.high - rarity.low) + TINY),
        miss / max(VALUE_BANDS * sample.band, chance),
    )
    low, high = rarity.low_level.settled, rarity.high_level.settled
    drifted = rarity.level - clip(rarity.level, low, high)
    jitter = max(sample.scale, MEAN_TO_SIGMA * sample.blind_error)
    level = abs(drifted) / max(
        young * LEVEL_MARGIN * (high - low), LEVEL_SIGMAS * jitter, 4 * sample.floor
    )

    ratio = max(single, sustained, value, level)
    if ratio == single:
        return ratio, ERROR, error
    if ratio == value:
        return ratio, VALUE, beyond
    return (ratio, SUSTAINED, error) if ratio == sustained else (ratio, LEVEL, drifted)


@compiled
def observe(head: Record, sample: Record, error: float) -> None:
    rarity, mean = head.rarity, sample.mean
    settling = SETTLING_RATE if sample.count >= MATURE else 1.0
    own_miss = abs(error) * sample.scale / sample.spread

    rarity.recent_miss = _recent_miss(rarity, own_miss, sample.limit)
    rarity.miss = max(
        _bounded(rarity, own_miss, sample.limit), average(rarity.miss, 0.0, MISS_FADE)
    )
    sustained = rarity.sustained
    _settle(sustained, max(rarity.recent_miss, average(sustained.latest, 0.0, MISS_FADE)), settling)

    reach = RECORD_GROWTH * max(rarity.high - rarity.low, sample.limit)
    value = clip(sample.target, rarity.low - reach, rarity.high + reach)
    rarity.low = min(value, average(rarity.low, mean, RANGE_FADE))
    rarity.high = max(value, average(rarity.high, mean, RANGE_FADE))

    level = rarity.level = average(rarity.level, sample.clean, LEVEL_RATE)
    low, high = rarity.low_level, rarity.high_level
    _settle(low, min(level, average(low.latest, mean, RANGE_FADE)), settling)
    _settle(high, max(level, average(high.latest, mean, RANGE_FADE)), settling)


@compiled
def _bounded(rarity: Record, miss: float, limit: float) -> float:
    return float(min(miss, RECORD_GROWTH * max(rarity.miss, limit)))


@compiled
def _recent_miss(rarity: Record, miss: float, limit: float) -> float:
    return average(rarity.recent_miss, _bounded(rarity, miss, limit), RECENT_RATE)


@compiled
def _settle(extreme: Record, latest: float, rate: float) -> None:
    extreme.latest = latest
    extreme.settled = average(extreme.settled, latest, rate)
