"""Values that a producer sends as parts of a whole: histograms, increments and counts of events."""

from math import isfinite, isnan, nan

from vffm_worker.formats import histograms
from vffm_worker.formats.samples import Treatment
from vffm_worker.pipeline.state import Tally

HISTOGRAM_BYTES = 64 * 1024
"""For each asset, so that a snapshot fits in one Kafka record."""
_SHORTEST_COUNT = 10e6
_LONGEST_COUNT = 28 * 86_400e6
"""Microseconds. A count that seems to have taken longer has a wrong time."""


def tally(
    tallies: dict[str, Tally], name: str, value: float, time: int, treatment: Treatment
) -> float | None:
    """Note a sample's value, and return what its model should see; None for no sample yet."""
    if isnan(value):
        return nan
    if treatment.histogram is not None:
        return _summarise(tallies, name, treatment.histogram, time, treatment.counting_since)
    if treatment.accumulate == "count":
        return _count(tallies, name, value, time)
    adding = treatment.accumulate == "add" and name in tallies
    if not isfinite(level := value + (tallies[name].level if adding else 0.0)):
        return nan
    tallies[name] = Tally(time, level)
    return level


def _summarise(
    tallies: dict[str, Tally], name: str, histogram: bytes, time: int, since: int | None
) -> float:
    """What was counted since the last totals; missing at the first, and after a reset."""
    last = tallies.get(name)
    if last and last.time == time:
        return nan
    tallies.pop(name, None)
    if len(histogram) + sum(len(each.histogram) for each in tallies.values()) <= HISTOGRAM_BYTES:
        tallies[name] = Tally(time, 0.0, histogram, since)
    if not (last and last.histogram) or time < last.time or since != last.counting_since:
        return nan
    return histograms.between(last.histogram, histogram)


def _count(tallies: dict[str, Tally], name: str, events: float, time: int) -> float | None:
    """Events for each second, over a window that the first sample opens."""
    window = tallies.get(name)
    if window and 0 <= time - window.time < _SHORTEST_COUNT:
        window.level += events
        return None
    tallies[name] = Tally(time)
    if not (window and 0 < time - window.time <= _LONGEST_COUNT):
        return None
    rate = (window.level + events) / ((time - window.time) / 1e6)
    return rate if isfinite(rate) else nan
