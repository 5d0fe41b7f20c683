"""The episodes that page. Both ways to a pager, direct and through Prometheus, read this list."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Protocol

import numpy as np
from msgspec.structs import replace
from prometheus_client.core import Metric as Family

from vffm_worker.formats.records import Alert, Severity
from vffm_worker.monitoring.crowds import in_crowd
from vffm_worker.monitoring.episodes import OpenEpisode
from vffm_worker.monitoring.exposition import label_text
from vffm_worker.monitoring.labels import episode_labels
from vffm_worker.monitoring.liveness import patience
from vffm_worker.monitoring.watch import Watch

_DATED_SECONDS = 60.0


@dataclass(frozen=True, slots=True)
class Page:
    alert: Alert
    crowded: bool
    """Its stream fell silent together with many others, which makes it critical."""
    labels: dict[str, str]
    series: str
    """Its labels in Prometheus's text format."""

    @classmethod
    def of(cls, alert: Alert, *, crowded: bool = False) -> "Page":
        labels = episode_labels(alert, "critical" if crowded else alert.severity)
        return cls(alert, crowded, labels, label_text(labels | {"vffm_incident": alert.incident}))

    @property
    def severity(self) -> Severity:
        return "critical" if self.crowded else self.alert.severity


class Pager(Protocol):
    """Passes pages on. The loop's thread calls it, so it must never wait."""

    def fire(self, partition: int, page: Page) -> None: ...

    def resolve(self, partition: int, page: Page, ending: Alert | str) -> None:
        """`ending` is the alert that ended the episode, or else says why the page stops."""

    def release(self, partition: int) -> None:
        """The partition's pages are now for its next owner to repeat and resolve."""

    def collect(self) -> Iterator[Family]:
        """Its metrics, for any thread."""


class Pages:
    def __init__(self) -> None:
        self.pager: Pager | None = None
        self._pages: dict[int, dict[OpenEpisode, Page]] = {}
        """By partition."""
        self._silence_changed = False

    def __iter__(self) -> Iterator[Page]:
        for pages in self._pages.values():
            yield from pages.values()

    def note(self, partition: int, episode: OpenEpisode, alert: Alert) -> None:
        """An episode that was open has grown or ended."""
        page = self._pages.get(partition, {}).get(episode)
        if alert.state == "resolved":
            self._stop(partition, episode, alert)
        elif page:
            self._put(partition, episode, Page.of(alert, crowded=page.crowded))

    def review(
        self, watches: Mapping[int, Watch], elapsed: float, listened: float, now: float, wall: float
    ) -> None:
        silent: dict[int, list[OpenEpisode]] = {number: [] for number in watches}
        for number, watch in watches.items():
            for episode in watch.episodes.review(elapsed, listened, wall):
                if not episode.due:
                    self._stop(number, episode, f"{episode.alert.stream} is muted.")
                elif episode.alert.kind == "silent":
                    silent[number].append(episode)
                    self._silence_changed = True
                else:
                    self._put(number, episode, Page.of(_dated(episode, now)))
        if self._silence_changed and watches:
            self._silence_changed = False
            self._grade_silence(watches, silent)

    def release(self, partition: int) -> None:
        self._pages.pop(partition, None)
        if self.pager:
            self.pager.release(partition)

    def _grade_silence(
        self, watches: Mapping[int, Watch], new: Mapping[int, list[OpenEpisode]]
    ) -> None:
        """Page for the `new` silences, and give all of them the severity of their crowd."""
        silent: list[tuple[int, OpenEpisode]] = []
        last_heard, patiences = [], []
        for number, watch in watches.items():
            old = [each for each in self._pages.get(number, ()) if each.alert.kind == "silent"]
            episodes = old + new[number]
            slots = watch.streams.lookup([each.alert.stream for each in episodes])
            silent += ((number, each) for each in compress(episodes, slots >= 0))
            last_heard.append(watch.streams.recency["processed_at"][slots[slots >= 0]])
            patiences.append(patience(watch.streams, slots[slots >= 0]))
        streams = sum(len(watch.streams) for watch in watches.values())
        crowd = in_crowd(np.concatenate(last_heard), np.concatenate(patiences), streams)
        for (number, episode), crowded in zip(silent, crowd.tolist(), strict=True):
            page = self._pages.get(number, {}).get(episode)
            if not page or page.crowded != crowded:
                self._put(number, episode, Page.of(episode.alert, crowded=crowded))

    def _put(self, partition: int, episode: OpenEpisode, page: Page) -> None:
        pages = self._pages.setdefault(partition, {})
        earlier = _take_earlier(episode, pages.get(episode))
        pages[episode] = page
        if not self.pager:
            return
        self.pager.fire(partition, page)
        # Alertmanager knows an alert by its labels, which include the kind and severity.
        for before in earlier:
            if before.labels != page.labels:
                successor = f"{page.alert.stream} now has a {page.severity} {page.alert.kind} page."
                self.pager.resolve(partition, before, successor)

    def _stop(self, partition: int, episode: OpenEpisode, ending: Alert | str) -> None:
        earlier = _take_earlier(episode, self._pages.get(partition, {}).pop(episode, None))
        self._silence_changed |= episode.alert.kind == "silent"
        if self.pager:
            for page in earlier:
                self.pager.resolve(partition, page, ending)


def _take_earlier(episode: OpenEpisode, own: Page | None) -> list[Page]:
    """What may be firing for the episode: this worker's page, or else the previous owner's."""
    inherited, episode.inherited = episode.inherited, None
    if not inherited:
        return [own] if own else []
    # Whether a silence was one of a crowd is not stored.
    may_be_crowded = inherited.kind == "silent" and inherited.severity != "critical"
    return [Page.of(inherited), *([Page.of(inherited, crowded=True)] if may_be_crowded else [])]


def _dated(episode: OpenEpisode, now: float) -> Alert:
    """A summary is in the present tense, which misleads if the page has waited, as in a mute."""
    alert = episode.alert
    if now - episode.noted_at < _DATED_SECONDS or not alert.timestamp:
        return alert
    return replace(alert, summary=f"As of {alert.timestamp}: {alert.summary}")
