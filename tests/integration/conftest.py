from contextlib import ExitStack, closing

import pytest

from tests.integration.cluster import Application


@pytest.fixture
def application(broker, tmp_path):
    """Makes applications, with the arguments of `Application`, and kills their workers after."""
    with ExitStack() as stack:
        yield lambda forks=True, broker=broker, **options: stack.enter_context(
            closing(Application(broker.address, tmp_path, forks=forks, **options))
        )


@pytest.fixture
def secure_application(secure_broker, tmp_path):
    """On the broker that also has a TLS listener; the test itself uses the plain one."""
    with closing(Application(secure_broker.address, tmp_path)) as app:
        yield app
