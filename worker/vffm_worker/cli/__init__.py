"""The `vffm` command. Each subcommand imports what it needs when it runs, so help is instant."""

import os
import sys
from io import TextIOWrapper
from typing import Annotated, cast

import typer

from vffm_worker.cli import alerts, dead_letters, state
from vffm_worker.cli.backtest import backtest
from vffm_worker.cli.check import check
from vffm_worker.cli.demo import demo
from vffm_worker.cli.forecast import forecast
from vffm_worker.cli.run import run
from vffm_worker.cli.send import send
from vffm_worker.cli.simulate import simulate
from vffm_worker.errors import PendingError, RunError, UsageError
from vffm_worker.garbage import collect_seldom
from vffm_worker.text import printable

app = typer.Typer(
    help="Learn one robust online model for each telemetry stream, and publish what it expects.",
    no_args_is_help=True,
    add_completion=False,
    # Typer's tracebacks can show local variables, and those may hold secrets.
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo)
app.command()(run)
app.command()(send)
app.command()(simulate)
app.command()(backtest)
app.command()(check)
app.command()(forecast)
app.add_typer(alerts.app, name="alerts")
app.add_typer(state.app, name="state")
app.add_typer(dead_letters.app, name="dead-letters")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"vffm {version('vffm')}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # The matrices are small: BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    collect_seldom()
    cast("TextIOWrapper", sys.stdout).reconfigure(errors="backslashreplace")
    try:
        app()
    except (UsageError, RunError) as error:
        print(f"vffm: {printable(str(error))}", file=sys.stderr)
        sys.exit(
            2 if isinstance(error, UsageError) else 3 if isinstance(error, PendingError) else 1
        )
