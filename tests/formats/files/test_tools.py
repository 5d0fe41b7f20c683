"""Files as sysstat, CloudWatch, Performance Monitor and loggers write them."""

import json
import random
from datetime import datetime, timedelta

import pytest
from vffm_worker.formats.files import text

from tests.formats.files.test_exports import EARLY, EXPECTED, FLOWS, LATE, TIMES, readings, rows


def sadf(zone, hours=0, **more):
    """Laid out as by `sadf -j`: the outer objects open on the first line."""
    statistics = [
        {
            "timestamp": {"date": f"{local:%F}", "time": f"{local:%T}", **zone, "interval": 60},
            "cpu-load": [{"cpu": "all", "idle": flow}, {"cpu": "0", "idle": flow / 2}],
        }
        for time, flow in zip(TIMES, FLOWS, strict=True)
        for local in [time + timedelta(hours=hours)]
    ]
    statistics.insert(3, {})  # The first record after a restart has no rates.
    host = {"nodename": "oven", "file-date": "2026-03-13", "timezone": "JST"}
    hosts = json.dumps([host | {"statistics": statistics, **more}], indent="\t")
    return f'{{"sysstat": {{\n\t"hosts": {hosts}\n}}}}\n'


@pytest.mark.parametrize(
    ("zone", "hours", "given"),
    [
        ({"tz": "UTC"}, 0, None),
        ({"tz": "UTC"}, 0, "Europe/Paris"),
        ({"tz": "CET"}, 1, None),
        ({"tz": "+03"}, 3, None),
        ({"utc": 1}, 0, "Europe/Paris"),
        ({"utc": 0}, 1, "Europe/Paris"),
    ],
)
def test_sysstats_json_is_one_document_whose_times_name_their_zone(read, zone, hours, given):
    boot = {"boot": {"date": "2026-03-14", "time": "09:02:30", "cpu_count": 1} | zone}
    result = read(sadf(zone, hours, restarts=[boot]), target="cpu-load.0.idle", timezone=given)
    assert [(row.time, row.target) for row in result.rows] == EXPECTED
    assert [row.features["cpu-load.1.idle"] for row in result.rows] == [y / 2 for y in FLOWS]
    assert not result.rejects


RECORDS = [json.dumps({"time": f"{t}", "y": y}) for t, y in zip(TIMES, FLOWS, strict=True)]


@pytest.mark.parametrize(
    "content",
    [
        '{"rows": [\n' + ",\n".join(RECORDS) + "\n]}\n",
        '{"rows": [' + ",\n".join(RECORDS) + "]}",
        '{"site": "a"\n,"rows":\n[' + "\n,".join(RECORDS) + "]}\n",
        '{"site": "a",\n"rows": [' + " " * (3 << 20) + ",".join(RECORDS) + "]}\n",
        "".join('{"rows": [\n' + ",".join(RECORDS[part]) + "]}\n" for part in (EARLY, LATE)),
    ],
    ids=["a row a line", "no break at first", "commas in front", "a long line", "two pages"],
)
def test_a_document_is_not_taken_for_lines(read, content):
    assert readings(read(content)) == EXPECTED


@pytest.mark.parametrize(
    ("envelope", "spelling"),
    [
        ({"timestamp": "2026-03-20T00:00:00Z"}, "%FT%TZ"),
        ({"date": "03/14/2026"}, "%FT%T+0000"),
        ({"date": "03/14/2026"}, "%r"),
    ],
    ids=["made at", "iostat", "mpstat"],
)
def test_the_time_of_an_envelope_does_not_make_it_one_row(read, envelope, spelling):
    inner = [{"time": f"{t:{spelling}}", "y": y} for t, y in zip(TIMES, FLOWS, strict=True)]
    assert readings(read(json.dumps({"hosts": [envelope | {"statistics": inner}]}))) == EXPECTED


def test_rows_that_hold_events_are_no_envelopes(read):
    content = [json.loads(each) | {"events": [{"time": "2026-03-01 00:00"}]} for each in RECORDS]
    assert readings(read(json.dumps(content))) == EXPECTED


@pytest.mark.parametrize("first", ['{"time": "2026-03', '{"y": 1,', '{"y":', '00", "y": 1}'])
def test_lines_whose_first_is_cut_are_not_taken_for_a_document(read, first):
    result = read("\n".join([first, *RECORDS]))
    assert (result.column("target"), len(result.rejects)) == (FLOWS, 1)


@pytest.mark.parametrize("notice", ["[09:02] logger restarted", '{"event": "restart"}'])
def test_a_notice_among_json_lines_is_no_reject(read, notice):
    result = read("\n".join([*RECORDS[EARLY], notice, *RECORDS[LATE]]))
    assert readings(result) == EXPECTED
    assert "Passed over 1 line" in result.notes or "Left out 1 of 7 rows" in result.notes


def test_a_json_reading_with_no_time_is_a_reject(read):
    assert read("\n".join([*RECORDS, '{"y": 1}'])).faults() == [(6, "bad_timestamp")]


ORDERS = {
    "in strides": [n for start in range(7) for n in range(start, 42, 7)],
    "in blocks": [n for start in (14, 28, 7, 35, 0, 21) for n in range(start, start + 7)],
    "at random": random.Random(1).sample(range(42), 42),
}


@pytest.mark.parametrize("order", [*ORDERS.values(), [*range(1, 42), 0]], ids=[*ORDERS, "but one"])
def test_the_points_of_a_document_are_sorted(read, order):
    points = [{"Timestamp": 1773478800 + 60 * n, "y": n, "Unit": "None"} for n in order]
    result = read(json.dumps({"Label": "Litres", "Datapoints": points}, indent=4))
    assert result.column("target") == list(range(42))
    assert "were put in order of time" in result.notes


@pytest.mark.parametrize("order", ORDERS)
def test_a_table_in_long_runs_is_sorted(read, order):
    content = "time,y\n" + "".join(f"{1773478800 + 60 * n},{n}\n" for n in ORDERS[order])
    assert read(content).column("target") == list(range(42))


def test_a_sorted_file_is_not_said_to_be_put_in_order(read):
    content = "time,tag,value\n" + rows("{t},y,{y}\n{t},x,1")
    result = read(content, tag="tag", value="value")
    assert result.column("target")[1::2] == FLOWS
    assert "order" not in result.notes


def perfmon(zone, *times):
    return f'"(PDH-CSV 4.0) {zone}","y"\n' + "".join(f'"{time}:00.000","1"\n' for time in times)


@pytest.mark.parametrize("given", [None, "Asia/Tokyo"])
@pytest.mark.parametrize(
    ("zone", "time"),
    [
        ("(GMT Daylight Time)(-60)", "11:00"),
        ("(GMT Standard Time)(-60)", "11:00"),
        ("(India Standard Time)(-330)", "06:30"),
        ("(E. South America Standard Time)(180)", "15:00"),
        ("(Mitteleuropäische Sommerzeit)(-120)", "10:00"),
        ("(Eastern Daylight Time)(240)", "16:00"),
        ("(Mountain Standard Time)(420)", "19:00"),
        ("(Coordinated Universal Time)(0)", "12:00"),
    ],
)
def test_perfmon_gives_its_offset_and_has_the_month_first(read, zone, time, given):
    result = read(perfmon(zone, "07/04/2026 12:00"), timezone=given)
    assert result.column("time") == [f"2026-07-04T{time}:00Z"]


@pytest.mark.parametrize(
    ("zone", "given", "times"),
    [
        ("(GMT Standard Time)(0)", "Europe/London", ["12:00", "11:00"]),
        ("(Eastern Standard Time)(300)", None, ["17:00", "16:00"]),
    ],
)
def test_a_zone_that_fits_perfmons_offset_follows_the_clocks(read, monkeypatch, zone, given, times):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 1)
    result = read(perfmon(zone, "02/20/2026 12:00", "04/20/2026 12:00"), timezone=given)
    assert [time[11:16] for time in result.column("time")] == times


@pytest.mark.parametrize(
    "spelling", ["%Y%m%d:%H%M", "%Y%m%d:%H%M%S", "%Y%m%d:%H:%M", "%F:%H%M", "%F:%T", "%d%b%Y:%H%M"]
)
def test_a_colon_may_join_the_date_and_the_clock_time(read, spelling):
    assert readings(read("time,y\n" + rows(f"{{t:{spelling}}},{{y}}"))) == EXPECTED


YEARLESS = [
    ("time", "%b %d %T", None),
    ("logged", "%d-%b %R", None),
    ("timestamp", "%m/%d %R", None),
    ("time", "%d.%m. %R", None),
    ("Date,Time", "%b %d,%R", None),
    ("time", "%m/%d %R", "%m/%d %H:%M"),
    ("time", "%j %Hh%M", "%j %Hh%M"),
]


@pytest.mark.parametrize(("name", "spelling", "pattern"), YEARLESS)
@pytest.mark.parametrize(
    ("above", "column", "cell"),
    [
        ("Year: 2026\n", "", ""),
        ("Model 2000\nStarted 03/14/2026\nExported 2027-01-05\n", "", ""),
        ("Boiler log of March 2026\n", "", ""),
        ("", ",Year", ",2026"),
    ],
)
def test_a_year_is_taken_from_the_file(read, name, spelling, pattern, above, column, cell):
    content = f"{above}{name},y{column}\n" + rows(f"{{t:{spelling}}},{{y}}{cell}")
    assert readings(read(content, time_format=pattern)) == EXPECTED


@pytest.mark.parametrize(("name", "spelling", "pattern"), YEARLESS)
@pytest.mark.parametrize(
    "above", ["", "Model 2000\n", "Exported 2027-01-05\n", "From 2025-11-01 to 2026-03-14\n"]
)
def test_a_year_is_not_guessed(refusal, name, spelling, pattern, above):
    content = f"{above}{name},y\n" + rows(f"{{t:{spelling}}},{{y}}")
    assert "have no year" in refusal(content, time_format=pattern)


def test_only_a_column_of_years_leads_over_new_year(read, refusal):
    times = [datetime(2027, 12, 31, 23), datetime(2028, 1, 1), datetime(2028, 2, 29)]
    content = "time,y,year\n" + "".join(f"{time:%b %d %R,1,%Y}\n" for time in times)
    assert read(content).column("time") == [f"{time:%FT%TZ}" for time in times]
    assert "may pass New Year" in refusal("Year: 2027\n" + content.replace("year", "x"))


def test_a_format_with_no_date_is_refused(refusal):
    assert "has no date" in refusal("time,y\n" + rows("{t:%R},{y}"), time_format="%H:%M")


@pytest.mark.parametrize("block", [1 << 20, 1])
@pytest.mark.parametrize("place", [0, 3, 6])
@pytest.mark.parametrize(
    "notice",
    [
        "oven;-1;2026-03-14 09:02:30 UTC;LINUX-RESTART\t(2 CPU)",
        "oven;-1;2026-03-14 09:02:30 UTC;COM disk swapped",
        "oven;-1;2026-03-14 09:02:30 UTC;RESTART",
        "2026-03-14 09:02:30 Logger restarted",
        "2026-03-14 09:02:30 Logger restarted;;;;",
        "*** power lost ***\n\n*** firmware 2.1 ***\n-----\n",
    ],
)
def test_notices_between_rows_are_passed_over(read, monkeypatch, notice, place, block):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", block)
    lines = rows("oven;60;{t} UTC;sda;{y}").splitlines()
    lines.insert(place, notice)
    result = read("\n".join(["# hostname;interval;timestamp;DEV;y", *lines]))
    assert readings(result) == EXPECTED
    assert "Passed over" in result.notes


def test_a_notice_is_passed_over_where_there_are_no_times(read):
    result = read("x,y\n1,2\nconnection lost\n3,4\n")
    assert (result.column("target"), result.rejects) == ([2, 4], [])


@pytest.mark.parametrize("row", ["{},north", "{},7,pump stopped", "{};north pump;7;8"])
def test_a_damaged_row_is_no_notice(read, row):
    whole = "{t},north,1,{y}"
    damaged = row.format("2026-03-14 09:02:30")
    content = f"time,pump,x,y\n{rows(whole, EARLY)}{damaged}\n{rows(whole, LATE)}"
    assert read(content).faults() == [(3, "malformed")]


@pytest.mark.parametrize("target", ["us", "*", None])
@pytest.mark.parametrize(
    "content",
    [
        "procs ---cpu--- --timestamp--\n r  us id  UTC\n" + rows(" 1  {n} 59 {t}"),
        "procs ---cpu---\n r  us id\n 1  12 59\n",
        "Linux (oven) \t14.03.2026\n\n09:00:00  CPU  us  id\n" + rows("{t:%T}  all  {n},25  7,50"),
        "time us\n" + rows("{t:%FT%T} {y}"),
    ],
    ids=["vmstat -t", "vmstat", "sar", "two columns"],
)
def test_columns_set_apart_by_spaces_are_refused_as_such(refusal, content, target):
    assert "set apart by spaces" in refusal(content, target=target)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('<?xml version="1.0"?>\n<sysstat><cpu y="1"/></sysstat>\n', "it is XML or HTML"),
        ("<html><table><tr><td>y</td></tr></table></html>", "it is XML or HTML"),
        (bytes(range(256)) * 9, "it is not text"),
        ("time,pump name,z\n" + rows("{t},pump {n},{y}"), "there is no column 'y'"),
    ],
    ids=["XML", "HTML", "binary", "spaces within cells"],
)
def test_other_kinds_of_file_are_refused_as_what_they_are(refusal, content, cause):
    assert cause in refusal(content)


def test_a_name_that_the_wrong_code_page_hides_points_to_the_option(read, refusal):
    content = ("time,Größe\n" + rows()).encode("cp850")
    assert "--encoding" in refusal(content, target="Größe")
    assert readings(read(content, target="Größe", encoding="cp850")) == EXPECTED


def test_the_zeros_that_a_loss_of_power_leaves_do_not_change_the_encoding(read):
    assert readings(read("time,y\n" + rows() + "\0" * 512)) == EXPECTED
