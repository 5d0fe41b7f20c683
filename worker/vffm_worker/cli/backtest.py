"""`vffm backtest`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from vffm_worker.cli import file_options
from vffm_worker.cli.options import Config
from vffm_worker.errors import UsageError


@file_options.with_file_options
def backtest(
    file: file_options.File = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the results go.")] = Path(
        "vffm-backtest"
    ),
    topics: Annotated[
        list[str] | None,
        typer.Option("--topic", metavar="NAME", help="Read this topic instead of a file."),
    ] = None,
    from_offset: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Of the topic: start at this offset.")
    ] = None,
    to_offset: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Of the topic: stop before this offset.")
    ] = None,
    partitions: Annotated[
        list[int] | None,
        typer.Option("--partition", min=0, metavar="N", help="Of the topic: only this partition."),
    ] = None,
    peers: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL,COL", help="Compare streams that share these stream columns or labels."
        ),
    ] = None,
    incidents: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Known incidents, to check the pages against."),
    ] = None,
    events: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Announced work, as one JSON record to a line."),
    ] = None,
    dismiss: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="An episode or incident of an earlier run: no fault."),
    ] = None,
    report: Annotated[bool, typer.Option(help="Write report.html.")] = True,
    predictions: Annotated[bool, typer.Option(help="Write predictions.jsonl.")] = True,
    config: Config = None,
    **options: Any,
) -> None:
    """Run the worker's pipeline over a file, a topic or a Prometheus query, and report on it."""
    from vffm_worker.cli import backtest_known, backtest_names, backtest_run
    from vffm_worker.settings import load_settings

    topic, partition = (
        file_options.once("topic", topics),
        file_options.once("partition", partitions),
    )
    given, places = file_options.given(options), (from_offset, to_offset, partition)
    settings = load_settings(config)
    if peers:
        settings = backtest_names.with_peers(settings, ",".join(peers))
    sources = (file is not None) + (topic is not None) + bool({"prometheus", "query"} & {*given})
    if sources > 1 or not (sources or settings.prometheus.queries):
        raise UsageError("name one thing to backtest: a FILE, a --topic, or --prometheus")
    known = None
    if path := file_options.once("incidents", incidents):
        # Only a FILE has dates of its own for --date-order to be about.
        order = given.get("date_order") if file else given.pop("date_order", None)
        known = backtest_known.opened(path, given, order, settings)
    told = backtest_run.Told(known, file_options.once("events", events), frozenset(dismiss or ()))
    if topic is None:
        if places != (None, None, None):
            raise UsageError("--partition and the offsets need --topic")
        source = file_options.take_source(file, given, settings.prometheus.queries)
        backtest_run.of_history(
            source,
            given,
            settings,
            out,
            with_report=report,
            with_predictions=predictions,
            told=told,
        )
        return
    since, until = (
        file_options.instant(given.pop(name), f"--{name}") if name in given else None
        for name in ("since", "until")
    )
    if given:
        name = file_options.flag(next(iter(given)))
        raise UsageError(f"{name} is for files; a topic is read as the [input] settings say")
    from vffm_worker.admin.history import Stretch

    stretch = Stretch(since, until, *places)
    backtest_run.of_topic(
        topic,
        stretch,
        settings,
        out,
        with_report=report,
        with_predictions=predictions,
        told=told,
    )
