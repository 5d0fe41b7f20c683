"""The loop: poll, then commit what came in one transaction."""

import logging
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from math import inf
from time import monotonic, sleep, thread_time, time

from confluent_kafka import KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient

from vffm_worker.errors import RunError
from vffm_worker.formats.wire import Decoder
from vffm_worker.kafka import clients
from vffm_worker.kafka.agreement import Agreement
from vffm_worker.kafka.assignment import Assignment
from vffm_worker.kafka.committing import Committer
from vffm_worker.kafka.events import Events
from vffm_worker.kafka.intents import IntentWriter
from vffm_worker.kafka.progress import Findings, Progress
from vffm_worker.kafka.survey import Survey
from vffm_worker.kafka.task import Task
from vffm_worker.kafka.topics import Topology
from vffm_worker.kafka.transactions import GaveUpError, Transactions
from vffm_worker.monitoring import Monitor
from vffm_worker.monitoring.logs import log
from vffm_worker.settings import Settings

_STOP_SECONDS = 10.0
"""How long a stopping worker waits for the broker to take its last commit."""
_RETRY_SECONDS = 1.0
_PURGE_SECONDS = 60.0


class Worker:
    def __init__(
        self,
        settings: Settings,
        topology: Topology,
        admin: AdminClient,
        monitor: Monitor,
        name: str,
    ) -> None:
        """`name` should be this worker's alone, and the same after a restart."""
        self._settings, self._topology, self._monitor = settings, topology, monitor
        self._admin = admin
        self._decoder = Decoder(settings.input, topology.partition_count, settings.limits.memory_mb)
        self._transactions = Transactions(settings, name, self._keep_waiting, topology.batch_bytes)
        self._progress = Progress(monotonic())
        self._stop_by = inf
        self._agreement = Agreement(
            settings, admin, topology.partition_count, lambda _: self._keep_waiting()
        )
        self._purge_at = monotonic() + _PURGE_SECONDS

    def stop(self) -> None:
        """Ask `run` to commit and return. Safe in a signal handler and from any thread."""
        self._stop_by = min(self._stop_by, monotonic() + _STOP_SECONDS)

    def run(self) -> None:
        """Raises RunError. Compile the model first, or a transaction will time out."""
        survey = Survey(self._settings, self._topology, self._admin)
        with suppress(GaveUpError), closing(survey), closing(self._transactions):
            self._start_producer()
            while not self._agrees(self._agreement.check_models):
                self._keep_waiting()
            self._assignment = Assignment(
                self._settings, self._topology, self._admin, self._monitor
            )
            self._committer = Committer(
                self._settings,
                self._topology,
                self._decoder,
                self._transactions,
                IntentWriter(self._settings),
                self._assignment,
                self._monitor,
            )
            with closing(self._assignment), self._events_opened() as self._events:
                while self._stop_by == inf:
                    self._turn(survey)

    def _turn(self, survey: Survey) -> None:
        assignment, committer = self._assignment, self._committer
        self._monitor.beat()
        self._monitor.review()
        committer.losses.report()
        self._transactions.poll()
        assignment.poll(self._settings.commit_interval)
        if answers := survey.poll():
            self._act_on(self._progress.note(answers, assignment.sources))
        if not self._hear_events():
            return
        committer.batcher.choose(assignment.tasks.values(), caught_up=self._progress.caught_up)
        for task in assignment.tasks.values():
            task.isolation.narrow(task.sources)
        tasks = [t for t in assignment.tasks.values() if t.has_work(thorough=bool(answers))]
        if not self._may_learn(tasks):
            return
        began = thread_time()
        if committer.commit([task for task in tasks if not task.isolation.active]):
            committer.batcher.note_success(thread_time() - began)
        # A partition that has just failed commits alone, so that it takes no other down with it.
        for task in tasks:
            if task.isolation.active and assignment.tasks.get(task.number) is task:
                task.isolation.narrow(task.sources)
                committer.commit([task])

    def _events_opened(self) -> AbstractContextManager[Events | None]:
        if not self._settings.topics.events:
            return nullcontext()
        return closing(Events(self._settings, self._topology, self._admin))

    def _hear_events(self) -> bool:
        """Whether the samples may go on."""
        if not self._events:
            return True
        if not self._events.poll():
            sleep(self._settings.commit_interval / 10)
            return False
        with self._monitor.lock:
            for task in self._assignment.tasks.values():
                task.hear(self._events, time())
        return True

    def _may_learn(self, tasks: list[Task]) -> bool:
        if any(len(task.pipeline.streams) for task in tasks):
            self._agreement.settle()
        has_records = any(source.batch for task in tasks for source in task.sources)
        return not has_records or self._agrees(self._agreement.before_learning)

    def _agrees(self, check: Callable[[], object]) -> bool:
        """False if the broker gave no answer. Raises RunError if the settings do not fit."""
        try:
            check()
        except KafkaException as error:
            clients.note_retry(error)
            sleep(_RETRY_SECONDS)
            return False
        return True

    def _act_on(self, findings: Findings) -> None:
        topics, expiry = self._settings.topics, self._settings.limits.expire_after
        unread = [number for topic, number in findings.unread if topic == topics.samples]
        for number, task in self._assignment.tasks.items():
            lag = findings.lag[topics.samples, number] + findings.lag[topics.repartition, number]
            self._monitor.lag(number, lag, stuck=any(n == number for _, n in findings.stuck))
            if findings.listened and (topics.repartition, number) not in findings.unread:
                with self._monitor.lock, self._committer.located(task):
                    task.listen(findings.listened, unread, expiry or inf, time())
        self._monitor.listened(findings.listened)
        for place in findings.expired:
            self._assignment.sources[place].committed = -1
        if monotonic() > self._purge_at:
            self._purge_at = monotonic() + _PURGE_SECONDS
            self._purge_forwarded()

    def _purge_forwarded(self) -> None:
        """The repartition topic keeps records until they have been processed, and no longer."""
        done = [
            TopicPartition(self._settings.topics.repartition, number, task.forwarded.committed)
            for number, task in self._assignment.tasks.items()
            if task.forwarded.committed > 0
        ]
        for answer in self._admin.delete_records(done).values() if done else ():
            answer.add_done_callback(_log_failed_purge)

    def _start_producer(self) -> None:
        """Before joining, so that no restore waits for a crashed predecessor's transaction."""
        try:
            self._transactions.start()
        except KafkaException as error:
            clients.raise_if_lasting(clients.cause(error))
            raise RunError(f"cannot start transactions: {clients.cause(error).str()}") from None

    def _keep_waiting(self) -> None:
        self._monitor.beat()
        if monotonic() > self._stop_by:
            log(logging.WARNING, "stopped_uncommitted", "the last batch will be processed again")
            raise GaveUpError


def _log_failed_purge(answer: Future[object]) -> None:
    if error := answer.exception():
        message = f"cannot delete processed records from the repartition topic: {error}"
        log(logging.WARNING, "purge_failed", message)
