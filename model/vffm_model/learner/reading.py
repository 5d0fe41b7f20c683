"""What the learner made of a sample before it learned it. Other parts see nothing else of it."""

from typing import NamedTuple

from vffm_model.numerics.records import Records, record

READING = record(
    " ".join(
        (
            # Of every sample. Flags are 0 or 1, and what is unknown is NaN.
            "prediction lower upper",  # as published; for a late label, as they were then
            "score",  # the error over the outlier limit
            "last_known",  # the last label that had come when the prediction was made
            "forgetting sigma",  # λ and σ̂ after the sample
            "patience out_of_order",  # see `Steps`
            "time local_time",  # as believed (see `clock`); NO_TIME if the sample has none
            "interval",  # the usual seconds between labels; 0 until known
            "late",  # its label came after its prediction
            "learned",  # it has a target and the stream is past its first few: the next are set
            "scored",  # as `learned`, and the stream has finished warming
            # Of a sample that is `learned`, in the target's units.
            "target",
            "expected",  # the model's own estimate, or for a late label what was published
            "band limit",  # half-width of the 99% band, and the error that makes an outlier
            "frozen",  # a noisy target keeps repeating itself
            "stuck",  # it has done so for long...
            "repeats repeats_since",  # ...namely this often, since this time
            "clean",  # the target, or what takes its place in the history if it was held
            "restarted",  # after this sample the whole learner started afresh
            "causes",  # how many the learner names
        )
    )
)

SEEN = record("value doubt mean variance restarts")
"""Of each feature of every sample: the value believed, and the variance of the truth around it; its
running statistics, whose variance is 0 until it has moved; and how often it has been forgotten."""

MAX_CAUSES = 3
CAUSE = record("feature value unusual effect")
"""As `steps.Cause`."""


class Readings(NamedTuple):
    """Of a batch. Each array has a row for each sample."""

    samples: Records
    """A `READING`."""
    features: Records
    """A `SEEN` for each of the stream's features, and anything after those."""
    causes: Records
    """As many `CAUSE`s as the reading counts, and anything after those."""
