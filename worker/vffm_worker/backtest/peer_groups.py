"""The groups of peers that a backtest's streams have formed."""

from collections import Counter

import msgspec
from vffm_model.constants import FEWEST

from vffm_worker.errors import UsageError
from vffm_worker.formats.wire.explanation import absent_labels
from vffm_worker.pipeline import peers
from vffm_worker.pipeline.streams import Streams


class PeerGroup(msgspec.Struct):
    name: str
    members: int


class PeerCount(msgspec.Struct):
    groups: int
    largest: int
    compared: int
    """Groups in which enough members reported together."""
    fewest: int = FEWEST

    def doubts(self) -> list[str]:
        if self.compared:
            return []
        if self.largest >= FEWEST:
            return [f"No peers were compared: in no group did {FEWEST} members report together."]
        return [
            f"No peers were compared: a group needs {FEWEST} members, and the largest has "
            f"{self.largest}. Name only labels that peers share in --peers or peers.by."
        ]


def groups_of(streams: Streams) -> dict[int, PeerGroup]:
    """By their numbers."""
    sizes = Counter(streams.facts["peers"][list(streams.roster.peer_slots.values())].tolist())
    return {
        number: PeerGroup(peers.shown(streams.roster.names[number].name), size)
        for number, size in sizes.items()
    }


def counted(streams: Streams, compared: int) -> PeerCount | None:
    """Refuses a label that would have no effect."""
    if not (by := streams.policy.peers_by) or not len(streams):
        return None
    labels = (streams.labels(slot) for slot in streams.at if not streams.facts["verdict"][slot])
    if absent := next(absent_labels(by, labels, "--peers or peers.by"), None):
        raise UsageError(f"{absent}. In a table, labels are the columns of --stream")
    sizes = [each.members for each in groups_of(streams).values()]
    return PeerCount(len(sizes), max(sizes, default=0), compared)
