"""200 of 5,000 streams break, and their pages must arrive: `python -m benchmarks.paging`."""

import argparse
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.broker.launch import throwaway_broker
from tests.paging.storm import storm


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--broker", help="a running broker's address; otherwise one is started")
    address = parser.parse_args().broker
    with ExitStack() as stack, TemporaryDirectory() as folder:
        address = address or stack.enter_context(throwaway_broker()).address
        size = {"streams": 5000, "broken": 200, "interval": 5, "outage": 60, "patience": 900}
        for stage, seconds in storm(address, Path(folder), **size).items():
            print(f"{stage}: {seconds:.1f} s")


if __name__ == "__main__":
    main()
