"""A worker and commands with nothing in Numba's cache."""

import time
from urllib.error import HTTPError

import pytest
from vffm_worker.admin import store
from vffm_worker.errors import RunError

from tests.integration.cluster import VFFM, wait_for
from tests.monitoring.observed import pump


def test_a_compiling_worker_says_so_and_can_be_stopped(application, monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "empty"))
    worker = application(partitions=1, forks=False).start()
    worker.wait_for_event("compiling")
    assert worker.get("/healthz") == "ok\n"
    with pytest.raises(HTTPError) as unready:
        worker.get("/readyz")
    with unready.value as answer:
        assert answer.read() == b"compiling the model\n"
    worker.stop()
    assert worker.events("stopped")
    assert not worker.events("compiled")


def test_a_command_says_so_only_if_it_has_to_compile(application, monkeypatch, tmp_path):
    app, file = application(partitions=1, forks=False), tmp_path / "rows.csv"
    app.process(pump(["a"], 5))
    file.write_text("target\n1\n2\n")
    assert "compiling" not in app.vffm("state", "list").stderr
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "empty"))
    for arguments in [("state", "list"), ("backtest", file, "--out", tmp_path / "out")]:
        command = app.start(*arguments, command=VFFM)
        wait_for(lambda c=command: "vffm: compiling the model" in c.output, "a word on compiling")
        command.kill()


def test_time_spent_before_a_wait_begins_is_no_reason_to_give_up(monkeypatch):
    monkeypatch.setattr(store, "PATIENCE", 0.0)
    waiting = store.Deadline("reading alerts")
    time.sleep(0.01)
    waiting()
    time.sleep(0.01)
    with pytest.raises(RunError, match="gave up reading alerts"):
        waiting()
