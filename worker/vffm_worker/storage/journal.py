"""Turns a partition's changes into state records.

A model changes with every sample and is a hundred times its size. So the samples are stored, and
streams take turns to be snapshotted, the longest-waiting first, as fast as the input pays for.
"""

from collections import OrderedDict
from collections.abc import Iterator
from itertools import filterfalse

import msgspec

from vffm_worker.formats.packing import PIECE_BYTES, pack
from vffm_worker.formats.samples import Samples
from vffm_worker.pipeline.outcome import Change, Dropped
from vffm_worker.pipeline.streams import Streams
from vffm_worker.storage import stored
from vffm_worker.storage.stored import Head, Position, Record, StoredStream

_MOST_SNAPSHOT_BYTES = 2
"""For each byte of journal. More would shorten a restore little, and cost throughput."""


class Journal:
    """Each call's records belong in one transaction. If that fails, drop this and restore."""

    def __init__(
        self, streams: Streams, entries: range, snapshotted: set[str], pending: list[Record]
    ) -> None:
        """`entries` and `snapshotted` say what the log holds; `pending` is yet to be written."""
        self._streams = streams
        self._first_entry, self.next_entry = entries.start, entries.stop
        self._snapshotted = snapshotted
        self._policy = stored.policy_id(streams.policy)
        self._pending = pending
        policy_key = stored.numbered(stored.POLICY, self._policy)
        self._policy_record: Record | None = policy_key, stored.write(streams.policy)
        self._waiting_since: OrderedDict[str, int] = OrderedDict()
        """The first entry that each stream's snapshot lacks, earliest first."""
        self._demanded: set[str] = set()
        self._credit = 0

    def record(self, changes: list[Change], position: Position | None, now: float) -> list[Record]:
        records, self._pending = self._pending, []
        if self._policy_record:
            records.append(self._policy_record)
            self._policy_record = None
        for change in changes:
            self.note(change, self.next_entry)
            if isinstance(change, Dropped) and change.stream in self._snapshotted:
                self._snapshotted.remove(change.stream)
                records.append((stored.STREAM + change.stream.encode(), None))
        entries = list(self._entries(changes, now))
        records += entries
        journal_bytes = sum(len(value or b"") for _, value in entries)
        earned = max(_input_bytes(changes), journal_bytes)
        self._credit += min(earned, _MOST_SNAPSHOT_BYTES * journal_bytes)
        records += self._snapshots()
        records += self._tombstones()
        head = Head(position, self._policy, self._first_entry, self.next_entry)
        return [*records, (stored.HEAD, stored.write(head))]

    def note(self, change: Change, entry: int) -> None:
        """Remember which streams need this entry."""
        if isinstance(change, Dropped):
            self._waiting_since.pop(change.stream, None)
            return
        names = change.streams if isinstance(change, Samples) else [change.stream]
        for name in filterfalse(self._waiting_since.__contains__, names):
            if name in self._streams.slot_of:
                self._waiting_since[name] = entry

    def demand_snapshot(self, name: str) -> None:
        """Have the next transaction snapshot a stream whose state the journal cannot explain."""
        self._demanded.add(name)

    def _entries(self, changes: list[Change], now: float) -> Iterator[Record]:
        held: list[msgspec.Raw] = []
        size = 0
        for piece in _pieces(changes):
            if held and size + len(piece) > PIECE_BYTES:
                yield self._entry(held, now)
                held, size = [], 0
            held.append(piece)
            size += len(piece)
        if held:
            yield self._entry(held, now)

    def _entry(self, pieces: list[msgspec.Raw], now: float) -> Record:
        key = stored.numbered(stored.JOURNAL, self.next_entry)
        self.next_entry += 1
        return key, stored.write((self._policy, now, pieces))

    def _snapshots(self) -> Iterator[Record]:
        for name in self._demanded & self._streams.slot_of.keys():
            yield self._snapshot(name)
        self._demanded.clear()
        while self._waiting_since and self._credit > 0:
            key, value = self._snapshot(next(iter(self._waiting_since)))
            self._credit -= len(value)
            yield key, value
        self._credit = min(self._credit, 0)

    def _snapshot(self, name: str) -> tuple[bytes, bytes]:
        self._waiting_since.pop(name, None)
        self._snapshotted.add(name)
        snapshot = self._streams.snapshot(self._streams.slot_of[name])
        return stored.STREAM + name.encode(), stored.write(StoredStream(self.next_entry, snapshot))

    def _tombstones(self) -> list[Record]:
        needed = next(iter(self._waiting_since.values()), self.next_entry)
        unneeded, self._first_entry = range(self._first_entry, needed), needed
        return [(stored.numbered(stored.JOURNAL, entry), None) for entry in unneeded]


def _pieces(changes: list[Change]) -> Iterator[msgspec.Raw]:
    for change in changes:
        if isinstance(change, Samples):
            for packed in pack(change, originals=False):
                yield msgspec.Raw(msgspec.msgpack.encode(("learned", packed)))
        else:
            yield msgspec.Raw(msgspec.msgpack.encode(change))


def _input_bytes(changes: list[Change]) -> int:
    batches = (change for change in changes if isinstance(change, Samples))
    return sum(sum(map(len, filter(None, batch.values))) for batch in batches)
