"""Takes a run's steps through the models, in as few calls as they allow.

One call cannot widen a model between two of its steps. Streams are independent, so only the later
steps of such a stream wait for a later call.
"""

from collections import defaultdict
from dataclasses import fields
from operator import attrgetter

import numpy as np
from vffm_model import Event, Steps
from vffm_model.assets.member import Share
from vffm_model.batch import Terms
from vffm_model.numerics.records import Records
from vffm_model.outlook.watch import Sight
from vffm_model.steps import Forecasts

from vffm_worker.formats.samples import Flags, Floats, Ints
from vffm_worker.pipeline.arrays import in_seconds, next_of_same, previous
from vffm_worker.pipeline.inputs import Inputs
from vffm_worker.pipeline.knowledge import Rows
from vffm_worker.pipeline.late_labels import issued_for
from vffm_worker.pipeline.local_time import utc_offsets
from vffm_worker.pipeline.streams import Streams


def muted_steps(slots: Ints, came_at: Ints, times: Ints, streams: Streams) -> Flags | None:
    """A late label `came_at` another time than its sample's."""
    if not streams.mutes:
        return None
    return streams.mutes.of_samples(slots, in_seconds(times), _before(slots, came_at, streams))


def _before(slots: Ints, times: Ints, streams: Streams) -> Floats:
    """The time of each one's last sample."""
    return in_seconds(previous(times, next_of_same(slots), streams.recency["time"][slots]))


def _terms(inputs: Inputs, streams: Streams, local_seconds: Floats) -> Records:
    slots, came_at = inputs.slots, inputs.samples.times
    terms = np.zeros(len(slots), Terms.dtype)
    if streams.knowledge:
        rows = Rows(inputs.samples.targets, inputs.features, inputs.texts)
        terms = streams.knowledge.terms(slots, rows, local_seconds)
        if inputs.late:
            inputs.late.mark(terms)
    if streams.mutes.expects_levels:
        spans = _before(slots, came_at, streams), in_seconds(came_at)
        terms["new_level"] = streams.mutes.new_levels(slots, *spans)
    return terms


def step(inputs: Inputs, streams: Streams, muted: Flags | None, widened: set[int]) -> Steps:
    """`widened` has the assets whose models must widen on the way."""
    bank, zone, seconds = streams.bank, streams.policy.timezone, in_seconds(inputs.times)
    offsets = utc_offsets(zone, seconds) if zone else None
    terms = None
    if streams.knowledge or streams.mutes.expects_levels:
        terms = _terms(inputs, streams, seconds if offsets is None else seconds + offsets)

    def call(rows: Ints | slice, asked_in: Ints | None) -> Steps:
        own = None if terms is None else terms[rows]
        if own is not None and asked_in is not None:
            own["asked_before"] = (np.arange(len(own)) - asked_in) * (asked_in >= 0)
        return bank.step(
            inputs.slots[rows],
            inputs.features[rows],
            inputs.samples.targets[rows],
            seconds[rows],
            None if inputs.issued is None else inputs.issued[rows],
            utc_offsets=None if offsets is None else offsets[rows],
            muted=None if muted is None else muted[rows],
            asked_in=asked_in,
            terms=own,
        )

    if not widened:
        return call(slice(None), inputs.asked_in)
    narrow = [slot for number in widened for slot in streams.members[number]]
    parts, issued = [], np.empty((len(seconds), 4))
    for rows, widths in _calls(inputs, narrow):
        for slot, width in widths:
            streams.widen_model(slot, width)
        steps = call(rows, _asked_within(rows, inputs, issued))
        issued[rows] = issued_for(steps, slice(None))
        if terms is not None and inputs.asked_in is not None:  # for labels in later calls
            terms["idle"][rows], labels = steps.terms["idle"], inputs.asked_in >= 0
            terms["idle"][labels] = terms["idle"][inputs.asked_in[labels]]
        parts.append((rows, steps))
    return _merged(parts)


def _calls(inputs: Inputs, narrow: list[int]) -> list[tuple[Ints, list[tuple[int, int]]]]:
    """For each call: its steps, and the widths that models must have before it."""
    rows = np.flatnonzero(np.isin(inputs.slots, narrow))
    call_of = np.zeros(len(inputs.slots), np.int64)
    widths: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    latest: dict[int, tuple[int, int]] = {}
    columns = rows, inputs.slots[rows], inputs.widths[rows]
    for row, slot, width in zip(*(each.tolist() for each in columns), strict=True):
        call, was = latest.get(slot, (-1, -1))
        if width != was:
            call += 1
            latest[slot] = call, width
            widths[call].append((slot, width))
        call_of[row] = call
    return [(np.flatnonzero(call_of == call), widths[call]) for call in range(call_of.max() + 1)]


def _asked_within(rows: Ints, inputs: Inputs, issued: Floats) -> Ints | None:
    """`asked_in` for one call. A label of an earlier call's sample gets what was `issued`."""
    if inputs.asked_in is None or inputs.issued is None:
        return None
    asked_in = inputs.asked_in[rows]
    within = np.isin(asked_in, rows)
    earlier = (asked_in >= 0) & ~within
    inputs.issued[rows[earlier]] = issued[asked_in[earlier]]
    return np.where(within, np.searchsorted(rows, asked_in), -1)


def _merged(parts: list[tuple[Ints, Steps]]) -> Steps:
    """The results of several calls, in the order of the run."""
    order = np.argsort(np.concatenate([rows for rows, _ in parts]))

    def in_order(found: list[list[Event]]) -> list[Event]:
        events = (
            event._replace(row=rows.item(event.row))
            for (rows, _), of_call in zip(parts, found, strict=True)
            for event in of_call
        )
        return sorted(events, key=attrgetter("row"))

    columns = {
        each.name: np.concatenate([getattr(steps, each.name) for _, steps in parts])[order]
        for each in fields(Steps)
        if each.name not in ("events", "trials", "shares", "sights", "forecasts")
    }
    shares = [np.zeros(len(r), Share.dtype) if s.shares is None else s.shares for r, s in parts]
    sights = [np.zeros(len(r), Sight.dtype) if s.sights is None else s.sights for r, s in parts]
    trials = zip(*(steps.trials for _, steps in parts), strict=True)
    return Steps(
        events=in_order([steps.events for _, steps in parts]),
        trials=[in_order(list(each)) for each in trials],
        shares=np.concatenate(shares)[order],
        sights=np.concatenate(sights)[order],
        forecasts=_in_order([(rows, steps.forecasts) for rows, steps in parts if steps.forecasts]),
        **columns,
    )


def _in_order(parts: list[tuple[Ints, Forecasts]]) -> Forecasts | None:
    if not parts:
        return None
    rows = np.concatenate([rows[made.rows] for rows, made in parts])
    order = np.argsort(rows)
    return Forecasts(rows[order], np.concatenate([made.points for _, made in parts])[order])
