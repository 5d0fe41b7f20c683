"""Telegraf's `data_format = "json"`, alone or in its batch form."""

from typing import Any

import msgspec

from vffm_worker.formats.rejects import BadSampleError
from vffm_worker.formats.wire.items import Items, Row, measurement
from vffm_worker.formats.wire.json_text import NOT_QUICK, parse_json
from vffm_worker.formats.wire.producers.documents import shaped
from vffm_worker.formats.wire.record import Record


class _Metric(msgspec.Struct, gc=False):
    name: str
    fields: dict[str, Any]
    tags: dict[str, str] | None = None
    timestamp: Any = None


class _Usual(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    fields: msgspec.Raw
    name: str
    tags: msgspec.Raw
    timestamp: int | float | str | None = None


_decode_usual = msgspec.json.Decoder(_Usual).decode


def read(value: bytes, _: Record) -> Items:
    try:
        usual = _decode_usual(value)
    except NOT_QUICK:
        return _rows(value)
    return (((usual.name, bytes(usual.tags)), usual.fields, usual.timestamp, value),)


def row(text: bytes) -> Row:
    [item] = _rows(text)
    if isinstance(item, BadSampleError):
        raise item
    return item


def _rows(value: bytes) -> list[Row | BadSampleError]:
    document = parse_json(value)
    if isinstance(document, dict):
        document = document.get("metrics", document)
    return shaped(document, _Metric, "a Telegraf metric", _row)


def _row(metric: _Metric) -> Row:
    return measurement(metric.name, metric.tags or {}, metric.fields, metric.timestamp)
