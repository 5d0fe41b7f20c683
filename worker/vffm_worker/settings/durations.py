"""Durations and dates, as people write them in the settings."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from math import inf
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainValidator
from vffm_model.constants import YEAR

from vffm_worker.pipeline.local_time import DAY

YEARS = range(1900, 3000)
"""Far enough from the calendar's ends that no offset or length overflows."""
_UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": DAY, "week": 7 * DAY}
_SPELLINGS = {"": 1, "sec": 1, "min": 60} | {
    spelling: size for unit, size in _UNITS.items() for spelling in (unit[0], unit, f"{unit}s")
}
_AMOUNT = r"(\d+(?:\.\d+)?) *([a-z]*) *"


def seconds(duration: str) -> float:
    """The length of a duration such as `90`, `2h`, `1h30m` or `3 days`. Raises ValueError."""
    text = duration.strip().lower()
    parts = re.findall(_AMOUNT, text)
    known = all(unit in _SPELLINGS and (unit or len(parts) == 1) for _, unit in parts)
    if not (parts and known) or re.sub(_AMOUNT, "", text):
        raise ValueError("must be a duration such as 90s, 15m, 2h, 3d or 1w")
    return sum(float(amount) * _SPELLINGS[unit] for amount, unit in parts)


def _duration(given: Any) -> Any:
    return seconds(given) if isinstance(given, str) else given


def _duration_or_never(given: Any) -> Any:
    return inf if isinstance(given, str) and given.lower() == "never" else _duration(given)


def at_most_a_year(seconds: float) -> float:
    if seconds > YEAR:
        raise ValueError("must be at most a year")
    return seconds


Duration = Annotated[float, BeforeValidator(_duration)]
DurationOrNever = Annotated[
    float, Field(gt=0, allow_inf_nan=True), BeforeValidator(_duration_or_never)
]


def instant(given: Any) -> date:
    """A date, or a date and a time, as TOML or ISO 8601 writes them."""
    for kind in (date, datetime):
        with suppress(ValueError, AttributeError):
            given = kind.fromisoformat(given.strip())
    if not isinstance(given, date):
        raise ValueError(f"{given!r} is not a date such as 2026-03-02, or 2026-03-02T09:00")
    if given.year not in YEARS:
        raise ValueError(f"{given.isoformat()} is not in the years {YEARS[0]} to {YEARS[-1]}")
    return given


Instant = Annotated[date, PlainValidator(instant)]


def unix_seconds(given: date, zone: tzinfo | None) -> float:
    """One that has no offset is in `zone`, or else in UTC."""
    moment = given if isinstance(given, datetime) else datetime.combine(given, time())
    return moment.replace(tzinfo=moment.tzinfo or zone or UTC).timestamp()


def period(start: date | float, end: date, zone: tzinfo | None) -> tuple[float, float]:
    """An end that is only a date takes in that whole day. Raises ValueError."""
    since = unix_seconds(start, zone) if isinstance(start, date) else start
    until = unix_seconds(end + timedelta(days=not isinstance(end, datetime)), zone)
    if until <= since:
        raise ValueError("the end must be after the start")
    return since, until
