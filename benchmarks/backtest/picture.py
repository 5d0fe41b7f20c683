"""Retakes docs/images/report.png: python -m benchmarks.backtest.picture"""

import tempfile
from contextlib import closing
from pathlib import Path

from vffm_worker.backtest import run_backtest
from vffm_worker.demo import clock, plant
from vffm_worker.demo.embedded import demo_settings
from vffm_worker.demo.report import SOURCE
from vffm_worker.formats.samples import Samples

from tests.backtest.browser import CHROMIUM, Browser

PICTURE = Path(__file__).parents[2] / "docs" / "images" / "report.png"


def main() -> None:
    rows = clock.samples(range(plant.CYCLE))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        out = Path(folder)
        run_backtest([(Samples.of(rows), [])], SOURCE, demo_settings(), out)
        with closing(Browser(CHROMIUM, out / "profile")) as browser:
            browser.resize(1320, 1000, scale=1.5)
            browser.open(out / "report.html")
            worn = browser.texts("#incident-list .row b").index("pump-3")
            browser.click(f"#incident-list .row:nth-child({worn + 1})")
            browser.hover("h1")
            PICTURE.write_bytes(browser.screenshot())


if __name__ == "__main__":
    main()
