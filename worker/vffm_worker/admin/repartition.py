"""Moves models to their new home partitions, after partitions were added to the input.

Copies are made first, and one transaction then deletes the originals and changes every head. Until
then workers refuse to start, so an interrupted run leaves nothing half done and can be repeated.
"""

from collections.abc import Iterator
from contextlib import closing
from itertools import filterfalse
from time import time
from typing import NamedTuple

from confluent_kafka.admin import AdminClient, NewPartitions
from msgspec.structs import replace

from vffm_worker.admin.offline import OfflineWriter, locked
from vffm_worker.admin.queue import finish_queued
from vffm_worker.admin.store import Store
from vffm_worker.errors import RunError
from vffm_worker.formats.records import Alert
from vffm_worker.kafka import clients, topics
from vffm_worker.monitoring import ledger
from vffm_worker.pipeline import Outcome
from vffm_worker.pipeline.membership import is_verdict
from vffm_worker.pipeline.mutes import Mutings
from vffm_worker.pipeline.streams import Streams
from vffm_worker.storage import stored
from vffm_worker.storage.stored import Position, Record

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
            # They were addressed to the partitions as they are now.
            finish_queued(store, writer, store.numbers)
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
    switch: dict[int, list[Record]] = {number: [] for number in store.numbers}
    names: set[str] = set()
    moved, policy = 0, None
    mutes: Mutings = ()
    heard: tuple[str, dict[int, int]] = "", {}
    owed: list[Alert] = []
    for number in store.numbers:
        log = store.log(number)
        recovered, outcome = store.recover(log, policy), Outcome()
        partition, streams = recovered.partition, recovered.partition.streams
        policy = streams.policy
        for home, record in ledger.moves(log, streams, number, store.home):
            switch[home].append(record)
        # A verdict that moves leaves its members' summaries behind, so none may still be waiting.
        partition.catch_up(outcome, now=time())
        owed += recovered.owed + outcome.alerts
        # A mute holds for the whole application, so a new partition gets a copy.
        mutes = partition.mutes or mutes
        partition.set_mutes(mutes, outcome)
        # Nor must it take up the events again, as some may have been cancelled.
        queue = recovered.journal.queue
        if queue.replies.events_read:
            heard = queue.replies.events_id, queue.replies.events_read
        elif heard[1]:
            (queue.replies.events_id, queue.replies.events_read), queue.unwritten = heard, True
        names.update(filterfalse(is_verdict, streams.slot_of))
        leaving = [asset for asset in streams.assets.number_of if store.home(asset) != number]
        for copies in _copies(store, streams, leaving, next_entries):
            writer.commit(copies)
        for slot in [slot for asset in leaving for slot in streams.slots_of(asset)]:
            moved += streams.count([slot])
            partition.release(slot, outcome)
        position = replace(recovered.position or unread, partition_count=unread.partition_count)
        switch[number] += recovered.journal.record(outcome.changes, position, time())
    writer.commit(switch, owed)
    return Moved(unread.partition_count, len(names), moved)


def _copies(
    store: Store, streams: Streams, assets: list[str], next_entries: list[int]
) -> Iterator[dict[int, list[Record]]]:
    """For each transaction, whole assets' snapshots, to which no journal entry yet applies."""
    copies: dict[int, list[Record]] = {}
    for asset in assets:
        home = store.home(asset)
        snapshots = map(streams.snapshot, streams.slots_of(asset))
        copies.setdefault(home, []).extend(
            stored.snapshot_record(snapshot, next_entries[home]) for snapshot in snapshots
        )
        if sum(map(len, copies.values())) >= _COPIES_IN_ONE_TRANSACTION:
            yield copies
            copies = {}
    if copies:
        yield copies
