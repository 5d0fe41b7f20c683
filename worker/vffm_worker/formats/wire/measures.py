"""Finds a row's target, features and modes among its fields."""

from math import isfinite, isnan, nan
from typing import Any

from vffm_worker.formats.samples import Pairs
from vffm_worker.formats.wire.filters import Roles
from vffm_worker.formats.wire.items import Row
from vffm_worker.formats.wire.memo import MEGABYTE, Memo
from vffm_worker.formats.wire.names import mode_pairs, plain_spaces
from vffm_worker.formats.wire.paths import ABSENT, find, leaves, measured
from vffm_worker.formats.wire.values import as_number, is_mode, number, reading


class Measures:
    def __init__(self, roles: Roles, taken: set[str]) -> None:
        """`taken` are the fields that have other uses, such as the time."""
        self._roles = roles
        self._taken = taken | set(roles.named_targets)
        self.named = {*roles.named_targets, *(roles.listed or ())}
        self._parts = tuple(f"{name}." for name in roles.listed or ())
        self._by_pattern = roles.listed is None or roles.has_patterns
        self._found = Memo[tuple[str, ...], tuple[str, ...]](self._found_among, 4 * MEGABYTE)

    def reads(self, path: str) -> bool:
        """Whether the value at this path may give a target, a feature or a mode."""
        is_listed_part = path.startswith(self._parts) and self._is_free(path)
        return path in self.named or is_listed_part or self._is_found(path)

    def has_target(self, row: Row) -> bool:
        roles = self._roles
        for name in roles.named_targets:
            if measured(row, name) is not ABSENT:
                return True
        if not roles.has_patterns:
            return False
        found = leaves(row.fields)
        matching = filter(roles.is_target, self._found[tuple(found)])
        # A measurement's field keeps its type, so text there is not a number that is missing.
        return any(not row.series or as_number(found[name]) is not None for name in matching)

    def read(self, row: Row, *, good: bool) -> tuple[float, dict[str, float], Pairs]:
        """The one target, the features and the modes. Unless the row is `good`, all are missing.

        Features are sorted by name: Telegraf shuffles its fields, and each order would be a layout.
        """
        roles = self._roles
        numbers: dict[str, float] = {}
        texts: dict[str, str] = {}
        if self._by_pattern:
            found = leaves(row.fields)
            _gather(found, self._found[tuple(found)], numbers, texts)
        for name in roles.listed or ():
            value = find(row.fields, name)
            if isinstance(value, dict | list):
                found = leaves(value, f"{name}.")
                _gather(found, tuple(filter(self._is_free, found)), numbers, texts)
            elif value is not ABSENT or (value := find(row.outer, name)) is not ABSENT:
                if is_mode(value):
                    texts[name] = value
                else:
                    numbers[name] = number(value, name)
        for name in roles.named_targets:
            if (value := measured(row, name)) is not ABSENT:
                numbers[name] = reading(value, name) if good else nan
                texts.pop(name, None)
        if not good:
            numbers, texts = dict.fromkeys(numbers, nan), {}
        target = numbers.pop(roles.one_target, nan) if roles.one_target else nan
        return target, _plainly_named(numbers), mode_pairs(texts)

    def _found_among(self, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(filter(self._is_found, names))

    def _is_found(self, name: str) -> bool:
        """Whether the field is used although the settings do not name it."""
        roles = self._roles
        return self._is_free(name) and (roles.listed is None or bool(roles.is_target(name)))

    def _is_free(self, name: str) -> bool:
        return name not in self._taken and not self._roles.is_ignored(name)


def _gather(
    found: dict[str, Any], names: tuple[str, ...], numbers: dict[str, float], texts: dict[str, str]
) -> None:
    """Fields that nobody named may hold anything; only an infinite number is a fault."""
    for name in names:
        given = found[name]
        value = given if type(given) is float else as_number(given)
        if value is None:
            if is_mode(given):
                texts[name] = given
        elif isfinite(value):
            numbers[name] = value
        elif not isinstance(given, str) and not isnan(value):
            number(value, name)  # raises


def _plainly_named(numbers: dict[str, float]) -> dict[str, float]:
    if not "".join(numbers).isascii():
        numbers = {plain_spaces(name): numbers[name] for name in sorted(numbers)}
    return {name: numbers[name] for name in sorted(numbers)}
