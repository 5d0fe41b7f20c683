"""From members' steps to the summaries that their groups take: their assets', and their peers'."""

from typing import NamedTuple

import numpy as np
from vffm_model.assets.member import Share
from vffm_model.numerics.records import HUGE, Records

from vffm_worker.formats.samples import NO_TIME, Flags, Ints
from vffm_worker.groups import SUMMARY, Summaries, joined
from vffm_worker.pipeline.inputs import Marker
from vffm_worker.pipeline.outcome import Predicted
from vffm_worker.pipeline.streams import Streams

_OF_ASSET, _OF_PEERS = ("group", "member"), ("peers", "peer")
"""The facts that have a stream's group, and its own number there."""


class _Part(NamedTuple):
    steps: Ints
    """Where each row stands in its run. A marker comes just before its step."""
    rows: Records


def summaries_of(
    predicted: Predicted | None, muted: Flags | None, markers: list[Marker], streams: Streams
) -> Summaries | None:
    """Of the labelled steps and the stale markers of members, in the order in which those came."""
    parts = [_ended(markers, streams, kind) for kind in (_OF_ASSET, _OF_PEERS) if markers]
    names: dict[int, str] = {}
    if predicted and predicted.steps.shares is not None:
        terms = predicted.steps.terms
        labelled = ~np.isnan(predicted.samples.targets) | (terms["invalid"] > 0)
        parts.append(part := _steps(predicted, streams, _OF_ASSET, labelled))
        part.rows["idle"] = np.maximum(terms["idle"], terms["invalid"])[part.steps]
        part.rows["share"] = predicted.steps.shares[part.steps]
        away = np.unique(predicted.slots[part.steps[part.rows["share"]["distance"] > 0]])
        names = dict(zip(streams.facts["member"][away].tolist(), streams.names(away), strict=True))
    if predicted and streams.roster.peer_slots:
        parts.append(_of_peers(predicted, muted, streams))
    if not (parts := [each for each in parts if len(each.rows)]):
        return None
    rows = joined([each.rows for each in parts])
    if len(parts) > 1:
        rows = rows.take(np.argsort(np.concatenate([each.steps for each in parts]), kind="stable"))
    return Summaries(rows, streams.roster.names, names)


def _of_peers(predicted: Predicted, muted: Flags | None, streams: Streams) -> _Part:
    """A stream's first few samples are left out, as its pace is not known yet."""
    part = _steps(predicted, streams, _OF_PEERS, predicted.steps.seconds > 0)
    slots = predicted.slots[part.steps]
    stances = streams.roster.stances.take(slots)
    stances["target"] = np.clip(predicted.samples.targets[part.steps], -HUGE, HUGE)
    stances["shown"], stances["home"] = streams.facts["odd"][slots], streams.partition
    stances["muted"] = False if muted is None else muted[part.steps]
    part.rows["share"] = stances.view(Share.dtype)
    return part


def _steps(predicted: Predicted, streams: Streams, kind: tuple[str, str], known: Flags) -> _Part:
    samples, steps = predicted.samples, predicted.steps
    chosen = np.flatnonzero((streams.facts[kind[0]][predicted.slots] != 0) & known)
    at = slice(None) if len(chosen) == len(samples) else chosen
    slots = predicted.slots[at]
    rows = _blank(slots, streams, kind)
    place = rows["place"]
    place["partition"], place["offset"] = samples.partitions[at], samples.offsets[at]
    place["part"], place["time"] = samples.parts[at], samples.times[at]
    believed = np.where(np.isnan(steps.time[at]), NO_TIME, np.rint(steps.time[at] * 1e6))
    rows["order"], rows["seconds"] = _order(believed.astype(np.int64), rows), steps.seconds[at]
    if kind == _OF_ASSET:
        regular = np.isfinite(steps.patience[at]) & ~streams.recency["sparse"][slots]
        rows["patience"] = np.where(regular, steps.patience[at], 0)
        if streams.mutes:
            rows["muted_for"] = streams.mutes.seconds_left(slots, steps.time[at])
    return _Part(chosen, rows)


def _ended(markers: list[Marker], streams: Streams, kind: tuple[str, str]) -> _Part:
    markers = [each for each in markers if streams.facts[kind[0]][each.slot]]
    rows = _blank(np.array([each.slot for each in markers], np.int64), streams, kind)
    rows["place"] = np.array([tuple(each.moment) for each in markers], SUMMARY["place"])
    rows["order"], rows["ended"] = _order(rows["place"]["time"], rows), True
    return _Part(np.array([each.step for each in markers], np.int64), rows)


def _blank(slots: Ints, streams: Streams, kind: tuple[str, str]) -> Records:
    rows = np.zeros(len(slots), SUMMARY)
    rows["group"], rows["member"] = (streams.facts[name][slots] for name in kind)
    rows["spoken_for"] = streams.facts["spoken_for"][slots]
    return rows


def _order(times: Ints, rows: Records) -> Ints:
    return np.where(times == NO_TIME, rows["place"]["offset"], times)
