"""A command waits for the processes that help it to compile, so that no part is compiled twice."""

import subprocess

import numba
import pytest
from numba.core.errors import TypingError
from vffm_model.learner.entry import step_batch
from vffm_worker.cli import compiling


@pytest.fixture
def helpers(monkeypatch):
    """Each takes a second."""
    started = []

    def start(_, **options):
        started.append(subprocess.Popen(["sleep", "1"], **options))
        return started[-1]

    monkeypatch.setattr(compiling, "Popen", start)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    return started


def of_the_learner(function):
    function.__name__ = step_batch.__name__
    return numba.njit(function)


def test_the_helpers_have_finished_once_the_learner_is_compiled(helpers):
    with compiling.compiling_announced():
        numba.njit(lambda: 1)()
        assert [each.returncode for each in helpers] == [None, None]
        of_the_learner(lambda: 1)()
        assert [each.returncode for each in helpers] == [0, 0]


def test_a_failure_does_not_wait_for_them(helpers):
    with compiling.compiling_announced():
        with pytest.raises(TypingError):
            of_the_learner(lambda: object())()
        assert [each.returncode for each in helpers] == [None, None]
