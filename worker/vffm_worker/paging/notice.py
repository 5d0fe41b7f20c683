"""A page in Alertmanager's words."""

from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from vffm_worker.formats.records import Alert
from vffm_worker.monitoring.ledger import LEASE_SECONDS
from vffm_worker.monitoring.pages import Page
from vffm_worker.monitoring.signals import signal_text
from vffm_worker.paging import first_steps
from vffm_worker.pipeline.membership import is_verdict, stream_of
from vffm_worker.text import inert

_ALERT_NAMES = {"warning": "VffmWarningEpisode", "critical": "VffmCriticalEpisode"}
_CROWDED = " Many other streams fell silent with it."
_EARLY_SECONDS = 5.0
"""An end is dated back by more than the clock's error, as one in the future would still fire."""


class Notice(NamedTuple):
    """Its times are by the monotonic clock."""

    partition: int
    labels: bytes
    """As JSON. Alertmanager takes alerts with the same labels for one."""
    annotations: bytes
    starts_at: float
    """When it began to page. An earlier time would make Alertmanager skip its `group_wait`."""
    resolved_at: float | None = None
    link: str | None = None

    def encode(self, now: float, epoch: float, lease: float = LEASE_SECONDS) -> bytes:
        """`epoch` is the Alertmanager's time at the monotonic clock's zero."""
        ends_at = now + lease if self.resolved_at is None else self.resolved_at - _EARLY_SECONDS
        return msgspec.json.encode(
            {
                "labels": msgspec.Raw(self.labels),
                "annotations": msgspec.Raw(self.annotations),
                # Alertmanager refuses an end before the start.
                "startsAt": datetime.fromtimestamp(epoch + min(self.starts_at, ends_at), UTC),
                "endsAt": datetime.fromtimestamp(epoch + ends_at, UTC),
                **({"generatorURL": self.link} if self.link else {}),
            }
        )


def labels(page: Page, application: str) -> bytes:
    own = {"alertname": _ALERT_NAMES[page.severity], "vffm_application": application}
    return msgspec.json.encode(page.labels | own, order="sorted")


def annotations(
    page: Page,
    runbook_url: str | None,
    counters: tuple[str, ...],
    ending: Alert | str | None = None,
) -> bytes:
    alert = ending if isinstance(ending, Alert) else page.alert
    summary = alert.summary
    if isinstance(ending, str):
        summary = ending
    elif page.crowded and not ending and not is_verdict(stream_of(alert)):
        summary += _CROWDED
    texts = {
        "summary": summary,
        "reading": _number(alert.target),
        "normal": _number(alert.normal),
        "limit": _number(alert.limit),
        "reaches_at": alert.reaches_at,
        "streams": "; ".join(signal_text(each, counters) for each in alert.streams),
        "incident": alert.incident,
        "episode": alert.episode,
        "started_at": alert.started_at,
        "resolution": alert.resolution,
    }
    shown = {name: inert(text) for name, text in texts.items() if text}
    steps = f"{first_steps.OF_KIND[alert.kind]} {first_steps.OF_ANY}"
    return msgspec.json.encode(shown | advice(None if ending else steps, runbook_url, alert.kind))


def advice(steps: str | None, runbook_url: str | None, heading: str) -> dict[str, str]:
    """The annotations that say what to do."""
    texts = {"description": steps, "runbook": runbook_url and f"{runbook_url}#{heading}"}
    return {name: text for name, text in texts.items() if text}


def _number(value: float | None) -> str | None:
    return None if value is None else f"{value:.10g}"
