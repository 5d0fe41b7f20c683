"""`vffm state`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vffm_worker.cli.options import AsJson, Config
from vffm_worker.errors import UsageError
from vffm_worker.text import printable

if TYPE_CHECKING:
    from vffm_worker.admin.store import Store

app = typer.Typer(help="Look after the stored models.", no_args_is_help=True)

Pattern = Annotated[str, typer.Argument(help="Only streams with such a name, as in 'pump-*'.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before deleting or replacing.")]


@app.command("list")
def list_(pattern: Pattern = "*", as_json: AsJson = False, config: Config = None) -> None:
    """List the streams, as last committed."""
    from vffm_worker.admin.catalogue import listing
    from vffm_worker.cli.state_text import table

    with _store(config) as store:
        found = listing(store, pattern)
    _answer(found if as_json else table(found))


@app.command()
def show(stream: str, as_json: AsJson = False, config: Config = None) -> None:
    """Describe one stream's model."""
    from vffm_worker.admin.catalogue import find
    from vffm_worker.cli.state_text import details

    with _store(config) as store:
        view = find(store, stream)
    _answer(view if as_json else details(view))


@app.command()
def reset(
    stream: Annotated[str | None, typer.Argument(help="Workers may be running.")] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Every model. Stop the workers first.")
    ] = False,
    damaged: Annotated[
        bool, typer.Option("--damaged", help="The records that were set aside as unreadable.")
    ] = False,
    yes: Yes = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Delete a stream's model, so that it learns afresh."""
    if (stream is not None) + everything + damaged != 1:
        raise UsageError("give one of: a stream's name, --all, --damaged")
    from vffm_worker.admin import catalogue, edits, wipe
    from vffm_worker.kafka.commands import Reset

    with _store(config) as store:
        where = store.settings.topics.state
        if stream is not None:
            view = catalogue.find(store, stream)
            _confirm(f"Delete the model of {stream}, learned from {view.samples:,} samples", yes)
            edits.carry_out(store, {view.partition: lambda: [Reset(stream)]})
            count, text = 1, f"Deleted the model of {printable(stream)}."
        elif everything:
            _confirm(f"Delete every model in {where}", yes)
            count = wipe.delete_all(store)
            text = f"Deleted {count:,} models. Workers will start from the group's offsets."
        else:
            _confirm(f"Delete the damaged records in {where}", yes)
            count = wipe.delete_damaged(store)
            text = f"Deleted {count:,} damaged records."
    _answer({"deleted": count} if as_json else text)


@app.command()
def export(
    file: Path,
    pattern: Pattern = "*",
    yes: Yes = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Write models to a file. Workers may be running."""
    from vffm_worker.admin import catalogue
    from vffm_worker.storage import archive

    if file.exists():
        _confirm(f"Overwrite {file}", yes)
    with _store(config) as store:
        count = archive.write(file, catalogue.snapshots(store, pattern))
    _answer({"exported": count} if as_json else f"Exported {count:,} models.")


@app.command("import")
def import_(file: Path, yes: Yes = False, as_json: AsJson = False, config: Config = None) -> None:
    """Store the models in an exported file. Workers may be running."""
    from vffm_worker.admin import edits, importing
    from vffm_worker.admin.store import opened
    from vffm_worker.kafka import clients, topics
    from vffm_worker.settings import load_settings
    from vffm_worker.storage.archive import Archive

    settings = load_settings(config)
    archive = Archive(file, settings.policy)
    admin = clients.connect(settings)
    topics.prepare(admin, settings.topics)
    with opened(settings, admin) as store:
        plan = importing.plan(store, archive)
        if plan.replaced:
            _confirm(f"Replace {plan.replaced:,} stored models with those in {file}", yes)
        edits.carry_out(store, plan.commands)
    count = len(archive.places)
    text = f"Imported {count:,} models; {plan.replaced:,} replaced stored ones."
    _answer({"imported": count, "replaced": plan.replaced} if as_json else text)


@app.command()
def repartition(as_json: AsJson = False, config: Config = None) -> None:
    """Keep the models after partitions were added to the input. Stop the workers first."""
    from vffm_worker.admin import repartition

    with _store(config) as store:
        done = repartition.repartition(store)
    text = f"{done.streams:,} models are laid out for {done.partitions} partitions; "
    _answer(done._asdict() if as_json else f"{text}{done.moved:,} moved.")


@contextmanager
def _store(config: Path | None) -> Iterator["Store"]:
    from vffm_worker.admin.store import opened
    from vffm_worker.kafka.clients import connect
    from vffm_worker.settings import load_settings

    settings = load_settings(config)
    with opened(settings, connect(settings)) as store:
        yield store


def _confirm(action: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise UsageError(f"{action}? There is no terminal to ask; add --yes")
    typer.confirm(f"{printable(action)}?", abort=True, err=True)


def _answer(answer: object) -> None:
    import msgspec

    print(answer if isinstance(answer, str) else msgspec.json.encode(answer).decode())
