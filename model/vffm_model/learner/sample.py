"""One sample's way through the learner: note its time, predict, weigh, score, learn.

A sample with no target changes only the stream's clock and the features' recent values.
"""

import math

from vffm_model.learner import (
    blend,
    bounds,
    causes,
    clock,
    delays,
    freeze,
    gate,
    history,
    late,
    learning,
    noise,
    paper,
    prediction,
    renewal,
    rivals,
    rows,
    seasons,
)
from vffm_model.learner.exchange import Sample, Settings
from vffm_model.learner.reading import Cause, Reading, Seen
from vffm_model.learner.sections import SEASONS_AFTER, Head, Search
from vffm_model.learner.stream import Stream, Work
from vffm_model.numerics import features
from vffm_model.numerics.compiler import average, called, clip, compiled, inlined, turned
from vffm_model.numerics.records import HUGE, MAX_TIME, NO_TIME, TINY
from vffm_model.numerics.typed import Array

ERROR_RATE = 0.01  # of the published error figures
EXPLAINED_BANDS = 1.0  # naming causes is slow, so it is done for large errors only


@inlined
def step_sample(
    stream: Stream, settings: Settings, work: Work, sample: Sample, x: Array[float],
    reading: Reading, seen: Array[Seen], explanations: Array[Cause],
) -> None:  # fmt: skip
    """Fill `reading`, which holds a prediction already if the label is late, and `seen`."""
    head, labelled = stream.head, math.isfinite(sample.target)
    ready = head.samples >= settings.initial_samples
    _believe_features(stream, x, seen)
    searches = _recent_rows(stream, work, sample, x, seen, reading)
    _note_time(head, sample, reading)
    reading.score = math.nan
    if not reading.late:
        reading.last_known = head.history.raw if head.samples else math.nan
    learned = head.samples + labelled - settings.newborn_samples - max(head.born, 0.0)

    if learned > 0 and len(stream.columns) and (labelled or ready):
        if not head.memory:
            history.restart(head.history, head.history.origin)
        prediction.predict(stream, settings, work, sample, x, seen, searches)
        if ready and not reading.late:
            _publish(head, settings, sample, reading)
        if labelled:
            if sample.turn:
                _turn(sample, reading, sample.estimate)
            _note_target(head, sample, ready)
            if settings.adaptive_gate:
                rivals.observe(head, stream.rivals, sample)
            _weigh(stream, settings, work, sample, x, ready, learned)
            learning.choose_forgetting(stream, settings, work, sample, ready, learned)
            _describe(head, sample, reading)
            if ready:
                _score(head, sample, reading)
                error = abs(sample.target - reading.expected)
                if error > EXPLAINED_BANDS * reading.band and settings.scaling:
                    reading.causes = causes.explain(stream, settings, work, sample, x, explanations)
            _learn(stream, settings, work, sample, x, searches, reading, learned)
            if sample.changed and settings.history and head.memory:
                # Nothing is learned of the change yet, so the next estimate would spring back
                # towards the old level. Predicting this sample again tells how far.
                prediction.estimate(stream, settings, work, sample, x, seen, searches)
                head.gate.bridge = sample.clean - sample.estimate
    elif labelled:
        if sample.turn and head.samples:
            _turn(sample, reading, head.history.raw)
        _note_target(head, sample, ready)
        _start(stream, sample, x)

    if labelled:
        if head.samples > 1:
            noise.note_move(head.noise, head.history.raw, sample.target)
            history.note_step(head.history, sample.target)
        head.history.raw = sample.target
    reading.forgetting = head.forgetting if head.samples else 1.0
    reading.sigma = head.noise.sigma


@inlined
def _recent_rows(
    stream: Stream, work: Work, sample: Sample, x: Array[float], seen: Array[Seen], reading: Reading
) -> Array[Search]:
    """The records that hold the features' recent values at this sample; none if not known."""
    sample.stamp = sample.stamp if abs(sample.stamp) < MAX_TIME else NO_TIME
    if not reading.late:
        rows.push(stream, x, seen, sample.stamp)
        return stream.searches
    stream.head.late_labels += math.isfinite(sample.target)
    return work.recalled[: len(stream.searches) * rows.recall(stream, work, x, sample.stamp)]


@compiled
def _note_time(head: Head, sample: Sample, reading: Reading) -> None:
    """One clock follows the rows as they come, and another the labels, which may lag behind."""
    stamp, timed = sample.stamp, sample.stamp != NO_TIME
    sample.time = reading.time = reading.local_time = sample.season_time = NO_TIME
    if timed:
        sample.time = reading.time = clock.believed(
            head.labels if reading.late else head.rows, stamp
        )
        reading.local_time = sample.time + sample.utc_offset
        if head.utc_seasons:  # keep what format 1 learned in UTC where it is
            head.season_shift, head.utc_seasons = -sample.utc_offset, False
        sample.season_time = reading.local_time + head.season_shift
        reading.out_of_order = not reading.late and clock.tick(head.rows, stamp)
    reading.patience, reading.interval = clock.patience(head.rows), head.labels.interval


@compiled
def _believe_features(stream: Stream, x: Array[float], seen: Array[Seen]) -> None:
    for j in range(len(stream.features)):
        feature, told = stream.features[j], seen[j]
        told.value, told.doubt = features.believe(feature, x[j])
        told.mean, told.variance, told.restarts = feature.mean, feature.variance, feature.restarts


@compiled
def _publish(head: Head, settings: Settings, sample: Sample, reading: Reading) -> None:
    band, least, most = sample.band, -math.inf, math.inf
    if settings.adaptive_gate:
        if not sample.turn:
            least, most = bounds.natural(head.bounds.least, head.bounds.most)
        if not math.isfinite(sample.target) and late.is_usual(head.late):
            band = late.band(head.late, sample)
    latest = head.latest
    latest.known = True
    reading.prediction = latest.prediction = clip(sample.shown, least, most)
    reading.lower = latest.lower = max(latest.prediction - band, least)
    reading.upper = latest.upper = min(latest.prediction + band, most)


@called
def _turn(sample: Sample, reading: Reading, expected: float) -> None:
    """An angle is learned as the nearest to what was expected, so 1 may follow 359 as 361."""
    sample.target = turned(clip(sample.target, -HUGE, HUGE), expected, sample.turn)
    reading.last_known = turned(reading.last_known, sample.target, sample.turn)
    if reading.late and math.isfinite(reading.prediction):
        by = turned(reading.prediction, sample.target, sample.turn) - reading.prediction
        reading.prediction += by
        reading.lower, reading.upper = reading.lower + by, reading.upper + by


@compiled
def _note_target(head: Head, sample: Sample, ready: bool) -> None:
    sample.target = clip(sample.target, -HUGE, HUGE)
    head.samples += 1
    if not ready:
        head.forgetting = 1.0
    sample.on_time = False
    if sample.stamp != NO_TIME:
        head.timed += 1
        sample.on_time = not clock.is_doubted(head.labels, sample.stamp)
        clock.tick(head.labels, sample.stamp)
    freeze.observe(head.freeze, head.history, sample.target, sample.time)
    sample.frozen = freeze.is_suspect(head.freeze, sample.target, head.samples, False)
    sample.resting = freeze.is_still(head.freeze)


@compiled
def _start(stream: Stream, sample: Sample, x: Array[float]) -> None:
    """A newborn only finds its level and scale, and is left ready to start from them."""
    head = stream.head
    _observe_features(stream, x, 0.0)
    history.start(head.history, sample.target, head.samples)
    noise.start(head.noise, math.sqrt(head.history.variance))
    bounds.start(head.bounds, head.history.origin)
    head.leads = len(stream.features)


@inlined
def _weigh(
    stream: Stream, settings: Settings, work: Work,
    sample: Sample, x: Array[float], ready: bool, learned: float,
) -> None:  # fmt: skip
    sample.miss = abs(sample.target - sample.shown)
    if settings.adaptive_gate:
        gate.judge(stream, sample, x, ready, learned)
    else:
        paper.judge(stream, settings, sample, ready, work.spare)
    if not sample.held and not sample.frozen:
        blend.score(stream.head.blend, sample, learned)


@compiled
def _describe(head: Head, sample: Sample, reading: Reading) -> None:
    reading.learned, reading.target = True, sample.target
    reading.expected = sample.estimate
    reading.band, reading.limit = sample.band, sample.limit
    reading.clean = sample.clean
    reading.frozen = sample.frozen
    reading.stuck = freeze.is_stuck(head.freeze, sample.target, head.samples)
    reading.repeats, reading.repeats_since = head.freeze.length, head.freeze.since


@compiled
def _score(head: Head, sample: Sample, reading: Reading) -> None:
    """Score what was published. For a late label, that had a band of its own."""
    miss = sample.miss
    if not reading.late:
        late.note_prompt(head.late)
    elif math.isfinite(reading.prediction):
        reading.expected = clip(reading.prediction, -HUGE, HUGE)
        miss = abs(sample.target - reading.expected)
        band = max(reading.upper - reading.prediction, reading.prediction - reading.lower)
        widening = clip(band, TINY, HUGE) / sample.band if band >= 0 else 1.0
        reading.band, reading.limit = widening * sample.band, widening * sample.limit
        late.observe(head.late, sample, miss)
    else:
        return  # it was predicted while the stream was warming
    reading.scored, reading.score = True, miss / reading.limit
    errors = head.errors
    errors.count += 1
    rate = max(1 / errors.count, ERROR_RATE)
    errors.absolute = average(errors.absolute, miss, rate)
    errors.square = average(errors.square, miss**2, rate)
    errors.outliers = average(errors.outliers, 1.0 if reading.score > 1 else 0.0, rate)
    last = reading.last_known if math.isfinite(reading.last_known) else head.history.raw
    errors.naive = average(errors.naive, abs(sample.target - clip(last, -HUGE, HUGE)), rate)


@inlined
def _learn(
    stream: Stream, settings: Settings, work: Work,
    sample: Sample, x: Array[float], searches: Array[Search], reading: Reading, learned: float,
) -> None:  # fmt: skip
    head = stream.head
    _observe_features(stream, x, sample.far)
    learning.update(stream, settings, work, sample)
    if not sample.frozen:
        bounds.observe(head.bounds, sample, head.history.mean, reading.scored > 0)
        if sample.on_time and head.timed >= SEASONS_AFTER:
            seasons.observe(head.history, stream.visits, stream.slots, sample)
    history.push(head.history, sample, learned)
    if len(stream.delays):
        delays.observe(stream, searches, blend.linear_error(sample) if sample.weight else 0.0)
        if learned % delays.REVIEW_EVERY == 0:
            delays.review(stream, settings, work, searches, max(head.noise.sigma, sample.floor))
    if settings.scaling:
        renewal.follow_features(stream, settings, work, sample)
    if settings.history and settings.adaptive_gate:
        reading.restarted = renewal.follow_target(stream, settings, sample)


@compiled
def _observe_features(stream: Stream, x: Array[float], far: float) -> None:
    for j in range(len(stream.features)):
        feature = stream.features[j]
        features.observe(feature, x[j], far)
        paper.observe(feature, x[j])
        bounds.follow_feature(feature)
