"""The transactional producer, and what its three kinds of error ask for."""

import logging
from collections.abc import Callable, Iterable
from concurrent import futures
from contextlib import suppress
from functools import partial
from secrets import token_hex
from threading import Thread
from time import monotonic

from confluent_kafka import KafkaError, KafkaException, Producer, TopicPartition

from vffm_worker.kafka import clients
from vffm_worker.kafka.dead_letters import Headers
from vffm_worker.monitoring.logs import log
from vffm_worker.settings import Settings

RECEIPT = b"receipt"
"""The key in the state topic that names the last transaction. See `state_log.py`."""

_CALL_SECONDS = 1.0
_OFFSETS_SECONDS = 5
"""Longer, because that call starts afresh when it is repeated, and the others resume."""
_FENCED = (KafkaError._FENCED, KafkaError.PRODUCER_FENCED, KafkaError.INVALID_PRODUCER_EPOCH)


class GaveUpError(Exception):
    """The worker was asked to stop, and the broker does not answer."""


class Transactions:
    """After a KafkaException from any method, call `abort`, and assume that nothing committed.

    A call that may be repeated is, for as long as `wait` returns; `wait` raises to give up.

    Call none inside an `except` block. When confluent-kafka raises there, it never releases the
    exception that was being handled, nor the batch and the models that its traceback holds.
    """

    def __init__(
        self,
        settings: Settings,
        name: str,
        wait: Callable[[], None],
        batch_bytes: int = clients.BATCH_BYTES,
        compression: str = "none",
    ) -> None:
        self._settings, self._batching = settings, (batch_bytes, compression)
        self._name = name
        # A stable id lets a restarted worker end its own crashed transaction at once.
        self._id = f"{settings.application_id}-{name}"
        self._wait = wait
        self._ready: Producer | None = None
        self.queue_seconds = 0.0
        """The time spent waiting for room in the producer's queue, which is the broker's doing."""

    def start(self) -> None:
        """Abort whatever this id left open."""
        if self._ready is None:
            producer = clients.producer(self._settings, self._id, *self._batching)
            self._persist(producer, producer.init_transactions)
            self._ready = producer

    def begin(self) -> None:
        self.start()
        self._producer.begin_transaction()

    def send_offsets(self, offsets: list[TopicPartition], group: object) -> None:
        """The group refuses these from a worker that has lost its place in it.

        librdkafka may wait for ever for a coordinator that has restarted (its issues 5456 and
        5511). Then the producer is replaced, and its successor fences it.
        """
        receipt, topics = token_hex(8), self._settings.topics
        marked = [TopicPartition(o.topic, o.partition, o.offset, receipt) for o in offsets]
        send = partial(self._producer.send_offsets_to_transaction, marked, group, _OFFSETS_SECONDS)
        self._persist(self._producer, lambda _: call_within(_OFFSETS_SECONDS + 1, send, self._wait))
        for number in {each.partition for each in offsets}:
            self.produce(topics.state, RECEIPT, receipt.encode(), number)

    def produce_all(
        self,
        topic: str,
        keys: Iterable[str | bytes | None],
        values: Iterable[bytes | None],
        partition: int = -1,
    ) -> None:
        produce = self._producer.produce
        for key, value in zip(keys, values, strict=True):
            try:
                produce(topic, value, key, partition)
                continue
            except BufferError:
                pass
            self.produce(topic, key, value, partition)

    def produce(
        self,
        topic: str,
        key: str | bytes | None,
        value: bytes | None,
        partition: int = -1,
        headers: Headers | None = None,
    ) -> None:
        while True:
            with suppress(BufferError):
                return self._producer.produce(topic, value, key, partition, headers=headers)
            began = monotonic()
            self._wait()
            _serve(self._producer.flush, 0.01)
            self.queue_seconds += monotonic() - began

    def commit(self) -> None:
        self._persist(self._producer, self._producer.commit_transaction)

    def abort(self, error: KafkaError) -> None:
        """Raises RunError if the next transaction would fail in the same way."""
        clients.raise_if_lasting(error)
        if self._ready is not None and not error.fatal():
            try:
                self._persist(self._ready, self._ready.abort_transaction)
                return
            except KafkaException as second:
                error = clients.cause(second)
        clients.raise_if_lasting(error)
        self._discard()
        if error.code() in _FENCED:
            # Another worker may have the same name, and the two must not take turns at fencing.
            self._id = f"{self._settings.application_id}-{self._name}-{token_hex(4)}"
        log(logging.WARNING, "producer_replaced", error.str(), transactional_id=self._id)

    def close(self) -> None:
        """Leave no transaction open to hold up readers, if the broker can be reached."""
        if self._ready is not None:
            with suppress(KafkaException):
                self._ready.abort_transaction(_CALL_SECONDS)
        self._discard()

    def poll(self) -> None:
        if self._ready is not None:
            _serve(self._ready.poll, 0)

    @property
    def _producer(self) -> Producer:
        assert self._ready is not None, "begin() comes first"
        return self._ready

    def _discard(self) -> None:
        if self._ready is not None:
            with suppress(KafkaException):
                self._ready.purge(blocking=False)
            _serve(self._ready.poll, 0)
        self._ready = None

    def _persist(self, producer: Producer, call: Callable[[float], object]) -> None:
        while True:
            try:
                call(_CALL_SECONDS)
            except KafkaException as error:
                if not clients.cause(error).retriable():
                    raise
            except SystemError as error:  # See `_serve`.
                if not isinstance(error.__cause__, KafkaException):
                    raise
                raise KafkaException(clients.cause(error.__cause__)) from None
            else:
                return
            _serve(producer.poll, 0)
            self._wait()


def _serve(call: Callable[[float], object], seconds: float) -> None:
    """Run the producer's callbacks. A fatal error is left for its next request to raise again.

    confluent-kafka wraps such an error in a SystemError if a log line follows it in the same call.
    """
    with suppress(KafkaException, SystemError):
        call(seconds)


def call_within(seconds: int, call: Callable[[], object], wait: Callable[[], None]) -> None:
    """A deadline for a librdkafka call that may ignore its own.

    Raises what `call` raises, or a fatal KafkaException if it has to be left behind.
    `wait` is called once a second, and raises to give up sooner.
    """
    answer: futures.Future[Exception | None] = futures.Future()

    def run() -> None:
        try:
            call()
        except Exception as error:
            answer.set_result(error)
        else:
            answer.set_result(None)

    # Not an executor's thread, which the process would wait for at exit.
    Thread(target=run, name="watched", daemon=True).start()
    for _ in range(seconds):
        if futures.wait([answer], timeout=1).done:
            if (error := answer.result()) is None:
                return
            # A fresh one: this frame holds `error`, and would form a cycle with its traceback.
            raise type(error)(*error.args)
        wait()
    message = f"the Kafka client did not return within {seconds} s"
    raise KafkaException(KafkaError(KafkaError._TIMED_OUT, message, fatal=True))
