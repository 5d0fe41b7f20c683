"""Reads any one record, or says what is wrong with it."""

from math import isnan, nan
from typing import Any, Literal

import msgspec
from msgspec import UNSET, UnsetType

from vffm_worker.formats.rejects import BadSampleError, Reason
from vffm_worker.formats.timestamps import parse_time
from vffm_worker.formats.wire.json_text import parse_json, shallow
from vffm_worker.formats.wire.values import check_features, is_mode, label, quoted, reading

Target = float | Literal["NaN"] | None
Feature = Target | bool
Features = dict[str, Feature] | list[Feature] | None
NO_TEXTS = msgspec.Raw()


class Fields(msgspec.Struct, gc=False):
    timestamp: Any = None
    features: Any = UNSET
    target: Any = UNSET
    id: str | int | None = None
    labels: msgspec.Raw = NO_TEXTS
    modes: msgspec.Raw = NO_TEXTS
    max_age: Any = None


class _Given(Fields, gc=False):
    features: (
        dict[str, float | bool | str | None] | list[float | bool | str | None] | UnsetType | None
    ) = UNSET
    target: float | str | UnsetType | None = UNSET


_decode_fields = msgspec.json.Decoder(_Given).decode
_decode_names = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def read_any(value: bytes) -> Fields:
    """The target stays UNSET if the record has none. Text among the features moves to the modes."""
    try:
        fields = _decode_fields(shallow(value))
        neither = fields.target is UNSET and fields.features is UNSET
        if neither and (fields == _Given() or extras(value)):
            detail = (
                "the record has neither features nor target; for other formats set input.format"
            )
            raise BadSampleError(Reason.MALFORMED, detail)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise _fault(parse_json(value)) from None
    if isinstance(fields.timestamp, str):
        fields.timestamp = parse_time(fields.timestamp)
    if isinstance(fields.target, str):
        fields.target = _missing(fields.target, "target")
    _take_out_text(fields)
    return fields


def texts(given: bytes) -> dict[str, str]:
    """`labels` or `modes`. Anything but an object of scalars is some other field of that name."""
    [document] = parse_json(b"[%b]" % (given or b"null"))
    pairs = document.items() if isinstance(document, dict) else ()
    return {name: text for name, value in pairs if (text := label(value)) is not None}


def _take_out_text(fields: Fields) -> None:
    given = fields.features
    if isinstance(given, list) and str in map(type, given):
        places = enumerate(given)
        fields.features = [_missing(v, f"features.{i}") if type(v) is str else v for i, v in places]
    elif isinstance(given, dict) and str in map(type, given.values()):
        check_features(given)
        words = {name: value for name, value in given.items() if type(value) is str}
        given.update((name, _missing(word, f"features.{name}")) for name, word in words.items())
        if modes := {name: word for name, word in words.items() if is_mode(word)}:
            fields.features = {name: value for name, value in given.items() if name not in modes}
            fields.modes = msgspec.Raw(msgspec.json.encode(modes | texts(bytes(fields.modes))))


def _missing(text: str, name: str) -> float:
    """Text may say that a value is missing, but may not spell a number."""
    if not isnan(reading(text, name)):
        raise BadSampleError(Reason.WRONG_TYPE, f"{quoted(name)} is not a JSON number")
    return nan


def extras(value: bytes) -> set[str]:
    """The names of a record's fields that are not part of the format."""
    return _decode_names(shallow(value)).keys() - Fields.__struct_fields__


def _fault(record: Any) -> BadSampleError:
    """Why well-formed JSON is not a sample."""
    if not isinstance(record, dict):
        return BadSampleError(Reason.WRONG_TYPE, "the record is not a JSON object")
    features = record.get("features")
    if not isinstance(features, dict | list | None):
        return BadSampleError(Reason.WRONG_TYPE, "'features' is neither an object nor an array")
    if not isinstance(record.get("id"), str | int | None) or isinstance(record.get("id"), bool):
        return BadSampleError(Reason.WRONG_TYPE, "'id' is neither text nor an integer")
    check_features(features if isinstance(features, dict) else len(features or ()))
    named = features.items() if isinstance(features, dict) else enumerate(features or ())
    numbers = {"target": record.get("target")} | {f"features.{k}": value for k, value in named}
    for name, value in numbers.items():
        reading(value, name)
        if name == "target" and isinstance(value, bool):
            return BadSampleError(Reason.WRONG_TYPE, f"{quoted(name)} is not a JSON number")
    if isinstance(record.get("timestamp"), float):
        return BadSampleError(Reason.BAD_TIMESTAMP, "the timestamp is out of range")
    return BadSampleError(Reason.MALFORMED, "a field is given twice, or is out of range")
