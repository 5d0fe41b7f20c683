"""Compiles the model on several cores, says so, and lets a worker be stopped meanwhile.

`python -m vffm_worker.cli.compiling` fills the cache ahead of time.
"""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from subprocess import DEVNULL, PIPE, Popen
from threading import Thread
from time import monotonic

from numba.core import event
from vffm_model import Bank, Parameters, compiling

from vffm_worker.garbage import collect_seldom
from vffm_worker.monitoring.logs import log

_QUIET_SECONDS = 3.0
"""Loading the model from the cache takes less."""
_REMINDER_SECONDS = 15.0
_MESSAGE = "compiling the model, which takes about a minute, once"
_LEARNER = "step_batch"


class _Helpers(event.Listener):
    """Once Numba starts to compile, has other processes take the later parts."""

    def __init__(self, *, says_so: bool) -> None:
        self._says_so = says_so
        self._processes: list[Popen[bytes]] | None = None

    def on_start(self, _: event.Event) -> None:
        if self._processes is None:
            if self._says_so:
                print(f"vffm: {_MESSAGE}", file=sys.stderr)
            is_worth_it = (os.cpu_count() or 1) > 1 and compiling.is_cached()
            self._processes = [_compiler_of(part) for part in compiling.PARTS if is_worth_it]

    def on_end(self, ended: event.Event) -> None:
        """What comes after the learner should be found in the cache."""
        function = ended.data["dispatcher"]
        succeeded = bool(function.signatures)  # Numba's `is_failed` says the opposite of its name.
        if succeeded and function.py_func.__name__ == _LEARNER:
            for each in self._processes or ():
                each.wait()

    def close(self) -> None:
        for each in self._processes or ():
            each.kill()
            each.communicate()


def _compiler_of(part: str) -> Popen[bytes]:
    """If it fails, this process compiles the part itself, and shows the error."""
    command = sys.executable, "-P", "-m", "vffm_worker.cli.compiling", part
    return Popen(command, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL)


def _compile_for_parent(part: str) -> None:
    """Its input ends when the parent does, even if that is killed."""

    def end_with_parent() -> None:
        os.read(0, 1)
        os._exit(1)

    Thread(target=end_with_parent, daemon=True).start()
    compiling.PARTS[part]()


@contextmanager
def compiling_announced(*, says_so: bool = True) -> Iterator[None]:
    """For a command, which compiles only if it turns out to need the model."""
    helpers = _Helpers(says_so=says_so)
    with closing(helpers), event.install_listener("numba:compile", helpers):
        yield


def compile_unless(is_stopping: Callable[[], bool]) -> bool:
    """False if it gave up waiting. The compiler then runs on, so end the process with `os._exit`.

    It runs on a thread, since it would keep a signal waiting, and can swallow an exception.
    """
    began, remind_at = monotonic(), _QUIET_SECONDS
    thread = ThreadPoolExecutor(1, "compile")
    with compiling_announced(says_so=False):
        compiled = thread.submit(compiling.compile_kernel)
        thread.shutdown(wait=False)
        while not wait([compiled], 0.1).done:
            if is_stopping():
                return False
            if (seconds := monotonic() - began) > remind_at:
                remind_at += _REMINDER_SECONDS
                log(logging.INFO, "compiling", _MESSAGE, seconds=round(seconds))
    compiled.result()
    if remind_at > _QUIET_SECONDS:
        log(logging.INFO, "compiled", "the model is ready", seconds=round(monotonic() - began))
    return True


def fill_cache() -> None:
    """Also with what only commands and the library use, for which a worker does not wait."""
    with compiling_announced():
        compiling.compile_kernel()
        bank = Bank(Parameters())
        bank.forecast(slot := bank.add(0), [1.0])
        bank.expect([slot], [[]], [0.0])


if __name__ == "__main__":
    collect_seldom()
    if sys.argv[1:]:
        _compile_for_parent(sys.argv[1])
    else:
        fill_cache()
