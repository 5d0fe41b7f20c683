"""What every format takes from a Kafka record, and what it gives back."""

from collections import Counter
from collections.abc import Callable
from datetime import tzinfo
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

import msgspec

from vffm_worker.errors import RunError
from vffm_worker.formats import limits
from vffm_worker.formats.rejects import BadSampleError, Reason, Reject, Skip
from vffm_worker.formats.samples import NO_TIME, Samples
from vffm_worker.formats.timestamps import Moment, microseconds, within_range
from vffm_worker.formats.wire.names import plain_spaces

DEFAULT_STREAM = "default"
_TIMES_KEPT = 4096
_ENCODED_KEY_BYTES = 8 * limits.STREAM_NAME_BYTES
"""A key with a schema is longer than the name that it holds."""


class Record(Protocol):
    """The part of `confluent_kafka.Message` that is read."""

    def key(self) -> bytes | None: ...
    def value(self) -> bytes | None: ...
    def offset(self) -> int | None: ...
    def timestamp(self) -> tuple[int, int]: ...
    def headers(self) -> Any: ...


class Decoded(NamedTuple):
    samples: Samples
    rejects: list[Reject]
    """At most one for each record, in input order."""
    skipped: Counter[Skip]
    """Records, or their rows and points, that gave neither a sample nor a reject."""
    unsupported: tuple[str, ...] = ()
    """Some of the metrics that were skipped because they have no single value."""


class PassedOver(msgspec.Struct, frozen=True, gc=False):
    reason: Skip
    metric: str = ""


class RegistryUnavailableError(Exception):
    """The Schema Registry gave no answer. Nothing is wrong with the records: try them again."""


class UnusableSchemaError(RunError):
    """A schema exists but cannot be read. Every record that names it would be lost, so stop."""


def rejected(record: Record, partition: int, error: BadSampleError) -> Reject:
    offset = record.offset() or 0
    return Reject(partition, offset, record.key(), record.value(), error.reason, error.detail)


def check_size(data: bytes, limit: int = limits.RECORD_BYTES, what: str = "the record") -> None:
    if len(data) > limit:
        detail = f"{what} has {len(data)} bytes; the limit is {limit}"
        raise BadSampleError(Reason.TOO_LARGE, detail)


def check_encoded_key(key: bytes) -> None:
    check_size(key, _ENCODED_KEY_BYTES, "the key")


def header(record: Record, name: str) -> bytes:
    """The last value of a header; empty if the record has none."""
    try:
        return ((headers := record.headers()) and dict(headers).get(name)) or b""
    except (UnicodeDecodeError, SystemError):  # confluent-kafka, on a name that is not UTF-8
        raise BadSampleError(Reason.MALFORMED, "a header's name is not UTF-8") from None


def record_time(record: Record) -> int:
    available, milliseconds = record.timestamp()
    return within_range(milliseconds * 1000) if available and milliseconds >= 0 else NO_TIME


def time_reader(zone: tzinfo | None) -> Callable[[object, Record], int]:
    """`microseconds`, made quick for the usual times. With no time, the record's own is taken."""
    of_text = lru_cache(_TIMES_KEPT)(lambda text: microseconds(text, zone))

    def read(time: object, record: Record) -> int:
        if type(time) is int:
            if 10**17 <= time < 10**20:
                return time // 1000
            if 0 <= time < 10**14:
                return time * (1_000_000 if time < 10**11 else 1000)
        elif type(time) is str:
            return of_text(time)
        elif type(time) is Moment:
            return time.microseconds(zone)
        return record_time(record) if time is None else microseconds(time, zone)

    return read


def stream_of_key(key: bytes | None, partition_count: int) -> str:
    if key is None:
        if partition_count == 1:
            return DEFAULT_STREAM
        detail = "the record has no key to name its stream, and the topic has several partitions"
        raise BadSampleError(Reason.NO_STREAM, detail)
    if not key:
        raise BadSampleError(Reason.NO_STREAM, "the key, which names the stream, is empty")
    check_size(key, limits.STREAM_NAME_BYTES, "the key")
    try:
        return plain_spaces(key.decode())
    except UnicodeDecodeError:
        detail = "the key, which names the stream, is not UTF-8 text"
        raise BadSampleError(Reason.NO_STREAM, detail) from None
