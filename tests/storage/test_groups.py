"""The groups' snapshot and the journal give back the state of a run that never stopped."""

import random
from zlib import crc32

import numpy as np
import pytest
from msgspec.msgpack import decode
from vffm_model import NewerFormatError
from vffm_model.envelope import seal
from vffm_worker.formats.samples import Samples
from vffm_worker.groups import GRACE, Released
from vffm_worker.pipeline import Capacity, Outcome, Partition
from vffm_worker.pipeline.commands import Accept, Selector
from vffm_worker.storage.replies import Queued
from vffm_worker.storage.stored import GROUPS, JOURNAL, UNFINISHED

from tests.pipeline.assets import noise, policy, series
from tests.pipeline.stored_partition import StoredPartition

pytestmark = pytest.mark.long

STEPS, SERIES = 260, 6


def reports():
    """What two other partitions send for each step. The second one's series join later."""
    broken, healthy, found = noise(STEPS, SERIES), noise(STEPS, SERIES, seed=1), []
    broken[170:190, :3] += 100
    broken[:15, 3:] = healthy[:15, 3:] = np.nan
    samples = series(broken, "web-1") + series(healthy, "web-2")
    for half in ("m0m1m2", "m3m4m5"):
        partition, sent = Partition(policy()), {}
        for sample in samples:
            if sample.stream[:2] in half:
                sent.setdefault(sample.time, []).append(sample)
        found.append([])
        for _, batch in sorted(sent.items()):
            partition.process(Samples.of(batch), outcome := Outcome())
            found[-1] += outcome.summaries
    return found


@pytest.fixture(scope="module")
def sent():
    return reports()


def transactions(sent, seed):
    """The senders race each other, and now and then the home stops waiting for the slower."""
    rng, queues = random.Random(seed), [list(each) for each in sent]
    while any(queues):
        queue, count = rng.choice(queues), rng.randint(1, 6)
        taken, queue[:] = queue[:count], queue[count:]
        if taken:
            rows = np.concatenate([each.rows for each in taken])
            names = {number: name for each in taken for number, name in each.members.items()}
            groups = {number: name for each in taken for number, name in each.groups.items()}
            yield taken[0]._replace(rows=rows, groups=groups, members=names)
        if rng.random() < 0.15:
            yield GRACE + 1
    yield GRACE + 1


def apply(stored, given):
    if isinstance(given, float):
        return stored.listen(given)
    stored.partition.gather(given, outcome := Outcome())
    return stored.commit(outcome)


def state(stored):
    """As checksums, since pytest is slow to tell how long byte strings differ."""
    stored.streams.recency["live"] = False  # only the wall clock tells, so no replay can
    *tables, names, members = decode(stored.streams.groups.dump())
    return {n: crc32(v) for n, v in stored.state().items()}, [*map(crc32, tables)], names, members


def pieces(stored):
    return [key for key in stored.log if key.startswith(GROUPS)]


@pytest.fixture
def small_pieces(monkeypatch):
    for module in ("storage.stored", "storage.journal", "groups.summaries"):
        monkeypatch.setattr(f"vffm_worker.{module}.PIECE_BYTES", 700)


@pytest.mark.parametrize("case", ["plain", "pieces", "transactions", "no room", "crowded"])
def test_a_restore_is_exact_at_any_cut(sent, case, request, monkeypatch):
    if case != "plain":
        request.getfixturevalue("small_pieces")
    if case == "transactions":
        monkeypatch.setattr("vffm_worker.storage.snapshots.TRANSACTION_BYTES", 1500)
    if case == "crowded":
        monkeypatch.setattr("vffm_worker.groups.gathering.MOST_MEMBERS", SERIES - 1)
    capacity = Capacity(bytes=50_000) if case == "no room" else None
    stored, seen = StoredPartition(policy(), capacity), set()
    for given in transactions(sent, case):
        outcome = apply(stored, given)
        restored = StoredPartition(policy(), capacity, stored.log)
        assert not restored.recovered.damaged
        assert state(restored) == state(stored)
        forced = any(isinstance(each, Released) for each in outcome.changes)
        happened = {
            "plain": forced,
            "pieces": len(pieces(stored)) > 1,
            "transactions": GROUPS in stored.log.get(UNFINISHED, b""),
            "no room": forced and not isinstance(given, float),
            "crowded": outcome.crowded,
        }
        seen |= {name for name, did in happened.items() if did}
    assert case in seen
    assert {each["asset"] for each in stored.alerts if each["kind"] == "asset"} >= {"web-1"}


@pytest.mark.parametrize("transaction_bytes", [1500, 2**22])
@pytest.mark.usefixtures("small_pieces")
def test_restarts_change_no_alert(sent, transaction_bytes, monkeypatch):
    monkeypatch.setattr("vffm_worker.storage.snapshots.TRANSACTION_BYTES", transaction_bytes)
    steady, restarted, rng = StoredPartition(policy()), StoredPartition(policy()), random.Random(1)
    for given in transactions(sent, 0):
        apply(steady, given)
        apply(restarted, given)
        if rng.random() < 0.3:
            restarted.restart()
    assert restarted.alerts == steady.alerts != []
    assert state(restarted) == state(steady)


def test_the_journal_is_freed_and_the_log_levels_off(sent):
    stored, sizes = StoredPartition(policy()), []
    for pair in zip(sent[0][15:], sent[1], strict=True):
        for given in (*pair, 1.0):
            apply(stored, given)
        sizes.append(sum(map(len, stored.log.values())))
    assert max(sizes[180:]) < 1.1 * max(sizes[110:180])
    assert sum(key.startswith(JOURNAL) for key in stored.log) < 40


def test_a_command_comes_after_all_that_waits_for_its_verdict_and_no_other(sent):
    stored, outcome = StoredPartition(policy()), Outcome()
    for given in sent[0][:180]:
        apply(stored, given)
    queued = Queued(0, None, Accept(Selector("web-1")))
    stored.recovered.journal.queue.obey(queued, "", stored.partition, outcome, 0.0)
    stored.commit(outcome)
    assert stored.story("asset", "resolution")[-1] == ("web-1", "accepted")
    assert stored.streams.groups.waiting == 3 * 180
    assert state(StoredPartition(policy(), log=stored.log)) == state(stored)


def test_a_group_that_nobody_reports_to_is_forgotten_for_good(sent):
    stored = StoredPartition(policy())
    apply(stored, sent[0][0])
    apply(stored, 90_000.0)
    stored.restart()
    assert not stored.streams.groups.names


@pytest.mark.parametrize("harm", ["flipped", "missing"])
@pytest.mark.usefixtures("small_pieces")
def test_a_damaged_snapshot_is_set_aside_whole_and_the_verdicts_go_on(sent, harm):
    stored, pairs = StoredPartition(policy()), list(zip(sent[0][15:], sent[1], strict=True))
    for given in (given for pair in pairs[:130] for given in (*pair, 1.0)):
        apply(stored, given)
    (key, *others), verdicts = pieces(stored), stored.state()
    data = stored.log.pop(key)
    if harm == "flipped":
        stored.log[key] = data[:-1] + bytes([data[-1] ^ 1])
    found = {each: stored.log[each] for each in pieces(stored)}
    stored.restart()
    assert stored.recovered.set_aside.keys() == found.keys() >= {others[0]}
    assert stored.state() == verdicts != {}

    for given in (given for pair in pairs[130:] for given in (*pair, 1.0)):
        apply(stored, given)
    assert ("web-1", "critical") in stored.story("asset", "severity")
    before = state(stored)
    stored.restart()
    assert (state(stored), stored.recovered.set_aside) == (before, {})
    assert {each: stored.log[b"damaged/" + each] for each in found} == found


def test_a_newer_snapshot_is_refused_and_is_no_damage():
    with pytest.raises(NewerFormatError):
        StoredPartition(policy(), log={GROUPS + b"0": seal(b"anything", 99)})
