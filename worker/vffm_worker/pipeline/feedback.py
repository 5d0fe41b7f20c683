"""Holds later alerts to what operators have dismissed: see `precedents.py`.

An episode that is dismissed while open *lasts* in its model, unheard. It fires under a new id only
if it gets clearly larger.
"""

from collections.abc import Callable

from msgspec.structs import replace

from vffm_worker.formats.records import Alert, Kind
from vffm_worker.pipeline import precedents, sentences
from vffm_worker.pipeline.outcome import Moment
from vffm_worker.pipeline.publisher import Publisher, length_of

Describe = Callable[[Alert], None]
_BY_EVENTS_ALONE = "peer", "invalid", "silent"


class Feedback(Publisher):
    def _is_dismissed(self, slot: int, was: Kind, alert: Alert, now: Moment) -> bool:
        """Whether a first alert is only news of a dismissed episode, which had that kind."""
        if not (past := precedents.lasting(self._streams.at[slot].alerting.precedents, was)):
            return False
        if alert.kind == "asset":  # or the small stirs at its end would seem to lead it
            alert.distance = max(alert.distance or 0.0, past.distance)
        if is_like := past.is_as_large(alert):
            self._remember(slot, [replace(past, kind=alert.kind)])
        else:
            self._end_dismissed(slot, was, now)
        return is_like

    def _end_dismissed(self, slot: int, kind: Kind, now: Moment) -> None:
        if past := precedents.lasting(self._streams.at[slot].alerting.precedents, kind):
            length = max(past.length, length_of(past, now))
            self._remember(slot, [replace(past, lasts=False, length=length)])

    def _review(self, slot: int, now: Moment, describe: Describe) -> None:
        """At a sample or a round that may bring no event: has an episode outgrown its excuse?

        An asset's is followed in any case, as only its rounds show how far its streams went.
        """
        alerting = self._streams.at[slot].alerting
        for kind, episode in alerting.episodes.items():
            is_followed = episode.excused or kind == "asset"
            if is_followed and not (episode.orphaned or kind in _BY_EVENTS_ALONE):
                alert = self._sequel(slot, episode, now)
                alert.direction = episode.alert.direction
                told = alert.deviation or 0.0, alert.distance or 0.0
                describe(alert)
                alert.direction = precedents.side_now(alert, *told)
                has_turned = alert.direction != episode.alert.direction
                # One that is nearly over must not page for its length.
                if episode.excused and (
                    has_turned or precedents.is_still_away(alert, episode.peaks)
                ):
                    alert.severity = "critical"
                alert.summary = sentences.of_outgrown(alert, self._streams.unit(slot))
                self._fire(slot, alert, episode.started_at, now, episode)
        for past in alerting.precedents:
            if past.lasts and past.kind not in _BY_EVENTS_ALONE:
                alert = self._opening(slot, past.kind, past.severity, now, past.started_at, now)
                alert.direction = past.direction
                describe(alert)
                alert.direction = precedents.side_now(alert, past.peak, past.distance)
                if past.kind == "limit" and alert.limit is None:  # the settings have dropped it
                    self._end_dismissed(slot, past.kind, now)
                elif not self._is_dismissed(slot, past.kind, alert, now):
                    alert.summary = sentences.of_outgrown(alert, self._streams.unit(slot))
                    self._fire(slot, alert, past.started_at, now)
