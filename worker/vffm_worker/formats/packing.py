"""Samples as compact columns, for the journal and the repartition topic."""

from collections.abc import Iterator, Sequence
from itertools import chain

import msgspec
import numpy as np

from vffm_worker.formats.samples import (
    Floats,
    Ints,
    Layout,
    Pairs,
    Samples,
    Treatment,
    by_row,
    filled,
    joined_by_row,
    joined_originals,
    merged,
    numbered,
    pad,
)

PIECE_BYTES = 900_000
"""With its envelope, a piece stays under Kafka's default limit of 1 MB for a record."""


class _Integers(msgspec.Struct, array_like=True, gc=False):
    """A column as its least value, and the rest in as few bytes as they need."""

    least: int
    size: int
    excess: bytes


class _Treatments(msgspec.Struct, array_like=True, gc=False):
    """Most samples share theirs with many others."""

    distinct: list[Treatment | None]
    index: _Integers


class Packed(msgspec.Struct, array_like=True, gc=False):
    streams: list[str]
    partitions: _Integers
    offsets: _Integers
    parts: _Integers
    times: _Integers
    targets: bytes
    layouts: list[Layout]
    layout_of: _Integers
    features: bytes
    treatments: _Treatments
    keys: list[bytes | None]
    values: list[bytes | None]
    labels: dict[str, Pairs] = {}
    modes: dict[int, Pairs] = {}


def pack(samples: Samples, *, originals: bool) -> Iterator[msgspec.Raw]:
    """MessagePack for `Packed`, in as many pieces as it takes for each to fit in a record."""
    packed = Packed(
        streams=samples.streams,
        partitions=_narrow(samples.partitions),
        offsets=_narrow(samples.offsets),
        parts=_narrow(samples.parts),
        times=_narrow(samples.times),
        targets=samples.targets.astype("<f8").tobytes(),
        layouts=samples.layouts,
        layout_of=_narrow(samples.layout_of),
        features=_unpadded(samples).astype("<f8", copy=False).tobytes(),
        treatments=pack_treatments(samples.treatments, len(samples)),
        keys=samples.keys if originals else [],
        values=samples.values if originals else [],
        labels=samples.labels,
        modes=samples.modes,
    )
    piece = msgspec.msgpack.encode(packed)
    if len(piece) <= PIECE_BYTES:
        yield msgspec.Raw(piece)
    elif len(samples) == 1 and originals:
        yield from pack(samples, originals=False)
    elif len(samples) == 1:
        raise ValueError(f"a sample of {len(piece)} bytes is past the limits of the input")
    else:
        count = min(len(samples), 2 + len(piece) // PIECE_BYTES)
        for rows in np.array_split(np.arange(len(samples)), count):
            yield from pack(samples.take(rows), originals=originals)


def pack_treatments(treatments: dict[int, Treatment], rows: int) -> _Treatments:
    distinct, index = numbered(list(map(treatments.get, range(rows))) if treatments else [None])
    return _Treatments(distinct, _narrow(index))


def unpack(pieces: Sequence[Packed]) -> Samples:
    """One batch from many pieces, which may be as small as one sample each."""
    sizes = [len(piece.streams) for piece in pieces]
    layout_of = _widen([piece.layout_of for piece in pieces], sizes)
    layouts, layout_of = merged([piece.layouts for piece in pieces], layout_of, sizes)
    index = _widen([piece.treatments.index for piece in pieces], sizes)
    treatments, index = merged([piece.treatments.distinct for piece in pieces], index, sizes)
    treated = list(map(treatments.__getitem__, index.data)) if any(treatments) else []
    return Samples(
        streams=list(chain.from_iterable(piece.streams for piece in pieces)),
        partitions=_widen([piece.partitions for piece in pieces], sizes),
        offsets=_widen([piece.offsets for piece in pieces], sizes),
        parts=_widen([piece.parts for piece in pieces], sizes),
        times=_widen([piece.times for piece in pieces], sizes),
        targets=_floats([piece.targets for piece in pieces]),
        layouts=layouts,
        layout_of=layout_of,
        features=pad(_floats([piece.features for piece in pieces]), layouts, layout_of),
        treatments=by_row(treated),
        keys=joined_originals([piece.keys for piece in pieces], sizes),
        values=joined_originals([piece.values for piece in pieces], sizes),
        labels={name: pairs for piece in pieces for name, pairs in piece.labels.items()},
        modes=joined_by_row([piece.modes for piece in pieces], sizes),
    )


def _unpadded(samples: Samples) -> Floats:
    if len(samples.layouts) == 1:
        return samples.features
    return samples.features[filled(samples.layouts, samples.layout_of)]


def _floats(pieces: list[bytes]) -> Floats:
    return np.frombuffer(b"".join(pieces), "<f8").astype(np.float64)


def _narrow(column: Ints) -> _Integers:
    least = int(column.min())
    span = int(column.max()) - least
    size = np.min_scalar_type(span).itemsize if span else 0
    return _Integers(least, size, (column - least).astype(f"<u{size}").tobytes() if size else b"")


def _widen(pieces: list[_Integers], sizes: list[int]) -> Ints:
    column = np.repeat(np.array([piece.least for piece in pieces], np.int64), sizes)
    size_of_row = np.repeat([piece.size for piece in pieces], sizes)
    for size in {piece.size for piece in pieces} - {0}:
        excess = b"".join([piece.excess for piece in pieces if piece.size == size])
        column[size_of_row == size] += np.frombuffer(excess, f"<u{size}").astype(np.int64)
    return column
