"""Reading a file or a query's history from the command line, and telling what was made of it."""

import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from vffm_worker.backtest.summary import RejectCount
from vffm_worker.cli.progress import progress
from vffm_worker.errors import UsageError
from vffm_worker.formats.answers import History
from vffm_worker.formats.counters import Types
from vffm_worker.formats.files import Batch, FileOptions, SampleFile, open_samples, prometheus
from vffm_worker.formats.files.names import folded
from vffm_worker.formats.wire import InputSettings
from vffm_worker.formats.wire.filters import wildcards
from vffm_worker.prometheus.source import Source
from vffm_worker.text import printable


@contextmanager
def opened(
    source: Path | Source, given: dict[str, Any], settings: InputSettings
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
            history, types = fetched(source)
            file = prometheus.samples_of(history, options, settings, types)
        for option in sorted({"ignore", "counters"} & given.keys()):
            _check_names(f"--{option}", getattr(checked, option), file.names)
        for note in file.notes:
            warn(note)
        yield file


def _check_names(option: str, patterns: Sequence[str], names: Collection[str] | None) -> None:
    """Only for an option. A setting may be shared with a worker whose input has other names."""
    if names is not None:
        spellings = {"target", *map(folded, names), *(folded(n).rpartition(".")[2] for n in names)}
        for pattern in patterns:
            if not any(map(wildcards([folded(pattern)]), spellings)):
                raise UsageError(f"{option} {pattern!r} matches nothing in the input")


def fetched(source: Source) -> tuple[History, Types]:
    from vffm_worker.prometheus.fetching import fetch  # Slow to import.

    with progress("Querying") as show:
        return fetch(source, show, warn)


def with_progress(file: SampleFile, show: Callable[[float], None]) -> Iterator[Batch]:
    rows = 0
    for batch in file.batches():
        yield batch
        rows += len(batch.samples) + len(batch.rejects)
        show(min(rows / max(file.rows, 1), 1))


def explain(rejects: Sequence[RejectCount], unit: str) -> None:
    for each in rejects:
        warn(f"  {each.count:,} {each.reason}, first at {unit} {each.offset}: {each.detail}")


def require_most_usable(rejects: Collection[RejectCount], rows: int, unit: str, after: str) -> None:
    """What is left of an input that is mostly bad says little about it."""
    if 2 * (bad := sum(each.count for each in rejects)) > rows:
        main = max(rejects, key=lambda each: each.count)
        raise UsageError(
            f"most of the input is unusable ({bad:,} of {rows:,}), {after}. The main cause is "
            f"{main.reason} ({main.count:,}), first at {unit} {main.offset}: {main.detail}"
        )


def say(text: str) -> None:
    print(printable(text), flush=True)


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr)
