"""Feeds batches to the pipeline, and writes what comes out."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from operator import attrgetter
from pathlib import Path
from typing import BinaryIO

import numpy as np
from msgspec.structs import replace

from vffm_worker.backtest import peer_groups, results
from vffm_worker.backtest.alert_file import AlertFile
from vffm_worker.backtest.clocks import Clocks
from vffm_worker.backtest.forecast_scores import ForecastScores
from vffm_worker.backtest.known import Names, check
from vffm_worker.backtest.marks import marks_of
from vffm_worker.backtest.peer_rounds import PeerRounds
from vffm_worker.backtest.readings import Readings
from vffm_worker.backtest.report import Report
from vffm_worker.backtest.rounds import Rounds
from vffm_worker.backtest.sensitivities import Trials
from vffm_worker.backtest.source import Source
from vffm_worker.backtest.summary import Summary, Tally
from vffm_worker.errors import UsageError
from vffm_worker.formats import limits
from vffm_worker.formats.records import encode
from vffm_worker.formats.rejects import Reject
from vffm_worker.formats.samples import Samples
from vffm_worker.groups import MOST_MEMBERS
from vffm_worker.pipeline import Outcome, Partition, peers
from vffm_worker.pipeline.doubts import doubts
from vffm_worker.pipeline.forecasts import forecasts_of
from vffm_worker.pipeline.mutes import with_planned
from vffm_worker.pipeline.streams import Streams
from vffm_worker.settings import Settings

_SCRATCH = "points", "stream-alerts", "asset-alerts"
_LEFT_OUT = (
    f"some values would be left out, as an asset has over {limits.FEATURES} columns at a time or "
    "the models pass limits.streams or limits.memory_mb; choose fewer targets and features, "
    "divide the assets with more names in stream, or raise those limits"
)


def run_backtest(
    batches: Iterable[tuple[Samples, list[Reject]]],
    source: Source,
    settings: Settings,
    out: Path,
    *,
    with_report: bool = True,
    with_predictions: bool = True,
) -> Summary:
    """Write predictions, alerts, dead letters and the report in `out`, or nothing if this fails."""
    trials = Trials(settings.alerts)
    factors = trials.factors if with_report or source.known else ()
    named = tuple(each for each in settings.policy.named if each not in source.swept)
    planned = (*settings.policy.planned, *with_planned((), source.events))
    policy = replace(settings.policy, named=named, planned=planned)
    partition = Partition(policy, file_clock=True, trials=factors)
    partition.streams.no_faults = source.dismissed
    partition.capacity = settings.limits.shared_among(1)
    tally = Tally()
    offsets = []
    with results.staged(out, source.path) as stage, ExitStack() as files:

        def opened(name: str) -> BinaryIO:
            return files.enter_context((stage / name).open("w+b"))

        predictions, alerts, dead_letters, spill, *parts = map(
            opened, (results.PREDICTIONS, results.ALERTS, results.DEAD_LETTERS, *_SCRATCH)
        )
        alert_file, horizons = AlertFile(*parts), settings.forecast.horizons
        forecasts, scores, clocks = None, None, Clocks()
        if horizons:
            forecasts = opened(results.FORECASTS)
            readings = Readings(opened("readings"), opened("sorted-readings"))
            scores = ForecastScores(horizons, clocks, readings, opened("forecasts"))
        looks_ahead = bool(horizons or (with_report and settings.alerts.limits))
        peer_rounds = PeerRounds(opened("rounds"), opened("sorted-rounds"))
        report = Report(partition, tally, trials, spill, peer_rounds) if with_report else None
        for outcome in _outcomes(batches, partition):
            for predicted in outcome.predicted if with_predictions else ():
                predictions.write(results.json_lines(predicted.encode()))
                if source.reordered:
                    offsets.append(predicted.samples.offsets)
            for predicted in outcome.predicted:
                if forecasts and (made := forecasts_of(predicted, horizons)):
                    forecasts.write(results.json_lines(map(encode, made)))
            alert_file.add(outcome.alerts)
            dead_letters.write(results.json_lines(map(results.dead_letter, outcome.rejects)))
            points = tally.add(outcome)
            trials.add(outcome, partition.streams)
            if looks_ahead:
                ticks = clocks.add(outcome, points)
                if scores:
                    scores.add(outcome, points, ticks)
            if report:
                report.add(outcome, points)
        grouped = peer_groups.counted(partition.streams, len(tally.compared))
        if not (summary := tally.summary(scores.finish() if scores else None, grouped)).samples:
            raise UsageError(_nothing_usable(summary, source))
        if unused := doubts(partition.streams, whole=True) + _unused(source, partition.streams):
            raise UsageError(". ".join(unused[:3]))
        if source.known:
            names, tried = Names.of(tally.numbers, partition.streams), trials.results(tally.spans)
            summary.known = check(source.known, tried, names, *tally.coverage())
        (stage / results.SUMMARY).write_bytes(encode(summary) + b"\n")
        alert_file.write(alerts)
        predictions.close()
        if not with_predictions:
            (stage / results.PREDICTIONS).unlink()
        elif source.reordered:
            results.sort_lines(stage / results.PREDICTIONS, np.concatenate(offsets))
        if report:
            page = report.render(source, summary, clocks, scores, marks_of(partition.streams))
            (stage / results.REPORT).write_bytes(page)
    return summary


def _outcomes(
    batches: Iterable[tuple[Samples, list[Reject]]], partition: Partition
) -> Iterator[Outcome]:
    rounds = Rounds(partition)
    for samples, rejects in batches:
        outcome = Outcome(rejects=list(rejects))
        partition.process(samples, outcome)
        for summaries in outcome.summaries:
            rounds.gather(summaries, outcome)
        if outcome.left_out:
            raise UsageError(_LEFT_OUT)
        if outcome.crowded:
            raise UsageError(_too_large(min(outcome.crowded)))
        outcome.rejects.sort(key=attrgetter("partition", "offset"))
        yield _told(partition, outcome)
    partition.catch_up(outcome := Outcome())
    partition.finish(_told(partition, outcome))
    yield outcome


def _told(partition: Partition, outcome: Outcome) -> Outcome:
    for news in outcome.news:
        partition.tell(news, outcome)
    return outcome


def _unused(source: Source, streams: Streams) -> list[str]:
    past = [each for stream in streams.at.values() for each in stream.alerting.precedents]
    unknown = sorted(n for n in source.dismissed if not any(p.is_called(n) for p in past))
    found = [f"--dismiss {name!r} names no episode or incident that ended" for name in unknown]
    selectors = {each.selector for each in source.events}
    if source.path and selectors and not any(map(streams.select, selectors)):
        found.append(
            f"no event matches a stream; the first is for {str(source.events[0].selector)!r}"
        )
    return found


def _too_large(group: str) -> str:
    what, setting = "one verdict", "--asset or input.asset"
    if peers.is_of_peers(group):
        what, setting = "one group of peers", "--peers or peers.by"
    return (
        f"{peers.shown(group)} has over {MOST_MEMBERS:,} streams, which is too many for {what}; "
        f"divide it with more labels in {setting}"
    )


def _nothing_usable(summary: Summary, source: Source) -> str:
    reasons = (
        f"; {each.count:,} {each.reason}, first at {source.unit} {each.offset}: {each.detail}"
        for each in summary.rejects
    )
    return "the input held no usable sample" + "".join(reasons)
