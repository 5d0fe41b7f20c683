"""Seeded faults on three real brokers. The output must be that of an undisturbed run.

Parts with different seeds are independent, so their totals add up.
"""

import argparse
import json
import re
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from random import Random

from vffm_worker.admin.commands import broadcast
from vffm_worker.admin.store import opened
from vffm_worker.errors import RunError
from vffm_worker.kafka import topics
from vffm_worker.monitoring.logs import configure
from vffm_worker.pipeline.commands import Accept, Mute, Selector, Unmute

from benchmarks.soak.faults import PATIENCE, Seat, Tally, strike_brokers
from tests.broker.cluster import throwaway_cluster
from tests.broker.network import free_ports
from tests.integration.cluster import Application, wait_for
from tests.integration.fleet import PUMPS, SETTINGS, Fleet

_PARTITIONS, _WORKERS, _STEPS_A_SECOND = 4, 2, 6
_QUICK = {
    "commit_interval": 0.25,
    "kafka__session_timeout_ms": 2000,
    "kafka__heartbeat_interval_ms": 200,
    "kafka__transaction_timeout_ms": 4000,
    "kafka__reconnect_backoff_max_ms": 1000,
}


class Subject:
    """One application under test: its workers, its input and its operator."""

    def __init__(self, address, logs, seed, stack):
        self.app = app = Application(address, logs, _PARTITIONS, **SETTINGS | _QUICK)
        self.settings, self.fleet = app.loaded_settings(), Fleet(app, seed, PATIENCE)
        self.commands, self._random = Counter(), Random(seed)
        topics.prepare(app.admin, self.settings)
        # Segments roll and are compacted all the time, so restores read a log with gaps.
        app.configure("state", {"segment.ms": 10_000, "min.cleanable.dirty.ratio": 0.1})
        ports = free_ports()
        self.seats = [
            stack.enter_context(closing(Seat(app, number, next(ports), Random(f"{seed}/{number}"))))
            for number in range(_WORKERS)
        ]

    def feed(self, tally):
        self.fleet.send(200)
        while not tally.over.wait(0.5):
            self.fleet.send(_STEPS_A_SECOND // 2)

    def operate(self, tally):
        muted = set()
        while not tally.over.wait(self._random.uniform(1, 4)):
            asset = self._random.choice([*PUMPS, "tag-0", "lab-0"])
            selector, now = Selector(self._random.choice([asset, f"{asset}/p*"])), time.time()
            if asset in muted:
                command = Unmute(Selector(asset), now)
                muted.remove(asset)
            elif self._random.random() < 0.5:
                command = Mute(selector, now, now + 24 * 3600)
                muted.add(asset)
            else:
                command = Accept(selector)
            self.fleet.command(asset, command, partial(self._give, command))
            self.commands[type(command).__name__.lower()] += 1

    def _give(self, command):
        """As an operator would, it repeats a command that failed."""

        def given():
            with suppress(RunError), opened(self.settings, self.app.admin) as store:
                broadcast(store, command)
                return True
            time.sleep(1)
            return False

        wait_for(given, f"the workers to {command}", PATIENCE)


def errors_in(logs):
    """A worker that takes its state for lost is a failure, even if its work was then discarded."""
    text = "".join(path.read_text() for path in logs.glob("*.log"))
    return Counter(re.findall(r'"level":"error","event":"(?!librdkafka)(\w+)"', text))


def soak(nodes, logs, options):
    address, tally = ",".join(node.address for node in nodes), Tally(options.faults)

    def run(job):
        try:
            job(tally)
        finally:
            tally.over.set()

    with ExitStack() as stack:
        seeds = [100 * options.seed + number for number in range(options.applications)]
        subjects = [Subject(address, logs, seed, stack) for seed in seeds]
        seats = [seat for each in subjects for seat in each.seats]
        jobs = [
            partial(strike_brokers, nodes, subjects[0].app.admin, random=Random(options.seed)),
            *(seat.suffer for seat in seats),
            *(job for each in subjects for job in (each.feed, each.operate)),
        ]
        with ThreadPoolExecutor(len(jobs)) as threads:
            running = [threads.submit(run, job) for job in jobs]
            try:
                tally.over.wait(options.minutes and 60 * options.minutes)
            finally:
                tally.over.set()
        for job in running:
            job.result()
        totals = {"predictions": Counter(), "alerts": Counter()}
        for each in subjects:
            for role, counts in each.fleet.differences(each.settings).items():
                totals[role].update(counts)
        for seat in seats:
            seat.check()
        return {
            "seed": options.seed,
            "faults": tally.faults.total(),
            "kinds": dict(sorted(tally.faults.items())),
            "commands": sum((each.commands for each in subjects), Counter()),
            "dead letters": sum(len(each.app.records("dead-letters")) for each in subjects),
            "errors logged": errors_in(logs),
            **totals,
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--faults", type=int, default=1000, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=1, help="default: %(default)s")
    parser.add_argument("--applications", type=int, default=3, help="at once; default: %(default)s")
    parser.add_argument("--minutes", type=float, help="end the faults after so long")
    folder = Path(tempfile.mkdtemp(prefix="vffm-soak-"))
    given = parser.parse_args()
    configure("critical", as_json=False)  # The operator's clients would report each broker fault.
    print(f"The workers' logs are in {folder}")
    with throwaway_cluster() as cluster:
        result = soak(cluster, folder, given)
    print(f"\n{json.dumps(result)}")
    wrong = (
        result[r][w] for r in ("predictions", "alerts") for w in ("lost", "repeated", "different")
    )
    sys.exit(1 if result["dead letters"] or result["errors logged"] or any(wrong) else 0)
