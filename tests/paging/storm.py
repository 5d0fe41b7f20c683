"""A storm of faults, from Kafka to each team's webhook, through a kill and an outage.

The tests run it small, and `python -m benchmarks.paging` at full size.
"""

from contextlib import closing, contextmanager
from datetime import UTC, datetime
from threading import Event, Thread
from time import monotonic, sleep, time

import numpy as np
from confluent_kafka import Producer

from tests.integration.cluster import PATIENCE, Application, wait_for
from tests.paging.alertmanager import TEAMS, running

HISTORY_SECONDS = 1000
_LINES_IN_RECORD = 500


class Hosts(Thread):
    """Sends each host's load as Telegraf would: first its history, and then as time passes."""

    def __init__(self, app, count, interval):
        super().__init__(daemon=True)
        self.levels, self.spikes = np.full(count, 100.0), []
        self.sent, self.is_live, self.done = 0, Event(), Event()
        self._app, self._interval = app, interval

    def run(self):
        producer = Producer({"bootstrap.servers": self._app.address, "log_level": 0})
        rng, count = np.random.default_rng(0), len(self.levels)
        tags = [f"load,host={host},team={team_of(host)}" for host in range(count)]
        at = int(time()) - HISTORY_SECONDS
        while not self.done.wait(max(at - time(), 0)):
            values = self.levels + rng.uniform(-1, 1, count)
            while self.spikes:
                values[self.spikes.pop()] += 400
            lines = [f"{t} value={v:.3f} {at}000000000" for t, v in zip(tags, values, strict=True)]
            for first in range(0, count, _LINES_IN_RECORD):
                record = "\n".join(lines[first : first + _LINES_IN_RECORD])
                producer.produce(self._app.topic("samples"), record, key=str(first))
            producer.poll(0)
            self.sent, at = self.sent + count, at + self._interval
            if at > time():
                self.is_live.set()
        producer.flush(PATIENCE)


def team_of(host):
    return TEAMS[host % len(TEAMS)]


def hosts_in(alerts, severity="critical"):
    return {int(a["labels"]["host"]) for a in alerts if a["labels"]["severity"] == severity}


@contextmanager
def sending(app, count, interval):
    hosts = Hosts(app, count, interval)
    hosts.start()
    try:
        yield hosts
    finally:
        hosts.done.set()
        hosts.join()


def storm(address, folder, *, streams, broken, interval, outage, patience=PATIENCE):
    """Raises AssertionError, or returns how many seconds each stage took."""
    seconds = {}

    def stage(name, is_over):
        began = monotonic()
        wait_for(lambda: is_over() or sleep(0.2), name, patience)
        seconds[name] = monotonic() - began

    settings = {"input__format": "influx", "input__target": "value", "metrics__max_streams": 10}
    # A busy machine can hold the sender up, which must not be taken for silence.
    settings["alerts__min_silence"] = 3600
    with (
        running(folder / "alertmanager") as pager,
        closing(Application(address, folder, alertmanager__urls=pager.url, **settings)) as app,
        sending(app, streams, interval) as hosts,
    ):
        worker = app.start()
        hosts.is_live.wait(patience)
        stage("catching up", lambda: worker.metric("vffm_samples_total") >= hosts.sent - streams)

        faulty, spiked, late = set(range(broken)), broken, broken + 1
        hosts.levels[:broken] = 500
        hosts.spikes.append(spiked)
        stage("all paged", lambda: hosts_in(pager.notified("firing")) == faulty)
        for alert in pager.notified("firing"):
            assert alert["receiver"] == team_of(int(alert["labels"]["host"]))
            assert float(alert["annotations"]["reading"]) > 400

        def changes():
            return {a["fingerprint"]: a for a in pager.firing() if a["labels"]["kind"] == "change"}

        stage("told as changes", lambda: hosts_in(changes().values()) == faulty)
        before = changes()
        worker.kill()
        killed_at = datetime.now(UTC)
        worker = app.start()

        def taken_over():
            now = changes()
            assert {key: now[key]["startsAt"] for key in now} == {
                key: before[key]["startsAt"] for key in before
            }
            return all(datetime.fromisoformat(a["updatedAt"]) > killed_at for a in now.values())

        stage("taken over after a kill", taken_over)
        assert not [a for a in pager.notified("resolved") if a["labels"]["kind"] == "change"]
        heard = pager.notified("firing") + pager.notified("resolved")

        pager.kill()
        back_at, goal = monotonic() + outage, worker.metric("vffm_samples_total") + 3 * streams
        hosts.levels[late] = 500
        stage("predicting without Alertmanager", lambda: worker.metric("vffm_samples_total") > goal)
        sleep(max(back_at - monotonic(), 0))
        pager.notifications.clear()
        pager.start()
        faulty.add(late)
        stage("paged after the outage", lambda: hosts_in(pager.notified("firing")) == faulty)

        hosts.levels[:] = 100
        stage(
            "resolved",
            lambda: not pager.firing() and hosts_in(pager.notified("resolved")) == faulty,
        )
        heard += pager.notified("firing") + pager.notified("resolved")
        assert {int(alert["labels"]["host"]) for alert in heard} == faulty
        assert str(spiked) in {alert["labels"]["host"] for alert in app.read("alerts")}
    return seconds
