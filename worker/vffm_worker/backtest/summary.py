"""Running totals of a backtest. They take memory for each stream and episode, not each sample."""

from collections import Counter
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from vffm_worker.backtest.forecast_scores import Score
from vffm_worker.backtest.known import Check, Period
from vffm_worker.backtest.peer_groups import PeerCount
from vffm_worker.backtest.points import Points, errors, median_of_known, points_of, ranks, ratios
from vffm_worker.backtest.spans import Spans
from vffm_worker.formats.rejects import Reject
from vffm_worker.formats.samples import NO_TIME, Floats, Ints
from vffm_worker.pipeline import Outcome

_MOST_NAMED = 3
_DAY = 86_400_000_000
_COUNTS = ("samples", "scored", "outliers", "in_band")
_TOTALS = np.dtype(
    [(name, np.int64) for name in _COUNTS]
    + [(name, np.float64) for name in ("error", "naive_error")]
)


class RejectCount(msgspec.Struct):
    reason: str
    count: int
    offset: int
    """With `detail`, the first of them."""
    detail: str


class RejectTally:
    def __init__(self) -> None:
        self.by_reason: dict[str, RejectCount] = {}

    def add(self, rejects: list[Reject]) -> None:
        for each in rejects:
            first = RejectCount(each.reason.value, 0, each.offset, each.detail)
            self.by_reason.setdefault(each.reason, first).count += 1


class Summary(msgspec.Struct):
    samples: int
    streams: int
    scored: int
    """Samples that had a target, a prediction, and an earlier label to compare with."""
    days: float | None
    days_for_rates: float | None
    """None for less than a day, which would say nothing about a week."""
    mae: float | None
    """Only for a single stream, as streams differ in their units."""
    relative_error: float | None
    """MAE over that of repeating the last label that was known; the median of the streams."""
    in_band: int
    outliers: int
    episodes: int
    critical: int
    """The episodes that were so at some point, each of which is a page."""
    most_paged: list[tuple[str, int]]
    """The few assets with the most pages, and their counts."""
    still_open: int
    """Episodes that had not ended when the input did."""
    incidents: int
    critical_incidents: int
    out_of_order: int
    """Samples whose time repeats or precedes their stream's previous one."""
    rejects: list[RejectCount]
    forecasts: Score | None
    """None unless `forecast.horizons` is set."""
    peers: PeerCount | None
    """None unless `peers.by` is set."""
    known: Check | None
    """None unless known incidents were given."""

    def a_week(self, count: int) -> str | None:
        """A rate as it is written everywhere, so that no two places round it differently."""
        if not self.days_for_rates:
            return None
        rate = 7 * count / self.days_for_rates
        if rate >= 10:
            return f"{rate:,.0f}"
        return np.format_float_positional(rate, 2, fractional=False, trim="-")


class Tally:
    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self.totals: NDArray[Any] = np.zeros(0, _TOTALS)
        """By stream number."""
        self.spans = Spans()
        self.compared: set[int] = set()
        """The groups of peers that have had a round."""
        self._rejects = RejectTally()
        self._out_of_order = 0
        self._days: dict[int, tuple[int, int]] = {}
        """The first and last time on each date."""

    def add(self, outcome: Outcome) -> Points:
        """Count an outcome, and return its predictions as points."""
        self.spans.add(outcome.alerts)
        self.compared.update(*(np.unique(each["group"]).tolist() for each in outcome.compared))
        self._rejects.add(outcome.rejects)
        self._out_of_order += sum(int(run.steps.out_of_order.sum()) for run in outcome.predicted)
        points = points_of(outcome.predicted, self.numbers)
        if new := len(self.numbers) - len(self.totals):
            self.totals = np.append(self.totals, np.zeros(new, _TOTALS))
        order = np.argsort(points["stream"], kind="stable")
        streams = points["stream"][order]
        points["index"][order] = self.totals["samples"][streams] + ranks(streams)
        np.add.at(self.totals["samples"], streams, 1)
        self._score(points)
        self._note_days(points["time"])
        return points

    def relative_errors(self) -> Floats:
        return ratios(self.totals["error"], self.totals["naive_error"])

    def coverage(self) -> tuple[Period, float]:
        """The data's period, and the mean seconds between the samples of its longest stream."""
        days, steps = self._days.values(), max(int(self.totals["samples"].max()) - 1, 1)
        period = (min(days)[0] / 1e6, max(days)[1] / 1e6) if days else None
        return period, 86_400 * (self._span() or 0) / steps

    def summary(self, forecasts: Score | None, peers: PeerCount | None) -> Summary:
        counts = {name: int(self.totals[name].sum()) for name in _COUNTS}
        days = self._span()
        alone = len(self.numbers) == 1 and counts["scored"]
        spans, incidents = self.spans, self.spans.incidents()
        pages = Counter(sorted(each.asset for each in spans.values() if each.critical))
        return Summary(
            **counts,
            streams=len(self.numbers),
            days=days,
            days_for_rates=days if days and days >= 1 else None,
            mae=float(self.totals["error"][0]) / counts["scored"] if alone else None,
            relative_error=median_of_known(self.relative_errors()),
            episodes=len(spans),
            critical=pages.total(),
            most_paged=pages.most_common(_MOST_NAMED),
            still_open=sum(each.is_open for each in spans.values()),
            incidents=len(set(incidents.values())),
            critical_incidents=len({incidents[key] for key in spans if spans[key].critical}),
            out_of_order=self._out_of_order,
            rejects=list(self._rejects.by_reason.values()),
            forecasts=forecasts,
            peers=peers,
            known=None,
        )

    def _score(self, points: Points) -> None:
        error, naive_error = errors(points)
        scored = ~np.isnan(error)
        streams, targets = points["stream"][scored], points["target"]
        for name, values in {
            "scored": scored,
            "outliers": points["outlier"],
            "in_band": (points["lower"] <= targets) & (targets <= points["upper"]),
            "error": error,
            "naive_error": naive_error,
        }.items():
            with np.errstate(over="ignore"):
                np.add.at(self.totals[name], streams, values[scored].astype(_TOTALS[name]))

    def _note_days(self, times: Ints) -> None:
        times = np.sort(times[times != NO_TIME])
        days, starts, counts = np.unique(times // _DAY, return_index=True, return_counts=True)
        firsts, lasts = times[starts].tolist(), times[starts + counts - 1].tolist()
        for day, first, last in zip(days.tolist(), firsts, lasts, strict=True):
            known = self._days.get(day, (first, last))
            self._days[day] = min(first, known[0]), max(last, known[1])

    def _span(self) -> float | None:
        """Days of data. A long gap, as a wrong clock leaves, would make alerts seem rarer."""
        if not self._days:
            return None
        firsts, lasts = np.array(sorted(self._days.values())).T / _DAY
        gaps = firsts[1:] - lasts[:-1]
        longest = 7 if len(gaps) < 5 else max(7, 10 * np.median(gaps))
        return float((lasts - firsts).sum() + gaps[gaps <= longest].sum()) or None
