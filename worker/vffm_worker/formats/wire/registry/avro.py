"""Avro, through fastavro, for schemas under which no record can take long or nest without end."""

from io import BytesIO
from typing import Any

import fastavro
import msgspec
from fastavro.read import LOGICAL_READERS

from vffm_worker.formats import limits
from vffm_worker.formats.rejects import BadSampleError, Reason
from vffm_worker.formats.wire import logical
from vffm_worker.formats.wire.registry.client import Definition

_VALUES_PER_BYTE = 4
_MOST_FREE_VALUES = 1000
_STRUCTURE = {"type", "name", "namespace", "symbols", "size"}
_OURS = "vffm"
"""The one logical type that fastavro is shown. Its own readers refuse a whole record for one value
that nobody uses, such as a year past 9999, and take minutes for a decimal of a megabyte."""


def _convert(value: Any, schema: Any, _reader_schema: object) -> Any:
    return schema[_OURS](value)


for _type in ("int", "long", "string", "bytes", "fixed", "record"):
    LOGICAL_READERS[f"{_type}-{_OURS}"] = _convert


def _for_reading(schema: Any) -> Any:
    """The schema with our own logical types, and no defaults.

    A writer's defaults play no part in reading, and registries accept invalid ones.
    """
    if isinstance(schema, list):
        return [_for_reading(branch) for branch in schema]
    if not isinstance(schema, dict):
        return schema
    if not isinstance(schema["type"], str):
        return _for_reading(schema["type"])
    kept = {key: schema[key] for key in schema.keys() & _STRUCTURE}
    kept |= {key: _for_reading(schema[key]) for key in schema.keys() & {"items", "values"}}
    if "fields" in schema:
        fields = schema["fields"]
        kept["fields"] = [{"name": f["name"], "type": _for_reading(f["type"])} for f in fields]
    scale = schema.get("scale", schema.get("connect.parameters", {}).get("scale", 0))
    full_name = ".".join(schema[key] for key in ("namespace", "name") if schema.get(key))
    for name in (schema.get("connect.name"), schema.get("logicalType"), full_name):
        is_decimal = name in ("decimal", logical.DECIMAL)
        if is_decimal and schema["type"] not in ("bytes", "fixed"):
            continue
        convert = logical.converter(name, scale)
        if convert and (name != full_name or name == logical.VARIABLE_DECIMAL):
            return kept | {"logicalType": _OURS, _OURS: convert}
    return kept


class AvroReader:
    def __init__(self, definition: Definition) -> None:
        self._named: dict[str, Any] = {}
        for text in definition.references.values():
            fastavro.parse_schema(_for_reading(msgspec.json.decode(text)), self._named)
        # Only a parsed record carries the named types along; one around the value adds no bytes.
        field = {"name": "value", "type": _for_reading(msgspec.json.decode(definition.text))}
        root = {"type": "record", "name": "_Root", "fields": [field]}
        self._schema = fastavro.parse_schema(root, self._named)
        self._surplus_of: dict[tuple[str, int], int] = {}
        if self._surplus(self._schema, depth=0) > _MOST_FREE_VALUES:
            raise _too_large("has too many values that take no bytes")

    def read(self, body: bytes) -> Any:
        source = BytesIO(body)
        try:
            root: Any = fastavro.schemaless_reader(source, self._schema)
        except Exception:  # anything from EOFError to MemoryError, by where the bytes go wrong
            root = None
        if root is None or source.tell() != len(body):
            raise BadSampleError(Reason.MALFORMED, "the record is not Avro of the schema it names")
        return root["value"]

    def _surplus(self, schema: Any, depth: int) -> int:
        """The most values that `schema` can give beyond what its bytes pay for.

        Nulls and records take no bytes, so a few could stand for billions of values.
        """
        if depth > limits.NESTING:
            raise _too_large(f"is recursive, or nested over {limits.NESTING} deep")
        match schema:
            case str() if schema in self._named:
                if (schema, depth) not in self._surplus_of:
                    self._surplus_of[schema, depth] = self._surplus(self._named[schema], depth)
                return self._surplus_of[schema, depth]
            case [*branches]:
                return max(self._surplus(each, depth) for each in branches) - _VALUES_PER_BYTE
            case {"type": "record" | "error", "fields": fields}:
                return 1 + sum(self._surplus(field["type"], depth + 1) for field in fields)
            case {"type": "array", "items": inner} | {"type": "map", "values": inner}:
                key_pays = _VALUES_PER_BYTE if schema["type"] == "map" else 0
                if self._surplus(inner, depth + 1) > key_pays:
                    raise _too_large("repeats values that take almost no bytes")
            case "null" | {"type": "null"} | {"type": "fixed", "size": 0}:
                return 1
        return 1 - _VALUES_PER_BYTE


def _too_large(fault: str) -> BadSampleError:
    return BadSampleError(Reason.TOO_LARGE, f"the schema {fault}")
