"""Which reader each format has. A library that is an extra loads only when its format is chosen."""

from collections.abc import Callable, Hashable
from functools import partial
from operator import methodcaller
from typing import Any, NamedTuple

from vffm_worker.errors import UsageError
from vffm_worker.formats.wire.items import Reader, Row, Series
from vffm_worker.formats.wire.names import Asset
from vffm_worker.formats.wire.producers import connect, documents, prometheus, telegraf, vector
from vffm_worker.formats.wire.record import Record
from vffm_worker.formats.wire.settings import InputSettings


class Source(NamedTuple):
    read: Reader
    asset_of_key: Callable[[Record], Asset]
    row: Callable[[bytes], Row] = documents.row
    """Reads a `Flat` item in full."""
    series: Callable[[Any], Series] | None = None
    """Reads a `Point`'s series; None for formats of rows."""
    end_batch: Callable[[], None] = lambda: None
    key: Callable[[Record], Hashable] = methodcaller("key")
    """All that `asset_of_key` depends on."""


def open_source(settings: InputSettings, partition_count: int) -> Source:
    try:
        return _open(settings, partition_count)
    except ImportError:
        extra = settings.format.partition("_")[0]
        raise UsageError(
            f"input.format = {settings.format} needs vffm's extra {extra!r}; "
            f'in the project\'s folder, run: pip install ".[{extra}]"'
        ) from None


def _open(settings: InputSettings, partition_count: int) -> Source:
    asset = partial(documents.asset, partition_count=partition_count)
    match settings.format:
        case "registry":
            from vffm_worker.formats.wire.registry.reader import RegistryReader

            registry = RegistryReader(settings, partition_count)
            return Source(
                registry.read, registry.asset, end_batch=registry.end_batch, key=registry.key
            )
        case "influx":
            from vffm_worker.formats.wire.producers import influx

            return Source(influx.read, asset, influx.row)
        case "otlp_proto" | "otlp_json":
            from vffm_worker.formats.wire.otlp import OtlpJson, OtlpProtobuf

            otlp = OtlpJson() if settings.format == "otlp_json" else OtlpProtobuf()
            return Source(otlp.read, asset, series=otlp.series)
        case "connect":
            reader = connect.ConnectReader(settings.each, partition_count)
            return Source(reader.read, reader.asset)
        case "telegraf":
            return Source(telegraf.read, asset, telegraf.row)
        case "prometheus":
            return Source(prometheus.read, asset, series=prometheus.series)
        case "vector":
            return Source(vector.read, asset, series=vector.series)
    return Source(partial(documents.read, settings.each), asset)
