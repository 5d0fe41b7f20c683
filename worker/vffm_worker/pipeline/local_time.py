"""Local time, for daily and weekly patterns and for recurring mutes."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from vffm_worker.formats.samples import Floats

DAY = 86_400
_QUARTER = 900
"""Clocks change only on the quarter hours of UTC."""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEAR_2, _YEAR_9998 = -62_104_060_800, 253_339_228_800


def utc_offsets(zone: str | None, seconds: Floats) -> Floats:
    """What to add to each Unix time to make it local. No zone means UTC."""
    if zone is None:
        return np.zeros(len(seconds))
    quarters = np.clip(np.nan_to_num(seconds), _YEAR_2, _YEAR_9998) // _QUARTER
    distinct, index = np.unique(quarters, return_inverse=True)
    return np.array([_offset(zone, quarter) for quarter in distinct.tolist()])[index]


@lru_cache(maxsize=4096)
def _offset(zone: str, quarter: float) -> float:
    local = (_EPOCH + timedelta(seconds=quarter * _QUARTER)).astimezone(ZoneInfo(zone))
    return (local.utcoffset() or timedelta()).total_seconds()
