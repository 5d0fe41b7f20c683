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
from vffm_model.learner.reading import CAUSE, MAX_CAUSES, READING
from vffm_model.learner.sections import Shape
from vffm_model.numerics.records import Floats, Ints, Records
from vffm_model.parameters import MAX_FEATURES, Parameters
from vffm_model.state import format1
from vffm_model.state.sections import Items
from vffm_model.state.store import Store

EXPLAIN_BEYOND = 1.0  # bands: naming causes is slow, so it is done for large errors only


class Learner:
    """Works on the streams of any store that has its `sections`."""

    def __init__(self, parameters: Parameters) -> None:
        self._shape = Shape(parameters)
        self.sections = self._shape.sections()
        self._weights = hidden_weights(parameters.seed, parameters.nodes, MAX_FEATURES)
        longest = max(self._shape.columns(MAX_FEATURES), MAX_FEATURES, self._shape.window)
        self._scratch = np.zeros((7, longest + 1))
        self.retune(parameters)

    def retune(self, parameters: Parameters) -> None:
        """Go on with other parameters of the same shape."""
        self._initial_samples = parameters.initial_samples
        self._settings = exchange.pack_settings(parameters, self._shape)

    def step(self, store: Store, batch: Batch) -> tuple[Records, Records]:
        """Predict and learn each row. Returns a `READING` and a row of `CAUSE`s for each."""
        from vffm_model.learner import entry  # Numba is slow to import

        readings = np.zeros(len(batch.slots), READING)
        causes = np.empty((len(readings), MAX_CAUSES), CAUSE)
        entry.step_batch(
            store.memory(self.sections), self._settings, self._weights, self._scratch,
            np.zeros(1, exchange.SAMPLE), batch, EXPLAIN_BEYOND, readings, causes,
        )  # fmt: skip
        return readings, causes

    def gauges(self, store: Store, slots: Ints) -> dict[str, Floats]:
        """See `Bank.gauges`."""
        from vffm_model.learner import entry

        gauges = np.empty(len(slots), exchange.GAUGES)
        entry.read_gauges(store.memory(self.sections), slots, gauges)
        progress = np.minimum(gauges["samples"] / self._initial_samples, 1)
        return {name: gauges[name] for name in exchange.GAUGES.names or ()} | {"progress": progress}

    def delays(self, store: Store, slot: int) -> list[int]:
        return [0] * store.width(slot)

    def clear_feature(self, store: Store, slot: int, index: int) -> None:
        from vffm_model.learner import entry

        memory = store.memory(self.sections)
        entry.clear_feature(memory, self._settings, self._weights, self._scratch, slot, index)

    def from_format_1(self, old: format1.Model) -> dict[str, Items]:
        """The items of each section, by its name."""
        return migration.from_format_1(old)
