"""Dotted paths into nested records: `motor.phases.0.amps`."""

from functools import lru_cache
from typing import Any

from vffm_worker.formats import limits
from vffm_worker.formats.rejects import BadSampleError, Reason
from vffm_worker.formats.wire.items import Row
from vffm_worker.formats.wire.values import check_length

ABSENT: Any = object()
"""What `find` gives for a field that is not there, as opposed to one that is null."""
_NESTED = {dict, list}
_MOST_LEAVES = 10_000


def find(node: Any, path: str) -> Any:
    """A key may itself hold dots, as in `host.name`. Everything inside a null is null."""
    if type(node) is dict:
        value = node.get(path, ABSENT)
        if value is ABSENT:
            for head, rest in _splits(path):
                if head in node and (value := find(node[head], rest)) is not ABSENT:
                    break
        return value
    if type(node) is list:
        head, _, rest = path.partition(".")
        if head.isdecimal() and int(head) < len(node):
            return find(node[int(head)], rest) if rest else node[int(head)]
    return None if node is None else ABSENT


def measured(row: Row, path: str) -> Any:
    value = find(row.fields, path)
    return find(row.outer, path) if value is ABSENT else value


def describing(row: Row, path: str) -> Any:
    """Like `measured`, but a tag comes before a field of the same name."""
    if row.series and (value := find(row.outer, path)) is not ABSENT:
        return value
    return measured(row, path)


def leaves(node: dict[str, Any] | list[Any], prefix: str = "") -> dict[str, Any]:
    """Every scalar inside `node`, by its path."""
    if not prefix and isinstance(node, dict) and _NESTED.isdisjoint(map(type, node.values())):
        return node
    found: dict[str, Any] = {}
    _add_leaves(node, prefix, found)
    return found


def _add_leaves(node: dict[str, Any] | list[Any], prefix: str, found: dict[str, Any]) -> None:
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        path = f"{prefix}{key}"
        if type(value) in _NESTED:
            check_length(path, limits.FEATURE_NAME_BYTES, "a field's path")
            _add_leaves(value, f"{path}.", found)
        else:
            found[path] = value
        if len(found) > _MOST_LEAVES:
            detail = f"a sample has over {_MOST_LEAVES} nested values; list input.features"
            raise BadSampleError(Reason.TOO_LARGE, detail)


@lru_cache(maxsize=4096)
def _splits(path: str) -> tuple[tuple[str, str], ...]:
    return tuple((path[:i], path[i + 1 :]) for i, letter in enumerate(path) if letter == ".")
