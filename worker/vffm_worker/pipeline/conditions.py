"""A condition such as `rpm > 100 and mode == "auto"`. It is parsed, and never run as code."""

import operator
import re
from collections.abc import Callable, Sequence
from math import isfinite

import msgspec
import numpy as np

from vffm_worker.formats.samples import Floats

LONGEST = 500
_OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_QUOTED = r"""`[^`]*`|"[^"]*"|'[^']*'"""
_JOINT = re.compile(rf"{_QUOTED}|\s(and|or)\s", re.IGNORECASE)
_COMPARISON = re.compile(r"""(`[^`]+`|[^`<>=!&|"']+?)\s*(?:([<>]=?|!=|==?)\s*(.+))?""", re.DOTALL)
_TRUTHS = {"true": 1.0, "false": 0.0}
_UNKNOWN = 0.5
"""Between false and true, so that `and` is the least of its parts, and `or` the greatest."""


class Comparison(msgspec.Struct, frozen=True, array_like=True):
    name: str
    sign: str
    value: float | str

    def of_numbers(self, values: Floats) -> Floats:
        return np.where(np.isnan(values), _UNKNOWN, _OPERATORS[self.sign](values, self.value))

    def of_texts(self, texts: Sequence[str | None]) -> Floats:
        compare = _OPERATORS[self.sign]
        return np.array([_UNKNOWN if t is None else compare(t, self.value) for t in texts], float)


Condition = tuple[tuple[Comparison, ...], ...]
"""It holds if all the comparisons of any one alternative do."""


def parse(text: str) -> Condition:
    """Raises ValueError."""
    if len(text) > LONGEST:
        raise ValueError(f"a condition may have {LONGEST} characters")
    alternatives: list[list[Comparison]] = [[]]
    start = 0
    for joint in _JOINT.finditer(text):
        if joint[1]:
            alternatives[-1].append(_comparison(text[start : joint.start()].strip()))
            start = joint.end()
            if joint[1].lower() == "or":
                alternatives.append([])
    alternatives[-1].append(_comparison(text[start:].strip()))
    return tuple(map(tuple, alternatives))


def fails(condition: Condition, truth: Callable[[Comparison], Floats]) -> Floats:
    """1 or 0 for each row, or NaN where a missing value leaves that open."""
    holds = np.max([np.min([*map(truth, each)], axis=0) for each in condition], axis=0)
    return np.where(holds == _UNKNOWN, np.nan, 1 - holds)


def _comparison(text: str) -> Comparison:
    if not (found := _COMPARISON.fullmatch(text)) or text.startswith("("):
        raise ValueError(
            f"{text!r} is not a comparison such as rpm > 100; join several with and or or, "
            "without brackets, and put a name that has signs in it between backticks"
        )
    name, sign, value = found[1].strip("`"), found[2], found[3]
    if not sign:
        return Comparison(name, "!=", 0.0)
    sign = "==" if sign == "=" else sign
    if value[0] in "\"'" and re.fullmatch(_QUOTED, value):
        if sign not in ("==", "!="):
            raise ValueError(f"{text!r} orders text, which can only be == or !=")
        return Comparison(name, sign, value[1:-1])
    try:
        if isfinite(number := float(_TRUTHS.get(value.lower(), value))):
            return Comparison(name, sign, number)
    except ValueError:
        pass
    raise ValueError(f"{value!r} in {text!r} is not a number, true, false, or text in quotes")
