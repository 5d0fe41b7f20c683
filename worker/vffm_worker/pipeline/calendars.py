"""Holidays: by country, such as `DE` or `US-CA`, or by date."""

from collections.abc import Container
from datetime import date, timedelta
from difflib import get_close_matches
from functools import lru_cache

import numpy as np

from vffm_worker.formats.samples import Flags, Floats
from vffm_worker.pipeline.local_time import DAY

Calendar = tuple[str, ...]
_EPOCH = date(1970, 1, 1)
_FIRST, _LAST = ((date(year, 1, 1) - _EPOCH).days for year in (1900, 2200))


def are_holidays(calendar: Calendar, local_seconds: Floats) -> Flags:
    days, day_of = np.unique(np.nan_to_num(local_seconds // DAY, nan=_LAST), return_inverse=True)
    found: Flags = np.array([_is_holiday(calendar, day) for day in days.tolist()])[day_of]
    return found


@lru_cache(maxsize=4096)
def _is_holiday(calendar: Calendar, day: float) -> bool:
    within = _FIRST <= day < _LAST
    return within and any(_EPOCH + timedelta(day) in dates_of(each) for each in calendar)


@lru_cache(maxsize=1024)
def dates_of(entry: str) -> Container[date]:
    """Raises ValueError."""
    if entry[:1].isdigit():
        try:
            return {date.fromisoformat(entry)}
        except ValueError:
            raise ValueError(f"{entry!r} is not a date such as 2026-12-24") from None
    import holidays  # slow to import

    country, _, region = entry.upper().partition("-")
    known = holidays.list_supported_countries()
    if country not in known:
        codes = {name: code for name, (_, code, *_) in holidays.registry.COUNTRIES.items()}
        close = get_close_matches(entry.lower().replace(" ", "_"), codes, 1, 0.8)
        hint = f"write {codes[close[0]]}" if close else "use an ISO 3166 code such as DE or US-CA"
        raise ValueError(f"{entry!r} is not a country whose holidays are known; {hint}")
    regions = {each.upper(): each for each in known[country]}
    if region and region not in regions:
        raise ValueError(
            f"{country} has no region {region!r}; it has {', '.join(regions) or 'none'}"
        )
    return holidays.country_holidays(country, subdiv=regions.get(region))
