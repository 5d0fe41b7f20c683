"""Moves models to their new home partitions, after partitions were added to the input.

Copies are made first, and one transaction then deletes the originals and changes every head. Until
then workers refuse to start, so an interrupted run leaves nothing half done and can be repeated.
"""

from contextlib import closing
from time import time
from typing import NamedTuple

from confluent_kafka.admin import AdminClient, NewPartitions
from msgspec.structs import replace

from vffm_worker.admin.offline import OfflineWriter, locked
from vffm_worker.admin.store import Store
from vffm_worker.errors import RunError
from vffm_worker.kafka import clients, topics
from vffm_worker.pipeline.outcome import Change, Dropped
from vffm_worker.storage import stored
from vffm_worker.storage.recovery import Recovered
from vffm_worker.storage.stored import Position, Record, StoredStream

_COPIES_IN_ONE_TRANSACTION = 200


class Moved(NamedTuple):
    partitions: int
    streams: int
    moved: int


def repartition(store: Store) -> Moved:
    names = store.settings.topics
    samples = topics.describe_input(store.admin, names)
    count = samples.partition_count
    if count < len(store.numbers):
        raise RunError(
            f"{names.samples} has fewer partitions than {names.state}, and Kafka cannot remove "
            f"any: run `vffm state export`, delete {names.state} and {names.repartition}, and run "
            "`vffm state import`"
        )
    with locked(store, patient=True) as member:
        grow(store.admin, [names.state, names.repartition], count)
        store.numbers = range(count)
        with closing(OfflineWriter(store, member)) as writer:
            return _move(store, writer, Position(names.samples, samples.id, count, -1, -1, ""))


def grow(admin: AdminClient, names: list[str], partition_count: int) -> None:
    """Give each topic at least that many partitions. Raises KafkaException."""
    for name in names:
        if (found := topics.describe(admin, name)) and found.partition_count < partition_count:
            wanted = [NewPartitions(name, partition_count)]
            admin.create_partitions(wanted, request_timeout=3 * clients.TIMEOUT)[name].result()
    topics.await_partitions(admin, names, partition_count)


def _move(store: Store, writer: OfflineWriter, unread: Position) -> Moved:
    next_entries = [store.load(number).journal.next_entry for number in store.numbers]
    switch: dict[int, list[Record]] = {}
    names: set[str] = set()
    moved, policy = 0, None
    for number in store.numbers:
        recovered = store.load(number, policy)
        streams = recovered.partition.streams
        policy = streams.policy
        names.update(streams.slot_of)
        leaving = [name for name in streams.slot_of if store.home(name) != number]
        for start in range(0, len(leaving), _COPIES_IN_ONE_TRANSACTION):
            some = leaving[start : start + _COPIES_IN_ONE_TRANSACTION]
            writer.commit(_copies(store, recovered, some, next_entries))
        dropped: list[Change] = [Dropped(name) for name in leaving]
        for name in leaving:
            streams.remove(streams.slot_of[name])
        position = replace(recovered.position or unread, partition_count=unread.partition_count)
        switch[number] = recovered.journal.record(dropped, position, time())
        moved += len(leaving)
    writer.commit(switch)
    return Moved(unread.partition_count, len(names), moved)


def _copies(
    store: Store, recovered: Recovered, names: list[str], next_entries: list[int]
) -> dict[int, list[Record]]:
    """Snapshots that nothing in their new partitions' journals applies to."""
    streams = recovered.partition.streams
    copies: dict[int, list[Record]] = {}
    for name in names:
        home = store.home(name)
        copy = StoredStream(next_entries[home], streams.snapshot(streams.slot_of[name]))
        copies.setdefault(home, []).append((stored.STREAM + name.encode(), stored.write(copy)))
    return copies
