"""One sample's way through the model: predict, weigh, score, learn.

A sample with no target changes nothing but the stream's cadence.
"""

import math

from vffm_model.learner import (
    blend,
    cadence,
    causes,
    freeze,
    gate,
    history,
    inputs,
    learning,
    noise,
    paper,
    renewal,
    seasons,
)
from vffm_model.learner.stream import Stream, Work
from vffm_model.numerics import factor, features
from vffm_model.numerics.compiler import Array, Record, average, clip, compiled, inlined
from vffm_model.numerics.records import HUGE, MAX_TIME, NO_TIME, TINY

ERROR_RATE = 0.01  # of the published error figures


@inlined
def step_sample(
    stream: Stream, settings: Record, work: Work, sample: Record, x: Array,
    utc_offset: float, explain_beyond: float, reading: Record, explanations: Array,
) -> None:  # fmt: skip
    """Fill `reading`, which holds a prediction already if the label is late."""
    head = stream.head
    labelled, late = math.isfinite(sample.target), reading.late > 0
    ready = head.samples >= settings.initial_samples
    timed = abs(sample.time) < MAX_TIME
    sample.time = reading.time = sample.time if timed else NO_TIME
    reading.local_time = sample.time + utc_offset
    reading.out_of_order = timed and not late and cadence.tick(head.cadence, sample.time)
    reading.patience, reading.score = cadence.patience(head.cadence), math.nan
    if not late:
        reading.prediction = reading.lower = reading.upper = math.nan
        reading.last_known = head.history.raw if head.samples else math.nan
    was_frozen = head.freeze.frozen > 0 and freeze.is_still(head.freeze)
    if labelled:
        sample.target = clip(sample.target, -HUGE, HUGE)
        head.samples += 1
        if not ready:
            head.forgetting = 1.0
        freeze.observe(head.freeze, head.history, sample.target, sample.time)
        sample.frozen = freeze.is_suspect(head.freeze, sample.target, head.samples, False)
        sample.resting = freeze.is_still(head.freeze)
    learned = head.samples - settings.newborn_samples - max(head.born, 0.0)

    if learned > 0 and len(stream.columns) and (labelled or ready):
        if not head.memory:
            history.restart(head.history, head.history.origin)
        _predict(stream, settings, work, sample, x)
        shown = gate.shown(stream, settings, sample, was_frozen)
        if ready and not late:
            latest = head.latest
            latest.known, latest.prediction = True, shown
            latest.lower, latest.upper = shown - sample.band, shown + sample.band
            reading.prediction, reading.lower, reading.upper = shown, latest.lower, latest.upper
        if labelled:
            sample.miss = abs(sample.target - shown)
            _weigh(stream, settings, work, sample, x, ready, learned)
            learning.choose_forgetting(stream, settings, work, sample, ready, learned)
            if ready:
                _score(head, sample, reading, late)
            _describe(stream, sample, reading)
            surprising = abs(sample.target - reading.expected) > explain_beyond * sample.band
            if ready and surprising and settings.scaling:
                reading.causes = causes.explain(stream, settings, work, sample, x, explanations)
            _learn(stream, settings, work, sample, x, reading, learned)
    elif labelled:
        _observe_features(stream, settings, x, 0.0)
        _start(head, sample, len(stream.features))

    if labelled:
        if head.samples > 1:
            noise.note_move(head.noise, head.history.raw, sample.target)
        head.history.raw, head.history.time = sample.target, sample.time
    reading.forgetting = head.forgetting if head.samples else 1.0
    reading.sigma = head.noise.sigma


@compiled
def _start(head: Record, sample: Record, width: int) -> None:
    """A newborn only finds its level and scale, and is left ready to start from them."""
    history.start(head.history, sample.target, head.samples)
    noise.start(head.noise, math.sqrt(head.history.variance))
    gate.start(head.gate)
    head.hidden.leads = width


@compiled
def _predict(stream: Stream, settings: Record, work: Work, sample: Record, x: Array) -> None:
    """Fill `sample` and `work`. This changes nothing of the stream."""
    head, past = stream.head, stream.head.history
    sample.doubt = sample.unseen = 0.0
    if settings.scaling:
        inputs.fill(stream, settings, work, x, sample.time)
        sample.doubt = inputs.doubt(stream, settings, work)
    else:
        paper.fill(stream, work, x)
    factor.project(stream.columns, stream.factor, work.h, work.v, work.spare)
    factor.whiten(stream.columns, work.v)
    n, first_node = len(stream.columns), len(stream.columns) - settings.nodes
    blend.read_nested(settings, work.spare, n, sample)
    of_nodes = factor.leverage(work.v, first_node, n)
    sample.leverage = min(factor.leverage(work.v, 0 * n, first_node) + of_nodes, HUGE)
    risk = noise.extrapolation(head.noise, of_nodes, head.memory)
    sample.base = past.last if settings.history else 0.0
    step = blend.step(head.blend, sample, risk) if settings.blend else sample.full
    sample.estimate = clip(sample.base + step, -HUGE, HUGE)

    sample.floor = noise.floor(head.noise, past.last)
    if settings.adaptive_gate:
        sample.scale = noise.scale(head.noise, sample)
        if sample.time != NO_TIME and past.time != NO_TIME:
            skipped = cadence.skipped(head.cadence, sample.time - past.time)
            sample.unseen = min(history.unseen(past, skipped, sample.scale), HUGE**2)
        sample.doubt = min(sample.doubt + sample.unseen, HUGE**2)
        noise.set_limits(head.noise, sample, math.sqrt(past.variance), head.memory)
    else:
        paper.set_limits(head.noise, sample)


@inlined
def _weigh(
    stream: Stream, settings: Record, work: Work,
    sample: Record, x: Array, ready: bool, learned: float,
) -> None:  # fmt: skip
    if settings.adaptive_gate:
        gate.judge(stream, sample, x, ready, learned)
    else:
        paper.judge(stream, settings, sample, ready, work.spare)
    if not sample.held and not sample.frozen:
        blend.score(stream.head.blend, sample, learned)


@compiled
def _score(head: Record, sample: Record, reading: Record, late: bool) -> None:
    """Score what was published."""
    miss, expected = abs(sample.target - clip(reading.prediction, -HUGE, HUGE)), sample.estimate
    if late:
        widening = clip((reading.upper - reading.lower) / 2, TINY, HUGE) / sample.band
        sample.band, sample.limit = widening * sample.band, widening * sample.limit
        expected = clip(reading.prediction, -HUGE, HUGE)
        noise.note_late(head.noise, miss, sample.limit)
    else:
        head.noise.late = average(head.noise.late, 0.0, ERROR_RATE)
    reading.score = miss / sample.limit
    errors = head.errors
    errors.count += 1
    rate = max(1 / errors.count, ERROR_RATE)
    errors.absolute = average(errors.absolute, miss, rate)
    errors.square = average(errors.square, miss**2, rate)
    errors.naive = average(errors.naive, abs(sample.target - head.history.raw), rate)
    errors.outliers = average(errors.outliers, 1.0 if reading.score > 1 else 0.0, rate)
    reading.scored, reading.expected = True, expected


@compiled
def _describe(stream: Stream, sample: Record, reading: Record) -> None:
    head = stream.head
    reading.learned, reading.target, reading.estimate = True, sample.target, sample.estimate
    reading.band, reading.limit = sample.band, sample.limit
    reading.scale, reading.spread = sample.scale, sample.spread
    reading.floor, reading.resolution = sample.floor, head.noise.resolution
    reading.held, reading.changed, reading.clean = sample.held, sample.changed, sample.clean
    reading.frozen = sample.frozen
    reading.stuck = freeze.is_stuck(head.freeze, sample.target, head.samples)
    reading.repeats, reading.repeats_since = head.freeze.length, head.freeze.since
    reading.pressure, reading.held_run = head.gate.pressure, head.gate.length
    reading.thaw, reading.relearning = head.freeze.thaw, sample.relearning
    reading.count, reading.mean = head.errors.count, head.history.mean
    reading.tail, reading.slow_sigma = head.noise.tail, head.noise.slow
    reading.blind_error = blend.blind_error(head.blend)
    reading.recurring_error = seasons.recurring_error(stream.visits, stream.slots, sample.time)


@inlined
def _learn(
    stream: Stream, settings: Record, work: Work,
    sample: Record, x: Array, reading: Record, learned: float,
) -> None:  # fmt: skip
    head = stream.head
    if not reading.scored:
        head.history.low = head.history.high = sample.clean
    elif not sample.frozen:
        history.extend_range(head.history, sample)
    _observe_features(stream, settings, x, sample.far)
    learning.update(stream, settings, work, sample)
    if not sample.frozen:
        seasons.observe(head.history, stream.visits, stream.slots, sample)
    history.push(head.history, sample, learned)
    head.freeze.frozen = sample.frozen
    if settings.scaling:
        reading.lost_feature = renewal.follow_features(stream, settings, work, sample)
    if settings.history and settings.adaptive_gate:
        reading.restarted = renewal.follow_target(stream, settings, sample)
        if sample.changed and head.memory:
            # Nothing is learned of the change yet, so the next estimate springs back towards the
            # old level. Asking again about this sample tells how far.
            _predict(stream, settings, work, sample, x)
            head.gate.bridge = sample.clean - sample.estimate


@compiled
def _observe_features(stream: Stream, settings: Record, x: Array, far: float) -> None:
    for j in range(len(stream.features)):
        if settings.scaling:
            features.observe(stream.features[j], x[j], far)
        else:
            paper.observe(stream.features[j], x[j])
