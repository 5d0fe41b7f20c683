import os

import pytest
from vffm_model import AlertRule, Parameters
from vffm_worker.errors import UsageError
from vffm_worker.pipeline import Partition
from vffm_worker.pipeline.state import Recency
from vffm_worker.settings import load_settings


@pytest.fixture
def load(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("VFFM_")]:
        monkeypatch.delenv(name)

    def load(toml="", dotenv="", **variables):
        (tmp_path / "vffm.toml").write_text(toml)
        (tmp_path / ".env").write_text(dotenv)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return load_settings(tmp_path / "vffm.toml")

    return load


def test_topics_are_named_after_the_application(load):
    topics = load(VFFM_APPLICATION_ID="plant", VFFM_TOPICS__SAMPLES="telegraf").topics
    assert (topics.samples, topics.dead_letters) == ("telegraf", "plant.dead-letters")


def test_variables_override_dotenv_which_overrides_the_file(load):
    settings = load(
        toml='[HTTP]\nPort = 1\nhost = "a"\n[log]\nlevel = "error"\n[kafka]\n"client.id" = "file"',
        dotenv="\ufeffVFFM_HTTP__PORT=2\r\nVFFM_HTTP__HOST=b\r\nSOMEONE_ELSES=1\r\n",
        VFFM_HTTP__PORT="3",
        VFFM_KAFKA__CLIENT_ID="variable",
    )
    assert (settings.http.port, settings.http.host, settings.log.level) == (3, "b", "error")
    assert settings.kafka.properties()["client.id"] == "variable"


def test_a_profile_brings_its_own_defaults(load):
    settings = load(VFFM_MODEL__PROFILE="paper", VFFM_MODEL__NODES="40")
    assert settings.model == Parameters.of("paper", nodes=40)


def test_the_first_matching_override_applies_over_the_general_controls(load):
    policy = load("""
        [alerts]
        sensitivity = 2
        [[alerts.overrides]]
        streams = "Pump-*"
        direction = "above"
        [[alerts.overrides]]
        streams = "*"
        sensitivity = 0.5
    """).policy
    streams = Partition(policy).streams
    pump, fan = (streams.add(streams.add_asset(n, ()), None, Recency()) for n in ("Pump-1", "fan"))
    assert streams.rule(pump) == AlertRule(sensitivity=2, direction="above")
    assert streams.rule(fan) == AlertRule(sensitivity=0.5)


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("VFFM_HTTP_PORT", "VFFM_HTTP__PORT"),
        ("VFFM_HTTP__PROT", "VFFM_HTTP__PORT"),
        ("VFFM_APLICATION_ID", "VFFM_APPLICATION_ID"),
        ("VFFM_APPLICATION__ID", "VFFM_APPLICATION_ID"),
        ("VFFM_PROFILE", "VFFM_MODEL__PROFILE"),
        ("VFFM_MODEL__PROFIL", "VFFM_MODEL__PROFILE"),
        ("VFFM_TOPICS__SAMPLE", "VFFM_TOPICS__SAMPLES"),
        ("VFFM_KAFKA_BOOTSTRAP_SERVERS", "VFFM_KAFKA__BOOTSTRAP_SERVERS"),
        ("VFFM_KAFKA__BOOTSTRAP_SERVER", "VFFM_KAFKA__BOOTSTRAP_SERVERS"),
        ("VFFM_KAFKA__SASL_PASWORD", "VFFM_KAFKA__SASL_PASSWORD"),
    ],
)
@pytest.mark.parametrize("in_dotenv", [False, True])
def test_a_misspelt_name_suggests_the_right_one_and_hides_the_value(load, wrong, right, in_dotenv):
    with pytest.raises(UsageError, match=f"did you mean {right}") as raised:
        load(dotenv=f"{wrong}=hunter2") if in_dotenv else load(**{wrong: "hunter2"})
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("VFFM_HTTP__PORT", "web", "VFFM_HTTP__PORT.*integer"),
        ("VFFM_MODEL__PROFILE", "fast", "adaptive"),
        ("VFFM_MODEL__NODES", "-1", "nodes must be"),
        ("VFFM_ALERTS__SENSITIVITY", "0", "sensitivity must be"),
        ("VFFM_APPLICATION_ID", "a b", "VFFM_APPLICATION_ID.* letters, digits"),
        ("VFFM_TOPICS__STATE", "vffm.samples", "a name of its own"),
        ("VFFM_ALERTS__OVERRIDES", "{", "JSON"),
        ("VFFM_KAFKA__SECURITY_PROTOCOL", "tls", "security.protocol"),
        ("VFFM_KAFKA__ACKS", "1", "acks cannot be changed"),
        ("VFFM_KAFKA__TOPIC_REQUEST_REQUIRED_ACKS", "0", "cannot be changed"),
        ("VFFM_KAFKA__ISOLATION_LEVEL", "read_uncommitted", "cannot be changed"),
        ("VFFM_KAFKA__ENABLE_AUTO_COMMIT", "true", "cannot be changed"),
        ("VFFM_KAFKA__GROUP_ID", "mine", "VFFM_APPLICATION_ID"),
        ("VFFM_KAFKA__ERROR_CB", "print", "error.cb"),
    ],
)
def test_a_bad_value_is_one_line_that_names_the_cause(load, name, value, cause):
    with pytest.raises(UsageError, match=cause) as raised:
        load(**{name: value})
    assert "\n" not in str(raised.value)


def test_librdkafka_properties_pass_through_unchanged_and_stay_out_of_reprs(load):
    settings = load(
        toml='[kafka]\nbootstrap_servers = ["a:1", "b:2"]\nsasl.username = "me"\nacks = "all"',
        VFFM_KAFKA__SASL_PASSWORD="1e5",
    )
    assert settings.kafka.properties() == {
        "bootstrap.servers": "a:1,b:2",
        "sasl.username": "me",
        "sasl.password": "1e5",
    }
    assert "1e5" not in repr(settings)


def test_the_variables_that_kubernetes_adds_for_a_service_are_not_mistakes(load):
    added = {"VFFM_SERVICE_HOST": "x", "VFFM_PORT": "tcp://x:1", "VFFM_PORT_9464_TCP_ADDR": "x"}
    assert load(**added).http.port == 9464


def test_a_broken_or_absent_file_is_named(load, tmp_path):
    with pytest.raises(UsageError, match=r"vffm\.toml.*line 1"):
        load(toml="[http\n")
    with pytest.raises(UsageError, match=r"absent\.toml"):
        load_settings(tmp_path / "absent.toml")


def test_horizons_are_a_list_in_a_file_and_have_commas_in_a_variable(load):
    policy = load('[forecast]\nhorizons = ["15m", 7200]').policy
    assert (policy.horizons, policy.forecast_every) == ((900, 7200), 900)
    policy = load(VFFM_FORECAST__HORIZONS="2h, 1w").policy
    assert (policy.horizons, policy.forecast_every) == ((7200, 604_800), 3600)
    assert load(VFFM_FORECAST__HORIZONS='["2h", "1w"]').policy == policy
    assert load(VFFM_FORECAST__HORIZONS="90").policy.horizons == (90,)


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ('[forecast]\nhorizons = ["0s"]', "forecast.horizons.*over zero"),
        ('[forecast]\nhorizons = ["53w"]', "forecast.horizons.*at most a year"),
        ('[forecast]\nhorizons = ["soon"]', "forecast.horizons.*a duration"),
        (f"[forecast]\nhorizons = {[*range(1, 102)]}", "101 horizons; the limit is 100"),
        ("[forecast]\nevery = 0", "forecast.every"),
        ("[alerts]\nlimit_above = 5\nlimit_below = 5", "limit_below must be .* less than"),
        ("[alerts]\nlimit_above = nan", "limit_"),
        ('[alerts]\nlimit_above = "90%"', "limit_above"),
        ('[alerts]\nlimit_within = "60w"', "limit_within.*at most a year"),
        ('[alerts]\nlimit_above = 5\noverrides = [{streams = "a", limit_below = 9}]', "less than"),
    ],
)  # fmt: skip
def test_bad_horizons_and_limits_are_refused(load, toml, cause):
    with pytest.raises(UsageError, match=cause):
        load(toml)
