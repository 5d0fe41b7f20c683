"""Finds the pages that an Alertmanager has dropped, and raises one alert in their place.

With `--alerts.per-alertname-limit`, Alertmanager drops new alerts of a name that is full, and still
answers 200. All pages share two names, so a storm would hide later faults with no sign. The only
way to know is to ask what it holds.
"""

import logging
from collections import defaultdict
from math import inf
from time import monotonic

import msgspec

from vffm_worker.monitoring.logs import log
from vffm_worker.paging.client import Client, DeliveryError
from vffm_worker.paging.first_steps import OF_DROPPED
from vffm_worker.paging.notice import Notice, advice

_RECHECK_SECONDS = 300.0
"""A list is costly in a storm, so a page that was seen in one counts as held for this long."""
_NAMED = 10


class _Labels(msgspec.Struct, frozen=True, order=True):
    """Those that tell pages apart. A proxy may have added others."""

    stream: str = ""
    kind: str = ""
    severity: str = ""


class _Listed(msgspec.Struct):
    labels: _Labels


class Overflow:
    def __init__(self, client: Client, application: str, runbook_url: str | None) -> None:
        self._client, self._application, self._runbook_url = client, application, runbook_url
        self._held: set[_Labels] = set()
        self._listed_at = -inf
        self._is_unknown = False

    def notices(self, firing: list[Notice]) -> list[Notice]:
        """Call it once all that is `firing` has been sent. There is one for each severity.

        Every worker sends them with the same labels, so none may resolve them: they expire.
        """
        sent = {msgspec.json.decode(notice.labels, type=_Labels) for notice in firing}
        if not sent or (sent <= self._held and monotonic() - self._listed_at < _RECHECK_SECONDS):
            return []
        self._held, self._listed_at = self._held_of(sent), monotonic()
        streams = defaultdict(list)
        for dropped in sorted(sent - self._held):
            streams[dropped.severity].append(dropped.stream)
        return [self._notice(severity, names) for severity, names in streams.items()]

    def _held_of(self, sent: set[_Labels]) -> set[_Labels]:
        """All of them if it will not say, as when the credentials allow only writing."""
        try:
            answer = self._client.alerts(f'vffm_application="{self._application}"')
            listed = msgspec.json.decode(answer, type=list[_Listed])
        except (DeliveryError, ValueError) as error:
            if not self._is_unknown:
                why = error if isinstance(error, DeliveryError) else "the answer is no whole list"
                message = f"cannot list the alerts, so any that it drops go unnoticed: {why}"
                log(logging.WARNING, "pages_unchecked", message, alertmanager=self._client.address)
            self._is_unknown = True
            return sent
        self._is_unknown = False
        return sent & {each.labels for each in listed}

    def _notice(self, severity: str, streams: list[str]) -> Notice:
        summary = (
            f"Alertmanager is at its limit, and has dropped at least {len(streams):,} of the "
            f"{severity} pages, among them: {', '.join(streams[:_NAMED])}."
        )
        log(logging.ERROR, "pages_dropped", summary, alertmanager=self._client.address)
        labels = {
            "alertname": "VffmUnlistedPages",
            "severity": severity,
            "vffm_application": self._application,
        }
        texts = {"summary": summary} | advice(OF_DROPPED, self._runbook_url, "limits-on-alerts")
        return Notice(-1, msgspec.json.encode(labels), msgspec.json.encode(texts), monotonic())
