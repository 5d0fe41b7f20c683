from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from vffm_worker.formats.files import text


def column(*cells, name="timestamp"):
    return f"{name};y\n" + "".join(f"{cell};1\n" for cell in cells)


@pytest.mark.parametrize(
    "cell",
    [
        "2026-03-14T21:05:00Z",
        "2026-03-14 21:05",
        "2026-03-14T22:05:00+01:00",
        "2026-03-14 15:35:00.000000000 -0530",
        "2026-03-14 21:05:00 UTC",
        "2026-03-14 22:05:00 +0100 CET",
        "2026-03-14T22:05:00+01:00[Europe/Paris]",
        "2026-03-14 22:05 GMT+1",
        "Mar 14, 2026 @ 21:05:00.000",
        "2026/3/14 21:05",
        "14/03/2026 21:05",
        "14.03.26 21:05:00,0",
        "3/14/2026 9:05 PM",
        "14-Mar-2026 21:05:00",
        "March 14, 2026 9:05:00 pm",
        "Sat, 14 Mar 2026 21:05:00 GMT",
        "20260314T210500Z",
        "202603142105",
        "20260314210500",
        "20260314210500000",
        "20260314_2105",
        "20260314-210500",
        "20260314 21:05:00",
        "20260314T220500.000+0100",
        "2026-03-14T2105",
        "2026-03-14_21-05-00",
        "2026-03-14-21.05.00.000000",
        "260314210500",
        "260314 210500",
        "14MAR2026:21:05:00",
        "14MAR26 2105",
        "14/Mar/2026:22:05:00 +0100",
        "Sat Mar 14 21:05:00 2026",
        "Sat Mar 14 17:05:00 EDT 2026",
        "Sat Mar 14 2026 22:05:00 GMT+0100 (Central European Standard Time)",
        "21:05:00 14/03/2026",
        "3/14/2026 9:05:00\N{NARROW NO-BREAK SPACE}p.m.",
        "14. Mär 2026 21:05",
        "2026年3月14日 21:05",
        "DT#2026-03-14-21:05:00",
        "1773522300",
        "1773522300.0",
        "1773522300000",
        "1773522300000000",
        "1773522300000000000",
        "134179959000000000",
        "46095,878472222",
    ],
)
def test_spellings(read, cell):
    name = "time" if cell[:5].isdigit() else "logged"
    assert read(column(cell, name=name)).column("time") == ["2026-03-14T21:05:00Z"]


@pytest.mark.parametrize(
    ("cell", "time"),
    [
        ("3/14/2026 12:30 AM", "2026-03-14T00:30:00Z"),
        ("3/14/2026 12:30 PM", "2026-03-14T12:30:00Z"),
        ("14.03.2026 24:00", "2026-03-15T00:00:00Z"),
        ("14.03.2026", "2026-03-14T00:00:00Z"),
        ("1773522300.25", "2026-03-14T21:05:00.250000Z"),
        ("1773522300123456", "2026-03-14T21:05:00.123456Z"),
        ("90", "1970-01-01T00:01:30Z"),
    ],
)
def test_edges_of_the_day_and_fractions(read, cell, time):
    assert read(column(cell)).column("time") == [time]


@pytest.mark.parametrize(("last", "first"), [("13/02/2026", "02-01"), ("02/13/2026", "01-02")])
def test_the_files_last_row_settles_the_order_of_its_first(read, monkeypatch, last, first):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 50)
    times = read(column(*["01/02/2026"] * 30, last)).column("time")
    assert times[0] == f"2026-{first}T00:00:00Z"
    assert times[-1] == "2026-02-13T00:00:00Z"


@pytest.mark.parametrize("pattern", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
def test_readings_that_run_on_through_midnight_settle_the_order(read, pattern):
    hours = [datetime(2026, 1, 2) + timedelta(hours=n) for n in range(72)]
    result = read(column(*(hour.strftime(pattern) for hour in hours)))
    assert result.column("time") == [f"{hour.isoformat()}Z" for hour in hours]
    assert "Dates are read" in result.notes


def test_an_order_that_nothing_settles_needs_the_option(read, refusal):
    content = column("01/02/2026", "01/03/2026")
    assert "'01/02/2026'" in refusal(content)
    assert "--date-order day-first or --date-order month-first" in refusal(content)
    assert read(content, date_order="day-first").rows[1].time == "2026-03-01T00:00:00Z"
    assert read(content, date_order="month-first").rows[1].time == "2026-01-03T00:00:00Z"


def test_two_orders_in_one_column_are_refused(refusal):
    assert "--date-order" in refusal(column("13/01/2026", "01/14/2026", "02/01/2026"))


@pytest.mark.parametrize(
    ("cell", "time"),
    [
        ("2026-01-14 12:00", "2026-01-14T11:00:00Z"),
        ("14.07.2026 12:00", "2026-07-14T10:00:00Z"),
        ("2026-07-14", "2026-07-13T22:00:00Z"),
        ("46095.5", "2026-03-14T11:00:00Z"),
        ("202603141200", "2026-03-14T11:00:00Z"),
        ("2026-10-25 02:30 CEST", "2026-10-25T00:30:00Z"),
        ("2026-10-25 02:30 CET", "2026-10-25T01:30:00Z"),
        ("2026-03-14T21:05:00Z", "2026-03-14T21:05:00Z"),
        ("20260314T210500Z", "2026-03-14T21:05:00Z"),
        ("2026-03-14 16:05-05:00", "2026-03-14T21:05:00Z"),
        ("1773522300", "2026-03-14T21:05:00Z"),
    ],
)
def test_a_zone_applies_to_times_that_give_no_offset(read, cell, time):
    assert read(column(cell), timezone="Europe/Paris").column("time") == [time]


def test_a_zones_short_name_needs_the_zone(read, refusal):
    content = column("2026-01-14 12:00 CST")
    assert "names its zone 'CST'" in refusal(content)
    assert read(content, timezone="America/Chicago").column("time") == ["2026-01-14T18:00:00Z"]
    assert read(content, timezone="Asia/Shanghai").column("time") == ["2026-01-14T04:00:00Z"]
    assert "names its zone 'CST'" in refusal(content, timezone="Europe/Paris")


@pytest.mark.parametrize(
    ("heading", "time"),
    [
        ("Date Time, GMT-05:00;y", "17:00"),
        ("Time (UTC+5:30);y", "06:30"),
        ("time_utc;y", "12:00"),
        ("Time [Asia/Tokyo];y", "03:00"),
        ("Time zone: America/Chicago\nTime;y", "17:00"),
        ("UTC offset: −4\nTime;y", "16:00"),
        ("# tz=UTC+3\nTime;y", "09:00"),
        ("Time;y\nUTC-2;kW", "14:00"),
        ("Exported 2026-08-01, all times UTC+5\nTime;y", "07:00"),
        ("Time (+03:00);y", "09:00"),
        ("(PDH-CSV 4.0) (W. Europe Daylight Time)(-120);y", "10:00"),
        ("Exported 2026-08-01 10:00 GMT+9\nZone-1 report\nTime;y", "10:00"),
    ],
)
def test_a_zone_that_the_header_names_comes_before_the_option(read, heading, time):
    result = read(f"{heading}\n2026-07-14 12:00;1\n", timezone="Europe/Paris")
    assert result.column("time") == [f"2026-07-14T{time}:00Z"]


def test_a_short_name_in_the_header_is_used_if_it_is_clear(read, refusal):
    assert read(column("2026-07-14 12:00", name="Time (CET)")).rows[0].time[11:16] == "10:00"
    assert read(column("2026-07-14 12:00", name="Time (PDT)")).rows[0].time[11:16] == "19:00"
    assert read("Time;y\n(PDT);kW\n2026-07-14 12:00;1\n").rows[0].time[11:16] == "19:00"
    windows = column("2026-07-14 12:00", name="(Pacific Standard Time)")
    assert read(windows).rows[0].time[11:16] == "19:00"
    for name in ("IST", "GMT Daylight Time", "AUS Eastern Standard Time"):
        assert "--timezone" in refusal(column("2026-07-14 12:00", name=f"Time ({name})"))


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("minutes", [15, 60])
def test_the_hour_that_comes_twice_is_two_hours(read, minutes, direction):
    moments = [
        datetime(2026, 10, 24, 22, tzinfo=UTC) + timedelta(minutes=minutes * n) for n in range(20)
    ]
    cells = [f"{each.astimezone(ZoneInfo('Europe/Paris')):%F %R}" for each in moments]
    result = read(column(*cells[::direction]), timezone="Europe/Paris")
    assert result.column("time") == [f"{each:%FT%TZ}" for each in moments]


def test_an_unknown_spelling_needs_its_format(read, refusal):
    content = column("073/2026 21h05")
    assert "--time-format" in refusal(content)
    assert read(content, time_format="%j/%Y %Hh%M").rows[0].time == "2026-03-14T21:05:00Z"


@pytest.mark.parametrize("cell", ["", "soon", "2026-02-30 00:00", "0001-01-01 00:00", "0", "9e99"])
def test_a_wrong_time_among_right_ones_is_a_reject(read, cell):
    result = read(column("2026-03-14 21:05", cell, "2026-03-14 21:07"))
    assert result.faults() == [(1, "bad_timestamp")]


@pytest.mark.parametrize(
    "content",
    [
        "When,x,y\n2026-03-14 21:05,5,1\n",
        "time,x,y\n1773522300,5,1\n",
        "Date,Time,x,y\n14/03/2026,21.05.00,5,1\n",
        "Time,Date,x,y\n21.05.00,14.03.26,5,1\n",
        "date,time,x,y\n20260314,210500,5,1\n",
        "Date,HHMM,x,y\n2026-03-14,2105,5,1\n",
        "logged,x,y\n20260314210500,5,1\n",
        "Day,At,x,y\n14.03.26,21:05,5,1\n",
        "Year,Month,Day,Hour,Minute,x,y\n2026,3,14,21,5,5,1\n",
    ],
)
def test_times_under_other_names_are_found_and_are_no_features(read, content):
    result = read(content)
    assert result.rows[0].time == "2026-03-14T21:05:00Z"
    assert result.rows[0].features == {"x": 5}
    assert "Times come from" in result.notes


def test_a_counter_of_unix_size_stays_a_feature(read):
    row = read("bytes,y\n1773522300,1\n").rows[0]
    assert (row.time, row.features) == (None, {"bytes": 1773522300})


def test_the_time_can_be_chosen_or_switched_off(read):
    content = "timestamp,sent,y\n2026-03-14,2026-03-15,1\n"
    assert read(content, time="sent").rows[0].time == "2026-03-15T00:00:00Z"
    assert read(content, time="").rows[0].time is None


@pytest.mark.parametrize("block", [40, 1 << 20])
def test_newest_first_is_taken_from_the_last_row_up(read, monkeypatch, block):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", block)
    result = read(column(*(f"2026-03-{day}" for day in range(29, 9, -1)), "Total"))
    assert result.column("offset") == list(range(19, -1, -1))
    assert not result.rejects
    assert "were put in order of time" in result.notes


def test_months_that_are_newest_first_keep_their_days_in_order(read):
    days = [f"2026-{month:02}-{day}" for month in (3, 2, 1) for day in (10, 11)]
    assert read(column(*days)).column("offset") == [4, 5, 2, 3, 0, 1]


@pytest.mark.parametrize(
    "content",
    [
        "Date,Hour,y\n2026-03-14,9,1\n2026-03-14,10,1\n",
        "timestamp,time,y\n2026-03-14,09:00,1\n2026-03-14,10:00,1\n",
        "date,ts,y\n2026-03-14,1773478800,1\n2026-03-14,1773482400,1\n",
        "installed,seen,y\n2020-01-01 00:00,2026-03-14 09:00,1\n"
        "2020-01-01 00:00,2026-03-14 10:00,1\n",
        "timestamp,timestamp,y\n2026-03-14 09:00,2026-03-14 09:00,1\n"
        "2026-03-14 10:00,2026-03-14 10:00,1\n",
    ],
    ids=[
        "date and hour",
        "a timestamp with no clock",
        "a date and a Unix time",
        "beside a date that never changes",
        "one for each tag",
    ],
)
def test_the_columns_that_tell_rows_apart_are_the_time(read, content):
    assert read(content).column("time") == ["2026-03-14T09:00:00Z", "2026-03-14T10:00:00Z"]


def test_the_option_puts_a_short_year_first(read):
    result = read(column("26/03/14 21:05"), date_order="year-first")
    assert result.column("time") == ["2026-03-14T21:05:00Z"]


@pytest.mark.parametrize("date", ["26/03/14", "26-03-14"])
def test_one_day_with_a_short_year_needs_the_option(read, refusal, date):
    content = column(f"{date} 09:00", f"{date} 21:05")
    assert "--date-order day-first or --date-order year-first" in refusal(content)
    assert read(content, date_order="day-first").rows[0].time == "2014-03-26T09:00:00Z"
    assert read(content, date_order="year-first").rows[0].time == "2026-03-14T09:00:00Z"


@pytest.mark.parametrize(
    "pattern",
    [
        *("%y/%m/%d %R", "%d/%m/%y %R", "%m/%d/%y %R", "%-d/%-m/%y %R", "%y-%m-%d %R"),
        *("%d-%m-%y %R", "%y.%m.%d %R", "%d.%m.%y %R", "%y-%b-%d %R", "%d-%b-%y %R"),
        *("%y%m%d%H%M%S", "%d%m%y%H%M%S", "%y年%m月%d日 %R"),
    ],
)
@pytest.mark.parametrize(("hours", "count"), [(5, 9), (-5, 9), (24 * 7, 9), (23, 1200)])
def test_several_days_settle_where_a_short_year_is(read, pattern, hours, count):
    times = [datetime(2025, 3, 14, 9) + timedelta(hours=hours * n) for n in range(count)]
    times = [time + timedelta(minutes=n % 2) for n, time in enumerate(times)]
    result = read(column(*(time.strftime(pattern) for time in times)))
    assert result.column("time") == [f"{time:%FT%TZ}" for time in sorted(times)]


def test_a_few_bare_dates_are_not_turned_from_years_into_days(read, refusal):
    assert read(column("14/03/26", "15/03/26")).rows[1].time == "2026-03-15T00:00:00Z"
    assert "--date-order year-first" in refusal(column("30/06/24", "30/06/25", "30/06/26"))


@pytest.mark.parametrize("cell", ["26-Mar-14 21:05", "26.03.14 21:05"])
def test_the_option_overrules_the_usual_order(read, cell):
    assert read(column(cell)).rows[0].time == "2014-03-26T21:05:00Z"
    assert read(column(cell), date_order="year-first").rows[0].time == "2026-03-14T21:05:00Z"


@pytest.mark.parametrize("date", ["3/14/26", "03/14/26", "03-14-26"])
def test_one_day_of_a_us_file_needs_no_option(read, date):
    result = read(column(f"{date} 09:00", f"{date} 09:05"))
    assert result.column("time") == ["2026-03-14T09:00:00Z", "2026-03-14T09:05:00Z"]


def test_one_impossible_date_does_not_put_the_year_first(refusal):
    cells = [f"{day}/02/26 09:00" for day in (24, 25, 26, 27, 28, 31)]
    assert "--date-order day-first" in refusal(column(*cells))


@pytest.mark.parametrize(("pattern", "year"), [("%y%m%d%H%M%S", 2020), ("%Y%m%d%H%M", 2011)])
def test_twelve_digits_that_start_with_20_are_settled_by_their_column(read, pattern, year):
    times = [datetime(year, 3, 10, 9) + timedelta(hours=7 * n) for n in range(20)]
    result = read(column(*(time.strftime(pattern) for time in times)))
    assert result.column("time") == [f"{time:%FT%TZ}" for time in times]


@pytest.mark.parametrize("date", ["46095", "46095,00", "2026-03-14"])
@pytest.mark.parametrize(
    "clocks", [("00:00", "06:00", "21:05"), ("0", "0,25", "0,878472222"), ("0", "0.25", "0.878472")]
)
def test_a_date_or_a_clock_time_may_have_lost_its_format_in_a_spreadsheet(read, date, clocks):
    result = read(column(*(f"{date};{clock}" for clock in clocks), name="Date;Time"))
    assert result.column("time") == [f"2026-03-14T{t}:00Z" for t in ("00:00", "06:00", "21:05")]
    assert result.rows[0].features == {}


def test_a_column_called_day_is_a_time_only_if_it_holds_day_numbers(read):
    assert read(column("46095", name="day")).rows[0].time == "2026-03-14T00:00:00Z"
    assert read(column("73", name="day")).rows[0].features == {"day": 73}


def test_minutes_after_midnight_are_no_fractions_of_a_day(read):
    result = read(column("14.03.2026;0.15", "14.03.2026;0.30", name="Date;Time"))
    assert result.column("time") == ["2026-03-14T00:15:00Z", "2026-03-14T00:30:00Z"]
