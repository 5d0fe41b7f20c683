"""Scores vffm's alerts beside two plain peers on labelled data. See docs/alerts.md."""

import argparse
from pathlib import Path

from benchmarks.accuracy.output import markdown, publish
from benchmarks.alerts import measures
from benchmarks.alerts.datasets import HALVES
from benchmarks.alerts.detectors import DETECTORS


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.alerts", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds metrics/, nab/ and plants/")
    parser.add_argument("--update", type=Path, metavar="PAGE", help="put the tables in this page")
    options = parser.parse_args()
    for name, measure, columns in (
        ("services", measures.services, measures.SERVICES),
        ("plants", measures.plants, measures.PLANTS),
    ):
        rows = [
            [detector, half, *measure(detect, options.folder, HALVES[half])]
            for detector, detect in DETECTORS.items()
            for half in HALVES
            if detector == "vffm" or half != "tuning"
        ]
        publish(name, markdown(["detector", "series", *columns], rows), options.update)


main()
