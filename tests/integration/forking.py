"""Starts vffm as a fork of a process that has it loaded, which saves over a second each time.

A fork is a process of its own, with real signals and its own clients. But forks share their seed of
hashes and where Numba's cache is, and skip the interpreter's teardown. Tests of those start afresh.
"""

import multiprocessing
import os
import runpy
import signal
import sys
from contextlib import chdir, suppress
from pathlib import Path
from subprocess import CompletedProcess, TimeoutExpired
from tempfile import NamedTemporaryFile

_ROOT = Path(__file__).parents[2]
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.integration.loaded"])


class Fork:
    """As much of `subprocess.Popen` as tests need. `arguments` begin with a Python file."""

    def __init__(self, arguments, env, cwd, *, stdout=os.devnull, stderr):
        self.args = [*map(str, arguments)]
        self._process = _CONTEXT.Process(target=_run, args=(self.args, env, cwd, stdout, stderr))
        with chdir(_ROOT):  # The first start also starts the server, which imports from there.
            self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout):
        self._process.join(timeout)
        if self.poll() is None:
            raise TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run_forked(arguments, env, cwd, timeout):
    """As `subprocess.run`, with its output captured as text."""
    with NamedTemporaryFile("r") as stdout, NamedTemporaryFile("r") as stderr:
        fork = Fork(arguments, env, cwd, stdout=stdout.name, stderr=stderr.name)
        try:
            return CompletedProcess(fork.args, fork.wait(timeout), stdout.read(), stderr.read())
        finally:
            fork.kill()


def _run(arguments, env, cwd, *outputs):
    for descriptor, path in enumerate(outputs, 1):
        with Path(path).open("w") as file:
            os.dup2(file.fileno(), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = arguments
    runpy.run_path(arguments[0], run_name="__main__")
