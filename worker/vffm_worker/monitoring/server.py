"""The HTTP endpoints. Each client has a thread of its own, so a slow one blocks no probe."""

import gzip
import socket
import socketserver
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from threading import Semaphore, Thread
from typing import Any, Protocol

from prometheus_client.exposition import gzip_accepted

from vffm_worker.errors import UsageError
from vffm_worker.settings import HttpSettings

_CLIENT_SECONDS = 10.0
_MOST_SCRAPES = 8
"""At once, since each holds its whole answer until its client has read it."""
_METRICS = "text/plain; version=0.0.4; charset=utf-8"


class Probes(Protocol):
    def why_unhealthy(self) -> str | None: ...

    def why_unready(self) -> str | None: ...


class Observed(Protocol):
    """A worker's monitor, or the feeder."""

    @property
    def status(self) -> Probes: ...

    def scrape(self) -> bytes: ...


@contextmanager
def serve(monitor: Observed, settings: HttpSettings) -> Iterator[int]:
    """Answer /metrics, /healthz and /readyz, and yield the port. Raises UsageError."""
    try:
        server = _Server(monitor, settings.host, settings.port)
    except (OSError, TypeError) as error:
        raise UsageError(
            f"cannot serve metrics on {settings.host!r}, port {settings.port}: "
            f"{getattr(error, 'strerror', error)}; change VFFM_HTTP__HOST or VFFM_HTTP__PORT"
        ) from None
    with server:
        Thread(target=server.serve_forever, args=(0.25,), name="http", daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, monitor: Observed, host: str, port: int) -> None:
        self.monitor, self.scrapes = monitor, Semaphore(_MOST_SCRAPES)
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client that hangs up is no fault of ours."""
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = _CLIENT_SECONDS

    def do_GET(self) -> None:
        monitor = self.server.monitor
        match self.path.partition("?")[0]:
            case "/metrics":
                with self.server.scrapes:
                    self._answer(HTTPStatus.OK, monitor.scrape(), _METRICS)
            case "/healthz":
                self._probe(monitor.status.why_unhealthy())
            case "/readyz":
                self._probe(monitor.status.why_unready())
            case _:
                self._answer(HTTPStatus.NOT_FOUND, b"try /metrics, /healthz or /readyz\n")

    def do_HEAD(self) -> None:
        self.do_GET()

    def log_message(self, format: str, *args: Any) -> None:
        """Probes and scrapes would drown the worker's own log."""

    def _probe(self, problem: str | None) -> None:
        status = HTTPStatus.SERVICE_UNAVAILABLE if problem else HTTPStatus.OK
        self._answer(status, f"{problem or 'ok'}\n".encode())

    def _answer(self, status: HTTPStatus, body: bytes, kind: str = "text/plain") -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        if gzip_accepted(self.headers.get("Accept-Encoding", "")):
            body = gzip.compress(body, compresslevel=1)
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)
