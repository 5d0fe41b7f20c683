"""What an operator may ask of a partition, and doing it.

`apply` returns how many streams it concerned, or raises CommandError having changed nothing.
"""

from collections.abc import Sequence
from operator import attrgetter

import msgspec
import numpy as np
from vffm_model import NewerFormatError, SnapshotError

from vffm_worker.pipeline.membership import is_verdict, shown_name
from vffm_worker.pipeline.mutes import Muting, Mutings, with_mute, with_planned, with_unmute
from vffm_worker.pipeline.outcome import Outcome
from vffm_worker.pipeline.partition import Partition
from vffm_worker.pipeline.selector import Selector
from vffm_worker.pipeline.state import Snapshot
from vffm_worker.pipeline.streams import Streams

__all__ = [
    "Accept",
    "Command",
    "CommandError",
    "Dismiss",
    "Import",
    "Mute",
    "Reset",
    "Selector",
    "Unmute",
]

MUTES_BYTES = 128 * 1024
"""All of a partition's mutes are stored in one record. This is room for about 1,500."""


class CommandError(Exception):
    """The partition cannot do what was asked. The message says why."""


class Reset(msgspec.Struct, array_like=True, tag="reset"):
    selector: Selector
    silent_for: float | None = None
    """Only streams that had had no sample for this many seconds by `read_up_to`, nor have since."""
    read_up_to: float = 0.0
    """A Unix time. The group has processed all that was sent before it, so no backlog hides a
    sample from then. What came later may still be waiting, however late this is carried out."""

    def select(self, streams: Streams, now: float) -> list[int]:
        slots = streams.select(self.selector)
        if self.silent_for is None:
            return slots
        # Not the samples' own times: a stream whose clock is slow is not silent.
        ages = min(now, self.read_up_to) - streams.recency["processed_at"][slots]
        return [slot for slot, age in zip(slots, ages, strict=True) if age >= self.silent_for]

    def apply(self, partition: Partition, outcome: Outcome, now: float) -> int:
        slots = self.select(partition.streams, now)
        count = partition.streams.count(slots)
        for slot in slots:
            partition.drop(slot, "was reset", outcome, now)
        return count

    def __str__(self) -> str:
        silent = "" if self.silent_for is None else f" silent for {self.silent_for:g} s"
        return f"reset {self.selector}{silent}"


class Import(msgspec.Struct, array_like=True, tag="import"):
    snapshot: Snapshot

    def apply(self, partition: Partition, outcome: Outcome, now: float) -> int:
        snapshot, policy = self.snapshot, partition.streams.policy
        is_sole = snapshot.stream.target is None and not is_verdict(snapshot.stream.name)
        if is_sole and policy.former_target:
            snapshot = snapshot.as_one_of_several(policy.former_target)
        elif is_sole != (policy.targets is None) and not is_verdict(snapshot.stream.name):
            raise CommandError("the model and the workers differ in having one target or several")
        try:
            partition.replace(snapshot, outcome, now)
        except NewerFormatError:
            raise
        except SnapshotError as error:
            raise CommandError(str(error)) from error
        return int(not is_verdict(snapshot.stream.name))

    def __str__(self) -> str:
        return f"import {shown_name(self.snapshot.stream.name)}"


class Mute(msgspec.Struct, array_like=True, tag="mute"):
    """It also covers streams that appear while it lasts."""

    selector: Selector
    since: float
    until: float
    planned: bool = False
    """It has dates, and so goes by the samples' times."""
    reason: str = ""

    def apply(self, partition: Partition, outcome: Outcome, now: float) -> int:
        given = self.selector, self.since, self.until
        if self.planned:
            plan = Muting(*given, active=False, planned=True, reason=self.reason)
            mutings = with_planned(partition.mutes, [plan])
        else:
            mutings = with_mute(partition.mutes, *given)
        partition.set_mutes(_storable(partition.mutes_as_of(mutings, now), now), outcome)
        return partition.streams.count(partition.streams.select(self.selector))

    def __str__(self) -> str:
        return f"mute {self.selector} for {self.until - self.since:g} s"


class Unmute(msgspec.Struct, array_like=True, tag="unmute"):
    """Ends every mute of the streams that match, whichever selector it was given with."""

    selector: Selector
    at: float
    planned: bool = False
    """Also those that have not begun."""

    def apply(self, partition: Partition, outcome: Outcome, now: float) -> int:
        slots = np.array(partition.streams.select(self.selector), np.int64)
        before = partition.muted(slots, now)
        mutings = with_unmute(partition.mutes, self.selector, self.at, planned=self.planned)
        partition.set_mutes(_storable(partition.mutes_as_of(mutings, now), now), outcome)
        return partition.streams.count(slots[before & ~partition.muted(slots, now)].tolist())

    def __str__(self) -> str:
        return f"unmute {self.selector}"


class Accept(msgspec.Struct, array_like=True, tag="accept"):
    selector: Selector

    def apply(self, partition: Partition, outcome: Outcome, now: float) -> int:
        slots = partition.streams.select(self.selector)
        for slot in slots:
            partition.accept(slot, outcome, now)
        return partition.streams.count(slots)

    def __str__(self) -> str:
        return f"accept {self.selector}"


class Dismiss(msgspec.Struct, array_like=True, tag="dismiss"):
    """Says that an episode or an incident of these streams was no fault."""

    selector: Selector
    name: str
    undo: bool = False

    def apply(self, partition: Partition, outcome: Outcome, now: float) -> int:
        slots = partition.streams.select(self.selector)
        return sum(partition.dismiss(s, self.name, outcome, now, undo=self.undo) for s in slots)

    def __str__(self) -> str:
        return f"{'undo the dismissal of' if self.undo else 'dismiss'} {self.name}"


Command = Reset | Import | Mute | Unmute | Accept | Dismiss


def announce(events: Sequence[Muting], partition: Partition, outcome: Outcome, now: float) -> int:
    """Take up the mutes that events ask for. Returns how many of the last found no room."""
    taken = len(events)
    while taken:
        try:
            mutings = partition.mutes_as_of(with_planned(partition.mutes, events[:taken]), now)
            partition.set_mutes(_storable(mutings, now), outcome)
            break
        except CommandError:
            taken //= 2
    return len(events) - taken


def _storable(mutings: Mutings, now: float) -> Mutings:
    """If they are too many, those that ended first make room."""
    sizes = {each: len(msgspec.msgpack.encode(each)) for each in mutings}
    excess = len(msgspec.msgpack.encode(mutings)) - MUTES_BYTES
    ended = (each for each in sizes if each.until <= now and not (each.active or each.lifted))
    for each in sorted(ended, key=attrgetter("until")):
        excess -= sizes.pop(each) if excess > 0 else 0
    if excess > 0:
        raise CommandError("there are too many mutes; end some, or mute many with one pattern")
    return tuple(each for each in mutings if each in sizes)
