"""docs/mqtt.md, from the line that Telegraf writes onwards. Telegraf itself is not run."""

import json
import random
import re
import tomllib
from math import isnan
from pathlib import Path

from vffm_model import Bank

from tests.formats.wire.records import SECONDS, decode
from tests.pipeline.stored_partition import StoredPartition

PAGE = (Path(__file__).parents[2] / "docs" / "mqtt.md").read_text(encoding="utf-8")
MESSAGE, TELEGRAF, LINE, SETTINGS = re.findall(r"```\w+\n(.*?)```", PAGE, re.DOTALL)
HOUR = 3600


def test_the_line_gives_the_messages_values_to_the_streams_that_the_page_names(application):
    [output] = tomllib.loads(TELEGRAF)["outputs"]["kafka"]
    assert output["topic"] == tomllib.loads(SETTINGS)["topics"]["samples"]
    key = re.search(rf",{output['routing_tag']}=([^, ]+)", LINE)[1]
    app = application()
    app.settings["topics__samples"] = app.topic("samples")  # the broker is shared with other tests
    (config := app.folder / "plant.toml").write_text(SETTINGS)
    app.send([(key.encode(), LINE.encode())])
    app.start("--config", str(config))

    predictions, sent = app.read("predictions", 2), json.loads(MESSAGE)
    assert sent.pop("ts") == SECONDS * 1000
    assert {each["timestamp"] for each in predictions} == {"2026-03-02T09:00:00Z"}
    found = {each["stream"]: each["target"] for each in predictions}
    assert found == {f"{key}/{name}": value for name, value in sent.items()}
    assert all(f"`{stream}`" in PAGE for stream in found)


def by_exception(readings, **settings):
    """(second, signal, value) in long form, without the values that have not changed."""
    last, lines = {}, []
    for second, name, value in readings:
        if value != last.get(name):
            lines.append(f"p17,name={name} value={value} {SECONDS + second}000000000")
        last[name] = value
    settings |= {"format": "influx", "tag": "tags.name", "value": "value", "target": "kw"}
    return decode(*lines, **settings).samples


def kinds_of_alert(samples, hours_later=1):
    stored = StoredPartition()
    stored.process([samples.row(i) for i in range(len(samples))])
    stored.listen(hours_later * HOUR)
    return {alert["kind"] for alert in stored.alerts}


def test_by_exception_a_frozen_sensor_is_silent_and_not_stuck():
    rng = random.Random(0)
    values = [rng.gauss(40, 1) for _ in range(1500)] + [40.0] * 300
    steps = list(enumerate(values))
    lines = (f"p17 kw={value} {SECONDS + 10 * step}000000000" for step, value in steps)
    assert "stuck" in kinds_of_alert(decode(*lines, format="influx", target="kw").samples)
    changes = by_exception((10 * step, "kw", value) for step, value in steps)
    assert kinds_of_alert(changes) == {"silent"}


def test_by_exception_a_signal_that_changes_now_and_then_is_missed_only_late():
    rng, second, readings = random.Random(0), 0, []
    for _ in range(200):
        second += round(rng.lognormvariate(5, 2)) + 1
        readings.append((second, "kw", rng.gauss(40, 1)))
    assert "silent" not in kinds_of_alert(by_exception(readings))
    assert "silent" in kinds_of_alert(by_exception(readings), hours_later=20)


def test_by_exception_a_steady_feature_goes_missing_after_max_age(monkeypatch):
    seen, step = [], Bank.step

    def noting(bank, slots, features, *more, **options):
        seen.append(features[-1, 0])
        return step(bank, slots, features, *more, **options)

    monkeypatch.setattr(Bank, "step", noting)
    readings = [(at, *each) for at in (0, 200, 400) for each in (("rpm", 1480), ("kw", at))]
    kinds_of_alert(by_exception(readings))
    assert isnan(seen[-1])
    kinds_of_alert(by_exception(readings, max_age=HOUR))
    assert seen[-1] == 1480
