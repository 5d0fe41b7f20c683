"""What a partition hands back: records to publish, and changes for the journal."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import repeat
from typing import Final

import msgspec
from vffm_model import Steps

from vffm_worker.formats.records import (
    Alert,
    Prediction,
    datetimes,
    encode,
    encode_sample,
    position_ids,
)
from vffm_worker.formats.rejects import BadSampleError, Reject
from vffm_worker.formats.samples import Ints, Samples
from vffm_worker.pipeline.stream import Episode


@dataclass(frozen=True, slots=True)
class Predicted:
    """A run of samples, with targets as the models saw them, and what the models made of each."""

    samples: Samples
    slots: Ints
    steps: Steps

    def encode(self) -> Iterator[bytes]:
        """A JSON prediction for each sample. Made as they are used, which spares the cache."""
        samples, steps = self.samples, self.steps
        treatments = map(samples.treatments.get, range(len(samples)))
        predictions = map(
            Prediction,
            position_ids(samples.partitions.data, samples.offsets.data, samples.parts.data),
            samples.streams,
            datetimes(samples.times),
            samples.partitions.data,
            samples.offsets.data,
            samples.targets.data,
            map(_STATUS.__getitem__, steps.ready.data),
            steps.prediction.data,
            steps.lower.data,
            steps.upper.data,
            steps.score.data,
            steps.outlier.data,
            steps.forgetting.data,
            steps.sigma.data,
            repeat(None),
            (each and each.id for each in treatments) if samples.treatments else repeat(None),
        )
        return map(encode, predictions)


_STATUS: Final = "warming", "ready"


class Dropped(msgspec.Struct, array_like=True, tag="dropped"):
    """The stream was evicted, reset, replaced or expired."""

    stream: str


class FellSilent(msgspec.Struct, array_like=True, tag="silent"):
    """Decided by the wall clock, so a replay must be told."""

    stream: str
    episode: Episode


Change = Samples | Dropped | FellSilent


@dataclass(slots=True)
class Outcome:
    predicted: list[Predicted] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    """In order, all that a replay needs to reach the same state."""
    evicted: int = 0
    """Streams that gave way before they finished warming."""
    unanswered: int = 0
    """Waiting samples that gave way before their label came."""

    def reject(self, samples: Samples, row: int, error: BadSampleError) -> None:
        sample = samples.row(row)
        key, value = sample.key, sample.value
        if value is None:
            # The record held other samples too, which a replay of it would repeat.
            key, value = sample.stream.encode(), encode_sample(sample)
        where = sample.partition, sample.offset
        self.rejects.append(Reject(*where, key, value, error.reason, error.detail, sample=sample))
