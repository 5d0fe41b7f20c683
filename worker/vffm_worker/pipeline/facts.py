"""What a whole batch needs to know of its streams at once: a record for each slot."""

import numpy as np

from vffm_worker.pipeline.precedents import lasting
from vffm_worker.pipeline.state import Alerting

FACTS = np.dtype(
    [
        ("cell", np.int64),  # of its target, among its asset's values: 0 if it is the only one
        ("backlog", np.int64),  # bytes that its model keeps for late labels
        ("sensitivity", float),
        ("group", np.int64),  # its asset's number, if it adds to a verdict; and its own there
        ("member", np.int64),
        ("peers", np.int64),  # likewise, of its group of peers
        ("peer", np.int64),
        ("odd", bool),  # it has a `peer` episode
        ("in_incident", bool),  # it has an episode that others may join
        ("spoken_for", bool),  # by that verdict, so it does not page by itself
        ("verdict", bool),  # it is no stream of the input, but holds an asset's verdict
        ("occupied", bool),
        ("input_only", bool),
        ("dismissals", bool),  # some of its precedents were dismissed
        ("wanted", bool),  # the settings still have its target
        ("named", bool),  # and name it in full
        ("own", bool),  # it has columns of its own
        ("open", bool),  # it has an episode
        ("silent", bool),
        ("retired", bool),
        ("unsettled", bool),  # its next sample may change its alerts, whatever the model says
    ],
    align=True,
)
NO_FACTS = np.zeros((), FACTS)


def flag(facts: np.void, alerting: Alerting, *, groundless: bool) -> None:
    """Set those that follow from a stream's alerts."""
    episodes, past = alerting.episodes, alerting.precedents
    facts["open"], facts["retired"] = bool(episodes), alerting.retired
    facts["odd"] = "peer" in episodes or lasting(past, "peer") is not None
    facts["in_incident"] = bool(episodes.keys() - {"peer"})
    facts["dismissals"] = any(each.dismissed for each in past)
    facts["silent"] = "silent" in episodes
    followed = any(each.excused for each in episodes.values()) or any(each.lasts for each in past)
    followed |= bool(episodes.keys() & {"silent", "asset", "invalid"})
    facts["unsettled"] = followed or alerting.retired or alerting.grace > 0 or groundless
