"""Keeps all of an application's models under settings that fit together.

A restore refuses models that do not fit the worker's settings. That is not enough: a worker with
other settings could be given an empty partition and learn there, and then no settings would open
all partitions. So a worker also compares itself with the rest of the application:

1. Before it joins the group, with the models of any partition.
2. If there were none, again before it learns its first sample. If there are still none, it writes a
   claim with its settings, and then reads the others' claims. Of two workers that start to learn at
   the same moment, at least one sees the other's claim, and stops.
"""

from contextlib import closing
from math import inf
from time import monotonic, time

from confluent_kafka import Consumer, KafkaError, KafkaException
from confluent_kafka.admin import AdminClient
from vffm_model import NewerFormatError, SnapshotError

from vffm_worker.errors import RunError
from vffm_worker.kafka import clients
from vffm_worker.kafka.reading import Report, explained, extent, scan, state_reader
from vffm_worker.pipeline import Policy
from vffm_worker.settings import Settings
from vffm_worker.storage import stored
from vffm_worker.storage.recovery import ShapeChangedError, stored_policy

_CLAIM = b"claim/"
_CLAIM_SECONDS = 60.0
"""By then the worker that made a claim has stored models, or has claimed again."""


class Agreement:
    """Its methods raise RunError if the settings do not fit, or KafkaException to be repeated."""

    def __init__(
        self, settings: Settings, admin: AdminClient, partition_count: int, report: Report
    ) -> None:
        self._settings, self._admin, self._report = settings, admin, report
        self._partition_count = partition_count
        self._holds_until = -inf

    def settle(self) -> None:
        """There are stored models that fit these settings, so no others can be stored."""
        self._holds_until = inf

    def check_models(self) -> bool:
        """Whether there are any models. All fit together, so the smallest partition tells."""
        places = [(self._settings.topics.state, n) for n in range(self._partition_count)]
        spans = {place: extent(self._admin, place, "committed end") for place in places}
        with closing(state_reader(self._settings)) as reader, explained(self._settings):
            for place, span in sorted(spans.items(), key=lambda item: len(item[1])):
                log: dict[bytes, bytes] = {}
                for record in scan(reader, place, span, self._report):
                    key, value = record.key() or b"", record.value()
                    if value is None:
                        log.pop(key, None)
                    else:
                        log[key] = b"" if key.startswith((stored.STREAM, stored.JOURNAL)) else value
                if policy := stored_policy(log):
                    if conflicts := self._settings.policy.conflicts(policy):
                        raise ShapeChangedError("; ".join(conflicts))
                    self.settle()
                    return True
        return False

    def before_learning(self) -> None:
        if (now := monotonic()) < self._holds_until or self.check_models():
            return
        self._claim()
        with closing(state_reader(self._settings)) as reader, explained(self._settings):
            claims = self._claims(reader)
        for policy in claims:
            if conflicts := self._settings.policy.conflicts(policy):
                raise RunError(
                    f"another worker has just begun to learn under other settings: "
                    f"{'; '.join(conflicts)}. Give all workers the same, and wait a minute"
                )
        self._holds_until = now + _CLAIM_SECONDS / 2

    def _claim(self) -> None:
        policy, producer = self._settings.policy, clients.producer(self._settings)
        key = stored.numbered(_CLAIM, stored.policy_id(policy))
        errors: list[KafkaError | None] = []
        producer.produce(
            self._settings.topics.state,
            stored.write(policy),
            key,
            0,
            on_delivery=lambda error, _: errors.append(error),
        )
        producer.flush(clients.TIMEOUT)
        if error := errors[0] if errors else KafkaError(KafkaError._TIMED_OUT):
            raise KafkaException(error)

    def _claims(self, reader: Consumer) -> list[Policy]:
        place, oldest = (self._settings.topics.state, 0), 1000 * (time() - _CLAIM_SECONDS)
        claims = {
            key: record.value()
            for record in scan(reader, place, extent(self._admin, place), self._report)
            if (key := record.key() or b"").startswith(_CLAIM) and record.timestamp()[1] > oldest
        }
        return [policy for value in claims.values() if value and (policy := _policy_in(value))]


def _policy_in(claim: bytes) -> Policy | None:
    try:
        return stored.read(claim, Policy)
    except NewerFormatError:
        raise
    except SnapshotError:
        return None
