"""The `[alerts]` settings."""

from dataclasses import replace
from math import inf
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, model_validator
from vffm_model import AlertRule, Limits, Parameters

from vffm_worker.formats.records import Kind, Severity
from vffm_worker.formats.wire import InputSettings
from vffm_worker.formats.wire.settings import SERIES_FORMATS
from vffm_worker.pipeline import Policy, Selector, calendars, conditions
from vffm_worker.pipeline.amounts import TOTALS
from vffm_worker.pipeline.knowledge import Known, Signals
from vffm_worker.pipeline.local_time import DAY
from vffm_worker.pipeline.mutes import MOST_WINDOWS, Muting, Window
from vffm_worker.pipeline.targets import named_in_full
from vffm_worker.settings.durations import (
    Duration,
    DurationOrNever,
    Instant,
    at_most_a_year,
    period,
)
from vffm_worker.settings.section import Section, listed
from vffm_worker.settings.signals import Selecting
from vffm_worker.settings.windows import MuteWindow


def _no_limit(value: float) -> BeforeValidator:
    return BeforeValidator(lambda given: value if str(given).lower() == "none" else given)


Limit = Annotated[float, Field(allow_inf_nan=True)] | None


class _Rule(Section):
    """The fields of AlertRule; None keeps the value that they would otherwise have."""

    sensitivity: float | None = None
    direction: Literal["both", "above", "below"] | None = None
    min_deviation: float | None = None
    min_relative_deviation: float | None = None
    min_duration: Duration | None = None
    accept_after: DurationOrNever | None = None

    @property
    def changes(self) -> dict[str, Any]:
        return self.model_dump(include=set(_Rule.model_fields), exclude_none=True)

    @model_validator(mode="after")
    def _in_range(self) -> Self:
        AlertRule(**self.changes)
        return self


class _Limits(Section):
    """The fields of Limits; None keeps the value that they would otherwise have."""

    limit_above: Annotated[Limit, _no_limit(inf)] = None
    limit_below: Annotated[Limit, _no_limit(-inf)] = None
    limit_within: Annotated[Duration, Field(ge=0), AfterValidator(at_most_a_year)] | None = None

    @property
    def limit_changes(self) -> dict[str, Any]:
        given = self.model_dump(include=set(_Limits.model_fields), exclude_none=True)
        return {name.removeprefix("limit_"): value for name, value in given.items()}

    def limits_over(self, usual: Limits) -> Limits:
        try:
            return replace(usual, **self.limit_changes)
        except ValueError:
            raise ValueError("limit_below must be a number that is less than limit_above") from None


def _condition(text: str) -> str:
    if text:
        conditions.parse(text)
    return text


def _calendar(given: Any) -> tuple[str, ...]:
    entries = listed(given)
    entries = entries if isinstance(entries, list | tuple) else [entries]
    calendar = tuple(str(each).strip() for each in entries)
    for each in calendar:
        calendars.dates_of(each)
    return calendar


class _Known(Section):
    """What operators know. None leaves it to a later override, and an empty value turns it off."""

    running: Annotated[str, AfterValidator(_condition)] | None = None
    settle: Annotated[Duration, Field(ge=0), AfterValidator(at_most_a_year)] | None = None
    healthy: Annotated[list[Instant], BeforeValidator(listed)] | None = None
    holidays: Annotated[tuple[str, ...], PlainValidator(_calendar)] | None = None

    @property
    def knows(self) -> bool:
        return any(getattr(self, name) is not None for name in _Known.model_fields)

    def healthy_in(self, zone: ZoneInfo | None) -> tuple[float, float] | None:
        if self.healthy and len(self.healthy) != 2:
            raise ValueError("healthy is a start and an end, such as [2026-03-01, 2026-03-31]")
        return period(self.healthy[0], self.healthy[1], zone) if self.healthy else None

    @model_validator(mode="after")
    def _is_a_period(self) -> Self:
        self.healthy_in(None)
        return self


class _Controls(_Rule, _Limits, _Known):
    silent_severity: Severity | None = None
    stuck_severity: Severity | None = None

    def severities(self, selector: Selector) -> list[tuple[Selector, Kind, Severity]]:
        given: dict[Kind, Severity | None]
        given = {"silent": self.silent_severity, "stuck": self.stuck_severity}
        given["invalid"] = self.stuck_severity
        return [(selector, kind, severity) for kind, severity in given.items() if severity]


class AlertOverride(_Controls, Selecting):
    pages: bool | None = None
    """Whether these streams page by themselves, and not only through their asset's verdict."""

    @property
    def sets_rule(self) -> bool:
        """One that sets only other things hides no later one's rule."""
        other = self.limit_changes or self.severities(self.selector) or self.pages is not None
        return bool(self.changes) or not (other or self.knows)


class AlertSettings(_Controls):
    min_silence: Duration = Field(default=30.0, gt=0)
    withdraw_after: DurationOrNever = float(DAY)
    overrides: list[AlertOverride] = []
    mutes: list[MuteWindow] = Field(default=[], max_length=1000)

    @property
    def limits(self) -> tuple[tuple[Selector, Limits], ...]:
        usual = self.limits_over(Limits())
        own = [(o.selector, o.limits_over(usual)) for o in self.overrides if o.limit_changes]
        return (*own, (Selector(), usual)) if usual else tuple(own)

    @model_validator(mode="after")
    def _limits_fit(self) -> Self:
        _ = self.limits
        return self

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if sum(isinstance(each.window(None), Window) for each in self.mutes) > MOST_WINDOWS:
            raise ValueError(f"at most {MOST_WINDOWS} mutes can recur")
        entries: list[_Known] = [self, *self.overrides]
        if any(each.settle for each in entries) and not any(each.running for each in entries):
            raise ValueError("settle is the time after a start, so it needs running")
        return self

    def known(self, signals: tuple[Signals, ...], zone: ZoneInfo | None) -> Known:
        entries: list[tuple[Selector, _Known]]
        entries = [*((each.selector, each) for each in self.overrides), (Selector(), self)]
        return Known(
            signals,
            tuple(
                (selector, conditions.parse(each.running) if each.running else ())
                for selector, each in entries
                if each.running is not None
            ),
            tuple((s, each.settle) for s, each in entries if each.settle is not None),
            tuple((s, each.healthy_in(zone)) for s, each in entries if each.healthy is not None),
            tuple((s, each.holidays) for s, each in entries if each.holidays is not None),
        )

    def policy(self, parameters: Parameters, given: InputSettings) -> Policy:
        rule = AlertRule(**self.changes)
        zone = given.timezone.key if given.timezone else None
        severities = [each for one in self.overrides for each in one.severities(one.selector)]
        mutes = [each.window(given.timezone) for each in self.mutes]
        return Policy(
            parameters=parameters,
            rule=rule,
            overrides=tuple(
                (each.selector, replace(rule, **each.changes))
                for each in self.overrides
                if each.sets_rule
            ),
            min_silence=self.min_silence,
            meaning=given.meaning,
            targets=given.targets,
            timezone=zone,
            severities=(*severities, *self.severities(Selector())),
            windows=tuple(each for each in mutes if isinstance(each, Window)),
            planned=tuple(each for each in mutes if isinstance(each, Muting)),
            withdraw_after=self.withdraw_after,
            asset_labels=given.asset_labels,
            named=named_in_full(given.target_patterns),
            pages=tuple((o.selector, o.pages) for o in self.overrides if o.pages is not None),
            limits=self.limits,
            counters=given.counter_patterns + TOTALS * (given.format in SERIES_FORMATS),
        )
