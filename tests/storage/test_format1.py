"""Episodes that release 0.1 left open. Its journal does not hold them, but its alerts do."""

import json
from math import inf

import msgspec
import pytest
from vffm_model import SnapshotError
from vffm_model.envelope import seal, unseal
from vffm_worker.kafka.forwarding import open_parcel
from vffm_worker.pipeline.episodes import GRACE
from vffm_worker.storage import stored
from vffm_worker.storage.recovery import recover

from tests.pipeline.machines import policy
from tests.pipeline.stored_partition import StoredPartition
from tests.storage.release import FUTURE, RELEASED

LOG = msgspec.msgpack.decode((RELEASED / "format-1" / "topic").read_bytes())


def alert(episode, state):
    """As 0.1 wrote them."""
    fields = {"id": f"{episode}-{state}", "episode": episode, "kind": episode.split("-")[-1]}
    fields |= {"state": state, "severity": "critical", "stream": "pump-0", "partition": 0}
    fields |= {"offset": 650, "timestamp": None, "started_at": "2026-03-02T14:25:00Z"}
    return json.dumps(fields | {"summary": "pump-0 is frozen."}).encode()


def upgraded(*alerts, **how):
    return StoredPartition(log=LOG, published=lambda since: [b"junk", *alerts], **how)


@pytest.mark.parametrize("restarts", [False, True])
def test_an_episode_that_the_new_detector_never_heard_of_resolves_once(restarts):
    partition = upgraded(alert("0-650-stuck", "firing"))
    assert "0-650-stuck" in [each.episode for each in partition.partition.open_alerts()]
    for row in FUTURE[::2][: GRACE + 5]:
        partition.process([row])
        if restarts:
            partition.restart()
    assert [each for each in partition.story("id", "severity") if "650" in each[0]] == [
        ("0-650-stuck-resolved", "critical")
    ]


def test_an_episode_that_was_resolved_since_its_snapshot_is_not_resolved_again():
    before = StoredPartition(log=LOG)
    silence = before.stream("meter").episodes["silent"].id
    resolved = json.loads(alert(silence, "resolved")) | {"stream": "meter"}
    partition = upgraded(json.dumps(resolved).encode())
    partition.process([])
    partition.restart()
    assert partition.stream("meter").episodes == {}


def test_the_replay_publishes_nothing_and_every_later_end_had_its_start():
    partition = upgraded()
    known = {each.episode for each in partition.partition.open_alerts()}
    assert partition.process([]).alerts == []
    partition.process(FUTURE)
    for episode, state in partition.story("episode", "state"):
        assert state == "firing" or episode in known
        known.add(episode)


def test_the_upgrade_and_a_change_to_several_targets_may_come_together():
    log = dict(LOG)
    for key in [key for key in log if key.startswith(stored.POLICY)]:
        old = msgspec.msgpack.decode(unseal(log[key], 1)[1])
        old["meaning"] = {"target": "y", "counters": ""}
        log[key] = seal(msgspec.msgpack.encode(old), 1)
    partition = StoredPartition(
        policy("y,z"), log=log, published=lambda _: [alert("0-650-stuck", "firing")]
    )
    partition.process([])
    partition.restart()
    assert partition.stream("pump-0/y").episodes["stuck"].id == "0-650-stuck"
    assert partition.stream("newborn/y").features == ["features[0]"]


def test_a_command_of_that_release_is_refused_by_name():
    with pytest.raises(SnapshotError, match=r"a command of release 0\.1"):
        open_parcel(seal(msgspec.msgpack.encode([["reset", "a"]]), 1))


def test_ids_are_guessed_only_where_alerts_may_be_lost_and_none_tells_what_happened():
    def owed(horizon, *alerts):
        found = recover(dict(LOG), policy(), published=lambda _: alerts, horizon=lambda: horizon)
        assert {each.resolution for each in found.owed} <= {"withdrawn"}
        return {(each.stream, each.kind) for each in found.owed}

    assert owed(lambda _: -inf) == set()
    everything = owed(lambda _: inf)
    assert ("pump-0", "outlier") in everything
    assert {name for name, _ in owed(lambda name: inf if name == "pump-0" else -inf)} == {"pump-0"}
    told = owed(lambda _: inf, alert("0-650-outlier", "resolved"))
    assert told == everything - {("pump-0", "outlier")}
