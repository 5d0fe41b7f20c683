"""Time zones, as a file's header or cells name them, and local times in them."""

import re
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow.compute as pc

from vffm_worker.errors import UsageError
from vffm_worker.formats.files.dates import DAY, HOUR, OFFSET, offset_of
from vffm_worker.formats.files.names import folded
from vffm_worker.formats.files.rows import Rows
from vffm_worker.formats.samples import Ints

_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)
_HOURS_AHEAD = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "mez": 1, "cest": 2,
                "mesz": 2, "eet": 2, "eest": 3, "msk": 3, "jst": 9, "kst": 9, "aest": 10,
                "aedt": 11, "nzst": 12, "nzdt": 13, "edt": -4, "est": -5, "mdt": -6, "mst": -7,
                "pdt": -7, "pst": -8}  # fmt: skip
"""The short names that mean one thing only."""
_PLACE = r"\b(?:Africa|America|Asia|Atlantic|Australia|Etc|Europe|Indian|Pacific|US)/[-+\w/]+"
_SHORT_NAME = rf"\b({'|'.join(_HOURS_AHEAD).upper().removeprefix('Z|')}|[ABCI][SD]T)(/\w+)?\b"
_LONG_NAME = r"((?:[A-Z][\w.]* )+?)(?:Standard|Daylight|Summer) Time"
_ABOUT_ZONES = (
    rf"(?i:time[ _]?zone|zeitzone|\btz\b|\b(all times|times (are|in))\b)|{_PLACE}"
    rf"|^(?!.*20\d\d).*(UTC|GMT|[(\[]{_SHORT_NAME}[)\]])"
)
"""A line with a year in it may only say when the file was made."""
_STATED_OFFSET = rf"(?i:utc|gmt|(?:zone|offset)\W*?|\((?=.(?:\d\d?:|\d{{4}}))) ?{OFFSET}"
_MINUTES_BEHIND = r"^\(pdh-.*\((-?\d{1,3})\)$"
"""Windows' Performance Monitor writes (-120) for two hours ahead."""


def named_zone(column: str, rows: Rows, given: ZoneInfo | None, first: str) -> tzinfo | None:
    """The zone that a time column's name states, or else a line around the header or a JSON key.

    `given` decides what a short or everyday name stands for.
    """
    if behind := re.search(_MINUTES_BEHIND, folded(column)):
        # That holds for the `first` time. Only a zone can tell when the clocks changed after it.
        ahead, local = timedelta(minutes=-int(behind[1])), given or _of_america(column)
        with suppress(ValueError):
            if local and local.utcoffset(datetime.strptime(first[:16], "%m/%d/%Y %H:%M")) == ahead:
                return local
        return timezone(ahead)
    lines = [line for line in rows.heading if re.search(_ABOUT_ZONES, line)]
    # A time that is an object may hold its zone, or as in sysstat's a flag for UTC.
    keys = (f"{column.split()[0].rpartition('.')[0]}.{key}" for key in ("tz", "timezone", "utc"))
    said = (str(pc.max(rows.text(key))) for key in keys if key in rows.columns)
    lines += ("UTC" if text == "1" else f"zone {text}" for text in said)
    for text in (column, column.replace("_", " "), *lines):
        if place := re.search(_PLACE, text):
            with suppress(KeyError, ValueError, OSError):
                return ZoneInfo(place[0])
        if offset := re.search(_STATED_OFFSET, text.replace("−", "-")):
            return timezone(offset_of(*offset.groups()) * _MICROSECOND)
        if re.search(r"(?i:\butc|\bgmt(?! \w+ time))\b|UTC\b", text):
            return UTC
        if not given and (name := re.search(_LONG_NAME, text) or re.search(_SHORT_NAME, text)):
            if american := _of_america(name[0]):
                return american
            if name[1] in ("CET", "EET", "WET"):  # People mean these with their summer time.
                return ZoneInfo(name[1])
            if name[0].lower() not in _HOURS_AHEAD:
                raise unclear_zone(repr(column), name[0])
            return timezone(timedelta(hours=_HOURS_AHEAD[name[0].lower()]))
    return None


def _of_america(text: str) -> ZoneInfo | None:
    name = re.search(r"(?:^|\()(Eastern|Central|Mountain|Pacific) \w+ Time", text)
    return ZoneInfo(f"US/{name[1]}") if name else None


def ahead_of(short_name: str, zone: tzinfo | None, midnight: int) -> int | None:
    """What a name such as `cst` means in the given zone on that day, or else everywhere."""
    for moment in (_EPOCH + (midnight + clock) * _MICROSECOND for clock in (0, DAY - 1)):
        if zone and str(zone.tzname(moment)).lower() == short_name:
            return (zone.utcoffset(moment) or timedelta()) // _MICROSECOND
    return _HOURS_AHEAD[short_name] * HOUR if short_name in _HOURS_AHEAD else None


def unclear_zone(column: str, name: str) -> UsageError:
    return UsageError(
        f"{column} names its zone {name!r}, which is unclear. "
        "Give the zone that it belongs to, as in --timezone America/Chicago"
    )


def from_local(local: Ints, series: Ints, zone: tzinfo) -> Ints:
    """When summer time ends, an hour comes twice: a series is in the second once it steps back."""
    quarters, index = np.unique(local // (HOUR // 4), return_inverse=True)
    walls = [_EPOCH + timedelta(minutes=15 * quarter) for quarter in quarters.tolist()]
    aheads = ([zone.utcoffset(wall.replace(fold=fold)) for wall in walls] for fold in (0, 1))
    times, later = (local - np.array(a, "timedelta64[us]").astype(np.int64)[index] for a in aheads)
    rows, steps, last = np.flatnonzero(later > times), np.diff(local), Counter[int]()
    hourly = not (local[rows] % HOUR).any()
    for row in rows[:: -1 if (steps < 0).sum() > (steps > 0).sum() else 1].tolist():
        if times[row] < last[series[row]] + hourly <= later[row]:
            times[row] = later[row]
        last[series[row]] = times[row]
    return times
