"""Finds, before a worker starts, what would stop it or leave it with nothing to learn."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import msgspec
from confluent_kafka import KafkaException, Message
from confluent_kafka.admin import AdminClient
from msgspec.structs import replace

from vffm_worker.admin.history import recent_records
from vffm_worker.admin.peer_groups import PeersSeen, peers_among
from vffm_worker.admin.store import Deadline, opened
from vffm_worker.errors import RunError
from vffm_worker.formats.wire import Decoder, Explanation, explain
from vffm_worker.formats.wire.explanation import origins
from vffm_worker.kafka import clients, offsets, topics
from vffm_worker.kafka.events import announced
from vffm_worker.kafka.transactions import Transactions
from vffm_worker.pipeline import Outcome, Partition
from vffm_worker.pipeline.doubts import doubts
from vffm_worker.settings import Settings

_RECORDS = 600


class Finding(msgspec.Struct):
    name: str
    ok: bool = True
    detail: str = ""
    warnings: list[str] = []


class Report(msgspec.Struct):
    ok: bool = True
    findings: list[Finding] = []
    input: Explanation | None = None
    peers: PeersSeen | None = None

    @contextmanager
    def checking(self, name: str) -> Iterator[Finding]:
        """A RunError or a KafkaException ends the block, and fails this check."""
        finding = Finding(name)
        self.findings.append(finding)
        try:
            try:
                yield finding
            except KafkaException as error:
                clients.raise_if_lasting(clients.cause(error))
                raise RunError(clients.cause(error).str()) from None
        except RunError as error:
            self.ok, finding.ok, finding.detail = False, False, str(error)


def preflight(settings: Settings) -> Report:
    report = Report()
    with report.checking("broker") as finding:
        admin = clients.connect(settings)
        finding.detail = f"connected to {settings.kafka.bootstrap_servers}"
    if not report.ok:
        return report
    with report.checking("input topic") as finding:
        count = topics.describe_input(admin, settings.topics).partition_count
        finding.detail = f"{settings.topics.samples} has {count} partitions"
    if not report.ok:
        return report
    with report.checking("own topics") as finding:
        finding.warnings += topics.verify(admin, settings).warnings
        finding.detail = _missing_topics(settings, admin, count)
    with report.checking("transactions") as finding:
        finding.detail = _transactions(settings)
    with report.checking("group") as finding:
        finding.detail = _group(settings, count)
    with report.checking("state") as finding:
        finding.detail = _state(settings, admin, count)
    with report.checking("recent input") as finding:
        finding.detail = "there is none yet"
        waiting = Deadline(f"reading {settings.topics.samples}")
        if records := recent_records(settings, admin, count, _RECORDS, waiting):
            report.input = explain(records, settings.input, count)
            if not report.input.understood:
                raise RunError("not understood with these settings")
            finding.detail = "understood"
    if settings.policy.known and report.input and report.input.samples:
        with report.checking("what is known") as finding:
            finding.warnings += _doubts(settings, records, count)
            finding.detail = "tried on the recent input"
    if settings.topics.events and topics.describe(admin, settings.topics.events):
        with report.checking("events") as finding:
            events, faults = announced(settings, admin, Deadline("reading the events"))
            finding.detail, finding.warnings = f"{len(events):,} understood", faults[-3:]
    if settings.peers.by and report.input and report.input.samples:
        with report.checking("peers") as finding:
            samples = Decoder(settings.input, count).decode(records, 0).samples
            report.peers = seen = peers_among(origins(samples, settings.input), settings.policy)
            if seen.problems:
                raise RunError(". ".join(seen.problems))
            finding.warnings += seen.warnings()
            finding.detail = f"grouped by {', '.join(settings.peers.by)}"
    return report


def _doubts(settings: Settings, records: list[Message], count: int) -> list[str]:
    """Recent records need not hold every stream, and say nothing of a healthy period."""
    policy = settings.policy
    partition = Partition(replace(policy, known=replace(policy.known, healthy=())))
    partition.process(Decoder(settings.input, count).decode(records, 0).samples, Outcome())
    return doubts(partition.streams, whole=True)


def _missing_topics(settings: Settings, admin: AdminClient, count: int) -> str:
    if absent := topics.missing(admin, settings):
        topics.create(admin, absent, count, dry_run=True)
        return f"the worker will create {', '.join(absent)}"
    return "all exist, with safe settings"


def _transactions(settings: Settings) -> str:
    """Registering a producer needs the same permission and timeout as a worker's, and no more."""
    with closing(Transactions(settings, "check", Deadline("starting transactions"))) as producer:
        producer.start()
    return f"the broker allows them to last {clients.transaction_seconds(settings):g} s"


def _group(settings: Settings, count: int) -> str:
    has_run = _has_offsets(settings, settings.topics.samples, count)
    start = "from its offsets" if has_run else "from the oldest record"
    return f"{settings.application_id} will read {start}"


def _state(settings: Settings, admin: AdminClient, count: int) -> str:
    """All partitions are written under the same settings, so one with models tells."""
    if topics.describe(admin, settings.topics.state):
        with opened(settings, admin) as store:
            for number in store.numbers:
                recovered = store.load(number, as_stored=False)
                if recovered.position and (was := recovered.position.partition_count) != count:
                    raise topics.repartition_needed(settings.topics, was, count, "the state")
                if len(recovered.partition.streams):
                    return "the stored models fit these settings"
    elif _has_offsets(settings, settings.topics.repartition, count):
        raise RunError(
            f"workers have run, but {settings.topics.state} does not exist; check "
            "VFFM_TOPICS__STATE, or start a worker to learn every stream afresh"
        )
    return "there is none yet"


def _has_offsets(settings: Settings, topic: str, count: int) -> bool:
    places = [(topic, number) for number in range(count)]
    with closing(clients.consumer(settings)) as reader:
        return max(offsets.committed(reader, places, Deadline("asking for the offsets"))) >= 0
