"""Finds targets that are mere arithmetic on their features, as CPU shares that add up to 100 are.

Such a target is predicted perfectly whatever it does, so no fault in it can raise an alert.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import compress

import numpy as np

from vffm_worker.formats.samples import Floats, Samples
from vffm_worker.formats.wire import InputSettings
from vffm_worker.formats.wire.filters import wildcards

_ROWS_READ = 50_000
_LAYOUTS = 32
_STEPS = 400
_SPARE_STEPS = 20
"""How many more steps than columns it takes to rule out a fit by chance."""
_EXACT = 1e-3
"""The largest misfit, as a share of the target's usual step. No sensor is that quiet."""
_NAMES_SHOWN = 4

Names = tuple[str, ...]


class Identities:
    """It compares steps between a stream's rows, so that trends and levels explain nothing."""

    def __init__(self, settings: InputSettings) -> None:
        self._settings = settings
        self._room = _ROWS_READ
        self._latest: dict[tuple[str, Names], Floats] = {}
        self._steps: defaultdict[Names, list[Floats]] = defaultdict(list)

    def add(self, samples: Samples) -> None:
        rows = min(len(samples), self._room)
        self._room -= rows
        for row, number in enumerate(samples.layout_of[:rows].tolist()):
            names = samples.layouts[number]
            if isinstance(names, int) or not names or not self._has_room(names):
                continue
            values = np.append(samples.features[row, : len(names)], samples.targets[row])
            key = samples.streams[row], names
            steps = self._steps[names]
            if key in self._latest:
                # Halved, so that no difference overflows.
                steps.append(values / 2 - self._latest[key] / 2)
            self._latest[key] = values

    def warnings(self) -> list[str]:
        several = self._settings.targets
        own = self._settings.one_target or "target"
        is_target = wildcards(several or [])
        found: dict[str, list[str]] = {}
        for features, steps in self._steps.items():
            names = [*features, own]
            watched = [bool(is_target(name)) for name in features] + [not several]
            for column, others in _exact_fits(np.array(steps).reshape(-1, len(names)), watched):
                found.setdefault(names[column], [names[each] for each in others])
        return [_warning(target, others) for target, others in found.items()]

    def _has_room(self, names: Names) -> bool:
        if names in self._steps:
            return len(self._steps[names]) < _STEPS
        return len(self._steps) < _LAYOUTS


def _exact_fits(steps: Floats, watched: list[bool]) -> Iterator[tuple[int, list[int]]]:
    """One watched column of each identity, with the columns that it follows from."""
    columns, steps = _usable(steps)
    if len(columns) < 2 or len(steps) < len(columns) + _SPARE_STEPS:
        return
    usual = np.median(np.abs(steps), axis=0)
    # No column can be fitted more closely than this, and it saves a fit for each.
    closest = np.linalg.svd(steps, compute_uv=False)[-1] / np.sqrt(len(steps))
    named: set[int] = set()
    for own, column in enumerate(columns):
        bar = _EXACT * usual[own]
        if not watched[column] or column in named or closest >= bar:
            continue
        rest = np.delete(steps, own, axis=1)
        weights = np.linalg.lstsq(rest, steps[:, own], rcond=None)[0]
        if np.std(steps[:, own] - rest @ weights) < bar:
            matters = np.abs(weights) * rest.std(axis=0) > 10 * bar
            others = list(compress(columns[:own] + columns[own + 1 :], matters))
            named.update(others)
            yield column, others


def _usable(steps: Floats) -> tuple[list[int], Floats]:
    """The columns that are mostly present and that move, in whole rows, scaled and centred."""
    columns = np.flatnonzero(2 * np.isfinite(steps).sum(axis=0) > len(steps))
    steps = steps[:, columns]
    steps = steps[np.isfinite(steps).all(axis=1)]
    if not len(steps):
        return [], steps
    steps = steps / np.maximum(np.abs(steps).max(axis=0), np.finfo(float).tiny)
    moves = steps.std(axis=0) > 1e-6
    return columns[moves].tolist(), (steps - steps.mean(axis=0))[:, moves]


def _warning(target: str, others: list[str]) -> str:
    shown = ", ".join(map(repr, others[:_NAMES_SHOWN]))
    more = f" and {len(others) - _NAMES_SHOWN} more" if len(others) > _NAMES_SHOWN else ""
    return (
        f"{target!r} can be worked out exactly from {shown}{more}, so it will look normal "
        "whatever it does. Leave one of them out, as with input.ignore."
    )
