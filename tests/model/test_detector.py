"""The detector alone, on comparisons that are made up for it."""

import numpy as np
from vffm_model import AlertRule
from vffm_model.batch import Batch
from vffm_model.detector import RULE, Detector, pack_rule
from vffm_model.learner.reading import CAUSE, READING, SEEN, Readings
from vffm_model.reference.comparison import COMPARISON
from vffm_model.state.store import Store

ROWS = 100


def story(*spells):
    """Each spell is a slice of rows and the fields that their comparisons have."""
    readings, comparisons = np.zeros(ROWS, READING), np.zeros(ROWS, COMPARISON)
    readings["scored"], readings["time"] = True, 60 * np.arange(ROWS)
    comparisons["normal"], comparisons["seconds"], comparisons["heaviness"] = 100, 60, 1
    comparisons["timed"] = True
    comparisons["history"], comparisons["samples"] = 30 * 86_400, 40_000
    for rows, fields in spells:
        for name, value in fields.items():
            comparisons[name][rows] = value
    readings["target"] = 100 + comparisons["deviation"]
    detector = Detector()
    store = Store(detector.sections)
    slots, nothing = [store.add(0)] * ROWS, np.empty((ROWS, 0))
    batch = Batch.admitted(store, slots, nothing, readings["target"], readings["time"])
    read = Readings(readings, np.empty((ROWS, 0), SEEN), np.empty((ROWS, 0), CAUSE))
    events = detector.judge(
        store, batch, np.array([pack_rule(AlertRule())], RULE), read, comparisons
    )
    return [(e.row, e.kind, e.was, e.resolution or e.severity) for e in events]


AWAY = {"deviation": 4, "recent": 3, "far": 2, "away": True}


def test_a_surprise_is_an_outlier_that_ends_after_six_calm_samples():
    assert story((10, AWAY | {"surprise": 1.1})) == [
        (10, "outlier", None, "warning"),
        (16, "outlier", None, "recovered"),
    ]


def test_one_that_stays_becomes_a_change_and_ends_as_the_reference_adapts():
    stays = slice(10, 61), AWAY | {"stays": True}
    assert story(stays, (10, {"surprise": 1.1}), (60, {"adapted": True})) == [
        (10, "outlier", None, "warning"),
        (19, "change", "outlier", "warning"),
        (60, "change", None, "adapted"),
    ]


def test_a_gradual_finding_is_a_drift_that_pages_once_it_is_large():
    sustained = AWAY | {"sustained": np.linspace(0.5, 2.45, 40)}
    opened, paged, ended = story((slice(10, 50), sustained))
    assert opened == (21, "drift", None, "warning")
    assert paged[1:] == ("drift", None, "critical")
    assert 21 < paged[0] < 50 < ended[0] < 60
    assert ended[1:] == ("drift", None, "recovered")
