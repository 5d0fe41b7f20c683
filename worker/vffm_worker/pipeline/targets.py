"""With several targets: which columns they are, and which streams each row is a sample of.

A row is a sample of the targets that it holds. Unless it is a joined value or a stale marker, it
also gets a prediction for each target that the settings name in full. If it holds no target, it
gets one for each of its asset's streams.
"""

from functools import lru_cache
from math import isnan, nan

import numpy as np
from msgspec.structs import replace

from vffm_worker.formats.rejects import BadSampleError, Reason
from vffm_worker.formats.samples import TARGET, Layout, Sample, Samples
from vffm_worker.formats.wire.filters import wildcards
from vffm_worker.pipeline.modes import is_switch
from vffm_worker.pipeline.outcome import Outcome
from vffm_worker.pipeline.policy import Policy

_ROLE = "target"
"""The target's name in vffm's own format, where a feature may have that name too."""
_FOR_SEVERAL = BadSampleError(
    Reason.FEATURE_SHAPE,
    "the target is among the features, as a worker with several targets sends it; "
    "give all workers the same input.target, and replay this",
)
_matcher = lru_cache(maxsize=16)(wildcards)


def is_target(column: str, patterns: tuple[str, ...]) -> bool:
    return bool(column and not is_switch(column) and _matcher(patterns)(column))


@lru_cache(maxsize=2048)
def targets_among(layout: Layout, patterns: tuple[str, ...]) -> tuple[str, ...]:
    names = () if isinstance(layout, int) else layout
    return tuple(name for name in names if is_target(name, patterns))


@lru_cache(maxsize=16)
def named_in_full(patterns: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(pattern for pattern in patterns if "*" not in pattern)


def as_configured(samples: Samples, policy: Policy, outcome: Outcome) -> Samples:
    """After a change from one target to several, some samples still come in the earlier form.

    They were on their way between partitions, or are dead letters sent again. A worker that still
    has one target cannot take the later form, and leaves it as dead letters for one that can.
    """
    if policy.former_target and not np.isnan(samples.targets).all():
        rows = map(samples.row, range(len(samples)))
        return Samples.of([_as_column(sample, policy.former_target) for sample in rows])
    name = policy.sole_target or _ROLE
    having = [isinstance(layout, tuple) and name in layout for layout in samples.layouts]
    if name == _ROLE or not any(having):
        return samples
    is_later = np.array(having)[samples.layout_of] & np.isnan(samples.targets)
    for row in np.flatnonzero(is_later).tolist():
        outcome.reject(samples.row(row), _FOR_SEVERAL, several=True)
    return samples.take(np.flatnonzero(~is_later))


def _as_column(sample: Sample, name: str) -> Sample:
    if isnan(sample.target) or isinstance(sample.features, list):
        return sample
    if how := sample.treatment:
        how = replace(how, counters=tuple(name if n == TARGET else n for n in how.counters))
    features = sample.features | {name: sample.target}
    return replace(sample, target=nan, features=features, treatment=how)
