"""Finds a record that kills the process, as by a crash in native code, a hang or a lack of memory.

A dead worker can tell nothing, so the state topic is told beforehand which records are in hand, and
told again when they no longer are. A restore that finds records in hand knows of a death among
them. That takes round trips, so it is done only for the first batches after a restore: a deadly
record comes again in one of those.

1. After such a death, those records are taken a few at a time, and after the next, one at a time.
2. A parcel holds many input records. If it was in hand alone, its records are rehearsed in the same
   way, outside any transaction.
3. A record that was in hand alone at three deaths in a row is condemned.

A kill from outside falls on whatever is in hand, which is nothing while the worker waits or
commits. It can slow a partition for some seconds, but does not fall on the same record three times.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from math import ceil

import msgspec
from confluent_kafka import KafkaException
from vffm_model import SnapshotError

from vffm_worker.kafka import clients
from vffm_worker.kafka.batching import Source
from vffm_worker.kafka.isolation import ATTEMPTS, Isolation, Origin, log_isolated, origins_in
from vffm_worker.monitoring.logs import log
from vffm_worker.settings import Settings
from vffm_worker.storage import stored
from vffm_worker.storage.stored import Position

KEY = b"intent"

_FORMAT = stored.Format(1, {})
_DECLARED_BATCHES = 10
"""Batches grow after a start. So many cover the largest that the last owner can have had."""
_NARROWING = 64
"""More than after an error, as each step costs a process."""
_REASON = f"a worker died {ATTEMPTS} times while it worked on this record"


class _Hand(msgspec.Struct):
    """Records that are being worked on."""

    ends: list[int]
    """Where they end, in the input and in the repartition topic."""
    count: int
    alone: Origin | None
    rehearsed: list[Origin]
    """If that is a parcel: the input records in it that are being rehearsed."""

    @property
    def culprit(self) -> Origin | None:
        if self.rehearsed:
            return self.rehearsed[0] if len(self.rehearsed) == 1 else None
        return self.alone


class _Note(msgspec.Struct):
    topic_ids: tuple[str, str]
    in_hand: _Hand | None = None
    at_death: _Hand | None = None
    deaths: int = 0
    """In a row, with the same culprit."""
    condemned: list[Origin] = []
    survived_rehearsal: bool = False


class Intents:
    """Of one task."""

    def __init__(
        self,
        data: bytes | None,
        position: Position,
        sources: Sequence[Source],
        isolation: Isolation,
    ) -> None:
        """Takes up the last owner's note, and tells `isolation` what follows from it."""
        self.number, self._sources = isolation.number, sources
        self._batches_left = [_DECLARED_BATCHES] * 2
        self._note = _Note((position.topic_id, position.forwarded_topic_id))
        with suppress(SnapshotError):
            found = stored.read(data or b"", _Note, _FORMAT)
            if found.topic_ids == self._note.topic_ids:
                self._note = found
        if hand := self._note.in_hand:
            self._count_death(hand)
        self._drop_if_passed()
        if hand := self._note.at_death:
            condemned = dict.fromkeys(self._note.condemned, _REASON)
            isolation.suspect(hand.ends, ceil(hand.count / _NARROWING), condemned)

    @property
    def are_due(self) -> bool:
        """Whether the sources' batches must be declared."""
        pairs = zip(self._sources, self._batches_left, strict=True)
        return any(source.batch and left for source, left in pairs)

    @property
    def need_rehearsal(self) -> bool:
        note = self._note
        parcel = note.at_death and note.at_death.alone
        if not parcel or not parcel.forwarded or parcel in note.condemned:
            return False
        return not note.survived_rehearsal and origins_in(self.number, self._sources) == [parcel]

    def note_rehearsal(self) -> None:
        """Call it beforehand: a death in the rehearsal undoes it."""
        self._note.survived_rehearsal = True

    def rehearsal(self, origins: list[Origin]) -> Iterator[list[Origin]]:
        """A parcel's input records in order, in the groups that are to be declared together."""
        note = self._note
        left = [each for each in origins if each not in note.condemned]
        suspects = note.at_death.rehearsed if note.at_death else []
        if found := [index for index, each in enumerate(left) if each in suspects]:
            start, stop = found[0], found[-1] + 1
        else:
            start, stop = 0, len(left)
        step = max(ceil((stop - start) / _NARROWING), 1)
        middle = (left[at : min(at + step, stop)] for at in range(start, stop, step))
        yield from filter(None, (left[:start], *middle, left[stop:]))

    def declaration(self, rehearsed: list[Origin]) -> bytes:
        count = sum(len(source.batch) for source in self._sources)
        alone = origins_in(self.number, self._sources)[0] if count == 1 else None
        hand = _Hand([source.offset for source in self._sources], count, alone, rehearsed)
        return stored.write(msgspec.structs.replace(self._note, in_hand=hand), _FORMAT)

    def retraction(self) -> bytes | None:
        """What is known of earlier deaths stays, as the partition may move before it is used."""
        return stored.write(self._note, _FORMAT) if self._note.at_death else None

    def note_commit(self) -> None:
        """Call it while the sources still have their batches."""
        if not self._note.at_death:
            pairs = zip(self._sources, self._batches_left, strict=True)
            self._batches_left = [max(left - bool(source.batch), 0) for source, left in pairs]
        self._drop_if_passed()

    def _count_death(self, hand: _Hand) -> None:
        note, culprit = self._note, hand.culprit
        again = culprit and note.at_death and note.at_death.culprit == culprit
        note.deaths = note.deaths + 1 if again else 1
        note.in_hand, note.at_death, note.survived_rehearsal = None, hand, False
        where = {"partition": self.number, "records": hand.count, "before": hand.ends}
        message = "the last owner died at work on these records; they are taken a few at a time"
        log(logging.WARNING, "died_at_work", message, **where)
        if culprit and note.deaths >= ATTEMPTS and culprit not in note.condemned:
            note.condemned.append(culprit)
            log_isolated(culprit, _REASON)

    def _drop_if_passed(self) -> None:
        hand = self._note.at_death
        if hand and all(s.offset >= end for s, end in zip(self._sources, hand.ends, strict=True)):
            self._note = _Note(self._note.topic_ids)


class IntentWriter:
    """Writes outside the transaction, which a death would undo.

    A note that cannot be written is no reason to stop: at worst, it takes one more death.
    """

    def __init__(self, settings: Settings) -> None:
        self._topic = settings.topics.state
        self._producer = clients.prompt_producer(settings)
        # Left to itself, librdkafka looks for a new topic's leader only after a second.
        with suppress(KafkaException):
            self._producer.list_topics(self._topic, 1)

    @contextmanager
    def declared(self, due: Sequence[Intents]) -> Iterator[None]:
        self.declare(due, [])
        try:
            yield
        finally:
            self._write([(each.number, each.retraction()) for each in due])

    def declare(self, due: Sequence[Intents], rehearsed: list[Origin]) -> None:
        self._write([(each.number, each.declaration(rehearsed)) for each in due])

    def _write(self, notes: list[tuple[int, bytes | None]]) -> None:
        with suppress(KafkaException, BufferError):
            for number, value in notes:
                self._producer.produce(self._topic, value, KEY, number)
            if notes:
                self._producer.flush(1)
