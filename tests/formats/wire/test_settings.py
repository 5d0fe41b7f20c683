import subprocess
import sys

import pytest
from pydantic import ValidationError
from vffm_worker.errors import UsageError
from vffm_worker.formats.wire import Decoder, InputSettings, changes_of_meaning
from vffm_worker.settings import load_settings


def test_lists_come_from_the_environment_with_commas_or_as_json(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    given = {"FORMAT": "json", "TARGET": "kw", "FEATURES": "a, b.c", "STREAM": '["x,y"]'}
    for name, value in (given | {"WHERE": "kind=a|b,n!=1", "COUNTERS": "17"}).items():
        monkeypatch.setenv(f"VFFM_INPUT__{name}", value)
    settings = load_settings(None).input
    assert (settings.features, settings.stream) == (("a", "b.c"), ("x,y",))
    assert (settings.where, settings.counters) == (("kind=a|b", "n!=1"), ("17",))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"format": "json", "target": "kw", "tag": "name"}, "set both"),
        ({"format": "json", "target": "kw", "good": "192"}, "FIELD=VALUE"),
        ({"format": "telegraf"}, "input.target must name"),
        ({"format": "vector", "features": "a"}, "joined to"),
        ({"format": "vector", "time": "ts"}, "input.time does not apply"),
        ({"format": "influx", "target": "kw", "features": "fields.kw"}, "must not include"),
        ({"format": "json", "target": "kw", "where": "pump"}, "FIELD=VALUE"),
        ({"format": "json", "target": "kw", "where": "name=~p.*"}, "FIELD=VALUE"),
        ({"format": "registry", "target": "kw"}, "input.registry.url"),
        ({"timezone": "Mars/Olympus"}, "timezone"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        InputSettings(**settings)


def test_settings_for_a_file_are_refused_only_when_a_topic_is_read():
    settings = InputSettings(where="site=a", time="when")
    assert settings.for_file(target=["Temp, °C"]).one_target == "Temp, °C"
    with pytest.raises(UsageError, match="where does not apply"):
        Decoder(settings, 1)
    with pytest.raises(UsageError, match=r"^input\.good: a condition is"):
        settings.for_file(good=["192"])


def test_a_file_keeps_what_the_settings_of_a_topic_mean():
    topic = InputSettings(format="influx", target="fields.kw", counters="fields.kw", where="a=b")
    file = topic.for_file(stream=["pump"], time=None)
    assert (file.meaning, file.where, file.stream) == (topic.meaning, ("a=b",), ("pump",))


@pytest.mark.parametrize(
    ("given", "one", "several"),
    [
        ("kw", "kw", None),
        (["kw", "fields.kw"], "kw", None),
        ("kw, fields.rpm", None, ("kw", "rpm")),
        ("temp_*", None, ("temp_*",)),
    ],
)
def test_the_target_is_a_name_a_list_or_a_pattern(given, one, several):
    settings = InputSettings(format="telegraf", target=given)
    assert (settings.one_target, settings.targets) == (one, several)


@pytest.mark.parametrize(
    ("was", "now", "change"),
    [
        (("kw", ""), ("kw,rpm", ""), None),
        (("kw", "k*"), ("*", "kw,rpm"), None),
        (("kw,rpm", ""), ("kw,rpm,kwh", "kwh"), None),
        (("kw,rpm", ""), ("kw,amps", ""), None),
        (("kw", ""), ("rpm", ""), "input.target was 'kw' and is now 'rpm'"),
        (("kw", ""), ("rpm,amps", ""), """input.target was 'kw' and is now ["rpm", "amps"]"""),
        (("kw", ""), ("kw,rpm", "k*"), "input.counters now includes 'kw'"),
        (("*", "*_total"), ("*", ""), "input.counters no longer includes '*_total'"),
    ],
)
def test_models_outlive_a_change_of_targets_that_keeps_their_own(was, now, change):
    meanings = (InputSettings(format="json", target=t, counters=c).meaning for t, c in (was, now))
    assert changes_of_meaning(*meanings) == ([change] if change else [])


def test_a_password_is_in_no_message():
    registry = {"url": "https://registry", "password": "hunter2"}
    assert "hunter2" not in repr(InputSettings(registry=registry))
    in_address = {"url": "https://registry,https://me:hunter2@registry"}
    for settings in ({"registry": in_address}, {"registry": registry, "tag": "a"}):
        with pytest.raises(ValidationError) as raised:
            InputSettings(**settings)
        assert "hunter2" not in str(raised.value)


def test_only_what_is_predicted_gives_the_models_their_meaning():
    def meaning(**changes):
        return InputSettings(**{"format": "telegraf", "target": "kw"} | changes).meaning

    same = meaning(format="influx", target="fields.kw", features="a", counters="a", where="b=c")
    assert meaning() == same
    assert meaning(target="rpm") != meaning() != meaning(counters="k*")
    assert InputSettings(format="prometheus").meaning != meaning(
        format="prometheus", target=None, counters=[]
    )


@pytest.mark.parametrize(
    ("name", "library", "reader", "extra"),
    [
        ("influx", "line_protocol_parser", "producers.influx", "influx"),
        ("otlp_json", "opentelemetry.proto.metrics.v1", "otlp", "otlp"),
        ("registry", "fastavro", "registry.avro", "registry"),
    ],
)
def test_a_missing_extra_names_its_install_command(monkeypatch, name, library, reader, extra):
    monkeypatch.setitem(sys.modules, library, None)
    for module in ("otlp.json", "otlp.protobuf", reader, "registry.reader"):
        if sys.modules.get(f"vffm_worker.formats.wire.{module}"):
            monkeypatch.delattr(f"vffm_worker.formats.wire.{module}")
            monkeypatch.delitem(sys.modules, f"vffm_worker.formats.wire.{module}")
    settings = InputSettings(format=name, target="kw", registry={"url": "http://127.0.0.1:1"})
    with pytest.raises(UsageError, match=rf'pip install "\.\[{extra}\]"$'):
        Decoder(settings, 1)


def test_no_extra_is_loaded_until_its_format_is_chosen():
    code = "import sys, vffm_worker.formats.wire; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "vffm_worker.formats.wire" in loaded
    assert not {"fastavro", "google.protobuf", "line_protocol_parser"} & set(loaded)
