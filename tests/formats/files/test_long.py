"""Long files: each row holds one signal's value."""

import pytest

LONG = {"tag": "tag", "value": "value", "target": "FLOW"}
TABLE = """Time,Tag,Value,Quality
2026-03-14 09:00,FLOW,900 W,192
2026-03-14 09:01,FLOW,0,0
2026-03-14 09:02,FLOW,1.5 kW,192.0
2026-03-14 09:00,SPEED,44 rpm,192
2026-03-14 09:02,SPEED,Comm Fail,192
2026-03-14 09:00,RUNNING,On,192
2026-03-14 09:00,OPERATOR,Ann,192
"""


def values(result):
    return [row[3:] for row in result.rows]


def test_tags_are_merged_by_time_and_bad_values_are_missing(read):
    result = read(TABLE, good="quality=192", max_age=90, **LONG)
    assert values(result) == [
        ({"SPEED": 44}, None),
        ({"RUNNING": 1}, None),
        ({}, 900),
        ({}, None),
        ({"SPEED": None}, None),
        ({}, 1500),
    ]
    assert [each.treatment.context for each in result.samples] == [1, 1, 0, 0, 1, 0]
    assert {each.treatment.max_age for each in result.samples} == {90}
    assert "'OPERATOR'" in result.notes


def test_features_and_ignore_name_tags(read):
    for options in ({"features": "speed"}, {"ignore": "RUN*"}):
        assert {name for row in read(TABLE, **LONG, **options).rows for name in row.features} == {
            "SPEED"
        }


def test_a_column_of_quality_that_is_not_used_is_pointed_out(read):
    assert "--good can test 'Quality'" in read(TABLE, **LONG).notes


@pytest.mark.parametrize(
    ("target", "cause"),
    [("FLO", "no tag 'FLO' for --target. Did you mean 'FLOW'?"), ("OPERATOR", "has no numbers")],
)
def test_a_wrong_target_is_explained(refusal, target, cause):
    assert cause in refusal(TABLE, **LONG | {"target": target})
