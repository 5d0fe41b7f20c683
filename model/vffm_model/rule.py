"""What is asked of a stream: its alert rule and its limits. And what is known of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from vffm_model.constants import YEAR
from vffm_model.parameters import check_choice, check_number

Direction = Literal["both", "above", "below"]
MOST_HORIZONS = 100
FEWEST_HEALTHY = 100
"""Samples in a healthy period. Of fewer, no normal is kept."""


class Role(NamedTuple):
    """A *member* also gives its share of its asset's verdict. An *asset* holds a verdict, and takes
    rounds in place of samples."""

    kind: Literal["", "member", "asset"] = ""
    reticent: bool = False
    """It tells only of what is critical and lasts."""
    guarded: bool = False
    """It adds to the verdict only while it has told of an episode."""
    forecast: bool = False
    """It keeps an outlook, as one with limits does anyway."""
    explained: bool = False
    """Its asset has inputs that are not judged, so what those explain is no fault."""


@dataclass(frozen=True, kw_only=True)
class AlertRule:
    """Which findings become episodes. A rule never affects predictions."""

    sensitivity: float = 1.0
    """Higher alerts more: 2 halves the jump that it takes."""
    direction: Direction = "both"
    """The side of normal on which an outlier, a change or a drift counts."""
    min_deviation: float = 0.0
    """The smallest distance from normal that counts, in the target's units."""
    min_relative_deviation: float = 0.0
    """The same as a fraction of normal: 0.1 is 10%."""
    min_duration: float = 0.0
    """Seconds that a finding must last. Without timestamps, a sample counts as one second."""
    accept_after: float = 3 * 86_400.0
    """Seconds after which a steady new level becomes normal; inf for never."""

    def __post_init__(self) -> None:
        check_number(self, "sensitivity", 0.01, 100)
        check_choice(self, "direction", get_args(Direction))
        for name in ("min_deviation", "min_relative_deviation", "min_duration", "accept_after"):
            check_number(self, name, 0, math.inf)

    @property
    def side(self) -> int:
        return {"both": 0, "above": 1, "below": -1}[self.direction]


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Values that a stream must not reach."""

    above: float = math.inf
    below: float = -math.inf
    within: float = 2 * 86_400.0
    """Seconds of notice. With 0, they are plain thresholds."""

    def __post_init__(self) -> None:
        check_number(self, "within", 0, YEAR)
        if not self.below < self.above:
            raise ValueError(f"below must be less than above, and {self.below} is not")

    def __bool__(self) -> bool:
        return math.isfinite(self.above) or math.isfinite(self.below)


@dataclass(frozen=True, kw_only=True)
class Sensor:
    """What a target or a feature is."""

    turn: float = 0.0
    """A whole turn if it is an angle, such as 360."""
    low: float = -math.inf
    high: float = math.inf
    """A reading outside these is the sensor's fault, and counts as missing."""

    def __post_init__(self) -> None:
        check_number(self, "turn", 0, 1e12)
        if not self.low <= self.high:
            raise ValueError(f"the valid range must run upwards, not {self.low} to {self.high}")

    @property
    def range(self) -> tuple[float, float]:
        return self.low, self.high


class Duty(NamedTuple):
    """When a stream shows what is normal for it."""

    stops: bool = False
    """Rows say when its machine has stopped."""
    settle: float = 0.0
    """Seconds from a start until it is judged again."""
    healthy: tuple[float, float] | None = None
    """In Unix seconds. Normal is learned afresh in this period, and then kept."""


def checked_horizons(seconds: Sequence[float]) -> tuple[float, ...]:
    if len(seconds) > MOST_HORIZONS:
        raise ValueError(f"there are {len(seconds)} horizons; the limit is {MOST_HORIZONS}")
    if wrong := [each for each in seconds if not 0 < each <= YEAR]:
        raise ValueError(
            f"a horizon must be over zero and at most a year, not {wrong[0]:g} seconds"
        )
    return tuple(map(float, seconds))
