"""What an operator may ask of a partition, and doing it."""

import msgspec

from vffm_worker.pipeline import Outcome, Partition
from vffm_worker.pipeline.stream import Snapshot
from vffm_worker.storage.journal import Journal


class Reset(msgspec.Struct, array_like=True, tag="reset"):
    stream: str

    def apply(self, partition: Partition, journal: Journal, outcome: Outcome, now: float) -> None:
        if (slot := partition.streams.slot_of.get(self.stream)) is not None:
            partition.drop(slot, "was reset", outcome, now)


class Import(msgspec.Struct, array_like=True, tag="import"):
    snapshot: Snapshot

    @property
    def stream(self) -> str:
        return self.snapshot.stream.name

    def apply(self, partition: Partition, journal: Journal, outcome: Outcome, now: float) -> None:
        """Raises SnapshotError, having changed nothing."""
        partition.replace(self.snapshot, outcome, now)
        journal.demand_snapshot(self.stream)


Command = Reset | Import
