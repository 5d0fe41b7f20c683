"""Lets samples in: new assets, streams, features and modes, and room for them.

At a full partition, only dead assets and the streams of gone columns give way. If there are none, a
new asset's sample is refused and changes nothing, and a known asset's sample is learned without
whatever it would add.

Each decision is taken at its row, so that it is the same in any batch. Since a run of rows is
learned only afterwards, it notes for each row how its asset stood then.
"""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np

from vffm_worker.formats import limits
from vffm_worker.formats.rejects import BadSampleError, Reason
from vffm_worker.formats.samples import Floats, Ints, Layout, Samples, Treatment, pad, width
from vffm_worker.pipeline import modes, switching
from vffm_worker.pipeline.assets import Placing
from vffm_worker.pipeline.columns import (
    MOST_WITH_TARGETS,
    VACANT,
    check_shape,
    fits,
    grown,
    names_of,
)
from vffm_worker.pipeline.outcome import Moment, Outcome, Vacated
from vffm_worker.pipeline.policy import Capacity
from vffm_worker.pipeline.room import CatchUp, Evicted, Need, Room
from vffm_worker.pipeline.state import Recency, stream_name
from vffm_worker.pipeline.streams import Streams
from vffm_worker.pipeline.targets import named_in_full, targets_among

MOST_FEATURES = 4_000_000
"""In one run. With several targets, a row has its columns once for each."""
_WIDE = limits.FEATURES // 2
"""An asset with more columns keeps track of which still come."""
_LARGEST_GROWTH = 2**20
"""More bytes than a model can gain by widening."""
_FULL = "the worker is full; add workers, or raise limits.streams or limits.memory_mb"
_PLAIN = Treatment()


@dataclass(frozen=True, slots=True)
class Run:
    """Samples that were let in."""

    samples: Samples
    assets: Ints
    placing: Placing
    widths: Ints
    """How many columns each row's asset had at that row."""
    widened: set[int] = field(default_factory=set)
    """The assets whose models are still narrower than their columns."""
    born: dict[int, int] = field(default_factory=dict)
    """The first row of each slot that is new."""
    switches: tuple[Placing, Floats] | None = None
    """The rows' modes, as further features."""


def admit(
    samples: Samples, streams: Streams, capacity: Capacity | None, outcome: Outcome, now: float
) -> Iterator[Run | Evicted | Vacated]:
    """Yield runs of samples, and the streams and columns that must give way.

    The caller carries out each before it asks for more. A replay has no `capacity`.
    """
    assets = streams.assets.lookup(samples.streams)
    if assets.min() >= 0:
        placing = Placing(streams.assets, assets, samples.layouts, samples.layout_of)
        if placing.width <= _WIDE and placing.fits() and _have_streams(samples, assets, streams):
            switches = switching.settled(samples, assets, streams.assets) if samples.modes else None
            if switches or not samples.modes:
                yield Run(
                    samples, assets, placing, streams.assets.widths(assets), switches=switches
                )
                return
    admission = _Admission(samples, streams, capacity, outcome, now)
    for step in admission.runs():
        yield from admission.catch_up() if isinstance(step, CatchUp) else [step]


def _have_streams(samples: Samples, assets: Ints, streams: Streams) -> bool:
    """Whether every target that these rows could be a sample of has its stream."""
    if (patterns := streams.policy.targets) is None:
        return True
    if any(each.id is not None for each in samples.treatments.values()):
        return False
    numbers, at = np.unique(assets), streams.assets.at
    wanted = sum(len(targets_among(at[n].columns, patterns)) for n in numbers.tolist())
    return bool(wanted == streams.facts["wanted"][streams.members_of(numbers)[0]].sum())


class _Admission:
    def __init__(
        self,
        samples: Samples,
        streams: Streams,
        capacity: Capacity | None,
        outcome: Outcome,
        now: float,
    ) -> None:
        self._samples = replace(samples, treatments=dict(samples.treatments))
        self._streams, self._outcome, self._now = streams, outcome, now
        self._room = Room(streams, capacity, now)
        self._patterns = streams.policy.targets
        self._most = MOST_WITH_TARGETS if self._patterns else limits.FEATURES
        self._sole_target = streams.policy.sole_target
        self._widest = 0
        """The most columns that an asset has grown to."""
        self._settled: set[tuple[str, int, bool, tuple[str, ...]]] = set()
        """Kinds of row that are known to need nothing new."""
        self._begin_run()

    def runs(self) -> Iterator[Run | Need]:
        samples, assets, room = self._samples, self._streams.assets, self._room
        row, layout_of = -1, samples.layout_of.tolist()
        while (row := row + 1) < len(layout_of):
            name, index = samples.streams[row], layout_of[row]
            layout, treatment = samples.layouts[index], samples.treatments.get(row, _PLAIN)
            try:
                if name in assets.number_of:
                    self._check(layout, assets.at[assets.number_of[name]].columns)
                elif treatment.retired or not (yield from self._add_asset(row, layout, treatment)):
                    continue
            except BadSampleError as error:
                self._outcome.reject(samples.row(row), error, several=bool(self._patterns))
                continue
            room.heard.add(name)
            number = assets.number_of[name]
            switches, values = self._switches(row, number, layout)
            names = layout if isinstance(layout, int) else layout + switches
            kind = name, index, treatment.id is not None, switches
            if not (kind in self._settled or treatment.retired):
                if (yield from self._grow(row, number, names, treatment)):
                    self._settled.add(kind)
                elif name not in assets:
                    row -= 1  # All its streams gave way, so the row starts the asset afresh.
                    continue
            if (columns := width(assets.at[number].columns)) > _WIDE and isinstance(names, tuple):
                assets.count_row(number, names)
            switch_layout = self._switch_layouts.setdefault(switches, len(self._switch_layouts))
            self._rows.append((row, number, columns, switch_layout))
            self._switch_values += values
            if room.watch:
                room.watch.note_row(name)
            if self._patterns and len(self._rows) * self._widest**2 > MOST_FEATURES:
                yield from self._finish_run()
        yield from self._finish_run()

    def catch_up(self) -> Iterator[Run]:
        self._settled.clear()
        return self._finish_run()

    def _begin_run(self) -> None:
        self._rows: list[tuple[int, int, int, int]] = []
        """For each: its row in the batch, its asset, that one's width, and its switches' layout."""
        self._switch_layouts: dict[Layout, int] = {}
        self._switch_values: list[float] = []
        self._born: dict[int, int] = {}
        self._widened: set[int] = set()
        self._narrow_models = 0

    def _finish_run(self) -> Iterator[Run]:
        if self._rows:
            rows, numbers, widths, switch_layout_of = np.array(self._rows).T.copy()
            samples, assets = self._samples, self._streams.assets
            if len(rows) < len(samples):
                samples = samples.take(rows)
            placing = Placing(assets, numbers, samples.layouts, samples.layout_of)
            switches = None
            if self._switch_values:
                layouts = list(self._switch_layouts)
                values = pad(np.array(self._switch_values), layouts, switch_layout_of)
                switches = Placing(assets, numbers, layouts, switch_layout_of), values
            yield Run(samples, numbers, placing, widths, self._widened, self._born, switches)
        self._begin_run()

    def _check(self, layout: Layout, columns: Layout) -> None:
        if self._patterns and isinstance(layout, int):
            raise BadSampleError(Reason.FEATURE_SHAPE, "several targets need named features")
        if type(layout) is not tuple or type(columns) is not tuple:
            check_shape(layout, columns)

    def _add_asset(
        self, row: int, layout: Layout, treatment: Treatment
    ) -> Generator[Run | Need, None, bool]:
        """False if the row gives no reason to. Raises BadSampleError."""
        self._check(layout, ())
        name, streams = self._samples.streams[row], self._streams
        targets: list[str | None] = [None]
        if self._patterns:
            own = targets_among(layout, self._patterns)
            listed = named_in_full(self._patterns) if treatment.id is not None or not own else ()
            layout = grown((), (*names_of(layout), *listed), self._most)
            targets = [*self._lacking(name, layout)]
        if not targets:
            self._outcome.untargeted += 1
            return False
        if treatment.no_room or not (yield from self._make_room(name, len(targets), ())):
            raise BadSampleError(Reason.TOO_MANY_STREAMS, _FULL)
        number = streams.add_asset(name, grown((), layout, self._most))
        for target in targets:
            self._add_stream(row, number, target)
        return True

    def _grow(
        self, row: int, number: int, layout: Layout, treatment: Treatment
    ) -> Generator[Run | Need, None, bool]:
        """Give an asset the columns and streams that a row needs. False if it still lacks some."""
        streams, asset = self._streams, self._streams.assets.at[number]
        if self._patterns and treatment.id is not None:
            layout = tuple(dict.fromkeys(names_of(layout) + named_in_full(self._patterns)))
        while True:
            if isinstance(layout, tuple) and not fits(layout, asset.columns):
                yield from self._room.free_places(number, layout, self._most)
            if asset.name not in streams.assets:
                return False
            was = asset.columns
            columns = was if fits(layout, was) else grown(was, layout, self._most)
            lacking = self._lacking(asset.name, layout) if self._patterns else []
            targets = [each for each in lacking if each in names_of(columns)]
            wider = width(columns) > width(was)
            has_room = not (wider or targets) or (
                not treatment.no_room
                and (yield from self._make_room(asset.name, len(targets), names_of(layout)))
            )
            if asset.name not in streams.assets:
                return False
            # Making room may have freed some of its own places.
            if asset.columns is was:
                break
        if not has_room:
            self._samples.treatments[row] = msgspec.structs.replace(treatment, no_room=True)
            self._outcome.left_out += 1
            if VACANT in names_of(asset.columns):
                yield from self._set_columns(number, names_of(columns)[: width(asset.columns)])
            return False
        yield from self._set_columns(number, columns)
        if wider:
            self._narrow_models += len(streams.members[number]) * (number not in self._widened)
            self._widened.add(number)
            self._widest = max(self._widest, width(columns))
        for target in targets:
            self._add_stream(row, number, target)
        complete = fits(layout, columns)
        self._outcome.left_out += not complete
        return complete

    def _set_columns(self, number: int, columns: Layout) -> Iterator[Run]:
        if columns != self._streams.assets.at[number].columns:
            if self._streams.has_own_columns(number) or self._streams.knowledge:
                yield from self._finish_run()
            self._streams.set_columns(number, columns)

    def _make_room(
        self, asset: str, count: int, coming: tuple[str, ...]
    ) -> Generator[Run | Need, None, bool]:
        return self._room.make(asset, count, coming, _LARGEST_GROWTH * self._narrow_models)

    def _lacking(self, asset: str, columns: Layout) -> list[str]:
        """The targets that have no stream. The name of one may be taken, by `a/b` for `a`."""
        targets = targets_among(columns, self._patterns or ())
        return [each for each in targets if stream_name(asset, each) not in self._streams.slot_of]

    def _add_stream(self, row: int, number: int, target: str | None) -> None:
        partition, offset, part, time = Moment.of(self._samples, row)
        recency = Recency(
            partition, offset, part, processed_at=self._now, first_time=time, longest_gap=0
        )
        self._born[self._streams.add(number, target, recency)] = len(self._rows)

    def _switches(
        self, row: int, number: int, layout: Layout
    ) -> tuple[tuple[str, ...], list[float]]:
        asset, texts = self._streams.assets.at[number], self._samples.modes.get(row)
        if not texts or isinstance(layout, int) or isinstance(asset.columns, int):
            return (), []
        texts = tuple(pair for pair in texts if pair[0] not in (self._sole_target, VACANT))
        return modes.encode(asset.modes, texts, asset.columns)
