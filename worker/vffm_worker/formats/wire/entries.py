"""Samples in the form that is quickest to gather, and the columns that they become."""

from collections.abc import Sequence
from functools import lru_cache
from struct import Struct

import msgspec
import numpy as np

from vffm_worker.formats.samples import Pairs, Samples, Treatment, by_row, numbered, pad
from vffm_worker.formats.wire.memo import size_of
from vffm_worker.formats.wire.record import Record


class Constants(msgspec.Struct, gc=False):
    """What the samples of one series have in common."""

    stream: str
    labels: Pairs
    layout: tuple[str, ...]
    treatment: Treatment | None

    @property
    def size(self) -> int:
        """The labels' text, and the layout, are mostly shared with other series."""
        return 2 * size_of(self.stream) + 64 * (len(self.labels) + 2)


Entry = tuple[Constants, bytes, int, Pairs]
"""One sample: its constants, its target and then its features as doubles, its time, its modes."""


@lru_cache(maxsize=256)
def doubles(count: int) -> Struct:
    return Struct(f"{count}d")


def columns(
    entries: list[Entry], counts: list[int], records: Sequence[Record], partition: int
) -> Samples:
    """Each of `records` gave as many of the entries as `counts` says. No originals are kept."""
    if not entries:
        return Samples.of([])
    constants, numbers, times, modes = zip(*entries, strict=True)
    streams, treatments = [c.stream for c in constants], [c.treatment for c in constants]
    distinct, layout_of = numbered([c.layout for c in constants])
    with_target = [1 + len(layout) for layout in distinct]
    values = pad(np.frombuffer(b"".join(numbers)), with_target, layout_of)
    offsets = np.fromiter([record.offset() or 0 for record in records], np.int64, len(records))
    labelled = {c.stream: c.labels for c in constants}
    sizes = np.fromiter(counts, np.int64, len(counts))
    return Samples(
        streams=streams,
        partitions=np.full(len(entries), partition, np.int64),
        offsets=offsets.repeat(sizes),
        parts=np.arange(len(entries)) - (sizes.cumsum() - sizes).repeat(sizes),
        times=np.fromiter(times, np.int64, len(times)),
        targets=values[:, 0].copy(),
        layouts=list(distinct),
        layout_of=layout_of,
        features=values[:, 1:].copy(),
        treatments=by_row(treatments) if any(treatments) else {},
        labels={name: pairs for name, pairs in labelled.items() if pairs},
        modes=by_row(modes) if any(modes) else {},
    )
