"""librdkafka clients, each with the settings that its job needs."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import monotonic, sleep
from typing import Any, TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from vffm_worker.errors import RunError, UsageError
from vffm_worker.monitoring.logs import Repeats, log
from vffm_worker.settings import Settings

TIMEOUT = 10.0
"""Seconds to wait for the broker's answer to one question."""

LARGEST_RECORD = 2 * 1024 * 1024
BATCH_BYTES = 1_000_000
RECORDS_IN_A_POLL = 64
"""Few enough to fit in memory if each is as large as a record may be."""

_FETCH_BYTES = 32 * 1024
"""librdkafka decompresses a whole fetch at once, and zstd can make it 6,000 times larger. A broker
always sends at least one batch, however large."""
_TRANSACTION_MS = 10_000
"""A crashed worker's open transaction holds up every reader for this long."""

_FAILOVER_SECONDS = 60.0
_FAILING_OVER = (
    KafkaError._TRANSPORT,
    KafkaError._TIMED_OUT,
    KafkaError.REQUEST_TIMED_OUT,
    KafkaError.NOT_CONTROLLER,
    KafkaError.LEADER_NOT_AVAILABLE,
)
T = TypeVar("T")

_REMEDIES = {
    KafkaError.TOPIC_AUTHORIZATION_FAILED: "grant Read on the input, and all on vffm's own topics",
    KafkaError.GROUP_AUTHORIZATION_FAILED: "grant Read on the group named by the application id",
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED: (
        "grant Write on transactional ids that start with the application id"
    ),
    KafkaError.CLUSTER_AUTHORIZATION_FAILED: "grant IdempotentWrite on the cluster",
    KafkaError.MSG_SIZE_TOO_LARGE: "raise max.message.bytes on vffm's topics to at least 1 MB",
    KafkaError.INVALID_TRANSACTION_TIMEOUT: (
        "set VFFM_KAFKA__TRANSACTION_TIMEOUT_MS to at most the broker's transaction.max.timeout.ms"
    ),
    KafkaError.INVALID_SESSION_TIMEOUT: "change VFFM_KAFKA__SESSION_TIMEOUT_MS",
    KafkaError.INVALID_RECORD: "vffm's output topics must not be compacted or validate records",
}

_librdkafka = logging.getLogger("vffm.librdkafka")
# Remarks on properties meant for another client, and errors that vffm handles and logs itself.
_REDUNDANT = ("CONFWARN", "TXNERR", "FATAL")
_librdkafka.addFilter(lambda record: not record.getMessage().startswith(_REDUNDANT))
# While no broker is up, each client reports twenty failed connections a second.
_librdkafka.addFilter(Repeats(seconds=30))


def connect(settings: Settings) -> AdminClient:
    """An admin client that has reached the cluster. Raises RunError with the last cause."""
    if region := settings.kafka.msk_iam_region:
        _msk_token(region)  # From inside the client, a failure would show only as a timeout.
    errors: list[KafkaError] = []

    def remember(error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            errors[:] = [error]

    admin: AdminClient = _create(AdminClient, settings, {"log_level": 0}, {"error_cb": remember})
    deadline = monotonic() + TIMEOUT
    while True:
        try:
            admin.list_topics(timeout=1)
        except KafkaException:
            admin.poll(0)
            refused = errors and errors[0].code() == KafkaError._AUTHENTICATION
            if refused or monotonic() > deadline:
                cause = errors[0].str() if errors else "no answer"
                raise RunError(
                    f"cannot connect to Kafka at {settings.kafka.bootstrap_servers} ({cause}); "
                    "check VFFM_KAFKA__BOOTSTRAP_SERVERS and the security settings"
                ) from None
        else:
            return admin


def consumer(settings: Settings, special: dict[str, object] | None = None) -> Consumer:
    """Reads committed records from the offsets that it is given, and commits nothing itself."""
    tuning = {
        "session.timeout.ms": 10_000,
        "heartbeat.interval.ms": 1000,
        "fetch.wait.max.ms": 100,
        "fetch.queue.backoff.ms": 10,
        "fetch.max.bytes": _FETCH_BYTES,
        "queued.max.messages.kbytes": 32 * 1024,
    }
    fixed: dict[str, object] = {
        "group.id": settings.application_id,
        "group.protocol": "classic",
        "partition.assignment.strategy": "cooperative-sticky",
        "isolation.level": "read_committed",
        "enable.auto.commit": False,
        "enable.auto.offset.store": False,
        "enable.partition.eof": True,
        "auto.offset.reset": "error",
        # It limits nothing that is read, but librdkafka wants fetch.max.bytes to be no smaller.
        "message.max.bytes": 1000,
    }
    client: Consumer = _create(Consumer, settings, tuning, fixed | (special or {}))
    return client


def producer(
    settings: Settings,
    transactional_id: str | None = None,
    batch_bytes: int = BATCH_BYTES,
    compression: str = "none",
) -> Producer:
    tuning: dict[str, object] = {"linger.ms": 10, "batch.size": batch_bytes}
    tuning["compression.type"] = compression
    fixed: dict[str, object] = {
        "enable.idempotence": True,
        "partitioner": "murmur2_random",
        "message.max.bytes": LARGEST_RECORD,
    }
    if transactional_id:
        tuning["transaction.timeout.ms"] = _TRANSACTION_MS
        # A commit sends at once whatever lingers. With a short linger, librdkafka's threads spin.
        tuning["linger.ms"] = min(500, int(100 * transaction_seconds(settings)))
        fixed["transactional.id"] = transactional_id
    client: Producer = _create(Producer, settings, tuning, fixed)
    return client


def prompt_producer(settings: Settings) -> Producer:
    """For small records that must arrive at once and in order, or else not at all."""
    fixed = {
        "linger.ms": 0,
        "enable.idempotence": False,
        "max.in.flight.requests.per.connection": 1,
        "delivery.timeout.ms": int(1000 * TIMEOUT),
    }
    client: Producer = _create(Producer, settings, {}, fixed)
    return client


def transaction_seconds(settings: Settings) -> float:
    return float(settings.kafka.properties().get("transaction.timeout.ms", _TRANSACTION_MS)) / 1000


def cause(error: KafkaException) -> KafkaError:
    found: KafkaError = error.args[0]
    return found


def patiently(admin: AdminClient, ask: Callable[[], T]) -> T:
    """Ask again if a broker has just failed, as another will answer. Raises KafkaException."""
    give_up_at = monotonic() + _FAILOVER_SECONDS
    while True:
        try:
            return ask()
        except KafkaException as error:
            if cause(error).code() not in _FAILING_OVER or monotonic() > give_up_at:
                raise
        sleep(0.2)
        # Left to itself, the client would keep waiting for the controller that it has cached.
        with suppress(KafkaException):
            admin.list_topics(timeout=1)


def raise_if_lasting(error: KafkaError) -> None:
    """Raise RunError if trying again could not help."""
    if remedy := _REMEDIES.get(error.code()):
        raise RunError(f"{error.str()}; {remedy}")


def note_retry(error: KafkaException, **fields: object) -> None:
    """Log that the state will be read again. Raises RunError if that could not help."""
    raise_if_lasting(cause(error))
    log(logging.WARNING, "restore_retried", cause(error).str(), **fields)


def _create(kind: Any, settings: Settings, tuning: dict[str, Any], fixed: dict[str, Any]) -> Any:
    """The user's properties override `tuning`, and `fixed` overrides both."""
    common = {"client.id": settings.application_id, "logger": _librdkafka, "error_cb": _log_error}
    if region := settings.kafka.msk_iam_region:
        common |= {"security.protocol": "SASL_SSL", "sasl.mechanism": "OAUTHBEARER"}
        common["oauth_cb"] = partial(_msk_token, region)
    properties = common | tuning | settings.kafka.properties() | fixed
    try:
        return kind(properties | {"allow.auto.create.topics": False})
    except KafkaException as error:
        raise UsageError(f"bad Kafka settings: {cause(error).str()}") from None


def _msk_token(region: str, _config: str = "") -> tuple[str, float]:
    """Amazon MSK takes a request signed with the process's AWS credentials as a bearer token."""
    try:
        from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
    except ImportError:
        raise UsageError("kafka.msk_iam_region needs an extra: pip install '.[msk]'") from None
    try:
        token, expiry_ms = MSKAuthTokenProvider.generate_auth_token(region)
    except Exception as error:  # The signer passes on whatever AWS's client raises.
        raise RunError(f"cannot log in to MSK; check the AWS credentials: {error}") from None
    return token, expiry_ms / 1000


def _log_error(error: KafkaError) -> None:
    log(logging.DEBUG, "kafka_error", error.str(), code=error.name())
