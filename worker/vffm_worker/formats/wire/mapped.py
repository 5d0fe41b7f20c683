"""Batches of a producer's format: each record is read into items, and each item is mapped."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from vffm_worker.formats import limits
from vffm_worker.formats.rejects import BadSampleError, Reason, Reject, Skip
from vffm_worker.formats.wire.entries import Entry, columns
from vffm_worker.formats.wire.items import Items
from vffm_worker.formats.wire.plans import PlannedRows
from vffm_worker.formats.wire.record import Decoded, PassedOver, Record, check_size, rejected
from vffm_worker.formats.wire.rows import RowMapping
from vffm_worker.formats.wire.series import SeriesMapping
from vffm_worker.formats.wire.settings import InputSettings
from vffm_worker.formats.wire.sources import open_source

_MOST_NUMBERS = 500_000
"""The rows of an array share the fields around it, so a record's size does not bound them."""
_METRICS_NAMED = 20

_FILTERED, _TOMBSTONE = PassedOver(Skip.FILTERED), PassedOver(Skip.TOMBSTONE)


class MappedDecoder:
    def __init__(self, settings: InputSettings, partition_count: int, cache_bytes: int) -> None:
        self._source = source = open_source(settings, partition_count)
        self._map: Callable[[Any, Record], Entry | PassedOver | None]
        if source.series:
            self._map = SeriesMapping(settings, source.series, cache_bytes).entry
        else:
            rows = RowMapping(settings, source.asset_of_key)
            self._map = PlannedRows(settings, rows, source, cache_bytes).entry

    def decode(self, records: Sequence[Record], partition: int) -> Decoded:
        entries: list[Entry] = []
        counts = [1] * len(records)
        shared: list[int] = []
        rejects: list[Reject] = []
        passed_over: Counter[PassedOver] = Counter()
        read, map_item = self._source.read, self._map
        values = [record.value() for record in records]
        for number, (record, value) in enumerate(zip(records, values, strict=True)):
            start = len(entries)
            try:
                if value is not None and len(value) > limits.RECORD_BYTES:
                    check_size(value)
                items = None if value is None else read(value, record)
                if not items:
                    passed_over[_TOMBSTONE if items is None else _FILTERED] += 1
                elif len(items) > 1:
                    self._add_many(items, record, entries, passed_over)
                elif isinstance(entry := map_item(items[0], record), tuple):
                    entries.append(entry)
                    continue
                else:
                    passed_over[entry or _FILTERED] += 1
            except BadSampleError as error:
                reject = rejected(record, partition, error)
                rejects.append(replace(reject, partly_learned=len(entries) > start))
            counts[number] = len(entries) - start
            shared.append(number)
        self._source.end_batch()

        samples = columns(entries, counts, records, partition)
        if len(shared) < len(records):
            # A later dead letter returns the record, but only if that holds nothing else to learn.
            keys = [record.key() for record in records]
            for number in shared:
                keys[number] = values[number] = None
            samples.values = _repeated(values, counts) if shared else values
            if keys.count(None) < len(keys):
                samples.keys = _repeated(keys, counts) if shared else keys
        skipped: Counter[Skip] = Counter()
        for each, count in passed_over.items():
            skipped[each.reason] += count
        metrics = sorted(each.metric for each in passed_over if each.metric)
        return Decoded(samples, rejects, skipped, tuple(metrics[:_METRICS_NAMED]))

    def _add_many(
        self, items: Items, record: Record, entries: list[Entry], passed_over: Counter[PassedOver]
    ) -> None:
        """Add the record's good samples; then raise, if some were bad."""
        if len(items) > limits.SAMPLES_IN_RECORD:
            detail = f"the record holds more than {limits.SAMPLES_IN_RECORD} samples"
            raise BadSampleError(Reason.TOO_LARGE, detail)
        good: list[Entry] = []
        others: list[PassedOver] = []
        first_fault, faults, numbers, joined = None, 0, 0, False
        map_item = self._map
        for item in items:
            try:
                entry = map_item(item, record)
            except BadSampleError as error:
                first_fault, faults = first_fault or (error.reason, error.detail), faults + 1
                continue
            if not isinstance(entry, tuple):
                others.append(entry or _FILTERED)
                continue
            good.append(entry)
            if layout := entry[0].layout:
                numbers, joined = numbers + len(layout), joined or _is_context(entry)
                if numbers > _MOST_NUMBERS:
                    detail = f"the record's samples have more than {_MOST_NUMBERS} features in all"
                    raise BadSampleError(Reason.TOO_LARGE, detail)
        if joined:  # so that a target follows the joined values of its own time
            good.sort(key=lambda entry: (entry[2], not _is_context(entry)))
        entries += good
        if others:
            passed_over.update(others)
        if first_fault:
            total = faults + len(good)
            share = f" ({faults} of the record's {total} samples refused)" if total > 1 else ""
            raise BadSampleError(first_fault[0], first_fault[1] + share)


def _is_context(entry: Entry) -> bool:
    treatment = entry[0].treatment
    return treatment is not None and treatment.context


def _repeated(column: list[bytes | None], counts: list[int]) -> list[bytes | None]:
    return [each for each, count in zip(column, counts, strict=True) for _ in range(count)]
