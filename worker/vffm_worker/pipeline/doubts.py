"""Finds what the settings say they know, but that has had no effect on the streams at hand."""

from collections import defaultdict
from collections.abc import Iterator
from difflib import get_close_matches

import numpy as np
from vffm_model.rule import FEWEST_HEALTHY

from vffm_worker.formats.records import rfc3339
from vffm_worker.pipeline.knowledge import column_of, first, is_named
from vffm_worker.pipeline.modes import is_switch
from vffm_worker.pipeline.selector import Selector
from vffm_worker.pipeline.streams import Streams

_LOOKED_AT = 2000
"""Streams, in a worker."""
_LONG_STOP = 300
"""Samples."""


def doubts(streams: Streams, *, whole: bool) -> list[str]:
    """If the streams are the `whole` input, an entry that chooses none of them is a mistake too."""
    known = streams.policy.known
    if not known:
        return []
    slots = [slot for slot in streams.at if not streams.facts["verdict"][slot]]
    slots = slots if whole else slots[:: 1 + len(slots) // _LOOKED_AT]
    found = [*_of_signals(streams, slots, whole)]
    found += filter(None, (next(filter(None, (of(streams, s) for s in slots)), "") for of in _OF))
    found += filter(None, [_never_ran(streams, slots)])
    if whole:
        entries = [*known.running, *known.healthy, *known.holidays, *known.settle]
        selectors = dict.fromkeys(selector for selector, _ in entries)
        found += (_chooses_none(each) for each in selectors if not streams.select(each))
        found += filter(None, [_never_kept(streams, slots)])
    return found


def of_condition(streams: Streams, slot: int) -> str:
    stream = streams.at[slot]
    for part in first(streams.policy.known.running, streams.matcher(slot), ()):
        for each in part:
            is_text = isinstance(each.value, str)
            names = list(stream.asset.modes if is_text else streams.signals(slot))
            if column_of(each.name, tuple(names)) is None:
                what = "text field" if is_text else "signal"
                lacks = f"{stream.name} has no {what} {each.name!r}"
                return f"alerts.running: {lacks}; {_hint(each.name, names)}"
    return ""


def of_period(streams: Streams, slot: int) -> str:
    standard = streams.bank.standard(slot)
    if not (standard and standard.stage == "too few" and not streams.facts["input_only"][slot]):
        return ""
    since, until = (rfc3339(int(each) * 10**6) for each in (standard.since, standard.until))
    return (
        f"alerts.healthy: {streams.at[slot].name} had {standard.samples} usable samples from "
        f"{since} to {until}, and needs {FEWEST_HEALTHY} to keep a normal"
    )


_OF = of_condition, of_period


def _of_signals(streams: Streams, slots: list[int], whole: bool) -> Iterator[str]:
    for entry in streams.policy.known.signals:
        chosen = [slot for slot in slots if streams.matcher(slot)(entry.selector)]
        names = sorted({name for slot in chosen for name in streams.signals(slot)})
        if whole and not chosen:
            yield _chooses_none(entry.selector)
        for pattern in entry.names if chosen else ():
            if not any(is_named(name, (pattern,)) for name in names):
                where = "" if whole else " in this partition"
                yield f"signals: {pattern!r} matches no signal{where}; {_hint(pattern, names)}"


def _never_ran(streams: Streams, slots: list[int]) -> str:
    """A condition that is always false, as by a slip in its text, hides every fault."""
    running, chosen = streams.policy.known.running, defaultdict(list)
    for slot in slots:
        if not streams.facts["input_only"][slot]:
            chosen[first(running, streams.matcher(slot), ())].append(slot)
    for own in (own for condition, own in chosen.items() if condition):
        gauges = streams.bank.gauges(np.array(own))
        slot, samples = own[gauges["samples"].argmax()], gauges["samples"].max()
        unknown = np.isnan(gauges["normal"]).all()
        if unknown and samples >= _LONG_STOP and streams.bank.is_idle(slot):
            return (
                f"alerts.running: it has seldom or never held, so {streams.at[slot].name} has had "
                f"{samples:,.0f} samples, and is not judged yet"
            )
    return ""


def _never_kept(streams: Streams, slots: list[int]) -> str:
    standards = [each for each in map(streams.bank.standard, slots) if each]
    if standards and all(each.stage == "waiting" for each in standards):
        return "alerts.healthy: no sample has a time in that period"
    return ""


def _chooses_none(selector: Selector) -> str:
    return f"the settings describe the streams {str(selector)!r}, and there are none"


def _hint(name: str, names: list[str]) -> str:
    names = [each for each in names if each and not is_switch(each)]
    lower = {each.lower(): each for each in names}
    if close := get_close_matches(name.lower(), lower, 1):
        return f"did you mean {lower[close[0]]!r}?"
    return f"there are {', '.join(names[:10]) or 'none'}{' and more' * (len(names) > 10)}"
