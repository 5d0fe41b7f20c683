"""Time and memory of `vffm backtest`, and how quickly its report opens and redraws.

python -m benchmarks.backtest [CASE ...]
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.backtest.browser import CHROMIUM, Browser

CASES = {
    "short": (250_000, 1, "csv"),
    "million": (1_000_000, 1, "csv"),
    "long": (4_000_000, 1, "csv"),
    "fleet": (1_000_000, 1000, "csv"),
    "jsonl": (1_000_000, 1, "jsonl"),
    "parquet": (1_000_000, 1, "parquet"),
}
_ZOOM_AND_BACK = 'for (const id of ["zoom-in", "zoom-reset"]) document.getElementById(id).click()'


def cost(*arguments: object) -> str:
    """A child inherits its parent's peak memory, so this process has to stay small."""
    process = subprocess.Popen(
        [sys.executable, "-m", *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {megabytes:.0f} MB"


def page_cost(page: Path) -> str:
    size = f"{page.stat().st_size / 1e6:.0f} MB"
    if not (chromium := shutil.which(CHROMIUM)):
        return f"{size} | no Chromium"
    with closing(Browser(chromium, page.parent / "profile")) as browser:
        browser.call("Performance.enable", timeDomain="threadTicks")
        browser.open(page)
        opened = _busy_ms(browser)
        for _ in range(5):
            browser.evaluate(_ZOOM_AND_BACK)
        return f"{size} | {opened:.0f} ms, {(_busy_ms(browser) - opened) / 10:.0f} ms"


def _busy_ms(browser: Browser) -> float:
    """CPU time of the page's main thread."""
    metrics = browser.call("Performance.getMetrics")["metrics"]
    return next(1000 * each["value"] for each in metrics if each["name"] == "TaskDuration")


def main() -> None:
    print("| file | rows | streams | CPU, memory | with `--no-report` | page | opens, redraws |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in sys.argv[1:] or CASES:
        rows, streams, kind = CASES[name]
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            file, out = Path(folder, f"fleet.{kind}"), Path(folder, "out")
            cost("benchmarks.backtest.fleet", file, rows, streams)
            command = "vffm_worker", "backtest", file, "--target", "y", "--out", out
            without, full = cost(*command, "--no-report"), cost(*command)
            cells = kind, f"{rows:,}", f"{streams:,}", full, without, page_cost(out / "report.html")
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
