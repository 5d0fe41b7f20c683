"""The `[[alerts.mutes]]` settings: planned work that recurs, or has dates."""

import re
from datetime import time
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from vffm_worker.pipeline.local_time import DAY
from vffm_worker.pipeline.mutes import Muting, Window
from vffm_worker.settings.durations import Instant, instant, period
from vffm_worker.settings.section import listed
from vffm_worker.settings.signals import Selecting

_IN_FULL = "mondays", "tuesdays", "wednesdays", "thursdays", "fridays", "saturdays", "sundays"
_WEEK = tuple(each[:3] for each in _IN_FULL)
_OF_MONTH = {"first": 1, "last": -1}


def _day(given: Any) -> str | int:
    name = str(given).strip().lower()
    if name[:3] in _WEEK and any(each.startswith(name) for each in _IN_FULL):
        return name[:3]
    number = int(name) if re.fullmatch(r"-?\d\d?", name) else _OF_MONTH.get(name, 0)
    if not 1 <= abs(number) <= 31:
        raise ValueError(f'{given!r} is not a weekday, nor a day of the month such as 15 or "last"')
    return number


def _time_or_instant(given: Any) -> time | Instant:
    if isinstance(given, str) and re.match(r"\d\d?:", given.strip()):
        return time.fromisoformat(re.sub(r"^(\d):", r"0\1:", given.strip()))
    return given if isinstance(given, time) else instant(given)


_Day = Annotated[str | int, PlainValidator(_day)]
_Edge = Annotated[time | Instant, PlainValidator(_time_or_instant)]


class MuteWindow(Selecting):
    """With times of day it recurs, and runs past midnight if it ends before it starts."""

    days: Annotated[list[_Day], BeforeValidator(listed), Field(min_length=1)] = list(_WEEK)
    start: _Edge
    end: _Edge
    timezone: ZoneInfo | None = None
    reason: str = Field(default="", max_length=200)

    def window(self, usual_zone: ZoneInfo | None) -> Window | Muting:
        zone = self.timezone or usual_zone
        if not (isinstance(self.start, time) or isinstance(self.end, time)):
            span = period(self.start, self.end, zone)
            return Muting(self.selector, *span, active=False, planned=True, reason=self.reason)
        if not (isinstance(self.start, time) and isinstance(self.end, time)):
            raise ValueError("start and end must both be times of day, or both have dates")
        if self.start.tzinfo or self.end.tzinfo:
            raise ValueError("start and end are local times; name their zone in timezone")
        start, end = (t.hour * 3600 + t.minute * 60 + t.second for t in (self.start, self.end))
        return Window(
            self.selector,
            tuple(sorted(_WEEK.index(day) for day in self.days if isinstance(day, str))),
            float(start),
            float((end - start) % DAY or DAY),
            zone.key if zone else None,
            tuple(day for day in self.days if isinstance(day, int)),
        )

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if isinstance(self.window(None), Muting) and "days" in self.model_fields_set:
            raise ValueError("a mute with dates happens once, and has no days")
        return self
