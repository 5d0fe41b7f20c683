"""`vffm demo`."""

import os
import sys
from contextlib import ExitStack
from typing import Annotated

import typer

from vffm_worker.cli.stopping import on_stop, stop_flag
from vffm_worker.errors import UsageError

_MOST_SECONDS = 3600.0
_SHOW_CURSOR = b"\x1b[?25h"


def demo(
    duration: Annotated[
        float, typer.Option(metavar="SECONDS", help="How long the plant runs.")
    ] = 30,
) -> None:
    """Watch the worker follow a simulated plant. Needs no broker, and reads no settings."""
    if not 0 < duration <= _MOST_SECONDS:
        raise UsageError(f"--duration must be above 0 and at most {_MOST_SECONDS:.0f} seconds")
    on_stop(_leave_at_once)

    from rich.console import Console

    from vffm_worker.cli.compiling import compiling_announced
    from vffm_worker.demo.waiting import load_model, waiting

    console = Console(highlight=False, markup=False, emoji=False)
    with ExitStack() as stack:
        with waiting(console) as announce:
            with compiling_announced(says_so=False):
                load_model(announce)
            announce("Starting an embedded Kafka broker and the worker.")
            from vffm_worker.backtest.results import REPORT
            from vffm_worker.cli.reading import say
            from vffm_worker.demo.embedded import running_worker
            from vffm_worker.demo.report import commands, leave_report
            from vffm_worker.demo.session import play
            from vffm_worker.demo.summary import summary

            running = stack.enter_context(running_worker())
            stopped = stop_flag()
        traffic = play(running, duration, console, stopped)
    console.print("", summary(traffic.observed, traffic.steps), "", sep="")
    if traffic.steps:
        folder = leave_report(traffic.steps, running.settings)
        say(f"Open the report:   {(folder / REPORT).absolute()}")
        of_pumps, of_filter = commands(folder)
        say(f"Backtest it again: {of_pumps}")
        say(f"And the filter:    {of_filter}")
    say("Try your own data: vffm backtest FILE --target COLUMN")


def _leave_at_once() -> None:
    """Nothing needs saving yet, and the compiler would swallow an exception."""
    if sys.stdout.isatty():
        os.write(sys.stdout.fileno(), _SHOW_CURSOR + b"\n")
    os._exit(0)
