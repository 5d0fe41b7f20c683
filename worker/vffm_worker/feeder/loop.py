"""Reads a page, commits it, and goes on: first through the history, and then with the clock.

Nothing is kept that a restart could not find again, so any failure is met by trying anew.
"""

import logging
from collections.abc import Callable, Iterable
from itertools import chain
from time import monotonic, sleep

from confluent_kafka import KafkaException

from vffm_worker.errors import RunError, UsageError
from vffm_worker.feeder.outlet import Origin, Outlet, ReplacedError
from vffm_worker.feeder.records import Records
from vffm_worker.feeder.status import Side, Status
from vffm_worker.formats import counters
from vffm_worker.formats.answers import History, metric_of
from vffm_worker.formats.counters import Types
from vffm_worker.formats.records import rfc3339
from vffm_worker.formats.samples import Pairs
from vffm_worker.kafka import clients
from vffm_worker.monitoring.logs import log
from vffm_worker.prometheus.reader import Reader
from vffm_worker.prometheus.server import OutageError, Server
from vffm_worker.prometheus.source import Source
from vffm_worker.prometheus.survey import day_of, open_reader
from vffm_worker.settings import Settings

_LONGEST_PAUSE = 15.0
_SHORTEST_PAUSE = 0.1
_CLAIM_PAUSE = 5.0
"""For a feeder that has fenced this one to store its claim. Going on sooner would fence it back."""
_REPORT_SECONDS = 30.0


class Feeder:
    def __init__(
        self, settings: Settings, source: Source, name: str | None, delay: float, partitions: int
    ) -> None:
        """It stays `delay` seconds behind, as a sample is stored some time after its timestamp."""
        self.status = Status()
        self._input, self._source, self._delay = settings.input, source, delay
        self._pause = min(max(delay / 2, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        self._server = Server(source.url, source.headers, _warn, self._beat)
        origin = Origin.of(self._server.identity, (each.expression for each in source.queries))
        self._outlet = Outlet(settings, name, origin, partitions, self._beat)
        self._reader: Reader | None = None
        self._position, self._types = source.since, Types()
        self._stored_types: set[str] = set()
        self._records = Records(self._input, self._types)
        self._alive: set[Pairs] | None = None
        """The series that had not ended at the position."""
        self._has_resumed = self._has_sent = False
        self._show: Callable[[float], None] = lambda _: None
        self._began_at: int | None = None
        self._done, self._reported_at, self._failures = 0.0, monotonic(), 0

    def catch_up(self, show: Callable[[float], None]) -> None:
        """`show` is told the share that is done, often. It raises to stop the feeder."""
        self._show = show
        while not self._attempt():
            pass
        log(logging.INFO, "caught_up", "the history has been sent", **self._where())
        for query in self._reader.unmatched if self._reader and self._alive is not None else ():
            _warn(f"no series has matched {query} so far")

    def follow(self, show: Callable[[float], None]) -> None:
        self._show = show
        while True:
            began = monotonic()
            if self._attempt():
                self._sleep(began + self._pause - monotonic())

    def scrape(self) -> bytes:
        return self.status.scrape()

    def close(self) -> None:
        self._outlet.close()

    def _attempt(self) -> bool:
        """Whether it is now up to date. Once samples have gone through, it waits out any error."""
        side: Side = "kafka"
        pause = min(_SHORTEST_PAUSE * 2 ** min(self._failures + 1, 10), self._pause)
        try:
            if not self._outlet.is_open:
                self._resume()
            side = "prometheus"
            is_up_to_date = self._advance()
        except KafkaException as error:
            if not self._has_sent:
                clients.raise_if_lasting(clients.cause(error))
            side, problem = "kafka", clients.cause(error).str()
            if self._outlet.is_open:  # It may have been fenced: the error does not always say so.
                pause = max(pause, _CLAIM_PAUSE)
        except OutageError as error:
            problem = str(error)
        except (RunError, UsageError) as error:
            if not self._has_sent or isinstance(error, ReplacedError):
                raise
            problem = str(error)
        else:
            if self._failures:
                log(logging.INFO, "recovered", "the feeder goes on", **self._where())
            self._failures, self.status.problem = 0, None
            return is_up_to_date
        self._failures, self.status.problem = self._failures + 1, f"waiting for {side}"
        self.status.failures.labels(side).inc()
        log(logging.WARNING, "waiting", problem, side=side)
        if side == "kafka":
            self._outlet.close()
        self._sleep(pause)
        return False

    def _resume(self) -> None:
        position, types = self._outlet.open()
        if position is not None:
            self._position, self._has_resumed = position, True
        self._types |= types
        self._stored_types, self._alive = set(types), None
        self.status.position = self._position
        doing = "sending the history" if position is None else "going on where it stopped"
        log(logging.INFO, "resumed", doing, **self._where())

    def _advance(self) -> bool:
        reader = self._reader = self._reader or open_reader(self._server, self._source)
        reader.must_go_on = self._has_sent or self._has_resumed
        since, newest = self._position, self._server.newest()
        settled = newest - round(self._delay * 1000)
        settled -= settled % (reader.thinning or 1)
        if since >= settled:
            return True
        if self._alive is None:
            before = reader.alive(since) if self._has_resumed else set()
            self._learn_types(before, since, newest)
            self._alive = before
        until, history = reader.page(since, settled)
        alive = reader.alive(until)
        for metric in reader.histograms:
            self._server.warn(f"{metric} is a native histogram; query histogram_quantile() of it")

        self._learn_types((history.keys() | alive) - self._alive, since, newest)
        if not reader.must_go_on:  # Later, a refusal would block it for good.
            self._records.check(history)
        ended = {each: _end(history, each, since) for each in {*history, *self._alive} - alive}
        try:
            self._commit(history, ended, until)
        except KafkaException:
            reader.ask_for_less(until - since)  # The transaction may have run out of time.
            raise
        self._alive, self.status.series = alive, len(alive)
        self._report(since, settled)
        return until == settled

    def _commit(self, history: History, ended: dict[Pairs, int], until: int) -> None:
        markers = list(self._records.stale_markers(ended))
        new_types = {name: self._types[name] for name in self._types.keys() - self._stored_types}
        count = self._outlet.send(chain(self._records.samples(history), markers), until, new_types)
        self._stored_types |= new_types.keys()
        self._position = self.status.position = until
        self._has_sent |= bool(history)
        self.status.samples.inc(count - len(markers))
        self.status.ended.inc(len(markers))

    def _learn_types(self, series: Iterable[Pairs], since: int, newest: int) -> None:
        if not self._input.tells_counters:
            return
        unknown = (each for each in series if metric_of(each) not in self._types)
        if metrics := set(map(metric_of, filter(self._records.wants, unknown))):
            values = {metric: day_of(self._server, metric, since, newest) for metric in metrics}
            found = counters.types_of(values, self._server.types())
            self._types |= found
            if rising := sorted(metric for metric, kind in found.items() if kind == "rising"):
                taken = "these have no type and only count up, so they are taken for counters"
                log(logging.INFO, "counters", taken, metrics=rising)

    def _report(self, since: int, settled: int) -> None:
        began = self._began_at = since if self._began_at is None else self._began_at
        self._done = (self._position - began) / max(settled - began, 1)
        if self._position == settled:
            self._began_at, self._reported_at = None, monotonic()
        elif monotonic() > self._reported_at + _REPORT_SECONDS:
            self._reported_at = monotonic()
            log(logging.INFO, "catching_up", f"{self._done:.0%} has been sent", **self._where())

    def _where(self) -> dict[str, object]:
        return {"position": rfc3339(self._position * 1000)}

    def _sleep(self, seconds: float) -> None:
        self._beat()
        sleep(max(seconds, 0))

    def _beat(self) -> None:
        self.status.beat()
        self._show(self._done)


def _end(history: History, labels: Pairs, since: int) -> int:
    """The query API hides a stale marker, so it is dated just after the series' last sample."""
    return round(history[labels].item(-2) * 1000) + 1 if labels in history else since


def _warn(text: str) -> None:
    log(logging.WARNING, "prometheus_warning", text)
