"""The detector's state, and the records in which it takes rules and gives events."""

from vffm_model.numerics.records import record

# Floats, because Numba compiles a function anew for each whole number that it is called with.
OUTLIER, CHANGE, STUCK = 0.0, 1.0, 2.0
NOTHING, WARNING, CRITICAL = 0.0, 1.0, 2.0
ERROR, SUSTAINED, VALUE, LEVEL = 0.0, 1.0, 2.0, 3.0

EPISODES = "outlier", "change", "stuck"
_EPISODE = record("samples started_at found severity calm side reason")
_EXTREME = record("latest settled")
HEAD = record(
    habits=record("tolerance jumps jump_size ordinary"),
    rarity=record(
        "miss high low recent_miss level pause",
        sustained=_EXTREME,
        high_level=_EXTREME,
        low_level=_EXTREME,
    ),
    outlier=_EPISODE,
    change=_EPISODE,
    stuck=_EPISODE,
)
LEARNED = HEAD["habits"].itemsize + HEAD["rarity"].itemsize  # the bytes that a fresh start clears

RULE = record("sensitivity side min_deviation min_relative_deviation min_duration accept_after")
EVENT = record("row kind firing severity started_at samples side reason distance")
