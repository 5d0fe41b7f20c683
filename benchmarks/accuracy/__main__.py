"""vffm's error beside that of plain forecasts and River, and what each of its parts buys."""

import argparse
import os
from pathlib import Path

# Before NumPy loads: more threads only slow matrices this small.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

from vffm_worker.errors import UsageError

from benchmarks.accuracy import tables, wide
from benchmarks.accuracy.generated import generate
from benchmarks.accuracy.output import publish
from benchmarks.accuracy.series import Series


def files_in(folder):
    if not (paths := sorted([*folder.glob("*.csv"), *folder.glob("*.parquet")])):
        raise UsageError(f"{folder} is not a folder with .csv or .parquet files")
    return paths


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    option = parser.add_argument
    option("folder", nargs="?", type=Path, help="tables, an asset each; default: generated sets")
    option("--target", help="compare with River on this column; default: every column in turn")
    option("--seed", type=int, default=0, help="of bad labels and generated sets; default: 0")
    option("--cache", type=Path, help="a folder that keeps River's predictions for the next run")
    option("--page", type=Path, help="rewrite the tables in this page: docs/accuracy.md")
    options = parser.parse_args(arguments)
    if options.seed < 0:
        parser.error("--seed must not be negative")
    if options.page and not options.page.is_file():
        parser.error(f"{options.page} is not a file")
    kind = "real" if options.folder else "generated"
    try:
        if options.folder and not options.target:
            columns = {path.stem: Series.each_column(path) for path in files_in(options.folder)}
            publish("wide test", wide.report(columns), options.page)
            return
        if options.folder:
            clean = [Series.read(path, options.target) for path in files_in(options.folder)]
        else:
            clean = list(generate(options.seed))
    except UsageError as error:
        parser.error(str(error))
    dirty = [series.with_bad_labels(options.seed) for series in clean]
    publish(f"{kind} sets, clean", tables.errors(clean, options.cache), options.page)
    publish(f"{kind} sets, bad labels", tables.errors(dirty, options.cache), options.page)
    publish(f"{kind} sets, departures", tables.departures(clean, dirty), options.page)


if __name__ == "__main__":
    main()
