"""From the `[alerts]` settings and a stream's labels to what applies to it."""

from math import inf

import pytest
from pydantic import ValidationError
from vffm_worker.formats.samples import Sample
from vffm_worker.settings.durations import seconds

from tests.pipeline.machines import HOUR, machines, policy
from tests.pipeline.stored_partition import StoredPartition


@pytest.mark.parametrize(
    ("text", "length"),
    [("90", 90), ("1.5h", 5400), ("1h30m", 5400), (" 3 Days", 259_200), ("1w", 604_800)],
)
def test_a_duration_is_read(text, length):
    assert seconds(text) == length


@pytest.mark.parametrize("text", ["", "soon", "-1h", "3 months", "5ms", "1h 30", "1e3", "nan"])
def test_any_other_text_is_no_duration(text):
    with pytest.raises(ValueError, match="such as"):
        seconds(text)


@pytest.mark.parametrize(
    "alerts",
    [
        {"accept_after": 0},
        {"withdraw_after": float("nan")},
        {"overrides": [{"sensitivity": 2}]},
        {"mutes": [{"start": "01:00", "end": "02:00"}]},
        {"mutes": [{"streams": "*", "start": "01:00Z", "end": "02:00"}]},
        {"mutes": [{"streams": "*", "start": "01:00", "end": "02:00", "days": ["holiday"]}]},
    ],
)
def test_a_setting_that_makes_no_sense_is_refused(alerts):
    with pytest.raises(ValidationError):
        policy(**alerts)


def test_an_override_matches_a_stream_its_asset_or_its_labels():
    overrides = [
        {"streams": "*", "silent_severity": "critical"},
        {"streams": "a", "accept_after": "never"},
        {"streams": "*/rpm", "accept_after": "1h"},
        {"labels": {"team": "team-b", "target": "h*"}, "accept_after": 7},
    ]
    stored = StoredPartition(policy("*", accept_after="2h", overrides=overrides))
    stored.process(machines(1, "abc"))
    stored.restart()
    streams = stored.streams
    found = [streams.rule(slot).accept_after for _, slot in sorted(streams.slot_of.items())]
    assert found == [inf, inf, inf, 2 * HOUR, 7, HOUR, 2 * HOUR, 2 * HOUR, HOUR]
    assert (streams.severity(0, "silent", "warning"), streams.severity(0, "stuck", "warning")) == (
        "critical",
        "warning",
    )


def test_labels_are_stored_bounded_and_leave_the_target_alone():
    stored = StoredPartition(policy("flow"))
    many = tuple((f"l{i:03}", "x" * 1000) for i in range(100))
    samples = [
        Sample("a", 0, 0, 0, 1.0, labels=(("target", "mine"),)),
        Sample("b", 0, 1, 0, 1.0, labels=many),
    ]
    stored.process(samples)
    assert stored.process(samples).changes[0].labels == {}
    stored.restart()
    a, b = (stored.streams.labels(stored.streams.slot_of[name]) for name in "ab")
    assert a == {"exported_target": "mine", "target": "flow"}
    assert 1000 < len(str(b)) < 5000


def test_a_series_brings_the_name_of_its_target():
    stored = StoredPartition()
    stored.process([Sample("up{job=a}", 0, 0, 0, 1.0, labels=(("__name__", "up"), ("job", "a")))])
    assert stored.streams.labels(0) == {"job": "a", "target": "up"}
