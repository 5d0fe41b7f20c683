import errno

import pytest
from vffm_worker.backtest import Source, run_backtest
from vffm_worker.errors import RunError, UsageError
from vffm_worker.formats.rejects import Reason, Reject
from vffm_worker.formats.samples import Sample, Samples
from vffm_worker.settings import Settings

from tests.backtest.running import lines
from tests.telemetry import rows, telemetry

BATCH = Samples.of(rows(telemetry(streams=1, steps=20))), []
RECORDS = {"predictions.jsonl", "alerts.jsonl", "dead-letters.jsonl", "summary.json"}


def run(out, batches=(BATCH,), path=None, **options):
    return run_backtest(batches, Source("plant", path=path), Settings(), out, **options)


def names(folder):
    return {path.name for path in folder.iterdir()}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_nothing_of_an_earlier_run_stays_and_nothing_else_is_touched(tmp_path):
    run(tmp_path)
    assert names(tmp_path) == {*RECORDS, "report.html"}
    (tmp_path / "notes.txt").touch()
    (tmp_path / ".vffm-unfinished-killed").mkdir()
    run(tmp_path, with_report=False)
    assert names(tmp_path) == {*RECORDS, "notes.txt"}


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "disk full"), RunError)],
)
def test_a_run_that_stops_halfway_leaves_the_earlier_results(tmp_path, fault, raised):
    def batches():
        yield BATCH
        yield BATCH
        raise fault

    run(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(raised):
        run(tmp_path, batches())
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        ([], "no usable sample"),
        ([Sample("s", 0, n, n, 1.0, {f"f{n}": 1.0}) for n in range(130)], "would be left out"),
    ],
)
def test_a_run_that_would_lose_values_or_learn_nothing_is_refused(tmp_path, samples, cause):
    run(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(UsageError, match=cause):
        run(tmp_path, [(Samples.of(samples), [])])
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", [*sorted(RECORDS), "report.html"])
def test_the_input_is_never_overwritten_by_whatever_path(tmp_path, name):
    (tmp_path / name).write_text("precious")
    (link := tmp_path / "input.csv").symlink_to(name)
    with pytest.raises(UsageError, match="would overwrite"):
        run(tmp_path, path=link)
    assert link.read_text() == "precious"


def test_a_place_that_cannot_take_results_is_refused(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(UsageError, match="it is a file"):
        run(tmp_path / "taken")
    (tmp_path / "alerts.jsonl").mkdir()
    with pytest.raises(UsageError, match="is a folder"):
        run(tmp_path)


def test_a_dead_letter_keeps_bytes_that_are_not_text(tmp_path):
    reject = Reject(2, 7, b"pump", b"\xff\x00", Reason.MALFORMED, "not JSON")
    run(tmp_path, [(BATCH[0], [reject])])
    assert lines(tmp_path / "dead-letters.jsonl") == [
        {
            "partition": 2,
            "offset": 7,
            "reason": "malformed",
            "detail": "not JSON",
            "key": "pump",
            "value_base64": "/wA=",
        }
    ]


@pytest.mark.parametrize("offsets", [[0], [4, 0, 3, 1, 2]])
def test_predictions_of_a_reordered_file_are_put_back_in_its_order(tmp_path, offsets):
    samples = [Sample("a", 0, offset, n, 10.0**offset) for n, offset in enumerate(offsets)]
    batches = [(Samples.of(part), []) for part in (samples[:2], samples[2:])]
    run_backtest(batches, Source("plant", reordered=True), Settings(), tmp_path)
    written = [(each["offset"], each["target"]) for each in lines(tmp_path / "predictions.jsonl")]
    assert written == [(offset, 10.0**offset) for offset in sorted(offsets)]
    assert names(tmp_path) == {*RECORDS, "report.html"}
