"""The open episodes in the stored state, grouped into incidents, and the mutes in force."""

from itertools import compress, groupby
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
from vffm_worker.pipeline.membership import is_verdict, shown_name, stream_of
from vffm_worker.pipeline.mutes import Muting, is_planned


class Incident(msgspec.Struct):
    incident: str
    asset: str
    whole: bool
    """Its episodes are those of the asset's verdict."""
    severity: Severity
    started_at: str | None
    streams: list[str]
    """The likeliest cause first: ranked by how early and how far each left normal."""
    muted: list[str]
    """Of those that have an episode here, the ones that are muted now."""
    episodes: list[Alert]
    """The latest alert of each open episode, in the order of `streams`."""
    warnings: list[Alert] = []
    """With a whole asset, the open warnings of its streams, the oldest first."""


class MuteView(msgspec.Struct):
    streams: str
    labels: dict[str, str]
    since: str | None
    until: str | None
    unmuted: bool
    """This is an exception from the mutes before it."""
    planned: bool = False
    """It has dates, or came as an event, and may not have started."""
    reason: str = ""


class Situation(msgspec.Struct):
    incidents: list[Incident]
    """Critical ones first. Within a severity, whole assets lead, and then the oldest."""
    mutes: list[MuteView]


def situation(store: Store, selector: Selector) -> Situation:
    """Raises UsageError if the user's choice matches nothing, lest a typo read as "all is well"."""
    incidents: list[Incident] = []
    mutes: dict[Muting, MuteView] = {}
    now, matched = time(), selector == Selector()
    names: list[str] = []
    for number in store.numbers:
        partition = store.load(number).partition
        matched = matched or bool(partition.streams.select(selector))
        names += () if matched else partition.streams.slot_of
        incidents += _incidents(partition, selector, now)
        # Every partition has a copy of each mute.
        for each in (*partition.streams.policy.planned, *partition.mutes):
            if (each.active or each.lifted or each.planned) and max(now, each.since) < each.until:
                since, until = (rfc3339(int(moment) * 10**6) for moment in (each.since, each.until))
                streams, labels = each.selector.streams, dict(each.selector.labels)
                how = each.lifted, is_planned(each), each.reason
                mutes[each] = MuteView(streams, labels, since, until, *how)
    if not matched:
        raise not_stored(selector, names)
    return Situation(_under_their_assets(sorted(incidents, key=_urgency)), list(mutes.values()))


def _urgency(each: Incident) -> tuple[bool, bool, str, str, list[str]]:
    is_warning = each.severity != "critical"
    return is_warning, not each.whole, each.started_at or "", each.asset, each.streams


def _under_their_assets(incidents: list[Incident]) -> list[Incident]:
    """An asset that is in trouble takes in its streams' warnings, from every partition."""
    in_trouble = {each.asset: each for each in incidents if each.whole}
    apart = []
    for each in incidents:
        if not each.whole and each.severity == "warning" and (asset := in_trouble.get(each.asset)):
            asset.warnings += each.episodes
            asset.muted += (name for name in each.muted if name not in asset.muted)
        else:
            apart.append(each)
    return apart


def _incidents(partition: Partition, selector: Selector, now: float) -> list[Incident]:
    streams = partition.streams

    def identity(alert: Alert) -> tuple[str, str, bool]:
        name = stream_of(alert)
        asset = streams.asset_name(streams.slot_of[name])
        return alert.incident or alert.episode, asset, is_verdict(name)

    chosen = {streams.at[slot].name for slot in streams.select(selector)}
    alerts = sorted((a for a in partition.open_alerts() if stream_of(a) in chosen), key=identity)
    found = []
    for (incident, asset, whole), group in groupby(alerts, identity):
        episodes = list(group)
        starts = [
            streams.at[streams.slot_of[stream_of(a)]].episodes[a.kind].started_at for a in episodes
        ]
        ranked = rank_streams(
            (stream_of(alert), inf if start == NO_TIME else start, alert.distance or 0.0)
            for alert, start in zip(episodes, starts, strict=True)
        )
        flags = partition.muted(streams.lookup(ranked), now)
        critical = any(alert.severity == "critical" for alert in episodes)
        found.append(
            Incident(
                incident=incident,
                asset=asset,
                whole=whole,
                severity="critical" if critical else "warning",
                started_at=rfc3339(min((s for s in starts if s != NO_TIME), default=NO_TIME)),
                streams=[s.stream for a in episodes for s in a.streams] if whole else ranked,
                muted=[shown_name(name) for name in compress(ranked, flags)],
                episodes=sorted(episodes, key=lambda alert: ranked.index(stream_of(alert))),
            )
        )
    return found
