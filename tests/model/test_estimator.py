"""The library class gives the bank's results, however it is called, saved or copied."""

import copy
import pickle
import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from vffm_model import VFFMOSELM, Bank, Parameters, SnapshotError, Step, envelope

ROWS = 400
START = datetime(2026, 3, 2, tzinfo=UTC)
NAMES = ("flow", "heat", "rpm")

_rng = np.random.default_rng(0)
X = _rng.uniform(-1, 1, (ROWS, 3))
Y = 20 + 3 * np.tanh(X[:, 0]) + X[:, 1] - 2 * X[:, 2] + _rng.normal(0, 0.05, ROWS)
Y[[260, 330]] += 15
T = START.timestamp() + 3600 * np.arange(ROWS)
DICTS = [dict(zip(NAMES, row, strict=True)) for row in X.tolist()]

each_profile = pytest.mark.parametrize("profile", ["adaptive", "paper"])


def table(steps):
    return np.column_stack([getattr(steps, field) for field in Step._fields])


def one_by_one(model, rows=slice(None), dicts=DICTS):
    samples = zip(dicts[rows], Y[rows], T[rows], strict=True)
    return np.array([model.step(*sample) for sample in samples])


def by_the_bank(profile, features=X):
    bank = Bank(Parameters.of(profile))
    return table(bank.step([bank.add(3)] * ROWS, features, Y, T))


@each_profile
def test_dicts_columns_and_a_matrix_all_give_the_banks_results(profile):
    expected = by_the_bank(profile)
    columns = dict(zip(NAMES, X.T, strict=True))
    assert_array_equal(one_by_one(VFFMOSELM(profile)), expected)
    assert_array_equal(table(VFFMOSELM(profile).run(columns, Y, T)), expected)
    assert_array_equal(table(VFFMOSELM(profile).run(X, Y, T)), expected)


@each_profile
def test_it_learns_and_flags_the_spikes(profile):
    steps = VFFMOSELM(profile).run(X, Y)
    assert np.median(np.abs(steps.prediction - Y)[300:]) < 0.1 * Y[:200].std()
    assert steps.outlier[[260, 330]].all()


def test_the_order_of_a_dict_does_not_matter():
    backwards = [dict(reversed(x.items())) for x in DICTS]
    assert_array_equal(one_by_one(VFFMOSELM(), dicts=backwards), by_the_bank("adaptive"))


@each_profile
def test_predict_one_foretells_the_step_and_changes_nothing(profile):
    model, predictions = VFFMOSELM(profile), []
    for x, y, t in zip(DICTS, Y, T, strict=True):
        before = model.to_bytes()
        model.predict_one(x | {"passing": 1.0}, t + 60)
        predictions.append(model.predict_one(x, t))
        assert model.to_bytes() == before
        model.learn_one(x, y, t)
    ready, expected = by_the_bank(profile).T[:2]
    assert_array_equal(predictions, np.where(ready, expected, [0, *Y[:-1]]))


def test_it_is_ready_after_its_initial_samples():
    model = VFFMOSELM(initial_samples=30)
    model.run(X[:29], Y[:29])
    model.run(X[29:35], [None] * 6)
    assert not model.ready
    assert not model.run(X[35:36], Y[35:36]).ready[0]
    assert model.ready
    assert model.run(X[36:37], [None]).ready[0]


def test_an_empty_batch_is_fine():
    assert table(VFFMOSELM().run(X[:0], [], [])).shape == (0, len(Step._fields))


@each_profile
@pytest.mark.parametrize("cut", [0, 3, 30, 261])
def test_a_loaded_model_continues_bit_for_bit(profile, cut):
    model = VFFMOSELM(profile, seed=7, nodes=20)
    one_by_one(model, slice(cut))
    loaded = VFFMOSELM.from_bytes(model.to_bytes())
    assert loaded.parameters == model.parameters
    assert loaded.predict_one(DICTS[cut]) == model.predict_one(DICTS[cut])
    rest = slice(cut, None)
    assert one_by_one(loaded, rest).tobytes() == one_by_one(model, rest).tobytes()
    assert loaded.to_bytes() == model.to_bytes()


def test_whatever_spelling_of_a_parameter_is_taken_can_be_loaded():
    model = VFFMOSELM(ridge=np.float64(0.5), forgetting_max=1, seasons=np.False_, history=1)
    assert VFFMOSELM.from_bytes(model.to_bytes()).parameters == model.parameters


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))]
)
def test_a_copy_shares_nothing_with_its_original(duplicate):
    model = VFFMOSELM()
    one_by_one(model, slice(100))
    twin, rest = duplicate(model), slice(100, None)
    assert_array_equal(one_by_one(twin, rest), one_by_one(model, rest))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:5], "cut short"),
        (lambda data: data[:-100], "checksum"),
        (lambda data: data.replace(b"flow", b"flaw"), "checksum"),
        (lambda data: pickle.dumps(DICTS), "not vffm state"),
        (lambda data: envelope.seal(b"something else", 2), "not a saved VFFMOSELM"),
        (
            lambda data: envelope.seal(
                bytes(envelope.unseal(data, 3)[1]).replace(b"flow", b"heat"), 3
            ),
            "names do not fit",
        ),
    ],
)
def test_damaged_bytes_are_refused(damage, message):
    model = VFFMOSELM()
    one_by_one(model, slice(20))
    with pytest.raises(SnapshotError, match=message):
        VFFMOSELM.from_bytes(damage(model.to_bytes()))


def test_a_feature_that_appears_later_is_put_to_use():
    without = [{"flow": x["flow"], "rpm": x["rpm"]} for x in DICTS]
    model = VFFMOSELM()
    errors = np.abs(one_by_one(model, dicts=without[:100] + DICTS[100:])[:, 1] - Y)
    errors_without = np.abs(one_by_one(VFFMOSELM(), dicts=without)[:, 1] - Y)
    assert model.feature_names == ("flow", "rpm", "heat")
    assert np.median(errors[100:120]) < 1.5 * np.median(errors_without[100:120])
    assert np.median(errors[340:]) < 0.5 * np.median(errors_without[340:])


@each_profile
def test_absent_none_nan_and_masked_all_mean_missing(profile):
    gaps = np.random.default_rng(1).random(X.shape) < 0.1
    gaps[0] = False
    holed = np.where(gaps, np.nan, X)
    expected = by_the_bank(profile, holed)
    with_nan = [dict(zip(NAMES, row, strict=True)) for row in holed.tolist()]
    absent = [{name: value for name, value in x.items() if not np.isnan(value)} for x in with_nan]
    with_none = [dict.fromkeys(NAMES) | x for x in absent]
    for dicts in (with_nan, absent, with_none):
        assert_array_equal(one_by_one(VFFMOSELM(profile), dicts=dicts), expected)
    assert_array_equal(table(VFFMOSELM(profile).run(np.ma.array(X, mask=gaps), Y, T)), expected)


def test_timestamps_teach_a_daily_pattern_without_features():
    targets = np.resize(np.random.default_rng(2).uniform(10, 20, 24), ROWS) + 0.1 * X[:, 0]
    timed, untimed = (
        np.abs(VFFMOSELM().run(None, targets, times).prediction - targets)[-100:].mean()
        for times in (T, None)
    )
    assert timed < 0.5 * untimed


_MOMENTS = [START + timedelta(hours=hour) for hour in range(ROWS)]


@pytest.mark.parametrize(
    "times",
    [
        [moment.astimezone(timezone(timedelta(hours=-7))) for moment in _MOMENTS],
        [moment.replace(tzinfo=None) for moment in _MOMENTS],
        T.astype("datetime64[s]").astype("datetime64[ns]"),
        T.astype(int),
    ],
    ids=["zoned", "naive", "datetime64", "integers"],
)
def test_every_kind_of_timestamp_means_the_same(times):
    expected, batch, single = VFFMOSELM(), VFFMOSELM(), VFFMOSELM()
    expected.run(X, Y, T)
    batch.run(X, Y, times)
    for row, y, t in zip(X, Y, times, strict=True):
        single.learn_one(dict(enumerate(row)), y, t)
    assert batch.to_bytes() == single.to_bytes() == expected.to_bytes()


def test_it_shows_how_to_build_it_again():
    assert repr(VFFMOSELM("paper", nodes=100, seed=3)) == "VFFMOSELM('paper', seed=3)"


def test_using_it_imports_nothing_of_kafka_or_river():
    script = "import sys, vffm_model; vffm_model.VFFMOSELM().learn_one({}, 1); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    packages = {module.partition(".")[0] for module in modules}
    assert "vffm_model" in packages
    assert not packages & {"confluent_kafka", "vffm_worker", "prometheus_client", "river"}
