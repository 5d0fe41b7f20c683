"""Finds the schema id, in a record's first bytes or in a header, and decodes with that schema."""

from collections.abc import Callable
from functools import lru_cache
from time import monotonic
from typing import Any
from uuid import UUID

from vffm_worker.formats.rejects import BadSampleError, Reason
from vffm_worker.formats.wire.items import Items
from vffm_worker.formats.wire.names import Asset
from vffm_worker.formats.wire.producers.documents import SCHEMA_ID_BYTES, asset_of_document, rows
from vffm_worker.formats.wire.record import (
    Record,
    RegistryUnavailableError,
    UnusableSchemaError,
    check_encoded_key,
    header,
    stream_of_key,
)
from vffm_worker.formats.wire.registry.avro import AvroReader
from vffm_worker.formats.wire.registry.client import Registry
from vffm_worker.formats.wire.registry.json_schema import JsonSchemaReader
from vffm_worker.formats.wire.registry.protobuf import ProtobufReader
from vffm_worker.formats.wire.settings import InputSettings
from vffm_worker.text import printable

_GUID_BYTES = 17
_SCHEMAS_KEPT = 1000
_LONGEST_CAUSE = 300


class RegistryReader:
    def __init__(self, settings: InputSettings, partition_count: int) -> None:
        self._registry = Registry(settings.registry)
        self._each = settings.each
        self._partition_count = partition_count
        self._patience = settings.registry.timeout
        self._reader = lru_cache(_SCHEMAS_KEPT)(self._new_reader)
        self._unusable: dict[int | UUID, tuple[Reason, str]] = {}
        self._seconds_wasted = 0.0

    def read(self, value: bytes, record: Record) -> Items:
        return rows(self._decode(header(record, "__value_schema_id") + value), self._each)

    def key(self, record: Record) -> tuple[bytes, bytes | None]:
        return header(record, "__key_schema_id"), record.key()

    def asset(self, record: Record) -> Asset:
        schema_id, key = self.key(record)
        framed = schema_id + key if key else b""
        if not framed.startswith((b"\0", b"\1")):
            return stream_of_key(key, self._partition_count), ()
        check_encoded_key(framed)
        try:
            return asset_of_document(self._decode(framed))
        except BadSampleError as error:
            raise BadSampleError(error.reason, f"in the key: {error.detail}") from None

    def end_batch(self) -> None:
        """Unknown ids are asked for once in a batch, however often it is tried, and then anew."""
        self._unusable.clear()
        self._seconds_wasted = 0.0

    def _decode(self, framed: bytes) -> Any:
        schema_id: int | UUID
        if framed.startswith(b"\0") and len(framed) >= SCHEMA_ID_BYTES:
            schema_id, body = int.from_bytes(framed[1:SCHEMA_ID_BYTES]), framed[SCHEMA_ID_BYTES:]
        elif framed.startswith(b"\1") and len(framed) >= _GUID_BYTES:
            schema_id, body = UUID(bytes=framed[1:_GUID_BYTES]), framed[_GUID_BYTES:]
        else:
            detail = "the record has no schema id, in its first bytes or in a header"
            raise BadSampleError(Reason.MALFORMED, detail)
        return self._reader(schema_id)(body)

    def _new_reader(self, schema_id: int | UUID) -> Callable[[bytes], Any]:
        if schema_id not in self._unusable:
            if self._seconds_wasted > self._patience:
                self._seconds_wasted = 0.0
                raise RegistryUnavailableError("many records name schemas that the registry lacks")
            started = monotonic()
            try:
                return self._compile(schema_id)
            except BadSampleError as error:
                self._unusable[schema_id] = error.reason, error.detail
                self._seconds_wasted += monotonic() - started
        raise BadSampleError(*self._unusable[schema_id])

    def _compile(self, schema_id: int | UUID) -> Callable[[bytes], Any]:
        # The registry's ids are signed 32-bit integers; it answers a larger one with a bare 404.
        if isinstance(schema_id, int) and not 0 < schema_id < 2**31:
            raise BadSampleError(Reason.UNKNOWN_SCHEMA, f"{schema_id} is not a schema's id")
        definition = self._registry.definition(schema_id)
        if definition.kind == "JSON":
            return JsonSchemaReader(definition).read
        try:
            reader = ProtobufReader if definition.kind == "PROTOBUF" else AvroReader
            return reader(definition).read
        except BadSampleError:
            raise
        except Exception as error:  # the libraries have no common error for a faulty schema
            raise UnusableSchemaError(
                f"cannot use schema {schema_id} of the Schema Registry, so the records that name "
                f"it were left unread: {printable(str(error)[:_LONGEST_CAUSE])}"
            ) from None
