"""`vffm send`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from vffm_worker.cli import file_options
from vffm_worker.cli.options import Config
from vffm_worker.errors import UsageError


@file_options.with_file_options
def send(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV, TSV, JSON Lines or Parquet.")],
    partitions: Annotated[
        int, typer.Option(min=1, metavar="N", help="For the topic, if it has to be created.")
    ] = 6,
    config: Config = None,
    **options: Any,
) -> None:
    """Publish a file's rows as samples."""
    from vffm_worker.admin.publish import Publisher
    from vffm_worker.backtest.summary import RejectTally
    from vffm_worker.cli import reading
    from vffm_worker.cli.progress import progress
    from vffm_worker.cli.reading import counted
    from vffm_worker.monitoring import logs
    from vffm_worker.settings import load_settings

    settings = load_settings(config)
    logs.configure("error", as_json=False)
    if settings.input.format != "vffm":
        raise UsageError(
            f"send publishes vffm's own format, but {settings.topics.samples} is set to hold "
            f"{settings.input.format}; use settings without [input], and another topic"
        )
    unsent = RejectTally()
    with reading.surveyed(file, file_options.given(options)) as opened:
        publisher = Publisher(settings, partitions)
        if publisher.created:
            reading.say(f"Created {publisher.topic} with {counted(partitions, 'partition')}.")
        try:
            with progress("Sending") as show:
                for samples, rejects in reading.with_progress(opened, show):
                    publisher.publish(samples)
                    unsent.add(rejects)
                publisher.finish()
        except KeyboardInterrupt:
            reading.warn(f"Stopped; at least {counted(publisher.delivered, 'sample')} arrived.")
            raise
    reading.say(f"Sent {counted(publisher.delivered, 'sample')} to {publisher.topic}.")
    if reasons := list(unsent.by_reason.values()):
        count = counted(sum(each.count for each in reasons), "row")
        reading.warn(f"{count} could not be sent; `vffm backtest` lists each as a dead letter.")
        reading.explain(reasons, "data row")
    if not publisher.delivered:
        raise UsageError(f"{file}: none of its rows is a usable sample")
