"""The tables of metrics and of alerts in docs/monitoring.md. `make monitoring` writes them."""

import re
from pathlib import Path

import yaml
from vffm_worker.monitoring.catalogue import ALL

PAGE = Path(__file__).parent.parent / "docs" / "monitoring.md"
_RULES = Path(__file__).parent / "prometheus" / "rules.yml"


def _metrics():
    for metric in ALL:
        labels = "; ".join(
            f"`{name}`: {', '.join(values)}" if values else f"`{name}`"
            for name, values in metric.labels.items()
        )
        yield f"| `{metric.name}` | {metric.type} | {labels} | {metric.help} |\n"


def _alerts():
    for group in yaml.safe_load(_RULES.read_text("utf-8"))["groups"]:
        for rule in group["rules"]:
            if "alert" in rule and not rule["alert"].endswith("Episode"):
                yield f"| `{rule['alert']}` | {rule['annotations']['description']} |\n"


_TABLES = {
    "| metric | type | labels | meaning |\n|---|---|---|---|\n": _metrics,
    "| alert | what it means, and what to do |\n|---|---|\n": _alerts,
}


def updated_page():
    page = PAGE.read_text("utf-8")
    for head, rows in _TABLES.items():
        before, after = page.split(head)
        page = before + head + "".join(rows()) + re.sub(r"\A(\|.*\n)*", "", after)
    return page


if __name__ == "__main__":
    PAGE.write_text(updated_page(), "utf-8")
