"""A partition with its journal, and a dict that holds what a compacted topic would."""

import msgspec
from msgspec.msgpack import encode
from vffm_worker.formats.samples import Samples
from vffm_worker.pipeline import Capacity, Outcome, Policy
from vffm_worker.storage.recovery import recover

from tests.telemetry import published


class StoredPartition:
    def __init__(self, policy=None, capacity=None, log=None, published=None):
        self.log = dict(log or {})
        self.capacity = capacity or Capacity()
        self.alerts, self.rejects = [], []
        self._predictions, self._unread = [], []
        self.written, self._published = 0, published
        self.restart(policy or Policy())

    @property
    def streams(self):
        return self.partition.streams

    @property
    def predictions(self):
        """Decoded on demand, as many tests have a great many and look only at the alerts."""
        self._predictions += map(msgspec.json.decode, self._unread)
        self._unread.clear()
        return self._predictions

    def restart(self, policy=None):
        self.policy = policy or self.policy
        self.recovered = recover(dict(self.log), self.policy, published=self._published)
        self.partition = self.recovered.partition
        self.partition.capacity = self.capacity

    def process(self, rows, now=0.0):
        outcome = Outcome()
        self.partition.process(Samples.of(rows), outcome, now)
        return self.commit(outcome, now)

    def listen(self, seconds, expire_after=float("inf"), now=0.0):
        outcome = Outcome()
        self.partition.listen(seconds, expire_after, outcome, now)
        return self.commit(outcome, now)

    def obey(self, command, now=0.0):
        outcome = Outcome()
        count = command.apply(self.partition, outcome, now)
        self.commit(outcome, now)
        return count

    def snapshot_everything(self):
        for asset in self.streams.assets.number_of:
            self.recovered.journal.demand_snapshot(asset)
        self.commit(Outcome())

    def stream(self, name):
        return self.streams.at[self.streams.slot_of[name]]

    def state(self):
        """Every stream, as bytes."""
        streams = self.streams
        return {name: encode(streams.snapshot(slot)) for name, slot in streams.slot_of.items()}

    def story(self, *fields):
        return [tuple(alert[name] for name in fields) for alert in self.alerts]

    def commit(self, outcome, now=0.0):
        for news in outcome.news:
            self.partition.tell(news, outcome)
        for key, value in self.recovered.journal.record(outcome.changes, None, now):
            assert len(key) + len(value or b"") < 1_000_000
            self.written += len(key) + len(value or b"")
            if value is None:
                self.log.pop(key, None)
            else:
                self.log[key] = value
        for run in outcome.predicted:
            self._unread += run.encode()
        self.alerts += published(Outcome(alerts=outcome.alerts))[1]
        self.rejects += outcome.rejects
        return outcome
