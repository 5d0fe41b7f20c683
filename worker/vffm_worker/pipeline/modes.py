"""Text that names an operating mode, such as a recipe or a grade, becomes features of 0 and 1.

A text field is on `trial` until its values recur, and is then `used`. Each value has a
column. One more waits at 0 for the next value, so that the model has seen it off before it is on.

A field that outgrows `MOST_VALUES` is an id or free text, and is `dismissed` for good. If its
values have kept coming back, it stays in use, and all further values share the last column.
"""

from collections.abc import Container
from functools import lru_cache
from math import nan
from typing import Literal

import msgspec
import numpy as np

from vffm_worker.formats import limits
from vffm_worker.formats.samples import Layout, Pairs

MOST_VALUES = 12
MOST_USED = 4
"""Fields of one asset."""
_LEAST_ROWS = 4
_SEPARATOR = "\0"
_SWITCHES = np.eye(MOST_VALUES + 1).tolist()


class Mode(msgspec.Struct, array_like=True):
    """What has been seen of one text field."""

    state: Literal["trial", "used", "dismissed"] = "trial"
    values: list[str] = []
    last: int = 0
    returned: int = 0
    """A bit for each value that has come back after another."""
    rows: int = 0
    """How many there were during the trial."""


def encode(
    modes: dict[str, Mode], texts: Pairs, numeric: Container[str]
) -> tuple[tuple[str, ...], list[float]]:
    """Note one row's texts in `modes`, and return its columns and their values.

    Text in a `numeric` field is a status word, and stands for a missing value there.
    """
    columns: tuple[str, ...] = ()
    switches: list[float] = []
    for field, text in texts:
        mode = modes.get(field)
        if field in numeric:
            columns += (field,)
            switches.append(nan)
            continue
        if mode and mode.state == "dismissed":
            continue
        if mode is None:
            if len(modes) >= limits.MODE_FIELDS:
                continue
            mode = modes[field] = Mode()
        value = _note(mode, text[: limits.MODE_LENGTH])
        if mode.state == "trial" and mode.rows >= max(_LEAST_ROWS, 2 * len(mode.values)):
            has_room = sum(each.state == "used" for each in modes.values()) < MOST_USED
            mode.state = "used" if has_room else "trial"
        if mode.state == "used":
            columns += _columns(field, len(mode.values))
            switches += _SWITCHES[value][: len(mode.values) + 1]
    return columns, switches


def settled(
    modes: dict[str, Mode], texts: Pairs, numeric: Layout
) -> tuple[tuple[str, ...], list[float]] | None:
    """What `encode` would return, if these texts could change no more than `note` does."""
    columns: tuple[str, ...] = ()
    switches: list[float] = []
    for field, text in texts:
        mode = modes.get(field)
        if not mode or mode.state == "trial" or isinstance(numeric, int) or field in numeric:
            return None
        if mode.state == "used":
            if text not in mode.values:
                return None
            columns += _columns(field, len(mode.values))
            switches += _SWITCHES[mode.values.index(text)][: len(mode.values) + 1]
    return columns, switches


def note(modes: dict[str, Mode], texts: Pairs) -> None:
    for field, text in texts:
        if modes[field].state == "used":
            _note(modes[field], text)


def is_switch(column: str) -> bool:
    return _SEPARATOR in column


def shown(column: str, modes: dict[str, Mode]) -> str:
    """A column's name for a person, such as `recipe=B`."""
    field, separator, number = column.rpartition(_SEPARATOR)
    if not (separator and field in modes and number.isdecimal()):
        return column
    values = modes[field].values
    return f"{field}={values[int(number)] if int(number) < len(values) else '(other)'}"


def renamed(column: str, was: dict[str, Mode], now: dict[str, Mode]) -> str | None:
    """The column that has the same meaning under `now`, or None if that lacks the mode's value."""
    field, separator, number = column.rpartition(_SEPARATOR)
    if not (separator and field in was and number.isdecimal()):
        return column
    old, new = was[field].values, now.get(field, Mode()).values
    if int(number) >= len(old):
        return column if new[: len(old)] == old else None
    value = old[int(number)]
    return _columns(field, len(new))[new.index(value)] if value in new else None


def _note(mode: Mode, text: str) -> int:
    """The number of the text among the field's values; MOST_VALUES for any beyond them."""
    mode.rows += mode.state == "trial"
    if text in mode.values:
        value = mode.values.index(text)
        mode.returned |= (value != mode.last) << value
    else:
        value = len(mode.values)
        if value < MOST_VALUES:
            mode.values.append(text)
        elif mode.state == "trial" or 2 * mode.returned.bit_count() < MOST_VALUES:
            mode.state = "dismissed"
    mode.last = value
    return value


@lru_cache(maxsize=1024)
def _columns(field: str, count: int) -> tuple[str, ...]:
    return tuple(f"{field}{_SEPARATOR}{number:02}" for number in range(count + 1))
