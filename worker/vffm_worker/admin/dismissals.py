"""Finds the streams of an episode or an incident, to dismiss it or to take that back."""

from vffm_worker.admin import commands
from vffm_worker.admin.store import Store
from vffm_worker.errors import UsageError
from vffm_worker.pipeline.commands import Dismiss, Selector
from vffm_worker.pipeline.membership import shown_name
from vffm_worker.pipeline.precedents import KEPT, is_called
from vffm_worker.pipeline.state import Stream


def dismiss(store: Store, name: str, *, undo: bool) -> list[str]:
    """Returns the streams' names. Raises UsageError if there is no such episode."""
    found: dict[int, list[str]] = {}
    for number in store.numbers:
        streams = store.load(number).partition.streams.at.values()
        if names := [each.name for each in streams if _has(each, name, dismissed=undo)]:
            found[number] = names
    if not found and undo:
        raise UsageError(f"{name!r} is not dismissed; `vffm state show STREAM` lists what is")
    if not found:
        raise UsageError(
            f"no episode or incident {name!r} is open, or is among a stream's last "
            f"{KEPT['critical']} pages or {KEPT['warning']} warnings; give an alert's `episode` "
            "or `incident`, as `vffm alerts list` shows them"
        )
    orders = {n: [Dismiss(Selector.exactly(s), name, undo) for s in of] for n, of in found.items()}
    commands.carry_out(store, {number: each.copy for number, each in orders.items()})
    return sorted(shown_name(each) for names in found.values() for each in names)


def _has(stream: Stream, name: str, *, dismissed: bool) -> bool:
    past = (each for each in stream.alerting.precedents if each.dismissed or not dismissed)
    open_now = () if dismissed else stream.episodes.values()
    return any(each.is_called(name) for each in past) or any(
        is_called(name, each.id, each.alert.incident) for each in open_now
    )
