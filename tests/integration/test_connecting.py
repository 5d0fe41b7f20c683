"""What a user hears before any sample is learned: `vffm check`, security, and failures to start."""

import json
import socket

from vffm_worker.kafka import topics

from tests.integration.oracle import assert_undisturbed
from tests.telemetry import telemetry

PAIRS = telemetry(streams=3, steps=400)


def failures(app, **settings):
    result = app.vffm("check", "--json", **settings)
    report = json.loads(result.stdout)
    assert result.returncode == (0 if report["ok"] else 1)
    return {each["name"]: each["detail"] for each in report["findings"] if not each["ok"]}


def test_check_passes_a_good_setup_and_changes_nothing(application):
    app = application()
    app.send(PAIRS)
    result = app.vffm("check")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "pump-2" in result.stdout
    assert [name for name in app.admin.list_topics().topics if app.id in name] == [
        app.topic("samples")
    ]
    assert app.id not in {
        group.group_id for group in app.admin.list_consumer_groups().result().valid
    }


def test_check_finds_a_wrong_topic_wrong_topic_settings_and_input_it_cannot_read(application):
    app = application()
    assert "does not exist" in failures(app, topics__samples="no-such-topic")["input topic"]
    topics.create(app.admin, {app.topic("state"): {}}, app.partitions)
    metric = {"name": "cpu", "tags": {"host": "a"}, "fields": {"idle": 97.0}, "timestamp": 1.7e9}
    app.send([(None, metric)] * 10)
    found = failures(app)
    assert found.keys() == {"own topics", "recent input"}
    assert "cleanup.policy" in found["own topics"]


def test_check_finds_a_transaction_timeout_that_the_broker_does_not_allow(application):
    found = failures(application(), kafka__transaction_timeout_ms=16 * 60_000)
    assert "transaction.max.timeout.ms" in found["transactions"]


def test_a_missing_broker_or_topic_is_one_line(application):
    app = application()
    with socket.socket() as nobody_listens:
        nobody_listens.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{nobody_listens.getsockname()[1]}"
        unconnected = app.start(kafka__bootstrap_servers=address)
        assert "VFFM_TOPICS__SAMPLES" in app.start(topics__samples="no-such-topic").refusal()
        assert address in failures(app, kafka__bootstrap_servers=address)["broker"]
        assert address in unconnected.refusal()
    assert [len(worker.output.splitlines()) for worker in app.workers] == [1, 1]


def test_tls_and_scram_work_and_the_password_is_never_shown(secure_application, secure_broker):
    app, password = secure_application, secure_broker.password
    secure = {
        "kafka__bootstrap_servers": secure_broker.secure_address,
        "kafka__security_protocol": "SASL_SSL",
        "kafka__ssl_ca_location": secure_broker.ca_file,
        "kafka__sasl_mechanism": secure_broker.mechanism,
        "kafka__sasl_username": secure_broker.username,
        "kafka__sasl_password": password,
    }
    app.send(PAIRS)
    worker = app.start(**secure, log__level="debug", kafka__debug="security,conf")
    assert_undisturbed(app, PAIRS)
    assert "pump-2" in app.state("list", **secure)
    worker.stop()
    assert password not in worker.output

    wrong = failures(app, **secure | {"kafka__sasl_password": password + "x"})["broker"]
    assert "authentication" in wrong.lower()
    assert password not in wrong
    del secure["kafka__ssl_ca_location"]
    assert "certificate" in failures(app, **secure)["broker"]
