"""With several targets: which columns they are, and which streams each row is a sample of.

A row is a sample of the targets that it holds. Unless it is a joined value or a stale marker, it
also gets a prediction for each target that the settings name in full. If it holds no target, it
gets one for each of its asset's streams.
"""

from functools import lru_cache
from math import isnan, nan

import numpy as np
from msgspec.structs import replace

from vffm_worker.formats.samples import TARGET, Layout, Sample, Samples, Treatment
from vffm_worker.formats.wire.filters import wildcards
from vffm_worker.pipeline.modes import is_switch
from vffm_worker.pipeline.policy import Policy

_ROLE = "target"
"""The target's name in vffm's own format, where a feature may have that name too."""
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


def as_configured(samples: Samples, policy: Policy) -> Samples:
    """While workers change from one target to several, each gets samples in the other's form."""
    if policy.former_target and not np.isnan(samples.targets).all():
        name, convert = policy.former_target, _as_column
    elif (name := policy.sole_target or _ROLE) != _ROLE and _has_column(samples, name):
        convert = _as_target
    else:
        return samples
    return Samples.of([convert(samples.row(row), name) for row in range(len(samples))])


def _has_column(samples: Samples, name: str) -> bool:
    return any(name in layout for layout in samples.layouts if isinstance(layout, tuple))


def _as_column(sample: Sample, name: str) -> Sample:
    if isnan(sample.target) or isinstance(sample.features, list):
        return sample
    features = sample.features | {name: sample.target}
    return replace(sample, target=nan, features=features, treatment=_renamed(sample, TARGET, name))


def _as_target(sample: Sample, name: str) -> Sample:
    if not isnan(sample.target) or isinstance(sample.features, list):
        return sample
    features = dict(sample.features)
    target = features.pop(name, nan)
    return replace(
        sample, target=target, features=features, treatment=_renamed(sample, name, TARGET)
    )


def _renamed(sample: Sample, old: str, new: str) -> Treatment | None:
    if not (treatment := sample.treatment):
        return None
    return replace(treatment, counters=tuple(new if n == old else n for n in treatment.counters))
