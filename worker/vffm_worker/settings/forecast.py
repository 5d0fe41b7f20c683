"""The `[forecast]` settings."""

from math import inf
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_settings import NoDecode
from vffm_model.rule import checked_horizons

from vffm_worker.settings.durations import Duration
from vffm_worker.settings.section import Section, listed

_HOUR = 3600.0


class ForecastSettings(Section):
    horizons: Annotated[
        tuple[Duration, ...], NoDecode, BeforeValidator(listed), AfterValidator(checked_horizons)
    ] = ()
    every: Annotated[Duration, Field(gt=0)] | None = None
    """By default the shortest horizon, or an hour if that is sooner."""

    @property
    def period(self) -> float:
        return self.every or min(*self.horizons, _HOUR) if self.horizons else inf
