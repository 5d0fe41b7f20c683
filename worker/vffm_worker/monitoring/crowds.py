"""Finds the streams that fell silent together, which points to a common cause."""

import numpy as np

from vffm_worker.formats.samples import Flags, Floats

_FEWEST, _SHARE, _PLENTY = 5, 0.02, 100
"""A crowd is this share of the worker's streams, within these bounds, or else all of them."""
_WINDOW_SECONDS = 300.0


def in_crowd(last_heard: Floats, patience: Floats, streams: int) -> Flags:
    """For each silent stream, whether enough of the worker's `streams` stopped when it did."""
    enough = min(max(_FEWEST, _SHARE * streams), _PLENTY, max(streams, 2))
    # The last samples of slow streams lie far apart even if the streams all stopped at once.
    reach = np.maximum(patience, _WINDOW_SECONDS)
    ordered = np.sort(last_heard)
    first = np.searchsorted(ordered, last_heard - reach, "left")
    end = np.searchsorted(ordered, last_heard + reach, "right")
    flags: Flags = end - first >= enough
    return flags
