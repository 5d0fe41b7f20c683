"""A stream's labels, and choosing streams by name and label."""

import glob
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from fnmatch import translate
from functools import lru_cache
from itertools import accumulate, chain
from typing import Self

import msgspec

from vffm_worker.formats import limits
from vffm_worker.formats.samples import Pairs
from vffm_worker.formats.wire.series import METRIC_LABEL, UNIT_LABEL

_LABEL_LENGTH = 256
_LABELS_LENGTH = 4096
"""Characters in all the names and values of one asset."""


class Selector(msgspec.Struct, frozen=True, array_like=True):
    """Patterns are the shell's, and also match their own text."""

    streams: str = "*"
    """A pattern for the name of a stream, or of its asset."""
    labels: Pairs = ()
    """A pattern for each of these labels. One that a stream lacks counts as empty."""

    @classmethod
    def of(cls, streams: str = "*", labels: Mapping[str, str] | None = None) -> Self:
        return cls(streams, tuple(sorted((labels or {}).items())))

    @classmethod
    def exactly(cls, name: str) -> Self:
        return cls(glob.escape(name))

    @property
    def names(self) -> set[str] | None:
        """The only names that can match, if the pattern has no wildcard."""
        escaped = re.compile(r"\[([*?[])\]")
        if re.search(r"[*?[]", escaped.sub("", self.streams)):
            return None
        return {self.streams, escaped.sub(r"\1", self.streams)}

    def matches(self, stream: str, asset: str, labels: Mapping[str, str], host: str = "") -> bool:
        named = _matcher(self.streams)
        if not (named(stream) or (asset != stream and named(asset)) or (host and named(host))):
            return False
        return all(_matcher(pattern)(labels.get(name, "")) for name, pattern in self.labels)

    def __str__(self) -> str:
        return " ".join([self.streams, *(f"{name}={value}" for name, value in self.labels)])


class Index:
    """Finds, among many selectors, the few that may match a stream."""

    def __init__(self, selectors: Iterable[Selector]) -> None:
        self._by_key: defaultdict[object, list[Selector]] = defaultdict(list)
        for each in dict.fromkeys(selectors):
            exact = [pair for pair in each.labels if pair[1] and not re.search(r"[*?[]", pair[1])]
            for key in each.names or exact[:1] or (None,):
                self._by_key[key].append(each)

    def __bool__(self) -> bool:
        return bool(self._by_key)

    def candidates(self, keys: Iterable[str | tuple[str, str]]) -> Iterator[Selector]:
        """`keys` are the names of the stream, its asset and its host, and its labels."""
        return chain.from_iterable(self._by_key.get(key, ()) for key in (None, *keys))


def bounded(labels: Pairs) -> Pairs:
    """As much of an asset's labels as is kept."""
    cut = [(name[:_LABEL_LENGTH], value[:_LABEL_LENGTH]) for name, value in labels[: limits.LABELS]]
    lengths = accumulate(len(name) + len(value) for name, value in cut)
    kept = tuple(
        pair for pair, length in zip(cut, lengths, strict=True) if length <= _LABELS_LENGTH
    )
    return labels if kept == labels else kept


def with_target(labels: Pairs, target: str | None) -> dict[str, str]:
    """A user's own label `target` steps aside, under the name that Prometheus would give it."""
    named = dict(labels)
    named.pop(UNIT_LABEL, None)
    if metric := named.pop(METRIC_LABEL, None):
        target = target or metric
    if target is not None:
        if "target" in named:
            named.setdefault("exported_target", named["target"])
        named["target"] = target
    return named


@lru_cache(maxsize=4096)
def _matcher(pattern: str) -> Callable[[str], object]:
    return re.compile(f"{re.escape(pattern)}\\Z|{translate(pattern)}").match
