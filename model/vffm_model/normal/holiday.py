"""A holiday is expected to look like the stream's quietest day of the week."""

import math

from vffm_model.constants import DAY, DAY_SLOTS, WEEK, WEEK_SLOTS, Constants
from vffm_model.normal import season
from vffm_model.normal.state import Normal
from vffm_model.numerics.compiler import called

_HOURS = round(WEEK_SLOTS * DAY / WEEK)
"""The week's slots in one day."""


@called
def quietest(normal: Normal, local_time: float, c: Constants) -> float:
    """The same time of day, on the weekday whose busy hours are lowest.

    Its swing counts for more than its mean, as a stream such as idle time is high when it is quiet.
    """
    head, best, lowest = normal.head, local_time, math.inf
    for first in range(0, WEEK_SLOTS, _HOURS):
        seen = total = square = 0.0
        for hour in range(_HOURS):
            in_day = (hour + 0.5) * DAY_SLOTS / _HOURS - 0.5
            level = head.day.weight * season.offered(head.day, normal.day, in_day)
            level += head.week.weight * season.offered(head.week, normal.week, first + hour)
            seen += normal.week[first + hour].variance > 0
            total, square = total + level / _HOURS, square + level**2 / _HOURS
        busy = total + c.reach * math.sqrt(max(square - total**2, 0.0))
        if seen and busy < lowest:
            best, lowest = first / _HOURS * DAY + local_time % DAY, busy
    return best
