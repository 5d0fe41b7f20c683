"""Readers that check a row's structure and types in compiled code, and give its values in order."""

from collections.abc import Callable
from operator import attrgetter
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec.structs import astuple

from vffm_worker.formats.wire.names import plain_spaces

# Larger numbers are left to the mapping, as line protocol refuses them if they are integers.
_NUMBER: Any = Annotated[float, msgspec.Meta(gt=-9e18, lt=9e18)] | bool
_PART_BYTES, _FIELD_BYTES = 8000, 400


class Outline(NamedTuple):
    """What the rows of one shape have in common."""

    paths: frozenset[str]
    exact: frozenset[str]
    """Those whose values must come as they are, where any other number becomes a float."""
    texts: frozenset[str] | None
    """Those that hold text; None if any may hold a number, text or null."""
    parsed: bool
    """Otherwise the rows are JSON."""

    def kind(self, path: str) -> Any:
        if path in self.exact:
            return Any if self.parsed else int | float | bool | str | None
        if self.texts is None:
            return _NUMBER | str | None
        return str if path in self.texts else _NUMBER


class Shape(msgspec.Struct, gc=False, eq=False):
    read: Callable[[Any], Any]
    """Raises for a row of another shape."""
    values: Callable[[Any], tuple[Any, ...]]
    place: dict[Any, int]
    """Of each path, among the values."""


def shape_of(example: dict[str, Any], outline: Outline) -> Shape | None:
    """None unless each value has a path of its own, which is also its name as a feature."""
    found: list[tuple[str, str]] = []

    def kind_of(node: Any, prefix: str, attribute: str) -> Any:
        if type(node) not in (dict, list):
            found.append((prefix[:-1], attribute[1:]))
            return outline.kind(prefix[:-1])
        members = list(node.items() if isinstance(node, dict) else enumerate(node))
        fields = [
            (f"f{i}", kind_of(value, f"{prefix}{key}.", f"{attribute}.f{i}"))
            for i, (key, value) in enumerate(members)
        ]
        names = {f"f{i}": str(key) for i, (key, _) in enumerate(members)}
        options: Any = {"array_like": isinstance(node, list), "forbid_unknown_fields": True}
        return msgspec.defstruct("Fields", fields, rename=names, gc=False, **options)

    try:
        struct = kind_of(example, "", "")
    except ValueError:  # msgspec has no fields whose names need escapes
        return None
    place = {path: i for i, (path, _) in enumerate(found)}
    if not found or len(place) < len(found) or any(plain_spaces(path) != path for path in place):
        return None
    values: Any = astuple
    if list(place) != list(example):
        attributes = [attribute for _, attribute in found]
        values = attrgetter(*attributes, attributes[0])  # of one name alone, it gives no tuple
    if outline.parsed:
        return Shape(lambda fields: msgspec.convert(fields, struct), values, place)
    return Shape(msgspec.json.Decoder(struct).decode, values, place)


def size_of_shape(example: Any) -> int:
    """Roughly, in bytes. Each object and array has a class."""
    if not isinstance(example, dict | list):
        return _FIELD_BYTES
    members = example.values() if isinstance(example, dict) else example
    return _PART_BYTES + sum(map(size_of_shape, members))
