"""The one entry to every format."""

from collections.abc import Sequence

from vffm_worker.formats import limits
from vffm_worker.formats.wire.mapped import MappedDecoder
from vffm_worker.formats.wire.memo import MEGABYTE
from vffm_worker.formats.wire.native import NativeDecoder
from vffm_worker.formats.wire.record import Decoded, Record
from vffm_worker.formats.wire.settings import InputSettings

_MODELS_PER_CACHE = 16
"""In bytes. A series takes about a twentieth as much in the cache as its smallest model does."""


class Decoder:
    """Turns records into samples. What a record gives does not depend on the rest of its batch."""

    def __init__(self, settings: InputSettings, partition_count: int, memory_mb: int = 0) -> None:
        """Raises UsageError if the format's extra is not installed, or a setting does not fit.

        With more `memory_mb` for models, there are more series to remember.
        """
        settings.check_for_topic()
        kind = NativeDecoder if settings.format == "vffm" else MappedDecoder
        cache_mb = max(limits.SERIES_CACHE_MB, memory_mb // _MODELS_PER_CACHE)
        self._format = kind(settings, partition_count, cache_mb * MEGABYTE)

    def decode(self, records: Sequence[Record], partition: int) -> Decoded:
        """Bad input becomes a reject; only `RegistryUnavailableError` is raised."""
        return self._format.decode(records, partition)
