"""Carries out commands: in the stored state if no worker runs, else through the workers."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import islice
from time import sleep, time

from vffm_worker.admin.offline import OfflineWriter, WorkersRunningError, locked
from vffm_worker.admin.store import Deadline, Store
from vffm_worker.errors import RunError
from vffm_worker.kafka import offsets
from vffm_worker.kafka.commands import Command
from vffm_worker.kafka.forwarding import Parcel
from vffm_worker.kafka.transactions import Transactions
from vffm_worker.pipeline import Outcome
from vffm_worker.storage import stored

Commands = dict[int, Callable[[], Iterable[Command]]]
"""For each partition concerned, a way to read its commands, which may not fit in memory."""

_IN_ONE_TRANSACTION = 200


def carry_out(store: Store, commands: Commands) -> None:
    """Returns once the changes are committed."""
    try:
        with (
            locked(store, patient=False) as member,
            closing(OfflineWriter(store, member)) as writer,
        ):
            for number, read in commands.items():
                _apply(store, writer, number, read())
    except WorkersRunningError:
        _await_workers(store, _send(store, commands))


def _apply(store: Store, writer: OfflineWriter, number: int, commands: Iterable[Command]) -> None:
    recovered = store.load(number)
    for batch in _batches(commands):
        outcome, now = Outcome(), time()
        for command in batch:
            command.apply(recovered.partition, recovered.journal, outcome, now)
        records = recovered.journal.record(outcome.changes, recovered.position, now)
        writer.commit({number: records}, outcome.alerts)


def _send(store: Store, commands: Commands) -> dict[int, int]:
    """Returns, for each partition, the offset that its worker must reach."""
    topic, ends = store.settings.topics.repartition, {}
    for number, read in commands.items():
        for batch in _batches(read()):
            waiting = Deadline(f"writing to {topic}")
            with closing(Transactions(store.settings, "commands", waiting)) as transactions:
                transactions.begin()
                for command in batch:
                    transactions.produce(topic, None, stored.write(Parcel(command)), number)
                transactions.commit()
        ends[number] = offsets.find(store.admin, (topic, number), "end")
    return ends


def _await_workers(store: Store, ends: dict[int, int]) -> None:
    topic = store.settings.topics.repartition
    for number, end in ends.items():
        waiting = Deadline("waiting for the workers")
        try:
            while (reached := store.group_offset(topic, number)) < end:
                waiting(reached)
                sleep(0.1)
        except RunError as error:
            raise RunError(f"{error}; the change is queued, and the next worker makes it") from None


def _batches(commands: Iterable[Command]) -> Iterator[list[Command]]:
    remaining = iter(commands)
    while batch := list(islice(remaining, _IN_ONE_TRANSACTION)):
        yield batch
