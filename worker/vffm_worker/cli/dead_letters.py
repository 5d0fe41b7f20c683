"""`vffm dead-letters`."""

from typing import TYPE_CHECKING, Annotated

import typer

from vffm_worker.cli.options import AsJson, Config, answer, stored_state
from vffm_worker.errors import UsageError
from vffm_worker.text import printable

if TYPE_CHECKING:
    from vffm_worker.admin.dead_letters import Replayed, Tally

app = typer.Typer(help="See the input that was rejected, and try it again.", no_args_is_help=True)


@app.command("list")
def list_(as_json: AsJson = False, config: Config = None) -> None:
    """Count the dead letters by reason, and show the latest of each."""
    from vffm_worker.admin.dead_letters import tally

    with stored_state(config) as store:
        tallies = tally(store)
    text = "\n\n".join(map(_describe, tallies)) or "There are no dead letters."
    answer({"reasons": tallies} if as_json else text)


@app.command()
def replay(
    reason: Annotated[
        list[str] | None, typer.Option(help="Only those with this reason; may be repeated.")
    ] = None,
    again: Annotated[
        bool, typer.Option("--again", help="Also those that were rejected after a replay.")
    ] = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Send dead letters to the workers again, each only once. Mend their cause first."""
    from vffm_worker.admin import dead_letters
    from vffm_worker.formats.rejects import Reason

    if unknown := set(reason or ()) - set(Reason):
        raise UsageError(f"{min(unknown)!r} is not a reason; they are: {', '.join(Reason)}")
    with stored_state(config) as store:
        done = dead_letters.replay(store, reason or (), again=again)
    answer(done if as_json else _summarise(done))


def _describe(tally: "Tally") -> str:
    counts = {
        "waiting": tally.waiting,
        "replayed": tally.replayed,
        "rejected again": tally.died_again,
        "cannot be replayed": tally.unusable,
    }
    parts = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    latest = tally.latest
    lines = (
        f"{tally.reason}: {parts}",
        f"  latest  {latest.time}, from partition {latest.partition}, offset {latest.offset}",
        f"  why     {latest.detail}",
        f"  key     {latest.key or '-'}",
        f"  value   {latest.value or '-'}",
    )
    return "\n".join(map(printable, lines))


def _summarise(done: "Replayed") -> str:
    left_out = {
        "were sent before": done.already_sent,
        "were rejected after a replay (--again sends them)": done.died_again,
        "were learned in part, cut to fit the topic, or never input": done.unusable,
    }
    lines = (f"Left out {count:,} that {why}." for why, count in left_out.items() if count)
    return "\n".join([f"Sent {done.sent:,} dead letters to the workers.", *lines])
