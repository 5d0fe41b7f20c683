"""What would this stream read if nothing were wrong, and how far is it from that?

The learner follows whatever a stream does, so it soon learns a fault. The reference is slow, and
does not use the target's recent past. Its *normal* is a level, plus a linear fit to the features
(`regression`), plus the patterns of the day, the week and any regular job (`profile`, `cycle`).
Features that merely restate the target are left out (`identity`).

It also knows how far the stream usually strays: from normal in one sample (`deviation`), from
normal on average (`means`), from the learner's prediction (`surprise`), and at most (`extremes`).
A stream that strays much further (`scores`) begins a *departure*, which is not learned as
normal (`departure`).

No alert setting reaches the reference but `accept_after`, so any number of detectors can share it.
Start at `sample`, which takes one sample through the other modules in order.
"""

import numpy as np

from vffm_model.batch import Batch
from vffm_model.learner.reading import Readings
from vffm_model.numerics.records import Floats, Ints, Records
from vffm_model.parameters import MAX_FEATURES
from vffm_model.reference.comparison import COMPARISON
from vffm_model.reference.sections import SECTIONS
from vffm_model.state.store import Store


class Reference:
    """Works on the streams of any store that has its `sections`."""

    sections = SECTIONS

    def __init__(self) -> None:
        self._scratch = np.zeros((3, MAX_FEATURES + 2))

    def compare(
        self, store: Store, batch: Batch, readings: Readings, accept_after: Floats
    ) -> Records:
        """A `COMPARISON` for each row, which is then learned. `accept_after` is by slot."""
        from vffm_model.reference import entry  # Numba is slow to import

        comparisons = np.zeros(len(batch.slots), COMPARISON)
        entry.compare_batch(
            store.memory(SECTIONS), self._scratch, batch, readings.samples, readings.features,
            accept_after, comparisons,
        )  # fmt: skip
        return comparisons

    def accept(self, store: Store, slot: int) -> None:
        """If the stream has departed from normal, make what it reads now its normal."""
        from vffm_model.reference import entry

        entry.accept(store.memory(SECTIONS), slot)

    def normals(self, store: Store, slots: Ints) -> Floats:
        """Each stream's normal at its latest sample, or NaN."""
        from vffm_model.reference import entry

        normals = np.empty(len(slots))
        entry.read_normals(store.memory(SECTIONS), slots, normals)
        return normals
