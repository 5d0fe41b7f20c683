"""Counters, joins and late labels, from Kafka records to what is published."""

import random
from math import isnan, sin

import pytest
from vffm_model import Bank
from vffm_worker.formats import histograms, limits
from vffm_worker.formats.samples import TARGET, Sample, Treatment
from vffm_worker.formats.wire import Decoder, InputSettings
from vffm_worker.pipeline import Capacity, Outcome
from vffm_worker.pipeline.late_labels import WAITING_BYTES

from tests.formats.wire import producers as p
from tests.formats.wire.records import SECONDS, record
from tests.pipeline.stored_partition import StoredPartition

PROMETHEUS = {"format": "prometheus"}
JOIN = PROMETHEUS | {"target": "kw", "features": "flow,litres_total", "max_age": 60}
WARM = 300
YEAR = 365 * 86_400


class Topic(StoredPartition):
    def __init__(self, capacity=None, **settings):
        super().__init__(capacity=capacity)
        self._decoder = Decoder(InputSettings(**settings), 1)
        self._offset = 0

    def send(self, values, key=b"p17"):
        records = [record(value, key, self._offset + i) for i, value in enumerate(values)]
        self._offset += len(records)
        decoded, outcome = self._decoder.decode(records, 0), Outcome()
        assert not decoded.rejects
        self.partition.process(decoded.samples, outcome)
        return self.commit(outcome)

    def column(self, name):
        return [prediction[name] for prediction in self.predictions]

    def waiting(self, stream="p17"):
        return list(self.streams.at[self.streams.slot_of[stream]].waiting)


@pytest.fixture
def seen(monkeypatch):
    """The features and the seconds since SECONDS that the models are given, a pair a sample."""
    pairs, step = [], Bank.step

    def watched(bank, slots, features, targets, times, issued, **more):
        for row, time in zip(features.tolist(), times.tolist(), strict=True):
            pairs.append(([None if isnan(x) else x for x in row], time - SECONDS))
        return step(bank, slots, features, targets, times, issued, **more)

    monkeypatch.setattr(Bank, "step", watched)
    return pairs


def sample(at, target=None, name=None, **features):
    return {"timestamp": SECONDS + at, "features": features, "target": target, "id": name}


def pumping(count, reset_at=None):
    """A pump whose power follows its flow, which is known only from a running total of litres."""
    rng, litres = random.Random(1), 1e6
    for step in range(count):
        flow = 100 + 10 * sin(step / 9) + rng.uniform(-5, 5)
        litres = 7.0 if step == reset_at else litres + 10 * flow
        yield 10 * step, litres, 0.4 * flow + rng.gauss(0, 0.1)


def late_labels(count, delay, drift=0.0):
    rng, level, labels = random.Random(2), 50.0, []
    for step in range(count):
        x, level = rng.uniform(-1, 1), level + rng.gauss(0, drift)
        yield sample(10 * step, name=f"job-{step}", x=x)
        labels.append({"id": f"job-{step}", "target": level + 4 * x + rng.gauss(0, 0.1)})
        if step >= delay:
            yield labels[step - delay] | {"timestamp": SECONDS + 10 * step + 5}


class TestCounters:
    @pytest.mark.parametrize(
        ("totals", "rates"),
        [
            ([(0, 100), (10, 150), (30, 150), (35, 160)], [None, 5, 0, 2]),
            ([(0, 100), (10, 3), (20, 13)], [None, None, 1]),
            ([(0, 100), (10, "NaN"), (20, 140)], [None, 2]),
            ([(0, 100), (10, 110), (10, 110), (20, 130)], [None, 1, None, 2]),
            ([(0, 100), (20, 120), (10, 110), (30, 130)], [None, 1, None, 1]),
            ([(0, 100), (40_000, 100), (10, 110), (20, 120)], [None, 0, None, 1]),
            ([(0, -1e308), (1, 1e308)], [None, None]),
        ],
        ids=["steady", "reset", "stale", "repeated", "out of order", "future time", "overflow"],
    )
    def test_a_total_becomes_a_rate_for_each_second(self, totals, rates):
        topic = Topic(**PROMETHEUS)
        topic.send(p.prometheus("litres_total", total, at) for at, total in totals)
        assert topic.column("target") == rates

    @pytest.mark.parametrize("wrong", [-25 * YEAR, -3600, 3600, 74 * YEAR])
    @pytest.mark.parametrize("at", [0, 1, 20])
    def test_a_wrong_time_gives_no_wrong_rate(self, wrong, at):
        topic = Topic(counters="target")
        times = [10 * step + wrong * (step == at) for step in range(30)]
        topic.send(sample(time, 50 * step) for step, time in enumerate(times))
        rates = topic.column("target")
        if at > 1 or abs(wrong) > YEAR:
            assert set(rates) == {None, 5}
        assert rates[at + 2 :] == [5] * (28 - at)

    @pytest.mark.parametrize("years", [(74, -25), (74, 80), (-25, 0, -25)])
    def test_several_wrong_times_give_no_wrong_rate(self, years):
        topic, wrong = Topic(counters="target"), dict(enumerate(years, 10))
        topic.send(sample(10 * n + YEAR * wrong.get(n, 0), 50 * n) for n in range(20))
        assert set(topic.column("target")) == {None, 5}

    def test_a_real_gap_keeps_its_rate(self):
        topic = Topic(counters="target")
        topic.send(sample(at, 5 * at) for at in (0, 10, 20, 9000, 9010))
        assert topic.column("target") == [None, 5, 5, 5, 5]

    def test_a_new_start_time_is_a_reset_even_if_the_total_rose(self):
        topic = Topic(format="otlp_proto")
        starts = [1, 1, 15, 15]
        points = (
            p.point(50 * i, 10 * i, startTimeUnixNano=str((SECONDS + start) * 10**9))
            for i, start in enumerate(starts)
        )
        topic.send([p.otlp("otlp_proto", p.resource(p.total("litres", *points)))])
        assert topic.column("target") == [None, 5, None, 5]
        assert len(set(topic.column("id"))) == 4

    def test_each_series_has_its_own_total(self):
        topic = Topic(**PROMETHEUS)
        topic.send(
            p.prometheus("n_total", n * at, at, unit=str(n)) for at in (0, 9) for n in (1, 7)
        )
        assert topic.column("target") == [None, None, 1, 7]

    def test_only_the_named_features_become_rates(self, seen):
        Topic(counters="litres").send(sample(at, 1, litres=3 * at, rpm=at) for at in (0, 10))
        assert seen == [([None, 0], 0), ([3, 10], 10)]

    def test_a_targets_reset_raises_no_alert_though_its_raw_total_would(self):
        values = [sample(at, litres) for at, litres, _ in pumping(WARM + 50, reset_at=WARM)]
        counted, raw = Topic(counters="target"), Topic()
        for topic in (counted, raw):
            topic.send(values)
        assert counted.predictions[WARM]["status"] == "ready"
        assert (counted.alerts, any(counted.column("outlier"))) == ([], False)
        assert raw.alerts

    def test_a_features_reset_raises_no_alert(self):
        topic = Topic(counters="litres")
        topic.send(sample(at, kw, litres=n) for at, n, kw in pumping(WARM + 50, reset_at=WARM))
        assert topic.alerts == []
        assert max(abs(each["prediction"] - each["target"]) for each in topic.predictions[-40:]) < 1


class TestJoins:
    def test_a_target_gets_the_latest_values_and_they_get_no_prediction(self, seen):
        topic = Topic(**JOIN)
        points = [("flow", 1, 0), ("litres_total", 0, 0), ("flow", 2, 10), ("litres_total", 50, 10)]
        topic.send([*(p.prometheus(*each) for each in points), p.prometheus("kw", 9, 15)])
        assert (seen, topic.column("target")) == ([([2, 5], 15)], [9])

    @pytest.mark.parametrize(
        ("flows", "used"),
        [
            ([(40, 1)], 1),
            ([(39, 1)], None),
            ([(105, 1)], 1),
            ([(161, 1)], None),
            ([(80, 1), (90, "NaN")], None),
            ([(90, 1), (80, 2)], 1),
            ([(40_000, 1), (90, 2)], 2),
            ([(90, 1), (40_000, 2)], 1),
            ([(90, 1), (-9000, 2)], 1),
        ],
        ids=[
            "oldest",
            "too old",
            "ahead",
            "far ahead",
            "stale",
            "straggler",
            "ahead first",
            "far ahead last",
            "far behind last",
        ],
    )
    def test_a_value_is_used_only_near_its_time(self, seen, flows, used):
        values = [p.prometheus("flow", flow, at) for at, flow in flows]
        Topic(**JOIN).send([*values, p.prometheus("kw", 9, 100)])
        assert seen == [([used], 100)]

    def test_a_repeated_total_keeps_its_rate(self, seen):
        totals = [p.prometheus("litres_total", 3 * at, at) for at in (0, 10, 10)]
        Topic(**JOIN).send([*totals, p.prometheus("kw", 9, 10)])
        assert seen == [([3], 10)]

    def test_only_series_with_the_same_labels_are_joined(self, seen):
        values = [p.prometheus("flow", n, unit=str(n), job="meters") for n in (1, 2)]
        values += [p.prometheus("kw", 9, unit=str(n), job="drives") for n in (2, 1)]
        Topic(**JOIN, stream="unit").send(values)
        assert seen == [([2], 0), ([1], 0)]

    def test_a_join_predicts_far_better_than_the_series_alone(self):
        errors = []
        for settings in (JOIN, PROMETHEUS | {"target": "kw"}):
            topic = Topic(**settings)
            topic.send(joined_pump(WARM + 100))
            errors.append(sum(abs(e["prediction"] - e["target"]) for e in topic.predictions[WARM:]))
        assert 5 * errors[0] < errors[1]

    def test_joined_series_are_bounded_like_any_features(self):
        topic = Topic(**JOIN, stream="unit")
        topic.send(p.prometheus("flow", 1, unit="a", pod=str(i)) for i in range(200))
        [stream] = topic.streams.at.values()
        assert (len(stream.features), topic.rejects) == (limits.FEATURES, [])


def joined_pump(count):
    for at, litres, kw in pumping(count, reset_at=250):
        yield from (p.prometheus("litres_total", litres, at), p.prometheus("kw", kw, at))


class TestTallies:
    def targets(self, points):
        stored = StoredPartition()
        for offset, (at, value, treatment) in enumerate(points):
            stored.process([Sample("s", 0, offset, at * 10**6, value, treatment=treatment)])
            stored.restart()
        return [each["target"] for each in stored.predictions]

    def test_an_increment_is_added_to_the_level(self):
        put, add = Treatment(accumulate="set"), Treatment(accumulate="add")
        assert self.targets([(0, 3, add), (1, 500, put), (2, -4, add)]) == [3, 500, 496]

    def test_events_become_a_rate_over_at_least_ten_seconds(self):
        count = Treatment(accumulate="count")
        assert self.targets((at, 1, count) for at in range(0, 22, 2)) == [0.5, 0.5]

    def test_a_histogram_gives_the_mean_of_each_interval(self):
        def totals(at, count, total):
            histogram = histograms.encode(histograms.Sum(count, total))
            return at, count, Treatment(counters=(TARGET,), histogram=histogram)

        points = [totals(0, 10, 50), totals(9, 14, 62), totals(18, 1, 7), totals(27, 2, 9)]
        assert self.targets(points) == [None, 3, None, 2]


class TestLateLabels:
    def test_a_batch_of_pairs_is_one_run(self):
        assert len(Topic().send(late_labels(200, 0)).predicted) == 1

    @pytest.mark.parametrize("delay", [0, 20])
    def test_a_label_is_scored_against_what_was_published_and_then_learned(self, delay):
        topic = Topic()
        topic.send(late_labels(WARM + 100, delay))
        asked = {each["sample_id"]: each for each in topic.predictions if each["target"] is None}
        for label in [each for each in topic.predictions if each["target"] is not None][-50:]:
            question = asked[label["sample_id"]]
            assert (question["score"], question["outlier"]) == (None, False)
            assert all(label[name] == question[name] for name in ("prediction", "lower", "upper"))
            assert abs(label["target"] - label["prediction"]) < 1
            assert label["score"] < 1
        assert len(topic.waiting()) == delay

    def test_a_wrong_label_alerts_when_it_comes(self):
        topic = Topic()
        topic.send(late_labels(WARM, 5))
        topic.send([sample(10 * WARM, 500, f"job-{WARM - 1}")])
        [alert] = topic.alerts
        assert (alert["kind"], alert["offset"]) == ("outlier", topic.predictions[-1]["offset"])

    def test_a_drifting_target_with_late_labels_is_not_full_of_outliers(self):
        topic = Topic()
        topic.send(late_labels(1500, 30, drift=0.3))
        labels = [each for each in topic.predictions if each["target"] is not None][500:]
        assert sum(each["outlier"] for each in labels) < 0.02 * len(labels)

    def test_a_label_is_learned_with_the_features_and_time_of_its_question(self, seen):
        topic = Topic(counters="n")
        values = [sample(0, 1, n=0), sample(10, name="a", n=20), sample(15, 1, "a", n=99, new=5)]
        topic.send([*values, sample(20, 1, n=50)])
        assert seen[1:] == [([2, None], 10), ([2, None], 10), ([3, None], 20)]
        assert topic.predictions[2]["timestamp"] == "2026-03-02T09:00:15Z"

    def test_a_repeated_question_replaces_the_first(self, seen):
        Topic().send([sample(0, name="a", x=1), sample(1, name="a", x=2), sample(2, 5, "a")])
        assert seen[-1] == ([2], 1)

    def test_a_label_that_nothing_waits_for_is_a_dead_letter_and_is_not_learned(self, seen):
        topic = Topic()
        topic.send([sample(0, name="a", x=1), sample(1, 5, "a"), sample(2, 5, "a")])
        topic.send([sample(3, name="b", x=1)], key=b"other")
        topic.send([sample(4, 5, "b")])
        assert [(each.offset, each.reason) for each in topic.rejects] == [
            (2, "unknown_id"),
            (4, "unknown_id"),
        ]
        assert len(seen) == 3

    def test_a_whole_sample_with_an_id_is_an_ordinary_one(self):
        named, plain = Topic(), Topic()
        for topic, name in ((named, "same"), (plain, None)):
            topic.send(sample(at, kw, name, litres=n % 7) for at, n, kw in pumping(WARM))
        assert named.column("prediction") == plain.column("prediction")
        assert named.waiting() == []

    @pytest.mark.parametrize("width", [0, limits.FEATURES])
    def test_the_oldest_give_way_and_the_widest_streams_snapshot_still_fits(self, width):
        names = [f"{i:0{limits.FEATURE_NAME_BYTES}}" for i in range(width)]
        topic, count = Topic(counters="0*"), WAITING_BYTES[max(width, 64)] // (100 + 8 * width)
        topic.send(sample(at, at, **dict.fromkeys(names, at)) for at in range(20))
        outcome = topic.send(sample(20 + i, name=str(i)) for i in range(count))
        assert 0 < outcome.unanswered < count
        assert topic.waiting() == [str(i) for i in range(outcome.unanswered, count)]
        topic.recovered.journal.demand_snapshot("p17")
        topic.commit(Outcome())  # which checks each record's size
        assert len(topic.log[b"stream/p17"]) > min(WAITING_BYTES.values()) / 2

    def test_labels_that_never_come_do_not_fill_the_worker(self):
        topic = Topic(Capacity(bytes=2_000_000))
        for start in range(0, 1000, 250):
            for stream in range(8):
                values = (sample(i, name=str(i), x=i) for i in range(start, start + 250))
                topic.send(values, key=b"%d" % stream)
        topic.send([sample(0, name="first", x=1), sample(1, 5, "first")], key=b"new")
        assert (topic.rejects, len(topic.streams)) == ([], 9)
        assert topic.streams.nbytes < 1_200_000
        waiting = [topic.waiting(str(stream)) for stream in range(8)]
        assert all(each[-1] == "999" for each in waiting)
        topic.restart()
        assert [topic.waiting(str(stream)) for stream in range(8)] == waiting


@pytest.mark.parametrize(
    ("settings", "values"),
    [
        (
            {"counters": "target,litres"},
            [sample(at, at + kw / 9, litres=n) for at, n, kw in pumping(WARM, reset_at=250)],
        ),
        (JOIN, [*joined_pump(WARM), p.prometheus("flow", 1, 3000), p.prometheus("kw", 1, 3000)]),
        ({}, [*late_labels(WARM, 7), sample(3000, 1, "unknown"), sample(3000, 900, "job-299")]),
    ],
    ids=["counters", "joins", "late labels"],
)
def test_results_depend_neither_on_batches_nor_on_restarts(settings, values):
    whole, pieces, rng = Topic(**settings), Topic(**settings), random.Random(3)
    whole.send(values)
    start = 0
    while start < len(values):
        size = rng.choice([1, 2, 7, 40])
        pieces.send(values[start : start + size])
        start += size
        if rng.random() < 0.4:
            pieces.restart()
    assert whole.predictions[-1]["status"] == "ready"
    assert pieces.predictions == whole.predictions
    assert (pieces.alerts, pieces.rejects) == (whole.alerts, whole.rejects)
    assert pieces.streams.waiting_bytes == whole.streams.waiting_bytes
