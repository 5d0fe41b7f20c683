"""Samples that are predicted now and labelled later, paired by their id.

A sample with an id and no target waits, with its features and what was published for it. Past a
bound, the oldest give way. Its label is learned with those features, at the sample's own time.
"""

from itertools import groupby
from math import inf, isnan, nan
from operator import itemgetter

import numpy as np
from msgspec.structs import replace
from vffm_model import Steps
from vffm_model.numerics.records import Records

from vffm_worker.formats import limits
from vffm_worker.formats.rejects import BadSampleError, Reason
from vffm_worker.formats.samples import Floats, Ints, Treatment
from vffm_worker.pipeline.admission import Run
from vffm_worker.pipeline.columns import names_of
from vffm_worker.pipeline.outcome import Outcome
from vffm_worker.pipeline.policy import Capacity
from vffm_worker.pipeline.state import Waiting
from vffm_worker.pipeline.streams import Streams
from vffm_worker.pipeline.targets import targets_among

WAITING_BYTES = {64: 384 * 1024, 96: 256 * 1024, limits.FEATURES: 96 * 1024}
"""For a stream of up to so many features, so that its snapshot fits in one Kafka record."""
CROWDED_BYTES = 4 * 1024
"""What each stream may always have, even when the partition is crowded."""

_PARTITION_SHARE = 0.1
"""Of the partition's capacity. Python takes about three times a waiting sample's size."""
_UNKNOWN_ID = "no sample with this id is waiting for a label, and this one has no features"
_ROOM = [
    max(size for widest, size in WAITING_BYTES.items() if width <= widest)
    for width in range(limits.FEATURES + 1)
]
_NOT_YET = nan, nan, nan, nan


def issued_for(steps: Steps, rows: Ints | slice) -> Floats:
    """What the model must be told with the labels of these rows."""
    columns = steps.prediction, steps.lower, steps.upper, steps.last_known
    issued = np.array([column[rows] for column in columns]).T
    # A row of NaN would mean that the label is not late.
    issued[np.isnan(issued).all(axis=1), -1] = inf
    return issued


class LateLabels:
    """The pairing for one run. A *step* is one row as a sample of one stream."""

    def __init__(self, run: Run, streams: Streams, capacity: Capacity, outcome: Outcome) -> None:
        self._run, self._streams, self._capacity, self._outcome = run, streams, capacity, outcome
        self.skipped: list[int] = []
        """Steps that get no prediction."""
        self.labels: list[int] = []
        """Steps that are the label of an earlier sample."""
        self._answered: list[Waiting | int] = []
        """For each of those: that sample, or its step if it is in this run."""
        self._asked: dict[tuple[int, str], int] = {}
        self._place: Ints = np.zeros(0, np.int64)
        """Each step's number among those that are not skipped."""

    def pair(self, rows: Ints, slots: Ints, targets: Floats) -> None:
        """Go through the steps, each given by its row, its slot and its target."""
        treatments = self._run.samples.treatments
        steps = zip(rows.tolist(), range(len(rows)), slots.tolist(), targets.tolist(), strict=True)
        for row, of_row in groupby(steps, itemgetter(0)):
            if (treatment := treatments.get(row)) and treatment.id is not None:
                self._pair_row(row, treatment, treatment.id, [each[1:] for each in of_row])
        self._place = np.cumsum(~np.isin(np.arange(len(rows)), self.skipped)) - 1

    def fill(self, features: Floats, times: Ints) -> tuple[Floats, Ints]:
        """Give each label its sample's features and time. The skipped steps have no row there.

        Returns what was issued for it, and the row of its sample if that is yet to be predicted.
        """
        place = self._place
        issued, asked_in = np.full((len(times), 4), nan), np.full(len(times), -1)
        for row, sample in zip(place[self.labels].tolist(), self._answered, strict=True):
            if isinstance(sample, int):
                asked_in[row] = place[sample]
            else:
                known = np.frombuffer(sample.features, "<f8")
                features[row] = nan
                features[row, : len(known)] = known
                times[row], issued[row] = sample.time, sample.issued
        near = np.flatnonzero(asked_in >= 0)
        features[near], times[near] = features[asked_in[near]], times[asked_in[near]]
        return issued, asked_in

    def mark(self, terms: Records) -> None:
        """Say which rows are labels, and which of those belong to samples that were idle."""
        rows = self._place[self.labels]
        were_idle = [not isinstance(each, int) and each.idle for each in self._answered]
        terms["late"][rows], terms["idle"][rows] = True, np.maximum(terms["idle"][rows], were_idle)

    def remember(self, features: Floats, steps: Steps) -> None:
        """Complete the samples of this run that still wait."""
        rows = self._place[list(self._asked.values())]
        issued = map(tuple, issued_for(steps, rows).tolist())
        were_idle = (steps.terms["idle"][rows] > 0).tolist()
        for (slot, name), known, published, idle in zip(
            self._asked, features[rows].astype("<f8"), issued, were_idle, strict=True
        ):
            if waiting := self._streams.at[slot].waiting.get(name):
                waiting.features = known.tobytes()[: len(waiting.features)]
                waiting.issued, waiting.idle = published, idle

    def _pair_row(
        self, row: int, treatment: Treatment, name: str, steps: list[tuple[int, int, float]]
    ) -> None:
        count, unknown = len(self.labels), []
        for step, slot, target in steps:
            if isnan(target):
                continue
            if waiting := self._streams.take_waiting(slot, name):
                self.labels.append(step)
                self._answered.append(self._asked.pop((slot, name), waiting))
            elif self._lacks_features(row):
                self.skipped.append(step)
                unknown.append(slot)
        if unknown:
            self._refuse(row, unknown, whole=len(self.labels) == count)
        # A row that brings labels asks nothing about the targets that it lacks.
        brings_labels = unknown or len(self.labels) > count
        # Labels that never come must starve no model.
        if self._streams.waiting_bytes >= _PARTITION_SHARE * self._capacity.bytes:
            treatment = self._run.samples.treatments[row] = replace(treatment, crowded=True)
        for step, slot, target in steps:
            if isnan(target) and brings_labels:
                self.skipped.append(step)
            elif isnan(target):
                self._ask(row, name, step, slot, crowded=treatment.crowded)

    def _ask(self, row: int, name: str, step: int, slot: int, *, crowded: bool) -> None:
        streams, samples = self._streams, self._run.samples
        width = self._run.widths.item(row) - (streams.at[slot].target is not None)
        if (own := streams.at[slot].own_columns) is not None:
            width = len(own)
        room = _ROOM[width]
        if crowded:
            room = min(room, max(streams.at[slot].waiting_bytes, CROWDED_BYTES))
        waiting = Waiting(bytes(8 * width), samples.times.item(row), _NOT_YET)
        self._asked[slot, name] = step
        self._outcome.unanswered += streams.keep_waiting(slot, name, waiting, room)

    def _lacks_features(self, row: int) -> bool:
        """Whether the row has targets alone, though its asset has other columns."""
        run, patterns = self._run, self._streams.policy.targets or ()
        layout = run.samples.layouts[run.samples.layout_of[row]]
        columns = names_of(self._streams.assets.at[run.assets.item(row)].columns)[: run.widths[row]]
        has_none = len(names_of(layout)) == len(targets_among(layout, patterns))
        return (
            has_none
            and row not in run.samples.modes
            and len(columns) > len(targets_among(columns, patterns))
        )

    def _refuse(self, row: int, slots: list[int], *, whole: bool) -> None:
        sample, several = self._run.samples.row(row), bool(self._streams.policy.targets)
        if not whole and isinstance(sample.features, dict):
            refused = {
                name: sample.features[name] for name in self._streams.targets(np.array(slots))
            }
            sample = replace(sample, features=refused, key=None, value=None)
        self._outcome.reject(
            sample, BadSampleError(Reason.UNKNOWN_ID, _UNKNOWN_ID), several=several
        )
