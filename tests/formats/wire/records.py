"""Kafka records for tests, and what they decode to."""

import json
import sys
from math import isnan

from confluent_kafka import Message
from vffm_worker.formats.wire import Decoder, InputSettings
from vffm_worker.pipeline import Outcome, Partition
from vffm_worker.settings import Settings

from tests.telemetry import published

SECONDS = 1_772_442_000
"""2026-03-02T09:00:00Z"""
TIME = SECONDS * 10**6
RECORD_TIME = TIME + 5 * 10**6


def record(value, key=b"p17", offset=0, headers=None, timestamp=(1, RECORD_TIME // 1000)):
    if isinstance(value, dict | list):
        value = json.dumps(value)
    if isinstance(value, str):
        value = value.encode()
    return Message("t", 0, offset, key, value, headers, timestamp=timestamp)


def batch(values, key=b"p17"):
    """Records at offsets 0, 1, ...; a value may be a record already."""
    made = (value if isinstance(value, Message) else record(value, key) for value in values)
    return [
        record(each.value(), each.key(), offset, each.headers(), each.timestamp())
        for offset, each in enumerate(made)
    ]


def decode(*values, partition_count=3, **settings):
    return Decoder(InputSettings(**settings), partition_count).decode(batch(values), 2)


def rows(decoded):
    """The samples, with None for NaN so that they can be compared."""
    samples = [decoded.samples.row(i) for i in range(len(decoded.samples))]
    for sample in samples:
        given = sample.features
        sample.target = _or_none(sample.target)
        if isinstance(given, dict):
            sample.features = {name: _or_none(value) for name, value in given.items()}
        else:
            sample.features = list(map(_or_none, given))
    return samples


def summary(decoded):
    assert decoded.rejects == []
    return [(sample.stream, sample.target, sample.features) for sample in rows(decoded)]


def only(*values, **options):
    decoded = decode(*values, **options)
    assert decoded.rejects == []
    [sample] = rows(decoded)
    return sample


def refusal(*values, **options):
    decoded = decode(*values, **options)
    assert len(decoded.samples) == 0
    [reject] = decoded.rejects
    return reject


def learned(*values, **settings):
    """The stream and target of each prediction, with one record in each batch."""
    given = Settings.model_construct(input=InputSettings(**settings))
    decoder, partition, outcome = Decoder(given.input, 1), Partition(given.policy), Outcome()
    for each in batch(values):
        decoded = decoder.decode([each], 0)
        partition.process(decoded.samples, outcome)
        assert decoded.rejects == outcome.rejects == []
    return [(each["stream"], each["target"]) for each in published(outcome)[0]]


def python_calls(function, *arguments):
    """How many functions of Python's run in the call: a cost that no other load changes."""
    events = []
    sys.setprofile(lambda _frame, event, _argument: events.append(event))
    try:
        function(*arguments)
    finally:
        sys.setprofile(None)
    return events.count("call")


def _or_none(number):
    return None if isnan(number) else number
