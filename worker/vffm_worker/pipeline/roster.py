"""Which of a partition's streams belong to which groups: assets, and sets of peers."""

import numpy as np
from vffm_model.peers.standing import Stance

from vffm_worker.groups import Named, number_of
from vffm_worker.pipeline.arrays import Table, with_room


class Roster:
    """Groups are known by their numbers, which a stream's `facts` hold beside its own there."""

    def __init__(self) -> None:
        self.names: dict[int, Named] = {}
        self.slots: dict[int, set[int]] = {}
        self.peer_slots: dict[int, int] = {}
        """Of the streams that have peers, by their numbers among those."""
        self.stances: Table = np.zeros(0, Stance.dtype)

    def join(self, slot: int, name: str, facts: np.void, group: Named | None) -> None:
        facts["group"], facts["member"] = self._move(slot, name, int(facts["group"]), group)

    def join_peers(self, slot: int, name: str, facts: np.void, group: Named | None) -> None:
        if group or facts["peers"]:
            self.peer_slots.pop(int(facts["peer"]), None)
            facts["peers"], facts["peer"] = self._move(slot, name, int(facts["peers"]), group)
        if group:
            self.peer_slots[int(facts["peer"])] = slot

    def set_stance(self, slot: int, stance: np.void) -> None:
        self.stances = with_room(self.stances, slot, np.zeros((), Stance.dtype))
        self.stances[slot] = stance

    def _move(self, slot: int, name: str, was: int, group: Named | None) -> tuple[int, int]:
        """From one group to another. Returns that one's number, and the stream's own there."""
        if was:
            self.slots[was].remove(slot)
            if not self.slots[was]:
                del self.slots[was], self.names[was]
        if not group:
            return 0, 0
        number = number_of(group.name)
        self.slots.setdefault(number, set()).add(slot)
        self.names[number] = group
        return number, number_of(f"{group.name}\n{name}")
