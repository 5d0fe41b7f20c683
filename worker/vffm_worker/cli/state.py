"""`vffm state`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vffm_worker.cli.options import (
    AsJson,
    Config,
    Labels,
    Pattern,
    Yes,
    answer,
    confirm,
    counted,
    duration,
    selector_of,
    stored_state,
)
from vffm_worker.errors import UsageError
from vffm_worker.text import printable

if TYPE_CHECKING:
    from vffm_worker.admin.store import Store
    from vffm_worker.pipeline.commands import Selector

app = typer.Typer(help="Look after the stored models.", no_args_is_help=True)


@app.command("list")
def list_(
    pattern: Pattern = None, label: Labels = None, as_json: AsJson = False, config: Config = None
) -> None:
    """List the streams, as last committed."""
    from vffm_worker.admin.catalogue import listing
    from vffm_worker.cli.state_text import table

    with stored_state(config) as store:
        found = listing(store, selector_of(pattern, label))
    answer(found if as_json else table(found, filtered=bool(pattern or label)))


@app.command()
def show(stream: str, as_json: AsJson = False, config: Config = None) -> None:
    """Describe one stream's model, or an asset's verdict."""
    from vffm_worker.admin.catalogue import find
    from vffm_worker.cli.state_text import details

    with stored_state(config) as store:
        view = find(store, stream)
    answer(view if as_json else details(view, store.settings.policy.counters))


@app.command("reset")
def reset_(
    pattern: Pattern = None,
    label: Labels = None,
    silent_for: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="Only streams with no sample for so long, as in 2h."),
    ] = None,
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
    """Delete streams' models, so that they learn afresh. Workers may be running."""
    chosen = pattern is not None or bool(label) or silent_for is not None
    if chosen + everything + damaged != 1:
        raise UsageError(
            "give one of: streams (by pattern, --label or --silent-for), --all, --damaged"
        )
    from vffm_worker.admin import reset

    selector = selector_of(pattern, label)
    seconds = None if silent_for is None else duration("--silent-for", silent_for)
    with stored_state(config) as store:
        where = store.settings.topics.state
        if chosen:
            count, text = _reset_streams(store, selector, seconds, yes)
        elif everything:
            confirm(f"Delete every model in {where}", yes)
            count = reset.delete_all(store)
            text = f"Deleted {count:,} models. Workers will start from the group's offsets."
        else:
            confirm(f"Delete the damaged records in {where}", yes)
            count = reset.delete_damaged(store)
            text = f"Deleted {count:,} damaged records."
    answer({"deleted": count} if as_json else text)


def _reset_streams(
    store: "Store", selector: "Selector", silent_for: float | None, yes: bool
) -> tuple[int, str]:
    from vffm_worker.admin import backlog, catalogue, commands
    from vffm_worker.pipeline.commands import Reset

    now = 0.0 if silent_for is None else backlog.read_up_to_now(store)
    found = catalogue.matching(
        store, selector, lambda streams, each: Reset(each, silent_for, now).select(streams, now)
    )
    if not found.names:
        return 0, "No such stream has been silent for so long."
    confirm(f"Delete {counted(found.total, 'model')}: {found}", yes)
    if silent_for is not None:
        backlog.read_up_to_now(store)  # Some may have come back meanwhile.
    selectors = found.whole.verdicts()
    for number in found.names:
        selectors.setdefault(number, []).append(found.selector)
    resets = {n: [Reset(each, silent_for, now) for each in some] for n, some in selectors.items()}
    count = commands.carry_out(store, {number: some.copy for number, some in resets.items()})
    names = f": {found}" if count == found.total else ""
    return count, printable(f"Deleted {counted(count, 'model')}{names}.")


@app.command()
def export(
    file: Path,
    pattern: Pattern = None,
    label: Labels = None,
    yes: Yes = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Write models to a file. Workers may be running."""
    from vffm_worker.admin.export import export

    if file.exists():
        confirm(f"Overwrite {file}", yes)
    with stored_state(config) as store:
        count = export(store, selector_of(pattern, label), file)
    answer({"exported": count} if as_json else f"Exported {count:,} models.")


@app.command("import")
def import_(file: Path, yes: Yes = False, as_json: AsJson = False, config: Config = None) -> None:
    """Store the models in an exported file. Workers may be running."""
    from vffm_worker.admin import commands, transfer
    from vffm_worker.admin.store import opened
    from vffm_worker.cli.compiling import compiling_announced
    from vffm_worker.kafka import clients, topics
    from vffm_worker.settings import load_settings
    from vffm_worker.storage.archive import Archive

    settings = load_settings(config)
    archive = Archive(file, settings.policy)
    admin = clients.connect(settings)
    topics.prepare(admin, settings)
    with compiling_announced(), opened(settings, admin) as store:
        plan = transfer.plan_import(store, archive)
        if plan.replaced:
            confirm(f"Replace {plan.replaced:,} stored models with those in {file}", yes)
        elif plan.replaced_verdicts:
            verdicts = counted(plan.replaced_verdicts, "stored verdict")
            confirm(f"Replace {verdicts} with those in {file}", yes)
        commands.carry_out(store, plan.commands, as_stored=False)
    text = f"Imported {plan.streams:,} models; {plan.replaced:,} replaced stored ones."
    answer({"imported": plan.streams, "replaced": plan.replaced} if as_json else text)


@app.command()
def repartition(as_json: AsJson = False, config: Config = None) -> None:
    """Keep the models after partitions were added to the input. Stop the workers first."""
    from vffm_worker.admin import repartition

    with stored_state(config) as store:
        done = repartition.repartition(store)
    text = f"{done.streams:,} models are laid out for {done.partitions} partitions; "
    answer(done._asdict() if as_json else f"{text}{done.moved:,} moved.")
