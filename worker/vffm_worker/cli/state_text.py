"""Stored streams as plain text, which stays quick and easy to grep at 100,000 lines."""

from collections.abc import Sequence

import msgspec

from vffm_worker.admin.catalogue import Listing
from vffm_worker.admin.outlooks import Outlook
from vffm_worker.admin.views import AssetView, Dismissal, OpenEpisode, StreamView
from vffm_worker.monitoring.signals import signal_text
from vffm_worker.pipeline.sentences import duration
from vffm_worker.text import printable

_COLUMNS = (
    "partition",
    "status",
    "samples",
    "lambda",
    "sigma",
    "mae",
    "last_sample_at",
    "episodes",
)
_WIDEST_NAME = 60
_ROUGH = "* Rough: set forecast.horizons or a limit, and workers will learn how to forecast it."


def table(listing: Listing, *, filtered: bool) -> str:
    names = ("stream", *_COLUMNS)
    rows = [list(names), *([cells[n] for n in names] for cells in map(_cells, listing.streams))]
    damaged = (f"damaged: {printable(d.key)} in partition {d.partition}" for d in listing.damaged)
    nothing = "No stored stream matches." if filtered else "No stream is stored."
    return "\n".join([*(_aligned(rows) if listing.streams else [nothing]), *damaged])


def outlook_table(outlooks: list[Outlook], horizons: Sequence[float]) -> str:
    def cells(each: Outlook) -> list[str]:
        left = each.seconds_to_limit
        due = "-" if left is None else f"in {duration(left, round)}" if left else "reached"
        points = [f"{p.value:.6g} ({p.lower:.6g} to {p.upper:.6g})" for p in each.points]
        known = each.timestamp, each.target, each.limit
        own = [printable(each.stream) + " *" * each.rough, *map(_exact, known), due]
        return [*own, _cell(each.reaches_at), *(points or ["warming"] * len(horizons))]

    names = ["stream", "last_sample_at", "target", "limit", "due", "reaches_at"]
    lines = _aligned([names + [f"in {duration(h)}" for h in horizons], *map(cells, outlooks)])
    rough = [_ROUGH] * any(each.rough for each in outlooks)
    return "\n".join(lines + rough) if outlooks else "No stream is stored."


def details(view: StreamView | AssetView, counters: tuple[str, ...]) -> str:
    cells = _cells(view)
    if isinstance(view, AssetView) and view.led_by:
        cells["led_by"] = printable("; ".join(signal_text(each, counters) for each in view.led_by))
    return "\n".join(f"{name:<20}{cell}" for name, cell in cells.items())


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [min(max(map(len, column)), _WIDEST_NAME) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _exact(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else _cell(value)


def _cells(view: StreamView | AssetView) -> dict[str, str]:
    fields = msgspec.structs.fields(view)
    return {each.encode_name: printable(_cell(getattr(view, each.name))) for each in fields}


def _cell(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_cell, value)) or "-"
    if isinstance(value, dict):
        return ", ".join(f"{name}={each}" for name, each in value.items()) or "-"
    if isinstance(value, OpenEpisode):
        return f"{value.kind} ({value.severity})"
    if isinstance(value, Dismissal):
        size, seconds = value.up_to_deviation, value.up_to_seconds
        bounds = [f"{size:.4g} {value.direction}"] if size else []
        bounds += [duration(seconds)] if seconds else []
        return f"{value.id} (up to {' and '.join(bounds)})" if bounds else value.id
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4g}"
    return "-" if value is None else str(value)
