"""Whatever is done to a record, it gives valid samples or a clean dead letter, in any batch."""

import json
import random

import numpy as np
import pytest
from vffm_worker.formats import limits
from vffm_worker.formats.packing import pack
from vffm_worker.formats.samples import NO_TIME
from vffm_worker.formats.timestamps import EARLIEST, LATEST
from vffm_worker.formats.wire import Decoder, InputSettings, explain

from tests.formats.wire.records import batch, record, rows
from tests.formats.wire.topics import TOPICS, topic

MUTANTS = 600
SPLICES = [
    *(b"\0", b"\xff", b"\xff" * 10, b'"', b"\\", b"\n", b",", b"=", b" ", b"-", b"{", b"[" * 50),
    *(b"null", b"NaN", b"1e999", b"9" * 30, b"\\ud800", b"\\udc00", b"\x1b[31m", b"x" * 2000),
]
STRANGERS = [None, True, -1, 0, 1e308, 10**400, "", "NaN", "-Inf", "é" * 600, [], [[]], {}, {"": 1}]


def mutated_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randint(0, len(data))
        span = slice(at, at + rng.choice([0, 1, 1, 4, 1000]))
        data[span] = rng.choice([b"", rng.randbytes(1), rng.choice(SPLICES), data[span] * 2])
    return bytes(data)


def mutated_json(node, rng):
    if not isinstance(node, dict | list) or not node or rng.random() < 0.1:
        return rng.choice(STRANGERS)
    key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
    if rng.random() < 0.1:
        del node[key]
    else:
        node[key] = mutated_json(node[key], rng)
    return node


def mutant(original, rng):
    key, value = original.key(), original.value()
    chance = rng.random()
    if chance < 0.1:
        return record(value, mutated_bytes(key or b"", rng))
    if chance < 0.55 and value.startswith(b"{"):
        return record(json.dumps(mutated_json(json.loads(value), rng)), key)
    return record(mutated_bytes(value, rng), key)


def check_valid(decoded, records):
    samples = decoded.samples
    assert not np.isinf(samples.targets).any()
    assert not np.isinf(samples.features).any()
    assert samples.features.shape[1] <= limits.FEATURES
    assert all(EARLIEST <= time <= LATEST or time == NO_TIME for time in samples.times.tolist())
    assert all(0 < len(name.encode()) <= limits.STREAM_NAME_BYTES for name in samples.streams)
    names = (name for layout in samples.layouts if isinstance(layout, tuple) for name in layout)
    assert all(0 < len(name.encode()) <= limits.FEATURE_NAME_BYTES for name in names)
    assert len(set(zip(samples.offsets, samples.parts, strict=True))) == len(samples)
    assert all(len(r.detail) < 600 and r.detail.isprintable() for r in decoded.rejects)
    accounted = {*samples.offsets.tolist(), *(reject.offset for reject in decoded.rejects)}
    assert len(records) - decoded.skipped.total() <= len(accounted)
    assert list(pack(samples, originals=True))


@pytest.mark.parametrize("name", TOPICS)
def test_mutated_records_give_clean_results_whatever_the_batch(name, registry, seed=0):
    settings, originals = topic(name, registry)
    rng = random.Random(f"{name} {seed}")
    mixed = [mutant(rng.choice(originals), rng) for _ in range(MUTANTS)]
    # The default format takes its fast path only if most records are good.
    mixed += originals * (100 if name == "vffm" else 1)
    rng.shuffle(mixed)
    records = batch(mixed)
    settings["registry"]["timeout"] = 60
    decoder = Decoder(InputSettings(**settings), 3)
    whole = decoder.decode(records, 0)
    check_valid(whole, records)
    assert len(whole.rejects) > MUTANTS / 10

    for size in (1, 40):
        parts = [decoder.decode(records[i : i + size], 0) for i in range(0, len(records), size)]
        assert [sample for part in parts for sample in rows(part)] == rows(whole)
        assert [reject for part in parts for reject in part.rejects] == whole.rejects


@pytest.mark.parametrize("name", TOPICS)
def test_mutated_records_can_be_explained(name, registry, seed=0):
    settings, originals = topic(name, registry)
    rng = random.Random(f"{name} {seed}")
    wrong = InputSettings(format="json", target="absent", registry=settings["registry"])
    for _ in range(5):
        records = batch([mutant(each, rng) for each in originals[:8]] + originals[:4])
        explanation = explain(records, wrong, 3)
        assert not explanation.understood
        assert all(line.isprintable() for line in explanation.text().split("\n"))
