"""`vffm backtest`."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any

import typer

from vffm_worker.cli import file_options
from vffm_worker.cli.options import Config
from vffm_worker.errors import UsageError

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@file_options.with_file_options
def backtest(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="CSV, TSV, JSON Lines or Parquet.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the results go.")] = Path(
        "vffm-backtest"
    ),
    topic: Annotated[
        str | None, typer.Option(metavar="NAME", help="Read this topic instead of a file.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Of the topic: from 2026-03-02, or 7d ago.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="Of the topic: stop before this time.")
    ] = None,
    from_offset: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Of the topic: start at this offset.")
    ] = None,
    to_offset: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Of the topic: stop before this offset.")
    ] = None,
    partition: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Of the topic: only this partition.")
    ] = None,
    report: Annotated[bool, typer.Option(help="Write report.html.")] = True,
    config: Config = None,
    **options: Any,
) -> None:
    """Run the worker's pipeline over a file or a topic's history, and report on it."""
    from vffm_worker.cli import backtest_run
    from vffm_worker.settings import load_settings

    given = file_options.given(options)
    bounds = (
        _instant(since, "--since"),
        _instant(until, "--until"),
        from_offset,
        to_offset,
        partition,
    )
    if file is not None and topic is None:
        if any(bound is not None for bound in bounds):
            raise UsageError("--since, --until, --partition and the offsets need --topic")
        backtest_run.of_file(file, given, load_settings(config), out, with_report=report)
    elif topic is not None and file is None:
        if given:
            name = next(iter(given)).replace("_", "-")
            raise UsageError(f"--{name} is for files; a topic is read as the [input] settings say")
        from vffm_worker.admin.history import Stretch

        backtest_run.of_topic(
            topic, Stretch(*bounds), load_settings(config), out, with_report=report
        )
    else:
        raise UsageError("name either a FILE or a --topic to backtest")


def _instant(text: str | None, name: str) -> int | None:
    """Unix milliseconds, from an ISO 8601 time or an age."""
    if text is None:
        return None
    try:
        if age := re.fullmatch(r"(\d+(?:\.\d+)?)([smhdw])", text):
            moment = datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: float(age[1])})
        else:
            moment = datetime.fromisoformat(text)
        return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)
    except (ValueError, OverflowError):
        raise UsageError(
            f"{name} takes a time such as 2026-03-02T09:00Z or an age such as 7d, not {text!r}"
        ) from None
