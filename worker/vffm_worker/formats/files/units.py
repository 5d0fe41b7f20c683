"""Puts values such as `980 MiB` and `1.02 GiB` on one scale: that of the smallest unit used."""

import re
from collections import Counter

SWITCH = " switch"
"""The unit of words such as `on` and `false`."""

_PREFIXES = {"p": 1e-12, "n": 1e-9, "µ": 1e-6, "μ": 1e-6, "u": 1e-6, "m": 1e-3, "c": 0.01, "h": 100,
             "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15, "B ": 1e9, "Ki": 2**10,
             "Mi": 2**20, "Gi": 2**30, "Ti": 2**40, "Pi": 2**50}  # fmt: skip
_COUNTS = {"k": 1e3, "K": 1e3, "M": 1e6, "Mil": 1e6, "Bil": 1e9, "Tri": 1e12, "Ki": 2**10,
           "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}  # fmt: skip
_SECONDS = {"sec": 1, "min": 60, "h": 3600, "hr": 3600, "hour": 3600, "d": 86_400, "day": 86_400,
            "week": 604_800, "year": 31_556_900}  # fmt: skip
_BASES = r"Wh?|VAh?|(?i:var)h?|Ah?|V|J|N|Ω|Hz|Pa|bar|g|[Ll]|m|s|[Bb](ps)?|bits?"
_PREFIXED = re.compile(rf"({'|'.join(_PREFIXES)})($| |({_BASES})(?![a-z]))")
"""Such as kW and MiB/s, but not psi or ppm, which only start like a prefix."""


def scales(units: Counter[str]) -> dict[str, float] | None:
    """What to multiply by for each unit of one series; None if it mixes two kinds of quantity.

    The unit "" counts bare numbers other than 0. A rare unit that does not fit is left out.
    """
    named = {unit: _readings(unit) for unit in units if unit not in ("", SWITCH)}
    if not named:
        return {"": 1.0, SWITCH: 1.0}
    votes = Counter[str]()
    for unit, readings in named.items():
        votes.update(dict.fromkeys(readings, units[unit]))
    # Beside bare numbers, K is a thousand; alone, it may be kelvin.
    base = max(votes, key=lambda base: (votes[base], not base and units[""] > 0, len(base)))
    if votes[base] < 0.9 * sum(units[unit] for unit in named):
        return None
    sizes = {unit: readings[base] for unit, readings in named.items() if base in readings}
    smallest = 1.0 if not base and units[""] else min(sizes.values())
    return {unit: size / smallest for unit, size in sizes.items()} | {"": 1.0}


def hides_scale(unit: str) -> bool:
    """Whether a bare number is unclear where this is the smallest unit: is 300 in kW, or in W?"""
    return bool(_PREFIXED.match(unit)) or _SECONDS.get(unit.removesuffix("s"), 1) > 1


def _readings(unit: str) -> dict[str, float]:
    """The unit's size in each base unit that it might be a multiple of."""
    prefixed = (each for each in _PREFIXES if re.match(f"{each}[^i]", unit))
    readings = {unit[len(each) :].strip(): _PREFIXES[each] for each in prefixed} | {unit: 1.0}
    if unit in _COUNTS:
        readings[""] = _COUNTS[unit]
    if seconds := _SECONDS.get(unit.removesuffix("s")):
        readings["s"] = seconds
    return readings
