"""Files in the shapes that loggers, historians and databases export."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
from datetime import datetime, timedelta

import openpyxl
import pyarrow as pa
import pytest
from vffm_worker.formats.files import containers, text

TIMES = [datetime(2026, 3, 14, 9) + timedelta(minutes=n) for n in range(6)]
FLOWS = [100.5 + n for n in range(6)]
EXPECTED = [(f"{time:%FT%TZ}", flow) for time, flow in zip(TIMES, FLOWS, strict=True)]


def rows(pattern="{t},{y}", part=slice(None)):
    pairs = [*enumerate(zip(TIMES, FLOWS, strict=True))][part]
    return "".join(pattern.format(n=n, t=time, y=flow) + "\n" for n, (time, flow) in pairs)


def readings(result):
    assert not result.rejects
    return [(row.time, row.target) for row in result.rows]


PLAIN = "time,y\n" + rows()
EARLY, LATE = slice(3), slice(3, None)
LOGGER = '"TOA5","Ridge","CR1000","1001"\n"TIMESTAMP","RECORD","y"\n"TS","RN","L/s"\n"","","Avg"\n'
SHAPES = {
    "rows of units and processing": LOGGER + rows('"{t}",{n},{y}'),
    "two logger files joined": "".join(LOGGER + rows('"{t}",{n},{y}', p) for p in (EARLY, LATE)),
    "a header on each page": "".join(f"\ufefftime,y\n{rows(part=p)}" for p in (EARLY, LATE)),
    "a column added on the way": f"time,y\n{rows(part=EARLY)}time,x,y\n{rows('{t},7,{y}', LATE)}",
    "columns swapped on the way": f"time,y\n{rows(part=EARLY)}\ny,time\n{rows('{y},{t}', LATE)}",
    "the later table first": f"Late\ntime,y\n{rows(part=LATE)}\nEarly\ntime,y\n{rows(part=EARLY)}",
    "a table of something else": f"{PLAIN}\nWhen,level\n{rows('{t},3')}",
    "a table about the site": f"latitude,longitude\n52.5,13.4\n\n{PLAIN}",
    "settings above": f"Channel,y\nStarted,2026-03-14 09:00\nInterval,60\n\n{PLAIN}",
    "labels in several rows": "Id,m1\nStatusCode,Complete\nMessages,\nLabel,y\n" + rows(),
    "statistics below the header": "time,y\nMin,100.5\nMax,105.5\n" + rows(),
    "totals and a footer": PLAIN + "Summe,618\n\nExported,2026-03-15\nEnd of report\n",
    "a database shell": "time | y\n-----+--\n" + rows("{t} | {y}") + "(6 rows)\n",
    "comments": f"# v2\n# time,y\n{rows(part=EARLY)}# restarted at 09:03\n{rows(part=LATE)}",
    "a remark on the way": f"time,y\n{rows(part=EARLY)}Battery replaced\n{rows(part=LATE)}",
    "empty cells left off": "n,time,y,serial\n" + rows("{n},{t},{y}").replace("\n", ",77\n", 1),
    "a subtotal": f"time,y\n{rows(part=EARLY)}Subtotal,304.5\n{rows(part=LATE)}Total,618\n",
    "a sum with no label": PLAIN + ",618\n",
    "periods": "Period,y\n" + rows("{t} - 2026-03-14 23:00,{y}"),
    "a time for each signal": "x time,x,y time,y\n"
    + rows("2026-03-14 08:0{n}:30,7,{t},{y}")
    + "2026-03-14 08:06:30,7,,\n",
}


@pytest.mark.parametrize("block", [1 << 20, 150])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_reading_is_kept_and_no_other_line_is_a_reject(read, monkeypatch, shape, block):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", block)
    result = read(SHAPES[shape])
    assert readings(result) == EXPECTED
    assert set(result.column("stream")) == {"plant"}


def test_a_total_is_no_reading_even_without_times(read):
    assert read("batch,y\n1,5\n2,6\nTotal,11\n").column("target") == [5, 6]


def test_a_name_may_look_like_a_comment_or_a_total(read):
    names = ["#1 boiler", "Total", "# 2", 'pipe 5"', "Max"]
    content = "stream,time,y\n" + "".join(f"{name},2026-03-14 09:00,1\n" for name in names)
    assert read(content).column("stream") == names


def test_a_last_row_that_is_cut_short_is_a_reject(read):
    assert read(PLAIN + "2026-03-14 09:0").faults() == [(6, "malformed")]


def test_tables_of_the_same_times_are_streams_of_their_own(read):
    result = read(f"Pump A\n{PLAIN}\nPump B\n{PLAIN}")
    assert result.column("stream") == ["Pump A", "Pump B"] * 6


def test_influxs_tables_need_no_options(read):
    content = "".join(
        f"#group,false,false\n#default,_result,\n,result,table,_time,_value,_field{tag}\n"
        + rows(f",,{number},{{t:%FT%TZ}},{{y}},{field}")
        + "\n"
        for number, (tag, field) in enumerate([("", "flow"), (",site", "rpm,east")])
    )
    result = read(content, target=None)
    assert result.column("stream") == ["flow", "_field=rpm,site=east"] * 6
    assert readings(result)[::2] == readings(result)[1::2] == EXPECTED
    assert result.rows[0].features == {}


@pytest.mark.parametrize(
    "pattern", ["n/a,{y}", "########,{y}", "#VALUE!,{y}", "Invalid date,{y}", ",{y}", "{t};{y}"]
)
def test_readings_with_no_usable_time_do_not_pass_for_a_footer(read, pattern):
    result = read(PLAIN + rows(pattern, LATE))
    assert result.column("target") == FLOWS
    assert [offset for offset, _ in result.faults()] == [6, 7, 8]


def test_readings_above_the_first_header_do_not_pass_for_a_title(refusal):
    assert "no header above its first rows" in refusal(rows() + PLAIN)


def test_shuffled_rows_are_sorted_but_a_straggler_stays_where_it_arrived(read):
    lines = rows().splitlines(keepends=True)
    assert readings(read("time,y\n" + "".join(lines[n] for n in (4, 1, 5, 0, 3, 2)))) == EXPECTED
    late = read("time,y\n" + "".join(lines[n] for n in (0, 1, 3, 2, 4, 5)))
    assert late.column("offset") == list(range(6))


def zipped(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def tarred(content):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo("logs/a.csv")
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


@pytest.mark.parametrize(
    "pack",
    [
        gzip.compress,
        bz2.compress,
        lzma.compress,
        lambda data: pa.compress(data, "lz4", asbytes=True),
        lambda data: pa.compress(data, "zstd", asbytes=True),
        lambda data: zipped(a=data, **{"__MACOSX/._a": b"\0\5"}),
    ],
    ids=["gzip", "bzip2", "xz", "lz4", "zstd", "zip"],
)
def test_compressed_files_are_unpacked(read, pack):
    assert readings(read(pack(PLAIN.encode()))) == EXPECTED


def test_a_part_with_readings_but_no_header_is_not_passed_over(refusal):
    assert "'b': it has no header" in refusal(zipped(a=PLAIN, b=rows()))


def test_a_tar_archive_is_not_taken_for_text(refusal):
    assert "tar archive" in refusal(tarred(PLAIN.encode()))


def test_the_files_of_an_archive_are_its_tables(read):
    content = zipped(b="time,y\n" + rows(part=EARLY), a="time,y\n" + rows(part=LATE), c="Read me")
    assert readings(read(content)) == EXPECTED


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped(a=data)], ids=["gzip", "zip"])
def test_what_unpacks_beyond_reason_is_refused(refusal, monkeypatch, pack):
    monkeypatch.setattr(containers, "_ALWAYS_ALLOWED", 1000)
    assert "times its size" in refusal(pack(bytes(1 << 20)))


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, lines in sheets.items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_a_workbook_is_read_past_its_cover_title_and_total(read):
    data = [
        [t.date(), t.time(), 7, "#N/A" if y < 101 else 1, y]
        for t, y in zip(TIMES, FLOWS, strict=True)
    ]
    table = [
        ["Flows"],
        [],
        ["Date", "Time", "unit", "x", "y"],
        *data,
        ["Total", None, None, None, 618],
    ]
    result = read(
        workbook(Cover=[["Made on", TIMES[0]]], Data=table, Digest=[["unit", "y"], [7, 103]]),
        stream="unit",
    )
    assert readings(result) == EXPECTED
    assert [row[1::2] for row in result.rows[:2]] == [("7", {"x": None}), ("7", {"x": 1})]


def test_a_workbooks_numbers_are_not_respelt_by_its_text(read):
    result = read(workbook(Data=[["x", "y"], ["1,5", 1.234], ["2,5", 12.345]]))
    assert [row[3:] for row in result.rows] == [({"x": 1.5}, 1.234), ({"x": 2.5}, 12.345)]


def test_sheets_continue_each_other_or_else_are_streams(read):
    header, data = ["time", "y"], [*zip(TIMES, FLOWS, strict=True)]
    months = read(workbook(March=[header, *data[:3]], April=[header, *data[3:]]))
    assert (readings(months), set(months.column("stream"))) == (EXPECTED, {"plant"})
    assert (
        read(workbook(P1=[header, *data], P2=[header, *data])).column("stream") == ["P1", "P2"] * 6
    )
