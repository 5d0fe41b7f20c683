"""The real Kafka that integration tests share, and the interpreter's settings."""

import os

import pytest
from vffm_worker.garbage import collect_seldom

from tests.broker.container import ContainerBroker
from tests.broker.errors import BrokerUnavailable
from tests.broker.external import ExternalBroker
from tests.broker.launch import throwaway_broker

pytest.register_assert_rewrite("tests.telemetry", "tests.integration.oracle")
collect_seldom()


@pytest.fixture(scope="session")
def broker():
    """Has `address`, `stop()`, `start()` and `restart()`. It creates no topic by itself.

    TEST_KAFKA_ADDRESS names a running broker to use instead of starting one.
    """
    if address := os.environ.get("TEST_KAFKA_ADDRESS"):
        yield ExternalBroker(address)
    else:
        with throwaway_broker() as started:
            yield started


@pytest.fixture(scope="session")
def secure_broker(broker):
    """Also has `secure_address`, `ca_file`, `mechanism`, `username` and `password`."""
    if isinstance(broker, ContainerBroker):
        with throwaway_broker(secure=True) as started:
            yield started
    else:
        yield broker


def pytest_collection_modifyitems(items):
    """Files that need Kafka are the longest. Started first, they leave no core idle at the end."""
    longest = {item.path for item in items if "broker" in item.fixturenames}
    items.sort(key=lambda item: item.path not in longest)


def _skip_if_unavailable():
    try:
        return (yield)
    except BrokerUnavailable as reason:
        if os.environ.get("CI", "").lower() in ("true", "1"):
            raise
        pytest.skip(str(reason))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    return (yield from _skip_if_unavailable())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    return (yield from _skip_if_unavailable())
