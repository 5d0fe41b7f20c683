"""Answers to Prometheus's range queries. Each series is read as it would be from a topic."""

from collections.abc import Iterator
from math import nan

import msgspec
import numpy as np

from vffm_worker.errors import UsageError
from vffm_worker.formats import answers
from vffm_worker.formats.answers import History, Result, joined, points_of
from vffm_worker.formats.counters import Types, types_of
from vffm_worker.formats.files.json_lines import documents
from vffm_worker.formats.files.rows import Batch, FileOptions, SampleFile, listing
from vffm_worker.formats.files.series import BATCH_ROWS, Templates
from vffm_worker.formats.rejects import BadSampleError
from vffm_worker.formats.samples import Sample
from vffm_worker.formats.wire import InputSettings
from vffm_worker.formats.wire.entries import Constants
from vffm_worker.formats.wire.fit import Known, check_fit
from vffm_worker.formats.wire.series import SeriesMapping


def history_in(text: str, name: str | None) -> History:
    results: list[Result] = []
    try:
        for answer in documents(text):
            given = answer if isinstance(answer, dict) else {}
            if given.get("status") == "error":
                raise UsageError(f"it holds Prometheus's error: {given.get('error')}")
            if why := answers.why_partial(given.get("warnings"), given.get("isPartial")):
                raise UsageError(f"Prometheus may have left out some data: {why}")
            for key in ("data", "result"):
                answer = answer.get(key, answer) if isinstance(answer, dict) else answer
            series = answer if isinstance(answer, list) else [answer]
            results += msgspec.convert(series, list[Result], strict=False)
        history = joined(zip((r.labels(name) for r in results), points_of(results), strict=True))
    except (ValueError, TypeError) as error:
        raise UsageError(f"it is not the answer to a range query: {error}") from None
    if any(each.histograms for each in results):
        raise UsageError(answers.NATIVE_HISTOGRAMS)
    if not history:
        raise UsageError(answers.NO_VALUES)
    return history


def samples_of(
    series: History, options: FileOptions, settings: InputSettings, types: Types | None = None
) -> SampleFile:
    settings = options.over(settings, "prometheus")
    types = types or types_of(answers.values_by_metric(series, [options.stream_name]), {})
    given = [answers.series_named(pairs, types) for pairs in series]
    metrics = [*dict.fromkeys(each.metric for each in given)]
    try:
        found = [*map(SeriesMapping(settings).constants, given)]
    except BadSampleError as error:
        raise UsageError(error.detail) from None
    templates = Templates([*map(_template, found)])
    points = np.concatenate(list(series.values()))
    series_of = np.repeat(np.arange(len(series)), [len(each) for each in series.values()])
    times, order = np.rint(points[:, 0] * 1000).astype(np.int64) * 1000, np.arange(len(points))
    if (merged := templates.order(times, series_of)) is not None:
        order = merged
    if not len(order := order[templates.used[series_of[order]]]):
        raise UsageError(f"no series fits the options; the metrics are {listing(metrics)}")
    lives = zip(given, found, series.values(), strict=True)
    check_fit([Known(s, c, own) for s, c, own in lives if isinstance(c, Constants)], settings)

    def batches() -> Iterator[Batch]:
        for rows in np.split(order, range(BATCH_ROWS, len(order), BATCH_ROWS)):
            samples, values = templates.samples.take(series_of[rows]), points[rows, 1]
            samples.offsets, samples.times = rows, times[rows]
            Templates.fill(samples, values)
            yield Batch(samples, [])

    streams, treatments = templates.samples.streams, templates.samples.treatments
    counted = [streams[n] for n, own in treatments.items() if own.counters]
    notes = [f"Counters become rates per second: {listing(counted, 3)}."] if counted else []
    names, reordered = {*metrics}.union(*(each.labels for each in given)), merged is not None
    return SampleFile(batches, len(order), settings, notes, reordered, bool(counted), names)


def _template(series: object) -> Sample | None:
    if not isinstance(series, Constants):
        return None
    target, features = nan if series.layout else 1.0, dict.fromkeys(series.layout, 1.0)
    return Sample(
        series.stream, 0, 0, 0, target, features, treatment=series.treatment, labels=series.labels
    )
