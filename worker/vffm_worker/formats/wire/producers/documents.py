"""Any JSON, and whatever else decodes to nested objects."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from vffm_worker.formats import limits
from vffm_worker.formats.rejects import BadSampleError, Reason
from vffm_worker.formats.wire.items import Items, Row
from vffm_worker.formats.wire.json_text import parse_json
from vffm_worker.formats.wire.names import Asset, asset_of_fields, label_pairs, series_name
from vffm_worker.formats.wire.paths import find, leaves
from vffm_worker.formats.wire.record import Record, check_encoded_key, stream_of_key
from vffm_worker.formats.wire.values import label, quoted

Shaped = TypeVar("Shaped")
Item = TypeVar("Item")

SCHEMA_ID_BYTES = 5
"""A Schema Registry's serializer starts a record with a zero byte and a 32-bit id."""
_LONGEST_FAULT = 120
"""msgspec quotes some values whole."""


def read(each: str | None, value: bytes, _: Record) -> Items:
    text = without_schema_id(value)
    if each is None and text.startswith(b"{"):
        return ((None, text, None, text),)
    return rows(parse_json(text), each)


def row(text: bytes) -> Row:
    return Row(parse_json(text))


def asset(record: Record, partition_count: int) -> Asset:
    """A key that a JSON Schema serializer wrote is JSON after a schema's id; any other is text."""
    key = record.key()
    if not key or not key.startswith(b"\0"):
        return stream_of_key(key, partition_count), ()
    check_encoded_key(key)
    try:
        return asset_of_document(parse_json(without_schema_id(key)))
    except BadSampleError:
        raise _no_name() from None


def without_schema_id(value: bytes) -> bytes:
    return value[SCHEMA_ID_BYTES:] if value.startswith(b"\0") else value


def rows(document: Any, each: str | None) -> Items:
    if each is None and type(document) is dict:
        return (Row(document, {}),)
    if each is None:
        elements, outer = document if isinstance(document, list) else [document], {}
    else:
        elements, outer = find(document, each), document if isinstance(document, dict) else {}
        if not isinstance(elements, list):
            raise BadSampleError(Reason.MALFORMED, f"there is no array {quoted(each)}")
    return [Row(e, outer) if type(e) is dict else _no_object() for e in _few_enough(elements)]


def shaped(
    document: Any, shape: type[Shaped], what: str, item: Callable[[Shaped], Item]
) -> list[Item | BadSampleError]:
    """An item for the document, or for each element of an array, that has a producer's shape."""
    items: list[Item | BadSampleError] = []
    for element in _few_enough(document) if isinstance(document, list) else [document]:
        try:
            items.append(item(msgspec.convert(element, shape)))
        except msgspec.ValidationError as error:
            items.append(not_shaped(what, error))
    return items


def not_shaped(what: str, error: Exception) -> BadSampleError:
    return BadSampleError(Reason.MALFORMED, f"not {what}: {str(error)[:_LONGEST_FAULT]}")


def asset_of_document(key: Any) -> Asset:
    """Names an asset by a key that was itself encoded: its one value, or its fields."""
    fields = leaves(key) if isinstance(key, dict | list) else {"": key}
    labels = {name: text for name, value in fields.items() if (text := label(value))}
    if not labels or any(v is not None and label(v) is None for v in fields.values()):
        raise _no_name()
    if len(fields) == 1:
        return asset_of_fields(labels)
    return series_name("", labels), label_pairs(labels)


def _few_enough(elements: list[Any]) -> list[Any]:
    """One more than the limit is enough to refuse the record."""
    return elements[: limits.SAMPLES_IN_RECORD + 1]


def _no_name() -> BadSampleError:
    detail = "the key does not hold text or exact numbers to name the stream; set input.stream"
    return BadSampleError(Reason.NO_STREAM, detail)


def _no_object() -> BadSampleError:
    return BadSampleError(Reason.WRONG_TYPE, "a sample is not an object")
