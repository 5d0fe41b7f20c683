"""A JSON Schema for each record, the outputs' from the types that the worker writes them with."""

from typing import Any

import msgspec
from vffm_worker.formats import limits
from vffm_worker.formats.rejects import Reason

Schema = dict[str, Any]

# The draft that AsyncAPI and schema registries read.
_DIALECT = {"$schema": "http://json-schema.org/draft-07/schema#"}


def output(record: type[msgspec.Struct]) -> Schema:
    schema = _of_type(record)
    # msgspec describes what it would read, but a field with a default is always written.
    if not record.__struct_config__.omit_defaults:
        schema["required"] = list(schema["properties"])
    return _DIALECT | schema


def sample() -> Schema:
    """What the decoder accepts with one target. Its limits count bytes, not characters."""
    word = {"type": "string", "maxLength": limits.MODE_LENGTH, "pattern": "^[^0-9]*$"}
    value = {"anyOf": [{"type": ["number", "boolean", "null"]}, word]}
    texts = {"type": ["object", "null"], "additionalProperties": {"type": "string"}}
    fields = {
        "timestamp": {
            "description": "RFC 3339, or a Unix time in s, ms, µs or ns. Absent: the record's time",
            "anyOf": [
                {"type": "string", "format": "date-time"},
                {"type": "string", "pattern": r"^-?[0-9]+(\.[0-9]+)?$"},
                {"type": ["number", "null"]},
            ],
        },
        "features": {
            "description": "The inputs, by name or by position. Null is missing, never zero",
            "anyOf": [
                {
                    "type": "object",
                    "additionalProperties": value,
                    "maxProperties": limits.FEATURES,
                    "propertyNames": {"minLength": 1, "maxLength": limits.FEATURE_NAME_BYTES},
                },
                {"type": "array", "items": value, "maxItems": limits.FEATURES},
                {"type": "null"},
            ],
        },
        "target": {
            "description": "The value to learn. Absent, null or a status word: only predict",
            "anyOf": [{"type": ["number", "null"]}, word],
        },
        "id": {
            "description": "Pairs a sample that has no target with the label that follows",
            "type": ["string", "integer", "null"],
            "maxLength": limits.SAMPLE_ID_BYTES,
        },
        "labels": {"description": "Texts that describe the asset, for its alerts"} | texts,
        "modes": {"description": "Texts that may name an operating mode"} | texts,
        "max_age": {
            "description": "Absent features take their latest values, up to so many seconds old",
            "type": ["number", "null"],
            "exclusiveMinimum": 0,
        },
    }
    return _DIALECT | {
        "title": "Sample",
        "description": "One observation of the asset that the Kafka key names.",
        "type": "object",
        "properties": fields,
        # A record with neither features nor target is taken for another format, unless bare.
        "anyOf": [
            {"required": ["features"]},
            {"required": ["target"]},
            {"minProperties": 1, "propertyNames": {"enum": list(fields)}},
        ],
    }


def dead_letter_headers() -> Schema:
    text, count = {"type": "string"}, {"type": "string", "pattern": "^[0-9]+$"}
    reason = text | {"enum": [each.value for each in Reason]}
    always = {
        "topic": text | {"description": "The topic that the record was read from"},
        "partition": count | {"description": "Its partition"},
        "offset": count | {"description": "Its offset"},
        "reason": reason | {"description": "Why it was refused"},
        "connector.name": text | {"description": "The application id"},
        "exception.class.name": reason | {"description": "The reason, where Connect's tools look"},
        "exception.message": text | {"description": "What is wrong, for a person"},
    }
    headers = {f"__connect.errors.{name}": schema for name, schema in always.items()}
    sometimes = {
        "truncated.from.bytes": count | {"description": "The size of a record that was cut to fit"},
        "replay": text | {"description": "What `vffm dead-letters replay` needs, in base64"},
        "replayed": {"const": "true", "description": "It was sent again, and refused again"},
    }
    return _DIALECT | {
        "title": "Dead letter headers",
        "description": "The Kafka headers of a dead letter, read as UTF-8 text.",
        "type": "object",
        "properties": headers | {f"__vffm.{name}": schema for name, schema in sometimes.items()},
        "required": list(headers),
    }


def _of_type(record: type[msgspec.Struct]) -> Schema:
    """With nested types written in place, so that each file stands alone."""
    [root], components = msgspec.json.schema_components([record], ref_template="{name}")

    def inline(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(inline, node))
        if not isinstance(node, dict):
            return node
        named = components[node["$ref"]] if "$ref" in node else {}
        kept = (item for item in (named | node).items() if item[0] not in ("$ref", "default"))
        return {key: inline(value) for key, value in kept}

    schema: Schema = inline(root)
    return schema
