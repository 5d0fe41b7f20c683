"""A local broker that is also reached the long way round, through a proxy that delays each byte."""

import asyncio
import multiprocessing
from contextlib import contextmanager

from tests.broker.local import LocalBroker
from tests.broker.network import HOST, free_ports


class DistantBroker(LocalBroker):
    """Clients that start at `far_address` are told to go on using it."""

    def __init__(self, stock_timing, heap):
        super().__init__(next(free_ports()), stock_timing, heap)
        spare = (port for port in free_ports() if port not in self._ports.values())
        self.proxy_port, self.far_port = next(spare), next(spare)
        self._ports = self._ports | {"FAR": self.far_port}
        del self._ports["SASL_SSL"]
        self.far_address = f"{HOST}:{self.proxy_port}"

    def _node(self):
        return super()._node() | {
            "advertised.listeners": f"PLAINTEXT://{self.address},FAR://{self.far_address}",
            "listener.security.protocol.map": ",".join(f"{name}:PLAINTEXT" for name in self._ports),
        }

    def _security(self):
        return {}


@contextmanager
def distant_broker(round_trip, *, stock_timing=True, heap="1g"):
    """Yields a running broker, `round_trip` seconds away, and removes it afterwards."""
    broker = DistantBroker(stock_timing, heap)
    route = broker.proxy_port, broker.far_port, round_trip / 2
    proxy = multiprocessing.get_context("spawn").Process(target=_proxy, args=route, daemon=True)
    proxy.start()
    try:
        broker.create()
        yield broker
    finally:
        proxy.kill()
        proxy.join()
        broker.destroy()


class _End(asyncio.Protocol):
    """One end of a connection. What it receives, the other sends after the delay."""

    def __init__(self, delay, other=None):
        self.delay, self.other = delay, other

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        asyncio.get_running_loop().call_later(self.delay, self.other.send, data)

    def connection_lost(self, _):
        if self.other:
            asyncio.get_running_loop().call_later(self.delay, self.other.transport.close)

    def send(self, data):
        if not self.transport.is_closing():
            self.transport.write(data)


def _proxy(port, to_port, delay):
    class Client(_End):
        def connection_made(self, transport):
            super().connection_made(transport)
            transport.pause_reading()
            self.joining = asyncio.create_task(self.join())

        async def join(self):
            connect = asyncio.get_running_loop().create_connection
            try:
                _, self.other = await connect(lambda: _End(delay, self), HOST, to_port)
            except OSError:
                self.transport.close()
            else:
                self.transport.resume_reading()

    async def serve():
        server = await asyncio.get_running_loop().create_server(lambda: Client(delay), HOST, port)
        await server.serve_forever()

    asyncio.run(serve())
