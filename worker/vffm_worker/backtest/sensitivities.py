"""What other sensitivities would have raised.

The bank runs a spare episode machine at each of some multiples of every stream's own sensitivity,
over the same evidence. This counts their episodes, and says how to get each result.
"""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple

import msgspec
from vffm_model import AlertRule, Event

from vffm_worker.backtest.spans import Spans, milliseconds
from vffm_worker.formats.records import Kind
from vffm_worker.formats.samples import NO_TIME
from vffm_worker.pipeline import Outcome
from vffm_worker.pipeline.membership import is_verdict, stream_of
from vffm_worker.pipeline.streams import Streams
from vffm_worker.settings.alerts import AlertSettings

FACTORS = (0.1, 0.2, 0.35, 0.5, 0.7, 1.5, 2.0, 3.0)
_WITHOUT_TRIALS = "silent", "peer"
"""Kinds that the bank does not find, so every level gets this run's."""


class Level(msgspec.Struct):
    factor: float
    sensitivity: float
    """The value of `alerts.sensitivity` that gives these counts."""
    overrides: list[tuple[int, str, float]]
    """The number, selector and new value of each override that has a sensitivity of its own."""
    episodes: int = 0
    critical: int = 0


class Page(msgspec.Struct, gc=False):
    """A critical episode. Its times are in Unix milliseconds, or None for input that has none."""

    stream: str
    """The name under which it is kept."""
    raised: float | None
    ended: float | None = inf
    episode: str = ""
    """Only those of this run have an id."""


class Trial(NamedTuple):
    level: Level
    pages: list[Page]


class _Count:
    """Counts an episode when it first fires, and keeps it as a page when it first is critical."""

    def __init__(self, level: Level) -> None:
        self.level, self.episodes = level, 0
        self.pages: list[Page] = []
        self._open: dict[tuple[str, Kind], Page | None] = {}

    def add(self, stream: str, event: Event, time: float | None, *, critical: bool) -> None:
        # An asset has one episode, whatever kinds the model gives it.
        kind: Kind = "asset" if is_verdict(stream) else event.kind
        was = stream, kind if kind == "asset" else event.was or kind
        is_new, page = was not in self._open, self._open.pop(was, None)
        if event.state == "firing":
            self.episodes += is_new
            if critical and not page:
                self.pages.append(page := Page(stream, time))
            ending, self._open[stream, kind] = self._open.get((stream, kind)), page
        else:
            ending = page
        if ending:
            ending.ended = time


class Trials:
    def __init__(self, settings: AlertSettings) -> None:
        levels = (_level(settings, factor) for factor in FACTORS)
        self._trials = [_Count(level) for level in levels if _is_allowed(level)]
        self._this_run = _Count(_level(settings, 1.0))
        self._withdrawn: dict[str, float] = {}

    @property
    def factors(self) -> tuple[float, ...]:
        return tuple(trial.level.factor for trial in self._trials)

    def add(self, outcome: Outcome, streams: Streams) -> None:
        for number, name, time, event in _events(outcome):
            severity = event.severity
            if (slot := streams.slot_of.get(name)) is not None:
                kind: Kind = "asset" if is_verdict(name) else event.kind
                severity = streams.severity(slot, kind, severity)
            when = None if time == NO_TIME else time / 1000
            self._trials[number].add(name, event, when, critical=severity == "critical")
        for alert in outcome.alerts:
            if alert.resolution == "withdrawn" and (when := milliseconds(alert.timestamp)):
                self._withdrawn[stream_of(alert)] = when

    def results(self, spans: Spans) -> list[Trial]:
        """By sensitivity. This run's episodes are `spans`, which the summary counts too."""
        shared = {key: each for key, each in spans.items() if each.first_kind in _WITHOUT_TRIALS}
        trials = []
        for count in sorted((self._this_run, *self._trials), key=lambda each: each.level.factor):
            real = spans if count is self._this_run else shared
            pages = [*map(self._closed, count.pages)] + [
                Page(stream, each.paged, each.times[1], episode)
                for (stream, episode), each in real.items()
                if each.critical
            ]
            counts = {"episodes": count.episodes + len(real), "critical": len(pages)}
            trials.append(Trial(msgspec.structs.replace(count.level, **counts), pages))
        return trials

    def _closed(self, page: Page) -> Page:
        """A spare machine is not told when its stream has stopped for good."""
        withdrawn = self._withdrawn.get(page.stream, -inf)
        is_stale = page.ended == inf and withdrawn >= (page.raised or inf)
        return Page(page.stream, page.raised, withdrawn) if is_stale else page


def _events(outcome: Outcome) -> Iterator[tuple[int, str, int, Event]]:
    """Of streams and of verdicts, each with its trial's number, its stream's name and its time."""
    runs = [(run.samples, run.steps.trials) for run in outcome.predicted]
    for samples, trials in [*runs, *((run.samples, run.trials) for run in outcome.judged)]:
        for number, events in enumerate(trials):
            for event in events:
                yield number, samples.streams[event.row], samples.times.item(event.row), event


def _level(settings: AlertSettings, factor: float) -> Level:
    def scaled(sensitivity: float) -> float:
        return float(f"{sensitivity * factor:.12g}")  # 0.7 × 3 would be 2.0999999999999996

    overrides = [
        (number, str(each.selector), scaled(each.sensitivity))
        for number, each in enumerate(settings.overrides, 1)
        if each.sensitivity is not None
    ]
    return Level(factor, scaled(AlertRule(**settings.changes).sensitivity), overrides)


def _is_allowed(level: Level) -> bool:
    try:
        for sensitivity in (level.sensitivity, *(value for *_, value in level.overrides)):
            AlertRule(sensitivity=sensitivity)
    except ValueError:
        return False
    return True
