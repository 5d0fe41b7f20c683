"""The real worker, with a fault at an exact point: `sabotage.py POINT ARGUMENT [COMMAND]`."""

import itertools
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from confluent_kafka import KafkaError, KafkaException, TopicPartition
from vffm_worker import cli
from vffm_worker.admin import dead_letters
from vffm_worker.formats.wire import Decoder
from vffm_worker.kafka import offsets, progress, restore, transactions
from vffm_worker.kafka.fetching import Fetcher
from vffm_worker.kafka.task import Task
from vffm_worker.kafka.transactions import Transactions
from vffm_worker.pipeline import Partition
from vffm_worker.storage.journal import Journal

POISON = 666666666


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def at_commit(number, fault):
    """Calls `fault` with the producer at that commit, counting those that hold predictions."""
    commit, produce_all, seen = Transactions.commit, Transactions.produce_all, []

    def noting_produce(self, *arguments):
        self.predicted = True
        produce_all(self, *arguments)

    def faulty_commit(self):
        if vars(self).pop("predicted", False):
            seen.append(1)
            if len(seen) == int(number):
                self._producer.flush(30)
                fault(self._producer)
        commit(self)

    Transactions.commit, Transactions.produce_all = faulty_commit, noting_produce


def kill_before_commit(number):
    at_commit(number, lambda producer: die())


def kill_during_commit(number):
    def fault(producer):
        with suppress(KafkaException):
            producer.commit_transaction(0.001)
        die()

    at_commit(number, fault)


def kill_after_commit(number):
    at_commit(number, lambda producer: (producer.commit_transaction(30), die()))


def freeze_before_commit(number):
    at_commit(number, lambda producer: os.kill(os.getpid(), signal.SIGSTOP))


def hang_in_the_client(number):
    """That call never returns, as librdkafka's does not after some restarts of a broker."""
    call_within, calls = transactions.call_within, itertools.count(1)

    def hanging(seconds, call, wait):
        hang = next(calls) == int(number)
        call_within(seconds, (lambda: (call(), time.sleep(3600))) if hang else call, wait)

    transactions.call_within = hanging


def dawdle_after_fencing(seconds):
    start = Transactions.start

    def slow(self):
        start(self)
        Transactions.start = start
        time.sleep(float(seconds))

    Transactions.start = slow


def fail_transactions_as(name):
    """Whatever the cause. A broker has called a fenced commit an UNKNOWN error."""

    def renamed(method):
        def call(*arguments):
            try:
                return method(*arguments)
            except KafkaException:
                raise KafkaException(KafkaError(getattr(KafkaError, name))) from None

        return call

    for method in ("begin", "produce", "commit"):
        setattr(Transactions, method, renamed(getattr(Transactions, method)))


def kill_during_restore(_):
    restore.recover = lambda *_, **__: die()


def name_outdated_ends(ends):
    """Each state partition is first said to end where it once did, as a woken leader would say."""
    find, outdated = offsets.find, dict(enumerate(map(int, ends.split(","))))

    def faulty(admin, place, edge):
        restoring = threading.current_thread().name.startswith("restore")
        if restoring and place[0].endswith(".state") and edge == "end" and place[1] in outdated:
            return outdated.pop(place[1])
        return find(admin, place, edge)

    offsets.find = faulty


def hold_restore(partition):
    """That partition's restore does not end until a file named `release` exists."""
    persist = restore.Restorer._persist

    def held(self, number, cancelled):
        while number == int(partition) and not (Path("release").exists() or cancelled.is_set()):
            time.sleep(0.05)
        return persist(self, number, cancelled)

    restore.Restorer._persist = held


def hold_forwarded(partition):
    """Nothing is fetched from that partition of the repartition topic until `release` exists."""
    assign, fetch, paused = Fetcher.assign, Fetcher.fetch, []

    def pausing(self, places):
        assign(self, places := list(places))
        if (place := (self._settings.topics.repartition, int(partition))) in places:
            paused.append(TopicPartition(*place))
            self._member.pause(paused)

    def resuming(self, seconds):
        if paused and Path("release").exists():
            self._member.resume([paused.pop()])
        return fetch(self, seconds)

    Fetcher.assign, Fetcher.fetch = pausing, resuming


def poison(place, fault=None):
    """A bug: a sample whose target is POISON raises, in the decoder, the model or the journal."""
    owner, name, has_poison = {
        "decoder": (Decoder, "decode", lambda rs, _: any(b"%d" % POISON in r.value() for r in rs)),
        "model": (Partition, "process", lambda samples, *_: POISON in samples.targets),
        "journal": (
            Journal,
            "record",
            lambda changes, *_: any(POISON in getattr(c, "targets", ()) for c in changes),
        ),
    }[place]
    method = getattr(owner, name)

    def faulty(self, *arguments):
        if has_poison(*arguments):
            if fault:
                fault()
            raise ZeroDivisionError("a bug")
        return method(self, *arguments)

    setattr(owner, name, faulty)


def deadly_poison(place):
    """The same sample kills the process, as the kernel does when memory runs out."""
    poison(place, die)


def kill_at_forwarded_work(partition):
    """With records of the repartition topic in hand, so that they are the suspects."""
    process = Task.process

    def faulty(self, *arguments):
        if self.number == int(partition) and self.forwarded.batch:
            die()
        return process(self, *arguments)

    Task.process = faulty


def be_stuck_after(seconds):
    progress._STUCK_SECONDS = float(seconds)


def overwork(seconds):
    """A sample whose target is POISON keeps the processor busy for that long."""
    process = Partition.process

    def slow(self, samples, *arguments):
        until = time.monotonic() + float(seconds)
        while POISON in samples.targets and time.monotonic() < until:
            pass
        process(self, samples, *arguments)

    Partition.process = slow


def kill_replay(number):
    """Kills `vffm dead-letters replay` with that transaction written and not committed."""
    commit, calls = Transactions.commit, itertools.count(1)

    def faulty_commit(self):
        if next(calls) == int(number):
            self._producer.flush(30)
            die()
        commit(self)

    Transactions.commit, dead_letters._TRANSACTION_LETTERS = faulty_commit, 10


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2])
    sys.argv[1:] = sys.argv[3:] or ["run"]
    cli.main()
