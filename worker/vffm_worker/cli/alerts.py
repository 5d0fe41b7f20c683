"""`vffm alerts`."""

import sys
from datetime import tzinfo
from time import time
from typing import TYPE_CHECKING, Annotated

import typer

from vffm_worker.cli.options import (
    AsJson,
    Config,
    Labels,
    Pattern,
    answer,
    counted,
    duration,
    selector_of,
    stored_state,
)
from vffm_worker.errors import UsageError
from vffm_worker.text import printable

if TYPE_CHECKING:
    from vffm_worker.admin.incidents import Incident, MuteView
    from vffm_worker.formats.records import Alert

app = typer.Typer(
    help="See what is wrong now, and mute, accept or dismiss it.", no_args_is_help=True
)

_LONGEST_MUTE = 366 * 24 * 3600


@app.command("list")
def list_(
    pattern: Pattern = None, label: Labels = None, as_json: AsJson = False, config: Config = None
) -> None:
    """List the assets in trouble and the other open incidents, the likeliest cause first."""
    from vffm_worker.admin.incidents import situation

    selector = selector_of(pattern, label)
    with stored_state(config) as store:
        found = situation(store, selector)
        if store.is_unattended():
            _warn("no worker is running, so this is how things stood when the last one stopped")
    counters = store.settings.policy.counters
    blocks = [_describe(each, counters) for each in found.incidents] or ["No episode is open."]
    mutes = "\n".join(map(_describe_mute, found.mutes))
    answer(found if as_json else "\n\n".join(filter(None, [*blocks, mutes])))


@app.command()
def mute(
    pattern: Pattern = None,
    label: Labels = None,
    length: Annotated[
        str | None, typer.Option("--for", metavar="DURATION", help="Such as 30m or 2h.")
    ] = None,
    start: Annotated[
        str | None, typer.Option(metavar="DATE", help="Such as 2026-03-02T22:00; now if left out.")
    ] = None,
    end: Annotated[str | None, typer.Option(metavar="DATE", help="In place of --for.")] = None,
    reason: Annotated[str, typer.Option(help="Shown in the list, with --start.")] = "",
    allow_empty: Annotated[
        bool, typer.Option("--allow-empty", help="Even if no stream matches yet.")
    ] = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Announce planned work: no alert fires, and nothing is learned as normal."""
    from vffm_worker.admin import catalogue, commands
    from vffm_worker.formats.records import rfc3339
    from vffm_worker.pipeline.commands import Mute
    from vffm_worker.settings import load_settings

    selector, zone = (
        selector_of(pattern, label, required=True),
        load_settings(config).input.timezone,
    )
    _span(length, start, end, zone)
    with stored_state(config) as store:
        if not allow_empty:
            catalogue.check_matches(store, selector)
        span = _span(length, start, end, zone)
        muted = commands.broadcast(store, Mute(selector, *span, bool(start), reason[:200]))
    since, until = (rfc3339(int(each) * 10**6) for each in span)
    text = f"Muted {counted(muted, 'stream')}{f' from {since}' if start else ''} until {until}."
    dates = {"since": since, "until": until} if start else {"until": until}
    answer({"muted": muted, **dates} if as_json else text)


def _span(
    length: str | None, start: str | None, end: str | None, zone: tzinfo | None
) -> tuple[float, float]:
    from vffm_worker.settings.durations import instant, period, unix_seconds

    if (length is None) == (end is None):
        raise UsageError("say how long: give either --for or --end")
    try:
        since = unix_seconds(instant(start), zone) if start else time()
        until = (
            since + duration("--for", length)
            if length is not None
            else period(since, instant(end), zone)[1]
        )
    except ValueError as error:
        raise UsageError(f"--start or --end: {error}") from None
    if until - since > _LONGEST_MUTE:
        raise UsageError("a mute can be at most a year long")
    if until < time():
        raise UsageError("that time is over already")
    return since, until


@app.command()
def unmute(
    pattern: Pattern = None,
    label: Labels = None,
    planned: Annotated[
        bool, typer.Option("--planned", help="Also cancel those yet to start.")
    ] = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """End mutes early: all, or those of some streams. What is still wrong then fires."""
    from vffm_worker.admin import catalogue, commands
    from vffm_worker.pipeline.commands import Unmute

    selector = selector_of(pattern, label)
    with stored_state(config) as store:
        if pattern is not None or label:
            catalogue.check_matches(store, selector, or_mute=True)
        unmuted = commands.broadcast(store, Unmute(selector, time(), planned))
        muted = catalogue.count_muted(store, selector) if store.settings.alerts.mutes else 0
    text = f"Unmuted {counted(unmuted, 'stream')}."
    if planned:
        text += " Those yet to start are cancelled."
    if muted:
        text += f" A window in the settings still mutes {muted:,}."
    answer({"unmuted": unmuted, "still_muted": muted} if as_json else text)


@app.command()
def accept(
    pattern: Pattern = None, label: Labels = None, as_json: AsJson = False, config: Config = None
) -> None:
    """Make what the streams read now their new normal, and resolve their episodes."""
    from vffm_worker.admin import catalogue, commands
    from vffm_worker.pipeline.commands import Accept

    selector = selector_of(pattern, label, required=True)
    with stored_state(config) as store:
        found = catalogue.matching(store, selector)
        count = commands.broadcast(store, Accept(found.selector), found.names)
    text = printable(f"Accepted what {counted(count, 'stream')} read now as normal: {found}.")
    answer({"accepted": count} if as_json else text)


@app.command()
def dismiss(
    name: Annotated[str, typer.Argument(metavar="ID", help="An alert's episode or incident.")],
    undo: Annotated[bool, typer.Option("--undo", help="Let the like of it page again.")] = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Say that an episode or an incident was no fault, so that the like of it no longer pages."""
    from vffm_worker.admin import dismissals
    from vffm_worker.admin.catalogue import few

    with stored_state(config) as store:
        streams = dismissals.dismiss(store, name.strip(), undo=undo)
    text = f"The like of {name} {'pages again' if undo else 'no longer pages'} for {few(streams)}."
    answer({"undone" if undo else "dismissed": streams} if as_json else printable(text))


def _warn(text: str) -> None:
    print(printable(f"vffm: {text}"), file=sys.stderr)


def _describe(incident: "Incident", counters: tuple[str, ...]) -> str:
    from vffm_worker.monitoring.signals import signal_text

    since = f" since {incident.started_at}" if incident.started_at else ""
    lines = [f"{incident.asset}: {incident.severity}{since} (incident {incident.incident})"]
    for alert in incident.episodes:
        if incident.whole:
            lines += [f"  {_facts(alert, incident)}", f"  {alert.summary}"]
            leads = (signal_text(each, counters) for each in alert.streams)
            lines += (f"  {n}. {text}" for n, text in enumerate(leads, 1))
        else:
            rank = incident.streams.index(alert.stream) + 1
            lines.append(f"  {rank}. {alert.stream}: {_facts(alert, incident)}")
            lines.append(f"     {alert.summary}")
    if incident.warnings:
        lines.append("  Its streams' warnings:")
        lines += (f"    {each.stream}: {_facts(each, incident)}" for each in incident.warnings)
    return "\n".join(map(printable, lines))


def _facts(alert: "Alert", incident: "Incident") -> str:
    facts: list[str] = [alert.kind, alert.severity]
    facts += [f"{alert.distance:.1f} spreads from normal"] if alert.distance else []
    facts += ["muted"] if alert.stream in incident.muted else []
    return f"{', '.join(facts)} (episode {alert.episode})"


def _describe_mute(mute: "MuteView") -> str:
    chosen = " ".join([mute.streams, *(f"{name}={value}" for name, value in mute.labels.items())])
    since, why = f" from {mute.since}" * mute.planned, mute.reason and f" ({mute.reason})"
    muted = f"Muted{since} until {mute.until}: {chosen}{why}"
    return printable(f"  except {chosen}" if mute.unmuted else muted)
