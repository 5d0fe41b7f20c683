"""What a bank reports about a batch of samples."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from vffm_model.numerics.records import NO_TIME, Flags, Floats, Ints, Records

Kind = Literal["outlier", "change", "stuck", "drift", "limit"]
Resolution = Literal["recovered", "adapted"]
State = Literal["firing", "resolved"]
Severity = Literal["warning", "critical"]

_READ = "prediction", "lower", "upper", "score", "forgetting", "sigma", "patience", "last_known"


class Cause(NamedTuple):
    """A feature that was unusual, or moved the prediction, when an episode fired."""

    feature: int
    """Its column."""
    value: float
    unusual: float
    """Its distance from its usual value, signed, in robust standard deviations."""
    effect: float
    """How far that distance moved the prediction, in the target's units."""


class Event(NamedTuple):
    """An episode opened, grew to critical, changed its kind, got much worse, or ended.

    A stream has at most one of each kind open.
    """

    row: int
    kind: Kind
    state: State
    severity: Severity
    started_at: float
    """Unix seconds at which the episode began, or NaN if that sample had no time."""
    samples: int
    """The episode's length so far."""
    direction: Literal["above", "below"]
    """The side of normal on which the target lay."""
    distance: float
    """The farthest that the stream has been from normal in this episode, in its own spreads."""
    was: Kind | None = None
    """The kind under which this same episode was open until now."""
    resolution: Resolution | None = None
    """Why it ended; None while it fires."""
    causes: tuple[Cause, ...] = ()
    """Up to three, the weightiest first; none when resolved."""
    offset: float = 0.0
    """The target's mean distance from normal of late, signed."""
    growing: bool = False
    """Whether a drift is still getting larger."""
    worse: bool = False
    """The episode has doubled in size since its last event, or a limit's time has moved much."""
    seconds_left: float = math.inf
    """Until the limit of a `limit` episode, which lies in its `direction`; 0 if it is reached."""
    deviation: float = 0.0
    """As `distance`, but signed and in the target's units. Of a limit: how far it went past."""


class Forecast(NamedTuple):
    """For one horizon: the value, and a band that holds 90% of the readings."""

    value: float
    lower: float
    upper: float


class Forecasts(NamedTuple):
    rows: Ints
    """The samples after which they were made, in order."""
    points: Floats
    """By forecast and horizon: the fields of `Forecast`."""


@dataclass(frozen=True, slots=True)
class Steps:
    """One entry for each row of the batch, in its order."""

    ready: Flags
    """False while the stream is warming."""
    prediction: Floats
    """Made before the target was seen; NaN while warming, as are `lower` and `upper`."""
    lower: Floats
    upper: Floats
    score: Floats
    """The error over the outlier threshold; NaN while warming or without a target."""
    outlier: Flags
    """Exactly `score > 1`."""
    forgetting: Floats
    """λ after the sample."""
    sigma: Floats
    """σ̂ after the sample, in the target's units."""
    out_of_order: Flags
    """The timestamp repeats or precedes the stream's previous one."""
    patience: Floats
    """Seconds without a further sample that make the stream silent; inf unless it is regular."""
    events: list[Event]
    """In row order."""
    normal: Floats
    """What the stream would read if nothing were wrong; NaN until that is known."""
    last_known: Floats
    """The last label that had come when the prediction was made, or NaN: the simplest forecast."""
    trials: list[list[Event]]
    """The events at each of the bank's trial sensitivities."""
    time: Floats
    """The sample's time as it is believed, or NaN."""
    seconds: Floats
    """Since its stream's last, without any long pause; 1 if it has no time."""
    terms: Records
    """On which each row was judged: see `batch.Terms`."""
    shares: Records | None
    """What each row adds to its asset's verdict; None if no row is a member's."""
    sights: Records | None = None
    """Each row's first `limit`, and the seconds `left` to it; None if no row looks ahead."""
    forecasts: Forecasts | None = None
    """Those that were due, if any were."""

    @classmethod
    def of(
        cls,
        readings: Records,
        findings: Records,
        terms: Records,
        events: list[Event],
        trials: list[list[Event]],
        shares: Records | None,
        sights: Records | None,
        forecasts: Forecasts | None,
    ) -> Self:
        columns = {name: readings[name].copy() for name in _READ}
        columns["patience"][terms["idle"] > 0] = np.inf  # a machine that is off may send nothing
        ready = ~np.isnan(columns["prediction"])
        return cls(
            ready=ready,
            outlier=columns["score"] > 1,
            out_of_order=readings["out_of_order"] > 0,
            events=events,
            normal=np.where(ready, findings["normal"], np.nan),
            trials=trials,
            time=np.where(readings["time"] == NO_TIME, np.nan, readings["time"]),
            seconds=findings["seconds"].copy(),
            terms=terms,
            shares=shares,
            sights=sights,
            forecasts=forecasts,
            **columns,
        )
