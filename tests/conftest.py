"""The real Kafka that integration tests share, and the interpreter's settings."""

import gc
import os
import signal
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace

import pytest
from vffm_worker.garbage import collect_seldom

from tests.broker.errors import BrokerUnavailable
from tests.broker.launch import throwaway_broker

pytest.register_assert_rewrite("tests.telemetry", "tests.integration.oracle")
collect_seldom()
# A shell starts its background jobs with Ctrl-C ignored, which the tests' children would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

_running = ExitStack()
_finished_on_kafka = set()


@contextmanager
def _new_broker(**options):
    with throwaway_broker(**options) as started:
        yield started
        gc.collect()  # Clients that outlived their broker would fill the output.


def _shared_address():
    """Processes that start later find it in their environment."""
    if not os.environ.get("TEST_KAFKA_ADDRESS"):
        os.environ["TEST_KAFKA_ADDRESS"] = _running.enter_context(_new_broker(heap="1g")).address
    return os.environ["TEST_KAFKA_ADDRESS"]


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    with suppress(Exception):  # The tests that need it try again, and show the error.
        _shared_address()


@pytest.fixture(scope="session")
def broker():
    """Has an `address`, and serves every test process. It creates no topic by itself.

    TEST_KAFKA_ADDRESS names a running broker to use instead of starting one.
    """
    return SimpleNamespace(address=_shared_address())


@pytest.fixture
def own_broker():
    """Also has `stop()`, `start()` and `restart()`."""
    with _new_broker() as started:
        yield started


@pytest.fixture(scope="module")
def secure_broker():
    """Also has `secure_address`, `ca_file`, `mechanism`, `username` and `password`."""
    with _new_broker(secure=True) as started:
        yield started


def pytest_collection_modifyitems(items):
    """Long files start first, so that no core is idle at the end.

    Those that need Kafka mostly wait. Sorting by name mixes them with those that compute.
    """
    files = {item.path for item in items if "broker" in item.fixturenames}
    on_kafka = [item for item in items if item.path in files]
    for item in on_kafka:
        item.add_marker("long")
        item.user_properties.append(("tests_on_kafka", len(on_kafka)))
    items.sort(key=lambda item: (0, item.path.name) if item.get_closest_marker("long") else (1, ""))


def pytest_runtest_logreport(report):
    """An idle broker takes processor time, so it stops with the last test on Kafka."""
    if report.when == "teardown" and (count := dict(report.user_properties).get("tests_on_kafka")):
        _finished_on_kafka.add(report.nodeid)
        if len(_finished_on_kafka) == count:
            _running.close()


def pytest_sessionfinish():
    _running.close()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    try:
        return (yield)
    except BrokerUnavailable as reason:
        if os.environ.get("CI", "").lower() in ("true", "1"):
            raise
        pytest.skip(str(reason))
