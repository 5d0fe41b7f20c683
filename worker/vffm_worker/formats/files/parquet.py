"""Parquet. All but floats are spelt out as text, which gives every format one reading."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from vffm_worker.errors import UsageError
from vffm_worker.formats.files.names import check_width, column_names
from vffm_worker.formats.files.rows import Cells, Rows

_CHUNK_ROWS = 16_384


def parquet(path: Path) -> Iterator[Rows]:
    with path.open("rb") as raw:
        try:
            # With a buffer size, a huge row group is not loaded at once.
            file, end = pa.parquet.ParquetFile(raw, buffer_size=1 << 16, pre_buffer=False), 0
            check_width(len(file.schema_arrow.names))
            for batch in file.iter_batches(_CHUNK_ROWS, use_threads=False):
                table, end = pa.Table.from_batches([batch]), end + len(batch)
                while any(map(pa.types.is_struct, table.schema.types)):
                    table = table.flatten()
                names = ["" if n.startswith("__index_level_") else n for n in table.column_names]
                columns = dict(zip(column_names(names), map(_cells, table.columns), strict=True))
                done = end / max(file.metadata.num_rows, 1)
                yield Rows(columns, len(batch), partial(_as_json, columns), done, kind="parquet")
        except (pa.ArrowException, OSError) as error:
            cause = " ".join(str(error).split())
            raise UsageError(f"it is not a readable Parquet file: {cause}") from None


def _cells(column: pa.ChunkedArray) -> Cells:
    values = column.combine_chunks()
    if pa.types.is_floating(values.type):
        return values.cast(pa.float64())
    if pa.types.is_timestamp(values.type):
        # Times with a zone are stored in UTC, whatever zone they are shown in.
        values = values.cast(pa.timestamp("us", values.type.tz and "UTC"), safe=False)
    try:
        return values.cast(pa.string()).fill_null("")
    except pa.ArrowException:
        return pa.array(["" if v is None else str(v) for v in values.to_pylist()], "string")


def _as_json(columns: dict[str, Cells], index: int) -> bytes:
    return json.dumps({name: cells[index].as_py() for name, cells in columns.items()}).encode()
