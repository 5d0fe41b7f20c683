"""The compiled functions that a bank calls."""

from vffm_model.assets import member, verdict
from vffm_model.assets.member import Member, Share
from vffm_model.assets.verdict import Round, Verdict
from vffm_model.batch import Batch
from vffm_model.constants import Constants
from vffm_model.episodes.finding import Finding, Notice, Rule
from vffm_model.episodes.states import Episode
from vffm_model.learner.reading import Reading
from vffm_model.numerics.compiler import entry_point
from vffm_model.numerics.typed import Array
from vffm_model.state.memory import section
from vffm_model.state.store import Memory

_PARTS = "assets", "calibrate", "episodes", "."
_MEMBER, _VERDICT, _EPISODE = Member.dtype, Verdict.dtype, Episode.dtype


@entry_point(*_PARTS, nogil=True)
def share(
    memory: Memory, constants: Array[Constants], batch: Batch, rules: Array[Rule],
    readings: Array[Reading], given: Array[Finding], alone: Array[Finding], twinned: Array[bool],
    shares: Array[Share],
) -> None:  # fmt: skip
    for row in batch.order:
        slot = batch.slots[row]
        finding = alone[row] if twinned[row] and not rules[slot].explained else given[row]
        if readings[row].scored:
            member.weigh(
                section(memory, slot, 0, _MEMBER)[0], readings[row].target, given[row], finding,
                batch.muted[row], rules[slot], shares[row], constants[0],
            )  # fmt: skip


@entry_point(*_PARTS, nogil=True)
def find(
    memory: Memory, constants: Array[Constants], rules: Array[Rule], notices: Array[Notice],
    batch: Batch, rounds: Array[Round], accept_after: Array[float], findings: Array[Finding],
) -> None:  # fmt: skip
    for row in batch.order:
        if rounds[row].idle:
            continue
        slot = batch.slots[row]
        own, guard = section(memory, slot, 0, _VERDICT)[0], section(memory, slot, 1, _EPISODE)
        verdict.step(
            own, guard, rounds[row], batch.muted[row], accept_after[slot], rules[0], notices,
            findings[row], constants[0],
        )  # fmt: skip
