"""One sample's way through the screen."""

import math

from vffm_model.batch import Batch, Terms
from vffm_model.numerics.compiler import compiled, entry_point, turned
from vffm_model.numerics.records import HUGE, MAX_TIME, NO_TIME
from vffm_model.rule import FEWEST_HEALTHY
from vffm_model.screen.sections import SCALE, STATE, Scale, State
from vffm_model.state.memory import section
from vffm_model.state.store import Memory

_STREAK = 3
"""Readings in a row that show a sensor to be faulty, or sound again."""


@entry_point("screen", ".", nogil=True)
def screen(memory: Memory, batch: Batch) -> None:
    """Changes the batch's features, targets and terms."""
    for row in batch.order:
        slot, terms, features = batch.slots[row], batch.terms[row], batch.features[row]
        states, scales = section(memory, slot, 0, STATE), section(memory, slot, 1, SCALE)
        if not len(states):
            continue
        for j in range(len(scales) - 1):
            features[j] = _feature(scales[1 + j], features[j])
        state, target = states[0], batch.targets[row]
        time = batch.times[row] if abs(batch.times[row]) < MAX_TIME else NO_TIME
        terms.turn, terms.invalid = scales[0].turn, _is_invalid(scales[0], target)
        if terms.late:  # the machine may have stopped or started since
            terms.idle = batch.terms[row - int(terms.asked_before)].idle
        else:
            terms.idle = _is_idle(state, terms.stopped, time) or terms.idle
        if terms.invalid:
            batch.targets[row] = math.nan
        if math.isfinite(target) and not terms.idle:
            _follow_sensor(state, terms.invalid > 0)
        terms.faulty = state.faulty
        if state.asked[0] != state.followed[0] or state.asked[1] != state.followed[1]:
            state.since = state.followed[0] = state.asked[0]
            state.followed[1], state.samples, state.over = state.asked[1], 0.0, False
        if state.asked[1]:
            teaches = math.isfinite(batch.targets[row]) and not (terms.idle or batch.muted[row])
            _follow_period(state, time, teaches, terms)


@compiled
def _is_invalid(scale: Scale, value: float) -> bool:
    return scale.bounded > 0 and (value < scale.low or value > scale.high)


@compiled
def _feature(scale: Scale, value: float) -> float:
    """An angle jumps by a turn only where it is seldom found: opposite its mean direction."""
    if _is_invalid(scale, value):
        return math.nan
    if not (scale.turn and abs(value) < HUGE):
        return value
    radians = math.tau * (value / scale.turn % 1.0)
    scale.east, scale.north = scale.east + math.sin(radians), scale.north + math.cos(radians)
    scale.mean = turned(
        scale.turn * math.atan2(scale.east, scale.north) / math.tau,
        scale.mean if scale.seen else value,
        scale.turn,
    )
    scale.seen = True
    return turned(value, scale.mean, scale.turn)


@compiled
def _is_idle(state: State, stopped: float, time: float) -> bool:
    """If `stopped` is NaN, the machine goes on as it was. Without times, a sample is a second."""
    if stopped > 0 or (state.stopped and math.isnan(stopped)):
        state.stopped = True
        return True
    if state.stopped:
        state.stopped, state.settling = False, state.settle
    else:
        seconds = 1.0 if time == NO_TIME or state.time == NO_TIME else max(time - state.time, 0.0)
        state.settling = max(min(state.settling, state.settle) - seconds, 0.0)
    state.time = time
    return state.settling > 0


@compiled
def _follow_sensor(state: State, invalid: bool) -> None:
    state.streak = state.streak + 1 if invalid != (state.faulty > 0) else 0.0
    if state.streak >= _STREAK:
        state.faulty, state.streak = invalid, 0.0


@compiled
def _follow_period(state: State, time: float, teaches: bool, terms: Terms) -> None:
    if time != NO_TIME:
        if time < state.asked[0]:  # the period that was asked for is still to come
            state.renews = False
        if state.renews and teaches:
            state.since, state.samples, state.renews = time, 0.0, False
        if time >= state.since:
            state.over = time >= state.since + state.asked[1]
            if teaches and not state.over:
                terms.afresh, state.samples = not state.samples, state.samples + 1
    terms.kept = state.over and state.samples >= FEWEST_HEALTHY
