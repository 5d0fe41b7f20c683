"""The accuracy benchmark, on small generated files."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from benchmarks.accuracy import ablation, wide
from benchmarks.accuracy.__main__ import main
from benchmarks.accuracy.generated import generate
from benchmarks.accuracy.peers import PEERS, SEASONAL_PEERS, lagged_inputs, seasonal_inputs

PAGE = Path(__file__).parents[2] / "docs" / "accuracy.md"
ROWS = 400


def cells(text, title):
    """The first set's figure in each row with this title."""
    rows = (line.split(" | ") for line in text.splitlines())
    return [row[1].strip("*") for row in rows if row[0] == f"| {title}"]


def test_a_folder_is_scored_and_the_page_rewritten(tmp_path, capsys):
    series, page = next(generate(0)), tmp_path / "page.md"
    table = np.column_stack([series.features, series.targets])[:ROWS]
    np.savetxt(tmp_path / "pump.csv", table, delimiter=",", header="a,b,c,flow", comments="")
    page.write_bytes(PAGE.read_bytes())
    arguments = [str(tmp_path), "--target", "flow", "--cache", str(tmp_path / "cache")]

    main(arguments)
    printed = capsys.readouterr().out
    naive = np.abs(np.diff(table[199:, -1])).mean()
    clean, dirty = map(float, cells(printed, "last value"))
    assert clean == pytest.approx(naive, abs=0.005)
    assert dirty > clean
    assert all(float(mae) < naive / 5 for mae in cells(printed, "**vffm**"))
    for peer in (PEERS | SEASONAL_PEERS).keys() - {"last value", "median of 3"}:
        assert float(cells(printed, peer)[0]) < naive
    assert cells(printed, "bad labels flagged") == ["100.0%"]

    main([*arguments, "--page", str(page)])
    assert capsys.readouterr().out == printed
    rewritten = page.read_text(encoding="utf-8")
    assert all(line in rewritten for line in printed.splitlines())


def test_each_column_of_a_table_is_a_target_in_turn(tmp_path, capsys):
    rng = np.random.default_rng(0)
    walk, gusts = rng.normal(size=ROWS).cumsum(), rng.normal(size=ROWS)
    table = np.column_stack([walk, gusts, 2 * gusts + rng.normal(0, 0.5, ROWS), np.ones(ROWS)])
    np.savetxt(tmp_path / "mast.csv", table, delimiter=",", header="a,b,c,on", comments="")
    main([str(tmp_path)])
    row = next(line for line in capsys.readouterr().out.splitlines() if "mast" in line)
    columns, to_last, to_linear, to_best = map(float, row.split(" | ")[1:5])
    assert columns == 3
    assert to_last < 0.4
    assert 0.8 < to_linear <= to_best < 1.1


def test_least_squares_never_sees_the_label_that_it_predicts():
    series = next(generate(0))
    labels = series.labels.copy()
    labels[[500, 900]] = labels[[900, 500]]  # which leaves their mean and spread as they were
    usual, other = (wide.least_squares(s, 0.99) for s in (series, replace(series, labels=labels)))
    assert other[:501] == pytest.approx(usual[:501])
    assert other[501] != pytest.approx(usual[501])


@pytest.mark.parametrize("inputs", [lagged_inputs, seasonal_inputs])
def test_peers_never_see_the_label_that_they_predict(inputs):
    series = next(generate(0))
    changed = replace(series, labels=series.labels + (np.arange(len(series.labels)) >= 500))
    assert_array_equal(inputs(series)[:501], inputs(changed)[:501])
    assert (inputs(series)[501] != inputs(changed)[501]).any()


def test_the_departures_lead_from_the_paper_to_the_default():
    *_, (_, reached) = ablation.added_in_turn()
    assert reached | {"profile": "adaptive"} == ablation.DEFAULT


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "not a folder with .csv or .parquet files"),
        ("y\n1\n2\n", "2 rows have a target"),
        ("y\n" + "1\n" * ROWS, "the target is constant"),
        ("stream,y\n" + "a,1\nb,2\n" * ROWS, "one stream, not 2"),
        ("y\n" + "1\n2\n" * ROWS + "inf\n", "a row cannot be read"),
    ],
    ids=["no file", "short", "constant", "two streams", "bad row"],
)
def test_what_cannot_be_scored_is_named(tmp_path, capsys, text, message):
    if text:
        (tmp_path / "pump.csv").write_text(text)
    with pytest.raises(SystemExit):
        main([str(tmp_path), "--target", "y"])
    assert message in capsys.readouterr().err
