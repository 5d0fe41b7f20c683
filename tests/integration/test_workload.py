"""Rows of a few bytes that each ask for a prediction of 128 streams, on real Kafka."""

import json
from collections import Counter
from contextlib import closing

from vffm_worker.kafka.forwarding import home

from tests.integration.cluster import Application

WIDE = {f"t{n}": 1 for n in range(128)}
EMPTY = {"t0": None}


def test_a_record_of_them_is_refused_and_many_records_take_several_transactions(broker, tmp_path):
    settings = {"input__format": "json", "input__target": "*"}
    with closing(Application(broker.address, tmp_path, 1, forks=True, **settings)) as app:
        many = b"[" + b",".join([b'{"t0":null}'] * 1000) + b"]"
        app.send(("a", value) for value in [WIDE, many, *[EMPTY] * 400])
        worker = app.start()
        predictions = app.records("predictions", 401 * 128)
        assert app.json("dead-letters", "replay")["sent"] == 1
        letters = app.records("dead-letters", 2)
        assert [(each.key(), each.value()) for each in letters] == [(b"a", many)] * 2
        assert {dict(each.headers())["__connect.errors.reason"] for each in letters} == {
            b"too_large"
        }
        # A transaction's marker takes an offset, so the gaps tell the transactions apart.
        sizes = Counter(each.offset() - number for number, each in enumerate(predictions))
        assert len(predictions) == 401 * 128
        assert max(sizes.values()) < 30_000
        assert worker.events("aborted") == []


def test_rows_that_were_learned_elsewhere_are_in_no_dead_letter(broker, tmp_path):
    settings = {"input__format": "json", "input__target": "*", "input__stream": "unit"}
    here, away = (next(name for name in "abcdefgh" if home(name, 2) == n) for n in range(2))
    with closing(Application(broker.address, tmp_path, 2, forks=True, **settings)) as app:
        rows = [WIDE | {"unit": here}, *[EMPTY | {"unit": here}] * 1000, {"t0": 1, "unit": away}]
        app.send([(here, json.dumps(rows).encode())])
        app.start()
        assert [each["stream"] for each in app.read("predictions", 1)] == [f"{away}/t0"]
        assert [each.key().decode() for each in app.records("dead-letters")] == [here] * 1001
