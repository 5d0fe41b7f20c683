"""What the target will read, and how far off that may be. Nothing here changes a stream."""

import math

from vffm_model.learner import (
    blend,
    bounds,
    clock,
    delays,
    freeze,
    history,
    inputs,
    noise,
    paper,
)
from vffm_model.learner.stream import Stream, Work
from vffm_model.numerics import factor
from vffm_model.numerics.compiler import Array, Record, clip, compiled
from vffm_model.numerics.records import HUGE, NO_TIME


@compiled
def predict(
    stream: Stream, settings: Record, work: Work,
    sample: Record, x: Array, seen: Array, searches: Array,
) -> None:  # fmt: skip
    """Fill the sample's estimate and limits, and leave its columns in `work`."""
    head, past, n = stream.head, stream.head.history, len(stream.columns)
    sample.doubt = sample.unseen = 0.0
    if settings.scaling:
        inputs.fill(stream, settings, work, seen, sample.season_time)
        delays.fill(stream, searches, work.h)
        sample.doubt = inputs.doubt(stream, settings, work, seen)
    else:
        paper.fill(stream, work, x)
    delayed = delays.columns_in_use(stream.delays)
    if delayed and not len(searches):
        sample.doubt += past.variance

    factor.project(stream.columns, stream.factor, work.h, work.v, work.spare)
    sample.full = work.spare[n]
    factor.whiten(stream.columns, work.v)
    blend.read_nested(settings, work, stream.first_node + delayed, n, sample)
    sample.base = past.last if settings.history else 0.0
    step = blend.step(head.blend, sample, head.noise.sigma) if settings.blend else sample.full
    sample.estimate = clip(sample.base + step, -HUGE, HUGE)

    sample.floor = noise.floor(head.noise, past.last)
    if not settings.adaptive_gate:
        paper.set_limits(head.noise, sample)
        return
    sample.scale = noise.scale(head.noise, sample.floor)
    if sample.stamp != NO_TIME:
        skipped = clock.skipped(head.labels, sample.stamp)
        sample.unseen = min(history.unseen(past, skipped, sample.scale), HUGE**2)
    sample.doubt = min(sample.doubt + sample.unseen, HUGE**2)
    noise.set_limits(head.noise, sample, math.sqrt(past.variance), head.memory)
    sample.estimate = bounds.restrain(head.bounds, sample.estimate, sample.spread)


@compiled
def choose_shown(stream: Stream, settings: Record, sample: Record) -> None:
    """The prediction to publish: the estimate, unless the target is frozen or has just jumped."""
    head, last = stream.head, stream.head.history.raw
    sample.shown = sample.unrounded = sample.rounded = sample.estimate
    if not settings.adaptive_gate:
        return
    frozen = head.freeze.frozen > 0 and freeze.is_still(head.freeze)
    sample.unrounded = last if frozen else clip(sample.estimate + head.gate.bridge, -HUGE, HUGE)
    sample.rounded = bounds.rounded(sample.unrounded, last, head.noise.resolution)
    sample.shown = sample.rounded if head.bounds.rounding_gain > 0 else sample.unrounded
