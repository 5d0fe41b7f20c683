"""A time that is in question: from a first suspect score until the stream is back at normal.

    at normal --- a suspect score ---> departed --- enough calm samples ---> at normal
                                          |
                                          +--- unusual, then steady for long ---> adapted

`samples` and `seconds` are its length, and `calm` counts samples in a row that were not away. It is
`unusual` once any score has passed 1, and `shifted` once a running mean's has. If it began with a
`leap` from `base`, it lasts while the stream stays beyond `landed`, however vague normal may be.
`unbroken` is its length in seconds too, but on the first day it restarts at each touch of normal.

`size` and `offset` are a slow and a quick mean of its deviations. It grows whenever `size` beats
`peak`, and is steady once it has not grown for twice as long as its growth took. Growth is counted
from `began_at`, when a running mean last lay near zero: `since` is that moment's timestamp. These
times are on the stream's `elapsed` clock, which no wrong timestamp can move far.
"""

import math

from vffm_model.numerics.compiler import Array, Record, average, clip, compiled
from vffm_model.reference import means
from vffm_model.reference.deviation import Deviation
from vffm_model.reference.normal import DAY
from vffm_model.reference.stream import Stream

SUSPECT = 0.75  # of the bar: learning stops early, or a slow fault would teach its own first part
LEAP_SAMPLES = 10.0  # in which a jump may still build up
LEAST_LANDED, LANDED = 0.8, 1.7  # spreads from normal
LEAP_SHARE = 0.35
LEAST_LEAP, LARGEST_LEAP = 1.0, 10.0  # spreads
TOUCH = 3.0  # spreads
CALM_SHARE, LEAST_CALM, MOST_CALM = 0.16, 5.0, 20.0
SIZE_RATE, OFFSET_RATE = 1 / 64, 1 / 16
SETTLING = 32.0  # samples, before which `size` is too noisy to show growth
GROWTH = 1.1
STEADY = 2.0
ONSET = 0.5  # spreads of the running mean
# A normal that was learned in minutes is not insisted on for days.
LEAST_HISTORY, HISTORY_TIMES = 900.0, 10.0


@compiled
def follow(
    stream: Stream, deviation: Deviation, earlier: float, held: bool, result: Record
) -> None:
    """Take in a scored sample. `earlier` is the recent deviation from before it."""
    head, departure = stream.head, stream.head.departure
    lasting = max(result.sustained, result.new_level)
    gradual = max(result.single, lasting)
    sudden = max(result.surprise, gradual * result.abrupt)
    if not departure.samples:
        if max(gradual, sudden) <= SUSPECT:
            return
        departure.base, departure.grew_at = earlier, head.elapsed
    if max(gradual, sudden) > 1 and not departure.unusual:
        departure.unusual, departure.grew_at = True, head.elapsed
    departure.shifted = departure.shifted > 0 or lasting > 1
    if sudden > SUSPECT:
        _note_leap(departure, deviation)
    result.stays = _stays(departure, stream.means, deviation)
    result.away = (held and departure.shifted > 0) or gradual > SUSPECT or result.stays > 0
    if head.level.history < DAY and abs(deviation.value) < TOUCH * deviation.trusted:
        departure.unbroken = 0.0
    departure.muted = max(departure.muted, result.muted)
    value = deviation.value
    if departure.samples >= SETTLING:  # one glitch is not growth
        reach = max(abs(departure.offset), LARGEST_LEAP * deviation.trusted)
        value = clip(value, departure.offset - reach, departure.offset + reach)
    go_on(stream, value, result.seconds, result.away > 0 or sudden > 1)


@compiled
def go_on(stream: Stream, deviation: float, seconds: float, away: bool) -> None:
    head, departure = stream.head, stream.head.departure
    departure.samples += 1
    departure.seconds += seconds
    departure.unbroken += seconds
    departure.calm = 0 if away else departure.calm + 1
    departure.size = average(departure.size, deviation, max(1 / departure.samples, SIZE_RATE))
    departure.offset = average(departure.offset, deviation, max(1 / departure.samples, OFFSET_RATE))
    if departure.samples < SETTLING:
        departure.peak = abs(departure.size)
    elif abs(departure.size) > GROWTH * departure.peak:
        departure.peak, departure.grew_at = abs(departure.size), head.elapsed
    if departure.calm >= calm_needed(departure.samples):
        if departure.unusual and not departure.muted:
            means.widen(head.means, stream.means, departure.samples, len(stream.columns) - 1)
        end(departure)


@compiled
def end(departure: Record) -> None:
    departure.samples = departure.seconds = departure.unbroken = departure.calm = 0.0
    departure.unusual = departure.shifted = departure.leap = departure.peak = departure.muted = 0.0


@compiled
def note_onset(head: Record, mean: Record, time: float) -> None:
    departure = head.departure
    if abs(mean.value) <= ONSET * mean.spread[0] or mean.value * departure.before <= 0:
        departure.began_at, departure.since = head.elapsed, time
    departure.before = mean.value


@compiled
def calm_needed(samples: float) -> float:
    """How many calm samples in a row end something that has lasted so many."""
    return clip(CALM_SHARE * samples, LEAST_CALM, MOST_CALM)


@compiled
def is_growing(head: Record) -> bool:
    departure = head.departure
    took = departure.grew_at - departure.began_at
    return bool(departure.samples and head.elapsed - departure.grew_at < STEADY * took)


@compiled
def is_steady(head: Record, accept_after: float) -> bool:
    departure, history = head.departure, head.level.history
    if not departure.unusual or departure.calm or math.isinf(accept_after) or is_growing(head):
        return False
    wait = min(accept_after, history if history < LEAST_HISTORY else HISTORY_TIMES * history)
    return bool(head.elapsed - departure.grew_at > wait)


@compiled
def is_doubted(departure: Record) -> bool:
    """The calm samples after a short departure are as good as any."""
    return bool(departure.samples > (LEAST_CALM + 3 if departure.calm else 0))


@compiled
def _note_leap(departure: Record, deviation: Deviation) -> None:
    leap, spread = deviation.value - departure.base, deviation.trusted
    if departure.samples < LEAP_SAMPLES and abs(leap) > max(
        abs(departure.leap), LEAST_LEAP * spread
    ):
        departure.leap = leap
        departure.landed = clip(abs(deviation.value) / 2, LEAST_LANDED * spread, LANDED * spread)


@compiled
def _stays(departure: Record, means: Array, deviation: Deviation) -> bool:
    side = math.copysign(1.0, departure.leap)
    now, recent = side * deviation.value, side * means[1].value
    kept = LEAP_SHARE * min(abs(departure.leap), LARGEST_LEAP * deviation.trusted)
    landed = now > departure.landed and now - side * departure.base > kept
    lasts = departure.samples < LEAP_SAMPLES or recent > departure.landed
    return bool(departure.leap != 0 and landed and lasts)
