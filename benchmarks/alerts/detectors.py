"""vffm and two plain peers, each as a function from a stream to its alarms."""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter
from vffm_model import Bank, Parameters

PEER_CALM = 10  # samples for which a peer's alarm stays open after its last finding


class Alarms(NamedTuple):
    opened: np.ndarray
    """The rows at which an episode opened."""
    paged: np.ndarray
    """The rows at which one became critical."""
    is_open: np.ndarray


def vffm(targets, times=None, features=None, healthy=None):
    """At the defaults. It is not told which rows are `healthy`."""
    rows = len(targets)
    features = np.empty((rows, 0)) if features is None else features
    times = np.full(rows, np.nan) if times is None else times
    bank = Bank(Parameters())
    steps = bank.step(np.full(rows, bank.add(features.shape[1])), features, targets, times)
    opened, paged, running, change = [], [], {}, np.zeros(rows + 1, int)
    for event in steps.events:
        before = running.pop(event.was or event.kind, None)
        if event.state == "resolved":
            change[event.row] -= 1
            continue
        running[event.kind] = event.severity
        if before is None:
            opened.append(event.row)
            change[event.row] += 1
        if event.severity == "critical" and before != "critical":
            paged.append(event.row)
    return Alarms(np.array(opened, int), np.array(paged, int), np.cumsum(change)[:-1] > 0)


def ewma(targets, times=None, features=None, healthy=None):
    """The error of a running mean at rate 0.3, over its own root mean square with a half-life of
    1,000 samples. It warns at 8 and pages at 10."""
    errors = np.append(0, targets[1:] - _smoothed(targets, 0.3)[:-1])
    usual = np.sqrt(_smoothed(errors**2, np.log(2) / 1000))
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = np.append(0, np.abs(errors[1:]) / usual[:-1])
    scores[:20] = 0
    return _alarms(scores > 8, scores > 10)


def frozen_ridge(targets, times=None, features=None, healthy=None):
    """A ridge regression on the features, fitted to the first `healthy` rows and then frozen. It
    alarms while its residuals' running mean at rate 0.1 is 6 of its healthy spreads out."""
    healthy = healthy or min(int(0.15 * len(targets)), 1500)
    residuals = targets - targets[:healthy].mean()
    if features is not None:
        x = (features - features[:healthy].mean(0)) / (features[:healthy].std(0) + 1e-12)
        past = x[:healthy]
        gram = past.T @ past + np.eye(x.shape[1])
        residuals = residuals - x @ np.linalg.solve(gram, past.T @ residuals[:healthy])
    means = lfilter([0.1], [1, -0.9], residuals)
    out = np.abs(means) > 6 * means[:healthy].std()
    return _alarms(out, out)


DETECTORS = {"vffm": vffm, "EWMA": ewma, "frozen ridge": frozen_ridge}


def _smoothed(values, rate):
    def filtered(series):
        return lfilter([rate], [1, rate - 1], series)

    return filtered(values) / filtered(np.ones(len(values)))


def _alarms(warns, pages):
    def held(found):
        return np.convolve(found, np.ones(PEER_CALM))[: len(found)] > 0

    def starts(flags):
        return np.flatnonzero(np.diff(flags.astype(int), prepend=0) > 0)

    return Alarms(starts(held(warns)), starts(held(pages)), held(warns))
