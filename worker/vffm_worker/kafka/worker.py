"""The loop: poll, then commit what came in one transaction."""

import logging
from concurrent.futures import Future
from contextlib import closing, suppress
from math import inf
from time import monotonic, sleep, thread_time, time

from confluent_kafka import KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient
from vffm_model import compile_kernel

from vffm_worker.errors import RunError
from vffm_worker.formats.records import encode
from vffm_worker.formats.wire import Decoded, Decoder, RegistryUnavailableError
from vffm_worker.kafka import clients
from vffm_worker.kafka.assignment import Assignment
from vffm_worker.kafka.batching import Batcher
from vffm_worker.kafka.dead_letters import dead_letter
from vffm_worker.kafka.progress import Findings, Progress
from vffm_worker.kafka.survey import Survey
from vffm_worker.kafka.task import Task, Work
from vffm_worker.kafka.topics import Topology
from vffm_worker.kafka.transactions import Transactions
from vffm_worker.monitoring import Monitor
from vffm_worker.monitoring.logs import log
from vffm_worker.settings import Settings

_STOP_SECONDS = 10.0
"""How long a stopping worker waits for the broker to take its last commit."""
_RETRY_SECONDS = 1.0
_PURGE_SECONDS = 60.0


class _GaveUpError(Exception):
    """The worker was asked to stop, and the broker does not answer."""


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
        self._decoder = Decoder(settings.input, topology.partition_count)
        self._transactions = Transactions(settings, name, self._keep_waiting, topology.batch_bytes)
        self._progress = Progress(monotonic())
        self._stop_by = inf
        self._batcher = Batcher()
        self._purge_at = monotonic() + _PURGE_SECONDS

    def stop(self) -> None:
        """Ask `run` to commit and return. Safe in a signal handler and from any thread."""
        self._stop_by = min(self._stop_by, monotonic() + _STOP_SECONDS)

    def run(self) -> None:
        """Raises RunError."""
        compile_kernel()
        survey = Survey(self._settings, self._topology, self._admin)
        with suppress(_GaveUpError), closing(survey), closing(self._transactions):
            self._start_producer()
            self._assignment = Assignment(
                self._settings, self._topology, self._admin, self._monitor
            )
            with closing(self._assignment):
                while self._stop_by == inf:
                    self._turn(survey)

    def _turn(self, survey: Survey) -> None:
        assignment = self._assignment
        self._monitor.beat()
        self._monitor.review()
        self._transactions.poll()
        assignment.poll(self._settings.commit_interval)
        if answers := survey.poll():
            self._act_on(self._progress.note(answers, assignment.sources))
        self._batcher.choose(assignment.tasks.values(), caught_up=self._progress.caught_up)
        tasks = [
            task for task in assignment.tasks.values() if task.has_work(thorough=bool(answers))
        ]
        began = thread_time()
        try:
            decoded = {
                task: self._decoder.decode(task.samples.batch, task.number) for task in tasks
            }
        except RegistryUnavailableError as error:
            log(logging.WARNING, "registry_unavailable", f"{error}; the records wait")
            sleep(_RETRY_SECONDS)
            return
        if decoded and self._commit(decoded):
            self._batcher.note_success(thread_time() - began)

    def _commit(self, batch: dict[Task, Decoded]) -> bool:
        transactions, began = self._transactions, monotonic()
        touched: list[Task] = []
        work: list[Work] = []
        try:
            # 1. Offsets first. During a rebalance the group refuses them, and as no model has
            #    changed yet, the same batch can be tried again with no restore.
            transactions.begin()
            transactions.send_offsets(self._assignment.offsets(batch), self._assignment.group)
            # 2. Predict and learn, and queue the outputs and the state.
            for task, decoded in batch.items():
                touched.append(task)
                with self._monitor.lock:
                    work.append(task.process(decoded, time()))
                self._produce(task.number, work[-1])
            # 3. All of it becomes visible at once, or none.
            transactions.commit()
        except KafkaException as failure:
            error = clients.cause(failure)
            restoring = [task.number for task in touched]
            level = logging.WARNING if touched else logging.INFO
            log(level, "aborted", error.str(), code=error.name(), restoring=restoring)
            self._monitor.aborted()
            transactions.abort(error)
            for task in touched:
                self._assignment.restart(task)
            if touched:
                self._batcher.note_failure()
            sleep(self._settings.commit_interval)
            return False
        # 4. Only what is committed is counted.
        self._monitor.transaction(monotonic() - began, _age_of_oldest(touched))
        for task, done in zip(touched, work, strict=True):
            task.mark_committed()
            forwarded = sum(len(shipment.samples) for shipment in done.shipments)
            self._monitor.committed(task.number, done.outcome, done.skipped, forwarded)
        return True

    def _produce(self, number: int, work: Work) -> None:
        topics, transactions = self._settings.topics, self._transactions
        for shipment in work.shipments:
            for parcel in shipment.parcels():
                transactions.produce(topics.repartition, shipment.key, parcel, shipment.home)
        for predicted in work.outcome.predicted:
            transactions.produce_all(
                topics.predictions, predicted.samples.streams, predicted.encode()
            )
        for alert in work.outcome.alerts:
            transactions.produce(topics.alerts, alert.stream, encode(alert))
        for reject in work.outcome.rejects:
            key, value, headers = dead_letter(
                reject,
                topics.repartition if reject.forwarded else topics.samples,
                self._settings.application_id,
                self._topology.dead_letter_bytes,
            )
            transactions.produce(topics.dead_letters, key, value, headers=headers)
        for key, value in work.state:
            transactions.produce(topics.state, key, value, number)

    def _act_on(self, findings: Findings) -> None:
        topics, expiry = self._settings.topics, self._settings.limits.expire_after
        for number, task in self._assignment.tasks.items():
            lag = findings.lag[topics.samples, number] + findings.lag[topics.repartition, number]
            self._monitor.lag(number, lag)
            if findings.listened:
                with self._monitor.lock:
                    task.listen(findings.listened, expiry or inf, time())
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
            raise _GaveUpError


def _age_of_oldest(tasks: list[Task]) -> float | None:
    stamps = [task.samples.batch[0].timestamp()[1] for task in tasks if task.samples.batch]
    return max(time() - min(stamps) / 1000, 0) if stamps and min(stamps) > 0 else None


def _log_failed_purge(answer: Future[object]) -> None:
    if error := answer.exception():
        message = f"cannot delete processed records from the repartition topic: {error}"
        log(logging.WARNING, "purge_failed", message)
