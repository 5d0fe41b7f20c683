import json

from tests.integration.cluster import wait_for
from tests.integration.oracle import assert_undisturbed
from tests.telemetry import assert_same, by_stream, telemetry, undisturbed, write_csv


def test_a_killed_worker_carries_on_to_exactly_the_backtests_predictions(application, tmp_path):
    app, pairs = application(forks=False), telemetry(streams=8, steps=500)
    for name, part in (("first", pairs[:2000]), ("second", pairs[2000:]), ("all", pairs)):
        write_csv(tmp_path / f"{name}.csv", part)

    first = app.start()
    assert app.vffm("send", "first.csv", "--target", "y").returncode == 0
    app.records("predictions", 500)
    first.kill()
    assert app.vffm("send", "second.csv", "--target", "y").returncode == 0
    second = app.start()
    predictions = app.read("predictions", len(pairs))

    assert app.vffm("backtest", "all.csv", "--target", "y", "--out", "result").returncode == 0
    lines = (tmp_path / "result" / "predictions.jsonl").read_text().splitlines()
    assert_same(predictions, map(json.loads, lines))
    assert len({prediction["id"] for prediction in predictions}) == len(pairs)
    last = by_stream(predictions)["pump-3"][-1]
    assert second.metric('vffm_forgetting_factor{stream="pump-3"}') == last["lambda"]
    assert second.metric('vffm_residual_sigma{stream="pump-3"}') == last["sigma"]
    assert second.metric('vffm_error_rmse{stream="pump-3"}') > 0
    second.stop()


def test_a_stream_has_one_model_whichever_partitioner_wrote_it(application):
    app, pairs = application(partitions=4), telemetry(streams=8)
    workers = [app.start(), app.start()]
    app.send(pairs[:1600], partitioner="consistent")
    app.records("predictions", 1600)
    app.send(pairs[1600:], partitioner="fnv1a")

    assert_undisturbed(app, pairs)
    assert app.records("repartition")
    for worker in workers:
        worker.stop()


def test_a_backlog_with_no_keys_is_learned_in_the_order_of_its_times(application):
    mapping = {"input__format": "json", "input__stream": '["unit"]', "input__target": "target"}
    app, pairs = application(partitions=4, **mapping), telemetry(streams=5)
    records = []
    for number, (name, sample) in enumerate(pairs):
        row = {"unit": name, "timestamp": sample["timestamp"], "target": sample["target"]}
        records.append((None, row | sample["features"], number % 4))
    app.send(records)
    app.start()
    app.start()
    assert_undisturbed(app, pairs)


def test_bad_records_become_dead_letters_and_change_no_model(application):
    app, pairs = application(partitions=2), telemetry(streams=2, steps=120)
    arrays = [("array", {"timestamp": 1, "features": [1, 2], "target": 1})]
    bad = {
        b'{"target": 4': ("pump-0", "malformed"),
        b'{"target": [4, 5]}': ("pump-0", "wrong_type"),
        b'{"target": 1e999}': ("pump-1", "not_finite"),
        b'{"features": [1, 2, 3], "target": 2}': ("array", "feature_shape"),
        b'{"target": 3}': (None, "no_stream"),
    }
    mistakes = [(key, value) for value, (key, _) in bad.items()]
    app.send(
        [*pairs[:200], *arrays, *mistakes, ("pump-0", None), *pairs[200:]], "consistent_random"
    )
    worker = app.start()

    predictions = by_stream(app.read("predictions", len(pairs) + 1))
    assert len(predictions.pop("array")) == 1
    assert predictions == by_stream(undisturbed(pairs)[0])
    letters = app.records("dead-letters", len(bad))
    assert len(letters) == len(bad)
    inputs = {(r.partition(), r.offset()): (r.key(), r.value()) for r in app.records("samples")}
    for letter in letters:
        headers = {k.removeprefix("__connect.errors."): v.decode() for k, v in letter.headers()}
        assert headers["reason"] == bad[letter.value()][1]
        assert headers["topic"] == app.topic("samples")
        origin = int(headers["partition"]), int(headers["offset"])
        assert inputs[origin] == (letter.key(), letter.value())
        series = f'vffm_dead_letters_total{{reason="{headers["reason"]}"}}'
        wait_for(lambda series=series: worker.metric(series) == 1, series)
    assert worker.metric('vffm_skipped_records_total{reason="tombstone"}') == 1
    worker.stop()
