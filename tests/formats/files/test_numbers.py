import pytest
from vffm_worker.formats.files import text


def column(*cells, separator="\t"):
    return f"x{separator}y\n" + "".join(f"1{separator}{cell}\n" for cell in cells)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1e3", "+2.5", ".5", "7."], [1000, 2.5, 0.5, 7]),
        (["1,234.5", "1,000", "2"], [1234.5, 1000, 2]),
        (["1.234,5", "1.000", "2"], [1234.5, 1000, 2]),
        (["1,5E-03", "0,125"], [0.0015, 0.125]),
        (["1 234,5", "1\N{NO-BREAK SPACE}000", "1'000"], [1234.5, 1000, 1000]),
        (["−1.5", "(2.5)", "3.5-"], [-1.5, -2.5, -3.5]),
        (["12.5%", "13 %", "-0.5%", "(2%)"], [12.5, 13, -0.5, -2]),
        (["$1,200.50", "-$3.00", "($4.00)", "$-5"], [1200.5, -3, -4, -5]),
        (["1.200,50\N{NO-BREAK SPACE}€", "€ 3,00"], [1200.5, 3]),
        (["21.5 °C", "-3°C"], [21.5, -3]),
        (["TRUE", "false", "On"], [1, 0, 1]),
        (["0", "NA", "n/a", "NaN", "None", "-", "?", "\\N", ""], [0] + [None] * 8),
        (["1.234", "5.678"], [1.234, 5.678]),
    ],
)
def test_spellings(read, cells, values):
    assert read(column(*cells)).column("target") == values


@pytest.mark.parametrize("cell", ["1.2.3", "12,34", "0x10", "1_000", "1%2", "--5"])
def test_a_cell_that_is_nearly_a_number_is_not_guessed_at(read, cell):
    result = read(column("1.5", "2.5", cell))
    assert result.column("target") == [1.5, 2.5]
    assert result.faults() == [(2, "wrong_type")]


@pytest.mark.parametrize(
    ("content", "point", "comma"),
    [(column("1,234", "7"), 1234, 1.234), (column("1.234", "7", separator=";"), 1.234, 1234)],
)
def test_decimals_that_could_be_thousands_need_the_option(read, refusal, content, point, comma):
    assert "--decimal point or --decimal comma" in refusal(content)
    assert read(content, decimal="point").column("target") == [point, 7]
    assert read(content, decimal="comma").column("target") == [comma, 7]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["980 MiB", "1.25 GiB", "0"], [980, 1280, 0]),
        (["299 W", "0", "1.5 kW", "12"], [299, 0, 1500, 12]),
        (["21.5 kW", "22kW"], [21.5, 22]),
        (["500 µs", "2 ms", "1.5 s", "2 mins"], [500, 2000, 1.5e6, 1.2e8]),
        (["999", "1.25 K", "2 Mil"], [999, 1250, 2e6]),
        (["293 K", "0"], [293, 0]),
        (["800 kb/s", "1.5 Mb/s"], [800, 1500]),
        (["900 req/s", "1.5K req/s"], [900, 1500]),
        (["1,5 m³/h", "2,25 m³/h"], [1.5, 2.25]),
        (["900 mm", "1.5 m"], [900, 1500]),
    ],
)
@pytest.mark.parametrize("block", [1, 1 << 20])
def test_units_are_put_on_the_scale_of_the_smallest(read, monkeypatch, block, cells, values):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", block)
    assert read(column(*cells)).column("target") == pytest.approx(values)


def test_each_series_has_its_own_unit_and_one_series_cannot_have_two(read, refusal):
    content = "name,y\na,900 W\nb,21 °C\na,1.5 kW\nb,22 °C\nc,2 kW\n"
    assert read(content, stream="name").column("target") == [900, 21, 1500, 22, 2]
    assert "mixes the units 'W', '°C'" in refusal(content)


@pytest.mark.parametrize(
    "word", ["I/O Timeout", "Bad", "#DIV/0!", "unavailable", "---", "Off", "Error 32"]
)
def test_a_status_word_is_one_missing_value(read, word):
    result = read(f"x,y\n5,2\n{word},3\n6,{word}\n7,4\n")
    assert [row[3:] for row in result.rows] == [
        ({"x": 5}, 2),
        ({"x": None}, 3),
        ({"x": 6}, None),
        ({"x": 7}, 4),
    ]
    assert not result.rejects


def test_a_sensor_that_is_mostly_out_of_order_is_still_a_feature(read):
    result = read("x,y\n1.5,1\n2.5,1\n" + "Bad,1\n" * 9)
    assert [each["x"] for each in result.column("features")] == [1.5, 2.5] + [None] * 9
    assert "9 value(s) such as 'Bad'" in result.notes


def test_another_column_can_settle_the_decimal_mark(read):
    assert read("x;y\n0,5;1.234\n").column("target") == [1234]
    assert read("x;y\n0.5;1.234\n").column("target") == [1.234]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["95 m3/h", "0", "1e3 m3/h"], [95, 0, 1000]),
        (["95 Nm^3/h", "12Nm^3/h"], [95, 12]),
        (["95 mmH2O", "0", "1.2 mH2O"], [95, 0, 1200]),
        (["950Mi", "2Gi"], [950, 2048]),
    ],
)
def test_units_with_digits_and_bare_prefixes(read, cells, values):
    assert read(column(*cells)).column("target") == values


@pytest.mark.parametrize(
    ("bare", "others", "unit"),
    [
        ("512", ["1.2 GiB"], "GiB"),
        ("512", ["900 MiB/s", "1.2 GiB/s"], "MiB/s"),
        ("300", ["1.2 kW"], "kW"),
        ("1", ["1.2 kWh"], "kWh"),
        ("-0.5", ["900 ms", "1.5 s"], "ms"),
        ("30", ["2 mins"], "mins"),
        ("900", ["1.5K req/s"], "K req/s"),
        ("2", ["250m"], "m"),
    ],
)
@pytest.mark.parametrize("block", [1, 1 << 20])
def test_a_bare_number_beside_prefixed_units_is_refused_unless_it_is_zero(
    read, refusal, monkeypatch, block, bare, others, unit
):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", block)
    cause = f"'y' has numbers with no unit beside values in {unit},"
    assert cause in refusal(column(*others, bare))
    assert cause in refusal(column(bare, *others), target="x")
    assert read(column("0", "-0.00", "0e3", *others)).column("target")[:3] == [0, 0, 0]


@pytest.mark.parametrize("unit", ["W", "°C", "%", "psi", "ppm", "m³/h", "Pa", "mph"])
def test_a_bare_number_takes_a_unit_that_has_no_prefix(read, unit):
    result = read(column(f"21.5 {unit}", "22"))
    assert result.column("target") == [21.5, 22]
    assert f"no unit, which are read as {unit}." in result.notes


def test_a_bare_one_beside_thousands_is_one(read):
    assert read(column("1", "1.5 K")).column("target") == [1, 1500]


def test_a_bare_number_is_judged_within_its_series_and_only_if_that_is_used(read, refusal):
    assert read("stream,y\na,300\nb,1.2 kW\n").column("target") == [300, 1.2]
    content, options = "tag,v\ny,5\nload,300\nload,1.2 kW\n", {"tag": "tag", "value": "v"}
    assert "no unit" in refusal(content, **options)
    assert read(content, ignore="load", **options).column("target") == [5]


def test_full_width_digits(read):
    twelve = "\N{FULLWIDTH DIGIT ONE}\N{FULLWIDTH DIGIT TWO}"
    assert read(column(twelve, "3")).column("target") == [12, 3]
