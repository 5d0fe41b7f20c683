"""Apache Kafka as a child process, on loopback, with its data in a temporary folder."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.broker.errors import BrokerFailed
from tests.broker.jars import kafka_jars
from tests.broker.network import HOST, free_ports, require_free, wait_until_serving
from tests.broker.settings import broker_settings

_CLUSTER_ID = "dmZmbS10ZXN0LWJyb2tlcg"
_QUICK_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]
_STOP_SECONDS = 30

# Becomes the JVM, leaving behind a watcher of standard input. That pipe closes however our own
# process ends, even by SIGKILL; the watcher then kills the JVM and removes the folder ($0).
_TIED_TO_PARENT = 'exec 3<&0; (read -r _ <&3; kill -9 $$; rm -rf "$0") & exec "$@"'


def missing_tools():
    return [tool for tool in ("java", "mvn", "openssl") if not shutil.which(tool)]


class LocalBroker:
    """Plain text on `address`; TLS with SASL/SCRAM on `secure_address`."""

    username = "vffm"
    mechanism = "SCRAM-SHA-512"

    def __init__(self, port, stock_timing, heap):
        self._java = [
            "java",
            f"-Xmx{heap}",
            *([] if stock_timing else _QUICK_JVM),
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            *("-cp", str(kafka_jars() / "*")),
        ]
        self._stock_timing = stock_timing
        spare = (other for other in free_ports() if other != port)
        self._ports = {"PLAINTEXT": port, "SASL_SSL": next(spare), "CONTROLLER": next(spare)}
        self._folder = Path(tempfile.mkdtemp(prefix="vffm-kafka-"))
        self._properties = self._folder / "server.properties"
        self._process = None
        self.address = f"{HOST}:{port}"
        self.secure_address = f"{HOST}:{self._ports['SASL_SSL']}"
        self.ca_file = self._folder / "ca.pem"
        self.log_file = self._folder / "broker.log"
        self.password = secrets.token_hex(12)

    def create(self):
        """Makes the certificate, settings and storage, then starts."""
        settings = broker_settings(self._stock_timing) | self._node() | self._security()
        self._properties.write_text("".join(f"{k}={v}\n" for k, v in settings.items()))
        self._run(
            *self._java,
            *("kafka.tools.StorageTool", "format", "-t", _CLUSTER_ID, "-c", self._properties),
            *("--add-scram", f"{self.mechanism}=[name={self.username},password={self.password}]"),
        )
        self.start()

    def start(self):
        """Returns once the broker answers. Does nothing if it is running."""
        if self._process:
            return
        for port in self._ports.values():
            require_free(port)
        kafka = [*self._java, "kafka.Kafka", self._properties]
        with self.log_file.open("ab") as log:
            self._process = subprocess.Popen(
                ["sh", "-c", _TIED_TO_PARENT, self._folder, *kafka],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        if not wait_until_serving(self.address, self.is_running):
            self._kill()
            raise self._failure("Kafka did not start")

    def stop(self):
        """A clean shutdown that keeps the data."""
        if self._process:
            self._process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_STOP_SECONDS)
            self._kill()

    def restart(self):
        self.stop()
        self.start()

    def is_running(self):
        return self._process is not None and self._process.poll() is None

    def destroy(self):
        if self._process:
            self._kill()
        shutil.rmtree(self._folder)

    def _kill(self):
        # The whole group: the watcher must be gone before its pipe closes.
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
        self._process = None

    def _node(self):
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{HOST}:{self._ports['CONTROLLER']}",
            "controller.listener.names": "CONTROLLER",
            "listeners": ",".join(f"{name}://{HOST}:{port}" for name, port in self._ports.items()),
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT"
            ),
            "log.dirs": self._folder / "data",
        }

    def _security(self):
        """Makes a self-signed certificate, which is thus its own authority."""
        key, keystore = self._folder / "key.pem", self._folder / "keystore.pem"
        self._run(
            *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "365"),
            *("-subj", "/CN=localhost", "-addext", f"subjectAltName=IP:{HOST},DNS:localhost"),
            *("-keyout", key, "-out", self.ca_file),
        )
        keystore.write_text(key.read_text() + self.ca_file.read_text())
        return {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": keystore,
            "sasl.enabled.mechanisms": self.mechanism,
            f"listener.name.sasl_ssl.{self.mechanism.lower()}.sasl.jaas.config": (
                "org.apache.kafka.common.security.scram.ScramLoginModule required;"
            ),
        }

    def _run(self, *command):
        with self.log_file.open("ab") as log:
            if subprocess.run(command, stdout=log, stderr=log).returncode:
                raise self._failure(f"{command[0]} failed")

    def _failure(self, what):
        log = self.log_file.read_text(errors="replace")[-3000:]
        return BrokerFailed(f"{what} (Kafka needs Java 17 or later). The log ends:\n{log}")
