"""Pages reach a real Alertmanager, whatever happens to it meanwhile."""

import json
import logging
import os
import select
import socket
import subprocess
import sys
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest
import trustme
from msgspec.structs import replace
from vffm_worker.errors import UsageError
from vffm_worker.formats.records import Alert
from vffm_worker.monitoring import Monitor
from vffm_worker.monitoring.pages import Page
from vffm_worker.paging import deliver, sender
from vffm_worker.paging.client import Client, DeliveryError
from vffm_worker.paging.first_steps import OF_ANY, OF_KIND
from vffm_worker.settings import MetricsSettings, Settings
from vffm_worker.settings.monitoring import AlertmanagerSettings

from deploy.alertmanager import try_pages
from tests.integration.cluster import PATIENCE, wait_for
from tests.monitoring.observed import AWKWARD_LABELS, AWKWARD_NAMES, parse
from tests.paging.alertmanager import free_port, running
from tests.tools import require

PASSWORD = "p@ss/wörd"
PASSWORD_HASH = "$2b$04$abcdefghijklmnopqrstuugiIvxNfurrttS8dNu0oZnXtuxbYXg5y"
ALERT = Alert(
    id="0-7-change-critical",
    episode="0-7-change",
    kind="change",
    state="firing",
    severity="critical",
    stream="pump/flow",
    asset="pump",
    labels={"team": "red", "target": "flow"},
    incident="0-7",
    timestamp="2026-03-02T09:00:10Z",
    partition=0,
    offset=7,
    started_at="2026-03-02T09:00:00Z",
    target=500.25,
    normal=100.0,
    summary="pump/flow reads 500.",
)


def page(stream):
    return Page.of(replace(ALERT, stream=stream))


def streams(alerts):
    return {alert["labels"]["stream"] for alert in alerts}


@contextmanager
def delivering(*urls, **settings):
    monitor = Monitor(MetricsSettings())
    with deliver(monitor, Settings(alertmanager={"urls": list(urls), **settings})):
        yield monitor.pages.pager, lambda: parse(monitor.scrape().decode())


@pytest.fixture
def alertmanager(tmp_path):
    with running(tmp_path) as started:
        yield started


def test_a_page_is_routed_by_its_labels_says_what_is_wrong_and_resolves(alertmanager):
    with delivering(alertmanager.url, runbook_url="https://wiki.example.com/vffm") as (pager, _):
        pager.fire(0, Page.of(ALERT))
        [alert] = wait_for(lambda: alertmanager.notified("firing"), "the page")
        ended = replace(ALERT, state="resolved", resolution="recovered", summary="It is back.")
        pager.resolve(0, Page.of(ALERT), ended)
    [resolved] = wait_for(lambda: alertmanager.notified("resolved"), "its end")

    assert alert["receiver"] == "red"
    assert alert["labels"] == resolved["labels"]
    assert alert["labels"] == {
        "alertname": "VffmCriticalEpisode",
        "stream": "pump/flow",
        "asset": "pump",
        "kind": "change",
        "severity": "critical",
        "team": "red",
        "target": "flow",
        "vffm_application": "vffm",
    }
    assert alert["annotations"] == {
        "summary": "pump/flow reads 500.",
        "reading": "500.25",
        "normal": "100",
        "incident": "0-7",
        "episode": "0-7-change",
        "started_at": "2026-03-02T09:00:00Z",
        "description": f"{OF_KIND['change']} {OF_ANY}",
        "runbook": "https://wiki.example.com/vffm#change",
    }
    assert resolved["annotations"]["resolution"] == "recovered"
    assert "description" not in resolved["annotations"]


def test_a_storm_reaches_every_address_though_one_hangs_and_one_is_dead(alertmanager, tmp_path):
    pumps = [f"pump-{i}" for i in range(2000)]
    names = pumps + AWKWARD_NAMES
    with (
        running(tmp_path / "second") as second,
        socket.create_server(("127.0.0.1", 0)) as hangs,
        socket.socket() as dead,
    ):
        dead.bind(("127.0.0.1", 0))
        broken = [f"http://127.0.0.1:{each.getsockname()[1]}" for each in (hangs, dead)]
        with delivering(*broken, alertmanager.url, f"{second.url}/api/v2/alerts") as made:
            pager, scrape = made
            for name in names:
                pager.fire(0, page(name))
            for each in (alertmanager, second):
                sent = "vffm_alertmanager_sent_total", each.url
                wait_for(lambda sent=sent: scrape()[sent] >= len(names), "the storm")
                assert streams(each.firing()) == {*pumps, *AWKWARD_LABELS}
            series = scrape()
            hangs.close()
    assert [series["vffm_alertmanager_up", url] for url in (*broken, second.url)] == [0, 0, 1]
    assert series["vffm_alertmanager_failures_total", broken[1]] > 0


def test_after_an_outage_it_hears_of_what_is_open_and_not_of_what_came_and_went(alertmanager):
    with delivering(alertmanager.url) as (pager, scrape):
        pager.fire(0, page("before"))
        wait_for(alertmanager.firing, "the first page")
        alertmanager.kill()
        pager.fire(0, page("during"))
        pager.fire(0, page("over"))
        pager.resolve(0, page("over"), "It is over.")
        wait_for(lambda: not scrape()["vffm_alertmanager_up", alertmanager.url], "the failure")
        alertmanager.start()
        wait_for(lambda: streams(alertmanager.firing()) == {"before", "during"}, "the pages")


def test_a_restart_that_no_request_noticed_is_mended_by_the_repeat(alertmanager, monkeypatch):
    monkeypatch.setattr(sender, "REPEAT_SECONDS", 1.0)
    with delivering(alertmanager.url) as (pager, _):
        pager.fire(0, page("a"))
        [first] = wait_for(alertmanager.firing, "the page")
        wait_for(lambda: alertmanager.firing()[0]["endsAt"] > first["endsAt"], "a longer lease")
        alertmanager.kill()
        alertmanager.start()
        assert wait_for(alertmanager.firing, "the repeat")[0]["startsAt"] == first["startsAt"]


def test_the_script_for_trying_pages_prints_one():
    folder = Path(require("prometheus-alertmanager", "Debian's prometheus-alertmanager")).parent
    command = [sys.executable, try_pages.__file__, "--port", str(free_port())]
    environment = os.environ | {"PATH": str(folder)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as script:
        try:
            with delivering(script.stdout.readline().strip().partition("=")[2]) as (pager, _):
                pager.fire(0, Page.of(ALERT))
                assert select.select([script.stdout], [], [], PATIENCE)[0]
                assert script.stdout.readline() == "CRITICAL pump/flow reads 500.\n"
        finally:
            script.terminate()
    assert script.returncode == 0


def test_tls_with_a_client_certificate_and_a_password(tmp_path):
    authority = trustme.CA()
    files = {name: tmp_path / f"{name}.pem" for name in ("ca", "server", "client")}
    authority.cert_pem.write_to_path(files["ca"])
    for name in ("server", "client"):
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(files[name])
    tls = {
        "cert_file": str(files["server"]),
        "key_file": str(files["server"]),
        "client_ca_file": str(files["ca"]),
        "client_auth_type": "RequireAndVerifyClientCert",
    }
    web = {"tls_server_config": tls, "basic_auth_users": {"vffm": PASSWORD_HASH}}
    (tmp_path / "web.yml").write_text(json.dumps(web))
    right = {"ca_file": files["ca"], "cert_file": files["client"]}
    right |= {"username": "vffm", "password": PASSWORD}

    with running(tmp_path, f"--web.config.file={tmp_path / 'web.yml'}") as alertmanager:

        def post(host="127.0.0.1", **changes):
            url = f"https://{host}:{alertmanager.port}"
            Client(url, AlertmanagerSettings(**right | changes)).post(b"[]")

        post()
        post("vffm:p%40ss%2Fw%C3%B6rd@127.0.0.1", username=None, password=None)
        with pytest.raises(DeliveryError, match=r"401: check alertmanager\.username"):
            post(password="wrong")
        with pytest.raises(DeliveryError, match="certificate verify failed"):
            post(ca_file=None)
        with pytest.raises(DeliveryError, match="certificate is not valid for 'localhost'"):
            post("localhost")
        with pytest.raises(DeliveryError):
            post(cert_file=None)


@contextmanager
def proxy(status):
    """Yields its address, and each request's path and credentials. Its answers repeat those."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            seen.append((self.path, self.headers["Authorization"]))
            self.send_response(status, self.headers["Authorization"])
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}", seen
        finally:
            server.shutdown()


def test_a_token_file_is_read_for_each_request(tmp_path):
    (token := tmp_path / "token").write_text("first\n")
    with proxy(200) as (address, seen):
        client = Client(f"http://{address}/prefix/", AlertmanagerSettings(token_file=token))
        client.post(b"[]")
        token.write_text("second")
        client.post(b"[]")
    assert seen == [("/prefix/api/v2/alerts", f"Bearer {each}") for each in ("first", "second")]


@pytest.mark.parametrize("status", [307, 401, 500])
@pytest.mark.parametrize(("user", "token"), [("me:hunter2@", None), ("", "hunter2")])
def test_secrets_reach_no_log_or_metric_and_follow_no_redirect(status, user, token, caplog):
    logger = logging.getLogger("vffm")
    logger.addHandler(caplog.handler)
    caplog.set_level(logging.WARNING, "vffm")  # A command in an earlier test may have raised it.
    with proxy(status) as (address, seen), delivering(f"http://{user}{address}", token=token) as d:
        wait_for(lambda: len(seen) > 1, "a second try")
        shown = f"{d[1]()} {[vars(record) for record in caplog.records]}"
    logger.removeHandler(caplog.handler)
    assert f"HTTP {status}" in shown
    assert "hunter2" not in shown
    assert seen[0][1] not in shown
    assert {path for path, _ in seen} == {"/api/v2/alerts"}


@pytest.mark.parametrize("name", ["ca_file", "cert_file", "token_file"])
@pytest.mark.parametrize("content", [None, "not\nwhat is needed"])
def test_a_bad_file_stops_the_worker_at_its_start(name, content, tmp_path):
    if content:
        (tmp_path / "file").write_text(content)
    with pytest.raises(UsageError, match=name.removesuffix("_file")):
        Client("https://127.0.0.1:1", AlertmanagerSettings(**{name: tmp_path / "file"}))
