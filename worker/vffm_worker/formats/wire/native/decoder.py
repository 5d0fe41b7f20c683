"""Builds each column of `Samples` from a batch of records."""

from collections import Counter
from collections.abc import Sequence
from math import inf
from typing import Any

import numpy as np
from msgspec import UNSET, Raw
from msgspec.structs import replace

from vffm_worker.formats import limits
from vffm_worker.formats.rejects import Skip
from vffm_worker.formats.samples import Ints, Layout, Pairs, Samples, Treatment
from vffm_worker.formats.timestamps import LATEST, alike_microseconds, microseconds
from vffm_worker.formats.wire.memo import MEGABYTE, Memo
from vffm_worker.formats.wire.names import label_pairs, mode_pairs, plain_spaces
from vffm_worker.formats.wire.native.choice import Choice
from vffm_worker.formats.wire.native.faults import Faults
from vffm_worker.formats.wire.native.features import feature_columns
from vffm_worker.formats.wire.native.fields import Fields, read_any, texts
from vffm_worker.formats.wire.native.shapes import quick_reader
from vffm_worker.formats.wire.record import (
    Decoded,
    Record,
    check_size,
    record_time,
    rejected,
    stream_of_key,
)
from vffm_worker.formats.wire.settings import InputSettings
from vffm_worker.formats.wire.values import as_number, sample_id

_NOTHING = Fields(features=None, target=None)


class NativeDecoder:
    def __init__(self, settings: InputSettings, partition_count: int, cache_bytes: int) -> None:
        self._zone = settings.timezone
        self._partition_count = partition_count
        self._roles = settings.roles
        self._has_counters = bool(settings.counters)
        chooses = settings.target or settings.features is not None or settings.ignore
        self._choice = Choice(self._roles) if chooses else None
        self._labels = Memo[bytes, Pairs](_label_pairs, cache_bytes)
        self._modes = Memo[bytes, Pairs](self._mode_pairs, 4 * MEGABYTE)

    def decode(self, records: Sequence[Record], partition: int) -> Decoded:
        keys = [record.key() for record in records]
        values = [record.value() for record in records]
        faults = Faults(len(records))
        rows, names, others = _read(values, faults, by_names=self._choice is None)
        if choice := self._choice:
            rows = faults.careful_column(lambda row: choice.apply(rows[row]), _NOTHING)
        joined = {row: each for row in others if (each := self._joined(rows[row]))}
        for row in others:
            if rows[row].target is UNSET:
                rows[row].target = None
        layouts, layout_of, features = feature_columns(
            [row.features for row in rows], names, others, faults
        )
        streams = self._streams(keys, faults)
        samples = Samples(
            streams=streams,
            partitions=np.full(len(rows), partition),
            offsets=np.fromiter([record.offset() for record in records], np.int64, len(rows)),
            parts=np.zeros(len(rows), np.int64),
            times=self._times([row.timestamp for row in rows], records, faults),
            targets=np.fromiter([row.target for row in rows], np.float64, len(rows)),
            layouts=layouts,
            layout_of=layout_of,
            features=features,
            treatments=self._treatments([row.id for row in rows], layouts, layout_of, faults),
            keys=keys,
            values=values,
        )
        for row, how in joined.items():
            own = samples.treatments.get(row, Treatment())
            samples.treatments[row] = replace(own, max_age=how.max_age, context=how.context)
        if any([row.labels or row.modes for row in rows]):  # noqa: C419 (a list is quicker)
            labels = _pairs([row.labels for row in rows], self._labels, faults)
            modes = _pairs([row.modes for row in rows], self._modes, faults)
            good = (row for row in range(len(rows)) if row not in faults.of_row)
            samples.labels = {streams[row]: labels[row] for row in good if labels[row]}
            samples.modes = {row: pairs for row, pairs in enumerate(modes) if pairs}
        if not faults.of_row:
            return Decoded(samples, [], Counter())
        refused = sorted(faults.of_row.items())
        return Decoded(
            samples.take(np.delete(np.arange(len(rows)), list(faults.of_row))),
            [rejected(records[row], partition, error) for row, error in refused if error],
            Counter(Skip.TOMBSTONE for _, error in refused if error is None),
        )

    def _joined(self, fields: Fields) -> Treatment | None:
        """A record with `max_age` and no target only supplies the latest values of features."""
        max_age = as_number(fields.max_age) if type(fields.max_age) in (int, float) else None
        if max_age is None or not 0 < max_age < inf:
            return None
        context = fields.target is UNSET
        if self._roles.several:
            names = fields.features if isinstance(fields.features, dict) else ()
            context = not any(map(self._roles.is_target, names))
        return Treatment(max_age=max_age, context=context)

    def _mode_pairs(self, given: bytes) -> Pairs:
        found = texts(given)
        return mode_pairs({name: found[name] for name in found if self._roles.is_used(name)})

    def _streams(self, keys: list[Any], faults: Faults) -> list[str]:
        def carefully(row: int) -> str:
            return stream_of_key(keys[row], self._partition_count)

        if all(keys) and max(map(len, keys), default=0) <= limits.STREAM_NAME_BYTES:
            streams = faults.column(map(bytes.decode, keys), carefully, "")
            return streams if b"".join(keys).isascii() else list(map(plain_spaces, streams))
        return faults.careful_column(carefully, "")

    def _times(self, given: list[Any], records: Sequence[Record], faults: Faults) -> Ints:
        def carefully(row: int) -> int:
            time = given[row]
            return record_time(records[row]) if time is None else microseconds(time, self._zone)

        times = np.empty(len(given), np.int64)
        kinds = set(map(type, given))
        for kind in kinds:
            rows: Sequence[int] = range(len(given))
            alike = given
            if len(kinds) > 1:
                rows = [row for row in rows if type(given[row]) is kind]
                alike = [given[row] for row in rows]
            if alike[0] is None:
                column = _record_times([records[row].timestamp()[1] for row in rows])
            else:
                column = alike_microseconds(alike)
            if column is None:
                column = np.array([faults.attempt(row, carefully, 0) for row in rows])
            if len(kinds) == 1:
                return column
            times[rows] = column
        return times

    def _treatments(
        self, ids: list[Any], layouts: list[Layout], layout_of: Ints, faults: Faults
    ) -> dict[int, Treatment]:
        if not self._has_counters and ids.count(None) == len(ids):
            return {}
        if set(map(type, ids)) == {int}:
            ids = list(map(str, ids))
        plain = set(map(type, ids)) == {str} and all(ids) and "".join(ids).isascii()
        if not plain or max(map(len, ids)) > limits.SAMPLE_ID_BYTES:
            ids = faults.careful_column(lambda row: sample_id(ids[row]), None)
        elif not self._has_counters:
            return dict(enumerate(map(Treatment, ids)))
        counters = [self._counters(layout) for layout in layouts]
        treated = enumerate(zip(ids, (counters[i] for i in layout_of.tolist()), strict=True))
        return {row: Treatment(*treatment) for row, treatment in treated if any(treatment)}

    def _counters(self, layout: Layout) -> tuple[str, ...]:
        return self._roles.counters_among(() if isinstance(layout, int) else layout)


def _label_pairs(given: bytes) -> Pairs:
    return label_pairs(texts(given))


def _pairs(given: list[Raw], memo: Memo[bytes, Pairs], faults: Faults) -> list[Pairs]:
    quickly = map(memo.__getitem__, map(bytes, given))
    return faults.column(quickly, lambda row: memo[bytes(given[row])], ())


def _read(
    values: list[Any], faults: Faults, *, by_names: bool
) -> tuple[list[Any], tuple[str, ...], list[int]]:
    """Each record's fields, the quick reader's names, and the rows that it did not read."""
    readable = values
    if not all(values) or max(map(len, values), default=0) > limits.RECORD_BYTES:
        readable = [text if text and len(text) <= limits.RECORD_BYTES else b"" for text in values]
    others: list[int] = []

    def carefully(row: int) -> Fields:
        others.append(row)
        if values[row] is None:
            faults.of_row[row] = None
            return _NOTHING
        check_size(values[row])
        return read_any(values[row])

    reader = quick_reader(readable, by_names=by_names)
    return faults.column(map(reader.read, readable), carefully, _NOTHING), reader.names, others


def _record_times(milliseconds: list[int]) -> Ints | None:
    """None unless all are valid."""
    column = np.array(milliseconds, np.int64)
    return column * 1000 if column.min() > 0 and column.max() <= LATEST // 1000 else None
