"""Holds the records that have been fetched, and chooses which go into the next transaction.

A batch is sized to take a small part of the transaction's timeout, whatever its records cost.

Records with no key scatter a stream over all partitions, and a backlog of them reaches the stream's
home out of order. So while the group is behind, they are held back, to be sorted together.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from math import ceil, inf
from time import monotonic
from typing import Protocol

from confluent_kafka import Message

from vffm_worker.kafka.forwarding import SCATTERED, SUMMARIES

_SECONDS = 1.0
"""Long beside a transaction's round trips, which take 0.2 s with brokers 20 ms away."""
_FIRST_BYTES, _MOST_BYTES = 2**20, 16 * 2**20
_HELD_BATCHES = 2
_LONGEST_HOLD = 60.0
"""Seconds. Enough for another worker's partitions to be taken over and restored."""


@dataclass(slots=True, eq=False)
class Source:
    """What has been read from one partition of one topic, and is not yet committed."""

    fetched: int
    """The next offset to fetch; transaction markers move it too."""
    committed: int = -1
    """Nothing at first, so that the group is told the restored offset."""
    waiting: list[Message] = field(default_factory=list)
    size: int = 0
    """The bytes that are waiting."""
    batch: list[Message] = field(default_factory=list)
    """The first of the waiting records, which the next transaction takes."""
    rests_until: float | None = None
    """Until then, it is neither read nor chosen, so that the others can go on without it."""

    @property
    def offset(self) -> int:
        """What to commit with the batch."""
        if len(self.batch) < len(self.waiting):
            return self.waiting[len(self.batch)].offset() or 0
        return self.fetched

    def add(self, records: list[Message]) -> None:
        self.waiting += records
        self.size += sum(map(len, records))
        self.fetched = (records[-1].offset() or 0) + 1

    def choose_batch(self, share: float) -> None:
        self.batch = self.waiting[: ceil(share * len(self.waiting))]

    def mark_committed(self) -> None:
        self.committed = self.offset
        self.waiting, self.batch = self.waiting[len(self.batch) :], []
        self.size = sum(map(len, self.waiting))


class Task(Protocol):
    samples: Source
    forwarded: Source


class Batcher:
    def __init__(self) -> None:
        self._budget = float(_FIRST_BYTES)
        self._chosen = 0.0
        self._release_at = inf

    def choose(self, tasks: Collection[Task], *, caught_up: bool) -> None:
        self._chosen = _take([task.samples for task in tasks], self._budget)
        forwarded, room = [task.forwarded for task in tasks], _HELD_BATCHES * self._budget
        scattered = list(filter(_is_scattered, forwarded))
        if caught_up or not scattered:
            self._release_at = inf
        else:
            self._release_at = min(self._release_at, monotonic() + _LONGEST_HOLD)
            if monotonic() < self._release_at and sum(s.size for s in scattered) < room:
                for source in scattered:
                    source.choose_batch(0)
                    forwarded.remove(source)
        self._chosen += _take(forwarded, 2 * room if scattered else self._budget)

    def note_success(self, processor_seconds: float) -> None:
        """Not wall time: a slow broker is no reason for smaller batches."""
        if self._chosen >= self._budget or processor_seconds > _SECONDS:
            fitting = self._chosen * _SECONDS / max(processor_seconds, 1e-3)
            self._budget = max(min(fitting, 2 * self._budget, _MOST_BYTES), 1)

    def note_failure(self) -> None:
        """In case the batch outlasted the transaction's timeout."""
        self._budget = max(self._budget / 4, 1)


def has_enough(tasks: Collection[Task]) -> bool:
    """Whether reading more would only fill memory. Never for records that are merely held."""
    forwarded = sum(task.forwarded.size for task in tasks if not task.forwarded.rests_until)
    return forwarded > 2 * _HELD_BATCHES * _MOST_BYTES or any(
        task.samples.waiting and not task.samples.rests_until for task in tasks
    )


def is_overfull(tasks: Collection[Task]) -> bool:
    """Whether even the one record that each poll brings must not be kept."""
    return sum(task.samples.size + task.forwarded.size for task in tasks) > 16 * _MOST_BYTES


def _is_scattered(source: Source) -> bool:
    """Summaries come between any samples, and must not release those behind them."""
    keys = (key for key in map(Message.key, source.waiting) if key != SUMMARIES)
    return next(keys, None) == SCATTERED


def _take(sources: list[Source], budget: float) -> float:
    """The same share of each source's records. Returns about how many bytes that is."""
    sources = [source for source in sources if not source.rests_until]
    size = sum(source.size for source in sources)
    for source in sources:
        source.choose_batch(budget / size if size > budget else 1)
    return min(size, budget)
