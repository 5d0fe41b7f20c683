"""What the demo leaves behind, in a folder that did not exist before: its samples and a report."""

import csv
import tempfile
from itertools import count
from pathlib import Path

from vffm_worker.backtest import Source, run_backtest
from vffm_worker.demo import clock, plant
from vffm_worker.errors import RunError
from vffm_worker.formats.records import rfc3339
from vffm_worker.formats.samples import Samples
from vffm_worker.settings import Settings

SAMPLES = "pumps.csv"

_NAME = "vffm-demo"


def leave_report(steps: int, settings: Settings) -> Path:
    """Returns the folder. A backtest of the samples that were sent gives what the worker gave."""
    spans = [range(n, min(n + plant.CYCLE, steps)) for n in range(0, steps, plant.CYCLE)]
    folder = new_folder(Path())
    run_backtest(
        ((Samples.of(clock.samples(span)), []) for span in spans),
        Source("The demo's simulated pumps", plant.TARGET),
        settings,
        folder,
    )
    try:
        _write_samples(spans, folder / SAMPLES)
    except OSError as error:
        raise RunError(f"cannot write {folder / SAMPLES}: {error.strerror}") from None
    return folder


def _write_samples(spans: list[range], path: Path) -> None:
    with path.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["timestamp", "pump", "rpm", "flow", "power_kw"])
        for sample in (sample for span in spans for sample in clock.samples(span)):
            assert isinstance(sample.features, dict)
            features = sample.features.values()
            table.writerow([rfc3339(sample.time), sample.stream, *features, sample.target])


def new_folder(parent: Path) -> Path:
    """`vffm-demo`, or else `vffm-demo-2` and so on; a temporary one if `parent` is read-only."""
    for number in count(1):
        folder = parent / (f"{_NAME}-{number}" if number > 1 else _NAME)
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        except OSError:
            break
        return folder
    try:
        return Path(tempfile.mkdtemp(prefix=f"{_NAME}-"))
    except OSError as error:
        raise RunError(f"there is nowhere to write the demo's report: {error}") from None
