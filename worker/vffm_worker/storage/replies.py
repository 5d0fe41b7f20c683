"""What became of the commands in a partition's queue, which is its part of the repartition topic.

The record commits with the commands' changes. It tells each sender how its command went, and tells
a worker which commands were carried out while none ran.
"""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from vffm_worker.pipeline import Outcome, Partition
from vffm_worker.pipeline.commands import Command, CommandError, Import, Selector
from vffm_worker.pipeline.membership import shown_name
from vffm_worker.pipeline.mutes import Muting

_SENDERS_KEPT = 100
_REASON_LENGTH = 300


class Queued(NamedTuple):
    offset: int
    sender: bytes | None
    """The record's key, which is the same for all that one run of `vffm` sends."""
    command: Command


class Announced(NamedTuple):
    partition: int
    offset: int
    muting: Muting | str
    """Or why the record is not an event."""


class Reply(msgspec.Struct, array_like=True):
    """To all the commands of one sender."""

    obeyed: int = 0
    streams: int = 0
    refused: int = 0
    reason: str = ""
    """Of the first refusal."""


class Replies(msgspec.Struct):
    topic_id: str = ""
    next_offset: int = 0
    """No command before this offset of that topic is carried out again."""
    by_sender: dict[bytes, Reply] = {}
    """Oldest first."""
    events_id: str = ""
    events_read: dict[int, int] = {}
    """For each partition of that topic of events, the next offset to take up."""


class CommandQueue:
    """Carries out each queued command once."""

    def __init__(self, replies: Replies) -> None:
        self.replies = replies
        self.unwritten = False

    def next_offset(self, topic_id: str) -> int:
        return self.replies.next_offset if topic_id == self.replies.topic_id else 0

    def obey(
        self, queued: Queued, topic_id: str, partition: Partition, outcome: Outcome, now: float
    ) -> int | None:
        """How many streams it concerned, or None if it was done before. Raises CommandError."""
        if queued.offset < self.next_offset(topic_id):
            return None
        replies, self.unwritten = self.replies, True
        replies.topic_id, replies.next_offset = topic_id, queued.offset + 1
        reply = replies.by_sender.setdefault(queued.sender or b"", Reply())
        if len(replies.by_sender) > _SENDERS_KEPT:
            del replies.by_sender[next(iter(replies.by_sender))]
        partition.catch_up_on(_selector_of(queued.command), outcome, now)
        try:
            streams = queued.command.apply(partition, outcome, now)
        except CommandError as error:
            reply.refused += 1
            reply.reason = reply.reason or str(error)[:_REASON_LENGTH]
            raise
        reply.obeyed += 1
        reply.streams += streams
        return streams

    def unheard(self, events: Iterable[Announced], topic_id: str) -> list[Announced]:
        """Those that the partition has not taken up, which it must now do."""
        replies = self.replies
        if topic_id != replies.events_id:
            replies.events_id, replies.events_read = topic_id, {}
        new = [each for each in events if each.offset >= replies.events_read.get(each.partition, 0)]
        replies.events_read |= {each.partition: each.offset + 1 for each in new}
        self.unwritten |= bool(new)
        return new


def _selector_of(command: Command) -> Selector:
    if isinstance(command, Import):
        return Selector.exactly(shown_name(command.snapshot.stream.name))
    return command.selector
