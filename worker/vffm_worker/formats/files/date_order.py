"""Settles from a whole column whether its dates have the day, the month or the year first."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from vffm_worker.errors import UsageError
from vffm_worker.formats.files.dates import DAY, HOUR, Day
from vffm_worker.formats.files.rows import DateOrder, Notes, quote
from vffm_worker.formats.samples import Ints


def date_order(
    name: str, days: list[Day | None], examples: list[str], counts: Ints, clocks: Ints, notes: Notes
) -> DateOrder:
    """`days` are the distinct dates as they first appear, each with a cell and a count of rows."""
    doubtful = {at: day for at, day in enumerate(days) if day and len(day.orders) > 1}
    if not doubtful:
        return "day-first"
    commonest = doubtful[max(doubtful, key=counts.__getitem__)]
    orders = dict.fromkeys(order for day in doubtful.values() for order in day.orders)
    starts = {o: {at: day.midnight(o) for at, day in doubtful.items()} for o in orders}
    failures = {o: counts[[at for at, t in starts[o].items() if t is None]].sum() for o in orders}
    # A few slips of the pen do not outweigh a column, but two spellings mixed are refused.
    best = min(failures.values())
    possible = [order for order in orders if failures[order] <= 10 * best]

    # If days are taken for years, each date is a year or more from the last.
    steady = [order for order in possible if not _leaps(starts[order].values())]
    may_be_yearly = len(doubtful) <= 31 and not np.ptp(clocks)  # 30/06/24, 30/06/25, 30/06/26
    if not steady:  # One slip, such as 31/02/26, must not turn all the other days into years.
        nearly_valid = (o for o in orders if 2 * failures[o] < counts[[*doubtful]].sum())
        possible += [order for order in nearly_valid if not _leaps(starts[order].values())]
    elif not (may_be_yearly and steady == ["year-first"]):
        possible = steady

    differing = [at for at in doubtful if len({starts[o][at] for o in possible}) > 1]
    if not differing:
        return possible[0]
    # Windows' Performance Monitor writes the month first in every country.
    usual = commonest.usual or ("month-first" if "(PDH-" in name else None)
    if not best and usual and usual in possible:
        notes[f"Dates are read {usual}, as is usual for {quote(examples[differing[0]])}."] = None
        return usual
    unbroken = [order for order in possible if _runs_on(starts[order].values())]
    if not best and len(unbroken) == 1 and np.ptp(clocks) >= 18 * HOUR:
        notes[f"Dates are read {unbroken[0]}: only so does each day follow the last."] = None
        return unbroken[0]
    raise UsageError(
        f"{name} holds dates such as {quote(examples[differing[0]])}, and the column "
        f"does not settle their order. Pass --date-order {' or --date-order '.join(possible)}"
    )


def _leaps(starts: Iterable[int | None]) -> bool:
    steps = [abs(b - a) for a, b in pairwise(dict.fromkeys(filter(None, starts)))]
    return 2 * sum(step >= 365 * DAY for step in steps) > len(steps)


def _runs_on(starts: Iterable[int | None]) -> bool:
    steps = [b - a for a, b in pairwise(sorted({*filter(None, starts)}))]
    return 2 * steps.count(DAY) > len(steps)
