"""`vffm send`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from vffm_worker.cli import file_options
from vffm_worker.cli.options import Config, counted, duration
from vffm_worker.errors import UsageError
from vffm_worker.prometheus.source import Source

if TYPE_CHECKING:
    from vffm_worker.admin.publish import Publisher
    from vffm_worker.settings import Settings


@file_options.with_file_options
def send(
    file: file_options.File = None,
    partitions: Annotated[
        int, typer.Option(min=1, metavar="N", help="For the topic, if it has to be created.")
    ] = 6,
    follow: Annotated[
        bool, typer.Option("--follow", help="Of Prometheus: go on sending what is new, for good.")
    ] = False,
    delay: Annotated[
        str | None,
        typer.Option(metavar="AGE", help="With --follow: how far to stay behind. Default: 30s."),
    ] = None,
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="With --follow: tells several feeders apart."),
    ] = None,
    config: Config = None,
    **options: Any,
) -> None:
    """Publish a file's rows, or the history of Prometheus queries, as samples."""
    from vffm_worker.backtest.summary import RejectTally
    from vffm_worker.cli import reading
    from vffm_worker.cli.progress import progress
    from vffm_worker.monitoring import logs
    from vffm_worker.settings import load_settings

    given, settings = file_options.given(options), load_settings(config)
    if follow and (file or "until" in given):
        raise UsageError("--follow is for --prometheus, with no FILE and no --until")
    if not follow and (delay, name) != (None, None):
        raise UsageError("--delay and --name need --follow")
    source = file_options.take_source(file, given, settings.prometheus.queries)
    expected = settings.input
    logs.configure("error", as_json=False)
    if follow and expected.format != "prometheus":
        raise UsageError(
            "--follow sends Prometheus's format; set VFFM_INPUT__FORMAT=prometheus here and for "
            "the worker, or give both the same preset as --config"
        )
    if expected.format == "prometheus" and not isinstance(source, Path):
        if unused := [option for option in given if option != "stream_name"]:
            option = file_options.flag(unused[0])
            raise UsageError(f"{option} has no effect: the worker reads series as its settings say")
        if follow:
            from vffm_worker.cli.follow import keep_sending

            keep_sending(settings, source, name, duration("--delay", delay or "30s"), partitions)
        else:
            _send_series(settings, source, partitions)
        return
    if expected.format != "vffm":
        raise UsageError(
            f"send publishes vffm's own format, but {settings.topics.samples} is set to hold "
            f"{expected.format}; use settings without [input], and another topic"
        )
    if "counters" in given:
        raise UsageError("totals are sent as they are; set input.counters for the worker instead")
    if "asset" in given:
        raise UsageError("labels are sent as they are; set input.asset for the worker instead")
    unsent = RejectTally()
    with reading.opened(source, given, expected) as opened:
        if opened.input.targets and not expected.targets:
            reading.warn("For several targets, the worker needs them in its input.target too.")
        if opened.counts and not expected.counters:
            raise UsageError(
                "some series are counters, which the worker would take for readings; "
                "query their rate(), or set input.counters to target here and for the worker"
            )
        # Before anything is sent, as the mended file would send the good rows again.
        with progress("Checking") as show:
            for batch in reading.with_progress(opened, show) if file else ():
                unsent.add(batch.rejects)
        reasons = list(unsent.by_reason.values())
        reading.require_most_usable(reasons, opened.rows, "data row", "so nothing was sent")
        with _publishing(settings, partitions) as publisher, progress("Sending") as show:
            for batch in reading.with_progress(opened, show):
                publisher.publish(batch.samples)
    if reasons:
        count = counted(sum(each.count for each in reasons), "row")
        reading.warn(f"{count} could not be sent; `vffm backtest` lists each as a dead letter.")
        reading.explain(reasons, "data row")
    if not publisher.delivered:
        raise UsageError(f"{file}: none of its rows is a usable sample")


def _send_series(settings: "Settings", source: Source, partitions: int) -> None:
    """Without types: the adapter's records, which will go on from these, have none either."""
    from vffm_worker.cli import reading
    from vffm_worker.feeder.records import Records
    from vffm_worker.formats.files import FileOptions, prometheus
    from vffm_worker.formats.files.rows import listing

    history, types = reading.fetched(source)
    prometheus.samples_of(history, FileOptions(), settings.input, types)  # Refuses a loss.
    misleading = [metric for metric, kind in types.items() if kind]
    if misleading and settings.input.tells_counters:
        reading.warn(
            f"Their names do not say which of these are counters: {listing(misleading, 5)}. "
            "List your counters in input.counters, or use --follow, which sends the types."
        )
    with _publishing(settings, partitions) as publisher:
        publisher.publish_records(Records(settings.input, {}).samples(history))


@contextmanager
def _publishing(settings: "Settings", partitions: int) -> Iterator["Publisher"]:
    from vffm_worker.admin.publish import Publisher
    from vffm_worker.cli.progress import progress
    from vffm_worker.cli.reading import say, warn

    publisher = Publisher(settings, partitions)
    if publisher.created:
        say(f"Created {publisher.topic} with {counted(partitions, 'partition')}.")
    try:
        yield publisher
        with progress("Sending"):
            publisher.finish()
    except KeyboardInterrupt:
        warn(f"Stopped; at least {counted(publisher.delivered, 'sample')} arrived.")
        raise
    say(f"Sent {counted(publisher.delivered, 'sample')} to {publisher.topic}.")
