"""What the group's offsets say: the lag, whether all are caught up, and the clock for silence.

Time counts for silence only once the group has processed all that had been sent by then.
"""

from dataclasses import dataclass

from vffm_worker.kafka.batching import Source
from vffm_worker.kafka.offsets import Place

Offsets = dict[Place, int]

_LONGEST_STEP = 2.0
"""The most that one step of the clock may count: a longer wait was a backlog or an outage."""


@dataclass(frozen=True, slots=True)
class Answers:
    asked_at: float
    group: Offsets
    """Zero where the group has none."""
    ends: Offsets
    readable: Offsets
    """The input's ends, short of whatever waits behind a producer's open transaction."""


@dataclass(frozen=True, slots=True)
class Findings:
    lag: Offsets
    listened: float
    expired: list[Place]
    """Ours, and to be committed again. Kafka expires idle offsets in the repartition topic even
    while the group lives, and other workers would take that for a backlog."""


class Progress:
    def __init__(self, now: float) -> None:
        self._goal: Offsets = {}
        self._goal_at = now
        self._last_ends: Offsets = {}
        self._calm_rounds = 0

    @property
    def caught_up(self) -> bool:
        """The group has forwarded its input, and in the round after that, ours has all arrived."""
        return self._calm_rounds >= 2

    def note(self, answers: Answers, here: dict[Place, Source]) -> Findings:
        group = answers.group
        committed = group | {place: max(s.committed, group[place]) for place, s in here.items()}
        self._note_calm(answers, committed, here)
        return Findings(
            lag={place: max(end - committed[place], 0) for place, end in answers.ends.items()},
            listened=self._listened(answers, committed),
            expired=[place for place, s in here.items() if s.committed > 0 and not group[place]],
        )

    def _listened(self, answers: Answers, committed: Offsets) -> float:
        ends = answers.ends
        if any(committed[place] < min(end, ends[place]) for place, end in self._goal.items()):
            return 0.0
        since, self._goal, self._goal_at = self._goal_at, ends, answers.asked_at
        return min(answers.asked_at - since, _LONGEST_STEP)

    def _note_calm(self, answers: Answers, committed: Offsets, here: dict[Place, Source]) -> None:
        fetched = {place: source.fetched for place, source in here.items()}
        reached = fetched | {place: committed[place] for place in answers.readable}
        last, self._last_ends = self._last_ends, answers.ends | answers.readable
        calm = last and all(offset >= last[place] for place, offset in reached.items())
        self._calm_rounds = self._calm_rounds + 1 if calm else 0
