"""What a producer's record is read into, before the settings say what it means."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Literal

import msgspec

from vffm_worker.formats.counters import MetricType
from vffm_worker.formats.rejects import BadSampleError
from vffm_worker.formats.wire.record import Record


class Row(msgspec.Struct, gc=False):
    """Many values taken at one time."""

    fields: dict[str, Any]
    outer: dict[str, Any] = {}
    """What stands around the fields: the record that holds an array of rows, or a series' tags."""
    series: tuple[str, dict[str, str]] | None = None
    """The measurement and its tags, if the producer has them."""


Flat = tuple[Hashable, Any, Any, bytes]
"""A row that is hardly parsed yet: its series, its fields as JSON, its time and its whole text.

The series stands for all that is not a field, the time or the key. The producer's `row` reads the
text in full, when that is needed.
"""

Point = tuple[Hashable, Any, Any, bytes | None]
"""One value of one series: the series, value, time and, from a cumulative histogram, its totals.

The series is left unparsed. The producer's `series` reads it, once.
"""


class Series(msgspec.Struct, gc=False):
    """What a point is a value of, and how. `Treatment` explains most of the fields."""

    metric: str
    labels: dict[str, str]
    counter: bool = False
    counting_since: int | None = None
    accumulate: Literal["set", "add", "count"] | None = None
    retired: bool = False
    incremental: bool = False
    """Each point tells what has happened since the last, and none comes while nothing does."""
    unsupported: bool = False
    """A kind of metric that has no single value."""
    type: MetricType | None = None
    """Of a series of Prometheus's, where its name would mislead."""
    unit: str = ""
    """As OpenTelemetry writes it, and after any turning into a rate."""


Items = Sequence[Row | Flat | Point | BadSampleError]
"""An error among the items stands for one that could not be read; the others are still good."""

Reader = Callable[[bytes, Record], Items | None]
"""Reads a record's value; None means a tombstone. Raises BadSampleError if nothing is readable."""


def measurement(name: str, tags: dict[str, str], fields: dict[str, Any], time: object) -> Row:
    outer = {**tags, "tags": tags, "fields": fields, "timestamp": time}
    outer["name"] = outer["measurement"] = name
    return Row(fields, outer, (name, tags))
