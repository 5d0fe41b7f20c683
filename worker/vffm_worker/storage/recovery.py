"""Rebuilds a partition from its state log: load the snapshots, then replay the journal.

A record that cannot be read is never used and never lost: it moves to `damaged/`, and the rest
goes on without it. State in a newer format raises NewerFormatError.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple, TypeVar

import numpy as np
from vffm_model import NewerFormatError, SnapshotError

from vffm_worker.formats.packing import Packed, unpack
from vffm_worker.pipeline.outcome import Change
from vffm_worker.pipeline.partition import Partition
from vffm_worker.pipeline.policy import Policy
from vffm_worker.storage import stored
from vffm_worker.storage.journal import Journal
from vffm_worker.storage.stored import Entry, Head, Learned, Position, Record, StoredStream

_REPLAY_SAMPLES = 50_000
T = TypeVar("T")


class ShapeChangedError(Exception):
    """The stored models cannot work under today's settings. The message lists the differences."""


@dataclass(frozen=True, slots=True)
class Recovered:
    partition: Partition
    journal: Journal
    position: Position | None
    set_aside: dict[bytes, str]
    """The keys that this recovery could not use, with the reason."""
    damaged: set[bytes]
    """Those, and the keys that were set aside earlier."""


def recover(log: dict[bytes, bytes], policy: Policy, *, as_stored: bool = False) -> Recovered:
    """From each key's latest value. Empties `log` as it goes, so that nothing is held twice.

    With `as_stored`, the partition keeps the policy that it was written under, if it has one.
    """
    reader = _Reader(log)
    head = reader.take(stored.HEAD, Head)
    policies = reader.policies()
    written_under = policies.get(head.policy if head else next(iter(policies), 0), policy)
    if as_stored:
        policy = written_under
    entries = reader.numbers(stored.JOURNAL)
    if (conflicts := policy.conflicts(written_under)) and (entries or reader.keys(stored.STREAM)):
        raise ShapeChangedError("; ".join(conflicts))

    partition = Partition(policy)
    streams = partition.streams
    sequences = _load_snapshots(reader, partition)
    if head:
        needed = range(head.first_entry, head.next_entry)
    else:
        end = max([*sequences.values(), *(number + 1 for number in entries)], default=0)
        needed = range(min(entries, default=end), end)

    journal = Journal(streams, needed, set(sequences), reader.moves)
    for step in _unseen_changes(reader, needed, sequences):
        if (then := policies.get(step.policy, policy)) != streams.policy:
            streams.configure(then)
        partition.replay(step.change, step.now)
        journal.note(step.change, step.entry)
    if streams.policy != policy:
        streams.configure(policy)
    position = head.position if head else None
    return Recovered(partition, journal, position, reader.set_aside, reader.damaged)


class _Reader:
    """Takes records out of the log, and sets aside those that it cannot read."""

    def __init__(self, log: dict[bytes, bytes]) -> None:
        self._log = log
        self.damaged = {key.removeprefix(stored.DAMAGED) for key in self.keys(stored.DAMAGED)}
        self.set_aside: dict[bytes, str] = {}
        self.moves: list[Record] = []

    def keys(self, prefix: bytes) -> list[bytes]:
        return sorted(key for key in self._log if key.startswith(prefix))

    def numbers(self, prefix: bytes) -> list[int]:
        suffixes = (key.removeprefix(prefix) for key in self.keys(prefix))
        return [int(suffix) for suffix in suffixes if suffix.isdigit()]

    def policies(self) -> dict[int, Policy]:
        found = (
            (n, self.take(stored.numbered(stored.POLICY, n), Policy))
            for n in self.numbers(stored.POLICY)
        )
        return {number: policy for number, policy in found if policy}

    def take(self, key: bytes, kind: type[T], use: Callable[[T], object] = id) -> T | None:
        """The record, if it is there, is whole, and `use` raises no SnapshotError on it."""
        if (data := self._log.pop(key, None)) is None:
            return None
        try:
            record = stored.read(data, kind)
            use(record)
        except NewerFormatError:
            raise
        except SnapshotError as error:
            self.put_aside(key, data, str(error))
            return None
        return record

    def put_aside(self, key: bytes, data: bytes, reason: str) -> None:
        self.set_aside[key] = reason
        self.damaged.add(key)
        self.moves += [(stored.DAMAGED + key, data), (key, None)]


def _load_snapshots(reader: _Reader, partition: Partition) -> dict[str, int]:
    """For each stream that has a snapshot, the first journal entry that it lacks."""
    sequences = {}
    for key in reader.keys(stored.STREAM):
        if found := reader.take(key, StoredStream, lambda s: partition.streams.load(s.snapshot)):
            sequences[found.snapshot.stream.name] = found.sequence
    return sequences


class _Step(NamedTuple):
    entry: int
    policy: int
    now: float
    change: Change


def _unseen_changes(reader: _Reader, entries: range, sequences: dict[str, int]) -> Iterator[_Step]:
    """The changes that no snapshot holds. Small entries are merged, which changes no result."""
    pieces: list[Packed] = []
    numbers: list[int] = []
    policy, now, held = 0, 0.0, 0

    def merged() -> Iterator[_Step]:
        nonlocal held
        if not pieces:
            return
        samples = unpack(pieces)
        entry_of = np.repeat(numbers, [len(piece.streams) for piece in pieces])
        lacks_from = np.fromiter(map(sequences.get, samples.streams, repeat(0)), np.int64)
        yield _Step(numbers[0], policy, now, samples.take(np.flatnonzero(entry_of >= lacks_from)))
        pieces.clear()
        numbers.clear()
        held = 0

    for number in entries:
        key = stored.numbered(stored.JOURNAL, number)
        if (entry := reader.take(key, Entry)) is None:
            if key not in reader.damaged:
                reader.put_aside(key, b"", "the record is missing")
            continue
        if entry.policy != policy or held >= _REPLAY_SAMPLES:
            yield from merged()
        policy, now = entry.policy, entry.now
        for change in entry.changes:
            if isinstance(change, Learned):
                pieces.append(change.samples)
                numbers.append(number)
                held += len(change.samples.streams)
            elif number >= sequences.get(change.stream, 0):
                yield from merged()
                yield _Step(number, policy, now, change)
    yield from merged()
