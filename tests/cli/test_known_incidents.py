"""`vffm backtest --incidents`, and the file that it reads."""

import gzip
import json
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from vffm_worker.backtest import known_file
from vffm_worker.backtest.known_file import KnownFile
from vffm_worker.errors import UsageError

from tests.backtest.running import lines

RUN = "backtest tanks.csv --target level --stream tank --out out --incidents known.csv"
KNOWN = """start,end,tank,name
2026-03-03 09:00,2026-03-03 14:00,north,Valve
2026-03-04 02:00,,south,Nothing to see
2025-01-01 00:00,,,Long ago
"""
HEADER = "start,end,stream,name\n"


def write_tanks(time="time"):
    """North is high from 09:20 on 3 March, and south has a spike that nobody noted."""
    levels = np.random.default_rng(0).normal(50, 1, (800, 2))
    levels[400:440, 0] += 80
    levels[700, 1] += 80
    times = np.datetime64("2026-03-02T00:00") + 5 * np.arange(800)
    rows = (f"{times[n]},{('north', 'south')[k]},{y}" for (n, k), y in np.ndenumerate(levels))
    Path("tanks.csv").write_text("\n".join([f"{time},tank,level", *rows]))


@pytest.fixture
def tanks(vffm):
    write_tanks()
    Path("known.csv").write_text(KNOWN)


def checked():
    return json.loads(Path("out/summary.json").read_text())["known"]


def read(tmp_path, content, zone=None, order=None):
    path = tmp_path / "known.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    known = KnownFile(path, zone and ZoneInfo(zone), order, ["Pump"]).read()
    return [(f"{e.start:%d %H:%M%z}", f"{e.end:%d %H:%M}", *e.patterns, e.name) for e in known[0]]


def test_the_terminal_and_the_summary_say_what_was_caught_even_with_no_report(vffm, tanks):
    code, output, errors = vffm(f"{RUN} --no-report")
    alerts = lines(Path("out/alerts.jsonl"))
    page = next(each for each in alerts if each["severity"] == "critical")
    delay = datetime.fromisoformat(page["timestamp"]) - datetime.fromisoformat("2026-03-03T09:00Z")
    soon = f"after {delay.seconds // 60} min"
    told = [" ".join(line.split()) for line in output.splitlines()]
    assert (code, told[0][:8]) == (0, "Pages 2,")
    assert told[9:13] == [
        f"Known incidents: caught 1 of 2, the median {soon}; 1 of 2 pages false",
        "2025-01-01 00:00 outside the data Long ago",
        f"2026-03-03 09:00 caught {soon} north: Valve",
        "2026-03-04 02:00 missed south: Nothing to see",
    ]
    assert len(told[15:]) == len(checked()["levels"]) == 9
    assert f"1 (this run) 1 of 2 {soon} 2 1" in told
    assert "Left out 1 of 3 known incidents, as the data runs from 2026-03-02" in errors
    assert checked()["levels"][5]["delays"] == [None, delay.seconds, None]
    assert checked()["false_episodes"] == [["south", alerts[-1]["episode"]]]


@pytest.mark.parametrize(
    ("time", "option"),
    [("time", "--timezone Asia/Tokyo"), ("time (UTC+09:00)", ""), ("time (Asia/Tokyo)", "")],
)
def test_times_with_no_zone_are_in_that_of_the_data(vffm, tanks, time, option):
    write_tanks(time)
    assert "caught 1 of 2" in vffm(f"{RUN} {option} --no-report")[1]
    assert checked()["incidents"][1]["start"] == "2026-03-03T09:00:00+09:00"


@pytest.mark.parametrize(
    ("row", "options", "cause"),
    [
        ("2026-03-03,,nort,", "", "'nort' matches no stream, asset or label (did you mean 'north'"),
        ("2026-03-03,,boiler*,", "", "'boiler*' matches no stream, asset or label (there are "),
        ("2026-03-03,,north/flow,", "--target *", "(did you mean 'north/level'?)"),
        ("2026-03-03,,north,", "--time=", "--incidents needs data with times"),
        ("2026-03-03,,north,", "--incidents other.csv", "--incidents may be given only once"),
    ],
)
def test_what_cannot_be_checked_is_refused_before_the_run(vffm, tanks, row, options, cause):
    Path("known.csv").write_text(HEADER + row)
    code, _, errors = vffm(f"{RUN} {options}")
    assert (code, cause in errors, Path("out").exists()) == (2, True, False), errors


def test_a_missing_file_is_named_before_the_data_is_read(vffm):
    errors = vffm("backtest gone.csv --incidents lost.csv")[2]
    assert "--incidents lost.csv: No such file" in errors


@pytest.mark.parametrize(
    "content",
    [
        f"{HEADER}2026-03-14 23:00,2026-03-15 01:30,süd,Seal\n2026-03-20 08:00,,,\n",
        "Incidents in 2026\n\nSTART;End;Asset;Title\n;;;\n20.03.2026 08:00;-;;\n\n"
        "14.03.2026 23:00;15.03.2026 01:30;süd;Seal\n".encode("utf-8-sig"),
        "ID\tSummary\tPump\tStarted at\tResolved at\tOwner\r\n"
        "1\tSeal\tsüd\t3/14/2026 11:00 PM\t3/15/2026 1:30 AM\tAl\r\n"
        "2\t\t\t3/20/2026 8:00 AM\tN/A\tBo\r\n".encode("utf-16"),
        "Date,From,To,Host,Description\n14 Mar 2026,23:00,01:30,süd,Seal\n20 Mar 2026,08:00,,,\n",
        "Start date,Start time,End date,End time,stream,name\n"
        "2026-03-14,23:00,2026-03-15,01:30,süd,Seal\n2026-03-20,08:00,,,,\n",
        "startTime,endTime,stream,name\n1773529200,1773538200,süd,Seal\n1773993600,,,\n",
        f"{HEADER}46095.958333333336,46096.0625,süd,Seal\n46101.333333333336,,,\n",
        gzip.compress(
            f"{HEADER}2026-03-15T00:00+01:00,2026-03-15T01:30Z,süd,Seal\n2026-03-20T08:00Z,,,".encode(),
            mtime=0,  # the bytes name the test, and must be alike in every process
        ),
    ],
)
def test_the_file_is_read_as_people_save_it(tmp_path, content):
    assert read(tmp_path, content) == [
        ("14 23:00+0000", "15 01:30", "süd", "Seal"),
        ("20 08:00+0000", "20 09:00", ""),
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("start\n2026-03-14\n", ("14 00:00+0100", "15 00:00", "")),
        ("start,end\n2026-03-14,2026-03-15\n", ("14 00:00+0100", "16 00:00", "")),
        ("time,name\n03/04/2026 10:00,a\n", ("03 10:00+0200", "03 11:00", "a")),
        ("start (UTC),name\n2026-03-14 10:00,a\n", ("14 10:00+0000", "14 11:00", "a")),
    ],
)
def test_dates_are_whole_days_and_zones_and_orders_are_followed(tmp_path, content, expected):
    assert read(tmp_path, content, "Europe/Paris", "day-first") == [expected]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it lists no incident"),
        (HEADER, "it lists no incident"),
        ("2026-03-14 09:00,2026-03-14 10:00,a\n2026-03-15 09:00,,b\n", "under a header such as"),
        ("at,name\n2026-03-14 09:00,a\n", "no column 'start'; the columns are 'at', 'name'"),
        (f"{HEADER}03/04/2026 09:00,,a,b\n", "Pass --date-order day-first or"),
        (f"{HEADER}2026-02-30 09:00,,a,b\n", "'2026-02-30 09:00' is not a date and time"),
        (f"{HEADER}2026-03-14 09:00,soon,a,b\n", "'soon' is not a date and time"),
        (f"{HEADER}2026-03-14 09:00,,a,b\nlast week,,a,b\n", "'last week,,a,b' has no start"),
        (f"{HEADER}last week,,a,b\n2026-03-14 09:00,,a,b\n", "'last week,,a,b' has no start"),
        (f"{HEADER}2026-03-14 09:00,,a,b\n,,a,c\n2026-03-15 09:00,,a,b\n", "',,a,c' has no start"),
        (f"{HEADER}2026-03-14 09:00,2026-03-14 08:00,a,b\n", "ends before it starts"),
        (f"{HEADER}2026-03-14 09:00,,a,b\n2026-03-15 09:00,,a,b,c\n", "the row has 5 cells"),
        (f"{HEADER}2026-03-14 09:00,,a,b\n2026-03-15 09:00,Bad reboot\n", "has 2 cells"),
        (f"{HEADER}14 Mar 09:00,,a,b\n", "'14 Mar 09:00' is not a date and time"),
        (f"{HEADER}2026-03-14,9999-12-31,a,b\n", "past the year 9999"),
        (HEADER + "2026-03-14 09:00,,a,b\n" * 11, "it has 11 rows, and the limit is 10"),
        (" " * (known_file.MOST_BYTES + 1), "it is over 4 MB"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, monkeypatch, content, cause):
    monkeypatch.setattr(known_file, "MOST_INCIDENTS", 10)
    with pytest.raises(UsageError, match=r"--incidents .*known\.csv: ") as refusal:
        read(tmp_path, content)
    assert cause in str(refusal.value)
