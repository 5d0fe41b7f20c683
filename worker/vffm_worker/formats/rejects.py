"""Why input was not learned: rejected input becomes a dead letter, skipped input is counted."""

from dataclasses import dataclass
from enum import StrEnum

from vffm_worker.formats.samples import Sample


class Reason(StrEnum):
    """The `reason` label of `vffm_dead_letters_total`."""

    MALFORMED = "malformed"
    WRONG_TYPE = "wrong_type"
    NOT_FINITE = "not_finite"
    BAD_TIMESTAMP = "bad_timestamp"
    NO_STREAM = "no_stream"
    FEATURE_SHAPE = "feature_shape"
    TOO_LARGE = "too_large"
    TOO_MANY_FEATURES = "too_many_features"
    TOO_MANY_STREAMS = "too_many_streams"
    UNKNOWN_ID = "unknown_id"
    UNKNOWN_SCHEMA = "unknown_schema"
    UNPROCESSABLE = "unprocessable"


class Skip(StrEnum):
    """The `reason` label of `vffm_skipped_records_total`."""

    TOMBSTONE = "tombstone"
    FILTERED = "filtered"
    UNSUPPORTED = "unsupported"


@dataclass(frozen=True, slots=True)
class Reject:
    """One dead letter: where the input was, its bytes, and what is wrong with it."""

    partition: int
    offset: int
    key: bytes | None
    value: bytes | None
    reason: Reason
    detail: str
    forwarded: bool = False
    """The place is in the repartition topic, not in the input."""
    sample: Sample | None = None
    """If a partition refused it: the sample that would do the refused part, and no more."""
    partly_learned: bool = False
    """The record's other samples were good, so sending it again would repeat them."""


class BadSampleError(Exception):
    """Raised while reading one record; whoever knows the record turns it into a `Reject`."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail
