import json
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from confluent_kafka import Producer
from vffm_worker.kafka import topics

from tests.integration.cluster import Application, wait_for
from tests.telemetry import telemetry, undisturbed

EXAMPLE = Path(__file__).parents[2] / "examples/print_alerts.py"


def test_prints_each_committed_alert_once_across_a_restart(broker, tmp_path):
    aborted, *alerts = undisturbed(telemetry(streams=2, steps=900))[1]
    alerts[0]["summary"] += "\n\x1b[2J"
    with closing(Application(broker.address, tmp_path, partitions=1)) as application:
        topic = application.topic("alerts")
        topics.create(application.admin, {topic: {}}, 1)
    producer = Producer({"bootstrap.servers": broker.address, "transactional.id": topic})
    producer.init_transactions(60)

    def publish(batch, end):
        producer.begin_transaction()
        for alert in batch:
            producer.produce(topic, json.dumps(alert), alert["stream"])
        producer.flush(60)
        end(60)

    def printed(count):
        path = tmp_path / "printed"
        with path.open("w") as output:
            example = subprocess.Popen(
                [sys.executable, EXAMPLE, broker.address, topic], stdout=output
            )
        try:
            wait_for(lambda: path.read_text().count("\n") >= count, "the alerts")
            example.send_signal(signal.SIGINT)
            assert example.wait(60) == 0
        finally:
            example.kill()
        return path.read_text().splitlines()

    publish([aborted], producer.abort_transaction)
    publish(alerts[:-1], producer.commit_transaction)
    lines = printed(len(alerts) - 1)
    publish(alerts[-1:], producer.commit_transaction)
    lines += printed(1)

    for line, alert in zip(lines, alerts, strict=True):
        assert line.split()[2] == alert["episode"]
        assert line.endswith(repr(alert["summary"]))
    assert {"warning", "resolved"} <= {line.split()[1] for line in lines}
