"""Kafka Connect's JsonConverter with schemas: `{"schema": ..., "payload": ...}`."""

from codecs import BOM_UTF8

import msgspec

from vffm_worker.formats.rejects import BadSampleError, Reason
from vffm_worker.formats.wire import logical
from vffm_worker.formats.wire.items import Items
from vffm_worker.formats.wire.json_text import NOT_QUICK, parse_converted, parse_json
from vffm_worker.formats.wire.memo import MEGABYTE, Memo
from vffm_worker.formats.wire.names import Asset
from vffm_worker.formats.wire.producers.documents import asset_of_document, read, rows
from vffm_worker.formats.wire.record import Record, check_encoded_key, stream_of_key


class _Schema(msgspec.Struct, gc=False):
    name: str | None = None
    field: str = ""
    fields: list["_Schema"] = []
    items: "_Schema | None" = None
    values: "_Schema | None" = None
    parameters: dict[str, str] = {}


class _Envelope(msgspec.Struct, gc=False):
    schema: msgspec.Raw
    payload: msgspec.Raw


_decode_envelope = msgspec.json.Decoder(_Envelope).decode


class ConnectReader:
    def __init__(self, each: str | None, partition_count: int) -> None:
        self._each, self._partition_count = each, partition_count
        self._converters = Memo(_converter_of_text, 8 * MEGABYTE)
        """Every record repeats its schema."""

    def read(self, value: bytes, record: Record) -> Items | None:
        text, convert = self._opened(value)
        if convert is None and text != b"null":
            return read(self._each, text, record)
        payload = parse_converted(text, convert)
        return None if payload is None else rows(payload, self._each)

    def asset(self, record: Record) -> Asset:
        """The key has an envelope of its own, unless the connector writes keys as text."""
        key = record.key()
        if key and key.startswith(b"{") and b'"payload"' in key:
            check_encoded_key(key)
            if (payload := parse_converted(*self._opened(key))) is not None:
                return asset_of_document(payload)
            key = None
        return stream_of_key(key, self._partition_count), ()

    def _opened(self, text: bytes) -> tuple[bytes, logical.Converter | None]:
        try:
            envelope = _decode_envelope(text.removeprefix(BOM_UTF8))
        except NOT_QUICK:
            parse_json(text)  # raises the closer reason, if it is not even JSON
            raise _no_envelope() from None
        return bytes(envelope.payload), self._converters[bytes(envelope.schema)]


def _converter_of_text(schema: bytes) -> logical.Converter | None:
    try:
        return _converter(msgspec.convert(parse_json(schema), _Schema | None))
    except msgspec.ValidationError:
        raise _no_envelope() from None


def _converter(schema: _Schema | None) -> logical.Converter | None:
    if schema is None:
        return None
    return logical.converter(schema.name, schema.parameters.get("scale")) or logical.container(
        {each.field: _converter(each) for each in schema.fields},
        _converter(schema.items or schema.values),
    )


def _no_envelope() -> BadSampleError:
    detail = "not a Kafka Connect envelope of schema and payload; for plain JSON use format json"
    return BadSampleError(Reason.MALFORMED, detail)
