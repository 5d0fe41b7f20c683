import pytest
from vffm_worker.paging import sender


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(sender, "RETRY_SECONDS", 0.05)
