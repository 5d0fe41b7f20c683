"""The one entry to every format."""

from collections.abc import Sequence

from vffm_worker.formats.wire.mapped import MappedDecoder
from vffm_worker.formats.wire.native import NativeDecoder
from vffm_worker.formats.wire.record import Decoded, Record
from vffm_worker.formats.wire.settings import InputSettings


class Decoder:
    """Turns records into samples. What a record gives does not depend on the rest of its batch."""

    def __init__(self, settings: InputSettings, partition_count: int) -> None:
        """Raises UsageError if the format's extra is not installed, or a setting does not fit."""
        settings.check_for_topic()
        kind = NativeDecoder if settings.format == "vffm" else MappedDecoder
        self._format = kind(settings, partition_count)

    def decode(self, records: Sequence[Record], partition: int) -> Decoded:
        """Bad input becomes a reject; only `RegistryUnavailableError` is raised."""
        return self._format.decode(records, partition)
