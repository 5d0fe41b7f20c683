"""The M-estimator: which samples are learned, and with what weight.

A sample beyond the limit is held: the model learns nothing, and the estimate takes its place in the
history. `length` counts held samples in a row, and `errors` are the last three. `pressure` rises
with each and falls with each other sample, and enough of it is a change.

Where such jumps have tended to last, predictions carry the held error as a `bridge` until the
matter is decided. `trust` is the share that lasted, for each `kind` of held sample.
"""

import math

from vffm_model.learner import blend, freeze, noise, seasons
from vffm_model.learner.stream import Stream
from vffm_model.numerics import features
from vffm_model.numerics.compiler import Array, Record, average, clip, compiled, median
from vffm_model.numerics.records import TINY

HUBER = 1.0  # in spreads; low, because the aim is the median, which minimises absolute error
CHANGE_PRESSURE = 7.0  # a burst of up to six samples is not learned
WARMING_PRESSURE = 3.0
FREE_INTERCEPT = 0.1  # samples' worth of belief in the old level that survives a change
RUNAWAY = 0.1  # of the range of targets, that an estimate may lie outside it
RUNAWAY_RUN = 3.0
RELIEF = 0.5  # a new regime puts some samples near the old estimate by chance

FIRST, WILD_FIRST, LATER = range(3)
FIRST_TRUST = 0.3
LATER_TRUST = 0.4
TRUST_RATE = 0.15
TRUST_NEEDED = 0.5
WANDERER_TRUST_NEEDED = 0.35  # a random walk has no level to return to


@compiled
def start(gate: Record) -> None:
    gate.trust[FIRST] = gate.trust[WILD_FIRST] = FIRST_TRUST
    gate.trust[LATER] = LATER_TRUST


@compiled
def judge(stream: Stream, sample: Record, x: Array, ready: bool, learned: float) -> None:
    """Decide the sample's `far`, `held`, `changed`, `clean` and `weight`."""
    head = stream.head
    gate, error = head.gate, sample.target - sample.estimate
    # A run is judged by the limit at its start, so that it cannot talk its own way in.
    gate.limit = min(gate.limit, sample.gate_limit) if gate.length else sample.gate_limit
    far = abs(error) > gate.limit
    if far:
        sample.frozen = freeze.is_suspect(head.freeze, sample.target, head.samples, far)
    if sample.frozen:
        _wait(head, sample, far)
        return
    explained = far and _is_explained(stream, x)
    held = far and not explained
    held = held and not seasons.is_repeat(head.history, stream.visits, stream.slots, sample)
    _learn_trust(gate, error)
    gate.length = gate.length + 1 if held else 0
    gate.pressure = gate.pressure + 1 if held else max(gate.pressure - RELIEF, 0)
    sample.far, sample.held = far, held
    sample.changed = gate.pressure >= (CHANGE_PRESSURE if ready else WARMING_PRESSURE)
    noise.observe(head.noise, sample, gate.length, gate.bridge != 0, learned)
    gate.bridge = 0.0
    if held:
        sample.clean, sample.weight = sample.estimate, 0.0
        _hold(stream, sample, ready)
    else:
        sample.clean, sample.weight = sample.target, _weight(head.noise, sample, explained)


@compiled
def _wait(head: Record, sample: Record, far: bool) -> None:
    """A frozen target teaches nothing and is no change, so the model is intact when it thaws."""
    sample.far, sample.held, sample.changed, sample.weight = False, far, False, 0.0
    plausible = clip(sample.estimate, head.bounds.low, head.bounds.high)
    sample.clean = plausible if far else sample.target
    head.gate.bridge = sample.target - sample.clean


@compiled
def _is_explained(stream: Stream, x: Array) -> bool:
    """A feature that seldom moves, such as a switch, could otherwise never show its effect."""
    explained = False
    for j in range(len(stream.features)):
        explained |= features.explains(stream.features[j], x[j])
    return explained


@compiled
def _is_astray(head: Record, sample: Record) -> bool:
    """The estimate has left the known range, and the target has not."""
    low, high = head.bounds.low, head.bounds.high
    margin = max(head.gate.limit, RUNAWAY * (high - low))
    astray = not low - margin <= sample.estimate <= high + margin
    return bool(astray and low <= sample.target <= high)


@compiled
def _weight(levels: Record, sample: Record, explained: bool) -> float:
    """Huber's weight, less for a sample with doubtful inputs or from a noisy spell."""
    huber = min(1.0, HUBER * sample.spread / max(abs(sample.target - sample.estimate), TINY))
    huber = 1.0 if explained else huber
    calm = math.sqrt(clip(max(levels.slow, sample.floor) / sample.scale, 0.1, 10.0))
    return float(huber * calm / (1 + sample.doubt / sample.scale**2))


@compiled
def _learn_trust(gate: Record, error: float) -> None:
    if gate.length:
        kind = int(clip(gate.kind, 1.0 * FIRST, 1.0 * LATER))
        lasted = abs(error - gate.errors[0]) < abs(error)
        gate.trust[kind] = average(gate.trust[kind], 1.0 if lasted else 0.0, TRUST_RATE)


@compiled
def _hold(stream: Stream, sample: Record, ready: bool) -> None:
    head = stream.head
    gate, error = head.gate, sample.target - sample.estimate
    before = gate.errors[0]
    gate.errors[2], gate.errors[1], gate.errors[0] = gate.errors[1], before, error
    wild = abs(error) > noise.WILD * math.sqrt(head.history.variance)
    absurd = wild and not head.bounds.low <= sample.target <= head.bounds.high
    kind = LATER if gate.length > 1 else WILD_FIRST if wild else FIRST
    gate.kind = kind

    # The part of the error that may last. An absurd value needs the one before it to agree.
    lasting = error
    if kind != LATER:
        lasting = 0.0 if absurd else error
    elif error * before < 0:
        lasting = 0.0
    elif absurd and abs(error) > 2 * abs(before):
        lasting = before

    if _is_astray(head, sample):
        # In the history it would feed the next estimate, and they would run away together.
        sample.clean = sample.target
        if gate.length >= RUNAWAY_RUN:
            sample.changed, lasting = True, error
    if sample.changed:
        _accept(stream, sample, lasting, ready)
    elif gate.trust[kind] > (WANDERER_TRUST_NEEDED if blend.wanders(head.blend) else TRUST_NEEDED):
        gate.bridge = lasting


@compiled
def _accept(stream: Stream, sample: Record, lasting: float, ready: bool) -> None:
    """Move the history to the new level, and free the intercept to follow at the next sample."""
    gate, levels = stream.head.gate, stream.head.noise
    a, b, c = gate.errors[0], gate.errors[1], gate.errors[2]
    shift = median(a, b, c)
    sample.clean = sample.estimate + (lasting if lasting else shift)
    stream.columns[0].pivot = min(stream.columns[0].pivot, FREE_INTERCEPT)
    scatter = median(abs(a - shift), abs(b - shift), abs(c - shift))
    noise.unsettle(levels, scatter, median(abs(a), abs(b), abs(c)))
    if not ready:
        levels.sigma = levels.slow = levels.fast
    gate.length = gate.pressure = 0
    gate.trust[LATER] = average(gate.trust[LATER], 1.0, TRUST_RATE)
