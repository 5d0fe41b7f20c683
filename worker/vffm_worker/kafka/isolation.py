"""Finds the record that a partition's transactions keep failing on, so that the rest can go on.

Only two failures count: an unexpected error, and work that outlasts the transaction by itself. An
outage of a broker or of the registry is neither. For the death of the process, see `intents.py`.

1. After a failure, the partition commits alone, an eighth of the failed records at a time. After an
   error it also learns them one input record at a time, so the next error names its record.
2. A record that has failed alone, or was named, three times is condemned: it becomes a dead letter.
3. Once the records of the last failure are all committed, the partition goes back to full batches.
"""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from vffm_worker.errors import RunError
from vffm_worker.kafka.batching import Source
from vffm_worker.monitoring.logs import log

ATTEMPTS = 3
_NARROWING = 8
_MOST_IN_A_ROW = 100
"""If so many records fail with no good one between them, the fault is not in the records."""


class Origin(NamedTuple):
    """A record's place in the input or, if `forwarded`, in the repartition topic."""

    partition: int
    offset: int
    forwarded: bool = False


class Failure(NamedTuple):
    reason: str
    raised: bool
    """If not, the work took too long."""
    culprit: Origin | None = None


class _Search(NamedTuple):
    most: int
    """Records at a time."""
    ends: list[int]
    """Where the suspects end, in the input and in the repartition topic."""

    def is_passed(self, sources: Sequence[Source]) -> bool:
        return all(s.offset >= end for s, end in zip(sources, self.ends, strict=True))


@dataclass(slots=True)
class Isolation:
    """Of one partition. It outlives the partition's tasks, each of which ends at a failure."""

    number: int
    condemned: dict[Origin, str] = field(default_factory=dict)
    """With the reason for each."""
    record_by_record: bool = False
    _searches: dict[Literal["failure", "death"], _Search] = field(default_factory=dict)
    """Apart, so that the small steps of one are not taken through all the other's suspects."""
    _failures: Counter[Origin] = field(default_factory=Counter)
    _in_a_row: int = 0

    @property
    def active(self) -> bool:
        return bool(self._searches)

    @property
    def _finest(self) -> _Search:
        return min(self._searches.values(), default=_Search(0, []))

    def narrow(self, sources: Sequence[Source]) -> None:
        """Cut the chosen batches down to the next few suspects."""
        room, ends = self._finest
        for source, end in zip(sources, ends, strict=False):
            # Suspects are never held for the group, which cannot catch up until they are through.
            chosen = [] if source.rests_until else source.batch or source.waiting
            source.batch = [each for each in chosen[:room] if (each.offset() or 0) < end]
            room -= len(source.batch)

    def blocked(self, sources: Sequence[Source]) -> list[Source]:
        """Those whose next records must wait until all suspects are committed."""
        pairs = zip(sources, self._finest.ends, strict=False)
        return [s for s, end in pairs if s.waiting and (s.waiting[0].offset() or 0) >= end]

    def suspect(self, ends: list[int], most: int, condemned: dict[Origin, str]) -> None:
        """Take the records before `ends` at `most` at a time, for what another process found."""
        self._searches["death"] = _Search(most, ends)
        self.condemned |= condemned

    def note_failure(self, sources: Sequence[Source], failure: Failure) -> None:
        """Raises RunError if no record can be to blame."""
        records = origins_in(self.number, sources)
        if self.condemned.keys() >= set(records) or self._in_a_row >= _MOST_IN_A_ROW:
            raise RunError(
                f"partition {self.number} keeps failing, whatever its records: {failure.reason}; "
                "please report this with the log"
            )
        self.record_by_record = failure.raised
        culprit = failure.culprit or (records[0] if len(records) == 1 else None)
        most = len(records) if culprit else max(len(records) // _NARROWING, 1)
        self._searches["failure"] = _Search(most, [source.offset for source in sources])
        if culprit:
            self._failures[culprit] += 1
            if self._failures[culprit] >= ATTEMPTS:
                self.condemned[culprit] = failure.reason
                self._in_a_row += 1
                log_isolated(culprit, failure.reason)

    def note_success(self, sources: Sequence[Source], *, learned: bool) -> None:
        if learned:
            self._in_a_row = 0
        self.drop_if_passed(sources)

    def drop_if_passed(self, sources: Sequence[Source]) -> None:
        """Call it while the sources have no batch, so that their offsets are committed ones."""
        self._searches = {why: s for why, s in self._searches.items() if not s.is_passed(sources)}
        if "failure" not in self._searches:
            self.record_by_record = False
            self._failures.clear()
        if not self.active:
            self.condemned.clear()


def origins_in(number: int, sources: Sequence[Source]) -> list[Origin]:
    """Of the records in a partition's batches."""
    return [
        Origin(number, record.offset() or 0, forwarded)
        for source, forwarded in zip(sources, (False, True), strict=True)
        for record in source.batch
    ]


def log_isolated(culprit: Origin, reason: str) -> None:
    message = f"a record failed {ATTEMPTS} times, and becomes a dead letter"
    log(logging.ERROR, "record_isolated", message, **culprit._asdict(), reason=reason)
