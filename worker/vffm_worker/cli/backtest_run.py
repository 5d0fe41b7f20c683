"""Runs a backtest of a file, a query or a topic, and sums it up for the terminal."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from vffm_worker.backtest import Source, Summary, results, run_backtest
from vffm_worker.backtest.forecast_scores import Score
from vffm_worker.backtest.interleave import Batch, interleave
from vffm_worker.backtest.known_file import KnownFile
from vffm_worker.cli import backtest_known, backtest_names, reading
from vffm_worker.cli.compiling import compiling_announced
from vffm_worker.cli.options import counted
from vffm_worker.cli.progress import progress
from vffm_worker.cli.reading import say
from vffm_worker.errors import UsageError
from vffm_worker.formats.files import SampleFile
from vffm_worker.pipeline.amounts import amount
from vffm_worker.settings import Settings
from vffm_worker.settings.events import read_events

if TYPE_CHECKING:
    from vffm_worker.admin.history import Stretch
    from vffm_worker.prometheus.source import Source as Queries


class Told(NamedTuple):
    """What the user knows of the history."""

    incidents: KnownFile | None
    events: Path | None
    dismissed: frozenset[str]

    def of(self, source: Source, file: SampleFile | None, settings: Settings) -> Source:
        events = read_events(self.events, settings.input.timezone) if self.events else []
        return source._replace(
            known=backtest_known.taken(self.incidents, file, settings),
            events=(*source.events, *events),
            dismissed=self.dismissed,
        )


def of_history(
    origin: "Path | Queries",
    given: dict[str, Any],
    settings: Settings,
    out: Path,
    *,
    with_report: bool,
    with_predictions: bool,
    told: Told,
) -> None:
    name, path = origin.name, origin if isinstance(origin, Path) else None
    with (
        compiling_announced(),
        reading.opened(origin, given, settings.input) as file,
        progress("Learning") as show,
    ):
        targets = file.input.target or ("value",)
        target = ", ".join(targets) if len(targets) <= 3 else f"{len(targets)} columns"
        asked = given.get("target", ",".join(settings.input.target or ()))
        swept = backtest_names.swept_targets(asked, file)
        source = Source(name, target, file.notes, path, file.reordered, swept)
        settings = backtest_names.as_spelled(settings, file)
        source = told.of(source, file, settings)
        batches = reading.with_progress(file, show)
        if "asset" in given and settings.input.asset:
            batches = backtest_names.requiring_asset(batches, settings.input.asset)
        summary = run_backtest(
            batches,
            source,
            settings,
            out,
            with_report=with_report,
            with_predictions=with_predictions,
        )
    _sum_up(summary, out, source, file.rows, with_report=with_report)


def of_topic(
    topic: str,
    stretch: "Stretch",
    settings: Settings,
    out: Path,
    *,
    with_report: bool,
    with_predictions: bool,
    told: Told,
) -> None:
    from vffm_worker.admin.history import History
    from vffm_worker.monitoring import logs

    logs.configure("error", as_json=False)
    with (
        compiling_announced(),
        closing(History(settings, topic, stretch)) as history,
        progress("Learning") as show,
    ):

        def batches() -> Iterator[Batch]:
            for batch in interleave(history.partitions()):
                yield batch
                show(history.done)
            if not history.found:
                raise UsageError(f"{topic} holds no committed records in that range")

        source = told.of(Source(topic, events=history.events()), None, settings)
        summary = run_backtest(
            batches(),
            source,
            settings,
            out,
            with_report=with_report,
            with_predictions=with_predictions,
        )
    if history.skipped:
        reading.warn(f"Skipped {counted(history.skipped, 'record')}: tombstones, or filtered out.")
    _sum_up(summary, out, source, history.found, with_report=with_report)


def _sum_up(summary: Summary, out: Path, source: Source, rows: int, *, with_report: bool) -> None:
    paged = ", ".join(f"{asset} ({count:,})" for asset, count in summary.most_paged)
    others = " and others" * (sum(dict(summary.most_paged).values()) < summary.critical)
    say(f"Pages     {_weekly(summary.critical, summary)}{paged and f': {paged}'}{others}")
    say(f"Warnings  {_weekly(summary.episodes - summary.critical, summary)}")
    if summary.incidents:
        say(f"Incidents {_incidents(summary)}")
    span = f", over {_duration(summary.days)}" if summary.days else ""
    say(f"Samples   {summary.samples:,} in {counted(summary.streams, 'stream')}{span}")
    if peers := summary.peers:
        groups = f"{peers.compared:,} of {counted(peers.groups, 'group')} compared"
        say(f"Peers     {groups}; the largest has {counted(peers.largest, 'stream')}")
    say(f"Error     {_error(summary)}")
    if summary.scored:
        say(f"Band      holds {summary.in_band / summary.scored:.1%} of targets")
        say(f"Outliers  {summary.outliers:,} ({summary.outliers / summary.scored:.2%})")
    if summary.forecasts:
        say(f"Forecasts {_forecasts(summary.forecasts, summary.streams)}")
    say(f"Results   {out / results.REPORT if with_report else out}")
    backtest_known.tell(summary.known)
    for doubt in source.doubts(summary):
        reading.warn(doubt)
    if summary.rejects:
        count = counted(sum(each.count for each in summary.rejects), "dead letter")
        reading.warn(f"{count} in {out / results.DEAD_LETTERS}:")
        reading.explain(summary.rejects, source.unit)
        reading.require_most_usable(summary.rejects, rows, source.unit, "so the results mislead")


def _weekly(count: int, summary: Summary) -> str:
    rate = f", {summary.a_week(count)} a week" if summary.days_for_rates else ""
    return f"{count:,}{rate}" if count else "none"


def _incidents(summary: Summary) -> str:
    still_open = f"; {counted(summary.still_open, 'episode')} still open" * bool(summary.still_open)
    return f"{summary.incidents:,}, {summary.critical_incidents:,} with a page{still_open}"


def _error(summary: Summary) -> str:
    if not summary.scored:
        return "not known: no stream has a target after its warm-up"
    parts = [] if summary.mae is None else [f"MAE {amount(summary.mae, digits=4)}"]
    if summary.relative_error is not None:
        median = _of_median(summary.streams)
        parts.append(f"{summary.relative_error:.2f} times that of repeating the last value{median}")
    return ", ".join(parts) or "not compared: no target ever changes"


def _forecasts(score: Score, streams: int) -> str:
    if not score.points:
        return "not scored: none has a later reading at its time"
    simple = {
        "the last value's": score.last_value,
        "yesterday's": score.yesterday,
        "last week's": score.last_week,
    }
    ratios = [f"{ratio:.2f} times {name}" for name, ratio in simple.items() if ratio is not None]
    error = f"error {', '.join(ratios)}{_of_median(streams)}; " if ratios else ""
    share = score.in_band / score.points
    return f"{error}the 90% band holds {share:.1%} of {counted(score.points, 'point')}"


def _of_median(streams: int) -> str:
    return " (the median stream)" if streams > 1 else ""


def _duration(days: float) -> str:
    for unit, in_day in (("days", 1), ("hours", 24), ("minutes", 1440)):
        if days * in_day >= 2:
            return f"{_figure(days * in_day)} {unit}"
    return f"{_figure(days * 86_400)} seconds"


def _figure(value: float, digits: int = 3) -> str:
    return f"{value:,.0f}" if value >= 10 ** (digits - 1) else f"{value:.{digits}g}"
