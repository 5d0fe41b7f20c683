"""Numbers as people write them: `79.3 GB` where the unit is known, and never `7.928e+10`."""

import re
from math import floor, isfinite, log10

import numpy as np

from vffm_worker.formats.wire.filters import wildcards

TOTALS = ("*_total",)
"""As the formats of series name a counter. Elsewhere, such a name may be a disk's size."""
_OF_NAME = {
    "bytes": "By", "bits": "bit", "seconds": "s", "milliseconds": "ms", "ms": "ms",
    "microseconds": "us", "nanoseconds": "ns", "percent": "%", "celsius": "Cel", "watts": "W",
    "kw": "kW", "volts": "V", "amperes": "A", "hertz": "Hz", "joules": "J",
}  # fmt: skip
_SUFFIX = re.compile(rf"[_.]({'|'.join(_OF_NAME)})(_total)?(?:\.p\d+|\.mean)?$", re.IGNORECASE)
_SPEED = re.compile(r"(wind|speed|velocity).*_ms$", re.IGNORECASE)
_LARGE = ("", 1.0), ("k", 1e3), ("M", 1e6), ("G", 1e9), ("T", 1e12), ("P", 1e15)
_TIMES = ("ns", 1e-9), ("µs", 1e-6), ("ms", 1e-3), ("s", 1.0)
_Ladder = tuple[tuple[str, float], ...]


def _ladder(symbol: str, size: float = 1.0) -> _Ladder:
    return tuple((f" {prefix}{symbol}", step / size) for prefix, step in _LARGE)


_LADDERS: dict[str, _Ladder] = {
    **{symbol: _ladder(symbol) for symbol in ("bit", "bit/s", "W", "V", "A", "Hz", "J")},
    "By": _ladder("B"),
    "By/s": _ladder("B/s"),
    "J/s": _ladder("W"),
    "kW": ((" kW", 1.0),),
    "%": (("%", 1.0),),
    "Cel": ((" °C", 1.0),),
    **{
        unit.replace("µ", "u"): tuple((f" {symbol}", step / size) for symbol, step in _TIMES)
        for unit, size in _TIMES
    },
}
"""By OpenTelemetry's name for each unit: the ways to write it, each with its size."""
_PLAIN = (("", 1.0),)


def unit_of(stream: str, counters: tuple[str, ...] = TOTALS) -> str:
    """By the suffix of the metric or the column in a stream's name; empty if that gives none.

    `counters` are patterns for the names that are read as rates.
    """
    names = (piece.rpartition("/")[2] for piece in reversed(stream.split(",")))
    for name in (name for name in names if "=" not in name and not _SPEED.search(name)):
        if found := _SUFFIX.search(name):
            return _OF_NAME[found[1].lower()] + "/s" * bool(wildcards(counters)(name))
    return ""


def amount(value: float, unit: str = "", digits: int = 3) -> str:
    symbol, size = _step(abs(value), unit)
    return _number(value / size, digits) + symbol


def side_by_side(first: float, second: float, unit: str = "") -> tuple[str, str]:
    """With enough digits to tell them apart."""
    size, gap = max(abs(first), abs(second)), abs(first - second)
    digits = 6
    if gap and isfinite(size / gap):
        digits = min(max(floor(log10(size / gap)) + 3, 3), 15)
    return amount(first, unit, digits), amount(second, unit, digits)


def _step(size: float, unit: str) -> tuple[str, float]:
    ladder = _LADDERS.get(unit, _PLAIN)
    own = next((each for each in ladder if each[1] == 1), ladder[0])
    return next((each for each in reversed(ladder) if each[1] <= size), ladder[0] if size else own)


def _number(value: float, digits: int) -> str:
    """Only what would take over 15 digits gets an exponent."""
    if value and not 1e-9 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    whole = floor(log10(abs(value))) + 1 if value else 1
    rounded = float(f"{value:.{max(digits, whole if whole <= 6 else 0)}g}") + 0.0
    if abs(rounded) >= 1e4:
        return f"{rounded:,}".removesuffix(".0")
    return np.format_float_positional(rounded, trim="-")
