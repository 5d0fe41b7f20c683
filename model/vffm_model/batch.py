"""Rows of samples, checked and in the one form that the compiled parts take."""

from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vffm_model.numerics.records import MAX_TIME, Flags, Floats, Ints, Records
from vffm_model.numerics.typed import Array, Record, Single
from vffm_model.state.store import Store

_Number = TypeVar("_Number", bound=np.generic)


class Terms(Record):
    """On which a row is judged. Most are flags, and zeros are the usual."""

    # The caller's
    stopped: Single  # its machine does not run; NaN if that is not known
    idle: Single  # it is not judged, and teaches normal nothing. The screen may set this too
    holiday: Single
    late: Single  # it is a late label, and so is `idle` if its sample was
    asked_before: Single  # by so many rows, if that sample is in this batch
    new_level: float  # the time at which a change that was announced with one has just ended
    # The screen's
    invalid: Single  # its target was outside the valid range, and is NaN now
    faulty: Single  # so have the stream's latest been
    afresh: Single  # a healthy period starts with it
    kept: Single  # that is over
    turn: float  # a whole one, if the target is an angle


class Batch(NamedTuple):
    """See `Bank.step` for the fields."""

    order: Ints
    """The rows by stream, so that each stream takes its own while its state is in the cache."""
    slots: Ints
    features: Floats
    targets: Floats
    times: Floats
    issued: Floats
    """Four columns, and no rows at all if no label is late."""
    utc_offsets: Floats
    muted: Flags
    terms: Array[Terms]

    @classmethod
    def admitted(
        cls,
        store: Store,
        slots: ArrayLike,
        features: ArrayLike,
        targets: ArrayLike,
        times: ArrayLike,
        issued: ArrayLike | None = None,
        utc_offsets: ArrayLike | None = None,
        muted: ArrayLike | None = None,
        terms: Records | None = None,
    ) -> Self:
        """Check the rows against their streams, and make room in `store` for what they teach."""
        slots = checked_slots(store, slots)
        rows = len(slots)
        features, targets, times = (_plain(each, np.float64) for each in (features, targets, times))
        if features.ndim != 2 or {features.shape[:1], targets.shape, times.shape} != {(rows,)}:
            raise ValueError(f"features, targets and times must each have {rows} rows")
        utc_offsets = np.zeros(rows) if utc_offsets is None else _plain(utc_offsets, np.float64)
        muted = np.zeros(rows, np.bool_) if muted is None else _plain(muted, np.bool_)
        own: Any = np.zeros(rows, Terms.dtype) if terms is None else np.array(terms, Terms.dtype)
        if {utc_offsets.shape, muted.shape, own.shape} != {(rows,)}:
            raise ValueError(f"utc_offsets, muted and terms must each have {rows} rows")
        if not (np.abs(utc_offsets) <= 86_400).all():
            raise ValueError("utc_offsets must be seconds, of a day at most")
        issued = _four_columns(issued, rows)
        widest = int(store.widths[slots].max(initial=0))
        if widest > features.shape[1]:
            raise ValueError(f"a stream has {widest} features, and the rows {features.shape[1]}")
        store.make_room(slots, np.isfinite(targets), np.abs(times) < MAX_TIME)
        order = np.argsort(slots, kind="stable")
        return cls(order, slots, features, targets, times, issued, utc_offsets, muted, own)


def checked_slots(store: Store, slots: ArrayLike) -> Ints:
    array = _plain(slots, np.int64)
    if array.ndim != 1:
        raise ValueError("slots must be one-dimensional")
    store.check(array)
    return array


def checked_rows(rows: ArrayLike, slots: ArrayLike) -> Ints:
    array = _plain(rows, np.int64)
    if array.shape != np.shape(slots):
        raise ValueError("asked_in must have an entry for each row")
    return array


def _four_columns(issued: ArrayLike | None, rows: int) -> Floats:
    if issued is None:
        return np.empty((0, 4))
    array = _plain(issued, np.float64)
    if array.ndim != 2 or len(array) not in (0, rows) or array.shape[1] not in (3, 4):
        raise ValueError(f"issued must have {rows} rows of prediction, lower, upper and last known")
    return array if array.shape[1] == 4 else np.column_stack([array, np.full(len(array), np.nan)])


def _plain(values: ArrayLike, number: type[_Number]) -> NDArray[_Number]:
    """Any other kind of array would make Numba compile the kernels again."""
    return np.require(values, number, ("C_CONTIGUOUS", "ALIGNED", "WRITEABLE", "ENSUREARRAY"))
