"""One stream's model as a library: the worker's kernel behind River's methods.

A call that is given a bad value raises before it changes anything.
"""

from collections.abc import Callable, Iterable, Mapping
from math import isnan, nan
from typing import Any, NamedTuple, Self
from warnings import warn

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from vffm_model import arguments, envelope
from vffm_model.arguments import Name, Span, Time
from vffm_model.bank import Bank
from vffm_model.batch import Terms
from vffm_model.constants import YEAR
from vffm_model.envelope import SnapshotError
from vffm_model.numerics.records import Floats, Records
from vffm_model.parameters import MAX_FEATURES, Parameters, Profile
from vffm_model.rule import AlertRule, Duty, Role, Sensor
from vffm_model.steps import Forecast, Steps

LIBRARY_VERSION = 3
"""Of `to_bytes`. Earlier versions have no `known`, and an older format of the model within."""


class Step(NamedTuple):
    """What the model made of one sample: one row of `Steps`."""

    ready: bool
    prediction: float
    lower: float
    upper: float
    score: float
    outlier: bool
    forgetting: float
    sigma: float


class _Known(msgspec.Struct):
    target: Sensor = Sensor()
    features: dict[Name, Sensor] = {}
    duty: Duty = Duty()


class _Saved(msgspec.Struct, forbid_unknown_fields=True):
    parameters: Parameters
    names: tuple[Name, ...]
    last_target: float
    state: bytes
    known: _Known = msgspec.field(default_factory=_Known)


class VFFMOSELM:
    """A robust online regressor. The arguments are those of `Parameters.of`.

    Features are known by name. New ones may appear at any time, and any may be absent, None or
    NaN. `t` is a datetime (UTC unless it has a zone) or Unix seconds.
    """

    def __init__(self, profile: Profile = "adaptive", **overrides: Any) -> None:
        self._bank = Bank(Parameters.of(profile, **overrides))
        self._adopt(self._bank.add(0))
        self._names: tuple[Name, ...] = ()
        self._last_target = 0.0
        self._known = _Known()

    @property
    def parameters(self) -> Parameters:
        return self._bank.parameters

    @property
    def profile(self) -> Profile:
        return self.parameters.profile

    @property
    def overrides(self) -> dict[str, Any]:
        """The parameters that differ from the profile's, under the name that River looks for."""
        usual, own = vars(Parameters.of(self.profile)), vars(self.parameters)
        return {name: value for name, value in own.items() if value != usual[name]}

    @property
    def feature_names(self) -> tuple[Name, ...]:
        """In the order that they were first seen; those that came together are sorted."""
        return self._names

    @property
    def delays(self) -> dict[Name, int]:
        """The features that were found to act late, and by how many samples."""
        found = zip(self._names, self._bank.delays(self._slot), strict=True)
        return {name: delay for name, delay in found if delay}

    @property
    def ready(self) -> bool:
        """Whether the model has learned its initial samples."""
        return bool(self._bank.gauges([self._slot])["progress"][0] == 1)

    def describe(
        self,
        target: Sensor | None = None,
        features: Mapping[Name, Sensor] | None = None,
        *,
        settle: Span = 0,
        healthy: tuple[Time, Time] | None = None,
    ) -> Self:
        """Say what the signals are, in place of what was said before.

        `settle` is the time after a start in which `run` judges nothing. Normal is learned afresh
        in the `healthy` period, and then kept.
        """
        period = (arguments.seconds(healthy[0]), arguments.seconds(healthy[1])) if healthy else None
        if period and not period[0] < period[1]:
            raise ValueError("the healthy period must have a start, and a later end")
        if not 0 <= (seconds := arguments.span(settle)) <= YEAR:
            raise ValueError("settle must be from zero to a year")
        duty = Duty(bool(seconds), seconds, period)
        self._known = _Known(target or Sensor(), dict(features or {}), duty)
        self._describe(self._slot, self._names)
        return self

    def predict_one(self, x: Mapping[Any, Any], t: Time = None) -> float:
        """The estimate, changing nothing. While warming it is the last target, or 0 before any."""
        names, row = self._arrange(x)
        time = arguments.seconds(t)
        # On a copy, because even a sample with no target tells a stream of its time and features.
        copy = self._bank.load(self._bank.dump(self._slot))
        if names != self._names:
            self._bank.widen(copy, len(names))
            self._describe(copy, names)
        prediction = float(self._bank.step([copy], [row], [nan], [time]).prediction[0])
        self._bank.remove(copy)
        return self._last_target if isnan(prediction) else prediction

    def learn_one(self, x: Mapping[Any, Any], y: float | None, t: Time = None) -> None:
        self.step(x, y, t)

    def step(self, x: Mapping[Any, Any], y: float | None = None, t: Time = None) -> Step:
        """Predict, score and learn one sample, as the worker does. Without `y`, learn nothing."""
        names, row = self._arrange(x)
        target, time = arguments.number(y, "the target"), arguments.seconds(t)
        steps = self._advance(names, [row], np.array([target]), [time])
        return Step._make(getattr(steps, field).item() for field in Step._fields)

    def run(
        self,
        features: Mapping[Any, ArrayLike] | ArrayLike | None,
        targets: ArrayLike,
        times: ArrayLike | None = None,
        *,
        running: ArrayLike | None = None,
    ) -> Steps:
        """`step` for each row in turn, in one compiled call.

        `features` maps names to columns, as a dict or a pandas frame does. Or it is a matrix with
        a row for each sample, whose columns are named 0, 1, 2 and so on. A row that is not
        `running` is predicted, but is not judged and teaches normal nothing.
        """
        targets = arguments.column(targets, "the targets")
        rows = len(targets)
        seconds = arguments.seconds_column(times, rows)
        columns = arguments.named_columns(features, rows, self._names)
        names = self._names_with(columns)
        matrix = np.full((rows, len(names)), nan)
        for name, values in columns.items():
            matrix[:, names.index(name)] = values
        terms = np.zeros(rows, Terms.dtype)
        if running is not None:
            if len(runs := arguments.column(running, "running")) != rows:
                raise ValueError(f"running must have {rows} rows, as the targets do")
            terms["stopped"] = np.where(np.isnan(runs), nan, runs == 0)
            terms["idle"] = runs == 0
        return self._advance(names, matrix, targets, seconds, terms)

    def forecast(self, horizons: Iterable[Span]) -> list[Forecast]:
        """For each time after the latest target, as a timedelta or in seconds; without times, in
        samples. It uses the target's own past alone, changes nothing, and is NaN while warming."""
        points = self._bank.forecast(self._slot, list(map(arguments.span, horizons)))
        return list(map(Forecast._make, points.tolist()))

    def to_bytes(self) -> bytes:
        """The whole model with its parameters, a format version and a checksum."""
        state = self._bank.dump(self._slot)
        saved = _Saved(self.parameters, self._names, self._last_target, state, self._known)
        return envelope.seal(
            msgspec.msgpack.encode(saved, enc_hook=np.generic.item), LIBRARY_VERSION
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """A model that continues bit for bit. Raises `SnapshotError`; never runs stored code."""
        _, payload = envelope.unseal(data, LIBRARY_VERSION)
        try:
            saved = msgspec.msgpack.decode(payload, type=_Saved, strict=False)
        except msgspec.DecodeError as error:
            raise SnapshotError(f"the bytes are not a saved VFFMOSELM: {error}") from None
        model = cls(**vars(saved.parameters))
        model._bank.remove(model._slot)
        model._adopt(model._bank.load(saved.state))
        if not model._bank.width(model._slot) == len(saved.names) == len(set(saved.names)):
            raise SnapshotError("the saved feature names do not fit the saved model")
        model._names, model._last_target = saved.names, saved.last_target
        model._known = saved.known
        model._describe(model._slot, saved.names)
        return model

    def __repr__(self) -> str:
        settings = "".join(f", {name}={value!r}" for name, value in self.overrides.items())
        return f"{type(self).__name__}({self.profile!r}{settings})"

    def __reduce__(self) -> tuple[Callable[[bytes], Self], tuple[bytes]]:
        """A bank holds memory addresses, so `copy` and `multiprocessing` must go through bytes."""
        return self.from_bytes, (self.to_bytes(),)

    def _adopt(self, slot: int) -> None:
        self._slot = slot
        self._bank.set_rule(slot, AlertRule(), Role(forecast=True))

    def _describe(self, slot: int, names: tuple[Name, ...]) -> None:
        known = self._known
        features = (known.features.get(name, Sensor()) for name in names)
        self._bank.describe(slot, (known.target, *features), known.duty)

    def _arrange(self, x: Mapping[Any, Any]) -> tuple[tuple[Name, ...], list[float]]:
        values = arguments.named_numbers(x)
        names = self._names_with(values)
        return names, [values.get(name, nan) for name in names]

    def _names_with(self, seen: Iterable[Name]) -> tuple[Name, ...]:
        new = set(seen).difference(self._names)
        if (count := len(self._names) + len(new)) > MAX_FEATURES:
            raise ValueError(f"the model would have {count} features; the limit is {MAX_FEATURES}")
        return (*self._names, *sorted(new, key=lambda name: (isinstance(name, str), name)))

    def _advance(
        self,
        names: tuple[Name, ...],
        features: ArrayLike,
        targets: Floats,
        times: ArrayLike,
        terms: Records | None = None,
    ) -> Steps:
        if names != self._names:
            self._bank.widen(self._slot, len(names))
            self._describe(self._slot, names)
            self._names = names
        slots = np.full(len(targets), self._slot)
        steps = self._bank.step(slots, features, targets, times, terms=terms)
        if len(labels := targets[~np.isnan(targets) & (steps.terms["invalid"] == 0)]):
            self._last_target = float(labels[-1])
        # Not an error, as a feature may first appear at any time.
        if (unseen := self._known.features.keys() - names) and steps.ready.any():
            text = f"describe() names features that have not come: {sorted(map(str, unseen))}"
            warn(f"{text}; those that have are {list(names)}", stacklevel=3)
        return steps
