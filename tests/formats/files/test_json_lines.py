import json

import pytest
from vffm_worker.formats.files import text

from tests.formats.files.reading import Row


def lines(*records):
    return "".join(f"{each if isinstance(each, str) else json.dumps(each)}\n" for each in records)


def test_keys_are_columns_in_any_order_and_an_absent_one_is_missing(read, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 1)
    content = lines(
        {"timestamp": 1772442000, "stream": "a", "x": "1.5", "y": 0.1},
        "",
        {"y": None, "late": True, "stream": 7, "timestamp": "2026-03-02T09:01:00Z"},
    )
    assert read("\ufeff" + content.replace("\n", "\r\n")).rows == [
        Row(0, "a", "2026-03-02T09:00:00Z", {"x": 1.5, "late": None}, 0.1),
        Row(1, "7", "2026-03-02T09:01:00Z", {"x": None, "late": 1}, None),
    ]


def test_a_nested_key_is_found_by_its_last_part(read):
    content = lines({"tags": {"host": "web-1"}, "fields": {"idle": 90, "user": 7}})
    assert read(content, target="user", stream="host").rows == [
        Row(0, "web-1", None, {"fields.idle": 90}, 7)
    ]


def test_samples_in_vffms_own_format_keep_their_own_features(read):
    content = lines(
        {"stream": "a", "features": {"rpm": 1, "flow": None}, "target": 2},
        {"stream": "b", "features": [3, 4], "target": 5},
        {"stream": "c", "target": 6},
    )
    result = read(content, target="target")
    assert result.column("features") == [{"rpm": 1, "flow": None}, [3, 4], {}]
    assert result.column("target") == [2, 5, 6]


def test_a_bad_line_costs_only_itself(read):
    bad = [
        '{"y": 2',
        "[1, 2]",
        '{"y": Infinity}',
        '{"y": "1..2"}',
        '{"y": 1, "note": "\\ud800"}',
        '{"a": ' * 40 + "1" + "}" * 40,
        '{"a": ' + "[" * 100_000,
    ]
    result = read(lines({"y": 1}, *bad, {"y": 9}))
    assert result.column("target") == [1, 9]
    assert [reason for _, reason in result.faults()] == [
        *("malformed", "wrong_type", "not_finite", "wrong_type"),
        *("malformed", "too_large", "malformed"),
    ]
    assert [reject.value.decode() for reject in result.rejects] == bad


def test_a_target_that_is_an_object_or_a_list_is_not_taken_for_missing(read):
    result = read(lines({"y": 1}, {"y": [2]}, {"y": {"value": 3}}, {"y": 4}))
    assert result.faults() == [(1, "wrong_type"), (2, "wrong_type")]
    assert result.column("target") == [1, 4]


ROWS = [{"time": 1772442000, "y": 1.5}, {"time": 1772442060, "y": 2.5}]
DOCUMENTS = {
    "an array": [each | {"unit": "p1"} for each in ROWS],
    "an array for each entity": [[each | {"unit": "p1", "modes": ["a", "b"]} for each in ROWS]],
    "rows inside an object": {"unit": "p1", "Datapoints": ROWS[::-1]},
    "an array for each column": {
        "results": [{"unit": "p1", "Timestamps": [1772442000, 1772442060], "y": [1.5, 2.5]}],
        "Messages": [],
    },
}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("shape", DOCUMENTS)
def test_the_rows_of_one_document_are_found(read, shape, indent):
    result = read(json.dumps(DOCUMENTS[shape], indent=indent), stream="unit")
    assert [row[1:] for row in result.rows] == [
        ("p1", "2026-03-02T09:00:00Z", {}, 1.5),
        ("p1", "2026-03-02T09:01:00Z", {}, 2.5),
    ]


def test_a_cut_document_is_refused(refusal):
    assert "it is not JSON" in refusal(json.dumps(ROWS, indent=2)[:-9])


def test_endless_keys_are_refused(refusal):
    assert "2,000 different keys" in refusal(lines(*({"y": 1, f"k{n}": 1} for n in range(2001))))


@pytest.mark.parametrize("around", ["// exported today\n{}", "# v2\n{}# end", "```json\n{}```\n"])
@pytest.mark.parametrize(
    "content",
    [lines(*ROWS), lines(ROWS), lines(json.dumps(ROWS, indent=2)), lines({"rows": ROWS})],
    ids=["lines", "an array", "an indented array", "an object"],
)
def test_comments_and_fences_around_json_are_no_rows(read, around, content):
    result = read(around.format(content))
    assert (result.rows, result.rejects) == (read(lines(*ROWS)).rows, [])
