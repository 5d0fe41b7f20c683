"""librdkafka's embedded broker, and the real worker running against it on a thread.

That broker speaks Kafka's protocol on loopback, but keeps nothing and proves nothing about
delivery. It cannot be asked to create or describe a topic.
"""

import tomllib
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from time import monotonic, sleep
from typing import Any

from confluent_kafka import Producer
from pydantic_settings import PydanticBaseSettingsSource, SettingsConfigDict

from vffm_worker.demo import filter
from vffm_worker.errors import RunError, UsageError
from vffm_worker.kafka import clients
from vffm_worker.kafka.topics import Topology
from vffm_worker.kafka.worker import Worker
from vffm_worker.monitoring import Monitor, serve
from vffm_worker.settings import HttpSettings, Settings

PARTITIONS = 4
"""What the embedded broker gives every topic."""

_JOIN_SECONDS = 30.0


class _OwnSettings(Settings):
    """Blind to variables and `.env`, which could point at the user's real broker."""

    model_config = SettingsConfigDict(env_file=None)

    @classmethod
    def settings_customise_sources(
        cls, *_: Any, **sources: Any
    ) -> tuple[PydanticBaseSettingsSource]:
        return (sources["init_settings"],)


def demo_settings(**others: object) -> Settings:
    return _OwnSettings.model_validate(tomllib.loads(filter.SETTINGS) | others)


@dataclass(frozen=True, slots=True)
class Running:
    settings: Settings
    metrics_url: str
    worker: Worker
    ended: Future[None]

    def check(self) -> None:
        """Raise what stopped the worker, if anything has."""
        if self.ended.done():
            self.ended.result()

    def finish(self) -> None:
        """Stop the worker, and wait for its last commit."""
        self.worker.stop()
        self.ended.result()


@contextmanager
def running_worker() -> Iterator[Running]:
    """Yields once the worker owns its partitions; it is stopped after, whatever happens."""
    with _broker() as settings, ExitStack() as stack:
        monitor = Monitor(settings.metrics)
        try:
            port = stack.enter_context(serve(monitor, settings.http))
        except UsageError:  # the usual port is busy
            port = stack.enter_context(serve(monitor, HttpSettings(port=0)))
        topology = Topology(PARTITIONS, {})
        worker = Worker(settings, topology, clients.connect(settings), monitor, "demo")
        ended = stack.enter_context(ThreadPoolExecutor(1, "worker")).submit(worker.run)
        stack.callback(worker.stop)
        running = Running(settings, f"http://{settings.http.host}:{port}/metrics", worker, ended)
        deadline = monotonic() + _JOIN_SECONDS
        while problem := monitor.status.why_unready():
            running.check()
            if monotonic() > deadline:
                raise RunError(f"the demo's worker did not become ready: {problem}")
            sleep(0.05)
        yield running


@contextmanager
def _broker() -> Iterator[Settings]:
    """The broker lives inside a client, for as long as that client does."""
    host = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    [broker] = host.list_topics(timeout=clients.TIMEOUT).brokers.values()
    kafka = {"bootstrap_servers": f"{broker.host}:{broker.port}", "log_level": 0}
    settings = demo_settings(application_id="vffm-demo", kafka=kafka)
    for topic in settings.topics.model_dump(exclude_none=True).values():
        host.list_topics(topic, timeout=clients.TIMEOUT)  # to ask about a topic creates it
    yield settings
