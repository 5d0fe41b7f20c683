import csv
import gzip
import io
import os
import random
import threading

import pytest
from vffm_worker.formats.files import text

from tests.formats.files.reading import Row, read_file

CLEAN = """timestamp,stream,rpm,flow,y
2026-03-02 09:00:00,Süd,1480,118.25,41.7
2026-03-02 09:01:00,north,1475,,-0.5
2026-03-02 09:02:00,Süd,1490,120.5,
"""
HEADER, BODY = CLEAN.split("\n", 1)
EXPECTED = [
    Row(0, "Süd", "2026-03-02T09:00:00Z", {"rpm": 1480, "flow": 118.25}, 41.7),
    Row(1, "north", "2026-03-02T09:01:00Z", {"rpm": 1475, "flow": None}, -0.5),
    Row(2, "Süd", "2026-03-02T09:02:00Z", {"rpm": 1490, "flow": 120.5}, None),
]


def each_cell(pattern):
    lines = (",".join(map(pattern.format, line.split(","))) for line in CLEAN.splitlines())
    return "\n".join(lines)


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": each_cell('"{}"').replace(".", ","),
    "byte order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "padded": each_cell("  {} "),
    "quoted": each_cell('"{}"'),
    "padded and quoted": each_cell(' "{}"'),
    "NA markers": CLEAN.replace(",,", ",#N/A,").replace(",\n", ",NULL\n"),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "rows of separators": ",,,,\n" + CLEAN.replace("\n", "\n,,,,\n,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "a spare separator in the data": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "a spare separator in the header": HEADER + ",\n" + BODY,
    "a title": "Pump house, week 10\n\n" + CLEAN,
    "a title as wide as the table": "Pump house,,,,\nExported,2026-03-03,,,\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "units": f"{HEADER}\n,,1/min,m3/h,kW\n{BODY}",
    "dashes for units": f"{HEADER}\n,,-,-,-\n{BODY}",
    "capitals": "TimeStamp,STREAM,rpm,flow,Y\n" + BODY,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, form):
    result = read(FORMS[form])
    assert result.rows == EXPECTED
    assert not result.rejects


def test_lines_that_are_passed_over_are_mentioned(read):
    assert "'Pump house, week 10'" in read(FORMS["a title"]).notes
    assert "m3/h" in read(FORMS["units"]).notes
    assert read(CLEAN).notes == ""


@pytest.mark.parametrize("first", ["a,,", "a,NA,NA", "a,-,-"])
def test_a_first_row_of_missing_values_is_not_taken_for_units(read, first):
    assert read(f"stream,x,y\n{first}\na,1,2\na,3,4\n").column("target") == [None, 2, 4]


def test_cells_in_braces_do_not_make_it_json(read):
    assert read("stream,y\n{6F96-19FF},1\n").column("stream") == ["{6F96-19FF}"]


def test_one_column_is_enough(read):
    assert read("y\n1.5\n2\n").rows == [
        Row(0, "plant", None, {}, 1.5),
        Row(1, "plant", None, {}, 2),
    ]


def test_one_column_may_have_decimal_commas(read):
    assert read("y\n1,5\n2,25\n3\n").column("target") == [1.5, 2.25, 3]


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("cp1252", "Kühlwasser (m³/h)"),
        ("cp1252", "Oil (°C)"),
        ("cp1252", "Température °C"),
        ("cp1252", "Débit m³/h"),
        ("cp1252", "W/m²"),
        ("cp1252", "Flow (m³/h)"),
        ("utf-32", "Oil (°C)"),
        ("utf-32-le", "Oil"),
        ("cp1252", "Caudal m³/h"),
        ("cp1251", "температура"),
        ("gbk", "冷却水温度"),
        ("shift_jis", "冷却水の温度"),
        ("utf-16", "Oil (°C)"),
        ("utf-16-le", "Oil (°C)"),
        ("utf-16-be", "Oil"),
    ],
)
def test_common_encodings_are_recognised(read, encoding, name):
    content = f"{name},y\n" + "44.8,896.9\n" * 500
    assert read(content.encode(encoding)).rows[0].features == {name: 44.8}


def test_an_accent_far_down_settles_the_encoding_and_an_option_overrules_it(read):
    content = "stream,y\n" + "north,1\n" * 20_000 + "Süd,2\n"
    assert read(content.encode("cp1252")).rows[-1].stream == "Süd"
    assert read(content.encode("cp850"), encoding="cp850").rows[-1].stream == "Süd"


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", {}, "it is empty"),
        ("x,y\n\n", {}, "no data rows"),
        (b"PK\x03\x04rest", {}, "cannot be unpacked"),
        (gzip.compress(CLEAN.encode())[:-20], {}, "cannot be unpacked"),
        (CLEAN, {"encoding": "klingon"}, "with the encoding 'klingon'"),
        ('x,y\n1,2\n"3,4\n5,6\n7,8\n', {}, "the line '\"3,4' opens a quote"),
        (BODY, {}, "it has no header"),
        ("Pump log\n" + BODY, {}, "it has no header"),
        ("1.5,2\n2.5,3\n", {}, "it has no header"),
        (",".join(f"x{n}" for n in range(50_000)) + "\n" + "1," * 50_000, {}, "50,000 columns"),
        ("y" * (17 << 20), {}, "a line of over"),
    ],
    ids=[
        "empty",
        "header",
        "workbook",
        "gzip",
        "encoding",
        "open quote",
        "no header",
        "only a title",
        "only numbers",
        "too wide",
        "endless line",
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(refusal, content, options, cause):
    message = refusal(content, **options)
    assert cause in message
    assert "plant.dat" in message


def test_each_bad_row_is_a_reject_with_its_place_and_text(read):
    lines = [
        "1772442000,a,1,10",
        "1772442001,a,1,1.1.1",
        "1772442002,a,1",
        "1772442003,a,1,1e999",
        "1772442004,,1,14",
        "soon,a,1,15",
        "1772442006,a,1,16,extra",
        f"1772442007,{'n' * 1025},1,17",
        "1772442008,a,2,18",
    ]
    result = read("timestamp,stream,x,y\n" + "\n".join(lines))
    assert result.column("target") == [10, 18]
    assert result.faults() == [
        (1, "wrong_type"),
        (2, "malformed"),
        (3, "not_finite"),
        (4, "no_stream"),
        (5, "bad_timestamp"),
        (6, "malformed"),
        (7, "too_large"),
    ]
    assert [reject.value.decode() for reject in result.rejects] == lines[1:8]
    assert result.rejects[0].detail == "'y' holds '1.1.1', which is not a number"


@pytest.mark.parametrize("block", [1, 97, 1 << 20])
def test_rows_do_not_depend_on_where_blocks_end(read, monkeypatch, block):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", block)
    rng, content = random.Random(1), io.StringIO()
    values = [rng.gauss(0, 1) * 10.0 ** rng.randint(-30, 30) for _ in range(40)]
    remarks = ["", "plain", 'said "stop", twice', "two\nlines"]
    rows = [(rng.choice(remarks), n, value) for n, value in enumerate(values)]
    csv.writer(content).writerows([("remark", "x", "y"), *rows[:20], (), ("cut",), *rows[20:]])
    result = read(content.getvalue())
    assert result.column("target") == values
    assert result.faults() == [(20, "malformed")]


def test_a_pipe_can_be_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    assert read_file(pipe).rows == EXPECTED
