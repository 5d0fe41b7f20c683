"""The open episodes in the stored state, grouped into incidents, and the mutes in force."""

from itertools import groupby
from math import inf
from time import time

import msgspec

from vffm_worker.admin.catalogue import not_stored
from vffm_worker.admin.store import Store
from vffm_worker.formats.records import Alert, Severity, rfc3339
from vffm_worker.formats.samples import NO_TIME
from vffm_worker.pipeline import Partition
from vffm_worker.pipeline.commands import Selector
from vffm_worker.pipeline.incidents import rank_streams


class Incident(msgspec.Struct):
    incident: str
    asset: str
    severity: Severity
    started_at: str | None
    streams: list[str]
    """The likeliest cause first: ranked by how early and how far each left normal."""
    muted: list[str]
    """Those of them that are muted now."""
    episodes: list[Alert]
    """The latest alert of each open episode, in the order of `streams`."""


class MuteView(msgspec.Struct):
    streams: str
    labels: dict[str, str]
    since: str | None
    until: str | None
    unmuted: bool
    """This is an exception from the mutes before it."""


class Situation(msgspec.Struct):
    incidents: list[Incident]
    """Critical ones first, and then the oldest."""
    mutes: list[MuteView]


def situation(store: Store, selector: Selector) -> Situation:
    """Raises UsageError if the user's choice matches nothing, lest a typo read as "all is well"."""
    incidents: list[Incident] = []
    mutes: dict[tuple[Selector, bool], MuteView] = {}
    now, matched = time(), selector == Selector()
    names: list[str] = []
    for number in store.numbers:
        partition = store.load(number).partition
        matched = matched or bool(partition.streams.select(selector))
        names += () if matched else partition.streams.slot_of
        incidents += _incidents(partition, selector, now)
        # Every partition has a copy of each mute.
        for each in partition.mutes:
            if (each.active or each.lifted) and now < each.until:
                since, until = (rfc3339(int(moment) * 10**6) for moment in (each.since, each.until))
                streams, labels = each.selector.streams, dict(each.selector.labels)
                view = MuteView(streams, labels, since, until, each.lifted)
                mutes[each.selector, each.lifted] = view
    if not matched:
        raise not_stored(selector, names)
    incidents.sort(
        key=lambda each: (each.severity != "critical", each.started_at or "", each.asset)
    )
    return Situation(incidents, list(mutes.values()))


def _incidents(partition: Partition, selector: Selector, now: float) -> list[Incident]:
    def identity(alert: Alert) -> tuple[str, str]:
        return alert.incident or alert.episode, alert.asset or alert.stream

    streams, found = partition.streams, []
    chosen = {streams.at[slot].name for slot in streams.select(selector)}
    alerts = sorted((a for a in partition.open_alerts() if a.stream in chosen), key=identity)
    for (incident, asset), group in groupby(alerts, identity):
        episodes = list(group)
        starts = [
            streams.at[streams.slot_of[a.stream]].episodes[a.kind].started_at for a in episodes
        ]
        ranked = rank_streams(
            (alert.stream, inf if start == NO_TIME else start, alert.distance or 0.0)
            for alert, start in zip(episodes, starts, strict=True)
        )
        flags = partition.muted(streams.lookup(ranked), now)
        critical = any(alert.severity == "critical" for alert in episodes)
        found.append(
            Incident(
                incident=incident,
                asset=asset,
                severity="critical" if critical else "warning",
                started_at=rfc3339(min((s for s in starts if s != NO_TIME), default=NO_TIME)),
                streams=ranked,
                muted=[name for name, flag in zip(ranked, flags, strict=True) if flag],
                episodes=sorted(episodes, key=lambda alert: ranked.index(alert.stream)),
            )
        )
    return found
