"""JSON Schema. Records are not validated; the schema only tells which values Connect encoded."""

from typing import Any

from vffm_worker.formats.rejects import BadSampleError
from vffm_worker.formats.wire import logical
from vffm_worker.formats.wire.json_text import parse_converted, parse_json
from vffm_worker.formats.wire.registry.client import Definition


class JsonSchemaReader:
    def __init__(self, definition: Definition) -> None:
        try:
            self._convert = _converter(parse_json(definition.text.encode()))
        except BadSampleError:  # nested deeper than Connect would write
            self._convert = None

    def read(self, body: bytes) -> Any:
        return parse_converted(body, self._convert)


def _converter(schema: Any) -> logical.Converter | None:
    """Connect's converter puts a type's name in `title`, and an optional type in `oneOf`."""
    match schema:
        case {"oneOf": [{"type": "null"}, inner] | [inner, {"type": "null"}]}:
            return _converter(inner)
        case {"title": name, "connect.parameters": {"scale": scale}}:
            return logical.converter(name, scale)
        case {"title": name} if "." in str(name) and (convert := logical.converter(name)):
            return convert
        case {"properties": dict(fields)}:
            return logical.container({key: _converter(each) for key, each in fields.items()}, None)
        case {"items": inner} | {"additionalProperties": inner}:
            return logical.container({}, _converter(inner))
    return None
