"""Five pumps that report their speed, flow and motor power; a filter; and all their faults.

A reading depends only on its step's number, so a run can be repeated, or taken up anywhere.
"""

from collections.abc import Sequence
from math import sin, tau
from random import Random
from typing import Literal, NamedTuple

from vffm_worker.demo import filter
from vffm_worker.formats.samples import Sample
from vffm_worker.formats.wire.series import UNIT_LABEL

PUMPS = tuple(f"pump-{number}" for number in range(1, 6))
STREAMS = (*PUMPS, filter.NAME)
TARGET = "power (kW)"
_IN_KW = ((UNIT_LABEL, "kW"),)
CYCLE = 1500
"""Steps after which the faults come round again."""
HEALTHY_STEPS = 400
"""At the start of each cycle, and before step 0, nothing is wrong."""

_NOISE = 0.25


class Fault(NamedTuple):
    stream: str
    start: int
    steps: int
    shape: Literal["step", "ramp", "frozen", "limit"]
    extra: float
    """Kilowatts that it adds: all the time for a step, and by its end for a ramp."""
    story: str
    repair: str | None = None

    @property
    def end(self) -> int:
        return self.start + self.steps


class News(NamedTuple):
    step: int
    stream: str
    text: str

    def __str__(self) -> str:
        return f"{self.stream}: {self.text}"


_CLOGGED = Fault(filter.NAME, 1030, 290, "limit", 0.0, "it is nearly clogged", "it is changed")
_FAULTS = (
    Fault("pump-2", 420, 1, "step", 14.0, "its meter glitches"),
    Fault("pump-4", 470, 230, "step", 7.0, "debris clogs it", "the debris is cleared"),
    Fault("pump-3", 780, 480, "ramp", 5.0, "its bearing slowly wears", "it gets a new bearing"),
    _CLOGGED,
    Fault("pump-5", 1350, 80, "frozen", 0.0, "its meter freezes", "its meter is restarted"),
)


def faults(steps: range) -> list[Fault]:
    """Those that start within `steps`, in order."""
    every = (
        each._replace(start=cycle * CYCLE + each.start)
        for cycle in range(max(steps.start, 0) // CYCLE, steps.stop // CYCLE + 1)
        for each in _FAULTS
    )
    return [each for each in every if each.start in steps]


def news(steps: range, streams: Sequence[str] = STREAMS) -> list[News]:
    """What happens to these streams within `steps`, in order."""
    return sorted(
        News(step, fault.stream, text)
        for fault in faults(range(steps.start - CYCLE, steps.stop))
        for step, text in ((fault.start, fault.story), (fault.end, fault.repair))
        if text and step in steps and fault.stream in streams
    )


def pump_readings(step: int, microseconds: int) -> list[Sample]:
    """A sample from each pump, with that time."""
    active = {
        each.stream: each for each in _FAULTS if each.start <= max(step, 0) % CYCLE < each.end
    }
    samples = []
    for number, pump in enumerate(PUMPS):
        rpm, flow, drawn = _measure(number, step)
        if fault := active.get(pump):
            age = step % CYCLE - fault.start
            if fault.shape == "frozen":
                drawn = power(number, step - age)
            drawn += fault.extra * (age / fault.steps if fault.shape == "ramp" else 1)
        features = {"rpm": round(rpm, 1), "flow": round(flow, 2)}
        offset = step * len(STREAMS) + number
        target = round(drawn, 2)
        samples.append(Sample(pump, 0, offset, microseconds, target, features, labels=_IN_KW))
    return samples


def filter_reading(step: int, microseconds: int) -> Sample:
    drop, offset = filter.pressure_drop(step, _CLOGGED.end, CYCLE), step * len(STREAMS) + len(PUMPS)
    return Sample(filter.NAME, 0, offset, microseconds, round(drop, 2), {})


def power(number: int, step: int) -> float:
    """What a healthy pump draws."""
    return _measure(number, step)[2]


def _measure(number: int, step: int) -> tuple[float, float, float]:
    """By the affinity laws: flow follows the speed, and power its cube."""
    noise = Random(step * len(PUMPS) + number).gauss

    def swing(period: float) -> float:
        return sin(tau * (step / (period + 7 * number) + 0.37 * number))

    speed = 1 + 0.03 * swing(83) + 0.01 * swing(29) + noise(0, 0.004)
    valve = 1 + 0.05 * swing(47) + noise(0, 0.008)
    drawn = (34 + 4 * number) * speed**3 * (1 + 0.5 * (valve - 1))
    return 1480 * speed, 118 * speed * valve, drawn + noise(0, _NOISE)
