"""The settings applied to points: records that hold one value for each series.

Each series is a stream, unless features are named: then they are joined to the target's stream.
"""

from vffm_worker.formats import limits
from vffm_worker.formats.rejects import BadSampleError, Reason
from vffm_worker.formats.samples import TARGET, Sample, Treatment
from vffm_worker.formats.timestamps import microseconds
from vffm_worker.formats.wire.filters import Condition, wildcards
from vffm_worker.formats.wire.items import Point
from vffm_worker.formats.wire.names import series_name
from vffm_worker.formats.wire.record import Record, record_time
from vffm_worker.formats.wire.settings import InputSettings
from vffm_worker.formats.wire.values import check_length, number, quoted

METRIC_LABEL = "__name__"


class SeriesMapping:
    def __init__(self, settings: InputSettings) -> None:
        self._settings = settings
        self._conditions = [Condition.parse(text) for text in settings.where]
        self._is_feature = wildcards(settings.features or ())
        self._is_counter = wildcards(settings.counter_patterns)
        self._is_ignored = wildcards(settings.ignore) if settings.ignore else None
        self._max_age = settings.max_age if settings.features else None

    def sample(self, point: Point, record: Record, partition: int) -> Sample | None:
        """None if the point is not one that the settings ask for."""
        metric, target = point.metric, self._settings.one_target or point.metric
        if metric != target and not self._is_feature(metric):
            return None
        for condition in self._conditions:
            is_name = condition.field == METRIC_LABEL
            if not condition.holds(metric if is_name else point.labels.get(condition.field)):
                return None
        if not metric:
            raise BadSampleError(Reason.NO_STREAM, "a metric has no name")
        check_length(metric, limits.STREAM_NAME_BYTES, "a metric's name")
        shared, own = self._split(point.labels)
        zone = self._settings.timezone
        time = record_time(record) if point.time is None else microseconds(point.time, zone)
        sample = Sample(series_name(target, shared), partition, record.offset() or 0, time)
        if metric == target:
            name, sample.target = TARGET, number(point.value, metric)
        else:
            name = series_name(metric, own, limits.FEATURE_NAME_BYTES)
            sample.features = {name: number(point.value, metric)}
        counts = point.counter or self._is_counter(metric)
        if counts or self._max_age:
            sample.treatment = Treatment(
                counters=(name,) if counts else (),
                counting_since=point.counting_since,
                max_age=self._max_age,
                context=metric != target,
            )
        return sample

    def _split(self, labels: dict[str, str]) -> tuple[dict[str, str], dict[str, str]]:
        """The labels that name the stream, and those that tell its joined series apart."""
        names = self._settings.stream
        for name in names:
            if name not in labels:
                detail = f"the label {quoted(name)}, which names the stream, is absent"
                raise BadSampleError(Reason.NO_STREAM, detail)
        kept = labels
        if self._is_ignored:
            kept = {key: value for key, value in labels.items() if not self._is_ignored(key)}
        if not names:
            return kept, {}
        own = {key: value for key, value in kept.items() if key not in names}
        return {name: labels[name] for name in names}, own
