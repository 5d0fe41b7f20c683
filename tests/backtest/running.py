"""Runs a backtest of ready-made samples, and reads back what it left."""

import json
import re
from base64 import b64decode
from pathlib import Path
from typing import NamedTuple

import numpy as np
from vffm_worker.backtest import Source, Summary, run_backtest
from vffm_worker.formats.samples import Samples
from vffm_worker.settings import Settings


class Results(NamedTuple):
    summary: Summary
    predictions: list
    alerts: list
    page: dict
    """The data that the report holds."""
    folder: Path


def backtest(samples, out, batch=500, source=None, **settings):
    batches = ((Samples.of(samples[n : n + batch]), []) for n in range(0, len(samples), batch))
    summary = run_backtest(batches, source or Source("plant"), Settings(**settings), out)
    page = (out / "report.html").read_text(encoding="utf-8")
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])
    records = lines(out / "predictions.jsonl"), lines(out / "alerts.jsonl")
    return Results(summary, *records, data, out)


def episodes_in(alerts, severity=None):
    return {alert["episode"] for alert in alerts if severity in (None, alert["severity"])}


def listed(page):
    """The episodes of a report, those of its gravest incident first."""
    return [episode for incident in page["incidents"] for episode in incident["episodes"]]


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def unpacked(series):
    numbers = np.frombuffer(
        b64decode(series["numbers"]), "<f8" if series["double"] else "<f4"
    ).astype(float)
    return series["base"] + series["scale"] * numbers


def plotted(stream):
    """A stream's trace, as the page decodes it."""
    trace = stream["trace"]
    series = {name: unpacked(each) for name, each in trace["series"].items()}
    return series | {
        "x": np.frombuffer(b64decode(trace["x"]), "<f8"),
        "starts": np.frombuffer(b64decode(trace["starts"]), "<u4"),
    }
