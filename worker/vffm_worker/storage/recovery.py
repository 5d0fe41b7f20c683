"""Rebuilds a partition from its state log: load the snapshots, then replay the journal.

A record that cannot be read is never used and never lost: it moves to `damaged/`, and the rest
goes on without it. State in a newer format raises NewerFormatError.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from math import inf
from typing import TypeVar

from msgspec.structs import replace
from vffm_model import NewerFormatError, SnapshotError
from vffm_model.envelope import version_of

from vffm_worker.formats.records import Alert
from vffm_worker.groups import Groups
from vffm_worker.pipeline.episodes import Episodes
from vffm_worker.pipeline.outcome import Alerted, Outcome
from vffm_worker.pipeline.partition import Partition
from vffm_worker.pipeline.policy import Policy
from vffm_worker.pipeline.state import stream_name
from vffm_worker.storage import format1, replay, stored
from vffm_worker.storage.journal import Journal
from vffm_worker.storage.lost_episodes import Horizon, Trail
from vffm_worker.storage.replies import Replies
from vffm_worker.storage.snapshots import ALL_GROUPS
from vffm_worker.storage.stored import (
    Entry,
    Head,
    Position,
    Record,
    StoredMutes,
    StoredStream,
    Unfinished,
)

_CLOCK_SKEW = 600.0
"""Seconds by which an alert's record may seem older than the journal entry of its transaction."""
T = TypeVar("T")

Published = Callable[[float], Iterable[bytes]]
"""Reads the committed alerts from a Unix time on, with each stream's in order."""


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
    owed: list[Alert]
    """To be published with the first of the journal's records: see `lost_episodes.py`."""


def recover(
    log: dict[bytes, bytes],
    policy: Policy,
    *,
    as_stored: bool = False,
    published: Published | None = None,
    horizon: Callable[[], Horizon] | None = None,
) -> Recovered:
    """From each key's latest value. Empties `log` as it goes, so that nothing is held twice.

    With `as_stored`, the partition keeps the policy that it was written under, if it has one.
    `published` and `horizon` are called only for a journal of format 1.
    """
    reader = _Reader(log)
    head, policies, written_under = reader.settings()
    entries = reader.numbers(stored.JOURNAL)
    if written_under and as_stored:
        policy = written_under
    elif written_under and not (conflicts := policy.conflicts(written_under)):
        policy = policy.after(written_under)
    elif written_under and (entries or reader.keys(stored.STREAM)):
        raise ShapeChangedError("; ".join(conflicts))

    partition = Partition(policy)
    streams = partition.streams
    if mutes := reader.take(stored.MUTES, StoredMutes):
        streams.set_mutes(mutes.mutings)
    sequences, keys = _load_snapshots(reader, partition)
    if head:
        needed = range(head.first_entry, head.next_entry)
    else:
        end = max([*sequences.values(), *(number + 1 for number in entries)], default=0)
        needed = range(min(entries, default=end), end)

    journal = Journal(streams, needed, keys, reader.take(stored.REPLIES, Replies) or Replies())
    silences, following = [], None
    trail = Trail(horizon()) if horizon and reader.newest == 1 else None
    for step in replay.steps(reader.entries(needed), sequences):
        if step.policy != following:
            following = step.policy
            streams.configure(policies.get(following, policy), lazily=True)
        if isinstance(step.change, format1.FellSilent):
            silences.append(step.change)
        else:
            outcome = Outcome()
            partition.replay(step.change, step.now, outcome)
            journal.note(step.change, step.entry)
            if trail:
                for each in outcome.predicted:
                    earliest = step.now - replay.MERGED_SECONDS - _CLOCK_SKEW
                    trail.note(each, streams.facts["sensitivity"][each.slots], earliest)
    if head and head.latest:
        streams.hearing.resume(head.latest)

    settled: list[Alerted] = []
    owed: list[Alert] = []
    if reader.newest == 1:
        since = reader.journal_began - _CLOCK_SKEW
        alerts = published(since) if published and since < inf else ()
        settled, told = format1.settle(partition, silences, alerts)
        if trail:
            owed = trail.resolutions({each.episode for each in partition.open_alerts()}, told)
    elif reader.oldest < stored.FORMATS[StoredStream].version:
        outcome = Outcome()
        for slot in Episodes(streams, outcome).take_up_published():
            journal.demand_snapshot(streams.at[slot].asset.name)
        settled = [each for each in outcome.changes if isinstance(each, Alerted)]
    streams.configure(policy)
    journal.add_to_next(reader.moves, [_renamed(each, streams.policy) for each in settled])
    _free_keys(journal, partition, keys)
    position = head.position if head else None
    return Recovered(partition, journal, position, reader.set_aside, reader.damaged, owed)


def stored_policy(log: dict[bytes, bytes]) -> Policy | None:
    """The policy that a log's models were learned under, if it has any. Reads none of them."""
    reader = _Reader(dict(log))
    has_models = reader.keys(stored.JOURNAL) or reader.keys(stored.STREAM)
    return reader.settings()[2] if has_models else None


def _renamed(change: Alerted, policy: Policy) -> Alerted:
    """The upgrade and a change to several targets may come in one step."""
    return replace(change, stream=stream_name(change.asset, policy.former_target))


def _free_keys(journal: Journal, partition: Partition, keys: dict[str, list[bytes]]) -> None:
    """Move each snapshot that stands under a name which a renamed stream now has."""
    streams = partition.streams
    if streams.policy.former_target:
        holders = {stored.stream_key(each.name): each.asset.name for each in streams.at.values()}
        for asset, own in keys.items():
            if any(holders.get(key, asset) != asset for key in own):
                journal.demand_snapshot(asset)


class _Reader:
    """Takes records out of the log, and sets aside those that it cannot read."""

    def __init__(self, log: dict[bytes, bytes]) -> None:
        self._log = log
        self.damaged = {key.removeprefix(stored.DAMAGED) for key in self.keys(stored.DAMAGED)}
        self.set_aside: dict[bytes, str] = {}
        self.moves: list[Record] = []
        self.oldest, self.newest = inf, 0
        """The versions of the heads, entries and snapshots that were read."""
        self.journal_began = inf

    def keys(self, prefix: bytes) -> list[bytes]:
        return sorted(key for key in self._log if key.startswith(prefix))

    def numbers(self, prefix: bytes) -> list[int]:
        suffixes = (key.removeprefix(prefix) for key in self.keys(prefix))
        return [int(suffix) for suffix in suffixes if suffix.isdigit()]

    def settings(self) -> tuple[Head | None, dict[int, Policy], Policy | None]:
        """The head, the policies by their numbers, and the one that the log was written under."""
        head = self.take(stored.HEAD, Head)
        found = (
            (n, self.take(stored.numbered(stored.POLICY, n), Policy))
            for n in self.numbers(stored.POLICY)
        )
        policies = {number: policy for number, policy in found if policy}
        return head, policies, policies.get(head.policy if head else next(iter(policies), 0))

    def entries(self, numbers: range) -> Iterator[tuple[int, Entry]]:
        for number in numbers:
            key = stored.numbered(stored.JOURNAL, number)
            if entry := self.take(key, Entry):
                self.journal_began = min(self.journal_began, entry.now)
                yield number, entry
            elif key not in self.damaged:
                self.put_aside(key, b"", "the record is missing")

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
        if kind in (Head, Entry, StoredStream):
            version = version_of(data)
            self.oldest, self.newest = min(self.oldest, version), max(self.newest, version)
        return record

    def load_groups(self, groups: Groups) -> int | None:
        """Returns their snapshot's sequence. Its pieces are used together, or set aside together.

        Without it, only the waiting summaries are lost: members take their seats again.
        """
        found = {key: self._log.pop(key) for key in self.keys(stored.GROUPS)}
        try:
            return stored.load_groups(groups, found.values())
        except NewerFormatError:
            raise
        except SnapshotError as error:
            for key, data in found.items():
                self.put_aside(key, data, str(error))
            return None

    def discard(self, keys: list[bytes]) -> None:
        for key in keys:
            self._log.pop(key, None)
            self.moves.append((key, None))

    def put_aside(self, key: bytes, data: bytes, reason: str) -> None:
        self.set_aside[key] = reason
        self.damaged.add(key)
        self.moves += [(stored.DAMAGED + key, data), (key, None)]


def _load_snapshots(
    reader: _Reader, partition: Partition
) -> tuple[dict[str, int], dict[str, list[bytes]]]:
    """For each asset with snapshots: the first journal entry that they lack, and their keys."""
    if unfinished := reader.take(stored.UNFINISHED, Unfinished):
        reader.discard([*unfinished.keys, stored.UNFINISHED])
    sequences: dict[str, int] = {}
    keys: dict[str, list[bytes]] = {}
    for key in reader.keys(stored.STREAM):
        if found := reader.take(key, StoredStream, lambda s: partition.streams.load(s.snapshot)):
            asset = found.snapshot.stream.asset.name
            sequences[asset] = found.sequence
            keys.setdefault(asset, []).append(key)
    of_groups = reader.keys(stored.GROUPS)
    if of_groups and (sequence := reader.load_groups(partition.streams.groups)) is not None:
        sequences[ALL_GROUPS], keys[ALL_GROUPS] = sequence, of_groups
    return sequences, keys
