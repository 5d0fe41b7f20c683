"""The settings of the HTTP server, the metrics, the logs and the delivery of pages."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

import msgspec
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    field_validator,
    model_validator,
)
from pydantic_settings import NoDecode

from vffm_worker.settings.section import Section


class HttpSettings(Section):
    host: str = "127.0.0.1"
    port: int = Field(default=9464, ge=0, le=65535)


class MetricsSettings(Section):
    max_streams: int = Field(default=1000, ge=0)
    """How many streams get series of their own."""
    streams: list[str] = []
    """Patterns for the names that come first."""
    max_pages: int = Field(default=5000, ge=0)
    """How many of the episodes that page get a series each."""


class LogSettings(Section):
    level: Literal["debug", "info", "warning", "error"] = "info"
    format: Literal["auto", "json", "text"] = "auto"
    """`auto` is text on a terminal and JSON elsewhere."""

    def is_json(self, on_terminal: bool) -> bool:
        return self.format == "json" or (self.format == "auto" and not on_terminal)


def _web_address(url: str) -> str:
    """The message never repeats the address, which may hold a password."""
    try:
        parts = urlsplit(url)
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        # An @ in the path means that a slash in the password cut the address short.
        if is_whole and "@" not in parts.path and not re.search(r"[?#\s]", url):
            return url
    except ValueError:
        pass
    raise ValueError(
        "each must be like http://alertmanager:9093, with any password percent-encoded"
    )


def _public_address(url: str) -> str:
    with suppress(ValueError):
        if not re.search(r"[@<>()`\"']|[^!-~]", url):
            return _web_address(url)
    raise ValueError("must be like http://prometheus:9090, with no password: it is shown in pages")


_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_OWN_HEADERS = {"connection", "content-length", "content-type", "transfer-encoding"}


def _headers(given: Any) -> Any:
    """No message repeats a name either: a mistake may have put a secret there."""
    if isinstance(given, str):
        with suppress(ValueError):
            given = msgspec.json.decode(given or "{}")
    if not isinstance(given, dict):
        raise ValueError('write a table, or JSON such as {"X-Scope-OrgID": "plant-7"}')
    headers = {}
    for name, value in given.items():
        # A tenant's id may be a number.
        value = str(value) if type(value) is int else value
        if not _HEADER_NAME.fullmatch(name):
            raise ValueError("each needs a name such as X-Scope-OrgID, with no space or colon")
        if name.lower() in _OWN_HEADERS:
            raise ValueError(f"vffm sets {name} itself")
        if not (isinstance(value, str) and value.isascii() and value.strip().isprintable()):
            raise ValueError("each value must be one line of ASCII text")
        headers[name.lower()] = value.strip()
    return headers


class AlertmanagerSettings(Section):
    urls: Annotated[list[Annotated[str, AfterValidator(_web_address)]], NoDecode] = Field(
        default=[], repr=False
    )
    username: str | None = None
    password: SecretStr | None = None
    token: SecretStr | None = None
    token_file: Path | None = None
    headers: Annotated[dict[str, SecretStr], BeforeValidator(_headers), NoDecode] = {}
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    runbook_url: str | None = None
    prometheus_url: Annotated[str, AfterValidator(_public_address)] | None = None
    """As a browser reaches it, for each page's link to its series."""
    grafana_url: Annotated[str, AfterValidator(_public_address)] | None = None
    """The link goes to its Explore view instead."""
    grafana_datasource: str | None = None
    """The uid of its Prometheus, unless that is its default source."""

    @field_validator("urls", mode="before")
    @classmethod
    def _split(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        if given.lstrip().startswith("["):
            return msgspec.json.decode(given)
        return [url.strip() for url in given.split(",") if url.strip()]

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if sum(each is not None for each in (self.username, self.token, self.token_file)) > 1:
            raise ValueError("give only one of username, token and token_file")
        signs_in = self.username is not None or self.token or self.token_file
        if "authorization" in self.headers and (signs_in or any("@" in u for u in self.urls)):
            raise ValueError("an Authorization header excludes a username or a token")
        if self.password and self.username is None:
            raise ValueError("a password needs a username")
        if self.key_file and not self.cert_file:
            raise ValueError("a key_file needs a cert_file")
        return self
