"""The state of a stream that an operator has described."""

from typing import Annotated

from vffm_model.numerics.typed import Array, Record
from vffm_model.state.sections import Section

SCREENED = "screened"


class Scale(Record):
    """Of the target, or of a feature. The first four are as in `Sensor`."""

    turn: float
    bounded: float
    low: float
    high: float
    east: float  # the sum of an angle's readings, as directions
    north: float
    seen: float
    mean: float  # the direction of that sum


class State(Record):
    settle: float
    stopped: float
    settling: float  # seconds left
    time: float  # of the latest sample since the start
    # Of the healthy period
    asked: Annotated[Array[float], 2]  # by the settings: its start and its length
    followed: Annotated[Array[float], 2]  # the same, as the rest has known them
    since: float
    samples: float
    over: float
    renews: float  # the next sample starts another
    # Of the target's sensor
    faulty: float
    streak: float  # readings in a row that speak against that


SCALE, STATE = Scale.dtype, State.dtype
OF_DUTY = Section(f"{SCREENED}.duty", 1, STATE, role=SCREENED)
OF_SENSORS = Section(f"{SCREENED}.sensors", 1, SCALE, lambda width: 1 + width, role=SCREENED)
SECTIONS = OF_DUTY, OF_SENSORS
