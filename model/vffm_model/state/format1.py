"""The models of release 0.1, described as they were. Nothing here may change.

A model was one block of little-endian numbers:

    head | features | error window | columns | factor | visits | slots

Up to its eighth sample, a stream with `scaling` had only the first three parts. The columns were
the intercept, six of history, seven of seasons, each feature's value and step, and the nodes. The
slots were 60 minutes of the hour, 288 of the day and 168 hours of the week, all in UTC.
"""

from typing import NamedTuple

import numpy as np

from vffm_model.envelope import SnapshotError
from vffm_model.numerics.records import NUMBER, Floats, Records, record
from vffm_model.parameters import Parameters

_MAX_FEATURES = 128
_COLLAPSE = record("count largest dismissed")
_FEATURE = record(
    "count origin mean variance step_variance last doubt restless stray strays blamed move absent",
    collapse=_COLLAPSE,
)
_COLUMN = record("pivot ridge pull")
_VISIT = record("slot count level step raw peak lead")
_SLOT = record("visits level step raw peak peak_before", "<f4")
# An episode ran while `samples` was above 0, and had fired if `severity` was 1 (warning) or 2
# (critical). `found` was its worst finding, and `calm` the samples since its last. `side` was
# positive for above. `reason` counted error, sustained, value, level. No time was -1e300.
_EPISODE = record("samples started_at found severity calm side reason")
_EXTREME = record("latest settled")
_HEAD = record(
    "width samples born forgetting memory",
    errors=record("count absolute square naive outliers"),
    noise=record(
        "sigma fast slow on_fast on_sigma band tail resolution move crowd crowd_size late slack"
    ),
    history=record("origin raw time last second third fast slow error mean variance step_variance"),
    blend=record(losses=(NUMBER, 5), lasting=(NUMBER, 5)),
    gate=record("length pressure limit bridge kind", errors=(NUMBER, 3), trust=(NUMBER, 3)),
    drift=record("phi agreement error_power pull_power usual"),
    habits=record("tolerance jumps jump_size ordinary"),
    rarity=record(
        "miss high low recent_miss level pause",
        sustained=_EXTREME,
        high_level=_EXTREME,
        low_level=_EXTREME,
    ),
    hidden=record("leads"),
    cadence=record("count last interval longest"),
    freeze=record("length since longest pause moves rest_value rest_length thaw frozen"),
    collapse=_COLLAPSE,
    outlier=_EPISODE,
    change=_EPISODE,
    stuck=_EPISODE,
)


class Model(NamedTuple):
    """The parts from `columns` on are empty in a newborn."""

    width: int
    labelled: int
    timed: int
    """Format 1 did not count these: all labelled samples, if the stream has ever had a time."""
    head: Records
    """One record."""
    features: Records
    window: Floats
    columns: Records
    factor: Floats
    visits: Records
    slots: Records


def parse(data: bytes | memoryview, parameters: Parameters) -> Model:
    """Raises `SnapshotError` unless the bytes are a whole model of these parameters' shape."""
    if len(data) % 8 or len(data) < _HEAD.itemsize:
        raise SnapshotError(f"a model cannot be {len(data)} bytes long")
    block = np.frombuffer(data, NUMBER)
    if not np.isfinite(block).all():
        raise SnapshotError("the model holds a number that is not finite")
    width, samples = block[:2].tolist()
    if width % 1 or samples % 1 or not 0 <= width <= _MAX_FEATURES or not 0 <= samples < 2**53:
        raise SnapshotError(f"a model cannot have {width:g} features and {samples:g} samples")

    p, width, samples = parameters, int(width), int(samples)
    grown = samples > 8 or not p.scaling
    n = grown * (
        p.scaling + 6 * p.history + 7 * p.seasons + (p.scaling + p.history) * width + p.nodes
    )
    parts = (
        (_HEAD, 1),
        (_FEATURE, width),
        (NUMBER, 0 if p.gate == "adaptive" else p.error_window),
        (_COLUMN, n),
        (NUMBER, n * (n + 1) // 2),
        (_VISIT, 3 * grown * p.seasons),
        (_SLOT, (60 + 288 + 168) * grown * p.seasons),
    )
    ends = np.cumsum([item.itemsize * count for item, count in parts])
    if len(data) != ends[-1]:
        raise SnapshotError(f"the model is {len(data)} bytes; these parameters need {ends[-1]}")
    pieces = np.split(block, ends[:-1] // 8)
    if not np.isfinite(pieces[-1].view("<f4")).all():
        raise SnapshotError("the model's seasons hold a number that is not finite")
    head, features, window, columns, factor, visits, slots = (
        piece.view(item) for piece, (item, _) in zip(pieces, parts, strict=True)
    )
    timed = samples if head["cadence"]["count"][0] or visits["count"].any() else 0
    return Model(width, samples, timed, head, features, window, columns, factor, visits, slots)


def converted(old: Records, item: np.dtype[np.void]) -> Records:
    """Records of another type, with the fields of the same names copied and the others zero."""
    new = np.zeros(old.shape, item)
    for name in set(old.dtype.names or ()) & set(item.names or ()):
        new[name] = converted(old[name], item[name]) if item[name].names else old[name]
    return new
