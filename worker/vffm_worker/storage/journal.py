"""Turns a partition's changes into state records.

A model changes with every sample and is a hundred times its size. So the samples are stored, and
assets take turns to be snapshotted, the longest-waiting first, as fast as the input pays for. An
asset's streams are snapshotted together, so a replay gives each row to all of them or to none.
"""

from collections import OrderedDict, deque
from collections.abc import Iterator
from itertools import filterfalse

import msgspec

from vffm_worker.formats.packing import PIECE_BYTES, pack
from vffm_worker.formats.samples import Samples
from vffm_worker.pipeline.mutes import Mutings
from vffm_worker.pipeline.outcome import Change, Dropped, Imported, MutesChanged
from vffm_worker.pipeline.streams import Streams
from vffm_worker.storage import stored
from vffm_worker.storage.stored import Entry, Head, Position, Record, StoredMutes

_MOST_SNAPSHOT_BYTES = 2
"""For each byte of journal. More would shorten a restore little, and cost throughput."""


class Journal:
    """Each call's records belong in one transaction. If that fails, drop this and restore."""

    def __init__(self, streams: Streams, entries: range, snapshots: dict[str, list[str]]) -> None:
        """The log holds `entries`, and for each asset the `snapshots` of these streams."""
        self._streams = streams
        self._first_entry, self.next_entry = entries.start, entries.stop
        self._snapshots = snapshots
        self._policy = stored.policy_id(streams.policy)
        policy_key = stored.numbered(stored.POLICY, self._policy)
        self._pending_records: list[Record] = [(policy_key, stored.write(streams.policy))]
        self._pending_changes: list[Change] = []
        self._waiting_since: OrderedDict[str, int] = OrderedDict()
        """The first entry that each asset's snapshots lack, earliest first."""
        self._mutes: deque[tuple[int, Mutings]] = deque()
        """The changes to the mutes that only the journal holds, each with its entry."""
        self._demanded: set[str] = set()
        self._credit = 0

    def record(self, changes: list[Change], position: Position | None, now: float) -> list[Record]:
        records, self._pending_records = self._pending_records, []
        changes, self._pending_changes = self._pending_changes + changes, []
        for change in changes:
            self.note(change, self.next_entry)
            # While its asset lives, a dropped stream is replayed too, until the next snapshots.
            if isinstance(change, Dropped) and change.last:
                names = self._snapshots.pop(change.asset, [])
                records += ((stored.stream_key(name), None) for name in names)
        entries = list(self._entries(changes, now))
        records += entries
        journal_bytes = sum(len(value or b"") for _, value in entries)
        earned = max(_input_bytes(changes), journal_bytes)
        self._credit += min(earned, _MOST_SNAPSHOT_BYTES * journal_bytes)
        records += self._due_snapshots()
        records += self._tombstones()
        head = Head(position, self._policy, self._first_entry, self.next_entry)
        return [*records, (stored.HEAD, stored.write(head))]

    def note(self, change: Change, entry: int) -> None:
        """Remember who needs this entry."""
        assets = self._streams.assets.number_of
        if isinstance(change, MutesChanged):
            self._mutes.append((entry, change.mutings))
        elif isinstance(change, Imported):
            self.demand_snapshot(change.asset)
        elif isinstance(change, Dropped) and change.asset not in assets:
            self._waiting_since.pop(change.asset, None)
        else:
            names = change.streams if isinstance(change, Samples) else [change.asset]
            for name in filterfalse(self._waiting_since.__contains__, names):
                if name in assets:
                    self._waiting_since[name] = entry

    def add_to_next(self, records: list[Record], changes: list[Change]) -> None:
        """Have the next transaction write what a recovery decided."""
        self._pending_records += records
        self._pending_changes += changes

    def demand_snapshot(self, asset: str) -> None:
        """Have the next transaction snapshot an asset whose state the journal cannot explain."""
        self._demanded.add(asset)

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
        return key, stored.write((self._policy, now, pieces), stored.FORMATS[Entry])

    def _due_snapshots(self) -> list[Record]:
        records = [record for asset in sorted(self._demanded) for record in self._snapshot(asset)]
        self._demanded.clear()
        while self._waiting_since and self._credit > 0:
            taken = self._snapshot(next(iter(self._waiting_since)))
            self._credit -= sum(len(value or b"") for _, value in taken)
            records += taken
        self._credit = min(self._credit, 0)
        # One stream's former name may be another's new one, so deletions come first.
        return sorted(records, key=lambda record: record[1] is not None)

    def _snapshot(self, asset: str) -> list[Record]:
        streams = self._streams
        self._waiting_since.pop(asset, None)
        slots, former = streams.slots_of(asset), self._snapshots.pop(asset, [])
        names = [streams.at[slot].name for slot in slots]
        if names:
            self._snapshots[asset] = names
        return [
            *((stored.stream_key(name), None) for name in former if name not in names),
            *(stored.snapshot_record(streams.snapshot(slot), self.next_entry) for slot in slots),
        ]

    def _tombstones(self) -> list[Record]:
        needed = next(iter(self._waiting_since.values()), self.next_entry)
        unneeded, self._first_entry = range(self._first_entry, needed), needed
        records: list[Record] = [(stored.numbered(stored.JOURNAL, n), None) for n in unneeded]
        mutings = None
        while self._mutes and self._mutes[0][0] < needed:
            mutings = self._mutes.popleft()[1]
        if mutings is not None:
            records.append((stored.MUTES, stored.write(StoredMutes(mutings)) if mutings else None))
        return records


def _pieces(changes: list[Change]) -> Iterator[msgspec.Raw]:
    for change in changes:
        if isinstance(change, Samples):
            for packed in pack(change, originals=False):
                yield msgspec.Raw(msgspec.msgpack.encode(("learned", packed)))
        elif not isinstance(change, Imported):
            yield msgspec.Raw(msgspec.msgpack.encode(change))


def _input_bytes(changes: list[Change]) -> int:
    batches = (change for change in changes if isinstance(change, Samples))
    return sum(sum(map(len, filter(None, batch.values))) for batch in batches)
