from contextlib import closing
from pathlib import Path

import pytest

from tests.backtest import scenes
from tests.backtest.browser import CHROMIUM, Browser
from tests.backtest.running import backtest
from tests.tools import require

PROBES = Path(__file__).with_name("probes.js").read_text()


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    program = require(CHROMIUM, "Debian's chromium")
    with closing(Browser(program, tmp_path_factory.mktemp("profile"))) as opened:
        yield opened


@pytest.fixture
def show(browser):
    """Opens a backtest's report. No test may leave an error, or load anything else."""

    def show(results, fragment=""):
        browser.open(results.folder / "report.html", fragment)
        browser.evaluate(PROBES)
        return results

    browser.problems.clear()
    browser.resize()
    browser.prefer("light")
    yield show
    assert browser.problems == []
    [loaded] = (url for url in browser.requests if not url.startswith("data:"))
    assert loaded.endswith("/report.html")


@pytest.fixture(scope="session")
def disks(tmp_path_factory):
    return backtest(scenes.disks(), tmp_path_factory.mktemp("disks"), **scenes.DISK_SETTINGS)


@pytest.fixture(scope="session")
def pumps(tmp_path_factory):
    return backtest(scenes.pumps(), tmp_path_factory.mktemp("pumps"))


@pytest.fixture(scope="session")
def machine(tmp_path_factory):
    return backtest(scenes.machine(), tmp_path_factory.mktemp("machine"), **scenes.MACHINE_SETTINGS)


@pytest.fixture(scope="session")
def hosts(tmp_path_factory):
    return backtest(scenes.hosts(), tmp_path_factory.mktemp("hosts"), **scenes.HOST_SETTINGS)


@pytest.fixture(scope="session")
def replicas(tmp_path_factory):
    samples = scenes.replicas("<img src=x onerror=alert(1)>")
    return backtest(samples, tmp_path_factory.mktemp("replicas"), **scenes.PEER_SETTINGS)
