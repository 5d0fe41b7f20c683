import re
import subprocess
from pathlib import Path
from typing import get_args

import pytest
import yaml
from vffm_worker.feeder import status
from vffm_worker.formats.records import Kind
from vffm_worker.monitoring import catalogue
from vffm_worker.paging.first_steps import OF_ANY, OF_KIND

from tests.tools import require

DEPLOY = Path(__file__).parents[2] / "deploy"
PAGING = DEPLOY.parent / "docs" / "paging.md"
RULES = (DEPLOY / "prometheus" / "rules.yml").read_text("utf-8")
ALERTS = [r for group in yaml.safe_load(RULES)["groups"] for r in group["rules"] if "alert" in r]


def run(*command):
    result = subprocess.run(command, cwd=DEPLOY, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize(
    "command",
    [
        "check config prometheus/prometheus.yml",
        "check rules --lint-fatal prometheus/rules.yml",
        "test rules prometheus/rules.test.yml",
    ],
)
def test_promtool_passes(command):
    assert "SUCCESS" in run(require("promtool", "Debian's prometheus"), *command.split())


def test_rules_use_only_metrics_that_exist():
    used = {re.sub("_(sum|count)$", "", name) for name in re.findall(r"vffm_\w+", RULES)}
    assert used - {"vffm_application"} <= {metric.name for metric in (*catalogue.ALL, *status.ALL)}


def test_each_rule_says_what_to_do_and_has_a_test_that_fires_it():
    assert all(rule["annotations"].keys() == {"summary", "description"} for rule in ALERTS)
    tests = (DEPLOY / "prometheus" / "rules.test.yml").read_text("utf-8")
    assert [rule["alert"] for rule in ALERTS if rule["alert"] not in tests] == []


def test_each_kind_of_page_has_the_same_first_steps_directly_by_the_rules_and_in_the_manual():
    assert tuple(OF_KIND) == get_args(Kind)
    (template,) = {r["annotations"]["description"] for r in ALERTS if "Episode" in r["alert"]}
    assert dict(re.findall(r'kind "(\w+)" -}} (.*?) {{-', template)) == OF_KIND
    assert template.endswith("{{- end }} " + OF_ANY)
    sections = re.findall(r"(?s)### (\w+)\n\n(.*?)\n(?:\n|$)", PAGING.read_text("utf-8"))
    assert {kind: text.replace("\n", " ") for kind, text in sections} == OF_KIND


@pytest.mark.parametrize(
    ("labels", "receiver"),
    [
        ("alertname=VffmCriticalEpisode severity=critical", "telemetry-owners"),
        ("alertname=VffmWarningEpisode severity=warning", "tickets"),
        ("alertname=VffmUnlistedPages severity=critical", "telemetry-owners"),
        ("alertname=VffmWorkerDown severity=critical", "pipeline-on-call"),
        ("alertname=VffmDeadLetters severity=warning", "tickets"),
    ],
)
def test_the_alertmanager_example_routes(labels, receiver):
    amtool = require("amtool", "Debian's prometheus-alertmanager")
    command = f"config routes test --config.file=alertmanager/alertmanager.yml {labels}"
    assert run(amtool, *command.split()).split() == [receiver]
