"""Installs vffm at both ends of what it claims to support, and tries it there.

`lowest` is every dependency at its lower bound, on the oldest supported Python at hand. `newest` is
the latest of each, on the newest Python at hand. Pythons are looked for on the PATH and in pyenv.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = ("influx", "otlp", "registry")
TEST_TOOLS = ("hypothesis", "jsonschema", "openpyxl", "pytest", "scipy", "testcontainers")
TESTS = ("tests/settings", "tests/kafka", "tests/formats", "tests/cli", "tests/storage")
"""Those that lean on the dependencies most, and need no broker."""


def pythons():
    """The supported interpreters, oldest first."""
    folders = [*map(Path, os.get_exec_path()), *Path.home().glob(".pyenv/versions/*/bin")]
    oldest = int(PROJECT["requires-python"].rpartition(".")[2])
    found = {
        int(name[1]): path
        for folder in folders
        for path in folder.glob("python3.*")
        if (name := re.fullmatch(r"python3\.(\d+)", path.name)) and "shims" not in path.parts
    }
    return [found[minor] for minor in sorted(found) if minor >= oldest]


def lower_bounds():
    extras = (each for extra in EXTRAS for each in PROJECT["optional-dependencies"][extra])
    return [each.replace(">=", "==") for each in (*PROJECT["dependencies"], *extras)]


def works(python, pins):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with tempfile.TemporaryDirectory(prefix="vffm-versions-") as folder:
        inside, vffm = Path(folder, "bin", "python"), Path(folder, "bin", "vffm")
        steps = (
            (python, "-m", "venv", folder),
            (inside, "-m", "pip", "install", "-q", f".[{','.join(EXTRAS)}]", *pins, *TEST_TOOLS),
            (vffm, "--version"),
            (inside, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", *TESTS),
        )
        return all(subprocess.run(step, cwd=ROOT, env=env).returncode == 0 for step in steps)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.versions", description=__doc__)
    parser.add_argument("--only", choices=("lowest", "newest"))
    only, at_hand = parser.parse_args().only, pythons()
    ends = {"lowest": (at_hand[0], lower_bounds()), "newest": (at_hand[-1], [])}
    results = {end: works(*ends[end]) for end in ends if only in (None, end)}
    for end, passed in results.items():
        print(f"{end}, on {ends[end][0].name}: {'passed' if passed else 'FAILED'}")
    sys.exit(0 if all(results.values()) else 1)
