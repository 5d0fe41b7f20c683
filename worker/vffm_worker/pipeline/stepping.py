"""Takes a run's steps through the models, in as few calls as they allow.

One call cannot widen a model between two of its steps, or score a label against a prediction of
the same call. Streams are independent, so only such a stream's later steps wait for a later call.
"""

from dataclasses import fields
from operator import attrgetter

import numpy as np
from vffm_model import Event, Steps

from vffm_worker.formats.samples import Flags, Ints
from vffm_worker.pipeline.arrays import in_seconds, next_of_same, previous
from vffm_worker.pipeline.inputs import Inputs
from vffm_worker.pipeline.late_labels import issued_for
from vffm_worker.pipeline.local_time import utc_offsets
from vffm_worker.pipeline.streams import Streams


def muted_steps(inputs: Inputs, streams: Streams) -> Flags | None:
    if not streams.mutes:
        return None
    slots, last = inputs.slots, streams.recency["time"][inputs.slots]
    before = previous(inputs.samples.times, next_of_same(slots), last)
    return streams.mutes.of_samples(slots, in_seconds(inputs.times), in_seconds(before))


def step(inputs: Inputs, streams: Streams, muted: Flags | None, widened: set[int]) -> Steps:
    """`widened` has the assets whose models must widen on the way."""
    bank, zone, seconds = streams.bank, streams.policy.timezone, in_seconds(inputs.times)
    offsets = utc_offsets(zone, seconds) if zone else None

    def call(rows: Ints | slice) -> Steps:
        return bank.step(
            inputs.slots[rows],
            inputs.features[rows],
            inputs.samples.targets[rows],
            seconds[rows],
            None if inputs.issued is None else inputs.issued[rows],
            utc_offsets=None if offsets is None else offsets[rows],
            muted=None if muted is None else muted[rows],
        )

    asked_in = np.full(len(seconds), -1) if inputs.asked_in is None else inputs.asked_in
    if not widened and asked_in.max() < 0:
        return call(slice(None))
    narrow = [slot for number in widened for slot in streams.members[number]]
    parts, issued = [], np.empty((len(seconds), 4))
    for rows, widen in _calls(inputs, asked_in, narrow):
        for slot, width in widen:
            if bank.width(slot) < width:
                bank.widen(slot, width)
        if inputs.issued is not None:
            labels = rows[asked_in[rows] >= 0]
            inputs.issued[labels] = issued[asked_in[labels]]
        steps = call(rows)
        issued[rows] = issued_for(steps, slice(None))
        parts.append((rows, steps))
    return _merged(parts)


def _calls(
    inputs: Inputs, asked_in: Ints, narrow: list[int]
) -> list[tuple[Ints, list[tuple[int, int]]]]:
    """For each call: its steps, and the widths that models must have before it."""
    slots = inputs.slots
    rows = np.flatnonzero(np.isin(slots, np.append(slots[asked_in >= 0], narrow)))
    call_of = np.zeros(len(slots), np.int64)
    widen: list[list[tuple[int, int]]] = [[]]
    latest: dict[int, tuple[int, int, int]] = {}
    """By slot: its latest call, its first step in that, and its width."""
    columns = rows, slots[rows], inputs.widths[rows], asked_in[rows]
    for row, slot, width, asked in zip(*(each.tolist() for each in columns), strict=True):
        number, first, was = latest.get(slot, (-1, 0, -1))
        if width != was or asked >= first:
            number += 1
            latest[slot] = number, row, width
            if number == len(widen):
                widen.append([])
            if width != was:
                widen[number].append((slot, width))
        call_of[row] = number
    order = np.argsort(call_of, kind="stable")
    return list(zip(np.split(order, np.cumsum(np.bincount(call_of))[:-1]), widen, strict=True))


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
        if each.name not in ("events", "trials")
    }
    trials = zip(*(steps.trials for _, steps in parts), strict=True)
    return Steps(
        events=in_order([steps.events for _, steps in parts]),
        trials=[in_order(list(each)) for each in trials],
        **columns,
    )
