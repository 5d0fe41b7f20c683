"""The real Kafka that integration tests share, and the interpreter's settings."""

import gc
import os
import signal
from contextlib import ExitStack
from functools import cache

import pytest
from vffm_worker.garbage import collect_seldom

from tests.broker.container import ContainerBroker
from tests.broker.errors import BrokerUnavailable
from tests.broker.external import ExternalBroker
from tests.broker.launch import throwaway_broker

pytest.register_assert_rewrite("tests.telemetry", "tests.integration.oracle")
collect_seldom()
# A shell starts its background jobs with Ctrl-C ignored, which the tests' children would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

_running = ExitStack()


@cache
def _shared_broker():
    started = _running.enter_context(throwaway_broker())
    _running.callback(_shared_broker.cache_clear)
    _running.callback(gc.collect)  # Clients that outlived their broker would fill the output.
    return started


@pytest.fixture(scope="module")
def broker():
    """Has `address`, `stop()`, `start()` and `restart()`. It creates no topic by itself.

    One serves many files. TEST_KAFKA_ADDRESS names a running broker to use instead of starting one.
    """
    address = os.environ.get("TEST_KAFKA_ADDRESS")
    return ExternalBroker(address) if address else _shared_broker()


@pytest.fixture(scope="module")
def secure_broker(broker):
    """Also has `secure_address`, `ca_file`, `mechanism`, `username` and `password`."""
    if isinstance(broker, ContainerBroker):
        with throwaway_broker(secure=True) as started:
            yield started
    else:
        yield broker


def pytest_collection_modifyitems(items):
    """Long files start first, so that no core is idle at the end.

    Those that need Kafka mostly wait. Sorting by name mixes them with those that compute.
    """
    on_kafka = {item.path for item in items if "broker" in item.fixturenames}
    for item in items:
        if item.path in on_kafka:
            item.add_marker("long")
    items.sort(key=lambda item: (0, item.path.name) if _is_long(item) else (1, ""))


def pytest_sessionfinish():
    _running.close()


def _is_long(item):
    return item.get_closest_marker("long") is not None


def _skip_if_unavailable():
    try:
        return (yield)
    except BrokerUnavailable as reason:
        if os.environ.get("CI", "").lower() in ("true", "1"):
            raise
        pytest.skip(str(reason))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    if not _is_long(item):
        _running.close()  # Kafka's tests are over, and an idle broker takes processor time.
    return (yield from _skip_if_unavailable())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    return (yield from _skip_if_unavailable())
