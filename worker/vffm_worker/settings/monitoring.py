"""The settings of the HTTP server, the metrics and the logs."""

from typing import Literal

from pydantic import Field

from vffm_worker.settings.section import Section


class HttpSettings(Section):
    host: str = "127.0.0.1"
    port: int = Field(default=9464, ge=0, le=65535)


class MetricsSettings(Section):
    max_streams: int = Field(default=1000, ge=0)
    """How many streams get series of their own."""
    streams: list[str] = []
    """Patterns for the names that come first."""


class LogSettings(Section):
    level: Literal["debug", "info", "warning", "error"] = "info"
    format: Literal["auto", "json", "text"] = "auto"
    """`auto` is text on a terminal and JSON elsewhere."""


class AlertmanagerSettings(Section):
    urls: list[str] = []
