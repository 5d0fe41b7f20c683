"""The `[[signals]]` settings, and how any entry of the settings chooses its streams."""

from math import tau
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from vffm_worker.pipeline import Selector
from vffm_worker.pipeline.knowledge import Signals
from vffm_worker.settings.section import Section, listed

_TURNS = {True: 360.0, False: 0.0, "degrees": 360.0, "radians": tau}


class Choosing(Section):
    streams: str = "*"
    """A pattern such as `pump-*`, for the name of a stream or of its asset."""
    labels: dict[str, str] = {}
    """A pattern for each of these labels."""

    @property
    def selector(self) -> Selector:
        return Selector.of(self.streams, self.labels)


class Selecting(Choosing):
    @model_validator(mode="after")
    def _says_which(self) -> Self:
        if not (self.labels or "streams" in self.model_fields_set):
            raise ValueError('needs streams or labels; streams = "*" means every stream')
        return self


class SignalSettings(Choosing):
    """What some targets or features are."""

    names: Annotated[list[str], BeforeValidator(listed), Field(min_length=1)]
    input_only: bool | None = None
    angle: bool | Literal["degrees", "radians"] | None = None
    valid: tuple[Annotated[float, Field(allow_inf_nan=True)], ...] | None = None

    @property
    def entry(self) -> Signals:
        turn = None if self.angle is None else _TURNS[self.angle]
        valid = (self.valid[0], self.valid[1]) if self.valid else None
        names = tuple(name.strip() for name in self.names)
        return Signals(self.selector, names, self.input_only, turn, valid)

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if (self.input_only, self.angle, self.valid) == (None, None, None):
            raise ValueError("needs input_only, angle or valid")
        if self.valid is not None and not (len(self.valid) == 2 and self.valid[0] < self.valid[1]):
            raise ValueError("valid is the lowest and the highest reading, such as [0, inf]")
        return self
