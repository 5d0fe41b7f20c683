"""Finds streams in the stored state. One partition is in memory at a time."""

from collections.abc import Iterator
from difflib import get_close_matches
from fnmatch import fnmatchcase

import msgspec

from vffm_worker.admin.store import Store
from vffm_worker.admin.views import StreamView, views
from vffm_worker.errors import UsageError
from vffm_worker.pipeline import Policy
from vffm_worker.pipeline.stream import Snapshot


class Damaged(msgspec.Struct):
    partition: int
    key: str


class Listing(msgspec.Struct):
    streams: list[StreamView] = []
    damaged: list[Damaged] = []


def listing(store: Store, pattern: str) -> Listing:
    found = Listing()
    for number in store.numbers:
        recovered = store.load(number)
        streams = recovered.partition.streams
        found.streams += views(streams, _matching(streams.slot_of, pattern), number)
        keys = (key.decode(errors="backslashreplace") for key in sorted(recovered.damaged))
        found.damaged += (Damaged(number, key) for key in keys)
    found.streams.sort(key=lambda view: view.stream)
    return found


def find(store: Store, name: str) -> StreamView:
    """Raises UsageError."""
    others: list[str] = []
    for number in sorted(store.numbers, key=lambda number: number != store.home(name)):
        streams = store.load(number).partition.streams
        if name in streams.slot_of:
            return next(views(streams, [name], number))
        others += streams.slot_of
    close = get_close_matches(name, others, 1)
    hint = f"did you mean {close[0]!r}?" if close else "`vffm state list` shows those that are"
    raise UsageError(f"no stream named {name!r} is stored; {hint}")


def snapshots(store: Store, pattern: str) -> Iterator[tuple[Policy, Iterator[Snapshot]]]:
    """Each partition's models, with the settings that they were learned under."""
    seen: set[str] = set()  # An interrupted repartition leaves identical copies.
    for number in store.numbers:
        streams = store.load(number).partition.streams
        names = [name for name in _matching(streams.slot_of, pattern) if name not in seen]
        seen.update(names)
        yield streams.policy, map(streams.snapshot, streams.lookup(names).tolist())


def _matching(names: dict[str, int], pattern: str) -> list[str]:
    return [name for name in names if name == pattern or fnmatchcase(name, pattern)]
