"""Fills an alert with the numbers of the sample, or of the round, at which it was decided."""

from math import isfinite

import numpy as np
from vffm_model import Event
from vffm_model.numerics.records import TINY

from vffm_worker.formats.records import Alert, Cause, time_after
from vffm_worker.pipeline import sentences, verdicts
from vffm_worker.pipeline.outcome import Predicted
from vffm_worker.pipeline.precedents import AWAY
from vffm_worker.pipeline.state import Alerting
from vffm_worker.pipeline.streams import Streams


def of_event(alert: Alert, event: Event, predicted: Predicted, streams: Streams) -> None:
    row, slot = event.row, predicted.slots.item(event.row)
    features = streams.at[slot].features
    _add_reading(alert, predicted, row)
    add_event(alert, event, features)
    if event.kind == "limit":
        _add_limit(alert, event.direction, event.seconds_left, predicted, row, streams)
        return
    last = predicted.steps.last_known.item(row)
    other = _other_peak(streams.at[slot].alerting, event)
    alert.summary = sentences.summarise(alert, event, last, other, setting_of(slot, streams))


def setting_of(slot: int, streams: Streams) -> sentences.Setting:
    policy, has_features = streams.policy, bool(streams.at[slot].columns)
    return sentences.Setting(streams.unit(slot), policy.timezone, has_features, policy.counters)


def of_step(alert: Alert, predicted: Predicted, row: int, streams: Streams) -> None:
    """For an episode that fires with no event. Its deviation is this sample's."""
    _add_reading(alert, predicted, row)
    target, sights = alert.target, predicted.steps.sights
    if alert.kind == "limit" and sights is not None:
        left = float(sights["left"][row])
        _add_limit(alert, alert.direction, left, predicted, row, streams)
        past = abs((target or 0.0) - (alert.limit or 0.0))
        alert.deviation = 0.0 if left else max(past, TINY)
    elif alert.direction and target is not None and alert.normal is not None:
        alert.deviation = known(target - alert.normal)


def of_sensor(alert: Alert, predicted: Predicted, row: int, unit: str, *, faulty: bool) -> None:
    readings = predicted.samples.targets if predicted.readings is None else predicted.readings
    alert.target = known(readings[row])
    if not faulty:
        alert.state, alert.resolution = "resolved", "recovered"
    alert.summary = sentences.of_sensor(alert, unit)


def of_round(alert: Alert, ended: np.void, streams: Streams) -> None:
    """A round in which no member stands out leaves those of the last alert."""
    if alert.state == "firing" and (signals := verdicts.signals(ended, streams)):
        alert.streams = signals
        alert.distance = max(signals[0].distance or 0.0, alert.distance or 0.0)


def add_event(alert: Alert, event: Event, features: list[str]) -> None:
    alert.state, alert.resolution = event.state, event.resolution
    alert.distance = known(event.distance)
    if event.kind != "stuck":
        alert.deviation = known(event.deviation)
        alert.direction = event.direction if event.state == "firing" else None
    alert.causes = [
        Cause(features[feature], known(value), known(unusual), known(effect))
        for feature, value, unusual, effect in event.causes
    ]


def known(value: float) -> float | None:
    return float(value) if isfinite(value) else None


def _other_peak(alerting: Alerting, event: Event) -> float:
    """A jump may come and go on top of a lasting change, even of one that was dismissed."""
    kinds = AWAY - {event.kind, event.was}
    peaks = [each.peaks for kind, each in alerting.episodes.items() if kind in kinds]
    peaks += [each.peaks for each in alerting.precedents if each.lasts and each.kind in kinds]
    return max((abs(size) for each in peaks for size in each.values()), default=0.0)


def _add_reading(alert: Alert, predicted: Predicted, row: int) -> None:
    steps = predicted.steps
    alert.target = known(predicted.samples.targets[row])
    alert.prediction, alert.normal = known(steps.prediction[row]), known(steps.normal[row])
    alert.lower, alert.upper = known(steps.lower[row]), known(steps.upper[row])
    alert.score = known(steps.score[row])


def _add_limit(
    alert: Alert, side: str | None, left: float, predicted: Predicted, row: int, streams: Streams
) -> None:
    limits = streams.limits(slot := predicted.slots.item(row))
    alert.limit = known(limits.above if side == "above" else limits.below)
    alert.distance, alert.causes = None, []
    if alert.state == "firing" and isfinite(left):
        alert.reaches_at = time_after(predicted.samples.times.item(row), left)
    alert.summary = sentences.of_limit(alert, left, setting_of(slot, streams))
