"""The state that judging keeps for each stream."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vffm_model.assets.member import Member
from vffm_model.assets.verdict import Verdict
from vffm_model.constants import BLOCKS, CYCLE_SLOTS, DAY_SLOTS, KNOTS, WEEK_SLOTS
from vffm_model.episodes.states import TRACKS, Episode
from vffm_model.evidence.dwell import Dwells
from vffm_model.evidence.jump import Jumps
from vffm_model.evidence.shift import Shifts
from vffm_model.normal.fit import Column, Range
from vffm_model.normal.season import Slot
from vffm_model.normal.state import Head, Normal
from vffm_model.numerics.records import NUMBER, Flags, factor_entries, factor_size
from vffm_model.numerics.typed import Array, Record
from vffm_model.outlook.forecasting import Outlook
from vffm_model.outlook.watch import Watch
from vffm_model.rule import Limits, Role
from vffm_model.state.sections import Roles, Section

MEMBER, ASSET, TWIN, AHEAD, LIMITED = "member", "asset", "twin", "ahead", "limited"
_SLOTS = DAY_SLOTS + WEEK_SLOTS + CYCLE_SLOTS


class Rarities(Record):
    """Of the latest sample, to show how near it came to opening an episode."""

    surprise: float
    gap: float
    record: float
    shift: float
    dwell: float


class Evidence(Record):
    jumps: Jumps
    shifts: Shifts
    dwells: Dwells
    latest: Rarities
    spread: float


class Stream(NamedTuple):
    normal: Normal
    evidence: Evidence
    guard: Array[Episode]


HEAD, COLUMN, RANGE, SLOT = Head.dtype, Column.dtype, Range.dtype, Slot.dtype
EVIDENCE, EPISODE = Evidence.dtype, Episode.dtype
OUTLOOK, WATCH = Outlook.dtype, Watch.dtype


def stream(grown: int) -> tuple[Section, ...]:
    """Most take no room until the learner is past its first samples, and has had `grown`."""
    return (
        Section("normal.head", 1, HEAD),
        Section("normal.columns", 1, COLUMN, columns, _kept, _staying, grown),
        Section(
            "normal.factor",
            1,
            NUMBER,
            lambda width: factor_size(columns(width)),
            lambda old, new: factor_entries(_kept(old, new)),
            lambda old, new: factor_entries(_staying(old, new)),
            grown,
        ),
        Section("normal.ranges", 1, RANGE, lambda width: width, labelled=grown),
        Section("normal.slots", 1, SLOT, lambda _: _SLOTS, timed=BLOCKS),
        Section("evidence", 1, EVIDENCE, labelled=grown),
        Section("guard", 1, EPISODE, lambda _: TRACKS, labelled=grown),
    )


def twin(grown: int) -> tuple[Section, ...]:
    """The same again for a stream that has features, to judge or forecast it without them."""

    def alone(section: Section) -> Section:
        def count(width: int) -> int:
            return section.count(0) if width else 0

        name = f"{TWIN}.{section.name}"
        return replace(section, name=name, count=count, kept=None, staying=None, role=TWIN)

    return tuple(map(alone, stream(grown)))


OF_MEMBER = Section(f"{MEMBER}.moves", 1, Member.dtype, role=MEMBER)
OF_ASSET = (
    Section(f"{ASSET}.verdict", 1, Verdict.dtype, role=ASSET),
    Section(f"{ASSET}.guard", 1, EPISODE, lambda _: TRACKS, role=ASSET),
)
OF_OUTLOOK = (
    Section(f"{AHEAD}.outlook", 1, OUTLOOK, role=AHEAD),
    Section(f"{LIMITED}.watch", 1, WATCH, role=LIMITED),
    Section(f"{LIMITED}.episode", 1, EPISODE, role=LIMITED),
)


@lru_cache
def roles_of(role: Role, limits: Limits) -> Roles:
    """Those of the sections that such a stream needs."""
    if role.kind == ASSET:
        return frozenset({ASSET})
    member, ahead = role.kind == MEMBER, role.forecast or bool(limits)
    twin = ahead or (member and not role.explained)
    needs = {MEMBER: member, AHEAD: ahead, TWIN: twin, LIMITED: bool(limits)}
    return frozenset(name for name, has in needs.items() if has)


def episodes(trial: int) -> Section:
    """Those of the stream's own rule, or of a trial, which are not stored."""
    return Section(f"episodes{trial or ''}", 1, EPISODE, lambda _: TRACKS, stored=not trial)


def columns(width: int) -> int:
    return 1 + width + _hinges(width)


def _hinges(width: int) -> int:
    return KNOTS - KNOTS % width if width else 0


def _kept(old_width: int, width: int) -> Flags:
    """New features go before the hinges."""
    place = np.arange(columns(width))
    return (place <= old_width) | ((width < place) & (place <= width + _hinges(old_width)))


def _staying(old_width: int, width: int) -> Flags:
    """The first columns of a fit are a whole fit, so the last hinges can go."""
    return np.arange(columns(old_width)) <= old_width + _hinges(width)
