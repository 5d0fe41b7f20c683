"""The compiled functions that Python calls."""

import math

from vffm_model.batch import Batch
from vffm_model.constants import DAY_SLOTS, WEEK_SLOTS, Constants
from vffm_model.episodes import machine
from vffm_model.episodes.finding import Finding, Notice, Rule
from vffm_model.episodes.states import TRACKS, Episode
from vffm_model.judge import ahead, new_level, sample
from vffm_model.judge.ahead import Ahead
from vffm_model.judge.sections import (
    COLUMN,
    EPISODE,
    EVIDENCE,
    HEAD,
    OUTLOOK,
    RANGE,
    SLOT,
    WATCH,
    Stream,
)
from vffm_model.learner.reading import Reading, Seen
from vffm_model.normal import expecting, fit, learning, readings
from vffm_model.normal.fit import Fit
from vffm_model.normal.state import Normal
from vffm_model.numerics.compiler import clear, entry_point, inlined
from vffm_model.numerics.records import MAX_TIME, NO_TIME, NUMBER
from vffm_model.numerics.typed import Array
from vffm_model.outlook import forecasting
from vffm_model.outlook.forecasting import Outlook
from vffm_model.state.memory import section
from vffm_model.state.store import Memory

_PARTS = "normal", "evidence", "calibrate", "episodes", "outlook", "learner", "judge", "."


@inlined
def _stream_at(memory: Memory, slot: int, scratch: Array[Array[float]]) -> Stream:
    head, slots = section(memory, slot, 0, HEAD)[0], section(memory, slot, 4, SLOT)
    columns, factor = section(memory, slot, 1, COLUMN), section(memory, slot, 2, NUMBER)
    ranges, week = section(memory, slot, 3, RANGE), DAY_SLOTS + WEEK_SLOTS
    if head.alone:
        columns, factor, ranges = columns[:1], factor[:1], ranges[:0]
    fitted = Fit(columns, factor, ranges, scratch[0], scratch[1], scratch[2])
    normal = Normal(head, fitted, slots[:DAY_SLOTS], slots[DAY_SLOTS:week], slots[week:])
    return Stream(normal, section(memory, slot, 5, EVIDENCE)[0], section(memory, slot, 6, EPISODE))


@inlined
def _start_afresh(memory: Memory, slot: int, alone: bool) -> None:
    heads = section(memory, slot, 0, HEAD)
    timed = heads[0].timed
    clear(heads)
    clear(section(memory, slot, 1, COLUMN))
    clear(section(memory, slot, 2, NUMBER))
    clear(section(memory, slot, 4, SLOT))
    clear(section(memory, slot, 5, EVIDENCE))
    heads[0].timed, heads[0].alone, heads[0].foretold = timed, alone, alone


@entry_point(*_PARTS, nogil=True)
def find(
    memory: Memory, constants: Array[Constants], scratch: Array[Array[float]], rules: Array[Rule],
    notices: Array[Notice], batch: Batch, read: Array[Reading], seen: Array[Array[Seen]],
    accept_after: Array[float], findings: Array[Finding], outlooks: Ahead, looks: Array[bool],
) -> None:  # fmt: skip
    """`looks` marks the rows that also go through their outlooks."""
    c = constants[0]
    for row in batch.order:
        slot, reading, terms = batch.slots[row], read[row], batch.terms[row]
        head, finding, muted = section(memory, slot, 0, HEAD)[0], findings[row], batch.muted[row]
        finding.normal, finding.adapted = math.nan, terms.afresh
        # Counted as the store counts them, so that seasons start at the same row in any batch.
        head.timed += math.isfinite(batch.targets[row]) and abs(batch.times[row]) < MAX_TIME
        if head.outdated or terms.afresh:
            _start_afresh(memory, slot, bool(head.alone))
        if terms.new_level and learning.is_known(head, c):
            new_level.expect(head, c)
        if terms.idle:
            continue
        if looks[row] and not head.readings.count:
            clear(section(outlooks.memory, slot, 0, OUTLOOK))
        if head.readings.count or reading.learned:  # or its other sections may have no room
            stream = _stream_at(memory, slot, scratch)
            sample.step(
                stream, reading, seen[row], muted, terms, accept_after[slot], rules[0], notices,
                finding, c,
            )  # fmt: skip
            normal, guard = stream.normal, stream.guard[0]
            if looks[row] and reading.learned:
                ahead.follow(outlooks, slot, row, normal, guard, reading, finding, muted, c)
            has_features = head.alone or len(normal.fit.ranges)
            turned = has_features and reading.scored and sample.has_turned(head, reading, c)
            garbage = reading.restarted and head.learned < c.bad_start
            if (turned or garbage) and not (guard.state or terms.kept):
                _start_afresh(memory, slot, bool(turned and not head.alone))
        if looks[row] and math.isfinite(batch.targets[row]):
            ahead.watch_limits(outlooks, slot, row, batch.targets[row], reading, finding, muted, c)


@entry_point(*_PARTS, nogil=True)
def follow(
    memory: Memory, constants: Array[Constants], batch: Batch, rules: Array[Rule], multiple: float,
    spare: Array[Rule], scored: Array[bool], findings: Array[Finding], notices: Array[Notice],
) -> int:  # fmt: skip
    """Write the notices, and return their number."""
    count = 0
    for row in batch.order:
        if scored[row]:
            spare[0] = rules[batch.slots[row]]
            spare[0].sensitivity *= multiple
            tracks, first = section(memory, batch.slots[row], 0, EPISODE), count
            count += machine.step(
                tracks, spare[0], findings[row], batch.muted[row], notices[count:], constants[0]
            )
            if multiple == 1:
                findings[row].told = tracks[0].severity
            for k in range(first, count):
                notices[k].row = row
    return count


@entry_point(*_PARTS)
def accept(
    memory: Memory, constants: Array[Constants], scratch: Array[Array[float]], slot: int,
    episodes: Array[Episode],
) -> None:  # fmt: skip
    """`episodes` are the stream's own, of which the guard may not know."""
    if not len(section(memory, slot, 6, EPISODE)):
        return
    stream = _stream_at(memory, slot, scratch)
    if stream.guard[0].state or len(episodes):
        sample.adapt(stream, stream.guard if stream.guard[0].state else episodes, constants[0])
    clear(stream.guard)


@entry_point(*_PARTS)
def expect(
    memory: Memory, constants: Array[Constants], scratch: Array[Array[float]], slots: Array[int],
    seen: Array[Array[Seen]], times: Array[float], utc_offsets: Array[float],
    out: Array[Array[float]],
) -> None:  # fmt: skip
    for i in range(len(slots)):
        head = section(memory, slots[i], 0, HEAD)[0]
        if head.readings.count <= constants[0].known_after:
            out[0][i] = out[1][i] = math.nan
            continue
        normal = _stream_at(memory, slots[i], scratch).normal
        time = times[i] if abs(times[i]) < MAX_TIME else NO_TIME
        ahead, estimate = max(time - head.time, 0.0), fit.estimate(normal.fit, seen[i])
        found = expecting.expect(normal, time, time + utc_offsets[i], ahead, estimate, constants[0])
        out[0][i], out[1][i] = found.value, found.spread


@entry_point(*_PARTS)
def forecast(
    memory: Memory, constants: Array[Constants], scratch: Array[Array[float]], slot: int,
    outlooks: Array[Outlook], utc_offset: float, horizons: Array[float],
    points: Array[Array[float]],
) -> None:  # fmt: skip
    """An outlook that has followed nothing starts from the latest sample, so pass a copy."""
    head, outlook, c = section(memory, slot, 0, HEAD)[0], outlooks[0], constants[0]
    if readings.is_known(head.readings, c):
        stream = _stream_at(memory, slot, scratch)
        if not outlook.guesses.count:
            forecasting.start(outlook, stream.normal, stream.guard[0], utc_offset, c)
        ahead.write(outlook, stream.normal, horizons, points, c)


@entry_point(*_PARTS)
def read_watches(
    memory: Memory, slots: Array[int], limits: Array[float], left: Array[float]
) -> None:
    for i in range(len(slots)):
        watches = section(memory, slots[i], 1, WATCH)
        if len(watches) and watches[0].samples:
            limits[i], left[i] = watches[0].latest_limit, watches[0].latest_left


@entry_point(*_PARTS)
def read_normals(memory: Memory, known_after: float, slots: Array[int], out: Array[float]) -> None:
    for i in range(len(slots)):
        head = section(memory, slots[i], 0, HEAD)[0]
        out[i] = head.latest if head.readings.count > known_after else math.nan


@entry_point(*_PARTS)
def read_told(memory: Memory, slots: Array[int], counts: Array[Array[Array[float]]]) -> None:
    """By the state that was told: the samples away, and the calm ones since."""
    for i in range(len(slots)):
        for k in range(TRACKS):
            episode = section(memory, slots[i], 0, EPISODE)[k]
            counts[int(episode.told)][0][i] = episode.away
            counts[int(episode.told)][1][i] = episode.calm
