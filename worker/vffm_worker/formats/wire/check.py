"""Explains recent records and, if they are not understood, finds settings under which they are."""

import json
from collections.abc import Sequence
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import numpy as np
from pydantic import ValidationError

from vffm_worker.errors import UsageError
from vffm_worker.formats.samples import NO_TIME
from vffm_worker.formats.wire.decoder import Decoder
from vffm_worker.formats.wire.explanation import Explanation, describe, target_of
from vffm_worker.formats.wire.guesses import Guess, format_of, guesses
from vffm_worker.formats.wire.record import Record, RegistryUnavailableError, UnusableSchemaError
from vffm_worker.formats.wire.settings import InputSettings

_REMARKS = {
    "target": "a guess: name the field that you want predicted",
    "timezone": "a guess: the records' times name no zone",
}


def explain(
    records: Sequence[Record], settings: InputSettings, partition_count: int
) -> Explanation:
    """`records` may come from any of the topic's partitions."""
    try:
        explanation = _under(settings, records, partition_count)
    except (RegistryUnavailableError, UnusableSchemaError) as error:
        return Explanation(
            format=settings.format,
            target=target_of(settings),
            records=len(records),
            problems=[str(error)],
        )
    if explanation.problems:
        try:
            explanation.suggestion = _suggestion(records, settings, partition_count)
        except (UsageError, RegistryUnavailableError, UnusableSchemaError) as error:
            explanation.problems.append(str(error))
    return explanation


def _under(settings: InputSettings, records: Sequence[Record], partition_count: int) -> Explanation:
    decoder = Decoder(settings, partition_count)
    # Producers often stamp a record with its sample's time, which would hide where times come from.
    unstamped = decoder.decode([_unstamped(record) for record in records], 0).samples
    self_timed = unstamped.take(np.flatnonzero(unstamped.times != NO_TIME))
    return describe(decoder.decode(records, 0), self_timed, len(records), settings)


def _unstamped(record: Record) -> Any:
    same = {name: getattr(record, name) for name in ("key", "value", "offset", "headers")}
    return SimpleNamespace(**same, timestamp=lambda: (0, -1))


def _suggestion(
    records: Sequence[Record], settings: InputSettings, partition_count: int
) -> str | None:
    kind = format_of(records)
    if kind == "registry" and settings.registry.url is None:
        raise UsageError(
            "the records seem to be Avro or Protobuf; set input.registry.url, and check again"
        )
    for guess in guesses(kind, records, settings, partition_count) if kind else ():
        with suppress(ValidationError):
            guessed = InputSettings.model_validate(guess | {"registry": settings.registry})
            if _under(guessed, records, partition_count).understood:
                return _toml(guess, settings)
    return None


def _toml(guess: Guess, settings: InputSettings) -> str:
    lines = ["[input]"]
    for name, value in guess.items():
        is_new = name in _REMARKS and value != str(getattr(settings, name))
        remark = f"  # {_REMARKS[name]}" if is_new else ""
        lines.append(f"{name} = {json.dumps(value, ensure_ascii=False)}{remark}")
    if guess["format"] == "registry":
        lines.append("# with [input.registry] as it is")
    return "\n".join(lines)
