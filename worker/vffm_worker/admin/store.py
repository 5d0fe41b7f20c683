"""The state topic, as a command sees it from outside the group."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from math import nan
from time import monotonic

from confluent_kafka import KafkaException, Message
from confluent_kafka.admin import AdminClient

from vffm_worker.errors import RunError
from vffm_worker.kafka import clients, offsets, topics
from vffm_worker.kafka.alerts_topic import AlertsTopic
from vffm_worker.kafka.forwarding import home
from vffm_worker.kafka.offsets import Place
from vffm_worker.kafka.reading import explained, extent, scan, state_reader
from vffm_worker.kafka.state_log import StateLog, outline
from vffm_worker.pipeline import Policy
from vffm_worker.settings import Settings
from vffm_worker.storage.recovery import Recovered, recover

PATIENCE = 60.0
"""Seconds without progress: longer than a dead worker's transaction stays open."""


class Store:
    def __init__(self, settings: Settings, admin: AdminClient) -> None:
        if not (description := topics.describe(admin, settings.topics.state)):
            raise RunError(
                f"there is no state: the topic {settings.topics.state} does not exist; "
                "check VFFM_APPLICATION_ID, or start a worker first"
            )
        self.settings, self.admin = settings, admin
        self.numbers = range(description.partition_count)
        self._reader = state_reader(settings)
        self._state = StateLog(settings, admin, self._reader)

    def close(self) -> None:
        self._reader.close()

    def home(self, asset: str) -> int:
        return home(asset, len(self.numbers))

    def log(self, number: int) -> dict[bytes, bytes]:
        return self._state.read(number, self._reading()).records

    def value(self, number: int, key: bytes, *, certain: bool = False) -> bytes | None:
        """Of a small record. Being `certain` of one with no receipt takes a write."""
        end = self._state.append(number, b"barrier", None) if certain else 0
        found = self._state.read(number, self._reading(), value_of=outline, at_least=end)
        return found.records.get(key)

    def records(self, place: Place, start: int, end: int | None = None) -> Iterator[Message]:
        """Of the input or the repartition topic. Read nothing else before leaving off."""
        held = extent(self.admin, place)
        span = range(max(start, held.start), held.stop if end is None else end)
        return scan(self._reader, place, span, Deadline(f"reading {place[0]}"))

    def _reading(self) -> "Deadline":
        return Deadline(f"reading {self.settings.topics.state}")

    def load(
        self, number: int, policy: Policy | None = None, *, as_stored: bool = True
    ) -> Recovered:
        """As its worker last committed it, or else under this command's settings.

        `policy` stands in for those settings.
        """
        return self.recover(self.log(number), policy, as_stored=as_stored)

    def recover(
        self, log: dict[bytes, bytes], policy: Policy | None = None, *, as_stored: bool = True
    ) -> Recovered:
        alerts = AlertsTopic(self.settings, self.admin, Deadline("reading alerts"))
        policy = policy or self.settings.policy
        return recover(
            log, policy, as_stored=as_stored, published=alerts.since, horizon=alerts.horizon
        )

    def is_unattended(self) -> bool:
        """Whether the broker says that the group has no member. It may decline to say."""
        group = self.settings.application_id
        asked = self.admin.describe_consumer_groups([group], request_timeout=clients.TIMEOUT)
        try:
            return not asked[group].result().members
        except KafkaException:
            return False

    def group_offset(self, topic: str, number: int) -> int:
        """Negative if there is none."""
        waiting = Deadline("waiting for an open transaction")
        return offsets.committed(self._reader, [(topic, number)], waiting)[0]


@contextmanager
def opened(settings: Settings, admin: AdminClient) -> Iterator[Store]:
    """Whatever goes wrong with Kafka or the state in the block becomes a RunError."""
    try:
        with explained(settings), closing(Store(settings, admin)) as store:
            yield store
    except KafkaException as error:
        clients.raise_if_lasting(clients.cause(error))
        raise RunError(f"Kafka refused: {clients.cause(error).str()}") from None


class Deadline:
    """Call it while waiting. It raises RunError once `progress` has stood still for too long."""

    def __init__(self, doing: str) -> None:
        # The first call starts the clock: the model may be compiled before that.
        self._doing, self._progress, self._since = doing, nan, nan

    def __call__(self, progress: float = 0.0) -> None:
        if progress != self._progress:
            self._progress, self._since = progress, monotonic()
        elif monotonic() - self._since > PATIENCE:
            raise RunError(f"gave up {self._doing} after {PATIENCE:.0f} s with no progress")
