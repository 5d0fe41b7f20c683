"""Runs an Alertmanager on this machine, and prints each page that it sends. Ctrl-C ends both."""

import argparse
import json
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from vffm_worker.text import printable


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        notification = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.on_notification(notification)
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def webhook(on_notification):
    """Yields the address at which Alertmanager reaches it."""
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.on_notification = on_notification
        Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def alertmanager_command(program, folder, config, port):
    """For one that listens on loopback only, and joins no cluster."""
    (folder / "alertmanager.yml").write_text(json.dumps(config))
    return [
        program,
        f"--config.file={folder / 'alertmanager.yml'}",
        f"--storage.path={folder}",
        f"--web.listen-address=127.0.0.1:{port}",
        "--cluster.listen-address=",
        "--log.level=error",
    ]


def show(notification):
    for alert in notification["alerts"]:
        state = alert["labels"].get("severity", "") if alert["status"] == "firing" else "resolved"
        print(printable(f"{state.upper():<8} {alert['annotations'].get('summary')}"), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=9093)
    port = parser.parse_args().port
    program = shutil.which("alertmanager") or shutil.which("prometheus-alertmanager")
    if not program:
        sys.exit("Alertmanager is not installed: see https://prometheus.io/download/#alertmanager")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    route = {"receiver": "you", "group_by": ["..."], "group_wait": "1s", "group_interval": "5s"}
    with TemporaryDirectory() as folder, webhook(show) as url, suppress(KeyboardInterrupt):
        config = {"route": route, "receivers": [{"name": "you", "webhook_configs": [{"url": url}]}]}
        print(f"Waiting for pages. Set VFFM_ALERTMANAGER__URLS=http://127.0.0.1:{port}", flush=True)
        sys.exit(subprocess.call(alertmanager_command(program, Path(folder), config, port)))


if __name__ == "__main__":
    main()
