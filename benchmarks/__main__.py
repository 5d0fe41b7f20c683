"""Runs every benchmark in turn, and ends with how long each took and which failed."""

import argparse
import subprocess
import sys
import time

from benchmarks.speed.figures import Table

NAMES = (
    "paper", "accuracy", "outlook", "versions", "speed", "decoding", "costly", "features",
    "backtest", "backtest.first_demo", "state", "distance", "feeder", "scrape", "churn", "paging",
    "hosts", "soak", "million",
)  # fmt: skip


def run(name, arguments):
    print(f"\n$ python -m benchmarks.{name}", *arguments, flush=True)
    began = time.monotonic()
    status = subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments]).returncode
    return name, f"{(time.monotonic() - began) / 60:.1f}", "FAILED" if status else "passed"


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("labelled", nargs="?", help="a folder of series; see docs/alerts.md")
    commands = dict.fromkeys(NAMES, ())
    if folder := parser.parse_args().labelled:
        commands |= {"outlook": (folder,), "alerts": (folder,)}
    rows = [run(*each) for each in commands.items()]
    print("", Table(("benchmark", "minutes", "result"), rows), sep="\n")
    return all(result == "passed" for *_, result in rows)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
