"""What a stream's normal consists of."""

from typing import NamedTuple

from vffm_model.normal.curve import Curve
from vffm_model.normal.cycle import Cycle
from vffm_model.normal.fit import Fit
from vffm_model.normal.level import Level
from vffm_model.normal.readings import Readings
from vffm_model.normal.season import Season, Slot
from vffm_model.numerics.typed import Array, Record


class Former(Record):
    """What would undo the new levels that were taken since the last lasting one."""

    seconds: float  # for which a return is still welcome: as long as the old normal had held
    offset: float
    gain: float
    pace: float
    since: float  # when the pace changed
    variance: float
    likelihood: float  # the log odds that the stream has returned


class Survey(Record):
    """Of the level after an announced change."""

    before: float  # normal, at the last sample before the change
    since: float  # the time at which that ended
    left: float  # samples
    count: float
    gap: float  # from the old normal: the mean, and the last two
    last: float
    earlier: float
    step_square: float  # the mean, of its readings
    refined: float  # samples that the new level rests on so far; 0 if none was taken


class Head(Record):
    timed: float  # samples with a target and a time
    time: float  # of the latest
    interval: float
    elapsed: float  # a clock that never runs back. Without times, it counts samples
    learned: float  # the samples and the seconds that it has learned from
    history: float
    latest: float  # the value at the latest sample
    gain: float  # by which new levels have scaled the patterns, less 1
    gain_doubt: float  # its variance, while a new level has only been seen at this...
    gain_height: float
    bias: float  # a slow mean of the gap, in spreads
    variance: float
    variance_count: float
    by_level: Curve  # the logarithm of the variance at each height, over the usual variance
    foretold: float  # the share of the target's moves that its features foretell
    alone: float  # that is all, so they would explain any fault away and are left out
    outdated: float  # a new level is so much noisier that nothing learned before it holds
    readings: Readings
    level: Level
    former: Former
    survey: Survey
    cycle: Cycle
    day: Season
    week: Season
    job: Season  # the cycle's


class Normal(NamedTuple):
    """Views of one stream's state. The slots are empty until it has had some timestamps."""

    head: Head
    fit: Fit
    day: Array[Slot]
    week: Array[Slot]
    job: Array[Slot]
