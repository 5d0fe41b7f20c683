import sys
from pathlib import Path

import pytest
from vffm_worker.cli import main

from tests.telemetry import telemetry, write_csv


@pytest.fixture
def vffm(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that holds plant.csv; gives its code, output and errors."""

    def run(line, *more):
        monkeypatch.setattr(sys, "argv", ["vffm", *line.split(), *more])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    write_csv(Path("plant.csv"), telemetry(streams=2))
    return run
