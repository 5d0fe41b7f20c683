"""The order in which a file's rows are taken."""

import pytest

START, ROWS = 1_773_478_800, 40
LONG = {"tag": "stream", "value": "y", "target": "a"}


def table(rows):
    return "timestamp,stream,y\n" + "".join(f"{time},{name},{n}\n" for time, name, n in rows)


def series(name, wrong=(), time=None):
    return [(time if n in wrong else START + 60 * n, name, n) for n in range(ROWS)]


@pytest.mark.parametrize("time", [1_000_000_000, 4_102_444_800])
@pytest.mark.parametrize("wrong", [[0], [0, 1], [20], range(15, 23), [5, 30, 39]])
@pytest.mark.parametrize("both", [False, True])
@pytest.mark.parametrize("take_turns", [False, True])
def test_a_wrong_time_holds_back_no_other_row(read, time, wrong, both, take_turns):
    rows = series("a", wrong, time) + series("b", wrong if both else (), time)
    result = read(table(sorted(rows, key=lambda row: row[2]) if take_turns else rows))
    for name in "ab":
        assert [row.target for row in result.rows if row.stream == name] == list(range(ROWS))
    right = [n for n in result.column("target") if n not in wrong]
    assert right == sorted(right)


def test_tags_that_take_turns_stay_together_when_the_clock_is_set_back(read):
    times = [START + 60 * (n - 10 * (n >= 20)) for n in range(ROWS)]
    rows = [(time, name, n) for n, time in enumerate(times) for name in "ab"]
    assert [(row.features.get("b"), row.target) for row in read(table(rows), **LONG).rows] == [
        pair for n in range(ROWS) for pair in [(n, None), (None, n)]
    ]


def test_a_value_that_arrived_late_is_not_joined_to_earlier_rows(read):
    rows = sorted(series("b") + series("a"), key=lambda row: row[2])
    rows.insert(30, rows.pop(10))
    assert read(table(rows), **LONG).column("offset") == list(range(2 * ROWS))
