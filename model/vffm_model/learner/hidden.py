"""The hidden layer's weights, which are drawn once and shared by all streams."""

import numpy as np

from vffm_model.numerics.records import Floats


def hidden_weights(seed: int, nodes: int, inputs: int) -> Floats:
    """Weights from U[-1, 1], with a column for each node: the biases b, then a row for each input.

    Each is the SplitMix64 hash of its seed, row and column. So stored state depends on no library's
    generator, and further inputs leave the earlier rows as they were.
    """
    row, column = np.indices((1 + inputs, nodes), dtype=np.uint64)
    bits = ((np.uint64(seed) << 32 | row << 16 | column) + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
    weights: Floats = ((bits ^ bits >> 31) >> 11) / 2.0**52 - 1
    return weights
