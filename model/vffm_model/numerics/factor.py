"""Weighted ridge regression with forgetting, kept as R = Uᵀ D U and U β = z.

U is unit upper triangular and stored by rows, each followed by its entry of z. D is the columns'
`pivot`, and a column's `ridge` is what its diagonal entry of R holds of δ. Every change is a
square-root-free Givens rotation, so R stays positive definite.

Indices are unsigned so that the inner loops need no test for negative ones, and are vectorised.
"""

import math
from typing import TypeVar

import numpy as np

from vffm_model.numerics.compiler import compiled, prefetch
from vffm_model.numerics.records import Column
from vffm_model.numerics.typed import Array

_Column = TypeVar("_Column", bound=Column)

EMPTY = 1e-200  # a pivot that has seen nothing
CACHE_LINE = 64  # bytes
LINES_AHEAD = 6  # at each column, which adds up to about one stream


@compiled
def project(
    columns: Array[_Column],
    factor: Array[float],
    h: Array[float],
    v: Array[float],
    nested: Array[float],
) -> None:
    """Solve Uᵀ v = hᵀ, so that h β = Σ vᵢ zᵢ and h R⁻¹ hᵀ = Σ vᵢ² / dᵢ.

    The first i terms are those of the model fitted to the first i columns alone. `nested[i]`
    becomes that model's h β.
    """
    n, one = np.uint64(len(columns)), np.uint64(1)
    for i in range(n):
        v[i] = h[i]
    v[n] = nested[0] = 0.0
    at = np.uint64(0)
    for i in range(n):
        lead = v[i]
        for j in range(n - i):
            v[i + one + j] -= lead * factor[at + j]
        nested[i + one] = -v[n]
        at += n - i


@compiled
def whiten(columns: Array[_Column], v: Array[float]) -> None:
    """Divide each vᵢ by √dᵢ."""
    for i in range(len(columns)):
        v[i] /= math.sqrt(max(columns[i].pivot, EMPTY))


@compiled
def leverage(v: Array[float], first: int, end: int) -> float:
    """These columns' part of h R⁻¹ hᵀ: how unlike the samples learned a whitened one is."""
    total = 0.0
    for i in range(np.uint64(first), np.uint64(end)):
        total += v[i] * v[i]
    return total


@compiled
def absorb(
    columns: Array[_Column],
    factor: Array[float],
    row: Array[float],
    weight: float,
    first: int,
    upcoming: int,
) -> None:
    """R += w hᵀh, for a row [h, y] that is zero before column `first`. Overwrites the row.

    Thousands of streams do not fit the processor's cache, and this loop leaves the memory idle. So
    it also fetches the block at the address `upcoming`, unless that is 0.
    """
    n, one = np.uint64(len(columns)), np.uint64(1)
    at = np.uint64(first * len(columns) - first * (first - 1) // 2)
    for i in range(np.uint64(first), n):
        if upcoming:
            for _ in range(LINES_AHEAD):
                prefetch(upcoming)
                upcoming += CACHE_LINE
        lead = row[i]
        pivot = columns[i].pivot + weight * lead * lead
        if pivot > EMPTY and lead != 0:
            gain = weight * lead / pivot
            weight *= columns[i].pivot / pivot
            columns[i].pivot = pivot
            for j in range(n - i):
                rest = row[i + one + j] - lead * factor[at + j]
                row[i + one + j] = rest
                factor[at + j] += gain * rest
        at += n - i


@compiled
def forget(columns: Array[_Column], forgetting: float) -> None:
    """R ← λ R, which shrinks the ridge within it too."""
    for i in range(len(columns)):
        columns[i].pivot *= forgetting
        columns[i].ridge *= forgetting


@compiled
def top_up(
    columns: Array[_Column], factor: Array[float], i: int, ridge: float, row: Array[float]
) -> None:
    """Raise column i's ridge, by learning a sample that says βᵢ = 0."""
    for j in range(i, len(columns) + 1):
        row[j] = 0.0
    row[i] = 1.0
    absorb(columns, factor, row, ridge - columns[i].ridge, i, 0 * i)
    columns[i].ridge = ridge


@compiled
def solve(factor: Array[float], n: int, beta: Array[float]) -> None:
    """β from U β = z. Each row has two sums, so that one need not wait for the other."""
    at, one = np.uint64(len(factor)), np.uint64(1)
    for i in range(n - 1, -1, -1):
        at, j = at - one, np.uint64(n)
        total, other = factor[at], 0.0
        for _ in range(n - i - 1):
            at, j = at - one, j - one
            total, other = other, total - factor[at] * beta[j]
        beta[i] = total + other


@compiled
def remove(columns: Array[_Column], factor: Array[float], j: int, row: Array[float]) -> None:
    """Leave the fit as if column j had always been 0."""
    n, at = len(columns), 0
    for i in range(j):
        factor[at + j - i - 1] = 0.0
        at += n - i
    for k in range(n - j):
        row[j + 1 + k], factor[at + k] = factor[at + k], 0.0
    absorb(columns, factor, row, columns[j].pivot, j + 1, 0 * j)
    columns[j].pivot = columns[j].ridge = 0.0
