"""Reading a file or a query's history from the command line, and telling what was made of it."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vffm_worker.backtest.summary import RejectCount
from vffm_worker.cli.progress import progress
from vffm_worker.errors import UsageError
from vffm_worker.formats.files import Batch, FileOptions, SampleFile, open_samples, prometheus
from vffm_worker.formats.wire import InputSettings
from vffm_worker.text import printable

if TYPE_CHECKING:
    from vffm_worker.cli.prometheus import RangeQuery


@contextmanager
def opened(
    source: "Path | RangeQuery", given: dict[str, Any], settings: InputSettings
) -> Iterator[SampleFile]:
    """Each option replaces the `[input]` setting of the same name."""
    options = FileOptions(**{k: v for k, v in given.items() if hasattr(FileOptions, k)})
    shared = {name: value for name, value in given.items() if not hasattr(FileOptions, name)}
    try:
        checked = settings.for_file(**shared)
    except UsageError as error:
        raise UsageError(str(error).replace("input.", "--").replace("max_age", "max-age")) from None
    settings = settings.model_copy(update={name: getattr(checked, name) for name in shared})
    with ExitStack() as stack:
        if isinstance(source, Path):
            with progress("Reading") as show:
                file = stack.enter_context(open_samples(source, options, settings, show))
        else:
            file = prometheus.samples_of(fetched(source, options.stream_name), options, settings)
        for note in file.notes:
            warn(note)
        yield file


def fetched(query: "RangeQuery", name: str | None) -> prometheus.History:
    from vffm_worker.cli.prometheus import Server  # Slow to import.

    server = Server(query)
    with progress("Querying") as show:
        history = prometheus.history_in(server.pages(show), name)
    for warning in server.warnings:
        warn(warning)
    return history


def with_progress(file: SampleFile, show: Callable[[float], None]) -> Iterator[Batch]:
    rows = 0
    for batch in file.batches():
        yield batch
        rows += len(batch.samples) + len(batch.rejects)
        show(min(rows / max(file.rows, 1), 1))


def explain(rejects: Sequence[RejectCount], unit: str) -> None:
    for each in rejects:
        warn(f"  {each.count:,} {each.reason}, first at {unit} {each.offset}: {each.detail}")


def say(text: str) -> None:
    print(printable(text), flush=True)


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr)
