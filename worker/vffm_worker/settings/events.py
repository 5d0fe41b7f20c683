"""An event: a JSON record with which a deploy pipeline, or anyone, announces planned work."""

from datetime import date
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import Field, ValidationError

from vffm_worker.errors import UsageError
from vffm_worker.pipeline.local_time import DAY
from vffm_worker.pipeline.mutes import Muting
from vffm_worker.settings.durations import YEARS, Duration, Instant, period, unix_seconds
from vffm_worker.settings.signals import Selecting

LARGEST = 4096
"""Bytes."""
_LONGEST = 7 * DAY
_LAST_SENT = unix_seconds(date(YEARS.stop, 1, 1), None)
_LARGEST_FILE = 16 * 2**20


class Event(Selecting):
    start: Instant | None = None
    end: Instant | None = None
    length: Annotated[Duration, Field(ge=0)] | None = Field(default=None, alias="for")
    reason: str = Field(default="", max_length=200)
    new_level: bool = False


def muting_of(data: bytes, sent_at: float | None, zone: ZoneInfo | None) -> Muting:
    """Raises ValueError. An event that has no start begins when it was sent, if that is known."""
    if len(data) > LARGEST:
        raise ValueError(f"it has {len(data):,} bytes, and the limit is {LARGEST:,}")
    try:
        event = Event.model_validate_json(data)
    except ValidationError as error:
        faults = (
            ": ".join([*map(str, each["loc"][:1]), each["msg"].removeprefix("Value error, ")])
            for each in error.errors()
        )
        raise ValueError("; ".join(faults)) from None
    if (since := unix_seconds(event.start, zone) if event.start else sent_at) is None:
        raise ValueError("it needs a start, such as 2026-03-02T09:00Z")
    if not (event.start or 0 < since < _LAST_SENT):
        raise ValueError("it needs a start, as the record's own time is missing or wrong")
    if event.end and event.length is None:
        until = period(since, event.end, zone)[1]
    elif event.length is not None and not event.end:
        until = since + event.length
    else:
        raise ValueError('it needs either "for", such as "10m", or an "end"')
    if until - since > _LONGEST:
        raise ValueError("an event may last 7 days; use `vffm alerts mute` for longer work")
    return Muting(
        event.selector, since, until, active=False, planned=True, reason=event.reason,
        new_level=event.new_level,
    )  # fmt: skip


def read_events(path: Path, zone: ZoneInfo | None) -> list[Muting]:
    """From JSON Lines. Raises UsageError."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_LARGEST_FILE + 1)
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read the events in {path}: {error}") from None
    if len(text) > _LARGEST_FILE:
        raise UsageError(f"{path} has over {_LARGEST_FILE // 2**20} MB of events")
    found = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            found += [muting_of(line.encode(), None, zone)] if line.strip() else []
        except ValueError as error:
            shape = "" if line.lstrip().startswith("{") else "; each line is one JSON object"
            raise UsageError(f"{path}, line {number}, is not an event: {error}{shape}") from None
    return found
