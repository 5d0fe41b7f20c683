"""What a failed transaction leaves behind, and whom it blames."""

import gc
import weakref
from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import MagicMock, Mock

import pytest
from confluent_kafka import KafkaError, KafkaException, Message, Producer
from vffm_worker.errors import RunError
from vffm_worker.formats.wire import Decoder, RegistryUnavailableError
from vffm_worker.kafka import clients, committing
from vffm_worker.kafka.batching import Source
from vffm_worker.kafka.committing import Committer
from vffm_worker.kafka.isolation import Failure, Isolation
from vffm_worker.kafka.restore import Restored
from vffm_worker.kafka.task import Task
from vffm_worker.kafka.topics import Topology
from vffm_worker.kafka.transactions import Transactions
from vffm_worker.monitoring.ledger import Ledger
from vffm_worker.settings import Settings
from vffm_worker.storage.recovery import recover
from vffm_worker.storage.stored import Position

SETTINGS = Settings(commit_interval=1e-6)


def task(isolation, offset=0):
    position = Position("vffm.samples", "", 1, offset, 0, "")
    made = Task(Restored(recover({}, SETTINGS.policy), Ledger({}), position, 0, 0), isolation)
    made.samples.add([Message(offset=offset, key=b"pump", value=b'{"target": 1}')])
    made.samples.choose_batch(1)
    return made


def committer(decoder=None, **calls):
    def nothing(*_, **__):
        pass

    names = ("begin", "send_offsets", "produce", "produce_all", "commit", "abort")
    transactions = SimpleNamespace(queue_seconds=0, **dict.fromkeys(names, nothing) | calls)
    assignment = SimpleNamespace(offsets=nothing, group=None, restart=nothing, rest=nothing)
    decoder = decoder or Decoder(SETTINGS.input, 1)
    return Committer(
        SETTINGS,
        Topology(1, {}),
        decoder,
        transactions,
        MagicMock(**{"declared.return_value": nullcontext()}),
        assignment,
        MagicMock(),
    )


def time_out():
    raise KafkaException(KafkaError(KafkaError._TIMED_OUT))


def test_the_models_of_a_failed_transaction_are_freed():
    def abort(_):
        """The real client raises, as it does for a producer that has been fenced."""
        with pytest.raises(KafkaException):
            Producer({"log_level": 0}).abort_transaction(0)

    failed = task(Isolation(0))
    models = weakref.ref(failed.pipeline)
    assert not committer(commit=time_out, abort=abort).commit([failed])
    del failed
    gc.collect()
    assert models() is None


@pytest.mark.parametrize("outage", ["broker", "registry"])
def test_an_outage_is_never_blamed_on_a_record(outage, monkeypatch):
    monkeypatch.setattr(committing, "sleep", Mock())
    absent = Mock(decode=Mock(side_effect=RegistryUnavailableError))
    failing = committer(absent) if outage == "registry" else committer(commit=time_out)
    isolation = Isolation(0)
    for _ in range(10):
        assert not failing.commit([task(isolation)])
    assert not isolation.active
    assert not isolation.condemned


def test_a_fault_that_is_in_no_record_stops_the_worker():
    broken, isolation = committer(Mock(decode=Mock(side_effect=KeyError("bug")))), Isolation(0)
    for _ in range(3):
        broken.commit([task(isolation)])
    with pytest.raises(RunError, match="partition 0 keeps failing, whatever its records: KeyError"):
        broken.commit([task(isolation)])


def test_a_search_that_another_owner_has_finished_is_forgotten():
    """Else its steps of one record would be kept for the next, however many records that has."""
    isolation = Isolation(0)
    isolation.suspect([5, 0], 1, {})
    assert task(isolation, offset=4).isolation.active
    assert not task(isolation, offset=5).isolation.active


def test_a_slow_record_among_a_deaths_suspects_narrows_only_its_own_step():
    isolation, source, commits = Isolation(0), Source(0), []
    source.add([Message(offset=n, value=b"") for n in range(6400)])
    sources = source, Source(0)
    isolation.suspect([6400, 0], 100, {})
    while source.waiting:
        source.choose_batch(1)
        isolation.narrow(sources)
        offsets = [record.offset() for record in source.batch]
        if 150 in offsets and not isolation.condemned:
            isolation.note_failure(sources, Failure("slow", raised=False))
            isolation.suspect([6400, 0], 100, {})  # as the restored task does
        else:
            commits.append(offsets)
            source.mark_committed()
            isolation.note_success(sources, learned=True)
    assert [150] in commits
    assert max(map(len, commits)) == 100
    assert len(commits) < 100


def test_a_fatal_error_that_the_client_wraps_is_still_kafkas(monkeypatch):
    wrapped = SystemError("LogRecord returned a result with an exception set")
    wrapped.__cause__ = KafkaException(KafkaError(KafkaError._FENCED, fatal=True))
    producer = Mock(poll=Mock(side_effect=wrapped), commit_transaction=Mock(side_effect=wrapped))
    monkeypatch.setattr(clients, "producer", Mock(return_value=producer))
    transactions = Transactions(SETTINGS, "worker", Mock())
    transactions.begin()
    transactions.poll()
    with pytest.raises(KafkaException, match="_FENCED"):
        transactions.commit()
