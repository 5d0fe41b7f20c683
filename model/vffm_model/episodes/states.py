"""An episode's states, and the moves between them."""

from typing import get_args

import numpy as np

from vffm_model.episodes.fault import Fault
from vffm_model.numerics.typed import Record
from vffm_model.steps import Kind

CALM, OUTLIER, CHANGE, STUCK, DRIFT, LIMIT = STATES = range(6)
KINDS: dict[int, Kind] = dict(enumerate(get_args(Kind), OUTLIER))
NOTHING, JUMP, SHIFT, DWELL, NEARS, LASTS, WORSENS, BACK, SETTLES = range(9)
MOVES = np.array([
    # NOTHING JUMP     SHIFT    DWELL    NEARS    LASTS   WORSENS  BACK  SETTLES
    [CALM,    OUTLIER, DRIFT,   STUCK,   LIMIT,   CALM,   CALM,    CALM, CALM],  # from CALM
    [OUTLIER, OUTLIER, OUTLIER, STUCK,   OUTLIER, CHANGE, OUTLIER, CALM, CALM],  # from OUTLIER
    [CHANGE,  CHANGE,  CHANGE,  STUCK,   CHANGE,  CHANGE, CHANGE,  CALM, CALM],  # from CHANGE
    [STUCK,   STUCK,   STUCK,   STUCK,   STUCK,   STUCK,  STUCK,   CALM, CALM],  # from STUCK
    [DRIFT,   DRIFT,   DRIFT,   STUCK,   DRIFT,   DRIFT,  DRIFT,   CALM, CALM],  # from DRIFT
    [LIMIT,   LIMIT,   LIMIT,   LIMIT,   LIMIT,   LIMIT,  LIMIT,   CALM, CALM],  # from LIMIT
])  # fmt: skip
"""BACK ends an episode as recovered, and SETTLES as adapted."""
WARNING, CRITICAL = 1.0, 2.0
TRACKS = 2


class Episode(Record):
    state: float
    found: float  # its severity
    told: float  # the state, severity and gap that readers last heard of
    severity: float
    told_gap: float
    started_at: float
    samples: float
    seconds: float
    away: float  # samples that were like the fault
    calm: float  # samples since the last of those
    back: float  # the log odds that it is over
    side: float
    distance: float  # the farthest that it has been from normal, in spreads
    deviation: float  # the same in the target's units, signed; of a limit, how far past it
    rarity: float  # the highest so far...
    record: float  # ...and the same of a broken record
    inherited: float  # from a release that had no normal for it to recover to
    fault: Fault
