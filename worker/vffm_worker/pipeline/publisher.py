"""Writes a stream's alerts, and keeps what their readers now believe of it."""

from collections.abc import Iterable

from msgspec.structs import replace

from vffm_worker.formats.records import Alert, Kind, Resolution, Severity, position_ids, rfc3339
from vffm_worker.formats.samples import NO_TIME
from vffm_worker.pipeline import precedents, sentences
from vffm_worker.pipeline.incidents import incident_of
from vffm_worker.pipeline.membership import ALL_TARGETS, shown_name
from vffm_worker.pipeline.outcome import Alerted, Moment, Outcome
from vffm_worker.pipeline.precedents import Precedent
from vffm_worker.pipeline.state import Alerting, Episode
from vffm_worker.pipeline.streams import Streams
from vffm_worker.text import one_line


class Publisher:
    """Every change goes into `outcome`: as an alert for readers, and for the journal."""

    def __init__(self, streams: Streams, outcome: Outcome) -> None:
        self._streams, self._outcome = streams, outcome

    def _opening(
        self, slot: int, kind: Kind, found: Severity, origin: Moment, started_at: int, now: Moment
    ) -> Alert:
        """The first alert of an episode, which is named after the sample at `origin`."""
        streams = self._streams
        # A verdict's id must differ from those of the sample's own stream.
        target = ALL_TARGETS if streams.facts["verdict"][slot] else streams.at[slot].target
        targets = None if target is None else [target]
        (sample,) = position_ids([origin.partition], [origin.offset], [origin.part], targets)
        episode = f"{sample}-{kind}"
        alone = kind == "peer"
        incident = episode if alone else incident_of(streams, slot, episode, started_at, now.time)
        return self._alert(
            slot, episode, kind, streams.severity(slot, kind, found), incident, started_at, now
        )

    def _sequel(self, slot: int, episode: Episode, now: Moment) -> Alert:
        last = episode.alert
        alert = self._alert(
            slot, last.episode, last.kind, last.severity, last.incident, episode.started_at, now
        )
        alert.distance, alert.deviation = last.distance, last.deviation
        alert.streams, alert.limit = last.streams, last.limit
        return alert

    def _alert(
        self,
        slot: int,
        episode: str,
        kind: Kind,
        severity: Severity,
        incident: str,
        started_at: int,
        now: Moment,
    ) -> Alert:
        return Alert(
            id="",
            episode=episode,
            kind=kind,
            state="firing",
            severity=severity,
            stream=self._name(slot),
            asset=self._streams.asset_name(slot),
            labels=self._streams.labels(slot),
            incident=incident,
            timestamp=rfc3339(now.time),
            partition=now.partition,
            offset=now.offset,
            started_at=rfc3339(started_at),
            summary="",
        )

    def _fire(
        self,
        slot: int,
        alert: Alert,
        started_at: int,
        now: Moment,
        was: Episode | None = None,
        *,
        worse: bool = False,
    ) -> None:
        """Publish the alert, unless it tells nothing new of the episode that it `was`."""
        alerting = self._streams.at[slot].alerting
        episodes = {kind: each for kind, each in alerting.episodes.items() if each is not was}
        episode = (
            replace(was, orphaned=False)
            if was
            else Episode(alert, started_at, (), first_offset=now.offset)
        )
        episode = replace(episode, peaks=precedents.peaks_with(episode.peaks, alert))
        if alert.severity == "critical" and not (was and was.severity == "critical"):
            length = length_of(episode, now)
            episode = replace(
                episode, excused=precedents.excuses(alerting.precedents, alert, length)
            )
            if episode.excused:
                alert.severity, alert.summary = "warning", sentences.excused(alert.summary)
        if was and not worse and (was.alert.kind, was.severity) == (alert.kind, alert.severity):
            episodes[alert.kind] = episode
        else:
            used = was.suffixes if was else ()
            as_opened = alert.episode.endswith(f"-{alert.kind}")
            suffix = alert.severity if as_opened else f"{alert.kind}-{alert.severity}"
            suffix += f"-{len(used)}" * (suffix in used)
            alert.id = f"{alert.episode}-{suffix}"
            self._publish(alert)
            episodes[alert.kind] = replace(
                episode, alert=replace(alert, labels={}), suffixes=(*used, suffix)
            )
        incident = None if alert.kind == "peer" else alert.incident
        self._set(slot, replace(alerting, episodes=episodes), incident)

    def _end(self, slot: int, kind: Kind, now: Moment, why: Resolution, summary: str) -> None:
        alert = self._sequel(slot, self._streams.at[slot].episodes[kind], now)
        alert.state, alert.resolution, alert.summary = "resolved", why, summary
        self._resolve(slot, alert, now)

    def _resolve(self, slot: int, alert: Alert, now: Moment) -> None:
        streams, alerting = self._streams, self._streams.at[slot].alerting
        alert.id = f"{alert.episode}-resolved"
        self._publish(alert)
        ended = next(each for each in alerting.episodes.values() if each.id == alert.episode)
        episodes = {kind: each for kind, each in alerting.episodes.items() if each is not ended}
        by_sample = alert.resolution in ("recovered", "adapted")
        until = now.time if by_sample and alert.kind != "peer" else None
        last = now if by_sample or alert.kind == "silent" else streams.hearing.last_heard(slot)
        names, by_operator = (ended.id, alert.incident), alert.resolution == "dismissed"
        precedent = Precedent(
            *names,
            alert.kind,
            alert.severity,
            ended.alert.direction,
            precedents.peaks_with(ended.peaks, alert),
            alert.distance or 0.0,
            ended.started_at,
            ended.first_offset,
            max(length_of(ended, last), 0),
            dismissed=by_operator
            or any(precedents.is_called(n, *names) for n in streams.no_faults),
            lasts=by_operator and alert.kind != "silent" and not ended.orphaned,
        )
        self._set(slot, replace(alerting, episodes=episodes), until=until, changed=[precedent])

    def _remember(self, slot: int, changed: Iterable[Precedent]) -> None:
        self._set(slot, self._streams.at[slot].alerting, changed=changed)

    def _name(self, slot: int) -> str:
        return shown_name(self._streams.at[slot].name)

    def _publish(self, alert: Alert) -> None:
        """A summary is passed on to people, and holds producers' names."""
        alert.summary = one_line(alert.summary)
        self._outcome.alerts.append(alert)

    def _set(
        self,
        slot: int,
        alerting: Alerting,
        incident: str | None = None,
        until: int | None = None,
        changed: Iterable[Precedent] = (),
    ) -> None:
        """The stream keeps its precedents, but for those that have `changed`."""
        stream = self._streams.at[slot]
        asset, past = stream.asset, precedents.with_all(stream.alerting.precedents, changed)
        alerting = replace(alerting, precedents=past)
        if self._streams.facts["spoken_for"][slot]:
            incident = until = None
        if alerting != stream.alerting:
            until = asset.incident_until if until is None else until
            change = Alerted(asset.name, stream.name, alerting, incident or asset.incident, until)
            self._streams.note(change)
            self._outcome.changes.append(change)


def length_of(episode: Episode | Precedent, now: Moment) -> int:
    """In microseconds or, without timestamps, in offsets."""
    if episode.started_at == NO_TIME or now.time == NO_TIME:
        return now.offset - episode.first_offset
    return now.time - episode.started_at
