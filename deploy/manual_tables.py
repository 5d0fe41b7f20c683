"""The table of metrics in docs/monitoring.md. `make monitoring` writes it."""

import re
from pathlib import Path

from vffm_worker.monitoring.catalogue import ALL

PAGE = Path(__file__).parent.parent / "docs" / "monitoring.md"
_HEAD = "| metric | type | labels | meaning |\n|---|---|---|---|\n"


def _row(metric):
    labels = "; ".join(
        f"`{name}`: {', '.join(values)}" if values else f"`{name}`"
        for name, values in metric.labels.items()
    )
    return f"| `{metric.name}` | {metric.type} | {labels} | {metric.help} |\n"


def updated_page():
    before, _, after = PAGE.read_text("utf-8").partition(_HEAD)
    return before + _HEAD + "".join(map(_row, ALL)) + re.sub(r"\A(\|.*\n)*", "", after)


if __name__ == "__main__":
    PAGE.write_text(updated_page(), "utf-8")
