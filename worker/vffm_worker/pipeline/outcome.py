"""What a partition hands back: records to publish, and changes for the journal."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import Final, NamedTuple, Self

import msgspec
import numpy as np
from vffm_model import Event, Steps
from vffm_model.numerics.records import Records

from vffm_worker.formats.records import (
    Alert,
    Prediction,
    datetimes,
    encode,
    encode_sample,
    position_ids,
)
from vffm_worker.formats.rejects import BadSampleError, Reject
from vffm_worker.formats.samples import Floats, Ints, Sample, Samples
from vffm_worker.groups import Forgotten, Released, Summaries
from vffm_worker.pipeline.mutes import Mutings
from vffm_worker.pipeline.state import Alerting


class Moment(NamedTuple):
    """A place in the input, and its time."""

    partition: int
    offset: int
    part: int
    time: int

    @classmethod
    def of(cls, samples: Samples, row: int) -> "Moment":
        columns = samples.partitions, samples.offsets, samples.parts, samples.times
        return cls(*(column.item(row) for column in columns))


@dataclass(frozen=True, slots=True)
class Predicted:
    """What the models made of a run of samples.

    `samples` has one for each prediction, under its stream's name and with the target that the
    model saw. It need not have their features.
    """

    samples: Samples
    slots: Ints
    steps: Steps
    targets: list[str] | None = None
    """The name of each sample's target, if there are several."""
    readings: Floats | None = None
    """The targets as they came, if any was invalid, and so is NaN among the `samples`."""

    @classmethod
    def of(cls, samples: Samples, slots: Ints, steps: Steps, targets: list[str] | None) -> Self:
        if not (invalid := steps.terms["invalid"] > 0).any():
            return cls(samples, slots, steps, targets)
        valid = replace(samples, targets=np.where(invalid, np.nan, samples.targets))
        return cls(valid, slots, steps, targets, samples.targets)

    @property
    def patience(self) -> Floats:
        return self.steps.patience

    def encode(self) -> Iterator[bytes]:
        """A JSON prediction for each sample. Made as they are used, which spares the cache."""
        samples, steps = self.samples, self.steps
        treatments = map(samples.treatments.get, range(len(samples)))
        places = samples.partitions.data, samples.offsets.data, samples.parts.data
        predictions = map(
            Prediction,
            position_ids(*places, self.targets),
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
            steps.normal.data,
            (each and each.id for each in treatments) if samples.treatments else repeat(None),
        )
        return map(encode, predictions)


class Judged(NamedTuple):
    """What the verdicts made of some rounds of their members: see `verdicts.py`."""

    samples: Samples
    slots: Ints
    patience: Floats
    members: Floats
    events: list[Event]
    trials: list[list[Event]]


_STATUS: Final = "warming", "ready"


class Dropped(msgspec.Struct, array_like=True, tag="dropped"):
    """The stream was evicted, reset, replaced or expired."""

    asset: str
    stream: str
    last: bool
    """Its asset went with it."""


class Vacated(msgspec.Struct, array_like=True, tag="vacated"):
    """The column had gone, and its place is free for another."""

    asset: str
    column: str


class Accepted(msgspec.Struct, array_like=True, tag="accepted"):
    """An operator made the stream's readings its new normal."""

    asset: str
    stream: str
    gap: float = 0.0
    """To its peers, which is added to what was accepted before."""


class Alerted(msgspec.Struct, array_like=True, tag="alerted"):
    """What has been published of a stream. A replay is told, and never decides it again."""

    asset: str
    stream: str
    alerting: Alerting
    incident: str
    incident_until: int | None


class MutesChanged(msgspec.Struct, array_like=True, tag="mutes"):
    mutings: Mutings


class Imported(NamedTuple):
    """No replay could repeat this, so the asset must be snapshotted at once."""

    asset: str


OfGroups = Summaries | Released | Forgotten
Change = Samples | Dropped | Vacated | Accepted | Alerted | MutesChanged | Imported | OfGroups


@dataclass(slots=True)
class Outcome:
    predicted: list[Predicted] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    """In order, all that a replay needs to reach the same state."""
    summaries: list[Summaries] = field(default_factory=list)
    """For the caller to take to their groups' homes: see `Partition.gather`."""
    news: list[Records] = field(default_factory=list)
    """Likewise, to their members' partitions: see `Partition.tell`."""
    compared: list[Records] = field(default_factory=list)
    """The rounds of groups of peers."""
    judged: list[Judged] = field(default_factory=list)
    crowded: set[str] = field(default_factory=set)
    """Groups that have more members than they can take."""
    evicted: int = 0
    """Dead streams that gave way to new ones."""
    unanswered: int = 0
    """Waiting samples that gave way before their label came."""
    left_out: int = 0
    """Samples that were learned without a new feature or target, for lack of room."""
    untargeted: int = 0
    """Samples of an asset that has had none of the targets yet."""

    def reject(self, sample: Sample, error: BadSampleError, *, several: bool) -> None:
        key, value = sample.key, sample.value
        if value is None:
            # The record held other samples too, which a replay of it would repeat.
            key, value = sample.stream.encode(), encode_sample(sample, with_target=not several)
        where = sample.partition, sample.offset
        self.rejects.append(Reject(*where, key, value, error.reason, error.detail, sample=sample))
