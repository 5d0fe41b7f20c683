"""Wildcards, roles and conditions, as the settings spell them."""

import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import translate
from typing import NamedTuple, Self

from vffm_worker.formats import limits
from vffm_worker.formats.samples import TARGET
from vffm_worker.formats.wire.names import ANY_SPACE, plain_spaces

Matcher = Callable[[str], object]


def wildcards(patterns: Iterable[str]) -> Matcher:
    """Tells whether a text is one of `patterns`, in which `*` stands for any characters."""
    literal = (re.sub(r"[?\[]", r"[\g<0>]", pattern) for pattern in patterns)
    any_space = (translate(plain_spaces(each)).replace("\\ ", ANY_SPACE) for each in literal)
    return re.compile("|".join(any_space) or "(?!)").match


class Roles:
    """Which fields, or signals, are targets, features and counters."""

    def __init__(
        self,
        targets: Sequence[str],
        features: Sequence[str] | None,
        ignore: Sequence[str],
        counters: Sequence[str],
    ) -> None:
        self.named_targets = tuple(name for name in targets if "*" not in name)
        self.has_patterns = len(self.named_targets) < len(targets)
        self.several = self.has_patterns or len(targets) > 1
        self.one_target = None if self.several else targets[0]
        self.listed = features
        """The features, if the settings list them."""
        self.is_target, self.is_ignored = wildcards(targets), wildcards(ignore)
        self.is_counter, self._is_listed = wildcards(counters), wildcards(features or ())
        self._has_counters = bool(counters)

    def is_used(self, name: str) -> bool:
        """As a target or as a feature. What the settings name exactly is never ignored."""
        if name in self.named_targets or name in (self.listed or ()):
            return True
        wanted = self.listed is None or self.is_target(name) or self._is_listed(name)
        return bool(wanted) and not self.is_ignored(name)

    def counters_among(self, features: Iterable[str]) -> tuple[str, ...]:
        """A sample's `Treatment.counters`."""
        if not self._has_counters:
            return ()
        names = filter(self.is_counter, features)
        counts = self.one_target and self.is_counter(self.one_target)
        return (TARGET, *names) if counts else (*names,)


class Condition(NamedTuple):
    field: str
    matches: Matcher
    wanted: bool

    @classmethod
    def parse(cls, text: str) -> Self:
        parts = re.fullmatch(r"\s*([^!=\s][^!=]*?)\s*(!?=)\s*([^=~].*|)", text)
        if not parts:
            raise ValueError("a condition is FIELD=VALUE or FIELD!=VALUE")
        field, operator, values = parts.groups()
        patterns = (value.strip().strip('"') for value in values.split("|"))
        return cls(field, wildcards(patterns), operator == "=")

    def holds(self, value: str | None) -> bool:
        """An absent field counts as empty."""
        return bool(self.matches((value or "")[: limits.STREAM_NAME_BYTES])) == self.wanted
