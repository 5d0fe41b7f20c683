"""`vffm send --follow` against a real Prometheus: `python -m benchmarks.feeder`."""

import os
import pty
import random
import re
import subprocess
import time
from contextlib import suppress
from threading import Thread
from types import SimpleNamespace

from benchmarks import rig, watch
from tests.integration.cluster import VFFM, WorkerProcess, wait_for
from tests.prometheus.servers import prometheus, serving

HOSTS, SERIES_OF_A_HOST, INTERVAL = 100, 500, 15
WATCHED_SECONDS = 240
PAST_DAYS, PAST_SERIES = 14, 100
MOST_MEGABYTES = 1024
FOLLOW = *VFFM, "send", "--follow", "--query", '{__name__=~"node_.+"}', "--prometheus"
SENT = "vffm_feeder_samples_total"


def metrics(*_):
    lines = (
        f'node_subsystem_{n // 10}_seconds{{device="nvme{n % 10}n1"}} {random.random():.6f}\n'
        for n in range(SERIES_OF_A_HOST)
    )
    return 200, "".join(lines)


def following(address):
    """Then a second feeder sends the same minutes as history, as fast as it can."""
    with rig.application(address, input__format="prometheus") as app, serving(metrics) as host:
        targets = [
            {"targets": [host], "labels": {"instance": f"web-{n}.example.com:9100"}}
            for n in range(HOSTS)
        ]
        job = {"job_name": "node", "scrape_interval": f"{INTERVAL}s", "static_configs": targets}
        config = {"global": {"external_labels": {"cluster": "eu-1"}}, "scrape_configs": [job]}
        with prometheus(app.folder / "server", config=config) as server:
            feeder = app.start(server.url, command=FOLLOW)
            series = HOSTS * SERIES_OF_A_HOST
            wait_for(lambda: feeder.metric("vffm_feeder_series") == series, "all series", 300)
            first, lags, sizes = _mark(feeder, server), [], []
            while time.monotonic() < first.wall + WATCHED_SECONDS:
                last = _mark(feeder, server, after=feeder.metric(SENT), lags=lags)
                sizes.append(watch.resident_bytes([feeder]) / 2**20)
            seconds, half = last.wall - first.wall, len(sizes) // 2
            rate, share = (last.sent - first.sent) / seconds, (last.cpu - first.cpu) / seconds
            print(
                f"Following {series:,} series at {INTERVAL} s, for {seconds:.0f} s: "
                f"{rate:,.0f} samples a second on {share:.0%} of a core, with Prometheus on "
                f"{(last.server_cpu - first.server_cpu) / seconds:.0%}; at most {max(lags):.0f} s "
                f"behind; {max(sizes[:half]):.0f} MB, and later {max(sizes[half:]):.0f} MB"
            )
            feeder.stop()
            second = app.start(server.url, "--name", "second", command=FOLLOW)
            megabytes = _backfill(f"those {series:,} series", second)
    return rate > 0.9 * series / INTERVAL and share < 1 and megabytes < MOST_MEGABYTES


def backfilling(address):
    """On a terminal, to see its bar."""
    first, scrapes = int(time.time()) - PAST_DAYS * 86_400, PAST_DAYS * 86_400 // INTERVAL - 10
    history = (
        f'node_load{{instance="web-{n}"}} {random.random():.3f} {first + INTERVAL * scrape}'
        for n in range(PAST_SERIES)
        for scrape in range(scrapes)
    )
    with (
        rig.application(address, input__format="prometheus") as app,
        prometheus(app.folder / "server", history) as server,
    ):
        feeder = OnTerminal([*FOLLOW, server.url, "--since", f"{PAST_DAYS + 1}d"], app)
        app.workers.append(feeder)
        megabytes = _backfill(f"{PAST_DAYS} days of {PAST_SERIES} series", feeder)
        shown = set(re.findall(r"Sending the history.*?(\d+)%", feeder.shown))
        print(f"Its bar showed {len(shown)} different percentages")
        is_whole = feeder.metric(SENT) == PAST_SERIES * scrapes
    return is_whole and len(shown) > 10 and megabytes < MOST_MEGABYTES


class OnTerminal(WorkerProcess):
    def __init__(self, command, app):
        ours, theirs = pty.openpty()
        env = app.env(log__format="json") | {"TERM": "xterm", "COLUMNS": "250"}
        self.process, self.shown = subprocess.Popen(command, env=env, stderr=theirs), ""
        self.log_path = "the terminal"
        os.close(theirs)
        Thread(target=self._read, args=(ours,), daemon=True).start()

    @property
    def output(self):
        return "".join(f"{line}\n" for line in re.findall(r'\{"time".*\}(?=\r\n)', self.shown))

    def _read(self, terminal):
        with suppress(OSError):
            while data := os.read(terminal, 65_536):
                self.shown += data.decode(errors="replace")


def _backfill(what, feeder):
    feeder.wait_for_event("resumed")
    began, cpu = time.monotonic(), watch.cpu_seconds([feeder])
    wait_for(lambda: feeder.events("caught_up"), "the history", 1800)
    seconds, cpu = time.monotonic() - began, watch.cpu_seconds([feeder]) - cpu
    sent, megabytes = feeder.metric(SENT), feeder.peak_megabytes()
    print(
        f"Backfilling {what}: {sent:,.0f} samples in {seconds:.0f} s, {sent / seconds:,.0f} a "
        f"second and {sent / cpu:,.0f} for each second of CPU time; at most {megabytes:.0f} MB"
    )
    return megabytes


def _mark(feeder, server, after=None, lags=None):
    """Taken when a page has just been committed."""
    after = feeder.metric(SENT) if after is None else after
    while (sent := feeder.metric(SENT)) == after:
        if lags is not None:
            lags.append(feeder.metric("vffm_feeder_lag_seconds"))
        time.sleep(0.5)
    cpu, server_cpu = watch.cpu_seconds([feeder]), watch.cpu_seconds([server])
    return SimpleNamespace(sent=sent, wall=time.monotonic(), cpu=cpu, server_cpu=server_cpu)


CASES = {"following": following, "backfilling": backfilling}


def main(address, wanted):
    return all([CASES[name](address) for name in wanted])  # noqa: C419 (each must run)


if __name__ == "__main__":
    rig.run_cases(main, CASES)
