"""Kafka records become samples, in vffm's own format or through a mapping of a producer's."""

from vffm_worker.formats.wire.check import explain
from vffm_worker.formats.wire.decoder import Decoder
from vffm_worker.formats.wire.explanation import Explanation
from vffm_worker.formats.wire.record import (
    Decoded,
    Record,
    RegistryUnavailableError,
    UnusableSchemaError,
)
from vffm_worker.formats.wire.settings import InputSettings, changes_of_meaning

__all__ = [
    "Decoded",
    "Decoder",
    "Explanation",
    "InputSettings",
    "Record",
    "RegistryUnavailableError",
    "UnusableSchemaError",
    "changes_of_meaning",
    "explain",
]
