"""Workers that start at once, and that can be told to fail at an exact point.

They are forked from a process that has already imported vffm and loaded its kernel.
"""

import multiprocessing.connection
import os
import signal
import sys
from contextlib import suppress
from threading import Lock

from confluent_kafka import KafkaError, KafkaException
from vffm_model import compile_kernel
from vffm_worker import cli, paging  # noqa: F401
from vffm_worker.kafka import restore, worker  # noqa: F401
from vffm_worker.kafka.transactions import Transactions

POINTS = (
    None,
    "kill before commit",
    "kill during commit",
    "kill after commit",
    "freeze before commit",
    "abort",
    "kill during restore",
)

compile_kernel()
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([__name__])
_POLLING = Lock()
"""A start polls every child, and of two threads that poll one child, one gets the code 255."""


class Worker:
    def __init__(self, env, log_path, point=None):
        self.log_path = log_path
        self._armed, self._commits = _FORKS.RawValue("i"), _FORKS.RawValue("i")
        self.arm(point)
        self.process = _FORKS.Process(
            target=_run, args=(env, log_path, self._armed, self._commits), daemon=True
        )
        with _POLLING:
            self.process.start()

    @property
    def exit_code(self):
        with _POLLING:
            return self.process.exitcode

    def wait(self, seconds):
        multiprocessing.connection.wait([self.process.sentinel], seconds)
        return self.exit_code

    @property
    def commits(self):
        """Of transactions with predictions."""
        return self._commits.value

    @property
    def armed(self):
        """The fault that it will suffer when it gets to that point; None once it has."""
        return POINTS[self._armed.value]

    def arm(self, point):
        self._armed.value = POINTS.index(point)

    def signal(self, number):
        os.kill(self.process.pid, number)


def _run(env, log_path, armed, commits):
    os.environ.clear()
    os.environ.update(env)
    os.chdir(log_path.parent)
    os.dup2(os.open(log_path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    commit, produce_all, recover = Transactions.commit, Transactions.produce_all, restore.recover

    def strike(point, number=None):
        if POINTS[armed.value] != point:
            return False
        armed.value = 0
        if number:
            os.kill(os.getpid(), number)
        return True

    def noting_produce(self, *arguments):
        self.predicted = True
        produce_all(self, *arguments)

    def faulty_commit(self):
        if not vars(self).pop("predicted", False):
            return commit(self)
        if armed.value:
            # The broker then has all of the transaction's records.
            with suppress(KafkaException, SystemError):
                self._producer.flush(5)
        strike("kill before commit", signal.SIGKILL)
        strike("freeze before commit", signal.SIGSTOP)
        if strike("abort"):
            raise KafkaException(KafkaError(KafkaError._APPLICATION, "aborted by the soak"))
        if POINTS[armed.value] == "kill during commit":
            with suppress(KafkaException, SystemError):
                self._producer.commit_transaction(0.002)
            strike("kill during commit", signal.SIGKILL)
        commit(self)
        strike("kill after commit", signal.SIGKILL)
        commits.value += 1
        return None

    def faulty_recover(*arguments, **options):
        strike("kill during restore", signal.SIGKILL)
        return recover(*arguments, **options)

    Transactions.commit, Transactions.produce_all = faulty_commit, noting_produce
    restore.recover = faulty_recover
    sys.argv[1:] = ["run"]
    cli.main()
