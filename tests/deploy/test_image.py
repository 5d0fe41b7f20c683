"""What can be told of the image without a Docker engine."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from vffm_worker.monitoring import Monitor, serve
from vffm_worker.settings import HttpSettings, MetricsSettings

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", " ")


def arguments_of(instruction):
    return re.findall(rf"^{instruction} (.*)", DOCKERFILE, re.MULTILINE)


def test_the_build_context_is_exactly_what_is_copied():
    copied = [each.split()[:-1] for each in arguments_of("COPY") if not each.startswith("--from")]
    ignore = (ROOT / ".dockerignore").read_text().splitlines()
    admitted = [line[1:] for line in ignore if line.startswith("!")]
    assert "*" in ignore
    assert admitted == [path for paths in copied for path in paths]
    assert all((ROOT / path).exists() for path in admitted)


def test_every_input_format_is_installed():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    installed = re.search(r'"\.\[(.*?)\]"', DOCKERFILE)[1].split(",")
    assert set(installed) == set(project["optional-dependencies"]) - {"test", "bench"}


def test_the_worker_listens_outside_and_looks_for_the_kernel_that_was_compiled(settings_from):
    variables = dict(re.findall(r"(VFFM_\w+)=(\S+)", *arguments_of("ENV")))
    http = settings_from(variables).http
    assert (http.host, [str(http.port)]) == ("0.0.0.0", arguments_of("EXPOSE"))
    compiled_for, run_as = re.findall(r"NUMBA_CPU_NAME=(\S+)", DOCKERFILE)
    assert compiled_for == run_as


@pytest.mark.parametrize(("stalled_for", "status"), [(0, 0), (3600, 1)])
def test_the_health_check_follows_the_loop(stalled_for, status):
    _, *arguments = json.loads(arguments_of("HEALTHCHECK")[0].partition("CMD")[2])
    now = [0.0]
    monitor = Monitor(MetricsSettings(), lambda: now[0])
    monitor.beat()
    now[0] += stalled_for
    with serve(monitor, HttpSettings(port=0)) as port:
        variables = os.environ | {"VFFM_HTTP__PORT": str(port)}
        check = subprocess.run([sys.executable, *arguments], env=variables, capture_output=True)
    assert (check.returncode, check.stderr) == (status, b"")


@pytest.mark.parametrize("writable", [True, False])
def test_the_entrypoint_hands_over_the_kernel_and_becomes_vffm(tmp_path, writable):
    shutil.copy(ROOT / "deploy/entrypoint.sh", tmp_path)
    (tmp_path / "kernel").mkdir()
    (tmp_path / "kernel/compiled").touch()
    (tmp_path / "vffm").write_text('#!/bin/sh\necho "$$ $2"')
    (tmp_path / "vffm").chmod(0o755)
    cache = tmp_path / ("cache" if writable else "vffm/cache")
    started = subprocess.Popen(
        ["sh", tmp_path / "entrypoint.sh", "send", "my file.csv"],
        env={"PATH": f"{tmp_path}:{os.environ['PATH']}", "NUMBA_CACHE_DIR": str(cache)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    output, complaint = started.communicate(timeout=60)
    assert output == f"{started.pid} my file.csv\n", "signals must reach the worker itself"
    assert (cache / "compiled").exists() == ("not writable" not in complaint) == writable


def test_no_source_needs_what_the_image_removes():
    removed = re.compile(r"\b(import|from) pyarrow\.(flight|fs)\b")
    sources = [*ROOT.glob("model/**/*.py"), *ROOT.glob("worker/**/*.py")]
    assert sources
    assert [path for path in sources if removed.search(path.read_text(encoding="utf-8"))] == []


def test_the_build_leaves_nothing_to_compile():
    assert "-m vffm_worker.cli.compiling" in DOCKERFILE
    script = """
import importlib, pkgutil, vffm_model
from vffm_worker.cli.compiling import fill_cache

fill_cache()
for module in pkgutil.walk_packages(vffm_model.__path__, "vffm_model."):
    for name, each in vars(importlib.import_module(module.name)).items():
        if hasattr(each, "py_func") and each.stats.cache_path:
            print(name, bool(each.signatures))
"""
    found = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "forecast" in found and "False" not in found
