"""The topics that a worker needs: what they must be like, and creating those that are missing."""

from concurrent.futures import Future
from dataclasses import dataclass
from time import monotonic, sleep
from typing import Any, NamedTuple

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic, ResourceType

from vffm_worker.errors import RunError
from vffm_worker.kafka.clients import BATCH_BYTES, LARGEST_RECORD, TIMEOUT, cause, patiently
from vffm_worker.settings import Settings, Topics
from vffm_worker.storage.stored import largest_record

_DAY_MS = 24 * 3600 * 1000
_LEAST_RECORD_BYTES = 1_000_000
_REPLICAS = 3
_ESSENTIAL = ("cleanup.policy", "retention.ms", "retention.bytes", "max.message.bytes")
"""The rest only tunes a topic, and a managed service such as MSK Serverless may forbid it."""

CONFIGS: dict[str, dict[str, object]] = {
    "predictions": {},
    "alerts": {},
    "forecasts": {},
    "events": {"retention.ms": 30 * _DAY_MS},
    "dead_letters": {"retention.ms": 30 * _DAY_MS, "max.message.bytes": LARGEST_RECORD},
    # Compaction skips the active segment, so segments must be small and short-lived.
    "state": {
        "cleanup.policy": "compact",
        "segment.bytes": 50 * 1024 * 1024,
        "segment.ms": 600_000,
        "max.compaction.lag.ms": _DAY_MS // 4,
        "delete.retention.ms": 3_600_000,
        "max.message.bytes": LARGEST_RECORD,
    },
    # Workers delete what they have read, so nothing here needs to expire unread.
    "repartition": {
        "cleanup.policy": "delete",
        "retention.ms": -1,
        "retention.bytes": -1,
        "segment.bytes": 50 * 1024 * 1024,
        "max.message.bytes": LARGEST_RECORD,
    },
}


class Description(NamedTuple):
    id: str
    partition_count: int
    replicas: int
    """Of the partition that has fewest."""


@dataclass(frozen=True, slots=True)
class Topology:
    """What a worker found at its start, and relies on."""

    partition_count: int
    ids: dict[str, str]
    """By topic. Empty on the demo's embedded broker, which cannot describe topics."""
    dead_letter_bytes: int = LARGEST_RECORD
    batch_bytes: int = BATCH_BYTES
    """What every topic takes. A broker's limit is on a batch, not on each of its records."""
    warnings: tuple[str, ...] = ()
    event_partitions: int = 0

    def check(self, name: str, found: Description, topics: Topics) -> None:
        """Raise RunError if a topic is no longer what it was."""
        if found.id != self.ids.get(name, found.id):
            raise RunError(f"the topic {name} was deleted and made anew; start the worker again")
        if name == topics.events and found.partition_count > self.event_partitions:
            raise RunError(f"the topic {name} has more partitions now; start the worker again")
        if name == topics.samples and found.partition_count > self.partition_count:
            raise repartition_needed(
                topics, self.partition_count, found.partition_count, "the state"
            )


def prepare(admin: AdminClient, settings: Settings) -> Topology:
    """Create vffm's own topics if need be. Raises RunError if one is unfit."""
    count = describe_input(admin, settings.topics).partition_count
    if absent := missing(admin, settings):
        create(admin, absent, count)
    return verify(admin, settings)


def in_use(settings: Settings) -> dict[str, dict[str, object]]:
    """`CONFIGS`, less those of features that are off: it may be forbidden to ask for them."""
    optional = {"forecasts": settings.forecast.horizons, "events": settings.topics.events}
    return {role: each for role, each in CONFIGS.items() if optional.get(role, True)}


def missing(admin: AdminClient, settings: Settings) -> dict[str, dict[str, object]]:
    """Those of vffm's own topics that do not exist, with the settings that they need."""
    wanted = {getattr(settings.topics, role): config for role, config in in_use(settings).items()}
    return {name: config for name, config in wanted.items() if not describe(admin, name)}


def verify(admin: AdminClient, settings: Settings) -> Topology:
    """Check those of vffm's topics that exist, and change nothing."""
    topics = settings.topics
    samples = describe_input(admin, topics)
    ids, limits, warnings = {topics.samples: samples.id}, {}, []
    record_bytes = max(largest_record(settings.policy), _LEAST_RECORD_BYTES)
    replicas = min(max(_running_brokers(admin), samples.replicas), _REPLICAS)
    event_partitions = 0
    for role, wanted in in_use(settings).items():
        name = getattr(topics, role)
        if not (found := describe(admin, name)):
            continue
        if role == "events":  # vffm only reads it
            ids[name], event_partitions = found.id, found.partition_count
            continue
        config = _config(admin, name)
        ids[name], limits[name] = found.id, _record_limit(config)
        if name not in (topics.state, topics.repartition):
            continue
        if found.partition_count != samples.partition_count:
            raise repartition_needed(topics, found.partition_count, samples.partition_count, name)
        if (policy := config["cleanup.policy"]) != wanted["cleanup.policy"]:
            harm = "would lose data"
            raise _misconfigured(name, "cleanup.policy", policy, wanted["cleanup.policy"], harm)
        if limits[name] < record_bytes:
            harm = f"is too small for a model of up to {record_bytes:,} bytes"
            raise _misconfigured(name, "max.message.bytes", limits[name], LARGEST_RECORD, harm)
        if found.replicas < replicas:
            warnings.append(
                f"{name} has {found.replicas} of the {replicas} replicas that this cluster allows, "
                "so a lost broker can stop the workers or lose models; add replicas with "
                "kafka-reassign-partitions.sh"
            )
    return Topology(
        samples.partition_count,
        ids,
        limits.get(topics.dead_letters, LARGEST_RECORD),
        min([BATCH_BYTES, *limits.values()]),
        tuple(warnings),
        event_partitions,
    )


def repartition_needed(topics: Topics, was: int, now: int, where: str) -> RunError:
    return RunError(
        f"{topics.samples} has {now} partitions, but {where} was laid out for {was}; "
        "stop all workers and run `vffm state repartition`, which keeps the models"
    )


def describe_input(admin: AdminClient, topics: Topics) -> Description:
    if description := describe(admin, topics.samples):
        return description
    raise RunError(
        f"the input topic {topics.samples} does not exist; create it (`vffm send` does), "
        "or name yours in VFFM_TOPICS__SAMPLES"
    )


def describe(admin: AdminClient, name: str) -> Description | None:
    try:
        return patiently(admin, lambda: description_in(ask_to_describe(admin, [name])[name]))
    except KafkaException as error:
        raise RunError(f"cannot look up the topic {name}: {cause(error).str()}") from None


def ask_to_describe(admin: AdminClient, names: list[str]) -> dict[str, Future[Any]]:
    return admin.describe_topics(TopicCollection(names), request_timeout=TIMEOUT) if names else {}


def description_in(answer: Future[Any]) -> Description | None:
    """None if there is no such topic. Raises KafkaException."""
    try:
        found = answer.result()
    except KafkaException as error:
        if cause(error).code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
            return None
        raise
    replicas = min((len(partition.replicas) for partition in found.partitions), default=0)
    return Description(str(found.topic_id), len(found.partitions), replicas)


def create(
    admin: AdminClient,
    configs: dict[str, dict[str, object]],
    partition_count: int,
    *,
    dry_run: bool = False,
) -> None:
    """Create topics and wait until they can be seen, or raise RunError with the commands to run."""
    running = _running_brokers(admin)
    refusals = [
        refusal
        for name, config in configs.items()
        if (refusal := _create(admin, name, config, partition_count, running, dry_run=dry_run))
    ]
    if refusals:
        commands = "; ".join(command for _, command in refusals)
        raise RunError(f"cannot create topics ({refusals[0][0]}); create them with: {commands}")
    if not dry_run:
        await_partitions(admin, list(configs), 1)


def _create(
    admin: AdminClient,
    name: str,
    config: dict[str, object],
    partition_count: int,
    running: int,
    *,
    dry_run: bool,
) -> tuple[str, str] | None:
    """Ask for the best topic, and then for less. Returns the last refusal, with a command.

    Three replicas are asked for even if fewer brokers are running, since one may just be down.
    """
    replicas, tuned = _REPLICAS, True
    while True:
        durability = {"min.insync.replicas": 2} if replicas == _REPLICAS else {}
        wanted = {k: str(v) for k, v in (config | durability).items() if tuned or k in _ESSENTIAL}
        new = NewTopic(name, partition_count, replicas, config=wanted)
        if (error := _refusal_of(admin, new, dry_run=dry_run)) is None:
            return None
        if error.code() == KafkaError.INVALID_REPLICATION_FACTOR and replicas > running:
            replicas -= 1
        elif tuned and error.code() in (KafkaError.INVALID_CONFIG, KafkaError.POLICY_VIOLATION):
            tuned = False
        elif replicas > running:
            replicas, tuned = running, True
        else:
            return error.str(), (
                f"kafka-topics.sh --create --topic {name} --partitions {partition_count} "
                f"--replication-factor {replicas}"
                + "".join(f" --config {key}={value}" for key, value in wanted.items())
            )


def _refusal_of(admin: AdminClient, new: NewTopic, *, dry_run: bool) -> KafkaError | None:
    def ask() -> None:
        answers = admin.create_topics([new], request_timeout=3 * TIMEOUT, validate_only=dry_run)
        answers[new.topic].result()

    try:
        patiently(admin, ask)
    except KafkaException as error:
        return None if cause(error).code() == KafkaError.TOPIC_ALREADY_EXISTS else cause(error)
    return None


def ensure_input(admin: AdminClient, topics: Topics, partition_count: int) -> bool:
    """Create the input topic unless it exists, and say whether it was created."""
    if absent := not describe(admin, topics.samples):
        create(admin, {topics.samples: {}}, partition_count)
    return absent


def await_partitions(admin: AdminClient, names: list[str], count: int) -> None:
    deadline = monotonic() + TIMEOUT
    for name in names:
        while not (found := describe(admin, name)) or found.partition_count < count:
            if monotonic() > deadline:
                raise RunError(f"the topic {name} did not get its partitions in time")
            sleep(0.1)


def require_compacted(admin: AdminClient, name: str) -> None:
    if (policy := _config(admin, name)["cleanup.policy"]) != "compact":
        raise _misconfigured(name, "cleanup.policy", policy, "compact", "would lose data")


def record_limit(admin: AdminClient, name: str) -> int:
    """The bytes of the largest record that vffm can write to a topic."""
    return _record_limit(_config(admin, name))


def _record_limit(config: dict[str, str]) -> int:
    return min(int(config.get("max.message.bytes") or BATCH_BYTES), LARGEST_RECORD)


def _running_brokers(admin: AdminClient) -> int:
    try:
        return len(patiently(admin, lambda: admin.list_topics(timeout=TIMEOUT)).brokers)
    except KafkaException as error:
        raise RunError(f"cannot count the brokers: {cause(error).str()}") from None


def _config(admin: AdminClient, name: str) -> dict[str, str]:
    resource = ConfigResource(ResourceType.TOPIC, name)
    try:
        entries = patiently(
            admin,
            lambda: admin.describe_configs([resource], request_timeout=TIMEOUT)[resource].result(),
        )
    except KafkaException as error:
        raise RunError(
            f"cannot read the settings of {name} ({cause(error).str()}); "
            "vffm needs the DescribeConfigs permission to know that it is safe to use"
        ) from None
    return {key: entry.value for key, entry in entries.items()}


def _misconfigured(topic: str, key: str, found: object, wanted: object, harm: str) -> RunError:
    return RunError(
        f"{topic} has {key}={found}, which {harm}; change it with: kafka-configs.sh "
        f"--alter --entity-type topics --entity-name {topic} --add-config {key}={wanted}"
    )
