"""One vffm application on the real broker: its topics, its worker processes and its output."""

import json
import os
import signal
import subprocess
import sys
import time
import urllib.request
import uuid
from contextlib import chdir, closing, suppress
from functools import cached_property
from pathlib import Path
from unittest.mock import patch

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource
from typer.testing import CliRunner
from vffm_worker import cli
from vffm_worker.kafka import offsets, topics
from vffm_worker.settings import load_settings

from tests.integration.forking import Fork, run_forked

VFFM = [sys.executable, "-m", "vffm_worker"]
SABOTAGED = [sys.executable, "-P", Path(__file__).with_name("sabotage.py")]
_MAIN = Path(cli.__file__).parents[1] / "__main__.py"
_SCRIPTS = {tuple(VFFM): _MAIN, tuple(SABOTAGED): SABOTAGED[-1]}
"""The commands that can be forked."""
PATIENCE = float(os.environ.get("TEST_PATIENCE", 90))
"""Seconds before a wait fails. Generous, because a test never asserts on speed."""
IMPATIENT = {
    "kafka__session_timeout_ms": 3000,
    "kafka__heartbeat_interval_ms": 300,
    "kafka__transaction_timeout_ms": 6000,
}
"""So that a dead worker is noticed sooner than at the defaults."""


def wait_for(condition, what, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


class WorkerProcess:
    def __init__(self, command, env, log_path, *, forks=False):
        self.log_path, folder = log_path, log_path.parent
        with log_path.open("w") as log:
            if forks and (script := _SCRIPTS.get(tuple(command[:3]))):
                self.process = Fork([script, *command[3:]], env, folder, stderr=log_path)
            else:
                self.process = subprocess.Popen(command, env=env, cwd=folder, stderr=log)

    @property
    def output(self):
        return self.log_path.read_text()

    def events(self, name):
        lines = self.output.split("\n")[:-1]
        entries = (json.loads(line) for line in lines if line.startswith("{"))
        return [entry for entry in entries if entry["event"] == name]

    def wait_for_event(self, name, count=1):
        def seen():
            alive = self.process.poll() is None
            found = self.events(name)
            assert alive or len(found) >= count, f"the worker exited:\n{self.output}"
            return len(found) >= count and found

        return wait_for(seen, f"the event {name} in {self.log_path}")

    def get(self, path):
        port = self.wait_for_event("started")[0]["http_port"]
        with urllib.request.urlopen(f"http://127.0.0.1:{port}{path}", timeout=10) as response:
            return response.read().decode()

    def metric(self, series):
        lines = (line.rpartition(" ") for line in self.get("/metrics").splitlines())
        return next((float(value) for name, _, value in lines if name == series), None)

    def peak_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def signal(self, number):
        self.process.send_signal(number)

    def wait(self):
        return self.process.wait(PATIENCE)

    def kill(self):
        self.process.kill()
        self.wait()

    def stop(self):
        self.signal(signal.SIGTERM)
        assert self.wait() == 0, self.output

    def refusal(self):
        """The line with which the worker gives up."""
        assert self.wait() == 1, self.output
        assert "Traceback" not in self.output, self.output
        return self.output.splitlines()[-1]


class Reader:
    """Follows a topic from its start, as a `read_committed` user would."""

    def __init__(self, address, topic, partition_count):
        self.records = []
        self._consumer = Consumer(
            {
                "bootstrap.servers": address,
                "group.id": "reader",
                "enable.auto.commit": False,
                "enable.partition.eof": True,
                "isolation.level": "read_committed",
                "fetch.wait.max.ms": 50,
                "log_level": 0,
            }
        )
        self._places = [TopicPartition(topic, n, OFFSET_BEGINNING) for n in range(partition_count)]
        self._consumer.assign(self._places)
        self._reached = dict.fromkeys(range(partition_count), 0)

    def poll(self):
        for message in self._consumer.consume(10_000, 0.05):
            if not message.error():
                self.records.append(message)
            elif message.error().code() == KafkaError._PARTITION_EOF:
                self._reached[message.partition()] = message.offset()
        return self.records

    def read_all(self):
        """Everything committed so far."""
        ends = wait_for(self._ends, "the topic's leaders")

        def at_end():
            self.poll()
            return all(self._reached[number] >= end for number, end in ends.items())

        wait_for(at_end, "the end of the topic")
        return self.records

    def close(self):
        self._consumer.close()

    def _ends(self):
        with suppress(KafkaException):
            return {
                p.partition: self._consumer.get_watermark_offsets(p, 5)[1] for p in self._places
            }


class Application:
    """Use it with `closing`, which kills the workers that are still running."""

    def __init__(self, address, folder, partitions=3, *, impatient=True, forks=False, **settings):
        """`settings` are VFFM_ variables without the prefix, as in `kafka__linger_ms=5`.

        With `forks`, its processes start as in `forking.py`.
        """
        self.address, self.folder, self.partitions, self.forks = address, folder, partitions, forks
        self.id = f"test-{uuid.uuid4().hex[:10]}"
        self.settings = {
            "application_id": self.id,
            "http__port": 0,
            "kafka__bootstrap_servers": address,
            **(IMPATIENT if impatient else {}),
            **settings,
        }
        self.admin = AdminClient({"bootstrap.servers": address, "log_level": 0})
        self.workers = []
        topics.create(self.admin, {self.topic("samples"): {}}, partitions)

    def topic(self, role):
        return f"{self.id}.{role}"

    def env(self, **settings):
        inherited = {name: value for name, value in os.environ.items() if "VFFM_" not in name}
        given = self.settings | settings
        return inherited | {f"VFFM_{name.upper()}": str(value) for name, value in given.items()}

    def loaded_settings(self):
        """As its workers have them."""
        with patch.dict(os.environ, self.env(), clear=True):
            return load_settings()

    def start(self, *arguments, command=(*VFFM, "run"), **settings):
        log_path = self.folder / f"{self.id}-worker-{len(self.workers)}.log"
        env = self.env(**settings)
        worker = WorkerProcess([*command, *arguments], env, log_path, forks=self.forks)
        self.workers.append(worker)
        return worker

    def start_sabotaged(self, point, argument, *arguments, **settings):
        return self.start(point, str(argument), *arguments, command=SABOTAGED, **settings)

    def process(self, pairs):
        """Have a worker learn the first input, and stop."""
        self.send(pairs)
        worker = self.start()
        self.records("predictions", len(pairs))
        worker.stop()

    def answer(self, *arguments, **settings):
        """The output of a command that must succeed. It runs in this process, which is quicker."""
        with patch.dict(os.environ, self.env(**settings), clear=True), chdir(self.folder):
            result = CliRunner().invoke(cli.app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    def state(self, *arguments, **settings):
        return self.answer("state", *arguments, **settings)

    def json(self, *arguments, **settings):
        return json.loads(self.answer(*arguments, "--json", **settings))

    def configure(self, role, config):
        entries = [
            ConfigEntry(key, str(value), incremental_operation=AlterConfigOpType.SET)
            for key, value in config.items()
        ]
        topic = ConfigResource("topic", self.topic(role), incremental_configs=entries)
        self.admin.incremental_alter_configs([topic])[topic].result()

    def vffm(self, *arguments, **settings):
        if self.forks:
            return run_forked([_MAIN, *arguments], self.env(**settings), self.folder, PATIENCE)
        return subprocess.run(
            [*VFFM, *map(str, arguments)],
            env=self.env(**settings),
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )

    def send(self, records, partitioner="murmur2_random", **properties):
        """Publish (key, value) or (key, value, partition); a dict is written as JSON."""
        producer = Producer(
            {
                "bootstrap.servers": self.address,
                "partitioner": partitioner,
                "enable.idempotence": True,
                "queue.buffering.max.messages": 0,
                "log_level": 0,
                **{name.replace("_", "."): value for name, value in properties.items()},
            }
        )
        for key, value, *partition in records:
            data = json.dumps(value) if isinstance(value, dict) else value
            producer.produce(self.topic("samples"), data, key, *partition)
        assert producer.flush(PATIENCE) == 0

    def reader(self, role):
        found = wait_for(lambda: topics.describe(self.admin, self.topic(role)), f"the {role} topic")
        return closing(Reader(self.address, self.topic(role), found.partition_count))

    def records(self, role, at_least=0):
        """All committed records of a topic, once there are `at_least` that many."""

        def enough():
            assert (
                not self.workers
                or any(w.process.poll() is None for w in self.workers)
                or (len(reader.read_all()) >= at_least)
            ), f"no worker is running:\n{self.workers[-1].output}"
            return len(reader.poll()) >= at_least

        with self.reader(role) as reader:
            wait_for(enough, f"{at_least} records in {role}; logs are in {self.folder}")
            return reader.read_all()

    def read(self, role, at_least=0):
        return [json.loads(record.value()) for record in self.records(role, at_least)]

    def committed(self, topic):
        """The sum of the group's offsets, or 0 if the broker does not answer."""
        return self.group_offsets([TopicPartition(topic, n) for n in range(self.partitions)])

    def end_of(self, role):
        """The sum of a topic's end offsets."""
        places = ((self.topic(role), number) for number in range(self.partitions))
        return sum(offsets.find(self.admin, place, "end") for place in places)

    def group_offsets(self, places):
        with suppress(KafkaException):
            return sum(max(place.offset, 0) for place in self._outsider.committed(places, 5))
        return 0

    @cached_property
    def _outsider(self):
        return Consumer(
            {
                "bootstrap.servers": self.address,
                "group.id": self.id,
                "isolation.level": "read_uncommitted",
                "log_level": 0,
            }
        )

    def close(self):
        for worker in self.workers:
            worker.kill()
