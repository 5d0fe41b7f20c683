"""Guesses settings from records. A guess is only shown after it has been tried on them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from difflib import get_close_matches
from itertools import combinations
from typing import Any

from vffm_worker.formats import limits
from vffm_worker.formats.rejects import BadSampleError
from vffm_worker.formats.timestamps import microseconds
from vffm_worker.formats.wire.items import Row
from vffm_worker.formats.wire.json_text import parse_json
from vffm_worker.formats.wire.paths import leaves
from vffm_worker.formats.wire.producers.documents import without_schema_id
from vffm_worker.formats.wire.record import Record, header
from vffm_worker.formats.wire.rows import TIME_FIELDS
from vffm_worker.formats.wire.settings import SERIES_FORMATS, Format, InputSettings
from vffm_worker.formats.wire.sources import open_source
from vffm_worker.formats.wire.values import as_number

Guess = dict[str, Any]
Columns = dict[str, list[Any]]

_TELLTALES: dict[Format, list[set[str]]] = {
    "otlp_json": [{"resourceMetrics"}, {"resource_metrics"}],
    "connect": [{"schema", "payload"}],
    "telegraf": [{"fields", "name", "tags"}],
    "prometheus": [{"labels", "name", "value"}],
    "vector": [{"name", "kind", "gauge"}, {"name", "kind", "counter"}],
    "vffm": [{"features"}, {"target"}],
}
_ROWS_STUDIED = 500
_FEATURES_LISTED = 32
_NAMING_FIELDS_TRIED = 4
_TARGET_NAMES = ("target", "value", "y")
_TIME_NAME = re.compile(r"(?i:time|date|(\b|_)(ts|t|at)$)|At$")
_STREAM_NAME = re.compile(r"(?i:stream|series|device|sensor|asset|unit|host|name)|(_id|Id|ID)$")
_RECENT = range(*(microseconds(datetime(year, 1, 1, tzinfo=UTC)) for year in (2000, 2100)))


def format_of(records: Sequence[Record]) -> Format | None:
    votes: Counter[Format] = Counter()
    for record in records[:_ROWS_STUDIED]:
        if (value := record.value()) and len(value) <= limits.RECORD_BYTES:
            with suppress(BadSampleError):
                votes[_format_of(value, record)] += 1
    return votes.most_common(1)[0][0] if votes else None


def guesses(
    kind: Format, records: Sequence[Record], settings: InputSettings, partition_count: int
) -> Iterator[Guess]:
    """Settings to try, simplest first; each also with a zone for times that lack one."""
    for guess in _guesses(kind, records, settings, partition_count):
        yield guess
        yield guess | {"timezone": str(settings.timezone or "UTC")}


def _format_of(value: bytes, record: Record) -> Format:
    try:
        document = parse_json(without_schema_id(value))
    except BadSampleError:
        if value.startswith(b"\0") or header(record, "__value_schema_id"):
            return "registry"
        return "otlp_proto" if value.startswith(b"\n") else "influx"
    if isinstance(document, dict) and len(document) == 1:
        document = document.get("metrics", document.get("metric", document))
    first = document[0] if isinstance(document, list) and document else document
    keys = set(first) if isinstance(first, dict) else set()
    known = (kind for kind, signs in _TELLTALES.items() if any(sign <= keys for sign in signs))
    return next(known, "json")


def _guesses(
    kind: Format, records: Sequence[Record], settings: InputSettings, partition_count: int
) -> Iterator[Guess]:
    if kind == "vffm" or kind in SERIES_FORMATS:
        yield {"format": kind}
        if kind != "vffm":
            return
        kind = "json"
    reading = InputSettings(format=kind, target=("any",), registry=settings.registry)
    rows = _rows(records, reading, partition_count)
    if rows and rows[0].series:
        yield from _for_measurements(kind, rows, settings)
    elif rows:
        guess: Guess = {"format": kind}
        if rows[0].fields.keys() >= {"after", "op"}:
            yield from _for_changes(guess, rows, settings)
        if each := _array_of_rows(rows[0].fields):
            rows = _rows(records, reading.model_copy(update={"each": each}), partition_count)
            guess["each"] = each
        yield from _for_documents(guess, rows, settings)


def _rows(records: Sequence[Record], settings: InputSettings, partition_count: int) -> list[Row]:
    source = open_source(settings, partition_count)
    rows: list[Row] = []
    for record in records:
        value = record.value()
        if value and len(value) <= limits.RECORD_BYTES and len(rows) < _ROWS_STUDIED:
            with suppress(BadSampleError):
                for item in source.read(value, record) or ():
                    row = source.row(item[3] or b"") if isinstance(item, tuple) else item
                    rows += [row] if isinstance(row, Row) else []
    return rows[:_ROWS_STUDIED]


def _for_measurements(kind: Format, rows: list[Row], settings: InputSettings) -> Iterator[Guess]:
    wanted = [row for row in rows if (settings.one_target or "") in row.fields] or rows
    [(name, _)] = Counter(row.outer["name"] for row in wanted).most_common(1)
    columns = _columns([row.fields for row in rows if row.outer["name"] == name])
    if numeric := _numeric(columns):
        guess: Guess = {"format": kind, "target": _target(numeric, settings)}
        yield guess | ({"where": [f"name={name}"]} if _is_nameable(name) else {})
        yield guess


def _for_changes(guess: Guess, rows: list[Row], settings: InputSettings) -> Iterator[Guess]:
    """Debezium's events. Their key and their own times belong to the change, not to the reading."""
    tables = [Row({"after": row.fields["after"]}) for row in rows if row.fields.get("after")]
    return _for_documents(guess | {"where": ["op=c|r"]}, tables, settings)


def _for_documents(guess: Guess, rows: list[Row], settings: InputSettings) -> Iterator[Guess]:
    each = guess.get("each")
    own = _columns([row.fields for row in rows])
    around = [{key: value for key, value in row.outer.items() if key != each} for row in rows]
    columns = _columns(around) | own
    time = next((name for name, values in columns.items() if _is_time(name, values)), None)
    naming = [
        name for name, values in columns.items() if _may_name_streams(name, values, len(rows))
    ]
    naming = sorted(set(naming) - {time}, key=lambda name: (not _STREAM_NAME.search(name), name))
    del naming[_NAMING_FIELDS_TRIED:]
    others = {time, "id", "after.id", *TIME_FIELDS, *naming}
    numeric = _numeric({name: values for name, values in own.items() if name not in others})
    if not numeric:
        return
    guess["target"] = _target(numeric, settings)
    guess["features"] = [name for name in numeric if name != guess["target"]][:_FEATURES_LISTED]
    guess |= {"time": time} if time else {}
    by_fields = [guess | {"stream": list(s)} for n in (1, 2, 3) for s in combinations(naming, n)]
    # A field that names a device is surer than the key, which may be a gateway's or random.
    is_sure = bool(naming and _STREAM_NAME.search(naming[0]))
    yield from [*by_fields, guess] if is_sure else [guess, *by_fields]


def _array_of_rows(fields: dict[str, Any], prefix: str = "") -> str | None:
    for key, value in fields.items():
        path = prefix + key
        if not _is_nameable(path):
            continue
        if isinstance(value, list) and value and isinstance(value[0], dict):
            if _numeric(_columns(value[:1])):
                return path
        elif isinstance(value, dict) and (inner := _array_of_rows(value, f"{path}.")):
            return inner
    return None


def _columns(documents: list[dict[str, Any]]) -> Columns:
    columns: Columns = defaultdict(list)
    for document in documents:
        with suppress(BadSampleError):
            for path, value in leaves(document).items():
                if value is not None and _is_nameable(path):
                    columns[path].append(value)
    return dict(columns)


def _numeric(columns: Columns) -> Columns:
    return {
        name: values
        for name, values in columns.items()
        if 10 * sum(as_number(value) is not None for value in values) >= 9 * len(values)
    }


def _target(numeric: Columns, settings: InputSettings) -> str:
    """The user's own choice if anything is like it; else a usual name; else what varies most."""
    by_last_part = {name.rpartition(".")[2]: name for name in numeric} | {n: n for n in numeric}
    close = get_close_matches((settings.one_target or ""), by_last_part, n=1)
    for name in (*close, *_TARGET_NAMES):
        if name in by_last_part:
            return by_last_part[name]

    def promise(name: str) -> tuple[int, bool, int]:
        values = numeric[name]
        return (
            len(values),
            any(isinstance(v, float | Decimal) for v in values),
            len(set(map(as_number, values))),
        )

    return max(sorted(numeric), key=promise)


def _is_time(name: str, values: list[Any]) -> bool:
    if as_number(values[0]) is not None and not _TIME_NAME.search(name):
        return False
    with suppress(BadSampleError):
        return microseconds(values[0], UTC) in _RECENT
    return False


def _may_name_streams(name: str, values: list[Any], rows: int) -> bool:
    is_named_so = bool(_STREAM_NAME.search(name))
    is_text = isinstance(values[0], str) and as_number(values[0]) is None
    is_code = (
        is_named_so
        and name.endswith(("_id", "Id", "ID"))
        and type(values[0]) in (int, str, Decimal)
    )
    repeats = len(set(values)) < len(values) or (is_named_so and rows < 20)
    return 10 * len(values) >= 9 * rows and (is_text or is_code) and repeats


def _is_nameable(name: str) -> bool:
    return 0 < len(name.encode()) <= limits.FEATURE_NAME_BYTES and name.isprintable()
