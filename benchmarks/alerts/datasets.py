"""Reads labelled series from a folder, and splits them into two halves."""

import json
from typing import NamedTuple

import numpy as np
import pyarrow.csv
import pyarrow.parquet

HALVES = {"tuning": slice(0, None, 2), "other": slice(1, None, 2), "all": slice(None)}


class Table(NamedTuple):
    times: np.ndarray
    values: np.ndarray
    """A column for each signal."""
    faulty: np.ndarray


def labelled(folder):
    """Parquet files with `timestamp` in Unix seconds, `incident`, and one or more signals."""
    tables = []
    for path in sorted(folder.glob("*.parquet")):
        table = pyarrow.parquet.read_table(path)
        signals = table.drop_columns(["timestamp", "incident"]).columns
        values = np.column_stack([signal.to_numpy() for signal in signals]).astype(float)
        times, faulty = table["timestamp"].to_numpy(), table["incident"].to_numpy() > 0
        tables.append(Table(times.astype(float), values, faulty))
    return tables


def nab(folder):
    """NAB's files, with its windows from `windows.json`."""
    tables = []
    for name, windows in json.loads((folder / "windows.json").read_text()).items():
        table = pyarrow.csv.read_csv(folder / name)
        times = table["timestamp"].to_numpy().astype("datetime64[s]")
        faulty = np.zeros(len(times), bool)
        for first, last in np.array(windows, "datetime64[s]").reshape(-1, 2):
            faulty[np.argmax(times == first) : np.argmax(times == last) + 1] = True
        values = table["value"].to_numpy().astype(float)[:, None]
        tables.append(Table(times.astype(float), values, faulty))
    return tables


def engines(path):
    """One signal of each `engine`, which fails at its last row."""
    table = pyarrow.parquet.read_table(path)
    numbers, (signal,) = table["engine"].to_numpy(), table.drop_columns(["engine"]).columns
    return [signal.to_numpy()[numbers == number].astype(float) for number in np.unique(numbers)]
