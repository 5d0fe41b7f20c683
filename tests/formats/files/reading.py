"""Reads a file's content, and gives what was made of it as plain values."""

from math import isnan
from typing import NamedTuple

from vffm_worker.formats.files import FileOptions, open_samples
from vffm_worker.formats.records import rfc3339
from vffm_worker.formats.wire import InputSettings


class Row(NamedTuple):
    offset: int
    stream: str
    time: str | None
    features: dict | list
    target: float | None


class Read(NamedTuple):
    rows: list[Row]
    rejects: list
    notes: str
    samples: list
    input: InputSettings

    def column(self, name):
        return [getattr(row, name) for row in self.rows]

    def faults(self):
        return [(reject.offset, reject.reason.value) for reject in self.rejects]


def read_file(path, **options):
    """Options that files share with topics go into the settings."""
    shared = {name: options.pop(name) for name in [*options] if not hasattr(FileOptions, name)}
    settings = InputSettings(**shared)
    with open_samples(path, FileOptions(**{"target": "y", **options}), settings) as file:
        batches = list(file.batches())
    rows = [_plain(samples.row(i)) for samples, _ in batches for i in range(len(samples))]
    rejects = [reject for batch in batches for reject in batch.rejects]
    assert len({each.offset for each in rows + rejects}) == len(rows + rejects) == file.rows
    samples = [samples.row(i) for samples, _ in batches for i in range(len(samples))]
    return Read(rows, rejects, "\n".join(file.notes), samples, file.input)


def _plain(sample):
    if isinstance(sample.features, dict):
        features = {name: _known(value) for name, value in sample.features.items()}
    else:
        features = list(map(_known, sample.features))
    return Row(sample.offset, sample.stream, rfc3339(sample.time), features, _known(sample.target))


def _known(value):
    return None if isnan(value) else value
