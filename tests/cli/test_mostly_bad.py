"""A run in which most rows are dead letters is a failure."""

from pathlib import Path

from tests.backtest.running import lines


def write(good, misspelt, cut):
    rows = ["1,2"] * good + ["1"] * cut + ["1,1.2.3"] * misspelt
    Path("bad.csv").write_text("\n".join(["x,y", *rows]))


def test_a_backtest_fails_with_the_main_cause_and_keeps_the_dead_letters(vffm):
    write(good=4, misspelt=4, cut=1)
    code, _, errors = vffm("backtest bad.csv --target y --out out --no-report")
    last = errors.splitlines()[-1]
    assert code == 2
    assert "(5 of 9)" in last
    assert "wrong_type (4), first at data row 5: 'y' holds '1.2.3'" in last
    assert len(lines(Path("out/dead-letters.jsonl"))) == 5


def test_rows_are_counted_and_not_their_targets(vffm):
    write(good=4, misspelt=0, cut=5)
    assert vffm("backtest bad.csv --target * --no-report")[0] == 2


def test_half_is_not_most(vffm):
    write(good=4, misspelt=4, cut=0)
    assert vffm("backtest bad.csv --target y --no-report")[0] == 0


def test_send_refuses_before_it_reaches_for_kafka(vffm, monkeypatch):
    monkeypatch.delattr("vffm_worker.admin.publish.Publisher")
    write(good=4, misspelt=4, cut=1)
    code, output, errors = vffm("send bad.csv --target y")
    assert (code, output) == (2, "")
    assert "nothing was sent. The main cause is wrong_type (4)" in errors
