"""Hands each page to every Alertmanager's sender, and reports how they are doing."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from prometheus_client.core import Metric as Family

from vffm_worker.formats.records import Alert
from vffm_worker.monitoring import Monitor, catalogue
from vffm_worker.monitoring.exposition import by_one_label
from vffm_worker.monitoring.pages import Page
from vffm_worker.paging import notice
from vffm_worker.paging.client import Client
from vffm_worker.paging.links import Links
from vffm_worker.paging.notice import Notice
from vffm_worker.paging.overflow import Overflow
from vffm_worker.paging.sender import Sender
from vffm_worker.settings import Settings

_STOP_SECONDS = 3.0
"""How long a stopping worker waits for its last notices to be sent."""


@contextmanager
def deliver(monitor: Monitor, settings: Settings) -> Iterator[None]:
    """Send the monitor's pages to `alertmanager.urls`, if there are any. Raises UsageError."""
    clients = [Client(url, settings.alertmanager) for url in settings.alertmanager.urls]
    senders = [
        Sender(client, Overflow(client, settings.application_id, settings.alertmanager.runbook_url))
        for client in {each.address: each for each in clients}.values()
    ]
    if senders:
        monitor.pages.pager = Delivery(senders, settings)
    for sender in senders:
        sender.start()
    try:
        yield
    finally:
        deadline = monotonic() + _STOP_SECONDS
        for sender in senders:
            sender.stop()
        for sender in senders:
            sender.join(max(deadline - monotonic(), 0))


class Delivery:
    """A `Pager`."""

    def __init__(self, senders: list[Sender], settings: Settings) -> None:
        self._senders = senders
        self._application = settings.application_id
        self._runbook_url = settings.alertmanager.runbook_url
        self._counters = settings.policy.counters
        self._links = Links(settings)

    def fire(self, partition: int, page: Page) -> None:
        self._put(partition, page, None)

    def resolve(self, partition: int, page: Page, ending: Alert | str) -> None:
        self._put(partition, page, ending)

    def release(self, partition: int) -> None:
        for sender in self._senders:
            sender.outbox.release(partition)

    def lag(self) -> float:
        return monotonic() - min(sender.complete_at for sender in self._senders)

    def collect(self) -> Iterator[Family]:
        now = monotonic()
        senders = [(sender.client.address, sender) for sender in self._senders]
        yield by_one_label(catalogue.ALERTMANAGER_UP, ((at, s.up) for at, s in senders))
        yield by_one_label(
            catalogue.ALERTMANAGER_LAG, ((at, now - s.complete_at) for at, s in senders)
        )
        yield by_one_label(catalogue.ALERTMANAGER_SENT, ((at, s.sent) for at, s in senders))
        yield by_one_label(catalogue.ALERTMANAGER_FAILURES, ((at, s.failures) for at, s in senders))

    def _put(self, partition: int, page: Page, ending: Alert | str | None) -> None:
        now = monotonic()
        made = Notice(
            partition,
            notice.labels(page, self._application),
            notice.annotations(page, self._runbook_url, self._counters, ending),
            starts_at=now,
            resolved_at=now if ending else None,
            link=self._links.to(page.alert),
        )
        for sender in self._senders:
            sender.outbox.put(made)
