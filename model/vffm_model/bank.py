"""Many streams' models, stepped together: the driver that takes samples through the parts.

The screen applies what operators know. The learner predicts each sample, notes what it made of it
in a *reading*, and learns it. The judge compares the sample with normal, and keeps the stream's
episodes. Nothing flows back, so each takes a whole batch at a time.

A stream's results depend on its own samples alone: not on batching, other streams, its slot, or
when it was dumped and loaded. A bank is for one thread at a time.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from vffm_model import upgrade
from vffm_model.assets.verdict import Round
from vffm_model.batch import Batch, checked_rows, checked_slots
from vffm_model.judge import Judge
from vffm_model.judge.sections import roles_of
from vffm_model.learner import Learner
from vffm_model.numerics.records import HUGE, Floats, Records
from vffm_model.parameters import Parameters
from vffm_model.rule import AlertRule, Duty, Limits, Role, Sensor, checked_horizons
from vffm_model.screen import Screen, Standard, whole_turns
from vffm_model.screen.sections import SCREENED
from vffm_model.state import format1, format2
from vffm_model.state.store import MAGIC, Store
from vffm_model.steps import Event, Kind, Severity, Steps

_DEFAULT_RULE, _NO_ROLE, _NO_LIMITS = AlertRule(), Role(), Limits()
_NO_DUTY, _PLAIN = Duty(), Sensor()


class Bank:
    """The models of many streams, each known by a slot: a small number that is reused.

    For each of `trials`, a further episode machine runs at that multiple of each stream's
    sensitivity. Their state is not stored.
    """

    def __init__(self, parameters: Parameters, trials: Sequence[float] = ()) -> None:
        self._parameters = parameters
        self._learner = Learner(parameters)
        self._judge = Judge(self._learner.grown, trials)
        self._screen = Screen()
        sections = *self._learner.sections, *self._judge.sections, *self._screen.sections
        self._store = Store(sections, format2.RETIRED)

    @property
    def parameters(self) -> Parameters:
        return self._parameters

    @property
    def nbytes(self) -> int:
        """The size of all streams' state, with young ones counted as they will be when grown."""
        return self._store.nbytes

    def add(self, width: int) -> int:
        """Start a stream with `width` features and the default rule, and return its slot."""
        return self._with_default_rule(self._store.add(width))

    def width(self, slot: int) -> int:
        return self._store.width(slot)

    def widen(self, slot: int, width: int) -> None:
        """Append features to a stream, which keeps what it has learned."""
        self._store.widen(slot, width)

    def clear_feature(self, slots: ArrayLike, indices: ArrayLike) -> None:
        """Forget one feature of each stream, so that its column can take another."""
        slots, indices = np.array([slots, indices], np.int64).reshape(2, -1)
        self._store.check(slots)
        widths = self._store.widths[slots]
        if (lacking := (indices < 0) | (indices >= widths)).any():
            at = lacking.argmax()
            raise ValueError(f"a stream of {widths[at]} features has no feature {indices[at]}")
        self._learner.clear_feature(self._store, slots, indices)
        self._screen.clear_feature(self._store, slots, indices)

    def remove(self, slot: int) -> None:
        self._store.remove(slot)

    def set_rule(
        self, slot: int, rule: AlertRule, role: Role = _NO_ROLE, limits: Limits = _NO_LIMITS
    ) -> None:
        """These are not stored: set them again after `load`."""
        roles = roles_of(role, limits) | self._store.roles(slot) & {SCREENED}
        self._store.set_roles(slot, roles)
        self._judge.set_rule(slot, rule, role, limits)

    def describe(self, slot: int, sensors: tuple[Sensor, ...] = (), duty: Duty = _NO_DUTY) -> None:
        """Say what the stream's target is, and then each feature. Say it again after `load`."""
        roles = self._store.roles(slot) - {SCREENED}
        is_known = duty != _NO_DUTY or any(each != _PLAIN for each in sensors)
        self._store.set_roles(slot, roles | {SCREENED} if is_known else roles)
        self._screen.describe(self._store, slot, sensors, duty)

    def standard(self, slot: int) -> Standard | None:
        """None unless the stream has a healthy period."""
        return self._screen.standard(self._store, slot)

    def is_idle(self, slot: int) -> bool:
        """Whether its machine has stopped, or is still settling."""
        return self._screen.is_idle(self._store, slot)

    def set_forecasts(self, horizons: Sequence[float], every: float) -> None:
        """Have `step` give these for each stream that keeps an outlook, `every` so many seconds."""
        if not every > 0:
            raise ValueError(f"forecasts must be over zero seconds apart, not {every}")
        self._judge.horizons, self._judge.every = np.array(checked_horizons(horizons)), float(every)

    def forecast(self, slot: int, horizons: Sequence[float], utc_offset: float = 0.0) -> Floats:
        """For each horizon, in seconds after the stream's latest sample: the value, and the lower
        and upper ends of a 90% band. They are NaN while it warms up. It changes nothing.

        A stream that keeps no outlook gets a rough one, from normal and its last reading.
        """
        self.width(slot)
        seconds = np.array(checked_horizons(horizons))
        points = self._judge.forecast(self._store, slot, seconds, float(utc_offset))
        if (turns := self._screen.turns(np.array([slot]))) is not None:
            points += whole_turns(points[:, :1], np.array(np.nan), turns)
        return points

    def accept(self, slot: int) -> None:
        """Take what the stream reads now as its normal, and close its episodes with no event.

        A limit is no matter of normal, so its episode stays. A stream with a healthy period starts
        another, of the same length.
        """
        self.width(slot)
        self._judge.accept(self._store, slot)
        self._screen.renew(self._store, slot)

    def open_episodes(self, slot: int) -> list[Event]:
        """The episodes that have fired and not ended, as events of row 0."""
        return self._judge.open_episodes(self._store, slot)

    def retell(self, slot: int, published: Mapping[Kind, Severity]) -> None:
        """Say which episodes readers hold open, after a replay of what an earlier release judged.

        They go on, and end when their faults do. What else the stream holds open fires anew.
        """
        upgrade.episodes.retell(self._store, slot, published)

    def evidence(self, slot: int) -> dict[str, float]:
        """How near the latest sample came to opening an episode by each kind of evidence, at the
        stream's sensitivity. Above 1 it does, unless the rest of the rule forbids that."""
        return self._judge.evidence(self._store, slot)

    def expect(
        self,
        slots: ArrayLike,
        features: ArrayLike,
        times: ArrayLike,
        utc_offsets: ArrayLike | None = None,
    ) -> tuple[Floats, Floats]:
        """Normal and its spread for these features at any time ahead; NaN until they are known.

        It changes nothing. The arguments are as in `step`, but no feature may be missing.
        """
        store, nothing = self._store, np.full(np.shape(slots), np.nan)
        batch = Batch.admitted(store, slots, features, nothing, times, None, utc_offsets)
        used = np.arange(batch.features.shape[1]) < store.widths[batch.slots, None]
        if not (np.abs(batch.features[used]) <= HUGE).all():
            raise ValueError("every feature must have a finite value")
        normal, spread = self._judge.expect(
            store, batch.slots, batch.features, batch.times, batch.utc_offsets
        )
        return normal, spread

    def persistence(self, slots: ArrayLike) -> dict[Kind, tuple[Floats, Floats]]:
        """For each kind of episode, how many of its samples were away, and how many calm ones have
        followed the last of them. Both are 0 for a stream that has no such episode."""
        return self._judge.persistence(self._store, checked_slots(self._store, slots))

    def retune(self, parameters: Parameters) -> None:
        """Go on with other parameters of the same shape."""
        if parameters.shape != self._parameters.shape:
            raise ValueError(f"cannot retune from {self._parameters.shape} to {parameters.shape}")
        self._parameters = parameters
        self._learner.retune(parameters)

    def dump(self, slot: int) -> bytes:
        """A stream's state, with no checksum: see `envelope.seal`."""
        return self._store.dump(slot)

    def load(self, data: bytes | memoryview) -> int:
        """Add a stream that a bank of the same shape dumped, in this release or an earlier one.

        Raises `SnapshotError`, which is a `NewerFormatError` if a later release wrote the bytes.
        """
        if data[: len(MAGIC)] == MAGIC:
            slot, retired = self._store.load(data)
            if retired:
                upgrade.from_format_2(self._store, slot, retired)
        else:
            old = format1.parse(data, self._parameters)
            contents = self._learner.from_format_1(old)
            slot = self._store.add(old.width, contents, old.labelled, old.timed)
            upgrade.from_format_1(self._store, slot, old)
        return self._with_default_rule(slot)

    def delays(self, slot: int) -> list[int]:
        """The delay in samples with which each feature was found to act; 0 for none."""
        return self._learner.delays(self._store, slot)

    def gauges(self, slots: ArrayLike) -> dict[str, Floats]:
        """Each stream's present condition; NaN where it is not known yet.

        `samples` counts labelled samples, and `progress` is the warm-up from 0 to 1. `forgetting`
        is λ, `memory` is the number of samples that λ has left in the model, and `sigma` is σ̂.
        `mae`, `rmse`, `naive_mae` (of forecasting the last value) and `outlier_rate` are
        exponentially weighted. `target`, `prediction`, `lower`, `upper` and `normal` are the
        latest. `limit` is the first that the stream is to reach, in `seconds_left`.
        """
        slots = checked_slots(self._store, slots)
        limits, left = self._judge.sights(self._store, slots)
        gauges = {
            **self._learner.gauges(self._store, slots),
            "normal": self._judge.normals(self._store, slots),
            "limit": limits,
            "seconds_left": left,
        }
        if (turns := self._screen.turns(slots)) is not None:
            gauges["target"] += whole_turns(gauges["target"], np.array(np.nan), turns)
            _turn(gauges, gauges["normal"], gauges["target"], turns)
        return gauges

    def step(
        self,
        slots: ArrayLike,
        features: ArrayLike,
        targets: ArrayLike,
        times: ArrayLike,
        issued: ArrayLike | None = None,
        *,
        utc_offsets: ArrayLike | None = None,
        muted: ArrayLike | None = None,
        asked_in: ArrayLike | None = None,
        terms: Records | None = None,
    ) -> Steps:
        """Predict, judge and learn each row, in order.

        Row i of `features` starts with the features of stream `slots[i]`; NaN is a missing one. A
        NaN target means predict only. `times` are Unix seconds, or NaN, and `utc_offsets` are the
        seconds that make them local. A row that is `muted` fires no episode, and is not learned
        as normal. `terms` have what else the caller knows of each row: see `Terms`.

        A row of `issued` that is not NaN marks a late label. It holds the `prediction`, `lower`,
        `upper` and, if known, `last_known` that were reported for the sample, which is reported
        and scored against those. If the sample is an earlier row of this batch, `asked_in` has
        that row instead, and -1 elsewhere.
        """
        store = self._store
        asked = None if asked_in is None else checked_rows(asked_in, slots)
        rows = slots, features, targets, times, issued, utc_offsets, muted, terms
        batch = self._screen.apply(store, Batch.admitted(store, *rows))
        readings = self._learner.read(store, batch, asked)
        findings, (events, *trials), shares, sights, made = self._judge.step(store, batch, readings)
        read, terms = readings.samples, np.asarray(batch.terms)
        if (turns := terms["turn"]).any():
            read["last_known"] += whole_turns(read["last_known"], batch.targets, turns)
            _turn(read, findings["normal"], batch.targets, turns)
            if made:
                values, of_rows = made.points[..., :1], turns[made.rows, None, None]
                made.points[:] += whole_turns(values, np.array(np.nan), of_rows)
        return Steps.of(read, findings, terms, events, trials, shares, sights, made)

    def step_assets(
        self, slots: ArrayLike, taken: Records, times: ArrayLike, muted: ArrayLike | None = None
    ) -> list[list[Event]]:
        """Judge a round of each of these assets, in order: see `assets`. Returns their events, and
        then those of each trial. An asset has one episode at a time, of whatever kind."""
        store, nothing = self._store, np.full(len(taken), np.nan)
        batch = Batch.admitted(store, slots, np.empty((len(taken), 0)), nothing, times, muted=muted)
        if any("asset" not in store.roles(slot) for slot in set(batch.slots.tolist())):
            raise ValueError("a slot does not have the role of an asset")
        return self._judge.step_assets(store, batch, np.ascontiguousarray(taken, Round.dtype))

    def _with_default_rule(self, slot: int) -> int:
        self._judge.set_rule(slot, _DEFAULT_RULE, _NO_ROLE, _NO_LIMITS)
        self._screen.forget(slot)
        return slot


def _turn(
    predicted: Records | dict[str, Floats], normals: Floats, targets: Floats, turns: Floats
) -> None:
    """Give angles as the nearest to their readings, so that the difference is their error."""
    by = whole_turns(predicted["prediction"], targets, turns)
    for name in ("prediction", "lower", "upper"):
        predicted[name] += by
    normals += whole_turns(normals, targets, turns)
