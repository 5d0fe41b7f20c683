"""Finds streams in the stored state. One partition is in memory at a time."""

from collections.abc import Callable
from difflib import get_close_matches
from itertools import filterfalse
from time import time
from typing import NamedTuple

import msgspec
import numpy as np

from vffm_worker.admin.store import Store
from vffm_worker.admin.views import AssetView, StreamView, asset_view, views
from vffm_worker.admin.whole import WholeAssets
from vffm_worker.errors import UsageError
from vffm_worker.pipeline.commands import Selector
from vffm_worker.pipeline.membership import is_verdict, shown_name, verdict_name
from vffm_worker.pipeline.mutes import is_planned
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
    """By partition, for those that have any. Verdicts are among them."""
    whole: WholeAssets

    @property
    def total(self) -> int:
        """Of streams."""
        return sum(not is_verdict(name) for some in self.names.values() for name in some)

    def __str__(self) -> str:
        names = [name for some in self.names.values() for name in some]
        return few([*filterfalse(is_verdict, names)] or [*map(shown_name, names)])


def listing(store: Store, selector: Selector) -> Listing:
    """Raises UsageError if the user's choice matches nothing."""
    found = Listing()
    others: list[str] = []
    for number in store.numbers:
        recovered = store.load(number)
        streams = recovered.partition.streams
        found.streams += views(streams, _names(streams, streams_only(streams, selector)), number)
        others += () if found.streams else streams.slot_of
        keys = (key.decode(errors="backslashreplace") for key in sorted(recovered.damaged))
        found.damaged += (Damaged(number, shown_name(key)) for key in keys)
    if not found.streams and selector != Selector():
        raise not_stored(selector, others)
    found.streams.sort(key=lambda view: view.stream)
    return found


def find(store: Store, name: str) -> StreamView | AssetView:
    """A stream, or else an asset's verdict. Raises UsageError."""
    others: list[str] = []
    members: list[str] = []
    homes = store.home(name), store.home(name.rpartition("/")[0])
    for number in sorted(store.numbers, key=lambda number: number not in homes):
        streams = store.load(number).partition.streams
        if name in streams.slot_of and not is_verdict(name):
            return next(views(streams, [name], number))
        if (slot := streams.slot_of.get(verdict_name(name))) is not None:
            return asset_view(streams, slot, number)
        members += _names(streams, streams_only(streams, Selector.exactly(name)))
        others += streams.slot_of
    if members:
        raise UsageError(f"{name!r} has no verdict of its own; name one of {few(members)}")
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
    found = {each: Matches(each, {}, WholeAssets()) for each in (literal, selector)}
    matched: set[Selector] = set()
    others: list[str] = []
    for number in store.numbers:
        streams = store.load(number).partition.streams
        others += streams.slot_of
        for each, matches in found.items():
            if streams.select(each):
                matched.add(each)
            if chosen := choose(streams, each):
                matches.names[number] = _names(streams, chosen)
            matches.whole.note(number, streams, chosen)
    if not matched:
        raise not_stored(selector, others)
    return found[literal if literal in matched else selector]


def check_matches(store: Store, selector: Selector, *, or_mute: bool = False) -> None:
    """Raises UsageError unless a stream matches, or else a mute in force has this very selector."""
    others: list[str] = []
    for number in store.numbers:
        partition = store.load(number).partition
        mutes = (each.selector for each in partition.mutes if each.active or is_planned(each))
        if partition.streams.select(selector) or (or_mute and selector in mutes):
            return
        others += partition.streams.slot_of
    raise not_stored(selector, others)


def count_muted(store: Store, selector: Selector) -> int:
    """How many of the streams that match are muted now."""
    each = (store.load(number).partition for number in store.numbers)
    return sum(
        int(p.muted(np.array(streams_only(p.streams, selector)), time()).sum()) for p in each
    )


def streams_only(streams: Streams, selector: Selector) -> list[int]:
    return [slot for slot in streams.select(selector) if not streams.facts["verdict"][slot]]


def few(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(sorted(names)[:_NAMES_SHOWN]) + more


def _names(streams: Streams, slots: list[int]) -> list[str]:
    return [streams.at[slot].name for slot in slots]


def not_stored(selector: Selector, names: list[str]) -> UsageError:
    shown = [] if selector.labels else list(map(shown_name, names))
    close = get_close_matches(selector.streams, shown, 1)
    hint = f"did you mean {close[0]!r}?" if close else "`vffm state list` shows those that are"
    return UsageError(f"no stream that matches {str(selector)!r} is stored; {hint}")
