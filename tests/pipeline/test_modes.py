"""Text that names an operating mode is a feature; ids and free text are not."""

import numpy as np
import pytest
from vffm_worker.formats.samples import Sample
from vffm_worker.pipeline.modes import MOST_USED, MOST_VALUES

from tests.pipeline.stored_partition import StoredPartition

LEVELS = {"A": 50, "B": 80, "C": 65}


def learned(texts, targets=None):
    """One stream, with a dict of texts for each row."""
    stored = StoredPartition()
    stored.process(
        [
            Sample(
                "s",
                0,
                i,
                i * 6 * 10**7,
                targets[i] if targets else 1.0,
                modes=(*sorted(row.items()),),
            )
            for i, row in enumerate(texts)
        ]
    )
    stored.restart()
    return stored


def test_a_recipe_is_predicted_as_it_changes():
    rng = np.random.default_rng(0)
    recipes = np.repeat([*"ABCACBABCBACABCA"], 60).tolist()
    targets = [LEVELS[recipe] + rng.normal(0, 0.3) for recipe in recipes]
    stored = learned([{"recipe": each, "job": f"j{i}"} for i, each in enumerate(recipes)], targets)
    assert stored.stream("s").features == ["recipe=A", "recipe=B", "recipe=C", "recipe=(other)"]
    at_changes = [abs(each["prediction"] - each["target"]) for each in stored.predictions[480::60]]
    assert np.median(at_changes) < 3


@pytest.mark.parametrize("repeats", [1, 3, 50], ids=["id", "free text", "batch number"])
def test_values_that_never_come_back_are_dismissed(repeats):
    stored = learned([{"note": f"n{i // repeats}"} for i in range(20 * repeats)])
    assert stored.stream("s").asset.modes["note"].state == "dismissed"
    assert len(stored.stream("s").features) <= (repeats > 1) * (MOST_VALUES + 1)


def test_a_mode_outlasts_rare_further_values():
    grades = [*range(8)] * 3 + [*range(8, 30)]
    stored = learned([{"grade": str(grade)} for grade in np.repeat(grades, 5)])
    assert stored.stream("s").asset.modes["grade"].state == "used"
    assert len(stored.stream("s").features) == MOST_VALUES + 1


def test_the_number_of_fields_is_bounded():
    texts = [{f"f{k}": "on" for k in range(15)} | {f"new{i}": "on"} for i in range(100)]
    stream = learned(texts).stream("s")
    assert (len(stream.features), len(stream.asset.modes)) == (2 * MOST_USED, 16)


def test_a_status_word_in_a_feature_is_only_a_missing_value():
    def predictions(modes):
        stored = StoredPartition()
        good = [Sample("s", 0, i, i, float(i % 5), {"x": float(i % 5)}) for i in range(80)]
        stored.process([*good, *(Sample("s", 0, i, i, 1.0, modes=modes) for i in range(80, 99))])
        return stored.predictions

    assert predictions((("x", "Bad"),)) == predictions(())


@pytest.mark.parametrize("batch", [1, 7, 60])
def test_modes_that_are_settled_give_the_same_in_any_batch(batch):
    rng, samples = np.random.default_rng(0), []
    for row in range(900):
        grade = min(row // 9 % 20, row // 60)  # they recur, grow, and at last are too many
        texts = ("grade", str(grade)), ("job", str(row)), ("shift", "ab"[row // 50 % 2])
        kept = tuple(pair for pair in texts if rng.random() < 0.9)
        target = grade + rng.normal()
        samples.append(Sample(f"s{row % 3}", 0, row, row, target, {"x": rng.normal()}, modes=kept))
    whole, parts = StoredPartition(), StoredPartition()
    whole.process(samples)
    for start in range(0, len(samples), batch):
        parts.process(samples[start : start + batch])
    assert parts.predictions == whole.predictions and parts.state() == whole.state()
