"""The settings that decide what a partition does with a sample."""

from math import inf
from typing import NamedTuple

import msgspec
from vffm_model import AlertRule, Limits, Parameters

from vffm_worker.formats.records import Kind, Severity
from vffm_worker.formats.wire.settings import changes_of_meaning
from vffm_worker.pipeline.knowledge import Known
from vffm_worker.pipeline.local_time import DAY
from vffm_worker.pipeline.mutes import Mutings, Window
from vffm_worker.pipeline.selector import Selector


class Policy(msgspec.Struct, frozen=True):
    """Stored beside the journal, so that samples are replayed as they were first processed."""

    parameters: Parameters = msgspec.field(default_factory=Parameters.of)
    rule: AlertRule = msgspec.field(default_factory=AlertRule)
    overrides: tuple[tuple[Selector, AlertRule], ...] = ()
    """The first that matches a stream applies."""
    min_silence: float = 30.0
    meaning: dict[str, str] = {}
    """The input settings that say what the target is."""
    targets: tuple[str, ...] | None = None
    """Names or patterns of the columns to predict, if there are several."""
    timezone: str | None = None
    """The zone that daily and weekly patterns follow; UTC if None."""
    severities: tuple[tuple[Selector, Kind, Severity], ...] = ()
    """The first that matches a stream and a kind of episode sets its severity."""
    windows: tuple[Window, ...] = ()
    withdraw_after: float = DAY
    """Seconds without a sample after which a stream is taken to have ended."""
    former_target: str | None = None
    """With several targets: the only one that the partition had before, if it had one."""
    asset_labels: tuple[tuple[str, ...], ...] = ()
    """The first of these sets of labels that a stream has names its asset."""
    named: tuple[str, ...] = ()
    """The targets that the settings name in full."""
    pages: tuple[tuple[Selector, bool], ...] = ()
    """The first that matches a stream says whether it pages by itself."""
    limits: tuple[tuple[Selector, Limits], ...] = ()
    """The first that match a stream apply."""
    horizons: tuple[float, ...] = ()
    """Of the forecasts, in seconds, as is the time between two of a stream."""
    forecast_every: float = inf
    peers_by: tuple[str, ...] = ()
    """The labels that peers share."""
    known: Known = Known()
    planned: Mutings = ()
    """The mutes that have dates."""
    counters: tuple[str, ...] = ()
    """Patterns for the signals that are rates, for a summary that has only their names."""

    @property
    def sole_target(self) -> str | None:
        """None if there are several, or if each series is its own."""
        target = self.meaning.get("target")
        return None if target == "each series" else target

    def after(self, stored: "Policy") -> "Policy":
        """This policy, for a partition whose models were learned under `stored`."""
        former = stored.sole_target or stored.former_target if self.targets else None
        return msgspec.structs.replace(self, former_target=former)

    def conflicts(self, stored: "Policy") -> list[str]:
        """The settings that models learned under `stored` cannot follow."""
        was, now = stored.parameters, self.parameters
        if was.profile != now.profile:
            return [f"model.profile was {was.profile!r} and is now {now.profile!r}"]
        return changes_of_meaning(stored.meaning, self.meaning) + [
            f"model.{name} was {value!r} and is now {now.shape[name]!r}"
            for name, value in sorted(was.shape.items())
            if value != now.shape.get(name, value)
        ]


class Capacity(NamedTuple):
    """How much one partition may hold."""

    streams: float = inf
    bytes: float = inf
