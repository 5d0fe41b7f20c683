"""Gathers the summaries of many groups' members into rounds: those of assets, and of peers.

A round ends with the first time by which most members have reported, and holds the latest summary
of each. So rounds depend on the summaries' times alone, if they are taken in that order.
"""

from typing import Annotated, Any

import numpy as np

from vffm_model.assets.member import Share
from vffm_model.assets.verdict import Round
from vffm_model.numerics.compiler import compiled, entry_point
from vffm_model.numerics.records import NO_TIME, Records
from vffm_model.numerics.typed import Array, Record, Single, Whole
from vffm_model.peers import comparing
from vffm_model.peers.comparing import Desk
from vffm_model.peers.standing import Company, Place, Stance, Standing

LEADS = 8
"""Members that a round names."""
STALE_ROUNDS = 30
"""A member that has missed so many, and is overdue, has left."""
_MICROSECONDS = 1_000_000
_PARTS = 4
"""A round ends when all but one part in so many have reported. It also ends when one member has
reported so often, as most of the others may have left."""


class Summary(Record):
    """Of one sample of a member."""

    group: Whole
    member: Whole
    order: Whole  # the sample's time as believed, or its offset if it has none
    place: Place
    share: Share
    seconds: Single  # since its last sample
    patience: Single
    muted_for: Single
    spoken_for: Single  # the stream does not page by itself
    ended: Single  # a stale marker
    idle: Single  # its machine does not run, so it has no share


class Seat(Record):
    """Of a member. A group's seats are in the order of `member`."""

    group: Whole
    member: Whole
    reached: Whole  # the order of its latest summary to arrive
    taken: Whole  # likewise, to be taken...
    round: Whole  # ...in this round
    reports: Whole  # in that round
    allowed: Whole  # by how much later its next is overdue
    share: Share
    spoken_for: Single
    expected: Single  # it is regular, and its asset must tell if it stops
    warming: Single
    repeats: Single  # two of its summaries have had one time, so a third may follow
    left: Single
    lost: Single  # it had a stale marker while under strain


class Group(Record):
    group: Whole
    first: Whole  # its seats
    end: Whole
    compares: Whole  # its members are peers...
    standings: Whole  # ...whose standings start here, in the order of their seats
    company: Company
    round: Whole
    present: Whole  # members in the last round
    taken: Whole  # the order of the latest summary that was taken
    resumed: Whole  # likewise, that came overdue
    # Of the round in hand
    reports: Whole
    repeats: Whole
    regular: Whole  # reports of members that have a rhythm...
    haste: Whole  # ...and the sum of the inverses of their patience
    seconds: float
    muted_for: float  # the least of its members'
    running: float  # reports that were not idle
    settled: float


class Lead(Record):
    member: Whole
    distance: float
    target: float
    normal: float


class Ended(Record):
    """A round, as it is handed on. One with no members says that all of them have ended."""

    group: Whole
    order: Whole
    place: Place
    round: Round
    patience: float
    away: Whole
    missing: Whole  # 0 unless most members are
    leads: Annotated[Array[Lead], LEADS]  # the farthest first


@entry_point("assets")
def note_arrivals(
    groups: Array[Group], seats: Array[Seat], summaries: Array[Summary], group_of: Array[int],
    seated: Array[bool],
) -> None:  # fmt: skip
    for i in range(len(summaries)):
        at = _seat(groups[group_of[i]], seats, summaries[i].member)
        seated[i] = at >= 0
        if at >= 0:
            seat, order = seats[at], summaries[i].order
            seat.repeats = seat.repeats or seat.reached == order != 0
            seat.reached, seat.left = order, False


@entry_point("assets", "peers", "calibrate", "episodes", ".")
def take(
    groups: Array[Group], seats: Array[Seat], summaries: Array[Summary], group_of: Array[int],
    order: Array[int], out: Array[Ended], stances: Array[Stance], standings: Array[Standing],
    desk: Desk,
) -> int:  # fmt: skip
    """`order` is by group and time. Write the assets' rounds that end, and return their number.

    `stances` are the summaries' shares, as peers mean them.
    """
    count, first = 0, order[0]
    for k in range(len(order)):
        summary, group = summaries[order[k]], groups[group_of[order[k]]]
        group.taken, at = summary.order, _seat(group, seats, summary.member)
        if at >= 0 and group.compares:
            _note_peer(
                group,
                seats[at],
                summary,
                stances[order[k]],
                standings[group.standings + at - group.first],
            )
        elif at >= 0:
            _note(group, seats[at], summary)
        # Of those at one time, the same must stand for the round in whatever order they came.
        first = order[k] if summary.member < summaries[first].member else first
        following = order[min(k + 1, len(order) - 1)]
        same = summaries[following].group == summary.group and following != order[k]
        if not (same and summaries[following].order == summary.order):
            most = _PARTS * (group.present - group.reports) <= group.present
            most |= group.repeats >= _PARTS
            if group.reports and most and group.compares:
                _compare(group, seats, standings, summary.order, desk)
            elif group.reports and most:
                count += _end_round(group, seats, summaries[first], out[count])
            first = following
    return count


def compile_kernel() -> None:
    tables = np.zeros(1, Group.dtype), np.zeros(0, Seat.dtype), np.zeros(1, Summary.dtype)
    rows: Any = (*tables, np.zeros(1, np.int64))
    note_arrivals(*rows, np.zeros(1, bool))  # type: ignore[call-arg]
    rows = *rows, np.zeros(1, np.int64), np.zeros(1, Ended.dtype), stances_in(tables[2])
    take(*rows, np.zeros(0, Standing.dtype), comparing.desk(0, 0))  # type: ignore[call-arg]


def stances_in(summaries: Records) -> Records:
    """Their shares, as peers mean them."""
    return np.ascontiguousarray(summaries["share"]).view(Stance.dtype)


@compiled
def _seat(group: Group, seats: Array[Seat], member: int) -> int:
    low, high = group.first, group.end
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if seats[middle].member < member else (low, middle)
    return low if low < group.end and seats[low].member == member else -1


@compiled
def _note_peer(group: Group, seat: Seat, summary: Summary, stance: Stance, own: Standing) -> None:
    if not summary.ended:
        _count(group, seat, summary)
    timed = summary.place.time > 0
    step = summary.seconds * _MICROSECONDS if timed else summary.order - seat.taken
    seat.round, seat.taken, seat.allowed = group.round, summary.order, int(step + step / 2)
    seat.left = summary.ended and seat.reached == summary.order
    own.member, own.place, own.stance = summary.member, summary.place, stance
    own.order = summary.order
    own.time, own.seconds = summary.order / _MICROSECONDS if timed else NO_TIME, summary.seconds
    own.reported = own.fresh = not summary.ended


@compiled
def _compare(
    group: Group, seats: Array[Seat], standings: Array[Standing], order: int, desk: Desk
) -> None:
    """A member that reports at other moments counts with its last reading, until that is due."""
    own, present = standings[group.standings : group.standings + group.end - group.first], 0
    for i in range(len(own)):
        seat = seats[group.first + i]
        if order > seat.taken + seat.allowed and not own[i].reported:
            own[i].fresh = False
            if group.round - seat.round >= STALE_ROUNDS:
                seat.left = seat.reached <= group.taken
        present += own[i].fresh > 0
    if comparing.compare(group.company, own, desk):
        compared = desk.compared[desk.counts[1]]
        compared.group, compared.order = group.group, order
        desk.counts[1] += 1
    for i in range(len(own)):
        own[i].reported = False
    _next_round(group, present)


@compiled
def _note(group: Group, seat: Seat, summary: Summary) -> None:
    held, share = seat.share, summary.share
    if share.known or held.known:  # one that is warming up changes no round
        _count(group, seat, summary)
    if summary.idle:  # it keeps its strain, so that an open episode waits
        seat.round, seat.taken, seat.expected = group.round, summary.order, False
        return
    was_strained = held.strain > 0 or seat.lost > 0
    seat.lost = was_strained and summary.ended
    if was_strained and not summary.ended and (share.settled or not share.known):
        group.settled = True
    # A jump must not be lost because its member reported again within the round.
    jumped = seat.reports > 1 and share.known and held.alarm > max(share.alarm, 1.0)
    if not jumped:
        held.known, held.stir, held.alarm = share.known, share.stir, share.alarm
        held.distance, held.target, held.normal = share.distance, share.target, share.normal
    held.unrest, held.strain, held.paged = share.unrest, share.strain, share.paged
    seat.round, seat.spoken_for, seat.taken = group.round, summary.spoken_for, summary.order
    seconds = summary.patience or _PARTS * summary.seconds
    seat.allowed = int(seconds * _MICROSECONDS) if summary.place.time > 0 else 0
    seat.expected = summary.patience and summary.spoken_for and not summary.muted_for
    seat.warming = not (share.known or summary.ended)
    seat.left = summary.ended and seat.reached == summary.order


@compiled
def _count(group: Group, seat: Seat, summary: Summary) -> None:
    seat.reports = seat.reports + 1 if seat.round == group.round else 1
    first = not group.reports
    group.muted_for = summary.muted_for if first else min(group.muted_for, summary.muted_for)
    group.reports, group.repeats = group.reports + 1, max(group.repeats, seat.reports)
    group.seconds, group.running = group.seconds + summary.seconds, group.running + 1 - summary.idle
    if summary.patience:  # in whole numbers, whose sum does not depend on their order
        group.regular += 1
        group.haste += int(_MICROSECONDS**2 / max(summary.patience, 1.0))
    if seat.share.known and seat.expected and summary.order > seat.taken + seat.allowed:
        group.resumed = summary.order


@compiled
def _end_round(group: Group, seats: Array[Seat], last: Summary, out: Ended) -> bool:
    """Says whether the round is worth a verdict. One member that pages by itself needs none."""
    found, warming, spoken_for, away_spoken_for = out.round, 0, False, False
    found.members = found.stir = found.alarm = found.unrest = found.strain = found.paged = 0.0
    out.away = out.missing = 0
    found.lost = False
    for i in range(LEADS):
        out.leads[i].distance = 0.0
    for at in range(group.first, group.end):
        seat, share = seats[at], seats[at].share
        if group.round - seat.round >= STALE_ROUNDS and last.order > seat.taken + seat.allowed:
            gone = share.strain > 0 or seat.lost > 0 or (share.known > 0 and seat.expected > 0)
            group.settled = group.settled or gone
            share.known = share.strain = seat.warming = seat.lost = 0.0
            seat.left = seat.reached <= group.taken
        warming, found.lost = warming + (seat.warming > 0), found.lost or seat.lost
        if share.known:
            found.members, found.stir = found.members + 1, found.stir + share.stir
            found.unrest, found.strain = found.unrest + share.unrest, found.strain + share.strain
            found.alarm = max(found.alarm, share.alarm)
            spoken_for |= seat.spoken_for > 0
            # After an outage of all, each has its usual time in which to come back.
            overdue = last.order > max(seat.taken, group.resumed) + seat.allowed
            out.missing += overdue and seat.expected > 0
            if share.distance:
                out.away, away_spoken_for = out.away + 1, away_spoken_for or seat.spoken_for > 0
                found.paged = max(found.paged, share.paged)
                _lead(out.leads, seat)
            share.alarm = share.stir = 0.0  # a move counts once, and a strain until it ends
    if out.away < 2 and not away_spoken_for:
        found.alarm = found.unrest = found.strain = 0.0
    # Series come and go, but a host that loses most of them and gains none is in trouble.
    out.missing *= 2 * out.missing > max(found.members + warming, 2)
    found.strain += out.missing
    found.paged *= not (away_spoken_for or out.missing)
    found.stir /= max(found.members, 1.0)
    _hand_on(group, last, out)
    return spoken_for or found.members != 1


@compiled
def _hand_on(group: Group, last: Summary, out: Ended) -> None:
    found = out.round
    found.settled, found.seconds = group.settled, group.seconds / max(found.members, 1.0)
    found.idle = not group.running
    # The harmonic mean, so that one slow member does not hide the silence of all.
    patience = _MICROSECONDS**2 * float(group.regular) / max(group.haste, 1)
    out.patience = patience + group.muted_for if group.regular else 0.0
    out.group, out.order = group.group, last.order
    out.place.partition, out.place.offset = last.place.partition, last.place.offset
    out.place.part, out.place.time = last.place.part, last.place.time
    _next_round(group, int(found.members))


@compiled
def _next_round(group: Group, present: int) -> None:
    group.round, group.present = group.round + 1, present
    group.reports = group.repeats = group.regular = group.haste = 0
    group.seconds = group.settled = group.running = 0.0


@compiled
def _lead(leads: Array[Lead], seat: Seat) -> None:
    at, share = LEADS, seat.share
    while at and leads[at - 1].distance < share.distance:
        at -= 1
        if at + 1 < LEADS:
            leads[at + 1] = leads[at]
    if at < LEADS:
        leads[at].member, leads[at].distance = seat.member, share.distance
        leads[at].target, leads[at].normal = share.target, share.normal
