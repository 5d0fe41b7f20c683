"""Settings, from `VFFM_` variables, then `.env`, then a TOML file."""

from vffm_worker.settings.loading import load_settings
from vffm_worker.settings.monitoring import HttpSettings, MetricsSettings
from vffm_worker.settings.schema import Settings, Topics

__all__ = ["HttpSettings", "MetricsSettings", "Settings", "Topics", "load_settings"]
