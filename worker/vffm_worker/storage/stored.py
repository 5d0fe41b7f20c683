"""The records of a partition's state log, and their keys.

    head             where the partition stands; written by every transaction
    policy/<crc>     settings under which journal entries were made
    journal/<n>      the changes of one transaction, or a part of them
    stream/<name>    a snapshot, which includes every entry before its `sequence`
    damaged/<key>    a record that could not be read, kept as it was found

Every value is MessagePack in vffm_model's envelope, which has a format version and a checksum.
"""

import zlib
from typing import TypeVar

import msgspec
from vffm_model import SnapshotError
from vffm_model.envelope import seal, unseal

from vffm_worker.formats.packing import Packed
from vffm_worker.pipeline.outcome import Dropped, FellSilent
from vffm_worker.pipeline.policy import Policy
from vffm_worker.pipeline.stream import Snapshot

HEAD = b"head"
POLICY = b"policy/"
JOURNAL = b"journal/"
STREAM = b"stream/"
DAMAGED = b"damaged/"

Record = tuple[bytes, bytes | None]
"""A key and its value; None deletes the key."""


class Position(msgspec.Struct, array_like=True):
    """How far a partition has read. Offsets are those of the next record."""

    topic: str
    topic_id: str
    partition_count: int
    offset: int
    forwarded_offset: int
    """In the repartition topic."""
    forwarded_topic_id: str


class Head(msgspec.Struct, array_like=True):
    position: Position | None
    policy: int
    first_entry: int
    next_entry: int


class Learned(msgspec.Struct, array_like=True, tag="learned"):
    samples: Packed


class Entry(msgspec.Struct, array_like=True):
    policy: int
    now: float
    changes: list[Learned | Dropped | FellSilent]


class StoredStream(msgspec.Struct):
    sequence: int
    snapshot: Snapshot


T = TypeVar("T")


def write(record: object) -> bytes:
    return seal(msgspec.msgpack.encode(record))


def read(data: bytes, kind: type[T]) -> T:
    """Raises SnapshotError if the bytes are damaged, or NewerFormatError."""
    try:
        return msgspec.msgpack.decode(unseal(data), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise SnapshotError(f"not a {kind.__name__} record: {error}") from error


def policy_id(policy: Policy) -> int:
    return zlib.crc32(msgspec.msgpack.encode(policy))


def numbered(prefix: bytes, number: int) -> bytes:
    return b"%s%d" % (prefix, number)
