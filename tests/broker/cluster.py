"""Three local brokers that form one cluster, in which any one may fail."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from tests.broker.local import LocalBroker
from tests.broker.network import HOST, free_ports

_REPLICATED = {
    "offsets.topic.replication.factor": 3,
    "transaction.state.log.replication.factor": 3,
    "transaction.state.log.min.isr": 2,
    # A broker that has failed is noticed within seconds.
    "broker.heartbeat.interval.ms": 700,
    "broker.session.timeout.ms": 4000,
    "replica.lag.time.max.ms": 4000,
    "leader.imbalance.check.interval.seconds": 15,
    "num.io.threads": 3,
    "num.network.threads": 2,
}


class Node(LocalBroker):
    def __init__(self, number, ports, heap):
        """`ports` has each node's port for clients and its port for the controllers."""
        super().__init__(ports[number][0], stock_timing=False, heap=heap)
        self._number, self._peers = number, ports
        self._ports = {"PLAINTEXT": ports[number][0], "CONTROLLER": ports[number][1]}

    def signal(self, number):
        self._process.send_signal(number)

    def crash(self):
        self._kill()

    def _node(self):
        voters = ",".join(f"{n}@{HOST}:{port}" for n, (_, port) in enumerate(self._peers))
        return (
            super()._node()
            | _REPLICATED
            | {"node.id": self._number, "controller.quorum.voters": voters}
        )

    def _security(self):
        return {}


@contextmanager
def throwaway_cluster(heap="320m"):
    """Yields three running nodes, and removes them and their data afterwards."""
    spare = free_ports()
    ports = [(next(spare), next(spare)) for _ in range(3)]
    with ExitStack() as stack:
        nodes = [Node(number, ports, heap) for number in range(3)]
        for node in nodes:
            stack.callback(node.destroy)
        # No node answers before a majority is running.
        with ThreadPoolExecutor(3) as threads:
            list(threads.map(Node.create, nodes))
        yield nodes
