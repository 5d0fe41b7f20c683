"""Managed Kafka, on mocks: its logins, and what it allows of a topic."""

import sys
from concurrent.futures import Future
from itertools import count
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from confluent_kafka import KafkaError, KafkaException
from vffm_worker.errors import RunError, UsageError
from vffm_worker.kafka import clients, topics
from vffm_worker.settings import Settings


class Cluster:
    """An admin client's answers, from brokers of which only some may be running."""

    def __init__(self, running=3, registered=3, forbidden=()):
        self.running, self.registered, self.forbidden = running, registered, set(forbidden)
        self.topics = {"vffm.samples": (registered, {})}

    def list_topics(self, timeout):
        return SimpleNamespace(brokers=range(self.running))

    def create_topics(self, wanted, **_):
        (new,) = wanted
        if new.replication_factor > self.registered:
            return {new.topic: refusal(KafkaError.INVALID_REPLICATION_FACTOR)}
        if self.forbidden & new.config.keys():
            return {new.topic: refusal(KafkaError.INVALID_CONFIG)}
        self.topics[new.topic] = new.replication_factor, new.config
        return {new.topic: answer(None)}

    def describe_topics(self, collection, **_):
        (name,) = collection.topic_names
        if name not in self.topics:
            return {name: refusal(KafkaError.UNKNOWN_TOPIC_OR_PART)}
        partition = SimpleNamespace(replicas=range(self.topics[name][0]))
        return {name: answer(SimpleNamespace(topic_id=name, partitions=[partition]))}

    def describe_configs(self, resources, **_):
        config = self.topics[resources[0].name][1]
        return {resources[0]: answer({k: SimpleNamespace(value=v) for k, v in config.items()})}


def answer(value):
    future = Future()
    future.set_result(value)
    return future


def refusal(code):
    future = Future()
    future.set_exception(KafkaException(KafkaError(code)))
    return future


def test_forbidden_tuning_is_left_out_and_the_essential_settings_stay():
    cluster = Cluster(forbidden=["segment.bytes", "min.insync.replicas"])
    assert topics.prepare(cluster, Settings()).warnings == ()
    assert cluster.topics["vffm.state"] == (
        3,
        {"cleanup.policy": "compact", "max.message.bytes": "2097152"},
    )
    assert cluster.topics["vffm.repartition"][1]["retention.ms"] == "-1"


def test_a_topic_is_never_made_without_an_essential_setting():
    cluster = Cluster(forbidden=["cleanup.policy"])
    with pytest.raises(RunError, match=r"--topic vffm\.state .*--config cleanup\.policy=compact"):
        topics.prepare(cluster, Settings())
    assert "vffm.state" not in cluster.topics


@pytest.mark.parametrize(("running", "registered"), [(2, 3), (1, 1), (2, 2)])
def test_a_broker_that_is_down_still_gets_its_replica(running, registered):
    cluster = Cluster(running, registered)
    assert topics.prepare(cluster, Settings()).warnings == ()
    assert cluster.topics["vffm.state"][0] == registered


def test_a_broker_that_fails_while_a_worker_starts_does_not_stop_it(monkeypatch):
    monkeypatch.setattr(clients, "sleep", Mock())
    cluster = Cluster()

    def flaky(method):
        calls = count()

        def every_other_call_fails(*arguments, **options):
            if next(calls) % 2:
                return method(*arguments, **options)
            raise KafkaException(KafkaError(KafkaError._TRANSPORT))

        return every_other_call_fails

    for name in ("create_topics", "describe_topics", "describe_configs"):
        setattr(cluster, name, flaky(getattr(cluster, name)))
    assert len(topics.prepare(cluster, Settings()).ids) == 6


def test_state_with_too_few_replicas_is_noticed():
    cluster = Cluster(running=2, registered=2)
    topics.prepare(cluster, Settings())
    cluster.running = cluster.registered = 3
    assert "vffm.state has 2 of the 3 replicas" in topics.verify(cluster, Settings()).warnings[0]


def test_the_state_topic_must_take_the_largest_model_that_the_settings_allow():
    cluster, largest = Cluster(), Settings(model={"nodes": 200})
    topics.prepare(cluster, largest)
    cluster.topics["vffm.state"][1]["max.message.bytes"] = "1000000"
    topics.verify(cluster, Settings())
    with pytest.raises(RunError, match=r"max\.message\.bytes=1000000, which is too small"):
        topics.verify(cluster, largest)


def test_properties_that_are_valid_only_together_are_accepted(monkeypatch):
    # The client's own module for this login would ask AWS for credentials.
    login = SimpleNamespace(create_handler=lambda *_: Mock())
    monkeypatch.setitem(sys.modules, "confluent_kafka._oauthbearer.aws.aws_autowire", login)
    properties = {
        "sasl.oauthbearer.metadata.authentication.type": "aws_iam",
        "sasl.oauthbearer.method": "oidc",
        "sasl.oauthbearer.config": "region=eu-west-1,audience=kafka",
    }
    assert Settings(kafka=properties).kafka.properties().items() >= properties.items()
    del properties["sasl.oauthbearer.method"]
    with pytest.raises(ValueError, match="oidc"):
        Settings(kafka=properties)


def test_the_msk_login_gives_the_client_a_signed_token(monkeypatch):
    signer, made = Mock(), Mock()
    signer.MSKAuthTokenProvider.generate_auth_token.return_value = "signed", 1_800_000_000_000
    monkeypatch.setattr(clients, "Producer", made)
    monkeypatch.setattr(clients, "AdminClient", Mock())
    settings = Settings(kafka={"msk_iam_region": "eu-west-1"})

    monkeypatch.setitem(sys.modules, "aws_msk_iam_sasl_signer", None)
    with pytest.raises(UsageError, match=r"\.\[msk\]"):
        clients.connect(settings)

    monkeypatch.setitem(sys.modules, "aws_msk_iam_sasl_signer", signer)
    clients.producer(settings)
    (given,) = made.call_args.args
    assert (given["security.protocol"], given["sasl.mechanism"]) == ("SASL_SSL", "OAUTHBEARER")
    assert given["oauth_cb"]("") == ("signed", 1_800_000_000)
    signer.MSKAuthTokenProvider.generate_auth_token.assert_called_once_with("eu-west-1")

    signer.MSKAuthTokenProvider.generate_auth_token.side_effect = OSError("no credentials")
    with pytest.raises(RunError, match="check the AWS credentials: no credentials"):
        clients.connect(settings)
