"""The `[alerts]` settings."""

from dataclasses import asdict
from typing import Literal, Self

from pydantic import Field, model_validator
from vffm_model import AlertRule, Parameters

from vffm_worker.formats.wire import InputSettings
from vffm_worker.pipeline import Policy
from vffm_worker.settings.section import Section


class _Controls(Section):
    """The fields of AlertRule; None keeps the value that they would otherwise have."""

    sensitivity: float | None = None
    direction: Literal["both", "above", "below"] | None = None
    min_deviation: float | None = None
    min_relative_deviation: float | None = None
    min_duration: float | None = None

    def over(self, rule: AlertRule) -> AlertRule:
        given = self.model_dump(include=set(_Controls.model_fields), exclude_none=True)
        return AlertRule(**{**asdict(rule), **given})

    @model_validator(mode="after")
    def _in_range(self) -> Self:
        self.over(AlertRule())
        return self


class AlertOverride(_Controls):
    streams: str
    """A pattern such as `pump-*`."""


class AlertSettings(_Controls):
    min_silence: float = Field(default=30.0, gt=0)
    overrides: list[AlertOverride] = []

    def policy(self, parameters: Parameters, given: InputSettings) -> Policy:
        rule = self.over(AlertRule())
        overrides = tuple((each.streams, each.over(rule)) for each in self.overrides)
        zone = given.timezone.key if given.timezone else None
        return Policy(
            parameters, rule, overrides, self.min_silence, given.meaning, given.targets, zone
        )
