"""What several commands share: options, the stored state, asking first, and answering."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vffm_worker.errors import UsageError
from vffm_worker.text import printable

if TYPE_CHECKING:
    from vffm_worker.admin.store import Store

Config = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE.toml", help="Settings; VFFM_ variables override them."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Answer in JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before deleting or replacing.")]


@contextmanager
def stored_state(config: Path | None) -> Iterator["Store"]:
    from vffm_worker.admin.store import opened
    from vffm_worker.kafka.clients import connect
    from vffm_worker.settings import load_settings

    settings = load_settings(config)
    with opened(settings, connect(settings)) as store:
        yield store


def confirm(action: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise UsageError(f"{action}? There is no terminal to ask; add --yes")
    typer.confirm(f"{printable(action)}?", abort=True, err=True)


def answer(result: object) -> None:
    import msgspec

    print(result if isinstance(result, str) else msgspec.json.encode(result).decode())
