"""What a signal is: an input only, an angle, or valid within a range."""

from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter
from vffm_model import VFFMOSELM, Sensor
from vffm_worker.pipeline.doubts import doubts

from tests.knowledge.plant import Plant, clock, rows

SEVERAL = '[input]\ntarget = "*"\n'
ANGLE = '[[signals]]\nnames = "target"\nangle = true'
TIMES = clock(10, 600)


def weather(seed):
    """A storm on the eighth day, which the power follows."""
    rng = np.random.default_rng(seed)
    wind = 7 + 2 * np.sin(np.arange(len(TIMES)) / 9) + rng.normal(0, 0.3, len(TIMES))
    wind[1100:1130] += 8
    return wind, 100 * wind + rng.normal(0, 10, len(TIMES))


@pytest.mark.parametrize("seed", range(3))
def test_an_input_explains_others_and_is_never_judged(seed):
    wind, power = weather(seed)
    power[1300:1330] *= 0.5
    samples = rows(TIMES, wind=wind, power=power)
    assert any(a["stream"] == "m/wind" for a in Plant(SEVERAL).take(samples).fired)
    plant = Plant(SEVERAL + '[[signals]]\nnames = ["wind"]\ninput_only = true').take(samples)
    assert {alert["stream"] for alert in plant.fired} == {"m/power", "m"}
    assert plant.pages and all(1300 <= alert["offset"] < 1330 for alert in plant.fired)
    plant.listen(10 * 3600, now=float(TIMES[-1]) + 10 * 3600)
    assert "m/wind" not in {alert["stream"] for alert in plant.alerts}


def test_the_open_episode_of_a_signal_that_becomes_an_input_is_withdrawn():
    wind, power = weather(0)
    power[1100:] = 700
    samples = rows(TIMES, wind=wind, power=power)
    plant = Plant(SEVERAL).take(samples[:1120])
    assert plant.stream("m/wind").episodes
    plant.restart(Plant(SEVERAL + '[[signals]]\nnames = "wind"\ninput_only = true').policy)
    last = [a for a in plant.take(samples[1120:1121]).alerts if a["stream"] == "m/wind"][-1]
    assert (last["resolution"], "input only" in last["summary"]) == ("withdrawn", True)


def heading(seed, centre=352):
    return np.random.default_rng(seed).normal(centre, 2.6, len(TIMES))


@pytest.mark.parametrize("seed", range(5))
def test_an_angle_that_seldom_wraps_is_quiet_and_a_real_turn_pages(seed):
    angle = heading(seed)
    angle[900] = 361
    angle[1300:1320] += 60
    samples = rows(TIMES, angle % 360)
    assert 900 in Plant().take(samples).paged_rows()
    plant = Plant(ANGLE).take(samples[:1000])
    plant.restart()
    plant.take(samples[1000:])
    assert {alert["episode"] for alert in plant.fired} == {"0-1300-outlier"}
    assert plant.pages[0]["deviation"] == pytest.approx(60, abs=10)
    errors = np.abs(plant.column("prediction") - plant.column("target"))[100:1300]
    assert errors.max() < 15 and errors.mean() < 2.5


@pytest.mark.parametrize(
    ("unit", "turn", "low"), [("true", 360, 0), ('"radians"', 2 * np.pi, -np.pi)]
)
def test_an_angle_is_judged_alike_wherever_its_zero_is(unit, turn, low):
    def errors(centre):
        angle = (heading(0, centre) * turn / 360 - low) % turn + low
        plant = Plant(f'[[signals]]\nnames = "target"\nangle = {unit}').take(rows(TIMES, angle))
        assert not plant.fired
        return (plant.column("normal") - plant.column("target"))[100:] / turn

    assert errors(0) == pytest.approx(errors(180), abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_359_is_next_to_1_in_a_feature(seed):
    angle = heading(seed) + 7 * np.sin(np.arange(len(TIMES)) / 300 - 1.2) ** 3
    load = 3 * angle + np.random.default_rng(seed + 9).normal(0, 0.5, len(TIMES))
    samples = rows(TIMES, load, vane=angle % 360)
    plain = Plant().take(samples)
    plant = Plant('[[signals]]\nnames = "vane"\nangle = true').take(samples)
    errors = [np.abs(p.column("prediction") - load)[100:].mean() for p in (plant, plain)]
    assert errors[0] < 0.6 < errors[1] and not plant.fired


@pytest.mark.parametrize("seed", range(3))
def test_a_nacelle_that_follows_the_wind_all_round_is_quiet_until_it_does_not(seed):
    rng = np.random.default_rng(seed)
    wind = np.cumsum(rng.normal(0, 12, len(TIMES)))
    yaw = wind + rng.normal(0, 2, len(TIMES))
    yaw[1300:1340] += 40
    plant = Plant('[[signals]]\nnames = ["target", "wind"]\nangle = true')
    plant.take(rows(TIMES, yaw % 360, wind=wind % 360))
    assert np.ptp(wind) > 360
    assert plant.paged_rows() and all(1300 <= row < 1340 for row in plant.paged_rows())


def test_a_reading_outside_the_valid_range_is_as_if_it_were_missing():
    wind, power = weather(0)
    broken = {"power": power.copy(), "wind": wind.copy()}
    missing = {"power": power.copy(), "wind": wind.copy()}
    for name, at in (("power", [20, 500, 700]), ("wind", [10, 600, 601])):
        broken[name][at], missing[name][at] = -999, np.nan
    told = '[[signals]]\nnames = ["target", "wind"]\nvalid = [0, inf]'
    plant = Plant(told).take(rows(TIMES, broken["power"], wind=broken["wind"]))
    twin = Plant().take(rows(TIMES, missing["power"], wind=missing["wind"]))
    assert plant.predictions == twin.predictions and plant.alerts == twin.alerts


@pytest.mark.parametrize("batch", [1440, 7])
def test_a_sensor_that_stays_invalid_is_one_warning(batch):
    level = np.random.default_rng(0).normal(50, 1, len(TIMES))
    level[1000:1100] = 850
    plant = Plant(SEVERAL + '[[signals]]\nnames = "*"\nvalid = [-40, 150]')
    samples = rows(TIMES, heat=level)
    for start in range(0, len(samples), batch):
        plant.take(samples[start : start + batch])
        if start == 1050:
            plant.restart()
    assert plant.story("kind", "offset", "severity", "resolution") == [
        ("invalid", 1002, "warning", None),
        ("invalid", 1102, "warning", "recovered"),
    ]
    assert "outside its valid range, at 850" in plant.alerts[0]["summary"]


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('[[signals]]\nnames = "Wind"\nangle = true', "matches no signal; did you mean 'wind'?"),
        ('[[signals]]\nnames = "wind"\nstreams = "x*"\nangle = true', "'x*', and there are none"),
        ('[alerts]\nrunning = "rpm > 1"', "m has no signal 'rpm'; there are target, wind"),
        ("[alerts]\nrunning = 'wind == \"a\"'", "m has no text field 'wind'"),
        ("[alerts]\nhealthy = [2026-03-02, 2026-03-02T05:00:00]", "had 30 usable samples"),
        ("[alerts]\nhealthy = [2027-03-02, 2027-04-02]", "no sample has a time in that period"),
        ('[[alerts.overrides]]\nlabels = {a = "b"}\nholidays = "DE"', "a=b', and there are none"),
    ],
)
def test_what_has_no_effect_is_named(toml, message):
    wind, power = weather(0)
    plant = Plant(toml).take(rows(TIMES[:200], power[:200], wind=wind[:200]))
    (doubt,) = doubts(plant.streams, whole=True)
    assert message in doubt


def test_the_manuals_settings_leave_only_a_turbines_own_faults():
    page = (Path(__file__).parents[2] / "docs" / "plant.md").read_text(encoding="utf-8")
    toml = page.split("```toml\n")[1].split("```")[0]
    assert len(toml.splitlines()) <= 10
    rng, times = np.random.default_rng(0), clock(30, 600)
    weather = lfilter([0.2], [1, -0.98], rng.normal(size=(2, len(times))))
    storms = sum(np.exp(-(((np.arange(len(times)) - at) / 8) ** 2)) for at in (300, 3000))
    wind = np.abs(7 + 3 * weather[0]) + 8 * storms
    direction = (350 + 25 * weather[1]) % 360
    power = 2000 / (1 + np.exp(8 - wind)) * (wind > 3.5) * rng.normal(1, 0.02, len(times))
    pitch = np.where(wind > 3.5, 2 * np.logaddexp(0, wind - 11), 90) + rng.normal(
        0, 0.2, len(times)
    )
    trip = 3500 + np.argmax(wind[3500:] > 8)
    power[trip : trip + 12] = 0
    samples = rows(times, wind=wind, direction=direction, power=power, pitch=pitch)
    assert Plant(SEVERAL).take(samples).paged_rows(1000)[0] < trip
    plant = Plant(SEVERAL + toml).take(samples)
    assert not {"m/wind", "m/direction"} & {alert["stream"] for alert in plant.alerts}
    assert [row - trip for row in plant.paged_rows(1000)] in ([0], [1], [2])


def test_the_library_takes_the_same_knowledge_and_saves_it():
    angle, wind = heading(0) % 360, np.where(np.arange(len(TIMES)) % 100 == 50, -999, 5.0)
    running = np.arange(len(TIMES)) // 100 != 9
    told = '[[signals]]\nnames = "wind"\nvalid = [0, 50]\n' + ANGLE
    told += '\n[alerts]\nrunning = "on"\nsettle = "1h"\nhealthy = [2026-03-03, 2026-03-05]'
    plant = Plant(told).take(rows(TIMES, angle, on=running, wind=wind))
    model = VFFMOSELM().describe(
        Sensor(turn=360),
        {"wind": Sensor(low=0, high=50)},
        settle=3600,
        healthy=(datetime(2026, 3, 3), datetime(2026, 3, 6)),
    )
    normals = []
    for part in (slice(1002), slice(1002, None)):
        features = {"on": running[part], "wind": wind[part]}
        normals.append(model.run(features, angle[part], TIMES[part], running=running[part]).normal)
        model = VFFMOSELM.from_bytes(model.to_bytes())
    np.testing.assert_array_equal(np.concatenate(normals), plant.column("normal"))
    assert abs((model.forecast([600])[0].value - 352 + 180) % 360 - 180) < 3


def test_the_library_names_a_described_feature_that_never_comes():
    model, wind = VFFMOSELM().describe(features={"Wind": Sensor(turn=360)}), heading(0)
    with pytest.warns(UserWarning, match=r"have not come: \['Wind'\].* are \['wind'\]"):
        model.run({"wind": wind}, wind, TIMES)
