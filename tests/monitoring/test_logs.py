import json
import logging

import pytest
from vffm_worker.monitoring import logs


def test_a_line_that_differs_only_in_numbers_passes_once_a_period():
    repeats = logs.Repeats(seconds=30)
    lines = [
        (100, "refused after 0ms"),
        (101, "refused after 12ms"),
        (102, "timed out"),
        (131, "refused after 0ms"),
    ]
    records = [logging.makeLogRecord({"created": time, "msg": text}) for time, text in lines]
    assert [repeats.filter(record) for record in records] == [True, False, True, True]


@pytest.mark.parametrize("as_json", [True, False])
def test_a_users_text_cannot_forge_a_line_or_drive_the_terminal(capsys, monkeypatch, as_json):
    logger = logging.getLogger("vffm")
    for setting in ("handlers", "level", "propagate"):
        monkeypatch.setattr(logger, setting, getattr(logger, setting))
    logs.configure("info", as_json=as_json)
    name = "pump %s\n\x1b[2J"
    logs.log(logging.INFO, "seen", name, stream=name)
    (line,) = capsys.readouterr().err.splitlines()
    assert "\x1b" not in line
    assert json.loads(line)["stream"] == name if as_json else "pump %s" in line
