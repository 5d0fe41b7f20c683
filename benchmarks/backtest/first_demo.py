"""How soon the first `vffm demo` shows something: python -m benchmarks.backtest.first_demo"""

import os
import pty
import subprocess
import sys
import tempfile
import termios
from time import monotonic

import psutil

MILESTONES = {
    "A pump's readings": "power (kW)",
    **{f"Compiled {share}%": f" {share}% done" for share in (10, 50, 80)},
    "The worker's first predictions": "healthy",
}


def main() -> None:
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (30, 100))
    with tempfile.TemporaryDirectory() as folder:
        nothing_cached = {"NUMBA_CACHE_DIR": folder, "TERM": "xterm", "PYTHONUTF8": "1"}
        began, shown = monotonic(), b""
        with psutil.Popen(
            [sys.executable, "-m", "vffm_worker", "demo"],
            cwd=folder,
            env=os.environ | nothing_cached,
            stdin=subprocess.DEVNULL,
            stdout=theirs,
        ) as demo:
            os.close(theirs)
            print("| it shows | after | CPU time |\n|---|--:|--:|")
            for milestone, text in MILESTONES.items():
                while text.encode() not in shown:
                    shown = shown[-100:] + os.read(ours, 1 << 16)
                cpu = sum(demo.cpu_times()[:2])
                print(f"| {milestone} | {monotonic() - began:.1f} s | {cpu:.1f} s |", flush=True)
            demo.kill()


if __name__ == "__main__":
    main()
