import pytest

TABLE = 'Tag,state,"Flow, net",Speed,spare,y\np1,idle,1,2,,3\np2,busy,4,5,,6\n'


def test_text_and_empty_columns_are_named_once_and_are_no_features(read):
    result = read(TABLE)
    assert result.column("features") == [{"Flow, net": 1, "Speed": 2}, {"Flow, net": 4, "Speed": 5}]
    assert result.notes.count("'state'") == result.notes.count("'spare'") == 1
    assert "--stream" in result.notes


def test_a_saved_index_is_no_feature(read):
    assert read(",x,y\n0,5,1\n1,6,2\n").column("features") == [{"x": 5}, {"x": 6}]


def test_columns_are_chosen_in_any_letter_case_and_may_hold_commas(read):
    result = read(TABLE, stream="tag", features="speed,flow, net", target="Y")
    assert result.column("stream") == ["p1", "p2"]
    assert result.rows[0].features == {"Speed": 2, "Flow, net": 1}


def test_no_features_can_be_asked_for(read):
    assert read(TABLE, features="").column("features") == [{}, {}]


def test_the_exact_name_wins_over_another_letter_case(read):
    assert read("T,t\n1,2\n", target="t").column("target") == [2]


def test_stream_names_stay_as_written(read):
    assert read("stream,y\n007,1\n7,1\nNA,1\n").column("stream") == ["007", "7", "NA"]


def test_rows_with_no_stream_column_share_a_name(read):
    assert read("stream,y\n,1\n").column("stream") == ["plant"]
    assert read("stream,y\na,1\nb,2\n", stream_name="all").column("stream") == ["all", "all"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "sped"}, "no column 'sped' for --target. Did you mean 'Speed'?"),
        ({"features": "flow net"}, "for --features. Did you mean 'Flow, net'?"),
        ({"stream": "tags"}, "for --stream. Did you mean 'Tag'?"),
        ({"time": "clock"}, "no column 'clock' for --time. The columns are 'Tag', 'state'"),
        ({"target": "state"}, "has no numbers; it holds text such as 'idle'"),
        ({"target": "spare"}, "only missing values"),
        ({"features": "y"}, "--features names the target"),
        ({"target": "z*"}, "there is no column 'z*' for --target"),
        ({"target": "sta*"}, "matches no column of numbers"),
        ({"where": "tag=p9"}, "no row meets --where 'tag=p9'"),
        ({"good": "quality=192"}, "there is no column 'quality' for --good"),
        ({"stream": "y"}, "cannot also be the time or the stream"),
        ({"stream": "Tag", "stream_name": "one"}, "not both"),
    ],
)
def test_a_wrong_choice_is_explained(refusal, options, cause):
    assert cause in refusal(TABLE, **options)


def test_a_repeated_name_is_two_features_and_a_target_by_its_number(read, refusal):
    assert read("x,x,y\n1,2,3\n").rows[0].features == {"x (1)": 1, "x (2)": 2}
    assert "could be any of 'y (1)', 'y (2)'" in refusal("y,y\n1,2\n")
    assert read("y,y\n1,2\n", target="y (1)").column("target") == [1]
    assert list(read("x,x (1),x,y\n1,2,3,4\n").rows[0].features) == ["x (2)", "x (1)", "x (3)"]


def test_several_columns_can_name_a_stream_together(read):
    result = read('host,tag,y\ngw,7,1\n"a,b",c,2\na,"b,c",3\n', stream="host,tag")
    assert result.column("stream") == ["gw,7", "a\\,b,c", "a,b\\,c"]
    assert result.samples[0].labels == (("host", "gw"), ("tag", "7"))
    assert result.samples[0].labels == (("host", "gw"), ("tag", "7"))
    assert result.rows[0].features == {}


def test_names_that_differ_in_their_kind_of_space_are_one_stream(read):
    content = "stream,y\npump 1,1\npump\N{NO-BREAK SPACE}1,2\npump\N{THIN SPACE}1 ,3\n"
    assert read(content).column("stream") == ["pump 1"] * 3


@pytest.mark.parametrize(
    ("target", "targets", "features"),
    [
        ("speed,Y", ("Speed", "y"), ["Flow, net", "Speed", "y"]),
        ("flow, net,y", ("Flow, net", "y"), ["Flow, net", "Speed", "y"]),
        ("*", ("Flow, net", "Speed", "y"), ["Flow, net", "Speed", "y"]),
        ("Flow, net", None, ["Speed", "y"]),
    ],
)
def test_several_targets_stand_among_the_features(read, target, targets, features):
    result = read(TABLE, target=target)
    assert result.input.targets == targets
    assert list(result.rows[0].features) == features
    assert result.rows[0].target == (None if targets else 1)


def test_an_exact_name_wins_over_a_list_and_a_pattern(read):
    content = 'a,b,"a,b",a*,ab\n1,2,3,4,5\n'
    for target, value in (("a,b", 3), ("a*", 4)):
        result = read(content, target=target)
        assert (result.input.targets, result.column("target")) == (None, [value])


def test_a_pattern_leaves_out_times_row_numbers_and_what_is_ignored(read):
    content = "RECORD,time,stream,a,b,b_raw\n1,1773522300,7,1,2,3\n"
    assert read(content, target="*", ignore="*_raw").input.targets == ("a", "b")
    assert read(content, target="a").rows[0].features == {"RECORD": 1, "b": 2, "b_raw": 3}
    assert read(content, target="a*").input.targets is not None


def test_text_columns_are_offered_as_modes(read):
    content = f"recipe,state,y\nA,off,1\n,heat,2\n{'long ' * 20},off,3\nB,off,4\n"
    assert [each.modes for each in read(content).samples] == [
        (("recipe", "A"), ("state", "off")),
        (("state", "heat"),),
        (("state", "off"),),
        (("recipe", "B"), ("state", "off")),
    ]
    assert read(content, features="recipe").samples[0].modes == (("recipe", "A"),)


def test_thousands_of_columns_are_not_read_until_some_are_chosen(read, refusal):
    content = ",".join(f"x{n}" for n in range(2001)) + ",y\n" + "1," * 2001 + "2\n"
    assert "2,002 columns; choose some with --features" in refusal(content)
    assert read(content, features="x2000").rows[0].features == {"x2000": 1}


def test_too_many_features_are_refused_until_some_are_chosen(read, refusal):
    content = ",".join(f"x{n}" for n in range(129)) + ",y\n" + "1," * 129 + "2\n"
    assert "the limit is 128" in refusal(content)
    assert read(content, features="x128").rows[0].features == {"x128": 1}
