"""VFF-M-OSELM, in both profiles: what will the target read next?

A stream is *newborn* for its first eight labelled samples, in which it only finds its level and
scale. It is then *warming*: it learns, but publishes nothing. After `initial_samples` it is
*ready*. A target that changes its units makes it start afresh, while it goes on predicting.

Each sample is predicted, which changes no state; then weighed by the gate; then learned. What the
learner made of it goes into a `reading`, and the learner reads nothing that other parts write.

Start at `sample`, which takes one sample through the other modules in order. Equation numbers are
the paper's, and docs/model.md has the equations.
"""

import numpy as np

from vffm_model.batch import Batch
from vffm_model.learner import exchange, migration
from vffm_model.learner.hidden import hidden_weights
from vffm_model.learner.reading import Readings
from vffm_model.learner.sections import CLEAR_WORTH, DELAY, SEARCH, Shape
from vffm_model.numerics.records import Floats, Ints
from vffm_model.parameters import MAX_FEATURES, Parameters
from vffm_model.state import format1
from vffm_model.state.sections import Items
from vffm_model.state.store import Store

_NONE_ASKED = np.empty(0, np.int64)


class Learner:
    """Works on the streams of any store that has its `sections`."""

    def __init__(self, parameters: Parameters) -> None:
        self._shape = Shape(parameters)
        self.sections = self._shape.sections()
        self.grown = self._shape.newborn_samples + 1
        """The labelled sample from which a stream's readings are `learned`."""
        self._weights = hidden_weights(parameters.seed, parameters.nodes, MAX_FEATURES)
        longest = max(self._shape.columns(MAX_FEATURES), MAX_FEATURES, self._shape.window)
        self._scratch = np.zeros((6, longest + 1))
        self._recalled = np.zeros(MAX_FEATURES, SEARCH)
        self.retune(parameters)

    def retune(self, parameters: Parameters) -> None:
        """Go on with other parameters of the same shape."""
        self._parameters = parameters
        self._settings = exchange.pack_settings(parameters, self._shape)

    def read(self, store: Store, batch: Batch, asked_in: Ints | None = None) -> Readings:
        """Predict and learn each row.

        `asked_in` has -1 for each row, or an earlier row of the stream whose label this one brings.
        """
        from vffm_model.learner import entry  # Numba is slow to import

        rows = len(batch.slots)
        if len(batch.issued) or asked_in is not None:
            late = np.zeros(rows, np.bool_) if asked_in is None else asked_in >= 0
            if len(batch.issued):
                late |= np.isfinite(batch.issued[:, 0]) | ~np.isnan(batch.issued[:, 3])
            store.note_late(batch.slots[late & np.isfinite(batch.targets)])
        readings = Readings.blank(batch.features.shape)
        entry.step_batch(
            store.memory(self.sections), self._settings, self._weights, self._scratch,
            self._recalled, np.zeros(1, exchange.Sample.dtype), batch,
            _NONE_ASKED if asked_in is None else asked_in, *readings,
        )  # fmt: skip
        return readings

    def gauges(self, store: Store, slots: Ints) -> dict[str, Floats]:
        """See `Bank.gauges`."""
        from vffm_model.learner import entry

        gauges = np.empty(len(slots), exchange.Gauges.dtype)
        entry.read_gauges(store.memory(self.sections), slots, gauges)
        progress = np.minimum(gauges["samples"] / self._parameters.initial_samples, 1)
        return {name: gauges[name] for name in gauges.dtype.names or ()} | {"progress": progress}

    def delays(self, store: Store, slot: int) -> list[int]:
        """Each feature's weightiest delay, if it has proved itself."""
        found = [0] * store.width(slot)
        section = next(section for section in self.sections if section.item == DELAY)
        for delay in np.sort(store.view(slot, section), order="worth"):
            if delay["lag"] and delay["worth"] > CLEAR_WORTH and 0 <= delay["feature"] < len(found):
                found[int(delay["feature"])] = int(delay["lag"] + delay["acts_later"])
        return found

    def clear_feature(self, store: Store, slots: Ints, indices: Ints) -> None:
        from vffm_model.learner import entry

        memory = store.memory(self.sections)
        entry.clear_feature(
            memory, self._settings, self._weights, self._scratch, self._recalled, slots, indices
        )

    def from_format_1(self, old: format1.Model) -> dict[str, Items]:
        """The items of each section, by its name."""
        return migration.from_format_1(old, self._parameters)
