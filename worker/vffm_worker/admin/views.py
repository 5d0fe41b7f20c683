"""What `list` and `show` say of a stream, or of an asset's verdict."""

from collections.abc import Iterable, Iterator
from math import isfinite
from time import time
from typing import Literal

import msgspec
import numpy as np

from vffm_worker.formats.records import Kind, Severity, Signal, rfc3339
from vffm_worker.formats.samples import NO_TIME
from vffm_worker.pipeline import doubts, peers
from vffm_worker.pipeline.precedents import LARGER, LONGER
from vffm_worker.pipeline.streams import Streams


class OpenEpisode(msgspec.Struct):
    id: str
    kind: Kind
    severity: Severity
    started_at: str | None


class Dismissal(msgspec.Struct):
    """The like of it does not page, up to these sizes."""

    id: str
    kind: Kind
    direction: str | None
    up_to_deviation: float | None
    up_to_seconds: float | None


class StreamView(msgspec.Struct, rename={"forgetting": "lambda"}):
    stream: str
    asset: str
    labels: dict[str, str]
    partition: int
    status: Literal["warming", "ready"]
    samples: int
    last_sample_at: str | None
    target: float | None
    prediction: float | None
    normal: float | None
    forgetting: float | None
    sigma: float | None
    mae: float | None
    rmse: float | None
    last_value_mae: float | None
    features: list[str]
    delays: dict[str, int]
    """The features that were found to act late, with their delays in samples."""
    peers: str | None
    """Its group."""
    accepted_gap: float
    """The share by which it may differ from those."""
    waiting_for_labels: int
    episodes: list[OpenEpisode]
    evidence: dict[str, float]
    """How near the latest sample came to opening an episode, by each kind; above 1 it does."""
    held_back: str | None
    """What else keeps an episode from opening."""
    healthy: str | None
    """How far it is with its healthy period."""
    dismissed: list[Dismissal]


class AssetView(msgspec.Struct):
    asset: str
    labels: dict[str, str]
    partition: int
    last_round_at: str | None
    episodes: list[OpenEpisode]
    led_by: list[Signal]
    """As of the open episode's latest alert, the likeliest cause first."""
    evidence: dict[str, float]
    """How near the latest round came to opening an episode; above 1 it does."""
    muted: bool
    dismissed: list[Dismissal]


def asset_view(streams: Streams, slot: int, partition: int) -> AssetView:
    trouble = streams.at[slot].episodes.get("asset")
    return AssetView(
        asset=streams.asset_name(slot),
        labels=dict(streams.at[slot].asset.labels),
        partition=partition,
        last_round_at=rfc3339(int(streams.recency["time"][slot])),
        episodes=_episodes(streams, slot),
        led_by=trouble.alert.streams if trouble else [],
        evidence=_evidence(streams, slot),
        muted=_is_muted(streams, slot),
        dismissed=_dismissals(streams, slot),
    )


def views(streams: Streams, names: Iterable[str], partition: int) -> Iterator[StreamView]:
    slots = streams.lookup(list(names))
    gauges = streams.bank.gauges(slots)
    for row, slot in enumerate(slots.tolist()):
        stream = streams.at[slot]
        known = {name: float(each[row]) for name, each in gauges.items() if isfinite(each[row])}
        evidence = _evidence(streams, slot)
        group = streams.roster.names.get(streams.facts["peers"].item(slot))
        yield StreamView(
            stream=stream.name,
            asset=streams.asset_name(slot),
            labels=streams.labels(slot),
            partition=partition,
            status="ready" if known["progress"] >= 1 else "warming",
            samples=int(known["samples"]),
            last_sample_at=rfc3339(int(streams.recency["time"][slot])),
            target=known.get("target"),
            prediction=known.get("prediction"),
            normal=known.get("normal"),
            forgetting=known.get("forgetting"),
            sigma=known.get("sigma"),
            mae=known.get("mae"),
            rmse=known.get("rmse"),
            last_value_mae=known.get("naive_mae"),
            features=list(filter(None, stream.features)),
            delays=streams.delays(slot),
            peers=peers.shown(group.name) if group else None,
            accepted_gap=stream.accepted_gap,
            waiting_for_labels=len(stream.waiting),
            episodes=_episodes(streams, slot),
            evidence=evidence,
            held_back=_held_back(streams, slot, known, evidence),
            healthy=_healthy(streams, slot),
            dismissed=_dismissals(streams, slot),
        )


def _episodes(streams: Streams, slot: int) -> list[OpenEpisode]:
    return [
        OpenEpisode(episode.id, kind, episode.severity, rfc3339(episode.started_at))
        for kind, episode in streams.at[slot].episodes.items()
    ]


def _dismissals(streams: Streams, slot: int) -> list[Dismissal]:
    return [
        Dismissal(
            each.episode,
            each.kind,
            each.direction,
            None if each.kind == "asset" else LARGER * abs(sum(each.peaks.values())) or None,
            None if each.lasts or each.started_at == NO_TIME else LONGER * each.length / 1e6,
        )
        for each in streams.at[slot].alerting.precedents
        if each.dismissed
    ]


def _healthy(streams: Streams, slot: int) -> str | None:
    if streams.facts["input_only"][slot] or not (standard := streams.bank.standard(slot)):
        return None
    since, until = (rfc3339(int(each) * 10**6) for each in (standard.since, standard.until))
    return {
        "waiting": "it waits for the period's first sample",
        "learning": f"it learns until {until}",
        "kept": f"it keeps the normal of {standard.samples:,} samples from {since} to {until}",
        "too few": f"{doubts.of_period(streams, slot)}, so it learns as usual",
    }[standard.stage]


def _evidence(streams: Streams, slot: int) -> dict[str, float]:
    return {name: round(near, 2) for name, near in streams.bank.evidence(slot).items()}


def _is_muted(streams: Streams, slot: int) -> bool:
    return bool(streams.mutes and streams.mutes.at(np.array([slot]), time())[0])


def _held_back(
    streams: Streams, slot: int, known: dict[str, float], evidence: dict[str, float]
) -> str | None:
    if streams.facts["input_only"][slot]:
        return "it is an input only"
    if streams.bank.is_idle(slot):
        return "its machine has stopped, or is settling"
    if known["progress"] < 1 or "normal" not in known:
        return "it is still warming up"
    if _is_muted(streams, slot):
        return "it is muted"
    if streams.at[slot].episodes or max(evidence.values()) <= 1:
        return None
    rule, gap = streams.rule(slot), known["target"] - known["normal"]
    if max(evidence, key=evidence.__getitem__) == "dwell":  # no side or size applies to it
        return "alerts.min_duration" if rule.min_duration else None
    reasons = {
        "direction": rule.direction not in ("both", "above" if gap > 0 else "below"),
        "min_deviation": abs(gap) < rule.min_deviation,
        "min_relative_deviation": abs(gap) < rule.min_relative_deviation * abs(known["normal"]),
        "min_duration": rule.min_duration > 0,
    }
    return next((f"alerts.{name}" for name, holds in reasons.items() if holds), None)
