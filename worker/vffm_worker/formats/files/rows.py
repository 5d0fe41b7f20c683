"""What goes into reading a file, the chunks of rows that it passes through, and what comes out."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from vffm_worker.formats.rejects import Reason, Reject
from vffm_worker.formats.samples import Ints, Samples
from vffm_worker.formats.wire import InputSettings

DateOrder = Literal["day-first", "month-first", "year-first"]
DecimalMark = Literal["point", "comma"]
Cells: TypeAlias = pa.Array
Mask = NDArray[np.bool_]
Notes = dict[str, None]
"""Sentences about what was assumed or passed over, each once and in order."""


@dataclass(frozen=True)
class FileOptions:
    """Lists have commas between names. What is None comes from the settings, or from the file."""

    target: str | None = None
    features: str | None = None
    stream: str | None = None
    stream_name: str | None = None
    time: str | None = None
    time_format: str | None = None
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    encoding: str | None = None

    def over(self, settings: InputSettings, format: str) -> InputSettings:
        """The settings with which a worker would read the same from a topic of this format."""
        given = {name: getattr(self, name) for name in ("target", "features", "stream", "time")}
        merged = settings.for_file(format=format, each=settings.each, **given)
        return merged.model_copy(update={"counters": settings.counters})  # Each has its default.


@dataclass(slots=True)
class Rows:
    columns: dict[str, Cells]
    """Text or floats. Text is null only where a JSON line does not have the key."""
    count: int
    original: Callable[[int], bytes]
    """The row at an index, for its dead letter."""
    done: float
    """The share of the file that has been read."""
    broken: dict[int, tuple[str, Reason, str]] = field(default_factory=dict)
    """The text and fault of each row that has no cells, by its place among all the chunk's rows."""
    kind: str = "json"
    """`json`, `parquet`, or the separator of a CSV file."""
    title: str = ""
    """Tells the tables of one file apart."""
    heading: Sequence[str] = ()
    """The lines around the table's header."""

    def text(self, name: str) -> Cells:
        """Without padding, or the quotes that a CSV parser leaves when padding precedes them."""
        cells = self.columns.get(name, pa.nulls(self.count)).cast(pa.string())
        if mask(pc.starts_with(cells, " ")).any():
            cells = pc.replace_substring_regex(cells, '^ +"(.*)" *$', r"\1")
        return pc.utf8_trim(cells.fill_null(""), " \t\n\0\N{NO-BREAK SPACE}")


class Batch(NamedTuple):
    samples: Samples
    rejects: list[Reject]


class SampleFile(NamedTuple):
    batches: Callable[[], Iterator[Batch]]
    rows: int
    """How many samples and rejects the batches hold; of records, how many lines."""
    input: InputSettings
    """The settings under which the pipeline must take the samples."""
    notes: list[str]
    reordered: bool
    """The samples come in order of time, which is not the file's order."""
    counts: bool = False
    """Some series are counters by their names alone."""
    names: Collection[str] | None = None
    """The columns, tags, metrics and labels that an option could mean, if they are known."""
    zone: tzinfo | None = None
    """Of times that have none, if the file names it."""


def mask(flags: pa.BooleanArray) -> Mask:
    return np.array(flags.fill_null(False).to_numpy(zero_copy_only=False), np.bool_)


def has(cells: Cells, pattern: str) -> Mask:
    return mask(pc.match_substring_regex(cells, pattern))


def distinct(*columns: Cells) -> tuple[list[tuple[str, ...]], Ints]:
    """The combinations of texts that occur, and the index of each row's among them."""
    coded = pc.binary_join_element_wise(*columns, "\0").dictionary_encode()
    codes = coded.indices.to_numpy().astype(np.int64)
    firsts = np.unique(codes, return_index=True)[1]
    return list(zip(*(cells.take(firsts).to_pylist() for cells in columns), strict=True)), codes


def quote(text: str) -> str:
    """Text from a file, made short and harmless for a message."""
    return repr(text if len(text) <= 60 else text[:60] + "...")


def listing(names: Sequence[str], most: int = 20) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(quote, names[:most])) + more
