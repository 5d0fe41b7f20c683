"""Protobuf, with message classes built from the registry's descriptors.

A plain proto3 number is not sent when it is 0, so an absent one is 0. Only a field that is
`optional`, in a `oneof` or wrapped can be missing.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC
from decimal import Decimal
from io import BytesIO
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from confluent_kafka.schema_registry.serde import SchemaId
from confluent_kafka.serialization import SerializationError
from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import DecodeError

from vffm_worker.formats import limits
from vffm_worker.formats.rejects import BadSampleError, Reason
from vffm_worker.formats.timestamps import Moment
from vffm_worker.formats.wire.json_text import too_deep
from vffm_worker.formats.wire.registry.client import Definition
from vffm_worker.formats.wire.registry.descriptors import MAIN, descriptors
from vffm_worker.formats.wire.values import as_number, decimal

_MOST_FIELDS = 500_000
"""An empty message takes two bytes, however many fields it has."""
_LONGEST_PATH = 2 * limits.NESTING
_ANY_ID = bytes(5)


class ProtobufReader:
    def __init__(self, definition: Definition) -> None:
        self._pool = descriptor_pool.DescriptorPool()
        files = descriptors(definition.references | {MAIN: definition.text})
        for file in files.values():
            self._pool.AddSerializedFile(file.SerializeToString())
        self._file = files[MAIN]

    def read(self, body: bytes) -> Any:
        """`body` starts with the path of indexes to the message's type in its file."""
        framing = SchemaId("PROTOBUF")
        try:
            start = framing.from_bytes(BytesIO(_ANY_ID + body[:_LONGEST_PATH])).tell()
            message_class = self._message_class(framing.message_indexes or [0])
            message = message_class.FromString(body[start - len(_ANY_ID) :])
            return _plain(message, 1, iter(range(_MOST_FIELDS)))
        except (DecodeError, SerializationError, EOFError, LookupError, ValueError, OverflowError):
            detail = "the record is not Protobuf of the schema it names"
            raise BadSampleError(Reason.MALFORMED, detail) from None

    def _message_class(self, indexes: list[int]) -> Any:
        names, choices = [self._file.package], self._file.message_type
        for index in indexes:
            if index < 0:
                raise IndexError(index)
            names.append(choices[index].name)
            choices = choices[index].nested_type
        descriptor = self._pool.FindMessageTypeByName(".".join(names).lstrip("."))
        return message_factory.GetMessageClass(descriptor)


def _date(given: Any) -> str:
    return f"{given.year:04}-{given.month:02}-{given.day:02}"


def _date_time(given: Any) -> Moment:
    clock = f"{given.hours:02}:{given.minutes:02}:{given.seconds:02}.{given.nanos:09}"
    local = Moment(f"{_date(given)}T{clock}", kind="local")
    with suppress(BadSampleError, ValueError, ZoneInfoNotFoundError, OSError):
        if given.HasField("utc_offset"):
            return Moment(local.microseconds(UTC) - given.utc_offset.seconds * 10**6)
        return (
            Moment(local.microseconds(ZoneInfo(given.time_zone.id)))
            if given.time_zone.id
            else local
        )
    return Moment("")


def _decimal_of_text(given: Any) -> Any:
    """Empty text is 0, by the type's definition."""
    number = as_number(given.value or "0")
    with suppress(ArithmeticError):
        return Decimal(given.value or "0") if number is not None else given.value
    return number


def _is_debeziums(descriptor: Any) -> bool:
    types = {field.name: field.type for field in descriptor.fields if not field.is_repeated}
    return types == {"scale": FieldDescriptor.TYPE_INT32, "value": FieldDescriptor.TYPE_BYTES}


_WELL_KNOWN: dict[str, Callable[[Any], Any]] = {
    "google.protobuf.Timestamp": lambda t: Moment(t.seconds * 10**6 + t.nanos // 1000),
    "google.type.Date": lambda given: Moment(_date(given), kind="local or UTC"),
    "google.type.DateTime": _date_time,
    "google.type.TimeOfDay": lambda t: Moment(
        f"{t.hours:02}:{t.minutes:02}:{t.seconds:02}", kind="time of day"
    ),
    "google.type.Decimal": _decimal_of_text,
    "confluent.type.Decimal": lambda given: decimal(given.value, given.scale),
}


def _plain(message: Any, depth: int, allowance: Iterator[int]) -> Any:
    """The message as JSON-like values, with None for what is missing."""
    descriptor = message.DESCRIPTOR
    if convert := _WELL_KNOWN.get(descriptor.full_name):
        return convert(message)
    if descriptor.name == "VariableScaleDecimal" and _is_debeziums(descriptor):
        return decimal(message.value, message.scale)
    if descriptor.file.name == "google/protobuf/wrappers.proto":
        return message.value
    if depth > limits.NESTING:
        raise too_deep()
    fields: dict[str, Any] = {}
    for field in descriptor.fields:
        if next(allowance, None) is None:
            raise BadSampleError(Reason.TOO_LARGE, f"the record has over {_MOST_FIELDS} fields")
        value = getattr(message, field.name)
        if field.has_presence and not message.HasField(field.name):
            value = None
        elif field.message_type and field.message_type.GetOptions().map_entry:
            entry = field.message_type.fields_by_name["value"]
            value = {str(key): _element(entry, value[key], depth, allowance) for key in value}
        elif field.is_repeated:
            value = [_element(field, each, depth, allowance) for each in value]
        else:
            value = _element(field, value, depth, allowance)
        fields[field.name] = value
    return fields


def _element(field: Any, value: Any, depth: int, allowance: Iterator[int]) -> Any:
    if field.message_type:
        return _plain(value, depth + 1, allowance)
    if field.enum_type and (known := field.enum_type.values_by_number.get(value)):
        return known.name
    return value
