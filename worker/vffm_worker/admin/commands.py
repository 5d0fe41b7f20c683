"""Carries out commands: in the stored state if no worker runs, else through the workers."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from itertools import islice
from secrets import token_hex
from time import sleep, time
from typing import TypeVar

from vffm_worker.admin.offline import OfflineWriter, WorkersRunningError, locked
from vffm_worker.admin.store import Deadline, Store
from vffm_worker.errors import RunError
from vffm_worker.kafka import offsets
from vffm_worker.kafka.forwarding import parcel_of
from vffm_worker.kafka.transactions import Transactions
from vffm_worker.pipeline import Outcome
from vffm_worker.pipeline.commands import Command, CommandError
from vffm_worker.storage.recovery import Recovered

Commands = dict[int, Callable[[], Iterable[Command]]]
"""For each partition concerned, a way to read its commands, which may not fit in memory."""

_IN_ONE_TRANSACTION = 200
T = TypeVar("T")


def broadcast(store: Store, command: Command, numbers: Iterable[int] | None = None) -> None:
    """Give one command to these partitions, or to all."""
    numbers = store.numbers if numbers is None else numbers
    carry_out(store, dict.fromkeys(numbers, lambda: [command]))


def carry_out(store: Store, commands: Commands, *, as_stored: bool = True) -> None:
    """Returns once the changes are committed. For `as_stored`, see `Store.load`."""
    with suppress(WorkersRunningError), locked(store, patient=False) as member:
        with closing(OfflineWriter(store, member)) as writer:
            for number, read in commands.items():
                _apply(store.load(number, as_stored=as_stored), writer, number, read())
        return
    _await_workers(store, _send(store, commands))


def _apply(
    recovered: Recovered, writer: OfflineWriter, number: int, commands: Iterable[Command]
) -> None:
    for batch in _batches(commands):
        outcome, now = Outcome(), time()
        for command in batch:
            try:
                command.apply(recovered.partition, outcome, now)
            except CommandError as error:
                raise RunError(f"cannot {command}: {error}") from None
        records = recovered.journal.record(outcome.changes, recovered.position, now)
        writer.commit({number: records}, outcome.alerts)


def _send(store: Store, commands: Commands) -> dict[int, int]:
    """Returns, for each partition, the offset that its worker must reach."""
    topic, waiting = store.settings.topics.repartition, Deadline("sending the command")
    addressed = ((number, command) for number, read in commands.items() for command in read())
    # An id of its own, so that two operators' commands do not fence each other.
    with closing(Transactions(store.settings, f"command-{token_hex(4)}", waiting)) as transactions:
        for done, batch in enumerate(_batches(addressed)):
            waiting(done)
            transactions.begin()
            for number, command in batch:
                transactions.produce(topic, None, parcel_of(command), number)
            transactions.commit()
    return {number: offsets.find(store.admin, (topic, number), "end") for number in commands}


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


def _batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, _IN_ONE_TRANSACTION)):
        yield batch
