"""Opens a file of any supported kind, and yields its rows as samples."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from vffm_worker.errors import UsageError
from vffm_worker.formats import limits
from vffm_worker.formats.files import prometheus
from vffm_worker.formats.files.containers import first_bytes, unpacked
from vffm_worker.formats.files.convert import convert
from vffm_worker.formats.files.delimited import delimited
from vffm_worker.formats.files.header import NoTableError
from vffm_worker.formats.files.json_lines import as_lines, json_lines, json_shape
from vffm_worker.formats.files.plan import Plan
from vffm_worker.formats.files.records import records
from vffm_worker.formats.files.rows import Batch, FileOptions, Notes, Rows, SampleFile, listing
from vffm_worker.formats.files.series import in_order
from vffm_worker.formats.files.survey import Survey
from vffm_worker.formats.files.text import TextFile
from vffm_worker.formats.samples import NO_TIME
from vffm_worker.formats.wire import InputSettings

Progress = Callable[[float], None]
_OF_PROMETHEUS = re.compile(r'"(resultType|errorType)"\s*:|"metric"\s*:\s*{[^{}]*}\s*,\s*"values"')


@contextmanager
def open_samples(
    path: Path,
    options: FileOptions,
    settings: InputSettings | None = None,
    progress: Progress = lambda done: None,
) -> Iterator[SampleFile]:
    """Survey the whole file, so that what cannot be settled is refused before any row is used."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            name, settings = _stream_name(path, options), settings or InputSettings()
            plain = unpacked(path, Path(folder))
            parts = {title: _opened(each, options) for title, each in plain.items()}
            text = next(iter(parts.values())) if len(parts) == 1 else None
            if isinstance(text, TextFile) and _OF_PROMETHEUS.search(text.head[:8192]):
                history = prometheus.history_in(text.whole(), options.stream_name)
                file = prometheus.samples_of(history, options, settings)
            elif isinstance(text, TextFile) and settings.each and json_shape(text.head) == "lines":
                file = records(text, name, options.over(settings, "json"))
            elif isinstance(text, TextFile) and not text.head.strip():
                raise UsageError("it is empty")
            else:
                file = _tables(parts, name, options, settings.for_file(), progress)
        except UsageError as error:
            raise UsageError(f"{path}: {error}") from None
        except OSError as error:
            raise UsageError(f"{path}: {error.strerror}") from None
        yield file


def _stream_name(path: Path, options: FileOptions) -> str:
    if options.stream_name is None:
        stem = re.sub(r"\.(csv|tsv|jsonl?|txt|dat)$", "", path.stem)  # As in flow.csv.gz.
        return os.fsencode(stem or path.stem).decode(errors="replace")
    if options.stream is not None:
        raise UsageError("pass either --stream or --stream-name, not both")
    name = os.fsencode(options.stream_name)
    if not 0 < len(name) <= limits.STREAM_NAME_BYTES:
        raise UsageError(f"--stream-name must have 1 to {limits.STREAM_NAME_BYTES} bytes")
    return name.decode(errors="replace")


def _opened(path: Path, options: FileOptions) -> TextFile | Path:
    if (start := first_bytes(path, 262)).endswith(b"ustar"):
        raise UsageError("it is a tar archive; unpack it first")
    return path if start.startswith(b"PAR1") else TextFile(path, options.encoding)


def _chunks(part: TextFile | Path, wanted: str, passed: list[str]) -> Iterator[Rows]:
    if isinstance(part, Path):
        from vffm_worker.formats.files.parquet import parquet  # Slow to import.

        return parquet(part)
    if shape := json_shape(part.head):
        return json_lines(part.blocks() if shape == "lines" else as_lines(part.whole()), passed)
    if re.match(r"(?i)\s*<(\?xml|!doctype|html|table)", part.head):
        raise NoTableError("it is XML or HTML; export it as CSV or JSON")
    return delimited(part, wanted, passed)


def _tables(
    parts: dict[str, TextFile | Path],
    name: str,
    options: FileOptions,
    settings: InputSettings,
    progress: Progress,
) -> SampleFile:
    joined = options.stream is not None
    stream = None if options.stream_name else settings.stream or None
    lists = {"target": settings.target, "features": settings.features, "stream": stream}
    own = vars(options).copy()
    own |= {k: ",".join(v) for k, v in lists.items() if own[k] is None and v is not None}
    own["time"] = (settings.time or None) if options.time is None else options.time
    options, notes, passed = FileOptions(**own), Notes(), list[str]()
    wanted = settings.value or options.target or "target,_value"

    def chunks(show: Progress = lambda done: None) -> Iterator[Rows]:
        for number, (title, part) in enumerate(parts.items()):
            try:
                for rows in _chunks(part, wanted, passed):
                    rows.title = f"{title} {rows.title}".strip()
                    yield rows
                    show((number + rows.done) / len(parts))
            except UsageError as error:
                if len(parts) == 1:
                    raise
                if not isinstance(error, NoTableError):
                    raise UsageError(f"{title!r}: {error}") from None
                notes[f"Passed over {title!r}, which is no table with a header."] = None

    survey = Survey(chunks(progress), options, settings, notes)
    plan, series, order = Plan(survey, name, joined=joined), survey.series_of, None
    if passed:
        notes[f"Passed over {len(passed):,} line(s) with no data: {listing(passed, 3)}."] = None
    if (times := survey.times) is not None:
        # A late label may have the time of its sample, but must not be learned before it came.
        has_ids = any(column in survey.names for column in plan.id)
        # A document is a query's answer, not a log: the order of its rows means nothing.
        shapes = {json_shape(part.head) for part in parts.values() if isinstance(part, TextFile)}
        order = plan.templates.order(
            times, series, as_arrived=has_ids, shuffled="document" in shapes
        )
        if order is not None and (np.diff(times[times != NO_TIME]) < 0).any():
            notes["The rows were put in order of time, which is not the file's order."] = None
    if (count := int(plan.templates.used[series].sum())) < len(series):
        notes[f"Left out {len(series) - count:,} of {len(series):,} rows, as not asked for."] = None

    def batches() -> Iterator[Batch]:
        converted = convert(chunks(), plan)
        return (batch for batch, _ in converted) if order is None else in_order(converted, order)

    count += len(survey.broken)
    names = {*survey.names, *(each.tag for each in survey.series)}
    reordered = order is not None
    return SampleFile(batches, count, plan.input, [*notes], reordered, False, names, survey.zone)
