"""From the rounds of assets' groups to their verdicts.

A round reaches its verdict as a sample, so the journal and a replay treat it as any other.
"""

import numpy as np
from vffm_model.assets.verdict import Round
from vffm_model.numerics.records import HUGE, Records

from vffm_worker.formats.records import Signal
from vffm_worker.formats.samples import NO_TIME, Flags, Ints, Samples, Treatment
from vffm_worker.groups import GRACE
from vffm_worker.pipeline.membership import verdict_name
from vffm_worker.pipeline.outcome import Judged, Moment
from vffm_worker.pipeline.state import Recency
from vffm_worker.pipeline.streams import Streams

_OF_ROUND = Round.dtype.names or ()
_LAYOUT = (*_OF_ROUND, "patience", "order")
_ROUND = Treatment(round=True)


def as_samples(ended: Records, streams: Streams) -> Samples:
    """A verdict that is new gets its labels."""
    numbers, group_of_row = np.unique(ended["group"], return_inverse=True)
    groups = [streams.groups.names[each] for each in numbers.tolist()]
    names, place = [verdict_name(each.name) for each in groups], ended["place"]
    # Summaries come from a topic, and no number in them may spoil a stored verdict.
    columns = [np.nan_to_num(ended["round"][name]).clip(0, HUGE) for name in _OF_ROUND]
    columns += ended["patience"], ended["order"]
    return Samples(
        streams=np.array(names, object)[group_of_row].tolist(),
        partitions=place["partition"].copy(),
        offsets=place["offset"].copy(),
        parts=place["part"].copy(),
        times=place["time"].copy(),
        targets=np.full(len(ended), np.nan),
        layouts=[_LAYOUT],
        layout_of=np.zeros(len(ended), np.int64),
        features=np.column_stack(columns),
        treatments=dict.fromkeys(range(len(ended)), _ROUND),
        labels={
            name: each.labels
            for name, each in zip(names, groups, strict=True)
            if each.labels and name not in streams.slot_of
        },
    )


def are_rounds(samples: Samples) -> Flags:
    flags = np.zeros(len(samples), bool)
    if _LAYOUT in samples.layouts:
        flags[[row for row, each in samples.treatments.items() if each.round]] = True
    return flags


def admitted(samples: Samples, streams: Streams, now: float) -> Ints:
    """Each round's slot. A verdict is not held to the limits, or its members could never page."""
    slots = streams.lookup(samples.streams)
    for row in np.flatnonzero(slots < 0).tolist():
        if (name := samples.streams[row]) not in streams.slot_of:
            partition, offset, part, time = Moment.of(samples, row)
            recency = Recency(partition, offset, part, processed_at=now, first_time=time)
            streams.add(streams.add_asset(name, ()), None, recency)
        slots[row] = streams.slot_of[name]
    streams.relabel(samples.labels)
    return slots


def judge(samples: Samples, slots: Ints, streams: Streams, muted: Flags | None) -> Judged:
    values = samples.features
    rounds = np.ascontiguousarray(values[:, : len(_OF_ROUND)]).view(Round.dtype)[:, 0]
    times = np.where(samples.times == NO_TIME, np.nan, values[:, _LAYOUT.index("order")] / 1e6)
    events, *trials = streams.bank.step_assets(slots, rounds, times, muted)
    members, patience = (values[:, _LAYOUT.index(name)] for name in ("members", "patience"))
    # A round may wait for a member, and so come that much later than the last.
    patience = np.where(patience > 0, patience + GRACE, np.inf)
    return Judged(samples, slots, patience, members, events, trials)


def signals(ended: np.void, streams: Streams) -> list[Signal]:
    """The members that a round names, the farthest from normal first."""
    names = streams.groups.members
    return [
        Signal(names[member], target, normal, distance)
        for member, distance, target, normal in ended["leads"].tolist()
        if distance and member in names
    ]
