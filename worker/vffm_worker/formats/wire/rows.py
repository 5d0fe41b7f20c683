"""The settings applied to rows: records that hold a target and its features together."""

from collections.abc import Callable
from itertools import filterfalse
from math import isfinite
from typing import Any

from vffm_worker.formats import limits
from vffm_worker.formats.rejects import BadSampleError, Reason
from vffm_worker.formats.samples import Sample, Treatment
from vffm_worker.formats.timestamps import microseconds
from vffm_worker.formats.wire.filters import Condition, counters_among, wildcards
from vffm_worker.formats.wire.items import Row
from vffm_worker.formats.wire.names import series_name
from vffm_worker.formats.wire.paths import ABSENT, find, leaves
from vffm_worker.formats.wire.record import Record, record_time
from vffm_worker.formats.wire.settings import MEASUREMENT_FORMATS, InputSettings
from vffm_worker.formats.wire.values import (
    as_number,
    check_features,
    check_length,
    label,
    number,
    quoted,
    sample_id,
)

TIME_FIELDS = ("timestamp", "@timestamp", "ts", "time")


class RowMapping:
    def __init__(self, settings: InputSettings, stream_of_key: Callable[[Record], str]) -> None:
        field = settings.field
        self._settings = settings
        self._stream_of_key = stream_of_key
        self._keyed: tuple[Record | None, str | BadSampleError] = None, ""
        self._target = settings.one_target or ""
        self._listed = None if settings.features is None else [*map(field, settings.features)]
        self._conditions = [Condition.parse(text) for text in settings.where]
        self._is_ignored = wildcards(map(field, settings.ignore)) if settings.ignore else None
        self._is_counter = wildcards(settings.counter_patterns) if settings.counters else None
        measured = (self._target, *(self._listed or ()))
        usual_times = [name for name in TIME_FIELDS if name not in measured]
        self._times = [settings.time] if settings.time else usual_times
        roles = (self._target, settings.time, settings.id, *settings.stream)
        self._taken = {field(name) for name in roles if name}
        if settings.format not in MEASUREMENT_FORMATS:
            self._taken.update(TIME_FIELDS, ["id"])

    def sample(self, row: Row, record: Record, partition: int) -> Sample | None:
        """None if the row is not one that the settings ask for."""
        for condition in self._conditions:
            if not condition.holds(label(_describing(row, condition.field))):
                return None
        id_field = self._settings.id
        own_id = sample_id(_present(_describing(row, id_field))) if id_field else None
        target = _measured(row, self._target)
        if target is ABSENT and own_id is None and not self._is_unlabelled(row):
            if row.series:
                return None
            raise BadSampleError(Reason.MALFORMED, f"there is no field {quoted(self._target)}")
        features = self._features(row)
        return Sample(
            self._stream(row, record),
            partition,
            record.offset() or 0,
            self._time(row, record),
            number(_present(target), self._target),
            features,
            treatment=self._treatment(own_id, features),
        )

    def _is_unlabelled(self, row: Row) -> bool:
        """Tells a sample whose target is missing from a row that is about something else."""
        listed = self._listed or ()
        return bool(self._conditions) or any(_measured(row, name) is not ABSENT for name in listed)

    def _features(self, row: Row) -> dict[str, float]:
        features = self._numbers_in(row.fields, "") if self._listed is None else {}
        for name in self._listed or ():
            value = find(row.fields, name)
            if type(value) is float and isfinite(value):
                features[name] = value
            elif isinstance(value, dict | list):
                features.update(self._numbers_in(value, f"{name}."))
            elif value is not ABSENT or (value := find(row.outer, name)) is not ABSENT:
                features[name] = number(value, name)
        check_features(features)
        return features

    def _numbers_in(self, node: dict[str, Any] | list[Any], prefix: str) -> dict[str, float]:
        """By sorted name: Telegraf shuffles its fields, and each order would be a layout."""
        numbers = {}
        found = leaves(node, prefix)
        names = sorted(found.keys() - self._taken)
        for name in filterfalse(self._is_ignored, names) if self._is_ignored else names:
            given = found[name]
            value = given if type(given) is float else as_number(given)
            if value is not None and isfinite(value):
                numbers[name] = value
            elif isinstance(given, int | float):
                number(value, name)  # raises if it is infinite
        return numbers

    def _stream(self, row: Row, record: Record) -> str:
        if names := self._settings.stream:
            labels = {name: _stream_label(row, name) for name in names}
            return labels[names[0]] if len(labels) == 1 else series_name("", labels)
        if row.series is None:
            return self._stream_in_key(record)
        name, tags = row.series
        if self._is_ignored:
            tags = {key: value for key, value in tags.items() if not self._is_ignored(key)}
        return series_name(name, tags)

    def _stream_in_key(self, record: Record) -> str:
        """Read once for all the rows of a record: a key with a schema can take long."""
        if record is not self._keyed[0]:
            try:
                self._keyed = record, self._stream_of_key(record)
            except BadSampleError as error:
                self._keyed = record, error
        if isinstance(stream := self._keyed[1], BadSampleError):
            raise BadSampleError(stream.reason, stream.detail)
        return stream

    def _time(self, row: Row, record: Record) -> int:
        for name in self._times:
            if (time := _describing(row, name)) is not ABSENT:
                # Protobuf sends no difference between a time that was not set and 0.
                if time is None or (not time and self._settings.format == "registry"):
                    break
                return microseconds(time, self._settings.timezone)
        return record_time(record)

    def _treatment(self, own_id: str | None, features: dict[str, float]) -> Treatment | None:
        is_counter = self._is_counter
        counters = counters_among(self._target, features, is_counter) if is_counter else ()
        return Treatment(own_id, counters) if own_id or counters else None


def _measured(row: Row, path: str) -> Any:
    value = find(row.fields, path)
    return find(row.outer, path) if value is ABSENT else value


def _describing(row: Row, path: str) -> Any:
    """Like `_measured`, but a tag comes before a field of the same name."""
    if row.series and (value := find(row.outer, path)) is not ABSENT:
        return value
    return _measured(row, path)


def _present(value: Any) -> Any:
    return None if value is ABSENT else value


def _stream_label(row: Row, name: str) -> str:
    text = label(_describing(row, name))
    if not text:
        raise BadSampleError(Reason.NO_STREAM, f"{quoted(name)}, which names the stream, is absent")
    check_length(text, limits.STREAM_NAME_BYTES, "the stream's name")
    return text
