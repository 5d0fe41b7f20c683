"""RFC 3339 and Unix times become microseconds since the epoch, in the years 1 to 9999."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import repeat
from operator import attrgetter, sub
from typing import Any, Literal

import msgspec
import numpy as np

from vffm_worker.formats.rejects import BadSampleError, Reason
from vffm_worker.formats.samples import Ints

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
EARLIEST = (datetime.min.replace(tzinfo=UTC) - _EPOCH) // _MICROSECOND
LATEST = (datetime.max.replace(tzinfo=UTC) - _EPOCH) // _MICROSECOND

_LONGEST_TEXT = 64
_LEAP_SECOND = re.compile(r"(?<=[Tt ]\d\d:\d\d:)60")


class Moment(msgspec.Struct, frozen=True, gc=False):
    """A value that its schema calls a time. It is never a feature, and is checked only if used."""

    given: int | str
    """Ticks since 1970, or ISO 8601 text."""
    tick: tuple[int, int] = (1, 1)
    """In microseconds, as a fraction."""
    kind: Literal["instant", "local", "local or UTC", "time of day"] = "instant"

    def microseconds(self, zone: tzinfo | None) -> int:
        if self.kind == "time of day":
            raise _bad("is a time of day, with no date")
        if self.kind == "local or UTC":
            zone = zone or UTC
        if isinstance(self.given, str):
            text = self.given if self.kind == "instant" else self.given.removesuffix("Z")
            return microseconds(text if "T" in text else f"{text}T00:00:00", zone)
        count = within_range(self.given * self.tick[0] // self.tick[1])
        if self.kind == "instant":
            return count
        return microseconds((_EPOCH + count * _MICROSECOND).replace(tzinfo=None), zone)


def microseconds(time: object, zone: tzinfo | None = None) -> int:
    """Read RFC 3339, a datetime, or a Unix time, as a number or as text.

    A time that has no offset from UTC is taken to be in `zone`, and is refused without one.
    """
    if isinstance(time, str):
        time = parse_time(time)
    elif isinstance(time, Moment):
        return time.microseconds(zone)
    if isinstance(time, datetime):
        if time.tzinfo is None:
            if zone is None:
                raise _bad("has no offset from UTC; end it with Z, or set input.timezone")
            time = time.replace(tzinfo=zone)
        return within_range((time - _EPOCH) // _MICROSECOND)
    if isinstance(time, bool) or not isinstance(time, int | float):
        raise _bad("is neither RFC 3339 text nor a Unix time")
    times, over = _unit(abs(time))
    return within_range(time * times // over if isinstance(time, int) else time * times / over)


def alike_microseconds(times: Sequence[Any]) -> Ints | None:
    """`microseconds` for a whole column at once; None unless all are valid and of one kind."""
    kinds = set(map(type, times))
    if kinds == {datetime}:
        with suppress(TypeError):
            spans = list(map(sub, times, repeat(_EPOCH)))
            days, seconds, rest = (
                np.fromiter(map(attrgetter(unit), spans), np.int64, len(spans))
                for unit in ("days", "seconds", "microseconds")
            )
            column = (days * 86_400 + seconds) * 1_000_000 + rest
            return column if column.min() >= EARLIEST and column.max() <= LATEST else None
    elif kinds in ({int}, {float}):
        with suppress(OverflowError):
            return _unix_column(np.array(times, np.int64 if kinds == {int} else np.float64))
    return None


def parse_time(text: str) -> datetime | int | float:
    if len(text) <= _LONGEST_TEXT:
        try:
            return msgspec.convert(text, datetime)
        except msgspec.ValidationError:
            for parse in (int, float, _leap_second):
                with suppress(ValueError, msgspec.ValidationError):
                    return parse(text)
    raise _bad("is neither RFC 3339, such as 2026-03-02T09:00:00Z, nor a Unix time")


def within_range(microseconds: float) -> int:
    if not EARLIEST <= microseconds <= LATEST:
        raise _bad("is outside the years 1 to 9999")
    return round(microseconds)


def _unit(size: float) -> tuple[int, int]:
    """Microseconds in a Unix time's unit, as a fraction; right for any time from 1974 to 5137."""
    if size < 1e11:
        return 1_000_000, 1
    if size < 1e14:
        return 1000, 1
    return (1, 1) if size < 1e17 else (1, 1000)


def _unix_column(column: Any) -> Ints | None:
    least, most = column.min().item(), column.max().item()
    times, over = _unit(most)
    if not (least >= 0 and _unit(least) == (times, over) and most * times / over < LATEST):
        return None
    scaled = column * times // over if isinstance(most, int) else np.rint(column * times / over)
    return np.asarray(scaled, np.int64)


def _leap_second(text: str) -> datetime:
    return msgspec.convert(_LEAP_SECOND.sub("59", text), datetime)


def _bad(fault: str) -> BadSampleError:
    return BadSampleError(Reason.BAD_TIMESTAMP, f"the timestamp {fault}")
