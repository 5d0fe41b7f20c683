"""The settings applied to rows: records that hold many values of one time, or one in long form."""

from collections.abc import Callable
from functools import lru_cache
from math import nan
from typing import Any

from vffm_worker.formats import limits
from vffm_worker.formats.rejects import BadSampleError, Reason
from vffm_worker.formats.samples import TARGET, Pairs, Treatment
from vffm_worker.formats.wire.entries import Constants, Entry, doubles
from vffm_worker.formats.wire.filters import Condition
from vffm_worker.formats.wire.items import Row
from vffm_worker.formats.wire.measures import Measures
from vffm_worker.formats.wire.names import (
    Asset,
    asset_of_fields,
    label_pairs,
    plain_spaces,
    series_name,
)
from vffm_worker.formats.wire.paths import ABSENT, describing, measured
from vffm_worker.formats.wire.record import DEFAULT_STREAM, Record, time_reader
from vffm_worker.formats.wire.settings import MEASUREMENT_FORMATS, InputSettings
from vffm_worker.formats.wire.values import (
    check_features,
    check_length,
    is_mode,
    label,
    quoted,
    reading,
    sample_id,
)

TIME_FIELDS = ("timestamp", "@timestamp", "ts", "time")
_SAME_TIME = 1e-7
"""Seconds; less than times can differ by."""


class RowMapping:
    def __init__(self, settings: InputSettings, asset_of_key: Callable[[Record], Asset]) -> None:
        self._settings = settings
        self._asset_of_key = asset_of_key
        self._keyed: tuple[Record | None, Asset | BadSampleError] = None, ("", ())
        self._roles = roles = settings.roles
        self._where, self._good = (
            [*map(Condition.parse, texts)] for texts in (settings.where, settings.good)
        )
        # Protobuf sends no difference between a time that was not set and 0.
        read, unset = time_reader(settings.timezone), settings.format == "registry"
        self.time = (lambda time, record: read(time or None, record)) if unset else read
        values = (
            (settings.value,) if settings.tag else (*roles.named_targets, *(roles.listed or ()))
        )
        usual_times = [name for name in TIME_FIELDS if name not in values]
        self.time_fields = [settings.time] if settings.time else usual_times
        qualities = [condition.field for condition in self._good]
        naming = [name for name in (settings.tag, *settings.stream) if name]
        self.describing_fields = {*naming, *qualities, *(each.field for each in self._where)}
        """Those whose values decide whether a row is used, and as what."""
        taken = {
            *map(settings.field, (*naming, *qualities, settings.id or "", settings.time or ""))
        }
        if settings.format not in MEASUREMENT_FORMATS:
            taken.update(TIME_FIELDS, ["id"])
        self.measures = Measures(roles, taken - {""})

    def entry(self, row: Row, record: Record) -> Entry | None:
        """None if the row is not one that the settings ask for."""
        if not _all_hold(self._where, row):
            return None
        return self._long(row, record) if self._settings.tag else self._wide(row, record)

    def _wide(self, row: Row, record: Record) -> Entry | None:
        roles, id_field = self._roles, self._settings.id
        own_id = sample_id(_present(describing(row, id_field))) if id_field else None
        has_target = self.measures.has_target(row)
        if not has_target and own_id is None and not self._is_unlabelled(row):
            if row.series:
                return None
            wanted = " or ".join(map(quoted, self._settings.target_patterns[:3]))
            raise BadSampleError(Reason.MALFORMED, f"there is no field {wanted}")
        good = _all_hold(self._good, row)
        target, features, modes = self.measures.read(row, good=good)
        if roles.several and not has_target:
            features = dict(sorted((dict.fromkeys(roles.named_targets, nan) | features).items()))
        counters = roles.counters_among(features)
        treatment = Treatment(own_id, counters) if own_id or counters else None
        is_part = roles.several and row.series and not features.keys() >= {*roles.named_targets}
        if is_part and not own_id:
            # The other targets may be in other lines of this time, and must get no empty sample.
            treatment = Treatment(counters=counters, max_age=_SAME_TIME)
        asset = self._asset(row, record)
        return _entry(asset, target, features, treatment, self._time(row, record), modes)

    def _is_unlabelled(self, row: Row) -> bool:
        """Tells a sample whose target is missing from a row that is about something else.

        Telegraf may spread a measurement's fields over several lines, so `where` does not tell.
        """
        if self._where and not row.series:
            return True
        return any(measured(row, name) is not ABSENT for name in self._roles.listed or ())

    def _long(self, row: Row, record: Record) -> Entry | None:
        settings, roles = self._settings, self._roles
        tag_field, value_field = settings.tag or "", settings.field(settings.value or "")
        signal = label(describing(row, tag_field)) or ""
        check_length(signal, limits.FEATURE_NAME_BYTES, "a signal's name")
        signal = plain_spaces(signal)
        if signal and not roles.is_used(signal):
            return None
        value = measured(row, value_field) if _all_hold(self._good, row) else None
        if not signal or value is ABSENT:
            if row.series:
                return None
            lacking = value_field if signal else tag_field
            raise BadSampleError(Reason.MALFORMED, f"there is no field {quoted(lacking)}")
        is_text = signal not in roles.named_targets and is_mode(value)
        number = nan if is_text else reading(value, signal)
        name = TARGET if signal == roles.one_target else signal
        treatment = Treatment(
            counters=(name,) if roles.is_counter(signal) else (),
            max_age=settings.max_age,
            context=not roles.is_target(signal),
        )
        target, features = (number, {}) if name == TARGET else (nan, {name: number})
        asset = self._asset(row, record, signal)
        return _entry(asset, target, features, treatment, self._time(row, record), ())

    def _asset(self, row: Row, record: Record, signal: str = "") -> Asset:
        """In long form, what only names the row's signal does not name its asset."""
        if names := self._settings.stream:
            return asset_of_fields({name: _stream_label(row, name) for name in names})
        if row.series:
            name, tags = row.series
            tag_field = (self._settings.tag or "").removeprefix("tags.")
            is_ignored = self._roles.is_ignored
            tags = {k: v for k, v in tags.items() if k != tag_field and not is_ignored(k)}
            if tag_field in ("name", "measurement") and self._settings.tag == tag_field:
                name = ""
            return series_name(name, tags) or DEFAULT_STREAM, label_pairs(tags)
        if signal and not record.key():
            return DEFAULT_STREAM, ()
        name, labels = self._asset_in_key(record)
        if signal and name.endswith(signal):  # the key is the tag, or an MQTT topic that ends in it
            before = name.removesuffix(signal)
            if not before[-1:].isalnum():
                return before[:-1] or DEFAULT_STREAM, ()
        return name, labels

    def _asset_in_key(self, record: Record) -> Asset:
        """Read once for all the rows of a record: a key with a schema can take long."""
        if record is not self._keyed[0]:
            try:
                self._keyed = record, self._asset_of_key(record)
            except BadSampleError as error:
                self._keyed = record, error.with_traceback(None)
        if isinstance(asset := self._keyed[1], BadSampleError):
            raise BadSampleError(asset.reason, asset.detail)
        return asset

    def _time(self, row: Row, record: Record) -> int:
        for name in self.time_fields:
            if (given := describing(row, name)) is not ABSENT:
                return self.time(given, record)
        return self.time(None, record)


def _entry(
    asset: Asset,
    target: float,
    features: dict[str, float],
    treatment: Treatment | None,
    time: int,
    modes: Pairs,
) -> Entry:
    check_features(features)
    numbers = doubles(1 + len(features)).pack(target, *features.values())
    return Constants(*asset, _shared(tuple(features)), treatment), numbers, time, modes


@lru_cache(maxsize=1024)
def _shared(layout: tuple[str, ...]) -> tuple[str, ...]:
    """One object for the layout of many series: it takes less memory, and compares at once."""
    return layout


def _all_hold(conditions: list[Condition], row: Row) -> bool:
    return not conditions or all(c.holds(label(describing(row, c.field))) for c in conditions)


def _present(value: Any) -> Any:
    return None if value is ABSENT else value


def _stream_label(row: Row, name: str) -> str:
    value = _present(describing(row, name))
    text = label(value)
    if not text:
        fault = "is absent" if value in (None, "") else "is neither text nor an exact number"
        raise BadSampleError(Reason.NO_STREAM, f"{quoted(name)}, which names the stream, {fault}")
    check_length(text, limits.STREAM_NAME_BYTES, "the stream's name")
    return text
