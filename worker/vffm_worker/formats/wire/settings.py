"""The `[input]` settings: the format of the samples topic, and what its fields mean."""

import json
from pathlib import Path
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    field_validator,
    model_validator,
)
from pydantic_settings import NoDecode

from vffm_worker.formats import limits
from vffm_worker.formats.wire.filters import Condition, wildcards

Format = Literal[
    "vffm",
    "json",
    "connect",
    "registry",
    "telegraf",
    "influx",
    "prometheus",
    "vector",
    "otlp_proto",
    "otlp_json",
]
MEASUREMENT_FORMATS = ("telegraf", "influx")
SERIES_FORMATS = ("prometheus", "vector", "otlp_proto", "otlp_json")

_PROMETHEUS_COUNTERS = ("*_total", "*_count", "*_sum", "*_bucket")
_MAPPING = ("target", "features", "stream", "where", "ignore")
_OF_ROWS = (*_MAPPING, "time", "id")


def _listed(names: object) -> object:
    """An environment variable may hold `a,b` or a JSON array."""
    if not isinstance(names, str):
        return names
    if names.lstrip().startswith("["):
        return json.loads(names)
    return [name.strip() for name in names.split(",") if name.strip()]


Name = Annotated[str, Field(min_length=1, max_length=limits.FEATURE_NAME_BYTES)]
Names = Annotated[tuple[Name, ...], NoDecode, BeforeValidator(_listed)]
NamesOrDefault = Annotated[tuple[Name, ...] | None, NoDecode, BeforeValidator(_listed)]

_STRICT = ConfigDict(
    frozen=True, extra="forbid", hide_input_in_errors=True, use_attribute_docstrings=True
)


class RegistrySettings(BaseModel):
    model_config = _STRICT

    url: str | None = None
    """The Schema Registry's address; several are separated by commas."""
    username: str | None = None
    """With `password`, for basic authentication."""
    password: SecretStr | None = None
    """The password, or API secret."""
    ca_file: Path | None = None
    """Certificates that vouch for the registry."""
    certificate_file: Path | None = None
    """The client's certificate, for mutual TLS."""
    key_file: Path | None = None
    """The client's private key."""
    timeout: float = Field(default=2.0, gt=0, le=60)
    """Seconds to wait for an answer."""

    @field_validator("url")
    @classmethod
    def _is_plain_http(cls, url: str | None) -> str | None:
        # The HTTP library logs addresses whole.
        if url and "@" in url:
            raise ValueError("must not hold credentials; set input.registry.username and password")
        addresses = url.split(",") if url is not None else []
        if not all(each.strip().startswith(("http://", "https://")) for each in addresses):
            raise ValueError("must start with http:// or https://")
        return url


class InputSettings(BaseModel):
    model_config = _STRICT

    format: Format = "vffm"
    """What the records of the samples topic are."""
    target: Name | None = None
    """The field, or the metric, to predict."""
    features: NamesOrDefault = None
    """Fields to predict it from (default: every other number), or metrics to join to it."""
    stream: Names = ()
    """Fields, tags or labels that name the stream (default: the key, or the whole series)."""
    time: Name | None = None
    """The field that holds the time."""
    timezone: ZoneInfo | None = None
    """The zone of times that have no offset from UTC, which are otherwise refused."""
    id: Name | None = None
    """The field that pairs a sample with its late label."""
    each: Name | None = None
    """An array that holds a sample in each element."""
    where: Names = ()
    """Conditions such as `name=pump`, `unit=p1*|p2*` or `site!=test`, all of which must hold."""
    ignore: Names = ()
    """Tags, labels and fields to leave out of default stream names and features."""
    counters: NamesOrDefault = None
    """Running totals, to be turned into rates per second."""
    max_age: float = Field(default=300.0, gt=0, allow_inf_nan=False)
    """Seconds for which a joined series' latest value is used."""
    registry: RegistrySettings = RegistrySettings()

    @property
    def counter_patterns(self) -> tuple[str, ...]:
        if self.counters is None:
            return _PROMETHEUS_COUNTERS if self.format == "prometheus" else ()
        return tuple(map(self.field, self.counters))

    @property
    def targets(self) -> tuple[str, ...] | None:
        """Names or patterns of the fields to predict; None if there is one target."""
        return None

    @property
    def meaning(self) -> dict[str, str]:
        """What the models predict. Models that were stored under another meaning are useless."""
        if self.target is None and self.format in SERIES_FORMATS:
            return {"target": "each series", "counters": ",".join(sorted(self.counter_patterns))}
        target = self.field(self.target or "target")
        return {
            "target": target,
            "counters": target if wildcards(self.counter_patterns)(target) else "",
        }

    def field(self, name: str) -> str:
        """Telegraf's `fields.rpm` and `rpm` are one field."""
        return name.removeprefix("fields.") if self.format in MEASUREMENT_FORMATS else name

    @field_validator("where")
    @classmethod
    def _are_conditions(cls, where: tuple[str, ...]) -> tuple[str, ...]:
        for condition in where:
            Condition.parse(condition)
        return where

    @model_validator(mode="after")
    def _fits_the_format(self) -> Self:
        for name in (*_OF_ROWS, "each"):
            if getattr(self, name) and name not in self._mapping_settings():
                raise ValueError(
                    f"input.{name} does not apply when input.format is {self.format}; "
                    "`vffm check` suggests settings for the topic"
                )
        if self.target is None and self.format not in ("vffm", *SERIES_FORMATS):
            raise ValueError("input.target must name the field to predict")
        if self.target is None and self.features:
            raise ValueError("input.target must name the metric that input.features are joined to")
        if self.target and self.field(self.target) in map(self.field, self.features or ()):
            raise ValueError("input.features must not include input.target")
        if len(self.features or ()) > limits.FEATURES:
            raise ValueError(f"input.features may name at most {limits.FEATURES} fields")
        if self.format == "registry" and self.registry.url is None:
            raise ValueError(
                "input.registry.url must be set; JSON Schema records can also be read "
                "without a registry, with input.format = json"
            )
        return self

    def _mapping_settings(self) -> tuple[str, ...]:
        if self.format == "vffm":
            return ()
        if self.format in SERIES_FORMATS:
            return _MAPPING
        return _OF_ROWS if self.format in MEASUREMENT_FORMATS else (*_OF_ROWS, "each")
