"""The settings that decide what a partition does with a sample."""

from fnmatch import fnmatchcase
from math import inf
from typing import NamedTuple

import msgspec
from vffm_model import AlertRule, Parameters


class Policy(msgspec.Struct, frozen=True):
    """Stored beside the journal, so that samples are replayed as they were first processed."""

    parameters: Parameters = msgspec.field(default_factory=Parameters.of)
    rule: AlertRule = msgspec.field(default_factory=AlertRule)
    overrides: tuple[tuple[str, AlertRule], ...] = ()
    """Stream-name patterns with their rules; the first that matches applies."""
    min_silence: float = 30.0
    meaning: dict[str, str] = {}
    """The input settings that say what the target is."""
    targets: tuple[str, ...] | None = None
    """Names or patterns of the columns to predict, if there are several."""
    timezone: str | None = None
    """The zone that daily and weekly patterns follow; UTC if None."""

    def rule_for(self, stream: str) -> AlertRule:
        matches = (rule for pattern, rule in self.overrides if fnmatchcase(stream, pattern))
        return next(matches, self.rule)

    def conflicts(self, stored: "Policy") -> list[str]:
        """The settings that models learned under `stored` cannot follow."""
        was, now = stored._shape(), self._shape()
        if was["model.profile"] != now["model.profile"]:
            was, now = ({"model.profile": shape["model.profile"]} for shape in (was, now))
        return [
            f"{name} was {was.get(name)!r} and is now {now.get(name)!r}"
            for name in sorted(was.keys() | now.keys())
            if was.get(name) != now.get(name)
        ]

    def _shape(self) -> dict[str, object]:
        model = {"profile": self.parameters.profile, **self.parameters.shape}
        return {
            **{f"model.{name}": value for name, value in model.items()},
            **{f"input.{name}": value for name, value in self.meaning.items()},
        }


class Capacity(NamedTuple):
    """How much one partition may hold."""

    streams: float = inf
    bytes: float = inf
