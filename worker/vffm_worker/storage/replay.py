"""Turns journal entries into the changes that a recovery must repeat.

A change that an asset's snapshots already include is passed over. The samples of small entries are
merged into large batches and sorted by asset, so that each model takes many samples while it is
in the processor's cache. That is quicker, and changes no result.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import repeat
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from vffm_worker.formats.packing import Packed, unpack
from vffm_worker.formats.samples import Samples, numbered
from vffm_worker.groups import Forgotten, PackedSummaries, Released, Summaries
from vffm_worker.pipeline.outcome import Accepted, Alerted, Change, Dropped, Vacated
from vffm_worker.storage.format1 import FellSilent
from vffm_worker.storage.snapshots import ALL_GROUPS
from vffm_worker.storage.stored import Entry, Learned

_MERGED_SAMPLES = 50_000
_MERGED_PER_ASSET = 8
"""A batch grows to the larger of these, since each model is slow to fetch from memory."""
_SAMPLES_AT_ONCE = 10_000
"""Few enough that the memory for their results is used again, and not asked of the system."""
MERGED_SECONDS = 600.0
"""The longest that a batch's entries may span, since all count as processed with the last."""


class Step(NamedTuple):
    entry: int
    policy: int
    now: float
    change: Change | FellSilent


def steps(entries: Iterable[tuple[int, Entry]], sequences: dict[str, int]) -> Iterator[Step]:
    """`sequences` has, for each asset with snapshots, the first entry that they lack."""
    batch = _Batch(sequences)
    for number, entry in entries:
        if not batch.may_take(entry):
            yield from batch.flush()
        for change in entry.changes:
            if isinstance(change, Learned):
                # New labels may change a stream's rule, and must not do so any earlier.
                if change.samples.labels:
                    yield from batch.flush()
                batch.add(number, entry, change.samples)
            elif isinstance(change, PackedSummaries | Released | Forgotten):
                if number >= sequences.get(ALL_GROUPS, 0):
                    batch.add_of_groups(number, entry, change)
            elif isinstance(change, Alerted | Accepted | Dropped | Vacated) and (
                number < sequences.get(change.asset, 0)
            ):
                continue
            elif isinstance(change, Alerted):
                batch.add(number, entry, change)
            else:
                yield from batch.flush()
                yield Step(number, entry.policy, entry.now, change)
    yield from batch.flush()


class _Batch:
    """Samples of consecutive entries. Their alerts follow them, as no sample depends on those."""

    def __init__(self, sequences: dict[str, int]) -> None:
        self._sequences = sequences
        self._most = max(_MERGED_SAMPLES, _MERGED_PER_ASSET * len(sequences))
        self._pieces: list[tuple[int, Packed]] = []
        self._alerted: list[Alerted] = []
        self._of_groups: list[Step] = []
        self._summaries: list[tuple[int, PackedSummaries]] = []
        self._count = self._first_entry = self._policy = 0
        self._began = self._now = 0.0

    def may_take(self, entry: Entry) -> bool:
        in_time = entry.now - self._began <= MERGED_SECONDS
        return in_time and entry.policy == self._policy and self._count < self._most

    def add(self, number: int, entry: Entry, change: Packed | Alerted) -> None:
        if not (self._pieces or self._alerted):
            self._first_entry, self._policy, self._began = number, entry.policy, entry.now
        self._now = entry.now
        if isinstance(change, Alerted):
            self._alerted.append(change)
        else:
            self._pieces.append((number, change))
            self._count += len(change.streams)

    def add_of_groups(
        self, number: int, entry: Entry, change: PackedSummaries | Released | Forgotten
    ) -> None:
        """They depend on no sample, so need not end a batch."""
        if not isinstance(change, PackedSummaries):
            self._of_groups.append(Step(number, entry.policy, entry.now, change))
            return
        # Summaries that came together are replayed together, or a new member would be passed over.
        self._summaries.append((number, change))
        if not change.more:
            numbers, pieces = zip(*self._summaries, strict=True)
            whole, self._summaries = Summaries.unpacked(pieces), []
            self._of_groups.append(Step(numbers[0], entry.policy, entry.now, whole))

    def flush(self) -> list[Step]:
        changes: list[Change] = [*self._lacking(), *self._alerted]
        self._pieces, self._alerted, self._count = [], [], 0
        of_groups, self._of_groups = self._of_groups, []
        merged = [Step(self._first_entry, self._policy, self._now, change) for change in changes]
        return sorted(merged + of_groups, key=attrgetter("entry"))

    def _lacking(self) -> list[Samples]:
        """The samples that snapshots lack, by asset. Each asset's keep their order."""
        if not self._pieces:
            return []
        numbers, pieces = zip(*self._pieces, strict=True)
        samples = unpack(pieces)
        entry_of = np.repeat(numbers, [len(piece.streams) for piece in pieces])
        names, assets = numbered(samples.streams)
        lacks_from = np.fromiter(map(self._sequences.get, names, repeat(0)), np.int64)
        rows = np.flatnonzero(entry_of >= lacks_from[assets])
        # The newest sample's asset comes last, as the partition remembers the last that it heard.
        turns = np.where(assets[rows] == assets[rows[-1:]], len(names), assets[rows])
        rows = rows[np.argsort(turns, kind="stable")]
        # One string for each name, which later lookups find in the cache.
        samples = replace(samples, streams=np.array(names, object)[assets].tolist())
        return list(map(samples.take, np.array_split(rows, 1 + len(rows) // _SAMPLES_AT_ONCE)))
