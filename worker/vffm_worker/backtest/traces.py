"""Reduces streams of any length to a bounded number of points for plotting.

Samples are merged into buckets that keep their extremes, so no spike or dip of λ is lost. Around
the gravest alerts every sample has a bucket of its own.
"""

from collections.abc import Mapping, Sequence
from typing import BinaryIO

import msgspec
import numpy as np

from vffm_worker.backtest.clocks import keys
from vffm_worker.backtest.peer_rounds import Company
from vffm_worker.backtest.points import POINT, errors, read_back
from vffm_worker.formats.samples import NO_TIME, Floats, Ints

EVEN_BUCKETS = 120_000
DETAIL_BUCKETS = 40_000
_AROUND_ALERT = np.arange(-60, 71)
_SINGLE_MAX = float(np.finfo(np.float32).max)

# Each series' source, and how a bucket's samples are merged.
_EXTREMES = {
    "low": ("target", np.fmin),
    "high": ("target", np.fmax),
    "lower": ("lower", np.fmin),
    "upper": ("upper", np.fmax),
    "outlierLow": ("flagged", np.fmin),
    "outlierHigh": ("flagged", np.fmax),
    "sigma": ("sigma", np.fmax),
    "lambda": ("forgetting", np.fmin),
    "below": ("departure", np.fmin),
    "above": ("departure", np.fmax),
    "peersLow": ("peersLow", np.fmin),
    "peersHigh": ("peersHigh", np.fmax),
}
_MEANS = ("prediction", "normal", "departure", "error", "naiveError", "peersMedian")
_MEASURED, _EXPECTED = ("low", "high"), ("lower", "upper", "prediction", "normal")
_OF_PEERS = ("peersMedian", "peersLow", "peersHigh")
"""Only a stream that was compared has these."""


class Series(msgspec.Struct):
    numbers: bytes
    """float32, one for each bucket. Its value is `base + scale * number`."""
    base: float
    scale: float
    double: bool = False
    """They are float64 instead."""


class Trace(msgspec.Struct):
    timed: bool
    """Whether `x` is in Unix milliseconds; otherwise it is offsets."""
    x: bytes
    """float64, for each bucket's first sample."""
    starts: bytes
    """uint32: that sample's place in its stream."""
    series: dict[str, Series]

    @property
    def start(self) -> float:
        return float(np.frombuffer(self.x, "<f8")[0])

    @property
    def end(self) -> float:
        """Its last `x`."""
        return float(np.frombuffer(self.x, "<f8")[-1])


def traces(
    spill: BinaryIO,
    counts: Ints,
    plotted: Sequence[int],
    alerts: Sequence[tuple[int, int]],
    company: Company,
) -> list[Trace]:
    """A trace for each plotted stream. `alerts` are stream numbers and places, gravest first."""
    # All streams stand on one line, end to end, so that one search finds any sample's bucket.
    origins = np.cumsum(counts) - counts
    edges = _edges(counts, origins, plotted, alerts)
    wanted = np.isin(np.arange(len(counts)), plotted)
    merged = {name: np.full(len(edges), np.nan) for name in _EXTREMES}
    sums = {name: np.zeros((2, len(edges))) for name in _MEANS}
    times, offsets = np.zeros((2, len(edges)), np.int64)
    for points in read_back(spill, POINT):
        points = points[wanted[points["stream"]]]
        places = origins[points["stream"]] + points["index"]
        buckets = np.searchsorted(edges, places, "right") - 1
        first = edges[buckets] == places
        times[buckets[first]] = points["time"][first]
        offsets[buckets[first]] = points["offset"][first]
        more = dict(zip(_OF_PEERS, company.beside(points), strict=True))
        more["flagged"] = np.where(points["outlier"], points["target"], np.nan)
        with np.errstate(over="ignore", invalid="ignore"):
            more["departure"] = departure = points["target"] - points["normal"]
            for name, (source, merge) in _EXTREMES.items():
                merge.at(merged[name], buckets, more[source] if source in more else points[source])
            averaged = points["prediction"], points["normal"], departure, *errors(points)
            for name, values in zip(_MEANS, (*averaged, more["peersMedian"]), strict=True):
                known = ~np.isnan(values)
                sums[name][0] += np.bincount(buckets[known], values[known], len(edges))
                sums[name][1] += np.bincount(buckets[known], minlength=len(edges))
    with np.errstate(invalid="ignore"):
        merged |= {name: total / count for name, (total, count) in sums.items()}
    below, above = merged.pop("below"), merged.pop("above")
    merged["peak"] = np.where(-below > above, below, above)

    def trace(stream: int) -> Trace:
        own = slice(*np.searchsorted(edges, [origins[stream], origins[stream] + counts[stream]]))
        lacking = () if stream in company else _OF_PEERS
        series = {name: values[own] for name, values in merged.items() if name not in lacking}
        return _packed(edges[own] - origins[stream], times[own], offsets[own], series)

    return list(map(trace, plotted))


def places_at(
    spill: BinaryIO, moments: Mapping[int, Sequence[tuple[float | None, int]]]
) -> dict[int, list[int]]:
    """For some streams, how many samples each had before some moments.

    A moment is a time in Unix milliseconds, and an offset, which counts if there is no time.
    If a sample has both, its own place is given, even if it came out of order.
    """
    wanted = {stream: np.array(some, float).T for stream, some in moments.items()}
    places = {stream: np.zeros(len(some), np.int64) for stream, some in moments.items()}
    exact = {stream: np.full(len(some), -1) for stream, some in moments.items()}
    for points in read_back(spill, POINT) if moments else ():
        order = np.lexsort((points["time"], points["offset"], points["stream"]))
        streams, times, offsets, indexes = (
            points[name][order] for name in ("stream", "time", "offset", "index")
        )
        for stream, (milliseconds, offset) in wanted.items():
            own = slice(*np.searchsorted(streams, [stream, stream + 1]))
            if own.start == own.stop:
                continue
            time = np.where(np.isnan(milliseconds), NO_TIME, np.rint(1000 * milliseconds))
            by_time = np.searchsorted(np.sort(times[own]), time)
            by_offset = np.searchsorted(offsets[own], offset)
            places[stream] += np.where(np.isnan(milliseconds), by_offset, by_time)
            known, sought = keys(offsets[own], times[own].astype(float)), keys(offset, time)
            at = np.minimum(np.searchsorted(known, sought), len(known) - 1)
            np.copyto(exact[stream], indexes[own][at], where=known[at] == sought)
    return {n: np.where(exact[n] < 0, places[n], exact[n]).tolist() for n in moments}


def _edges(
    counts: Ints, origins: Ints, plotted: Sequence[int], alerts: Sequence[tuple[int, int]]
) -> Ints:
    """Where each bucket starts. Short streams leave their share to longer ones."""
    edges, left = [np.zeros(0, np.int64)], EVEN_BUCKETS
    for done, stream in enumerate(sorted(plotted, key=counts.__getitem__)):
        size = -(-counts[stream] // (left // (len(plotted) - done)))
        edges.append(origins[stream] + np.arange(0, counts[stream], size))
        left -= len(edges[-1])
    edges.append((origins + counts - 1)[list(plotted)])  # So that the plot reaches the end.
    for rank, (stream, place) in enumerate(alerts):
        near = _AROUND_ALERT if rank < DETAIL_BUCKETS // len(_AROUND_ALERT) else np.arange(2)
        edges.append(origins[stream] + np.clip(place + near, 0, counts[stream] - 1))
    return np.unique(np.concatenate(edges))


def _packed(starts: Ints, times: Ints, offsets: Ints, series: dict[str, Floats]) -> Trace:
    clock = _clock(times)
    x = np.maximum.accumulate(offsets) if clock is None else clock / 1000
    return Trace(
        timed=clock is not None,
        x=x.astype("<f8").tobytes(),
        starts=starts.astype("<u4").tobytes(),
        series={name: _series(name, values) for name, values in series.items()},
    )


def _series(name: str, values: Floats) -> Series:
    """Readings that single precision would not tell from their neighbours are kept whole."""
    series = singles(values)
    if name not in (*_MEASURED, *_EXPECTED, *_OF_PEERS):
        return series
    with np.errstate(over="ignore", invalid="ignore"):
        kept = series.base + series.scale * np.frombuffer(series.numbers, "<f4").astype(float)
        lost, changes = np.abs(kept - values), np.abs(np.diff(values))
    changes = np.sort(changes[changes > 0])
    allowed = changes[len(changes) // 10] / 10 if len(changes) else np.inf
    if name in _MEASURED:  # The page writes every digit before the point.
        allowed = min(allowed, 0.4)
    return (
        Series(values.astype("<f8").tobytes(), 0.0, 1.0, double=True)
        if (lost > allowed).any()
        else series
    )


def singles(values: Floats) -> Series:
    """From an origin and in a unit with which single precision still shows their movements."""
    known = np.sort(values[np.isfinite(values)])
    low, middle, high = known[len(known) * np.array([1, 10, 19]) // 20] if len(known) else [0] * 3
    scale = float(high / 2 - low / 2 or abs(middle) or 1)
    base = float(middle) if abs(middle) / 100 > scale or low == high else 0.0
    with np.errstate(over="ignore"):
        numbers = np.clip((values - base) / scale, -_SINGLE_MAX, _SINGLE_MAX)
    return Series(numbers.astype("<f4").tobytes(), base, scale)


def _clock(times: Ints) -> Ints | None:
    """The times with strays put in line, or None if they are too disordered to be an axis."""
    if len(times) < 3:
        return None if times[0] == NO_TIME or times[-1] < times[0] else times
    # The median of three leaves a rising run as it is, and removes a lone wrong time.
    steady = times.copy()
    steady[1:-1] = np.sort([times[:-2], times[1:-1], times[2:]], axis=0)[1]
    steady[0] = min(steady[:2])
    # An end has one neighbour. It is taken as wrong if it lies farther out than the rest is long.
    rest = int(steady[-2]) - int(steady[1])
    for end, neighbour in ((0, 1), (-1, -2)) if len(times) >= 20 else ():
        if abs(int(steady[end]) - int(steady[neighbour])) > rest:
            steady[end] = steady[neighbour]
    clock = np.maximum.accumulate(steady)
    orderly = np.mean(clock == times) >= 0.9 and np.mean(np.diff(clock) > 0) >= 0.2
    return clock if orderly and clock[0] != NO_TIME else None
