"""`vffm run`, keeping in steps.json the seconds that each step of the loop has taken so far."""

import json
import sys
import time
from collections import defaultdict
from pathlib import Path

from vffm_model import Bank
from vffm_worker import cli
from vffm_worker.formats.wire import Decoder
from vffm_worker.kafka.assignment import Assignment
from vffm_worker.kafka.transactions import Transactions
from vffm_worker.kafka.worker import Worker
from vffm_worker.storage.journal import Journal

STEPS = {
    "poll": (Assignment, "poll"),
    "decode": (Decoder, "decode"),
    "the model": (Bank, "step"),
    "journal and snapshots": (Journal, "record"),
    "encode and produce": (Worker, "_produce"),
    "commit": (Transactions, "commit"),
}
totals = defaultdict(float)


def timed(name, function):
    def timing(*arguments):
        began = time.thread_time()
        try:
            return function(*arguments)
        finally:
            totals[name] += time.thread_time() - began

    return timing


def reporting(commit):
    def report(worker, batch):
        committed = commit(worker, batch)
        totals["samples"] += committed * sum(len(each.samples) for each in batch.values())
        clocks = {"loop": time.thread_time(), "process": time.process_time()}
        with Path("steps.json").open("a") as file:
            print(json.dumps(totals | clocks), file=file)
        return committed

    return report


if __name__ == "__main__":
    for name, (owner, method) in STEPS.items():
        setattr(owner, method, timed(name, getattr(owner, method)))
    Worker._commit = reporting(Worker._commit)
    sys.argv[1:] = ["run"]
    cli.main()
