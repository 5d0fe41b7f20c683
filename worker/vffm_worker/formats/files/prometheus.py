"""Answers to Prometheus's range queries. Each series is read as it would be from a topic."""

import heapq
from collections.abc import Iterable, Iterator
from math import nan
from typing import Any

import msgspec
import numpy as np

from vffm_worker.errors import UsageError
from vffm_worker.formats.files.rows import Batch, FileOptions, SampleFile, listing
from vffm_worker.formats.files.series import BATCH_ROWS, Templates
from vffm_worker.formats.records import rfc3339
from vffm_worker.formats.rejects import BadSampleError
from vffm_worker.formats.samples import Floats, Pairs, Sample
from vffm_worker.formats.wire import InputSettings
from vffm_worker.formats.wire.entries import Constants
from vffm_worker.formats.wire.items import Series
from vffm_worker.formats.wire.series import METRIC_LABEL, SeriesMapping

History = dict[Pairs, Floats]
"""Each series' rows of Unix time and value, by its labels."""


class _Series(msgspec.Struct):
    metric: dict[str, str]
    values: list[tuple[float, str]] = []
    histograms: Any = None


def history_in(answers: Iterable[Any], name: str | None) -> History:
    """A series that has lost its name to a function or an operator gets `name`."""
    pages: dict[Pairs, list[Floats]] = {}
    for answer in answers:
        if isinstance(answer, dict) and answer.get("status") == "error":
            raise UsageError(f"it holds Prometheus's error: {answer.get('error')}")
        for key in ("data", "result"):
            answer = answer.get(key, answer) if isinstance(answer, dict) else answer
        try:
            for each in msgspec.convert(
                answer if isinstance(answer, list) else [answer], list[_Series], strict=False
            ):
                if each.histograms:
                    raise UsageError("it has native histograms; query histogram_quantile() of them")
                labels = tuple(sorted(({METRIC_LABEL: name or "query"} | each.metric).items()))
                points = np.array([(t, float(value)) for t, value in each.values]).reshape(-1, 2)
                points[np.isinf(points[:, 1]), 1] = np.nan  # As from a division by zero.
                pages.setdefault(labels, []).append(points)
        except (msgspec.ValidationError, ValueError) as error:
            raise UsageError(f"it is not the answer to a range query: {error}") from None
    if not any(len(page) for own in pages.values() for page in own):
        raise UsageError("there is no range of values; check the query and its times")
    return {labels: np.concatenate(own) for labels, own in pages.items()}


def samples_of(series: History, options: FileOptions, settings: InputSettings) -> SampleFile:
    settings = options.over(settings, "prometheus")
    mapping, labels = SeriesMapping(settings), [dict(pairs) for pairs in series]
    metrics = [each.pop(METRIC_LABEL) for each in labels]
    try:
        found = map(mapping.constants, map(Series, metrics, labels))
        templates = Templates(list(map(_template, found)))
    except BadSampleError as error:
        raise UsageError(error.detail) from None
    points = np.concatenate(list(series.values()))
    series_of = np.repeat(np.arange(len(series)), [len(each) for each in series.values()])
    times, order = np.rint(points[:, 0] * 1000).astype(np.int64) * 1000, np.arange(len(points))
    if (merged := templates.order(times, series_of)) is not None:
        order = merged
    if not len(order := order[templates.used[series_of[order]]]):
        raise UsageError(
            f"no series fits the options; the metrics are {listing([*dict.fromkeys(metrics)])}"
        )

    def batches() -> Iterator[Batch]:
        for rows in np.split(order, range(BATCH_ROWS, len(order), BATCH_ROWS)):
            samples, values = templates.samples.take(series_of[rows]), points[rows, 1]
            samples.offsets, samples.times = rows, times[rows]
            Templates.fill(samples, values)
            yield Batch(samples, [])

    streams, treatments = templates.samples.streams, templates.samples.treatments
    counted = [streams[n] for n, own in treatments.items() if own.counters]
    notes = [f"Counters become rates per second: {listing(counted, 3)}."] if counted else []
    return SampleFile(batches, len(order), settings, notes, merged is not None, bool(counted))


def _template(series: object) -> Sample | None:
    if not isinstance(series, Constants):
        return None
    target, features = nan if series.layout else 1.0, dict.fromkeys(series.layout, 1.0)
    return Sample(
        series.stream, 0, 0, 0, target, features, treatment=series.treatment, labels=series.labels
    )


def adapter_records(series: History) -> Iterator[tuple[bytes, bytes]]:
    """Keys and values as prometheus-kafka-adapter writes them, in order of time."""

    def records(pairs: Pairs, points: Floats) -> Iterator[tuple[float, bytes, bytes]]:
        key, labels = msgspec.json.encode(dict(pairs)), dict(pairs)
        shared = {"name": labels[METRIC_LABEL], "labels": labels}
        for time, value in points:
            own = {"timestamp": rfc3339(round(time * 1000) * 1000), "value": str(value)}
            yield time, key, msgspec.json.encode(shared | own)

    return (each[1:] for each in heapq.merge(*map(records, series, series.values())))
