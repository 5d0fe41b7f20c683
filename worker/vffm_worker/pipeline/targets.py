"""With several targets: which columns they are, and which streams each row is a sample of.

A row is a sample of the targets that it holds. Unless it is a joined value or a stale marker, it
also gets a prediction for each target that the settings name in full. If it holds no target, it
gets one for each of its asset's streams.
"""

from functools import lru_cache
from math import isnan, nan

import numpy as np
from msgspec.structs import replace

from vffm_worker.formats.samples import TARGET, Layout, Sample, Samples
from vffm_worker.formats.wire.filters import wildcards
from vffm_worker.pipeline.modes import is_switch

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


def with_target_as_column(samples: Samples, name: str) -> Samples:
    """Samples that were forwarded while there was one target, as rows of several."""
    if np.isnan(samples.targets).all():
        return samples
    return Samples.of([_as_column(samples.row(row), name) for row in range(len(samples))])


def _as_column(sample: Sample, name: str) -> Sample:
    if isnan(sample.target) or isinstance(sample.features, list):
        return sample
    if treatment := sample.treatment:
        counters = tuple(name if each == TARGET else each for each in treatment.counters)
        treatment = replace(treatment, counters=counters)
    features = sample.features | {name: sample.target}
    return replace(sample, target=nan, features=features, treatment=treatment)
