"""Turns a run of rows into what the models take: one *step* for each prediction.

A row's values are first arranged as its asset has them: cell 0 for the only target, and cell i + 1
for column i. There, modes become switches, counters become rates, and joined series are filled in.
Each stream then takes its own cell as its target, and the other columns as its features.
"""

from dataclasses import dataclass, field
from itertools import repeat
from math import nan
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from vffm_worker.formats.samples import (
    NO_TIME,
    TARGET,
    Flags,
    Floats,
    Ints,
    Layout,
    Pairs,
    Samples,
    Treatment,
    numbered,
)
from vffm_worker.pipeline.admission import Run
from vffm_worker.pipeline.assets import Placing
from vffm_worker.pipeline.columns import NOWHERE, names_of, placement
from vffm_worker.pipeline.gone import count_missed
from vffm_worker.pipeline.late_labels import LateLabels
from vffm_worker.pipeline.outcome import Moment, Outcome
from vffm_worker.pipeline.policy import Capacity
from vffm_worker.pipeline.streams import Streams
from vffm_worker.pipeline.tallies import tally
from vffm_worker.pipeline.targets import targets_among

_PLAIN = Treatment()


class Marker(NamedTuple):
    """A stale marker: the stream ends before this step."""

    step: int
    slot: int
    moment: Moment


@dataclass(slots=True)
class Inputs:
    samples: Samples
    """One for each step, under its stream's name."""
    slots: Ints
    features: Floats
    times: Ints
    """A late label is learned at the time of the sample that it belongs to."""
    widths: Ints
    """How many features each step's model has by then."""
    sparse: Flags | bool = False
    issued: Floats | None = None
    asked_in: Ints | None = None
    markers: list[Marker] = field(default_factory=list)
    late: LateLabels | None = None
    modes: dict[int, Pairs] = field(default_factory=dict)
    rows: Ints | None = None
    """Of each step in the run, which `modes` go by; None if steps are rows."""

    def texts(self, step: int) -> Pairs:
        return self.modes.get(step if self.rows is None else self.rows.item(step), ())


def prepare(run: Run, streams: Streams, capacity: Capacity, outcome: Outcome) -> Inputs:
    samples = run.samples
    if samples.treatments or streams.policy.targets or (run.switches and run.widened):
        return _Rows(run, streams).inputs(capacity, outcome)
    features = run.placing.arrange(samples.features)
    if run.switches:
        run.switches[0].arrange(run.switches[1], features)
    slots = streams.sole_slots(run.assets)
    return Inputs(samples, slots, features, samples.times, run.widths, modes=samples.modes)


class _Rows:
    def __init__(self, run: Run, streams: Streams) -> None:
        samples = run.samples
        self._run, self._streams, self._several = run, streams, bool(streams.policy.targets)
        self._treatments, self._treatment_of = numbered(
            list(map(samples.treatments.get, range(len(samples)), repeat(_PLAIN)))
        )
        self._stale, self._context = self._column("retired") > 0, self._column("context") > 0
        self._reach = self._column("max_age") * 1e6

        self._values = np.full((len(samples), 1 + run.placing.width), nan)
        self._values[:, 0] = samples.targets
        self._exists = np.arange(self._values.shape[1]) <= run.widths[:, None]
        self._given = self._cells_of(run.placing)
        self._given[:, 0] = not self._several
        run.placing.arrange(samples.features, self._values[:, 1:])
        if run.switches:
            run.switches[0].arrange(run.switches[1], self._values[:, 1:])
            self._given |= self._cells_of(run.switches[0])
        if run.widened:
            self._values[~self._exists] = nan

    def inputs(self, capacity: Capacity, outcome: Outcome) -> Inputs:
        run, streams, values = self._run, self._streams, self._values
        self._tally()
        rows, slots = self._steps()
        stale = np.flatnonzero(self._stale[rows])
        ended = list(zip(rows[stale].tolist(), slots[stale].tolist(), strict=True))
        rows, slots = np.delete(rows, stale), np.delete(slots, stale)
        cells = streams.facts["cell"][slots]

        late = None
        if set(map(attrgetter("id"), self._treatments)) - {None}:
            late = LateLabels(run, streams, capacity, outcome)
            late.pair(rows, slots, values[rows, cells])
            # Of a row that brings a label, only the label counts.
            self._given[rows[late.labels + late.skipped]] = False
            self._given[rows[late.labels], cells[late.labels]] = True
            rows, slots, cells = (np.delete(each, late.skipped) for each in (rows, slots, cells))
        self._count()
        self._join(rows)

        if self._several:
            others = np.arange(1, values.shape[1] - 1)
            features = values[rows[:, None], others + (others >= cells[:, None])]
        else:
            features = values[rows, 1:]
        samples = self._as_samples(rows, slots, values[rows, cells], with_ids=late is not None)
        inputs = Inputs(
            samples, slots, features, samples.times.copy(), run.widths[rows] - self._several
        )
        inputs.modes, inputs.rows = run.samples.modes, rows
        inputs.sparse = self._column("sparse")[rows] > 0
        if len(own := np.flatnonzero(streams.facts["own"][slots])):
            self._look_up(inputs, own, rows[own])
        steps = np.searchsorted(rows, [row for row, _ in ended]).tolist()
        for step, (row, slot) in zip(steps, ended, strict=True):
            inputs.markers.append(Marker(step, slot, Moment.of(run.samples, row)))
        if late:
            inputs.late = late
            inputs.issued, inputs.asked_in = late.fill(inputs.features, inputs.times)
        return inputs

    def _look_up(self, inputs: Inputs, steps: Ints, rows: Ints) -> None:
        """Give their features to the steps of streams that have columns of their own."""
        slots, stream_of = np.unique(inputs.slots[steps], return_inverse=True)
        streams = map(self._streams.at.__getitem__, slots.tolist())
        places = [placement(each.columns, each.asset.columns) for each in streams]
        widths = np.array([*map(len, places)])
        more = max(widths.max() - inputs.features.shape[1], 0)
        inputs.features = np.pad(inputs.features, ((0, 0), (0, more)), constant_values=nan)
        table = np.full((len(slots), inputs.features.shape[1]), NOWHERE)
        table[np.arange(table.shape[1]) < widths[:, None]] = np.concatenate(places)
        table = table[stream_of]
        found = self._values[rows[:, None], 1 + table]
        inputs.features[steps] = np.where(table == NOWHERE, nan, found)
        inputs.widths[steps] = widths[stream_of]

    def _column(self, name: str) -> Floats:
        """A field of each row's treatment, with NaN for None."""
        return np.array(list(map(attrgetter(name), self._treatments)), float)[self._treatment_of]

    def _cells_of(self, placing: Placing) -> Flags:
        rows, _, columns = placing.cells()
        cells = np.zeros(self._values.shape, bool)
        cells[rows, 1 + columns] = True
        return cells & self._exists

    def _steps(self) -> tuple[Ints, Ints]:
        """The row and the slot of each prediction. See `targets.py`."""
        run, streams = self._run, self._streams
        rows = np.flatnonzero(~self._context)
        if not self._several:
            return rows, streams.sole_slots(run.assets[rows])
        numbers, asset_of = np.unique(run.assets[rows], return_inverse=True)
        every_slot, counts = streams.members_of(numbers)
        starts, counts = (np.cumsum(counts) - counts)[asset_of], counts[asset_of]
        within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        slots = every_slot[np.repeat(starts, counts) + within]
        rows = np.repeat(rows, counts)

        facts = streams.facts
        born = np.zeros(len(facts) if run.born else 0, np.int64)
        born[list(run.born)] = list(run.born.values())
        present = facts["wanted"][slots] & (born[slots] <= rows if run.born else True)
        held = present & self._given[rows, facts["cell"][slots]]
        holds_none = np.bincount(rows[held], minlength=len(self._given)) == 0
        # A target that found no room has no stream, but its row asks nothing of the others.
        patterns, samples = streams.policy.targets or (), run.samples
        lacks = [not targets_among(layout, patterns) for layout in samples.layouts]
        holds_none &= np.array(lacks)[samples.layout_of]
        whole = np.isnan(self._reach) & ~self._stale
        chosen = held | present & whole[rows] & (facts["named"][slots] | holds_none[rows])
        rows, slots, counted = rows[chosen], slots[chosen], ~self._context
        count_missed(streams, run.assets[counted], np.cumsum(counted)[rows] - 1, slots)
        return rows, slots

    def _tally(self) -> None:
        run = self._run
        tallied = np.array([bool(each.histogram or each.accumulate) for each in self._treatments])
        for row in np.flatnonzero(tallied[self._treatment_of]).tolist():
            treatment = run.samples.treatments[row]
            asset, given = self._streams.assets.at[run.assets.item(row)], self._given[row]
            layout = names_of(run.samples.layouts[run.samples.layout_of[row]])
            name = layout[0] if layout and (self._several or treatment.context) else TARGET
            columns = TARGET, *names_of(asset.columns)
            if name in columns and given[cell := columns.index(name)]:
                time = run.samples.times.item(row)
                value = tally(asset.tallies, name, self._values.item(row, cell), time, treatment)
                self._values[row, cell] = nan if value is None else value
                if value is None:
                    given[cell], self._context[row] = False, True

    def _count(self) -> None:
        """Turn counters into rates."""
        run, assets = self._run, self._streams.assets
        names: list[Layout] = [() if each.histogram else each.counters for each in self._treatments]
        if not any(names):
            return
        layouts, layout_of = numbered(names)
        layout_of = layout_of[self._treatment_of]
        counted = self._cells_of(Placing(assets, run.assets, layouts, layout_of))
        counted[:, 0] = np.array([TARGET in names_of(each) for each in layouts])[layout_of]
        if self._streams.policy.limits:
            self._spare_limited(counted)
        rows, cells = np.nonzero(counted & self._given)
        if len(rows):
            self._values[rows, cells] = assets.readings.rates(
                self._first_cells(rows) + cells,
                self._values[rows, cells],
                self._times(rows),
                self._column("counting_since")[rows],
            )

    def _spare_limited(self, counted: Flags) -> None:
        """A limit is on what a stream reads, so no guess may turn that into a rate."""
        streams, guessed = self._streams, np.flatnonzero(self._column("guessed"))
        assets = self._run.assets[guessed]
        for asset in np.unique(assets).tolist():
            for slot in filter(streams.limits, streams.members[asset]):
                counted[guessed[assets == asset], streams.facts["cell"][slot]] = False

    def _join(self, predicted: Ints) -> None:
        """Keep the values of joined series, and give each prediction the latest of the others."""
        given = self._given[:, 1:]
        rows = np.flatnonzero((self._reach > 0) & (self._run.widths > 0))
        if not len(rows):
            return
        wanted = ~given[rows] & self._exists[rows, 1:] & np.isin(rows, predicted)[:, None]
        values = self._values[rows, 1:]
        times = np.nan_to_num(self._times(rows))
        self._streams.assets.readings.join(
            self._first_cells(rows) + 1, values, given[rows], wanted, times, self._reach[rows]
        )
        self._values[rows, 1:] = values

    def _first_cells(self, rows: Ints) -> Ints:
        assets, numbers = self._streams.assets, self._run.assets[rows]
        return assets.readings.first_cells(numbers, 1 + assets.widths(numbers))

    def _times(self, rows: Ints) -> Floats:
        times = self._run.samples.times[rows]
        return np.where(times == NO_TIME, nan, times)

    def _as_samples(self, rows: Ints, slots: Ints, targets: Floats, *, with_ids: bool) -> Samples:
        samples = self._run.samples
        treated = self._treatment_of[rows].tolist() if with_ids else ()
        return Samples(
            streams=self._streams.names(slots),
            partitions=samples.partitions[rows],
            offsets=samples.offsets[rows],
            parts=samples.parts[rows],
            times=samples.times[rows],
            targets=targets,
            layouts=[()],
            layout_of=np.zeros(len(rows), np.int64),
            features=np.zeros((len(rows), 0)),
            treatments=dict(enumerate(map(self._treatments.__getitem__, treated))),
        )
