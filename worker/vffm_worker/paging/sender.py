"""The thread that keeps one Alertmanager up to date."""

import logging
from math import inf
from threading import Event, Thread
from time import monotonic, time

from vffm_worker.monitoring.logs import log
from vffm_worker.paging.client import Client, DeliveryError
from vffm_worker.paging.notice import Notice
from vffm_worker.paging.outbox import Outbox

REPEAT_SECONDS = 30.0
"""Alertmanager stores no alerts, so after a restart it knows only what is repeated."""
RETRY_SECONDS = 2.0
_WARNING_SECONDS = 60.0


class Sender(Thread):
    def __init__(self, client: Client) -> None:
        super().__init__(name="alertmanager", daemon=True)
        self.client, self.outbox = client, Outbox()
        self.up = False
        self.sent = self.failures = 0
        self.complete_at = monotonic()
        """When the Alertmanager last had everything."""
        self._stopping = Event()
        self._warned_at = -inf

    def stop(self) -> None:
        """Send what is waiting, if that works at the first try, and end."""
        self._stopping.set()
        self.outbox.has_news.set()

    def run(self) -> None:
        while not self._stopping.is_set():
            if not self._round():
                self._stopping.wait(RETRY_SECONDS)
        self._drain()

    def _round(self) -> bool:
        """Repeat everything, then send news as it comes until the next round is due."""
        next_round = monotonic() + REPEAT_SECONDS
        self.outbox.repeat_all(time())
        # An empty request shows a dead Alertmanager before there is a page to lose.
        if not len(self.outbox) and not self._post([]):
            return False
        while self._drain():
            self.complete_at = monotonic()
            if self._stopping.is_set() or monotonic() >= next_round:
                return True
            self.outbox.has_news.wait(next_round - monotonic())
            self.outbox.has_news.clear()
        return False

    def _drain(self) -> bool:
        while batch := self.outbox.take():
            if not self._post(batch):
                return False
        return True

    def _post(self, batch: list[Notice]) -> bool:
        now, address = time(), self.client.address
        try:
            self.client.post(b"[%b]" % b",".join(notice.encode(now) for notice in batch))
        except DeliveryError as error:
            self.up, self.failures = False, self.failures + 1
            if monotonic() - self._warned_at > _WARNING_SECONDS:
                self._warned_at = monotonic()
                message = f"pages cannot be delivered, and will be tried again: {error}"
                log(logging.WARNING, "alertmanager_failed", message, alertmanager=address)
            return False
        if not self.up:
            log(logging.INFO, "alertmanager_reached", "pages are delivered", alertmanager=address)
        self.up, self.sent = True, self.sent + len(batch)
        return True
