"""Work that is done once for each series or shape, and kept within a bound on memory."""

from collections.abc import Callable, Hashable
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

MEGABYTE = 2**20
_ENTRY_BYTES = 200
_TEXT_BYTES = 50
_REFUSALS_PER_ENTRY = 4


class Cache(dict[Key, Value]):
    """When it is full it keeps what it has, and starts anew only after many refusals.

    Series come round in turn, so evicting the oldest would always evict the one that is due next.
    """

    def __init__(self, limit: int) -> None:
        self._limit = self._room = limit
        self._refusals = 0

    def keep(self, key: Key, value: Value, size: int = 0) -> None:
        if key in self or self.make_room(key, size):
            self[key] = value

    def make_room(self, key: Key, size: int) -> bool:
        """Whether a new entry may be added. `size` is about how many bytes its value takes."""
        size += _ENTRY_BYTES + size_of(key)
        if size <= self._room:
            self._room -= size
            return True
        self._refusals += 1
        if self._refusals > _REFUSALS_PER_ENTRY * len(self):
            self.clear()
        return False

    def clear(self) -> None:
        super().clear()
        self._room, self._refusals = self._limit, 0


class Memo(Cache[Key, Value]):
    """`memo[key]` is `function(key)`, at the speed of a dict. An exception is not kept."""

    def __init__(
        self,
        function: Callable[[Key], Value],
        limit: int,
        size: Callable[[Value], int] | None = None,
    ) -> None:
        super().__init__(limit)
        self._function, self._size = function, size or size_of

    def __missing__(self, key: Key) -> Value:
        value = self._function(key)
        self.keep(key, value, self._size(value))
        return value


def size_of(thing: object) -> int:
    """Roughly, in bytes, for text and collections of it."""
    if isinstance(thing, str | bytes):
        return _TEXT_BYTES + len(thing)
    if isinstance(thing, dict):
        thing = tuple(thing.items())
    return _TEXT_BYTES + sum(map(size_of, thing)) if isinstance(thing, tuple | frozenset) else 0
