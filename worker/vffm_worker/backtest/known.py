"""Checks a run's pages against the incidents that its user knows of.

A page is *about* an incident if it is of one of the incident's streams, or of that stream's asset,
and was open during the incident or within a margin of it. A page about no incident is false.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from difflib import get_close_matches
from itertools import compress
from pathlib import Path
from typing import NamedTuple, Self

import msgspec
import numpy as np

from vffm_worker.backtest.sensitivities import Page, Trial
from vffm_worker.formats.files.names import folded
from vffm_worker.formats.files.rows import Mask, listing, quote
from vffm_worker.formats.records import rfc3339
from vffm_worker.pipeline.membership import is_verdict, shown_name
from vffm_worker.pipeline.selector import Selector
from vffm_worker.pipeline.streams import Streams

_LEAST_MARGIN, _MARGIN_SAMPLES = 600, 3
"""Seconds, as people note times roughly; and samples, as a page takes a few."""
_OUTSIDE, _UNMATCHED = "outside the data", "matches no stream"

Period = tuple[float, float] | None
"""The data's first and last time, in Unix seconds; None if it has no times."""


class KnownIncident(NamedTuple):
    name: str
    start: datetime
    end: datetime
    patterns: tuple[str, ...] = ()
    """A stream must match them all."""


class Known(NamedTuple):
    incidents: Sequence[KnownIncident]
    """In the order of their starts."""
    path: Path | None = None
    notes: Sequence[str] = ()
    """What was assumed in reading them."""


class Checked(msgspec.Struct):
    name: str
    start: datetime
    end: datetime
    patterns: tuple[str, ...]
    left_out: str | None
    """Why it counts as neither caught nor missed."""


class Catch(msgspec.Struct):
    """What one sensitivity made of the incidents."""

    factor: float
    sensitivity: float
    pages: int
    false_pages: int
    caught: int
    median_delay: float | None
    delays: list[float | None]
    """Seconds from each incident's start to its first page, which may have come before it."""
    already_open: list[int]
    """The places of those that only an earlier one's page covered. They are not in the median."""


class Check(msgspec.Struct):
    margin: float
    """In seconds."""
    incidents: list[Checked]
    counted: int
    levels: list[Catch]
    false_episodes: list[tuple[str, str]]
    """This run's false pages, each as the `stream` and `episode` of its alerts."""
    doubts: list[str]

    @property
    def this_run(self) -> Catch:
        return next(level for level in self.levels if level.factor == 1)


class Names:
    """What each stream answers to, in any letter case: its name, its asset's, and its labels."""

    def __init__(self) -> None:
        self.asset_of: dict[str, str] = {}
        self._streams: dict[str, set[str]] = {}
        self._spellings: dict[str, str] = {}

    @classmethod
    def of(cls, seen: Iterable[str], streams: Streams) -> Self:
        names = cls()
        for name in seen:
            if (slot := streams.slot_of.get(name)) is None:  # It gave way to others.
                names.add(name, name.rpartition("/")[0] or name, ())
            else:
                others = streams.at[slot].asset.name, *streams.labels(slot).values()
                names.add(name, streams.asset_name(slot), others)
        return names

    def add(self, stream: str, asset: str, others: Iterable[str]) -> None:
        self.asset_of[stream] = asset
        for name in (stream, asset, *others):
            self._streams.setdefault(key := folded(name), set()).add(stream)
            self._spellings[key] = name

    def matching(self, patterns: Sequence[str]) -> set[str]:
        return set.intersection(*map(self._matching, patterns))

    def mismatch(self, patterns: Sequence[str]) -> str:
        """Why these patterns match no stream."""
        wrong = next((each for each in patterns if not self._matching(each)), None)
        if wrong is None:
            return f"no stream matches all of {listing(patterns)}"
        close = get_close_matches(folded(wrong), self._spellings, 1)
        hint = f"did you mean {quote(self._spellings[close[0]])}?" if close else ""
        hint = hint or f"there are {listing([*self._spellings.values()], 5)}"
        return f"{quote(wrong)} matches no stream, asset or label ({hint})"

    def _matching(self, pattern: str) -> set[str]:
        selector = Selector(folded(pattern))
        names = selector.names or (n for n in self._streams if selector.matches(n, n, {}))
        return set().union(*(self._streams.get(name, ()) for name in names))


def check(
    known: Known, trials: Sequence[Trial], names: Names, period: Period, interval: float
) -> Check:
    """`interval` is the usual seconds between a stream's samples."""
    margin = float(max(_LEAST_MARGIN, round(_MARGIN_SAMPLES * interval / 60) * 60))
    patterns = {each.patterns for each in known.incidents if each.patterns}
    streams = {each: names.matching(each) for each in patterns}
    checked = [_checked(each, streams, period) for each in known.incidents]
    counted = [None if checked[n].left_out else e for n, e in enumerate(known.incidents)]
    levels, false_episodes = [], []
    for trial in trials:
        concern = {each: _concerning(trial.pages, streams[each], names) for each in patterns}
        catch, true = _catch(trial, counted, concern, margin)
        levels.append(catch)
        if catch.factor == 1:
            wrong = compress(trial.pages, ~true)
            false_episodes = [(shown_name(page.stream), page.episode) for page in wrong]
    unmatched = sorted(each for each in patterns if not streams[each])
    doubts = [f"Left out of the known incidents: {names.mismatch(e)}." for e in unmatched[:5]]
    doubts += _outside(checked, period)
    return Check(
        margin, checked, len(counted) - counted.count(None), levels, false_episodes, doubts
    )


def _checked(
    incident: KnownIncident, streams: Mapping[tuple[str, ...], set[str]], period: Period
) -> Checked:
    name, start, end, patterns = incident
    left_out = None
    if patterns and not streams[patterns]:
        left_out = _UNMATCHED
    elif not period or end.timestamp() < period[0] or start.timestamp() > period[1]:
        left_out = _OUTSIDE
    return Checked(name, start, end, patterns, left_out)


def _concerning(pages: Sequence[Page], streams: set[str], names: Names) -> Mask:
    """An asset pages in place of its streams."""
    assets = {names.asset_of[name] for name in streams}
    paged = (page.stream for page in pages)
    concerned = (shown_name(n) in assets if is_verdict(n) else n in streams for n in paged)
    return np.fromiter(concerned, bool)


def _catch(
    trial: Trial,
    incidents: Sequence[KnownIncident | None],
    concern: Mapping[tuple[str, ...], Mask],
    margin: float,
) -> tuple[Catch, Mask]:
    """Also tells which pages were true. `concern` has those of each pattern's streams."""
    level, pages = trial
    times = np.array([(page.raised, page.ended) for page in pages], float)
    raised, ended = times.reshape(-1, 2).T / 1000
    delays: list[float | None] = [None] * len(incidents)
    true, already_open = np.zeros(len(pages), bool), []
    for place, each in enumerate(incidents):
        if each is None:
            continue
        start, end = each.start.timestamp(), each.end.timestamp()
        about = (raised <= end + margin) & (ended >= start - margin)
        about &= concern.get(each.patterns, True)
        # A page that an earlier incident raised is no early warning of this one.
        own = about & ~(true & (raised < start - margin))
        if about.any():
            delays[place] = round(float(raised[own if own.any() else about].min()) - start, 3)
            already_open += [] if own.any() else [place]
            true |= about
    found = [each for n, each in enumerate(delays) if each is not None and n not in already_open]
    return Catch(
        level.factor,
        level.sensitivity,
        pages=level.critical,
        false_pages=int((~true).sum()),
        caught=len(found) + len(already_open),
        median_delay=float(np.median(found)) if found else None,
        delays=delays,
        already_open=already_open,
    ), true


def _outside(checked: Sequence[Checked], period: Period) -> list[str]:
    if not (count := sum(each.left_out == _OUTSIDE for each in checked)):
        return []
    why = "the data has no times"
    if period:
        first, last = (rfc3339(round(1e6 * each)) for each in period)
        why = f"the data runs from {first} to {last}"
    return [f"Left out {count:,} of {len(checked):,} known incidents, as {why}."]
