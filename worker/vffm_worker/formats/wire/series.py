"""The settings applied to points: records that hold one value for each series.

Each series is a stream, unless features are named: then they are joined to the target's stream.
"""

from collections.abc import Callable, Hashable
from functools import lru_cache
from math import isinf, nan
from typing import Any

from msgspec.structs import replace

from vffm_worker.formats import limits
from vffm_worker.formats.rejects import BadSampleError, Reason, Skip
from vffm_worker.formats.samples import TARGET, Treatment
from vffm_worker.formats.wire.entries import Constants, Entry, doubles
from vffm_worker.formats.wire.filters import Condition, wildcards
from vffm_worker.formats.wire.items import Point, Series
from vffm_worker.formats.wire.memo import MEGABYTE, Memo
from vffm_worker.formats.wire.names import Asset, asset_of_fields, label_pairs, series_name
from vffm_worker.formats.wire.record import DEFAULT_STREAM, PassedOver, Record, time_reader
from vffm_worker.formats.wire.settings import InputSettings
from vffm_worker.formats.wire.values import check_length, quoted, reading

METRIC_LABEL, UNIT_LABEL = "__name__", "__unit__"
"""The labels in which a series brings the name of its own target, and its unit."""

_PLAIN = Treatment()
_pack = doubles(1).pack
_NO_TARGET = _pack(nan)


@lru_cache(maxsize=1024)
def _shared(treatment: Treatment) -> Treatment | None:
    """One object for equal treatments, so that later steps need not compare their fields."""
    return None if treatment == _PLAIN else treatment


class SeriesMapping:
    def __init__(
        self,
        settings: InputSettings,
        series: Callable[[Any], Series] = lambda given: given,
        cache_bytes: int = limits.SERIES_CACHE_MB * MEGABYTE,
    ) -> None:
        """`series` reads the first part of a point."""
        self._settings = settings
        self._conditions = [Condition.parse(text) for text in settings.where]
        self._is_target = wildcards(settings.target_patterns or ["*"])
        self._is_feature = wildcards(settings.features or ())
        self._is_counter = settings.counter_names()
        self._is_ignored = wildcards(settings.ignore) if settings.ignore else None
        self._one_target, self._several = settings.one_target, settings.targets is not None
        self._max_age = settings.max_age if settings.features or self._several else None
        self._time = time_reader(settings.timezone)
        self._constants: Memo[Hashable, Constants | PassedOver | None] = Memo(
            lambda key: self.constants(series(key)),
            cache_bytes,
            lambda value: value.size if isinstance(value, Constants) else 0,
        )

    def entry(self, point: Point | BadSampleError, record: Record) -> Entry | PassedOver | None:
        """None if the point is not one that the settings ask for."""
        if isinstance(point, BadSampleError):
            raise point
        key, value, time, histogram = point
        constants = self._constants[key]
        if not isinstance(constants, Constants):
            return constants
        if type(value) is not float or isinf(value):
            value = reading(value, constants.layout[0] if constants.layout else constants.stream)
        if histogram and constants.treatment:
            treatment = replace(constants.treatment, histogram=histogram)
            constants = replace(constants, treatment=treatment)
        numbers = _NO_TARGET + _pack(value) if constants.layout else _pack(value)
        return constants, numbers, self._time(time, record), ()

    def constants(self, series: Series) -> Constants | PassedOver | None:
        """With an empty layout its values are the target; otherwise, that one feature."""
        metric = series.metric
        check_length(metric, limits.STREAM_NAME_BYTES, "a metric's name")
        is_target = bool(self._is_target(metric))
        if not is_target and not self._is_feature(metric):
            return None
        for condition in self._conditions:
            is_name = condition.field == METRIC_LABEL
            if not condition.holds(metric if is_name else series.labels.get(condition.field)):
                return None
        if not metric:
            raise BadSampleError(Reason.NO_STREAM, "a metric has no name")
        if series.unsupported:
            return PassedOver(Skip.UNSUPPORTED, metric)
        shared, own = self._split(series.labels)
        name = TARGET
        if self._several or not is_target:
            name = series_name(metric, own, limits.FEATURE_NAME_BYTES)
        # A counter's increments are no running total, whatever the settings say of its name.
        counts = series.counter or (self._is_counter(metric) and not series.incremental)
        if told := self._settings.tells_counters and series.type:
            counts = told != "gauge"
        treatment = Treatment(
            counters=(name,) if counts else (),
            counting_since=series.counting_since,
            max_age=self._max_age,
            context=not is_target,
            retired=series.retired and is_target,
            accumulate=None if counts else series.accumulate,
            sparse=series.incremental and is_target,
            guessed=told == "rising",
        )
        layout = () if name == TARGET else (name,)
        asset = self._asset(metric, shared, series.unit)
        return Constants(*asset, layout, _shared(treatment))

    def _asset(self, metric: str, labels: dict[str, str], unit: str) -> Asset:
        if not self._several:
            target = self._one_target or metric
            own = {METRIC_LABEL: target}
            if unit and self._max_age is None:  # joined series share their labels
                own[UNIT_LABEL] = unit
            return series_name(target, labels), label_pairs(labels | own)
        if self._settings.stream:
            return asset_of_fields(labels)
        return series_name("", labels) or DEFAULT_STREAM, label_pairs(labels)

    def _split(self, labels: dict[str, str]) -> tuple[dict[str, str], dict[str, str]]:
        """The labels that name the stream, and those that tell its joined series apart."""
        names = self._settings.stream
        for name in names:
            if name not in labels or (self._several and not labels[name]):
                detail = f"the label {quoted(name)}, which names the stream, is absent"
                raise BadSampleError(Reason.NO_STREAM, detail)
        kept = labels
        if self._is_ignored:
            kept = {key: value for key, value in labels.items() if not self._is_ignored(key)}
        if not names:
            return kept, {}
        own = {key: value for key, value in kept.items() if key not in names}
        return {name: labels[name] for name in names}, own
