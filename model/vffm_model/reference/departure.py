"""A time that is in question: from a first unusual score until the stream is back at normal.

    at normal --- a score above 1 ---> departed --- enough calm samples ---> at normal
                                          |
                                          +--- steady for `accept_after` ---> adapted

`samples` and `seconds` are its length, and `calm` counts samples in a row that were not away. If it
began abruptly, `leap` is the jump from `base`, and it lasts while the stream stays where it landed.

`size` and `offset` are a slow and a quick mean of its deviations. It grows whenever `size` beats
`peak`, and is steady once it has not grown for twice as long as its growth took. Growth is counted
from `began_at`, when a running mean last lay near zero: `since` is that moment's timestamp. These
times are on the stream's `elapsed` clock, which no wrong timestamp can move far.
"""

import math

from vffm_model.numerics.compiler import Array, Record, average, clip, compiled

LEAP_SAMPLES = 10.0  # in which a jump may still build up
LANDED = 2.0  # spreads from normal
LEAP_SHARE = 0.2
LARGEST_LEAP = 10.0  # spreads
CALM_SHARE, LEAST_CALM, MOST_CALM = 0.16, 5.0, 20.0
SIZE_RATE, OFFSET_RATE = 1 / 64, 1 / 16
SETTLING = 32.0  # samples, before which `size` is too noisy to show growth
GROWTH = 1.1
STEADY = 2.0
HISTORY_TIMES = 10.0  # a normal that was learned in minutes is not insisted on for days
ONSET = 0.5  # spreads of the running mean


@compiled
def note_onset(head: Record, mean: Record, time: float) -> None:
    departure = head.departure
    if abs(mean.value) <= ONSET * mean.spread[0] or mean.value * departure.before <= 0:
        departure.began_at, departure.since = head.elapsed, time
    departure.before = mean.value


@compiled
def begin(head: Record, base: float) -> None:
    departure = head.departure
    departure.base, departure.grew_at = base, head.elapsed
    departure.leap = departure.calm = departure.size = departure.offset = departure.peak = 0.0


@compiled
def note_leap(departure: Record, deviation: float) -> None:
    if departure.samples < LEAP_SAMPLES and abs(deviation - departure.base) > abs(departure.leap):
        departure.leap = deviation - departure.base


@compiled
def stays(departure: Record, means: Array, spread: float) -> bool:
    """Whether the stream is still where it landed, even if normal is too vague to say so."""
    side = math.copysign(1.0, departure.leap)
    now, recent = side * means[0].value, side * means[1].value
    kept = LEAP_SHARE * min(abs(departure.leap), LARGEST_LEAP * spread)
    landed = now > LANDED * spread and now - side * departure.base > kept
    lasts = departure.samples < LEAP_SAMPLES or recent > LANDED * spread
    return bool(departure.leap != 0 and landed and lasts)


@compiled
def go_on(head: Record, deviation: float, seconds: float, away: bool) -> None:
    departure = head.departure
    departure.samples += 1
    departure.seconds += seconds
    departure.calm = 0 if away else departure.calm + 1
    departure.size = average(departure.size, deviation, max(1 / departure.samples, SIZE_RATE))
    departure.offset = average(departure.offset, deviation, max(1 / departure.samples, OFFSET_RATE))
    if departure.samples < SETTLING:
        departure.peak = abs(departure.size)
    elif abs(departure.size) > GROWTH * departure.peak:
        departure.peak, departure.grew_at = abs(departure.size), head.elapsed


@compiled
def calm_needed(samples: float) -> float:
    """How many calm samples in a row end something that has lasted so many."""
    return clip(CALM_SHARE * samples, LEAST_CALM, MOST_CALM)


@compiled
def is_growing(head: Record) -> bool:
    departure = head.departure
    return bool(
        head.elapsed - departure.grew_at < STEADY * (departure.grew_at - departure.began_at)
    )


@compiled
def is_steady(head: Record, accept_after: float) -> bool:
    if math.isinf(accept_after) or is_growing(head):
        return False
    wait = min(accept_after, HISTORY_TIMES * head.level.history)
    return bool(head.elapsed - head.departure.grew_at > wait)


@compiled
def is_doubted(departure: Record) -> bool:
    """The calm samples after a short departure are as good as any."""
    return bool(departure.samples > (LEAST_CALM + 3 if departure.calm else 0))


@compiled
def end(departure: Record) -> None:
    departure.samples = departure.seconds = departure.peak = departure.leap = 0.0
