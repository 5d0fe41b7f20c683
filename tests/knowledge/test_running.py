"""While a machine does not run, nothing is judged or learned as normal, and episodes wait."""

import numpy as np
import pytest
from msgspec.structs import replace
from vffm_worker.formats.samples import Treatment
from vffm_worker.pipeline import conditions
from vffm_worker.pipeline.doubts import doubts

from tests.knowledge.plant import Plant, clock, rows, settings

TIMES = clock(2, 60)
RUNNING = '[alerts]\nrunning = "rpm > 100"\nsettle = "10m"\n'
STOPS = [(400, 460), (1500, 1900), (2300, 2600)]


def machine(seed):
    """After a start it takes eight minutes to warm up."""
    rng = np.random.default_rng(seed)
    rpm = rng.normal(1000, 30, len(TIMES))
    heat, flow = rng.normal(70, 0.5, len(TIMES)), 0.1 * rpm + rng.normal(0, 1, len(TIMES))
    for start, end in STOPS:
        rpm[start:end], flow[start:end], heat[start:end] = 0, 0, 20
        heat[end : end + 8] -= np.linspace(50, 5, 8)
    return {"rpm": rpm, "heat": heat, "flow": flow}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("target", ['"*"', '["heat", "flow"]'])
def test_stops_are_quiet_and_a_fault_between_them_pages(seed, target):
    columns, several = machine(seed), f"[input]\ntarget = {target}\n"
    columns["heat"][2100:2130] += 10
    samples = rows(TIMES, **columns)
    assert any(a["offset"] < 2100 for a in Plant(several).take(samples).fired)
    plant = Plant(several + RUNNING).take(samples[:1903])
    plant.restart()
    plant.take(samples[1903:])
    assert plant.pages and all(2100 <= alert["offset"] < 2150 for alert in plant.fired)
    normal = plant.column("normal", "m/heat")
    assert np.isnan(normal[1500:1910]).all() and normal[1910] == pytest.approx(70, abs=1)


@pytest.mark.parametrize("target", ['"*"', '["heat", "flow"]'])
def test_an_open_episode_waits_through_a_stop(target):
    columns = machine(0)
    columns["heat"][1440:2000] += 10
    plant = Plant(f"[input]\ntarget = {target}\n{RUNNING}").take(rows(TIMES, **columns))
    (page,) = plant.pages
    (end,) = [a for a in plant.alerts if a["episode"] == page["episode"] and a["resolution"]]
    assert (end["resolution"], end["offset"] > 2000) == ("recovered", True)
    assert not [alert for alert in plant.alerts if 1500 <= alert["offset"] < 1910]


@pytest.mark.parametrize(("lag", "batch"), [(3, 6000), (30, 6000), (30, 47)])
def test_a_late_label_is_judged_only_if_the_machine_ran_at_its_sample(lag, batch):
    columns, sent = machine(0), []
    samples = rows(TIMES, columns["heat"], rpm=columns["rpm"])
    for n, each in enumerate(samples):
        more = {"new": 1.0} if n > 1910 else {}  # so that the model widens while labels wait
        asks = {"features": each.features | more, "target": np.nan}
        sent.append(replace(each, **asks, treatment=Treatment(str(n))))
        if n >= lag:
            label = {"features": {}, "target": samples[n - lag].target}
            sent.append(replace(each, **label, treatment=Treatment(str(n - lag))))
    plant = Plant(RUNNING)
    for start in range(0, len(sent), batch):
        plant.take(sent[start : start + batch])
        if start % 5 == 0:
            plant.restart()
    unjudged = np.isnan(plant.column("normal")[~np.isnan(plant.column("target"))])
    idle = [row for start, end in STOPS for row in range(start, end + 10)]
    assert (100 + np.flatnonzero(unjudged[100:])).tolist() == idle and not plant.pages


def test_a_machine_that_has_stopped_is_not_missed_and_one_that_runs_is():
    samples = rows(TIMES, **machine(0))
    for last, kinds in ((1510, []), (1490, ["silent"])):
        plant = Plant(f'[input]\ntarget = "*"\n{RUNNING}').take(samples[:last])
        plant.listen(3600, now=float(TIMES[last]) + 3600)
        assert [alert["kind"] for alert in plant.fired] == kinds


def test_a_limit_does_not_apply_to_a_machine_that_has_stopped():
    columns = machine(0)
    columns["heat"][2800] = 30
    samples = rows(TIMES, columns["heat"], rpm=columns["rpm"])
    plant = Plant(RUNNING + "limit_below = 40").take(samples)
    assert [alert["offset"] for alert in plant.fired if alert["kind"] == "limit"] == [2800]


def test_a_missing_or_invalid_value_leaves_the_machine_as_it_was():
    columns = machine(0)
    columns["rpm"][[1000, 1600]], columns["rpm"][[1001, 1601]] = np.nan, (-999, 9999)
    plant = Plant(RUNNING + '[[signals]]\nnames = "rpm"\nvalid = [0, 5000]')
    plant.take(rows(TIMES, columns["heat"], rpm=columns["rpm"]))
    assert np.isnan(plant.column("normal")[[1000, 1001, 1600, 1601]]).tolist() == [0, 0, 1, 1]


def test_a_condition_names_a_joined_series_by_its_metric_if_there_is_only_one():
    columns = machine(0)
    joined = {"rpm,shaft=a": columns["rpm"]}
    plant = Plant(RUNNING).take(rows(TIMES, columns["heat"], **joined))
    assert not plant.fired and not doubts(plant.streams, whole=True)
    plant = Plant(RUNNING).take(rows(TIMES, columns["heat"], **joined, **{"rpm,shaft=b": TIMES}))
    assert "there are target, rpm,shaft=a, rpm,shaft=b" in doubts(plant.streams, whole=True)[0]


@pytest.mark.parametrize("whole", [False, True])
def test_a_condition_that_never_holds_is_named(whole):
    heat, modes = machine(0)["heat"], ["auto"] * len(TIMES)
    plant = Plant("[alerts]\nrunning = 'state == \"Auto\"'").take(rows(TIMES, heat, modes=modes))
    (doubt,) = doubts(plant.streams, whole=whole)
    assert "never held, so m has had 2,880 samples" in doubt


def test_a_condition_may_read_text():
    columns = machine(0)
    modes = ["auto" if each else "off" for each in columns["rpm"]]
    plant = Plant("[alerts]\nrunning = 'state == \"auto\"'\nsettle = 600")
    plant.take(rows(TIMES, columns["heat"], modes=modes))
    assert not plant.fired and np.isnan(plant.column("normal")[1500:1910]).all()


@pytest.mark.parametrize(
    ("text", "stopped"),
    [
        ("a > 1", [1, 0, 0, np.nan]),
        ("a>=1 AND b = 0", [0, 1, 0, np.nan]),
        ("a > 2 or b", [1, 0, 0, np.nan]),
        ("a > 1 and b == true", [1, 0, 1, 1]),
        ("a < 2 and b != 0 or a == 3 or b == false and a < -1e3", [1, 1, 0, np.nan]),
        ("Wind Speed (m/s) <= 1", [0, 1, 1, np.nan]),
        ("`x or y,mode=a` > 1", [1, 0, 0, np.nan]),
    ],
)
def test_conditions(text, stopped):
    a = np.array([1, 2, 3, np.nan])
    values = {"a": a, "b": np.array([0.0, 1, 0, 0]), "Wind Speed (m/s)": a, "x or y,mode=a": a}
    found = conditions.fails(
        conditions.parse(text), lambda each: each.of_numbers(values[each.name])
    )
    np.testing.assert_array_equal(found, stopped)


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("running = \"__import__('os').system('true')\"", "is not a comparison"),
        ('running = "(a > 1 or b > 1) and c"', "without brackets"),
        ('running = "a > 1 && b > 1"', "is not a number"),
        ('running = "a > b"', "is not a number"),
        ('running = "a > nan"', "is not a number"),
        ('running = "a >"', "is not a comparison"),
        ("running = \"a > 'x'\"", "orders text"),
        (f'running = "{"a > 1 or " * 60}a"', "may have 500 characters"),
        ('settle = "5m"', "needs running"),
        ('holidays = "Germany"', "not a country whose holidays are known; write DE"),
        ('holidays = "DE-XX"', "DE has no region 'XX'; it has BB"),
        ('holidays = ["2026-02-30"]', "is not a date"),
        ("healthy = [2026-03-02]", "a start and an end"),
        ("healthy = [2026-03-02, 2026-02-02]", "must be after the start"),
        ('healthy = ["March", "April"]', "'March' is not a date"),
        ('[[alerts.mutes]]\nstreams = "*"\nstart = "22:00"\nend = 2026-03-02', "both have dates"),
        ('[[alerts.mutes]]\nstreams = "*"\nstart = "1:00"\nend = "2:00"\ndays = [32]', "weekday"),
        ('[[alerts.mutes]]\nstreams = "*"\nstart = "1:00"\nend = "2:00"\ndays = "mon-fri"', "nor"),
        ('[[signals]]\nnames = "a"', "needs input_only, angle or valid"),
        ('[[signals]]\nnames = "a"\nvalid = [5, 1]', "the lowest and the highest"),
        ('[[signals]]\nnames = "a"\nvalid = [nan, 1]', "the lowest and the highest"),
    ],
)
def test_a_mistake_in_the_settings_is_named(toml, message):
    with pytest.raises(ValueError) as refusal:
        settings(f"[alerts]\n{toml}")
    assert message in str(refusal.value)
