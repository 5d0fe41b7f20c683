import gzip
import resource
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from threading import Event, Semaphore
from types import SimpleNamespace

import pytest
from vffm_worker.errors import UsageError
from vffm_worker.formats.samples import Samples
from vffm_worker.monitoring import monitor, serve
from vffm_worker.pipeline import Outcome
from vffm_worker.settings import HttpSettings

from tests.monitoring.observed import Observed, parse, pump
from tests.telemetry import rows


@pytest.fixture
def observed():
    return Observed()


@pytest.fixture
def port(observed):
    with serve(observed.monitor, HttpSettings(port=0)) as bound:
        yield bound


def get(port, path, method="GET", **headers):
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read()


def test_health_is_the_loop_turning_and_a_slow_start_is_no_failure(observed, port):
    observed.now += 600
    assert get(port, "/healthz") == (200, b"ok\n")
    observed.monitor.beat()
    observed.now += 61
    assert get(port, "/healthz") == (503, b"the loop has not turned for 61 s\n")
    observed.monitor.beat()
    assert get(port, "/healthz?verbose", "HEAD") == (200, b"")


def test_readiness_is_membership_with_nothing_left_to_restore(observed, port):
    assert get(port, "/readyz") == (503, b"not in the consumer group\n")
    observed.monitor.joined(True)
    observed.monitor.restoring(0, 1.0)
    observed.monitor.restoring(3, 0.5)
    assert get(port, "/readyz") == (503, b"restoring partitions [0, 3]\n")
    observed.monitor.running(0, observed.partitions[0], 0)
    observed.monitor.released(3)
    assert get(port, "/readyz") == (200, b"ok\n")
    observed.monitor.joined(False)
    assert get(port, "/readyz")[0] == 503


def test_metrics_are_compressed_on_request_and_other_paths_are_not_found(port):
    _, body = get(port, "/metrics", **{"Accept-Encoding": "gzip"})
    assert parse(gzip.decompress(body).decode())["vffm_samples_total",] == 0
    assert get(port, "/")[0] == 404


def test_stuck_clients_hold_up_neither_the_loop_nor_other_clients(observed, port, capsys):
    observed.feed(pump([f"{i:01000}" for i in range(1000)], 1))
    with ExitStack() as stack:
        for request in (b"", b"GET /metr", b"GET /metrics HTTP/1.1\r\n\r\n"):
            client = stack.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            client.connect(("127.0.0.1", port))
            client.sendall(request)
        assert client.recv(12) == b"HTTP/1.0 200"

        assert not observed.monitor.lock.locked()
        assert get(port, "/healthz")[0] == get(port, "/metrics")[0] == 200
    assert get(port, "/healthz")[0] == 200
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("sent", [b"", b"GET /healthz HTTP/1.1\r\nHost: "])
def test_probes_and_scrapes_get_past_many_idle_clients(port, sent, capsys):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 4096), limits[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        for _ in range(1050):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            client.sendall(sent)

        assert get(port, "/healthz")[0] == get(port, "/metrics")[0] == 200
    assert capsys.readouterr().err == ""


def test_scrapes_that_hang_are_few_at_once_and_block_no_probe():
    began, may_end = Semaphore(0), Event()

    def scrape():
        began.release()
        may_end.wait()
        return b"whole"

    slow = SimpleNamespace(scrape=scrape, status=Observed().monitor.status)
    with serve(slow, HttpSettings(port=0)) as port, ThreadPoolExecutor(20) as threads:
        answers = [threads.submit(get, port, "/metrics") for _ in range(20)]
        try:
            assert all(began.acquire(timeout=60) for _ in range(8))
            assert get(port, "/healthz")[0] == 200
            assert not began.acquire(blocking=False)
        finally:
            may_end.set()
        assert {each.result() for each in answers} == {(200, b"whole")}


def test_a_loop_that_hangs_with_the_lock_is_still_reported(observed, port, monkeypatch):
    monkeypatch.setattr(monitor, "LOCK_SECONDS", 0.01)
    observed.monitor.beat()
    with observed.monitor.lock:
        observed.now += 90
        assert get(port, "/healthz")[0] == 503
        assert parse(get(port, "/metrics")[1].decode())["vffm_loop_age_seconds",] == 90


def test_scrapes_are_whole_while_streams_come_and_go():
    observed = Observed(max_streams=20)
    partition, step = observed.partitions[0], 0
    with ThreadPoolExecutor(2) as threads:
        scrapes = [threads.submit(observed.scrape) for _ in range(30)]
        while not all(scrape.done() for scrape in scrapes):
            samples = Samples.of(rows(pump([f"{step}-{i}" for i in range(30)], 1)))
            with observed.monitor.lock:
                for slot in partition.streams.slots().tolist():
                    partition.drop(slot, "expired", Outcome(), 0)
                partition.process(samples, outcome := Outcome())
            observed.commit(outcome)
            step += 1
    counts = {
        (s["vffm_streams", "warming"], s["vffm_exported_streams",])
        for s in (each.result() for each in scrapes)
    }
    assert counts <= {(0, 0), (30, 20)}


@pytest.mark.parametrize("chosen", [{"port"}, set()], ids=["chosen", "by default"])
def test_a_port_in_use_is_one_line_that_names_it_and_the_setting(observed, port, chosen):
    with (
        pytest.raises(UsageError, match=f"port {port}: .*in use; .*VFFM_HTTP__PORT$"),
        serve(observed.monitor, HttpSettings.model_construct(_fields_set=chosen, port=port)),
    ):
        pass


@pytest.mark.parametrize("host", ["é" * 70, "127.0.0.1\0\n"])
def test_a_bad_host_is_one_line_that_names_the_setting(observed, host):
    with (
        pytest.raises(UsageError, match=r"\Acannot serve metrics on .*VFFM_HTTP__HOST.*\Z"),
        serve(observed.monitor, HttpSettings(host=host, port=0)),
    ):
        pass
