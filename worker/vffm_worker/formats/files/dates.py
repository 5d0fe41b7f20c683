"""The spellings of dates and clock times. The patterns suit both Python and Arrow."""

import re
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import Literal, NamedTuple

from vffm_worker.formats.files.names import unnumbered
from vffm_worker.formats.files.rows import DateOrder

SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR
SPREADSHEET_EPOCH = 25_569
"""The day number of 1 January 1970."""

_TIME_NAME = re.compile(
    r"[@_]?(unix|epoch|event|sample|local)?[ _]?(date|time|date[ _/]?time|(time|t)[ _]?stamps?|ts"
    r"|epoch|tst|clock|zeit(stempel)?|datum|last_(changed|updated)|\w+_(at|ts|timestamp))"
    r"([ _]?\W?(utc|s|ms|us|ns|epoch|unix|millis)\W?)?"
)
_YMD = r"((?:19|20)\d\d)-?(0[1-9]|1[0-2])-?([0-3]\d)"
COMPACT = (
    rf"^{_YMD}(?:[-t_ :]?([0-2]\d)-?([0-5]\d)?-?([0-5]\d)?(?:[.,]?(\d{{3,9}}))?( ?[-+a-z].*)?)?$"
)
SHORT_COMPACT = (
    r"^([0-3]\d)([01]\d)(\d\d)(?:[t_ ](\d{4,6})|([0-2]\d[0-5]\d[0-5]\d))$",
    r"\1_\2_\3 \4\5",
)
"""A date of six digits with its clock time, and how to set their numbers apart."""
_DATE = r"^(\d+[-/.]?[a-z\d]+[-/.]\d+|\d\d_\d\d_\d\d|\d\d[a-z]{3}\d+)[ t_:]"
_DOTTED = r"(\d,?[ t_]|-\d\d-\d\d-)(\d\d?)[.-](\d\d)[.-](\d\d)"
RESPELLINGS = (
    (r"^(.*\d:\d\d\S*) - .*", r"\1"),
    (r"^(\d+[-/.]\d+[-/.]\d+):", r"\1 "),
    (rf"{_DOTTED}([.,]\d+)?( ?[-+a-z].*)?$", r"\1\2:\3:\4\5\6"),
    (rf"{_DATE}([0-2]\d)h?([0-5]\d)([0-5]\d)?( ?[-+a-z].*)?$", r"\1 \2:\3:\4\5"),
)
"""Periods, which count from their start; a colon after a date; clock times without colons."""
CLOCK = (
    r"^(?P<before>|.*?\D)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d?\d?)"
    r"(?:[.,:](?P<fraction>\d*))?)?\s*(?:(?P<half>[ap])\.?m\b\.?)?(?P<after>.*)$"
)
OFFSET = r"([-+])([01]?\d)(?::?([0-5]\d))?\b"
_ZONE = re.compile(
    rf"\s*(?:(z|[a-z]{{1,4}}[tzk]|utc)\b)?\s*(?:{OFFSET})?( [a-z]{{3,5}}$| ?[(\[].*)?"
)
_UNIX = re.compile(r"(1?\d{9}|1\d{12}|1\d{15}|1\d{17,18})([.,]\d*)?|1[.,]\d+e\+?(0?9|1[258])")
_MONTHS = ("jan(uary?)?", "feb(ruary?)?", "mar(ch)?|märz?|mrz", "apr(il)?", "ma[yi]", "jun[ei]?",
           "jul[yi]?", "aug(ust)?", "sep(t|tember)?", "o[ck]t(ober)?", "nov(ember)?",
           "de[cz](ember)?")  # fmt: skip
_FILLER = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|at|d?t|[年月日]")


class Day(NamedTuple):
    """A date's three numbers as written, the orders that its spelling allows, and its zone."""

    numbers: tuple[int, ...]
    orders: tuple[DateOrder, ...]
    usual: DateOrder | None = None
    """The order that is customary for the spelling, as day-first is for `14.03.26`."""
    ahead: int | None = None
    """Microseconds ahead of UTC, if the text says."""
    zone_name: str | None = None

    def midnight(self, preferred: DateOrder) -> int | None:
        """When the day starts, were it in UTC; None if there is no such day."""
        order = preferred if preferred in self.orders else self.orders[0]
        if order != preferred and self.orders[1:] == ("month-first",):
            return None  # 5/3/26 has no year in front, and nothing tells its day from its month.
        places = {"year-first": (0, 1, 2), "day-first": (2, 1, 0), "month-first": (2, 0, 1)}[order]
        year, month, number = (self.numbers[place] for place in places)
        year += 0 if year >= 100 else 2000 if year < 69 else 1900
        with suppress(ValueError):
            return (date(year, month, number) - date(1970, 1, 1)).days * DAY
        return None


@lru_cache(maxsize=4096)
def day_around(before: str, after: str) -> Day | None:
    """From the text on either side of a clock time, in lower case."""
    zone = _ZONE.match(after)
    assert zone, "all its parts are optional"
    text = re.sub(rf"^{_YMD}", r"\1-\2-\3", f"{before} {after[zone.end() :]}")
    words = [word for word in re.findall(r"\d+|[^\W\d_]+", text) if not _FILLER.fullmatch(word)]
    numbers = tuple(int(word[:5]) if word.isdecimal() else _month(word) for word in words)
    if len(words) != 3 or not all(numbers[1:2]) or re.search(r"\d,\d|\d{5}", text):
        return None
    first, second, third = words
    orders: tuple[DateOrder, ...] = ("day-first", "month-first")
    if first.isdecimal() and len(first) == 4 and int(first) >= 1000:  # 0001 means "no date".
        orders = ("year-first",)
    elif not third.isdecimal() or len(third) not in (2, 4) or (first.isdecimal() and first[2:]):
        return None
    elif first.isalpha() or second.isalpha():
        orders = ("month-first" if first.isalpha() else "day-first",)
    if first.isdecimal() and len(first) == len(third) == 2:
        orders = (*orders, "year-first")
    usual: DateOrder | None = None
    if second.isalpha() or f"{first}." in text:
        usual = "day-first"
    elif re.search(r"\d年|\d_\d\d_", text):
        usual = "year-first"
    ahead = offset_of(*zone.group(2, 3, 4)) if zone[2] else None
    return Day(numbers, orders, usual, ahead, zone[1]) if numbers[0] else None


def _month(word: str) -> int:
    return next((n for n, name in enumerate(_MONTHS, 1) if re.fullmatch(name, word)), 0)


def offset_of(sign: str, hours: str, minutes: str | None) -> int:
    return int(f"{sign}1") * (int(hours) * 60 + int(minutes or 0)) * 60 * SECOND


@lru_cache(maxsize=4096)
def kind_of(text: str) -> Literal["moment", "yearless", "date", "clock", "number"] | None:
    """What part of a time a cell could be. A `number` is one of the size of a Unix time."""
    if not 4 <= len(text := text.lower()) <= 80 or re.fullmatch(r"-?\d{0,7}([.,]\d*)?", text):
        return None
    if _UNIX.fullmatch(text):
        return "number"
    if not re.match(COMPACT, text):
        text = re.sub(*SHORT_COMPACT, text)
    for pattern, replacement in RESPELLINGS:
        text = re.sub(pattern, replacement, text)
    if compact := re.match(COMPACT, text):
        return "moment" if compact[4] else "date"
    if not (clock := re.match(CLOCK, text)):
        return "date" if day_around(text, "") else None
    if day_around(clock["before"], clock["after"]):
        return "moment"
    if not re.search(r"\d{3}", clock["before"]) and day_around(clock["before"], " 2000"):
        return "yearless"
    return None if clock["before"] or not _ZONE.fullmatch(clock["after"]) else "clock"


@lru_cache(maxsize=4096)
def is_time_name(name: str) -> bool:
    return bool(_TIME_NAME.fullmatch(unnumbered(name).rpartition(".")[2].lstrip("# ")))
