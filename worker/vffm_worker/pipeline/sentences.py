"""The one sentence that tells a person what an alert is about."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from math import ceil, floor, isfinite, log10
from zoneinfo import ZoneInfo

from vffm_model import Event

from vffm_worker.formats.records import Alert
from vffm_worker.pipeline.local_time import DAY

EXCUSED = "It is like one that was dismissed, so it does not page."
_UNUSUAL = 3.0
"""Robust standard deviations from which an input is worth a mention."""


def summarise(
    alert: Alert, event: Event, *, has_features: bool, repeats: bool, zone: str | None
) -> str:
    """For an alert that has the reading of the sample at which the model gave `event`.

    `repeats` says that this reading equals the one before.
    """
    name, length = alert.stream, _length(alert, event)
    if alert.kind == "stuck":
        if alert.state == "resolved":
            return f"{name} is moving again after {length}."
        if not repeats:
            return f"{name} has stayed near {alert.target:.3g} for {length}, and usually moves on."
        return f"{name} has been frozen at {alert.target:.10g} for {length}."
    if alert.resolution == "adapted":
        return _adapted(alert, event, length)
    if alert.state == "resolved":
        if alert.kind == "outlier":
            return f"{name} is back where it was after {length}."
        return f"{name} is back at its normal after {length}."

    normal = "its normal for these inputs" if has_features else "its normal"
    gap = f"about {_short(abs(event.offset))} {'above' if event.offset > 0 else 'below'} {normal}"
    if event.worse:
        return f"{name} has got worse, and now runs {gap}: {_reading(alert)}."
    if alert.kind == "drift":
        trend = "growing since" if event.growing else "since"
        since = f", {trend} {_date(alert.started_at, zone)}" if alert.started_at else ""
        return f"{name} runs {gap}{since}: {_reading(alert)}."
    if alert.kind == "change":
        away = f"has stayed {alert.direction} {normal} for {length}"
        return f"{name} {away}: {_reading(alert)}{_blame(alert)}."
    moved = "has jumped" if alert.direction == "above" else "has dropped"
    return f"{name} {moved}: {_reading(alert)}{_blame(alert)}."


def of_asset(
    alert: Alert, event: Event, away: int, missing: int, members: int, zone: str | None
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
    since = f" since {_date(alert.started_at, zone)}" if alert.started_at else ""
    state = f"{name} has {worse}{away:,} of {_count(members, 'signal')} away from normal{since}"
    if not alert.streams:
        return f"{state}."
    first = alert.streams[0]
    target, normal = _side_by_side(first.target or 0.0, first.normal or 0.0)
    return f"{state}, led by {_within(first.stream, alert)}: {target} where {normal} is normal."


def of_peer(alert: Alert, event: Event, gap: float, peers: int, zone: str | None) -> str:
    """`gap` is a share of the larger of the stream's reading and its peers' median."""
    name, others = alert.stream, f"its {_count(peers, 'peer')}"
    if alert.state == "resolved":
        return f"{name} is back among {others} after {_length(alert, event)}."
    target, median = alert.target or 0.0, alert.normal or 0.0
    is_larger = gap * median > 0  # than the median, which is then what the share is of
    share = abs(gap) / (1 - abs(gap)) if is_larger and abs(gap) < 1 else abs(gap)
    by = f"{share:.0%}" if median and target * median >= 0 and abs(gap) < 0.9 else "far"
    reads, has = ("now reads", "has been apart") if event.worse else ("reads", "has")
    since = f", and {has} since {_date(alert.started_at, zone)}" if alert.started_at else ""
    now = "{} where they read {}".format(*_side_by_side(target, median))
    return f"{name} {reads} {by} {'above' if gap > 0 else 'below'} {others}{since}: {now}."


def of_limit(alert: Alert, left: float, zone: str | None) -> str:
    """For an alert that has its reading and its limit, which is so many seconds off."""
    name, verb = alert.stream, "reach" if alert.direction == "above" else "fall to"
    if alert.limit is None or alert.target is None:
        return f"{name} no longer has this limit."
    reading, limit = _side_by_side(alert.target, alert.limit)[0], plain(alert.limit)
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
    when, span = _about(alert.reaches_at, left, zone), duration(max(left, 1), round)
    return f"{name} will {verb} {limit} {when}, in {span}. It reads {reading}."


def of_sensor(alert: Alert) -> str:
    reads = "" if alert.target is None else f", at {alert.target:.6g}"
    if alert.state == "resolved":
        return f"{alert.stream} is within its valid range again{reads}."
    return f"{alert.stream} keeps reading outside its valid range{reads}, so it is not judged."


def of_lasting(alert: Alert) -> str:
    state = "frozen" if alert.kind == "stuck" else "away from its normal"
    at = "" if alert.target is None else f", at {alert.target:.6g}"
    return f"{alert.stream} is still {state}{at}."


def of_outgrown(alert: Alert) -> str:
    return f"{alert.summary or of_lasting(alert)} It is no longer like one that was dismissed."


def plain(number: float) -> str:
    return f"{number:.15g}"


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


def _adapted(alert: Alert, event: Event, length: str) -> str:
    by = f"{_short(abs(event.offset))} " if event.offset else ""
    side = event.direction if not event.offset else "above" if event.offset > 0 else "below"
    away = f"is still {by}{side} its old normal after {length}"
    return f"{alert.stream} {away}. It is steady there, so that is its normal from now on."


def _reading(alert: Alert) -> str:
    target, normal = alert.target, alert.normal
    if target is None or normal is None:
        return "it has left its usual pattern"
    return "it reads {} where {} is normal".format(*_side_by_side(target, normal))


def _side_by_side(target: float, normal: float) -> tuple[str, str]:
    digits = _digits(max(abs(target), abs(normal)), abs(target - normal))
    return f"{target:.{digits}g}", f"{normal:.{digits}g}"


def _blame(alert: Alert) -> str:
    odd = [c for c in alert.causes if c.value is not None and abs(c.unusual or 0) >= _UNUSUAL]
    if not odd:
        return ""
    return "; " + " and ".join(f"{cause.feature} is unusual at {cause.value:.6g}" for cause in odd)


def _length(alert: Alert, event: Event) -> str:
    if alert.started_at and alert.timestamp:
        lasted = datetime.fromisoformat(alert.timestamp) - datetime.fromisoformat(alert.started_at)
        if lasted.total_seconds() >= 1:
            return duration(lasted.total_seconds())
    return _count(event.samples, "sample")


def _date(timestamp: str, zone: str | None) -> str:
    moment = datetime.fromisoformat(timestamp).astimezone(ZoneInfo(zone) if zone else UTC)
    return f"{moment.day} {moment:%B, %H:%M %Z}"


def _short(size: float) -> str:
    return f"{size:,.0f}" if 100 <= size < 1e12 else f"{size:.2g}" if size < 10 else f"{size:.3g}"


def _digits(size: float, gap: float) -> int:
    """Enough significant digits to tell two numbers apart, and to avoid small exponents."""
    if not (size > 0 and gap > 0 and isfinite(size / gap) and size / gap > 0):
        return 6
    whole = floor(log10(size)) + 1
    return min(max(3, floor(log10(size / gap)) + 3, whole if whole <= 9 else 0), 15)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
