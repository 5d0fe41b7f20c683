"""A backtest takes events, dismissals and what is known, and refuses what has no effect."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from tests.backtest.running import lines
from tests.telemetry import START

RUN = "backtest load.csv --target load --out out"
EVENT = {"streams": "*", "start": "2026-03-02T19:00", "for": "10m", "reason": "deploy <b>7</b>"}


@pytest.fixture(autouse=True)
def files(vffm):
    load = np.random.default_rng(0).normal(100, 1, 1000)
    for start in (300, 600, 900):
        load[start : start + 5] += 20
    rows = (f"{START + 60 * step},{value}" for step, value in enumerate(load))
    Path("load.csv").write_text("\n".join(["timestamp,load", *rows]))
    Path("events.jsonl").write_text(f"\ufeff{json.dumps(EVENT)}\r\n\r\n")


def pages():
    fired = (a for a in lines(Path("out/alerts.jsonl")) if a["state"] == "firing")
    return {a["episode"]: a["started_at"][11:16] for a in fired if a["severity"] == "critical"}


def test_events_are_in_the_datas_zone_and_show_in_the_report(vffm):
    assert vffm(f"{RUN} --events events.jsonl")[0] == 0
    assert [*pages().values()] == ["14:00", "00:00"]
    page = Path("out/report.html").read_text()
    (mark,) = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])["marks"]
    assert (mark["label"], mark["start"]) == (EVENT["reason"], 1000 * (START + 36_000))
    assert len(mark["streams"]) == 1 and "<b>7" not in page
    assert vffm(f"{RUN} --events events.jsonl --timezone Asia/Karachi")[0] == 0
    assert [*pages().values()] == ["19:00", "00:00"]


def test_an_episode_of_an_earlier_run_is_dismissed(vffm):
    vffm(RUN)
    first, _, _ = pages()
    assert vffm(f"{RUN} --dismiss {first}")[0] == 0
    assert [*pages()] == [first]


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("--dismiss 0-7-drift", "", "'0-7-drift' names no episode or incident that ended"),
        ("--events given", "streams,start\n*,2026", "line 1, is not an event"),
        ("--events given", '\n{"streams": "*", "for": 5}', "line 2, is not an event: it needs a"),
        ("--events given", json.dumps(EVENT | {"streams": "x"}), "no event matches a stream"),
        ("--events absent", "", "cannot read the events"),
        ("--config given", '[[signals]]\nnames = "lod"\nangle = true', "did you mean 'load'?"),
        ("--config given", '[alerts]\nholidays = "Narnia"', "not a country"),
        (
            "--config given",
            "[alerts]\nhealthy = [2026-03-01, 2026-03-02T10:00:00]",
            "had 60 usable",
        ),
    ],
)
def test_what_has_no_effect_is_refused_and_leaves_no_results(vffm, option, text, message):
    Path("given").write_text(text)
    code, _, errors = vffm(f"{RUN} {option}")
    assert (code, Path("out/alerts.jsonl").exists()) == (2, False)
    assert message in errors
