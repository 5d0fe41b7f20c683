"""The one sentence that tells a person what an alert is about."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from math import ceil, isclose, isfinite
from typing import NamedTuple
from zoneinfo import ZoneInfo

from vffm_model import Event

from vffm_worker.formats.records import Alert
from vffm_worker.pipeline.amounts import amount, side_by_side, unit_of
from vffm_worker.pipeline.local_time import DAY

_OUTGROWN = " It is no longer like one that was dismissed."
_UNUSUAL = 3.0
"""Robust standard deviations from which an input is worth a mention."""


class Setting(NamedTuple):
    """What a sentence must know of its stream."""

    unit: str
    zone: str | None
    has_features: bool
    counters: tuple[str, ...]


def summarise(alert: Alert, event: Event, last: float, other: float, setting: Setting) -> str:
    """For an alert that has the reading of the sample at which the model gave `event`.

    `last` is the reading before that, and `other` the largest deviation of any other episode that
    the stream is in. Each word of direction is taken from the numbers beside it.
    """
    name, length, unit = alert.stream, _length(alert, event), setting.unit
    target, reading = alert.target or 0.0, _reading(alert, unit)
    gap = 0.0 if alert.normal is None else target - alert.normal
    if alert.resolution == "adapted":
        away = f"is still {_side(gap)} its old normal" if gap else "has settled"
        return (
            f"{name} {away} after {length}, at {amount(target, unit, 4)}. That is its normal now."
        )
    if alert.kind == "stuck":
        if alert.state == "resolved":
            return f"{name} is moving again after {length}."
        if not isclose(target, last, rel_tol=1e-12):
            return (
                f"{name} has stayed near {amount(target, unit)} for {length}, and usually moves on."
            )
        return f"{name} has been frozen at {amount(target, unit, 10)} for {length}."
    if alert.state == "resolved":
        if other and 2 * abs(gap) > min(other, abs(event.deviation)):
            still = f"is still {_side(gap)} its normal in another episode"
            return f"{name} is past this after {length}, but {still}: {reading}."
        if 2 * abs(gap) > abs(event.deviation):
            return f"{name} is near enough to its normal after {length}: {reading}."
        return f"{name} is back at its normal after {length}: {reading}."

    normal = "its normal for these inputs" if setting.has_features else "its normal"
    state = f"is {_side(gap)} {normal}"
    # The mean gap of late may be another story than this reading's.
    if gap * event.offset > 0 and 1 / 3 < gap / event.offset < 3:
        state = f"runs about {amount(abs(event.offset), unit, 2)} {_side(gap)} {normal}"
    if event.worse:
        return f"{name} has got worse, and now {state}: {reading}."
    if alert.kind == "drift":
        trend = "growing since" if event.growing else "since"
        since = f", {trend} {_date(alert.started_at, setting.zone)}" if alert.started_at else ""
        return f"{name} {state}{since}: {reading}."
    if alert.kind == "change":
        side = alert.direction if alert.direction == _side(gap) else "away from"
        state = f"has stayed {side} {normal} for {length}"
    elif (target - last) / gap > 0.5 if gap else False:
        state = "has jumped" if gap > 0 else "has dropped"
    else:
        state = f"is {_side(gap)} {normal}"
    return f"{name} {state}: {reading}{_blame(alert, setting)}."


def of_asset(
    alert: Alert, event: Event, away: int, missing: int, members: int, setting: Setting
) -> str:
    """For an alert of a round in which so many of its `members` were `away`, or `missing`."""
    name, length = alert.stream, _length(alert, event)
    if alert.resolution == "adapted":
        return f"{name} is not back after {length}, but is taken to have settled where it is."
    if alert.state == "resolved":
        return f"{name} is back at its normal after {length}."
    if missing:
        return f"{name} reports, but {missing:,} of its {_count(members, 'signal')} have stopped."
    worse = "got worse, with " if event.worse else ""
    since = f" since {_date(alert.started_at, setting.zone)}" if alert.started_at else ""
    state = f"{name} has {worse}{away:,} of {_count(members, 'signal')} away from normal{since}"
    if not alert.streams:
        return f"{state}."
    first = alert.streams[0]
    unit = unit_of(first.stream, setting.counters)
    target, normal = side_by_side(first.target or 0.0, first.normal or 0.0, unit)
    return f"{state}, led by {_within(first.stream, alert)}: {target} where {normal} is normal."


def of_peer(alert: Alert, event: Event, gap: float, peers: int, setting: Setting) -> str:
    """`gap` is a share of the larger of the stream's reading and its peers' median."""
    name, others = alert.stream, f"its {_count(peers, 'peer')}"
    if alert.state == "resolved":
        return f"{name} is back among {others} after {_length(alert, event)}."
    target, median = alert.target or 0.0, alert.normal or 0.0
    is_larger = gap * median > 0  # than the median, which is then what the share is of
    share = abs(gap) / (1 - abs(gap)) if is_larger and abs(gap) < 1 else abs(gap)
    by = f"{share:.0%}" if median and target * median >= 0 and abs(gap) < 0.9 else "far"
    reads, has = ("now reads", "has been apart") if event.worse else ("reads", "has")
    since = f", and {has} since {_date(alert.started_at, setting.zone)}" if alert.started_at else ""
    now = "{} where they read {}".format(*side_by_side(target, median, setting.unit))
    if gap * (target - median) <= 0:  # this one reading is on the other side
        return f"{name} has been unlike {others} for {_length(alert, event)}, and now reads {now}."
    return f"{name} {reads} {by} {'above' if gap > 0 else 'below'} {others}{since}: {now}."


def of_limit(alert: Alert, left: float, setting: Setting) -> str:
    """For an alert that has its reading and its limit, which is so many seconds off."""
    name, verb = alert.stream, "reach" if alert.direction == "above" else "fall to"
    if alert.limit is None or alert.target is None:
        return f"{name} no longer has this limit."
    reading = side_by_side(alert.target, alert.limit, setting.unit)[0]
    limit = amount(alert.limit, setting.unit, 12)
    if alert.state == "resolved":
        return f"{name} is clear of its limit of {limit} again, at {reading}."
    if not left:
        return f"{name} has reached its limit of {limit}: it reads {reading}."
    if not isfinite(left):
        return f"{name} has been near its limit of {limit}, and reads {reading}."
    if not alert.reaches_at:  # without times, a sample counts as a second
        return (
            f"{name} will {verb} {limit} in about {_count(ceil(left), 'sample')}, from {reading}."
        )
    when, span = _about(alert.reaches_at, left, setting.zone), duration(max(left, 1), round)
    return f"{name} will {verb} {limit} {when}, in {span}. It reads {reading}."


def of_sensor(alert: Alert, unit: str) -> str:
    reads = "" if alert.target is None else f", at {amount(alert.target, unit, 6)}"
    if alert.state == "resolved":
        return f"{alert.stream} is within its valid range again{reads}."
    return f"{alert.stream} keeps reading outside its valid range{reads}, so it is not judged."


def of_lasting(alert: Alert, unit: str) -> str:
    if alert.kind != "stuck" and alert.target is not None and alert.normal is not None:
        side = _side(alert.target - alert.normal)
        return f"{alert.stream} is {side} its normal: {_reading(alert, unit)}."
    state = "frozen" if alert.kind == "stuck" else "away from its normal"
    at = "" if alert.target is None else f", at {amount(alert.target, unit, 6)}"
    return f"{alert.stream} is still {state}{at}."


def of_outgrown(alert: Alert, unit: str) -> str:
    return (alert.summary or of_lasting(alert, unit)) + _OUTGROWN


def excused(summary: str) -> str:
    """One that has outgrown one dismissal may still be within another."""
    said = summary.removesuffix(_OUTGROWN)
    return f"{said} It is like one that was dismissed, so it does not page."


def _about(timestamp: str, left: float, zone: str | None) -> str:
    """No more exact than such a forecast can be."""
    exact = datetime.fromisoformat(timestamp).astimezone(ZoneInfo(zone) if zone else UTC)
    minutes = 60 if left > DAY / 2 else 10 if left > 7200 else 1
    moment = exact + timedelta(minutes=minutes / 2)
    moment = moment.replace(minute=moment.minute - moment.minute % minutes)
    if left > 6 * DAY:
        return f"around {moment.day} {moment:%B}"
    return f"at about {moment:%H:%M %Z} on {moment:%A}"


def _within(stream: str, alert: Alert) -> str:
    """A stream's name, without what only repeats its asset's."""
    for label, value in alert.labels.items():
        stream = re.sub(f",{re.escape(f'{label}={value}')}(?=[,/]|$)", "", stream)
    return stream.removeprefix(f"{alert.asset}/")


def duration(seconds: float, whole: Callable[[float], int] = int) -> str:
    for size, unit in ((86400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= 2 * size:
            return _count(whole(seconds / size), unit)
    return _count(whole(seconds), "second")


def _side(gap: float) -> str:
    return "above" if gap > 0 else "below" if gap < 0 else "away from"


def _reading(alert: Alert, unit: str) -> str:
    if alert.target is None or alert.normal is None:
        return "it has no normal yet"
    return "it reads {} where {} is normal".format(*side_by_side(alert.target, alert.normal, unit))


def _blame(alert: Alert, setting: Setting) -> str:
    odd = [
        f"{each.feature} is unusual at "
        + amount(each.value, unit_of(each.feature, setting.counters), 6)
        for each in alert.causes
        if each.value is not None and abs(each.unusual or 0) >= _UNUSUAL
    ]
    return f"; {' and '.join(odd)}" if odd else ""


def _length(alert: Alert, event: Event) -> str:
    if alert.started_at and alert.timestamp:
        lasted = datetime.fromisoformat(alert.timestamp) - datetime.fromisoformat(alert.started_at)
        if lasted.total_seconds() >= 1:
            return duration(lasted.total_seconds())
    return _count(event.samples, "sample")


def _date(timestamp: str, zone: str | None) -> str:
    moment = datetime.fromisoformat(timestamp).astimezone(ZoneInfo(zone) if zone else UTC)
    return f"{moment.day} {moment:%B, %H:%M %Z}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
