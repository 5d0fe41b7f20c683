import io
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from vffm_worker.formats.files import parquet

from tests.formats.files.reading import Row, read_file


def saved(**columns):
    file = io.BytesIO()
    pa.parquet.write_table(pa.table(columns), file, row_group_size=300)
    return file.getvalue()


def test_typed_columns(read):
    moment = datetime(2026, 3, 2, 9, tzinfo=UTC)
    content = saved(
        timestamp=pa.array([moment], pa.timestamp("ns", "Asia/Tokyo")),
        stream=pa.array(["a"]).dictionary_encode(),
        running=[True],
        price=[Decimal("1.250")],
        motor=[{"rpm": 1480, "heat": None}],
        blob=[b"\xff"],
        y=pa.array([0.5], pa.float32()),
        __index_level_0__=[7],
    )
    features = {"running": 1, "price": 1.25, "motor.rpm": 1480}
    assert read(content).rows == [Row(0, "a", "2026-03-02T09:00:00Z", features, 0.5)]


def test_every_bit_of_a_float_survives(read, monkeypatch):
    monkeypatch.setattr(parquet, "_CHUNK_ROWS", 128)
    values = np.random.default_rng(0).integers(0, 2**64, 1000, np.uint64).view(np.float64)
    values = values[np.isfinite(values)].tolist()
    assert read(saved(y=values)).column("target") == values


def test_null_is_missing_and_infinity_a_reject(read):
    result = read(saved(x=[1, float("inf"), 3], y=[None, 2.0, float("inf")]))
    assert [row[3:] for row in result.rows] == [({"x": 1}, None), ({"x": None}, 2)]
    assert result.faults() == [(2, "not_finite")]


def test_a_cut_file_is_refused(refusal):
    assert "not a readable Parquet file" in refusal(saved(y=[1.0])[:-20])


def test_a_zone_moves_only_times_that_have_none(tmp_path):
    times = {"local": pa.timestamp("s"), "zoned": pa.timestamp("s", "Asia/Tokyo")}
    columns = {name: pa.array([1773522300], kind) for name, kind in times.items()}
    pyarrow.parquet.write_table(pa.table(columns | {"y": [1]}), path := tmp_path / "times")
    read = [read_file(path, time=name, timezone="Europe/Paris").rows[0].time for name in times]
    assert read == ["2026-03-14T20:05:00Z", "2026-03-14T21:05:00Z"]
