"""What the learner made of a sample before it learned it. Other parts see nothing else of it."""

from typing import NamedTuple

import numpy as np

from vffm_model.numerics.records import Records
from vffm_model.numerics.typed import Record

MAX_CAUSES = 3


class Reading(Record):
    """Flags are 0 or 1, and what is unknown is NaN."""

    # Of every sample.
    prediction: float  # as published, with its band; for a late label, as they were then
    lower: float
    upper: float
    score: float  # the error over the outlier limit
    last_known: float  # the last label that had come when the prediction was made
    forgetting: float  # λ after the sample
    sigma: float  # σ̂ after the sample
    patience: float  # see `Steps`
    out_of_order: float
    time: float  # as believed (see `clock`); NO_TIME if the sample has none
    local_time: float
    interval: float  # the usual seconds between labels; 0 until known
    late: float  # its label came after its prediction
    learned: float  # it has a target and the stream is past its first few: the next are set
    scored: float  # as `learned`, and the stream has finished warming
    # Of a sample that is `learned`, in the target's units.
    target: float
    expected: float  # the model's own estimate, or for a late label what was published
    band: float  # half-width of the 99% band
    limit: float  # the error that makes an outlier
    frozen: float  # a noisy target keeps repeating itself
    stuck: float  # it has done so for long...
    repeats: float  # ...namely this often...
    repeats_since: float  # ...since this time
    clean: float  # the target, or what takes its place in the history if it was held
    restarted: float  # after this sample the whole learner started afresh
    causes: float  # how many the learner names


class Seen(Record):
    """Of each feature of every sample."""

    value: float  # as believed
    doubt: float  # the variance of the truth around it
    mean: float
    variance: float  # 0 until the feature has moved
    restarts: float  # how often it has been forgotten


class Cause(Record):
    """As `steps.Cause`."""

    feature: float
    value: float
    unusual: float
    effect: float


READING, SEEN, CAUSE = Reading.dtype, Seen.dtype, Cause.dtype


class Readings(NamedTuple):
    """Of a batch. Each array has a row for each sample."""

    samples: Records
    """A `READING`."""
    features: Records
    """A `SEEN` for each of the stream's features, and anything after those."""
    causes: Records
    """As many `CAUSE`s as the reading counts, and anything after those."""

    @classmethod
    def blank(cls, shape: tuple[int, ...]) -> "Readings":
        """For features of this shape."""
        causes = np.empty((shape[0], MAX_CAUSES), CAUSE)
        return cls(np.zeros(shape[0], READING), np.empty(shape, SEEN), causes)
