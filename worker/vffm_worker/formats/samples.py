"""Samples, whatever format they came in: one at a time, and as the columns the pipeline reads.

Whoever builds them has checked the limits, and that every number is finite or NaN (missing).
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, compress
from math import nan
from operator import itemgetter
from typing import Literal, Self, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

Value = TypeVar("Value", bound=Hashable)

NO_TIME = np.iinfo(np.int64).min
"""Stands in `times` for a file's row that has no timestamp."""

Layout = tuple[str, ...] | int
"""A sample's feature names in the order of its values, or the length of a nameless array."""

Pairs = tuple[tuple[str, str], ...]
"""Names with their texts, sorted by name."""

TARGET = ""
"""Names the target among `Treatment.counters`."""


class Treatment(msgspec.Struct, frozen=True, array_like=True, cache_hash=True, gc=False):
    """What the stream's memory must add to a sample before its model sees it."""

    id: str | None = None
    """Pairs a sample that has no target with the label that follows."""
    counters: tuple[str, ...] = ()
    """Values that are running totals, to be turned into rates per second."""
    counting_since: int | None = None
    """When the totals started from zero, if the producer says; a new value means a reset."""
    max_age: float | None = None
    """Set for joined series: absent features take latest values up to this many seconds old."""
    context: bool = False
    """The sample only supplies the latest values of joined series, and gets no prediction."""
    crowded: bool = False
    """Set by the pipeline, for its replay: this sample may wait only in place of older ones."""
    retired: bool = False
    """A stale marker: the series has ended on purpose, and the sample holds no value."""
    histogram: bytes | None = None
    """Running totals behind the sample's one value, which becomes their mean or quantile."""
    accumulate: Literal["set", "add", "count"] | None = None
    """Its one value sets a level, is added to that level, or counts events."""
    no_room: bool = False
    """Set by the pipeline, for its replay: this sample may add no feature and no target."""
    sparse: bool = False
    """Its producer sends nothing while there is nothing to report, so a gap is no silence."""
    round: bool = False
    """Set by the pipeline: this is no sample, but a round of an asset's members for its verdict."""
    guessed: bool = False
    """Only its rising says that it is a counter. With a limit, it is taken as it reads."""


class Sample(msgspec.Struct):
    stream: str
    partition: int
    offset: int
    time: int
    """Microseconds since the Unix epoch, or NO_TIME."""
    target: float = nan
    features: dict[str, float] | list[float] = {}
    part: int = 0
    """Its place among the samples of its record."""
    treatment: Treatment | None = None
    key: bytes | None = None
    value: bytes | None = None
    """With `key`, the record that a dead letter returns; None unless it held this sample alone."""
    labels: Pairs = ()
    """The tags or columns that name its asset."""
    modes: Pairs = ()
    """Its fields of short text, any of which may name an operating mode."""


@dataclass(slots=True)
class Samples:
    """The fields of `Sample` as columns, in input order."""

    streams: list[str]
    partitions: Ints
    offsets: Ints
    parts: Ints
    times: Ints
    targets: Floats
    layouts: list[Layout]
    """The distinct layouts; `layout_of` has an index into them for each sample."""
    layout_of: Ints
    features: Floats
    """A row for each sample, in its layout's order, padded with NaN to the widest."""
    treatments: dict[int, Treatment] = field(default_factory=dict)
    """By row, for the rows that have one."""
    keys: list[bytes | None] = field(default_factory=list)
    values: list[bytes | None] = field(default_factory=list)
    """Like `keys`, one for each sample, or empty if all would be None."""
    labels: dict[str, Pairs] = field(default_factory=dict)
    """By the names in `streams`, for those that have any."""
    modes: dict[int, Pairs] = field(default_factory=dict)
    """By row, for the rows that have any."""

    def __len__(self) -> int:
        return len(self.streams)

    @classmethod
    def of(cls, rows: Sequence[Sample]) -> Self:
        layouts, layout_of = numbered([_layout(row.features) for row in rows])
        numbers = (
            r.features if isinstance(r.features, list) else r.features.values() for r in rows
        )
        return cls(
            streams=[row.stream for row in rows],
            partitions=np.array([row.partition for row in rows], np.int64),
            offsets=np.array([row.offset for row in rows], np.int64),
            parts=np.array([row.part for row in rows], np.int64),
            times=np.array([row.time for row in rows], np.int64),
            targets=np.array([row.target for row in rows], np.float64),
            layouts=layouts,
            layout_of=layout_of,
            features=pad(np.fromiter(chain.from_iterable(numbers), float), layouts, layout_of),
            treatments={i: row.treatment for i, row in enumerate(rows) if row.treatment},
            keys=[row.key for row in rows],
            values=[row.value for row in rows],
            labels={row.stream: row.labels for row in rows if row.labels},
            modes={i: row.modes for i, row in enumerate(rows) if row.modes},
        )

    def row(self, i: int) -> Sample:
        layout = self.layouts[self.layout_of[i]]
        numbers: list[float] = self.features[i, : width(layout)].tolist()
        return Sample(
            stream=self.streams[i],
            partition=int(self.partitions[i]),
            offset=int(self.offsets[i]),
            time=int(self.times[i]),
            target=float(self.targets[i]),
            features=numbers
            if isinstance(layout, int)
            else dict(zip(layout, numbers, strict=True)),
            part=int(self.parts[i]),
            treatment=self.treatments.get(i),
            key=self.keys[i] if self.keys else None,
            value=self.values[i] if self.values else None,
            labels=self.labels.get(self.streams[i], ()),
            modes=self.modes.get(i, ()),
        )

    def take(self, rows: Ints) -> "Samples":
        """The samples at `rows`, with only the layouts that they use."""
        picked: list[int] = rows.tolist()
        layouts, layout_of = self.layouts, self.layout_of[rows]
        if len(layouts) > 1 or not picked:
            used, layout_of = np.unique(layout_of, return_inverse=True)
            layouts = [layouts[i] for i in used]
        pick = itemgetter(*picked) if len(picked) > 1 else lambda each: [each[i] for i in picked]
        streams = list(pick(self.streams))
        labelled = self.labels.keys() & streams if self.labels else ()
        return Samples(
            streams=streams,
            partitions=self.partitions[rows],
            offsets=self.offsets[rows],
            parts=self.parts[rows],
            times=self.times[rows],
            targets=self.targets[rows],
            layouts=list(layouts),
            layout_of=layout_of,
            features=self.features[rows, : max(map(width, layouts), default=0)],
            treatments=by_row(list(map(self.treatments.get, picked))) if self.treatments else {},
            keys=list(pick(self.keys)) if self.keys else [],
            values=list(pick(self.values)) if self.values else [],
            labels={name: self.labels[name] for name in labelled},
            modes=by_row(list(map(self.modes.get, picked))) if self.modes else {},
        )

    @classmethod
    def join(cls, batches: Sequence["Samples"]) -> "Samples":
        """One batch that holds these, one after another."""
        if len(batches) < 2:
            return batches[0] if batches else cls.of([])
        sizes = list(map(len, batches))
        layout_of = np.concatenate([b.layout_of for b in batches])
        layouts, layout_of = merged([b.layouts for b in batches], layout_of, sizes)
        features = np.full((sum(sizes), max(b.features.shape[1] for b in batches)), nan)
        for start, batch in zip(accumulate(sizes, initial=0), batches, strict=False):
            features[start : start + len(batch), : batch.features.shape[1]] = batch.features
        return cls(
            streams=list(chain.from_iterable(b.streams for b in batches)),
            partitions=np.concatenate([b.partitions for b in batches]),
            offsets=np.concatenate([b.offsets for b in batches]),
            parts=np.concatenate([b.parts for b in batches]),
            times=np.concatenate([b.times for b in batches]),
            targets=np.concatenate([b.targets for b in batches]),
            layouts=layouts,
            layout_of=layout_of,
            features=features,
            treatments=joined_by_row([b.treatments for b in batches], sizes),
            keys=joined_originals([b.keys for b in batches], sizes),
            values=joined_originals([b.values for b in batches], sizes),
            labels={name: pairs for b in batches for name, pairs in b.labels.items()},
            modes=joined_by_row([b.modes for b in batches], sizes),
        )


def numbered(column: Sequence[Value]) -> tuple[list[Value], Ints]:
    """The distinct values, and each row's index into them."""
    if column and column[0] == column[-1] and column.count(column[0]) == len(column):
        return [column[0]], np.zeros(len(column), np.int64)
    index = {value: i for i, value in enumerate(dict.fromkeys(column))}
    return list(index), np.fromiter(map(index.__getitem__, column), np.int64, len(column))


def by_row(column: Sequence[Value | None]) -> dict[int, Value]:
    """The values that are neither None nor empty."""
    return dict(compress(enumerate(column), column))  # type: ignore[arg-type]


def merged(tables: list[list[Value]], index: Ints, sizes: list[int]) -> tuple[list[Value], Ints]:
    """One table of distinct values and an index into it, from an index into each batch's own."""
    distinct, renumbered = numbered(list(chain.from_iterable(tables)))
    first = np.cumsum([0, *map(len, tables[:-1])])
    return distinct, renumbered[np.repeat(first, sizes) + index]


def joined_by_row(parts: list[dict[int, Value]], sizes: list[int]) -> dict[int, Value]:
    starts = zip(accumulate(sizes, initial=0), parts, strict=False)
    return {start + row: value for start, part in starts for row, value in part.items()}


def joined_originals(parts: list[list[bytes | None]], sizes: list[int]) -> list[bytes | None]:
    columns = (part or [None] * size for part, size in zip(parts, sizes, strict=True))
    return list(chain.from_iterable(columns)) if any(parts) else []


def width(layout: Layout) -> int:
    return layout if isinstance(layout, int) else len(layout)


def filled(layouts: Sequence[Layout], layout_of: Ints) -> Flags:
    """Which cells of the feature matrix are not padding."""
    widths = np.array([width(layout) for layout in layouts], np.int64)
    cells: Flags = np.arange(widths.max(initial=0)) < widths[layout_of, None]
    return cells


def pad(numbers: Floats, layouts: Sequence[Layout], layout_of: Ints) -> Floats:
    """The feature matrix for samples whose values stand one after another in `numbers`."""
    if len(widths := set(map(width, layouts))) == 1:
        return numbers.reshape(len(layout_of), widths.pop())
    cells = filled(layouts, layout_of)
    features = np.full(cells.shape, nan)
    features[cells] = numbers
    return features


def _layout(features: dict[str, float] | list[float]) -> Layout:
    return len(features) if isinstance(features, list) else tuple(features)
