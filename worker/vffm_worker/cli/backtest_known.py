"""`--incidents`: what can be refused before the run, and the result for the terminal."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from vffm_worker.backtest import results
from vffm_worker.backtest.known import Catch, Check, Known, Names
from vffm_worker.backtest.known_file import KnownFile
from vffm_worker.cli.options import counted
from vffm_worker.cli.reading import say, warn
from vffm_worker.errors import UsageError
from vffm_worker.formats.files import SampleFile
from vffm_worker.formats.files.rows import DateOrder
from vffm_worker.formats.samples import NO_TIME, Layout
from vffm_worker.formats.wire.filters import wildcards
from vffm_worker.formats.wire.hosts import host_of
from vffm_worker.pipeline.state import stream_name
from vffm_worker.settings import Settings

_MOST_LISTED = 20
_UNITS = ("d", 86_400), ("h", 3600), ("min", 60), ("s", 1)


def opened(
    path: Path, given: dict[str, Any], order: DateOrder | None, settings: Settings
) -> KnownFile:
    """`given` are the options for the data."""
    zone = settings.input.timezone
    with suppress(UsageError):  # A wrong --timezone is reported with the data's other options.
        zone = settings.input.for_file(timezone=given.get("timezone")).timezone
    labels = given.get("stream", ",".join(settings.input.stream or ()))
    return KnownFile(path, zone, order, labels.split(","))


def taken(source: KnownFile | None, file: SampleFile | None, settings: Settings) -> Known | None:
    """The incidents, in the zone of the data. A topic has no `file` to look into beforehand."""
    if source is None:
        return None
    known = source.read(file.zone if file else None)
    for note in known.notes:
        warn(note)
    if file:
        _require_fit(known, file, settings)
    return known


def _require_fit(known: Known, file: SampleFile, settings: Settings) -> None:
    """Reads on only until every pattern has a stream, which the first rows usually give."""
    waiting = {each.patterns for each in known.incidents if each.patterns}
    names, seen, timed = Names(), set[tuple[str, Layout]](), False
    for samples, _ in file.batches():
        timed = timed or bool((samples.times != NO_TIME).any())
        layouts = map(samples.layouts.__getitem__, samples.layout_of.tolist())
        if new := {*zip(samples.streams, layouts, strict=True)} - seen:
            seen |= new
            for asset, layout in sorted(new, key=lambda each: each[0]):
                _add_streams(names, asset, dict(samples.labels.get(asset, ())), layout, settings)
            waiting = {patterns for patterns in waiting if not names.matching(patterns)}
        if timed and not waiting:
            return
    if seen and not timed:
        raise UsageError("--incidents needs data with times; name their column with --time")
    if seen:
        cause = names.mismatch(min(waiting))
        raise UsageError(f"--incidents {known.path}: {cause}; correct it, or remove its row")


def _add_streams(
    names: Names, asset: str, labels: dict[str, str], layout: Layout, settings: Settings
) -> None:
    """Those that the pipeline will make of a sample, with the names that it will give them."""
    given = settings.input
    host, _ = host_of(labels, given.asset_labels) or (asset, ())
    others = [asset, *labels.values()]
    if given.targets is None:
        names.add(asset, host, [*others, *filter(None, [given.one_target])])
    elif not isinstance(layout, int):  # Features that have no names are no targets.
        for target in filter(wildcards(given.targets), layout):
            names.add(stream_name(asset, target), host, [*others, target])


def tell(check: Check | None) -> None:
    for line in _lines(check) if check else ():
        say(line)


def _lines(check: Check) -> Iterator[str]:
    own = check.this_run
    soon = f", the median {_delay(own.median_delay)}" if own.median_delay is not None else ""
    false = f"{own.false_pages:,} of {counted(own.pages, 'page')} false"
    yield ""
    yield f"Known incidents: caught {own.caught:,} of {check.counted:,}{soon}; {false}"
    # In a long list, those that were missed say most.
    places = range(len(check.incidents))
    ranked = sorted(
        places, key=lambda n: (bool(check.incidents[n].left_out), own.delays[n] is not None)
    )
    yield from _table([_incident(check, place) for place in sorted(ranked[:_MOST_LISTED])])
    if more := len(ranked[_MOST_LISTED:]):
        yield f"  and {more:,} more, in {results.SUMMARY}"
    yield ""
    header = ["Sensitivity", "Caught", "Median delay", "Pages", "False"]
    yield from _table([header, *(_level(level, check.counted) for level in check.levels)])


def _incident(check: Check, place: int) -> list[str]:
    incident, delay = check.incidents[place], check.this_run.delays[place]
    result = incident.left_out or ("missed" if delay is None else f"caught {_delay(delay)}")
    if place in check.this_run.already_open:
        result = "caught by a page still open"
    about = ": ".join(filter(None, [" ".join(incident.patterns), incident.name]))
    return [f"{incident.start:%Y-%m-%d %H:%M}", result, about[:80]]


def _level(level: Catch, known: int) -> list[str]:
    return [
        f"{level.sensitivity:g}{' (this run)' * (level.factor == 1)}",
        f"{level.caught:,} of {known:,}",
        "-" if level.median_delay is None else _delay(level.median_delay),
        f"{level.pages:,}",
        f"{level.false_pages:,}",
    ]


def _delay(seconds: float) -> str:
    """In its two largest units, as the report gives it."""
    at = next((n for n, (_, size) in enumerate(_UNITS) if abs(seconds) >= size), None)
    if at is None:
        return "at once"
    (large, size), (small, step) = _UNITS[at], _UNITS[min(at + 1, len(_UNITS) - 1)]
    count, rest = divmod(int(abs(seconds) / step + 0.5) * step, size)
    length = f"{count:,} {large}" + f" {rest // step} {small}" * bool(rest)
    return f"after {length}" if seconds > 0 else f"{length} early"


def _table(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
