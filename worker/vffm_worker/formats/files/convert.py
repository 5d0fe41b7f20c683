"""The second pass over a file: each row becomes a sample, or a reject that names its bad cell."""

from collections.abc import Iterable, Iterator

import msgspec
import numpy as np
import pyarrow.compute as pc

from vffm_worker.formats import limits
from vffm_worker.formats.files.columns import passing
from vffm_worker.formats.files.plan import Plan
from vffm_worker.formats.files.rows import Batch, Cells, Mask, Rows, distinct, has, mask, quote
from vffm_worker.formats.files.series import Templates
from vffm_worker.formats.files.time_columns import time_cells
from vffm_worker.formats.rejects import Reason, Reject
from vffm_worker.formats.samples import NO_TIME, Floats, Ints, Treatment, pad
from vffm_worker.formats.wire.names import mode_pairs
from vffm_worker.formats.wire.values import is_status


def convert(chunks: Iterable[Rows], plan: Plan) -> Iterator[tuple[Batch, Ints]]:
    """With each batch come its samples' places in the survey, which has no broken rows."""
    offset = place = 0
    for rows in chunks:
        rejects = [
            Reject(0, offset + at, None, text.encode(), reason, detail)
            for at, (text, reason, detail) in rows.broken.items()
        ]
        offsets = np.delete(offset + np.arange(rows.count + len(rejects)), list(rows.broken))
        places = place + np.arange(rows.count)
        offset, place = offset + rows.count + len(rejects), place + rows.count
        chunk = _Chunk(rows, plan, places)
        samples, kept = chunk.samples, chunk.used.copy()
        samples.offsets = offsets
        for row, fault in chunk.faults.items():
            key, kept[row] = samples.streams[row].encode(), False
            rejects.append(Reject(0, int(offsets[row]), key, rows.original(row), *fault))
        rejects.sort(key=lambda reject: reject.offset)
        samples = samples if kept.all() else samples.take(np.flatnonzero(kept))
        yield Batch(samples, rejects), places[kept]


class _Chunk:
    """A sample for every row, with the first fault of each bad one."""

    def __init__(self, rows: Rows, plan: Plan, places: Ints) -> None:
        self._rows, self._plan, survey = rows, plan, plan.survey
        series = survey.series_of[places]
        self.samples, self.used = plan.templates.samples.take(series), plan.templates.used[series]
        faulty = np.flatnonzero(np.isin(series, list(plan.faults))).tolist()
        self.faults = {row: plan.faults[series[row]] for row in faulty}
        if not self.used.any():
            return
        columns = survey.columns_in(rows)
        self._good = passing(rows, columns.good) & self.used
        self._signals = np.array(survey.signal_of)[series]
        if survey.times is not None and columns.time:
            self.samples.times = survey.times[places]
            if (bad := self.samples.times == NO_TIME).any():
                cells = time_cells(rows, columns.time)
                bad &= has(cells, ".") | (not plan.own_format)
                self._blame(bad, Reason.BAD_TIMESTAMP, ", ".join(columns.time), cells, "not a time")
        if plan.long:
            values = self._numbers(survey.columns.values[0], plan.templates.predicted[series])
            Templates.fill(self.samples, values)
        else:
            self._fill_wide()

    def _fill_wide(self) -> None:
        rows, plan, samples = self._rows, self._plan, self.samples
        if not plan.several:
            samples.targets = self._numbers(plan.targets[0], self.used)
        names = [name for name in plan.features if name in rows.columns or rows.kind == "json"]
        samples.layouts, samples.features = [tuple(names)], np.empty((rows.count, len(names)))
        for place, name in enumerate(names):
            samples.features[:, place] = self._numbers(name, False)
        if plan.id:
            self._fill_ids(plan.id[0], names)
        if plan.modes:
            texts, index = distinct(*map(rows.text, plan.modes))
            fields = list(map(plan.plain, plan.modes))
            modes = [mode_pairs(dict(zip(fields, each, strict=True))) for each in texts]
            good = zip(np.flatnonzero(self._good).tolist(), index[self._good].tolist(), strict=True)
            samples.modes = {row: modes[at] for row, at in good if modes[at]}

    def _numbers(self, name: str, is_target: Mask | bool) -> Floats:
        """What is no number is missing. Only a target that may be a misspelt one fails its row."""
        rows, values = self._rows, np.full(self._rows.count, np.nan)
        at_stake = self._good & is_target
        if name in rows.columns:
            read = self._plan.survey.numbers[name].read
            values, unread = read(rows.columns[name], self._signals, self._plan.marks[name])
            unread, infinite = unread & at_stake, np.isinf(values) & at_stake
            if unread.any() or infinite.any():
                cells = rows.text(name)
                unread[unread] = [not is_status(text) for text in cells.filter(unread).to_pylist()]
                self._blame(unread, Reason.WRONG_TYPE, name, cells, "not a number")
                self._blame(infinite, Reason.NOT_FINITE, name, cells, "not finite")
        # In JSON, an object or an array where a number belongs has become other columns.
        for inner, cells in rows.columns.items() if rows.kind == "json" and at_stake.any() else ():
            if inner.startswith(f"{name}."):
                nested = mask(cells.is_valid()) & np.isnan(values) & at_stake
                self._blame(nested, Reason.WRONG_TYPE, inner, cells, f"inside {quote(name)}")
        return np.where(self._good & np.isfinite(values), values, np.nan)

    def _fill_ids(self, name: str, features: list[str]) -> None:
        """Rows also get only the features that they give: a late label may have none."""
        rows, samples, ids = self._rows, self.samples, self._rows.text(name)
        given = np.zeros(samples.features.shape, np.bool_)
        for place, each in enumerate(features):
            if (cells := rows.columns.get(each)) is not None:
                is_json = rows.kind == "json"
                given[:, place] = mask(cells.is_valid()) if is_json else has(rows.text(each), ".")
        for row in np.flatnonzero(self.used & (given.sum(axis=1) > limits.FEATURES)).tolist():
            self.faults[row] = Reason.TOO_MANY_FEATURES, f"over {limits.FEATURES} features"
        patterns, samples.layout_of = np.unique(given, axis=0, return_inverse=True)
        names = np.array([self._plan.plain(each) for each in features], object)
        layouts = (tuple(names[pattern]) for pattern in patterns)
        samples.layouts = [len(each) if each[:1] == ("[0]",) else each for each in layouts]
        samples.features = pad(samples.features[given], samples.layouts, samples.layout_of)
        long = mask(pc.greater(pc.binary_length(ids), most := limits.SAMPLE_ID_BYTES))
        self._blame(long, Reason.TOO_LARGE, name, ids, f"over {most} bytes")
        for row, text in enumerate(ids.to_pylist()):
            if text:
                treatment = samples.treatments.get(row, Treatment())
                samples.treatments[row] = msgspec.structs.replace(treatment, id=text)

    def _blame(self, bad: Mask, reason: Reason, name: str, cells: Cells, problem: str) -> None:
        for row in np.flatnonzero(bad & self.used).tolist():
            detail = f"{quote(name)} holds {quote(cells[row].as_py())}, which is {problem}"
            self.faults.setdefault(row, (reason, detail))
