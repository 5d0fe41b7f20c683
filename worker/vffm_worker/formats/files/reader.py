"""Opens a file of any supported kind, and yields its rows as samples."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from vffm_worker.errors import UsageError
from vffm_worker.formats import limits
from vffm_worker.formats.files import prometheus
from vffm_worker.formats.files.containers import unpacked
from vffm_worker.formats.files.convert import convert
from vffm_worker.formats.files.delimited import delimited
from vffm_worker.formats.files.header import NoHeaderError
from vffm_worker.formats.files.json_lines import as_lines, documents, json_lines
from vffm_worker.formats.files.plan import Plan
from vffm_worker.formats.files.records import LINE_PROTOCOL, records
from vffm_worker.formats.files.rows import Batch, FileOptions, Notes, Rows, SampleFile, quote
from vffm_worker.formats.files.series import in_order
from vffm_worker.formats.files.survey import Survey
from vffm_worker.formats.files.text import TextFile
from vffm_worker.formats.wire import InputSettings

Progress = Callable[[float], None]

_OF_PROMETHEUS = re.compile(r'"(resultType|errorType)"\s*:|"metric"\s*:\s*{[^{}]*}\s*,\s*"values"')
_JSON_LINES = re.compile(r'(?!\s*[\[{]\s*\n|\s*\[)(.*\n){0,4} ?{ *["}].*\n\s*\S')
_JSON_FORMATS = ("telegraf", "prometheus", "vector", "otlp_json")
_JSON = re.compile(r'[\s\[]*{\s*["}]')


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
            texts = [part for part in parts.values() if isinstance(part, TextFile)]
            file = (
                _series_or_records(texts, name, options, settings)
                if len(texts) == len(parts)
                else None
            )
            file = file or _tables(parts, name, options, settings.for_file(), progress)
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
    with path.open("rb") as file:
        return path if file.read(4) == b"PAR1" else TextFile(path, options.encoding)


def _series_or_records(
    texts: list[TextFile], name: str, options: FileOptions, settings: InputSettings
) -> SampleFile | None:
    """For the files that are no tables, and mean what a topic's records would."""
    heads = [text.head[:8192] for text in texts]
    if not any(text.head.strip() for text in texts):
        raise UsageError("it is empty")
    if all(map(_OF_PROMETHEUS.search, heads)):
        answers = chain.from_iterable(documents(text.whole()) for text in texts)
        history = prometheus.history_in(answers, options.stream_name)
        return prometheus.samples_of(history, options, settings)
    if all(map(LINE_PROTOCOL.search, heads)):
        return records(texts, name, options.over(settings, "influx"))
    spoken = settings.format if settings.format in _JSON_FORMATS else settings.each and "json"
    if spoken and all(_JSON_LINES.match(text.head.lstrip()) for text in texts):
        return records(texts, name, options.over(settings, spoken))
    return None


def _chunks(part: TextFile | Path, wanted: str, notes: Notes) -> Iterator[Rows]:
    if isinstance(part, Path):
        from vffm_worker.formats.files.parquet import parquet  # Slow to import.

        return parquet(part)
    if _JSON_LINES.match(part.head.lstrip()):
        return json_lines(part.blocks())
    if _JSON.match(part.head):
        return json_lines(as_lines(part.whole()))
    return delimited(part.blocks(), wanted, notes)


def _tables(
    parts: dict[str, TextFile | Path],
    name: str,
    options: FileOptions,
    settings: InputSettings,
    progress: Progress,
) -> SampleFile:
    lists = {
        "target": settings.target,
        "features": settings.features,
        "time": (settings.time,) if settings.time else None,
        "stream": settings.stream if settings.stream and not options.stream_name else None,
    }
    unset = (key for key in lists if lists[key] is not None and getattr(options, key) is None)
    defaults: dict[str, Any] = {key: ",".join(lists[key] or ()) for key in unset}
    options, notes = replace(options, **defaults), Notes()

    def chunks(show: Progress = lambda done: None) -> Iterator[Rows]:
        for number, (title, part) in enumerate(parts.items()):
            try:
                for rows in _chunks(
                    part, settings.value or options.target or "target,_value", notes
                ):
                    rows.title = f"{title} {rows.title}".strip()
                    yield rows
                    show((number + rows.done) / len(parts))
            except NoHeaderError:
                if len(parts) == 1:
                    raise
                notes[f"Passed over {quote(title)}, which has no header."] = None

    survey = Survey(chunks(progress), options, settings, notes)
    plan, series, order = Plan(survey, name), survey.series_of, None
    if survey.times is not None:
        # A late label may have the time of its sample, but must not be learned before it came.
        has_ids = any(column in survey.names for column in plan.id)
        order = plan.templates.order(survey.times, series, as_arrived=has_ids)
    if order is not None:
        notes["The rows are not in order of time, and are taken in that order."] = None
    if (count := int(plan.templates.used[series].sum())) < len(series):
        notes[f"Left out {len(series) - count:,} of {len(series):,} rows, as not asked for."] = None

    def batches() -> Iterator[Batch]:
        converted = convert(chunks(), plan)
        return (batch for batch, _ in converted) if order is None else in_order(converted, order)

    count += len(survey.broken)
    return SampleFile(batches, count, plan.input, list(notes), order is not None)
