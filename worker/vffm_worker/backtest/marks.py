"""Muted periods and announced events, as the report shows them."""

from collections.abc import Container, Iterable, Sequence

import msgspec

from vffm_worker.pipeline.membership import shown_name
from vffm_worker.pipeline.streams import Streams


class Mark(msgspec.Struct):
    pattern: str
    streams: Sequence[str]
    """The names of those that it covers."""
    start: float
    end: float
    """Both in Unix milliseconds. One that has no end has infinity."""
    label: str


def marks_of(streams: Streams) -> list[Mark]:
    """Of the mutes that have dates, but for those that cover no stream."""
    planned = streams.policy.planned
    chosen = {selector: streams.select(selector) for selector in {m.selector for m in planned}}
    names = {s: [shown_name(streams.at[slot].name) for slot in of] for s, of in chosen.items()}
    return [
        Mark(
            str(m.selector), names[m.selector], 1000 * m.since, 1000 * m.until, m.reason or "muted"
        )
        for m in planned
        if names[m.selector] and m.since < m.until
    ]


def shown(marks: Iterable[Mark], plotted: Container[str]) -> list[Mark]:
    """In order of time, each with only the streams that the report holds."""
    return [
        msgspec.structs.replace(mark, streams=[name for name in mark.streams if name in plotted])
        for mark in sorted(marks, key=lambda mark: mark.start)
    ]
