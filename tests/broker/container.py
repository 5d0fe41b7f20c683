"""Kafka in a Docker container, through testcontainers."""

from contextlib import closing

import docker
from testcontainers.community.kafka import KafkaContainer

from tests.broker.errors import BrokerFailed
from tests.broker.network import HOST, START_SECONDS, wait_until_serving
from tests.broker.settings import broker_settings


def docker_is_running():
    try:
        with closing(docker.from_env(timeout=5)) as client:
            return client.ping()
    except (docker.errors.DockerException, OSError):
        return False


class _LoopbackKafka(KafkaContainer):
    """Published and advertised on one loopback port; Docker's own pick changes at each start."""

    def __init__(self, host_port):
        super().__init__()
        self._host_port = host_port
        # with_bind_ports cannot name an interface; Docker's client takes this pair.
        self.ports[str(self.port)] = (HOST, host_port)

    def get_container_host_ip(self):
        return HOST

    def get_exposed_port(self, port):
        return self._host_port


class ContainerBroker:
    def __init__(self, port, stock_timing, heap):
        self.address = f"{HOST}:{port}"
        self._kafka = _LoopbackKafka(port).with_kraft().with_env("KAFKA_HEAP_OPTS", f"-Xmx{heap}")
        for name, value in broker_settings(stock_timing).items():
            self._kafka.with_env("KAFKA_" + name.upper().replace(".", "_"), str(value))

    def create(self):
        self._kafka.start(timeout=START_SECONDS)
        self.start()

    def start(self):
        container = self._kafka.get_wrapped_container()
        if not self.is_running():
            container.start()
        if not wait_until_serving(self.address, self.is_running):
            log = container.logs(tail=40).decode(errors="replace")
            raise BrokerFailed(f"Kafka did not start. The log ends:\n{log}")

    def stop(self):
        # The container's first process is a shell that passes no signal on, so do not wait.
        self._kafka.get_wrapped_container().stop(timeout=0)

    def restart(self):
        self.stop()
        self.start()

    def is_running(self):
        container = self._kafka.get_wrapped_container()
        container.reload()
        return container.status == "running"

    def destroy(self):
        self._kafka.stop()
