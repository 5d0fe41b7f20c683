"""`vffm state`."""

from pathlib import Path
from typing import Annotated

import typer

from vffm_worker.cli.options import AsJson, Config, Yes, answer, confirm, stored_state
from vffm_worker.errors import UsageError
from vffm_worker.text import printable

app = typer.Typer(help="Look after the stored models.", no_args_is_help=True)

Pattern = Annotated[str, typer.Argument(help="Only streams with such a name, as in 'pump-*'.")]


@app.command("list")
def list_(pattern: Pattern = "*", as_json: AsJson = False, config: Config = None) -> None:
    """List the streams, as last committed."""
    from vffm_worker.admin.catalogue import listing
    from vffm_worker.cli.state_text import table

    with stored_state(config) as store:
        found = listing(store, pattern)
    answer(found if as_json else table(found))


@app.command()
def show(stream: str, as_json: AsJson = False, config: Config = None) -> None:
    """Describe one stream's model."""
    from vffm_worker.admin.catalogue import find
    from vffm_worker.cli.state_text import details

    with stored_state(config) as store:
        view = find(store, stream)
    answer(view if as_json else details(view))


@app.command("reset")
def reset_(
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
    from vffm_worker.admin import catalogue, commands, reset
    from vffm_worker.kafka.commands import Reset

    with stored_state(config) as store:
        where = store.settings.topics.state
        if stream is not None:
            view = catalogue.find(store, stream)
            confirm(f"Delete the model of {stream}, learned from {view.samples:,} samples", yes)
            commands.carry_out(store, {view.partition: lambda: [Reset(stream)]})
            count, text = 1, f"Deleted the model of {printable(stream)}."
        elif everything:
            confirm(f"Delete every model in {where}", yes)
            count = reset.delete_all(store)
            text = f"Deleted {count:,} models. Workers will start from the group's offsets."
        else:
            confirm(f"Delete the damaged records in {where}", yes)
            count = reset.delete_damaged(store)
            text = f"Deleted {count:,} damaged records."
    answer({"deleted": count} if as_json else text)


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
        confirm(f"Overwrite {file}", yes)
    with stored_state(config) as store:
        count = archive.write(file, catalogue.snapshots(store, pattern))
    answer({"exported": count} if as_json else f"Exported {count:,} models.")


@app.command("import")
def import_(file: Path, yes: Yes = False, as_json: AsJson = False, config: Config = None) -> None:
    """Store the models in an exported file. Workers may be running."""
    from vffm_worker.admin import commands, importing
    from vffm_worker.admin.store import opened
    from vffm_worker.kafka import clients, topics
    from vffm_worker.settings import load_settings
    from vffm_worker.storage.archive import Archive

    settings = load_settings(config)
    archive = Archive(file, settings.policy)
    admin = clients.connect(settings)
    topics.prepare(admin, settings)
    with opened(settings, admin) as store:
        plan = importing.plan(store, archive)
        if plan.replaced:
            confirm(f"Replace {plan.replaced:,} stored models with those in {file}", yes)
        commands.carry_out(store, plan.commands)
    count = len(archive.places)
    text = f"Imported {count:,} models; {plan.replaced:,} replaced stored ones."
    answer({"imported": count, "replaced": plan.replaced} if as_json else text)


@app.command()
def repartition(as_json: AsJson = False, config: Config = None) -> None:
    """Keep the models after partitions were added to the input. Stop the workers first."""
    from vffm_worker.admin import repartition

    with stored_state(config) as store:
        done = repartition.repartition(store)
    text = f"{done.streams:,} models are laid out for {done.partitions} partitions; "
    answer(done._asdict() if as_json else f"{text}{done.moved:,} moved.")
