"""Finds streams in the stored state. One partition is in memory at a time."""

from collections.abc import Callable
from difflib import get_close_matches
from time import time
from typing import NamedTuple

import msgspec

from vffm_worker.admin.store import Store
from vffm_worker.admin.views import StreamView, views
from vffm_worker.errors import UsageError
from vffm_worker.pipeline.commands import Selector
from vffm_worker.pipeline.streams import Streams

_NAMES_SHOWN = 5


class Damaged(msgspec.Struct):
    partition: int
    key: str


class Listing(msgspec.Struct):
    streams: list[StreamView] = []
    damaged: list[Damaged] = []


class Matches(NamedTuple):
    selector: Selector
    names: dict[int, list[str]]
    """By partition, for those that have any."""

    @property
    def total(self) -> int:
        return sum(map(len, self.names.values()))

    def __str__(self) -> str:
        names = sorted(name for some in self.names.values() for name in some)
        more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
        return ", ".join(names[:_NAMES_SHOWN]) + more


def listing(store: Store, selector: Selector) -> Listing:
    found = Listing()
    for number in store.numbers:
        recovered = store.load(number)
        streams = recovered.partition.streams
        found.streams += views(streams, _names(streams, streams.select(selector)), number)
        keys = (key.decode(errors="backslashreplace") for key in sorted(recovered.damaged))
        found.damaged += (Damaged(number, key) for key in keys)
    found.streams.sort(key=lambda view: view.stream)
    return found


def find(store: Store, name: str) -> StreamView:
    """Raises UsageError."""
    others: list[str] = []
    homes = store.home(name), store.home(name.rpartition("/")[0])
    for number in sorted(store.numbers, key=lambda number: number not in homes):
        streams = store.load(number).partition.streams
        if name in streams.slot_of:
            return next(views(streams, [name], number))
        if members := _names(streams, streams.slots_of(name)):
            shown = Matches(Selector(), {number: members})
            raise UsageError(f"{name!r} has a stream for each target; name one of {shown}")
        others += streams.slot_of
    raise not_stored(Selector(name), others)


def matching(
    store: Store,
    selector: Selector,
    choose: Callable[[Streams, Selector], list[int]] = Streams.select,
) -> Matches:
    """For a change that cannot be undone: if the pattern is a name, it means that name alone.

    `choose` may pick fewer streams than the selector matches. Raises UsageError if it matches none.
    """
    literal = Selector(Selector.exactly(selector.streams).streams, selector.labels)
    found: dict[Selector, Matches] = {}
    others: list[str] = []
    for number in store.numbers:
        streams = store.load(number).partition.streams
        others += streams.slot_of
        for each in {literal, selector}:
            if streams.select(each):
                matches = found.setdefault(each, Matches(each, {}))
                if names := _names(streams, choose(streams, each)):
                    matches.names[number] = names
    if not found:
        raise not_stored(selector, others)
    return found.get(literal) or found[selector]


def count_muted(store: Store, selector: Selector) -> tuple[int, int]:
    """How many streams match, and how many of them are muted now."""
    matched = muted = 0
    for number in store.numbers:
        streams = store.load(number).partition.streams
        slots = streams.lookup(_names(streams, streams.select(selector)))
        matched += len(slots)
        muted += int(streams.mutes.at(slots, time()).sum())
    return matched, muted


def _names(streams: Streams, slots: list[int]) -> list[str]:
    return [streams.at[slot].name for slot in slots]


def not_stored(selector: Selector, names: list[str]) -> UsageError:
    close = [] if selector.labels else get_close_matches(selector.streams, names, 1)
    hint = f"did you mean {close[0]!r}?" if close else "`vffm state list` shows those that are"
    return UsageError(f"no stream that matches {str(selector)!r} is stored; {hint}")
