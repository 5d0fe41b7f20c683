"""Every setting, with its default."""

import re
from dataclasses import asdict
from typing import Annotated, Any, Self

from msgspec.structs import replace
from pydantic import (
    AfterValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict
from vffm_model import Parameters

from vffm_worker.formats.wire import InputSettings
from vffm_worker.pipeline import Capacity, Policy
from vffm_worker.settings.alerts import AlertSettings
from vffm_worker.settings.forecast import ForecastSettings
from vffm_worker.settings.librdkafka import KafkaSettings
from vffm_worker.settings.monitoring import (
    AlertmanagerSettings,
    HttpSettings,
    LogSettings,
    MetricsSettings,
)
from vffm_worker.settings.peers import PeerSettings
from vffm_worker.settings.prometheus import PrometheusSettings
from vffm_worker.settings.section import Section
from vffm_worker.settings.signals import SignalSettings


def _kafka_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,230}", name):
        raise ValueError("must be 1 to 230 ASCII letters, digits, dots, hyphens or underscores")
    return name


KafkaName = Annotated[str, AfterValidator(_kafka_name)]


class Topics(Section):
    samples: KafkaName
    predictions: KafkaName
    alerts: KafkaName
    forecasts: KafkaName
    dead_letters: KafkaName
    state: KafkaName
    repartition: KafkaName
    events: KafkaName | None = None

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len(set(self.model_dump().values())) < len(Topics.model_fields):
            raise ValueError("each topic needs a name of its own")
        return self


class LimitSettings(Section):
    streams: int = Field(default=150_000, ge=1)
    memory_mb: int = Field(default=4096, ge=1)
    expire_after: float | None = Field(default=None, gt=0)
    """Seconds without a sample after which a stream's model is deleted."""

    def shared_among(self, partitions: int) -> Capacity:
        """What each of that many partitions may hold."""
        return Capacity(self.streams / partitions, self.memory_mb * 2**20 / partitions)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="VFFM_",
        env_nested_delimiter="__",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        dotenv_filtering="only_existing",
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
    )

    application_id: KafkaName = "vffm"
    commit_interval: float = Field(default=0.05, gt=0, le=5)
    kafka: KafkaSettings = KafkaSettings()
    topics: Topics = Field(default_factory=dict, validate_default=True)
    input: InputSettings = Field(default_factory=lambda: InputSettings.model_validate({}))
    prometheus: PrometheusSettings = PrometheusSettings()
    model: Parameters = Field(default_factory=Parameters.of)
    signals: list[SignalSettings] = []
    alerts: AlertSettings = AlertSettings()
    forecast: ForecastSettings = ForecastSettings()
    peers: PeerSettings = PeerSettings()
    alertmanager: AlertmanagerSettings = AlertmanagerSettings()
    limits: LimitSettings = LimitSettings()
    http: HttpSettings = HttpSettings()
    metrics: MetricsSettings = MetricsSettings()
    log: LogSettings = LogSettings()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """The arguments are the TOML file's, so they come last."""
        return env_settings, dotenv_settings, init_settings

    @field_validator("topics", mode="before")
    @classmethod
    def _name_after_application(cls, given: Any, info: ValidationInfo) -> Any:
        prefix = info.data.get("application_id", "vffm")
        names = {role: f"{prefix}.{role.replace('_', '-')}" for role in Topics.model_fields}
        del names["events"]  # none is read unless it is named
        return names | given if isinstance(given, dict) else given

    @field_validator("model", mode="before")
    @classmethod
    def _start_from_profile(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return asdict(Parameters.of(given.get("profile", "adaptive"))) | given

    @property
    def policy(self) -> Policy:
        policy = self.alerts.policy(self.model, self.input)
        return replace(
            policy,
            horizons=self.forecast.horizons,
            forecast_every=self.forecast.period,
            peers_by=self.peers.by,
            known=self.alerts.known(tuple(s.entry for s in self.signals), self.input.timezone),
        )
