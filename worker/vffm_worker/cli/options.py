"""What several commands share: options, the stored state, asking first, and answering."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vffm_worker.errors import UsageError
from vffm_worker.text import printable, printable_json

if TYPE_CHECKING:
    from vffm_worker.admin.store import Store
    from vffm_worker.pipeline.commands import Selector

Config = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE.toml", help="Settings; VFFM_ variables override them."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Answer in JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before deleting or replacing.")]
Pattern = Annotated[
    str | None,
    typer.Argument(metavar="[PATTERN]", help="A stream's or asset's name, or one like 'pump-*'."),
]
Labels = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=PATTERN", help="Only streams with this label; may be repeated."),
]


def selector_of(
    pattern: str | None, labels: list[str] | None, *, required: bool = False
) -> "Selector":
    from vffm_worker.pipeline.commands import Selector

    if required and pattern is None and not labels:
        raise UsageError("say which streams: give a name, a pattern such as 'pump-*', or --label")
    pairs = [each.partition("=") for each in labels or ()]
    if wrong := [name + sign + value for name, sign, value in pairs if not (name and sign)]:
        raise UsageError(f"--label takes NAME=PATTERN, as in team=db, and not {wrong[0]!r}")
    chosen = {name: value for name, _, value in pairs}
    if len(chosen) < len(pairs):
        raise UsageError("--label names one label twice, and a stream has one value for each")
    return Selector.of("*" if pattern is None else pattern, chosen)


def duration(option: str, text: str) -> float:
    from vffm_worker.settings.durations import seconds

    try:
        length = seconds(text)
    except ValueError as error:
        raise UsageError(f"{option}: {error}") from None
    if not length > 0:
        raise UsageError(f"{option} must be longer than nothing")
    return length


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def stored_state(config: Path | None) -> Iterator["Store"]:
    from vffm_worker.admin.store import opened
    from vffm_worker.cli.compiling import compiling_announced
    from vffm_worker.kafka.clients import connect
    from vffm_worker.settings import load_settings

    settings = load_settings(config)
    with compiling_announced(), opened(settings, connect(settings)) as store:
        yield store


def confirm(action: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise UsageError(f"{action}? There is no terminal to ask; add --yes")
    typer.confirm(f"{printable(action)}?", abort=True, err=True)


def answer(result: object) -> None:
    import msgspec

    print(result if isinstance(result, str) else printable_json(msgspec.json.encode(result)))
