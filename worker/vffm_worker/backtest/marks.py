"""Muted periods and announced events, as the report shows them."""

from collections.abc import Container, Iterable, Sequence

import msgspec


class Mark(msgspec.Struct):
    pattern: str
    streams: Sequence[str]
    """The names of those that it covers."""
    start: float
    end: float
    """Both in Unix milliseconds. One that has no end has infinity."""
    label: str


def shown(marks: Iterable[Mark], plotted: Container[str]) -> list[Mark]:
    """In order of time, each with only the streams that the report holds."""
    return [
        msgspec.structs.replace(mark, streams=[name for name in mark.streams if name in plotted])
        for mark in sorted(marks, key=lambda mark: mark.start)
    ]
