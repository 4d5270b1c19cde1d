"""What users need from the default learner."""

import numpy as np
import pytest

from stream_fmm import FPRFMMClassifier, Interval, TimeScaleAligner
from stream_fmm.fmm.boxes import CORE, LABEL, SUPPORT
from stream_fmm.inputs import Batch
from tests.streams import blobs, pump_windows, recall, teach


@pytest.fixture
def model():
    return teach(FPRFMMClassifier(), normal=200, leak=30, wear=30)


def novel_share(model, state):
    return np.mean([answer["novel"] for answer in model.answer_rows(pump_windows(state, 200, seed=9))])


def test_scores_match_the_obvious_formula():
    values, labels = blobs(300, apart=1)
    model = FPRFMMClassifier().fit_rows(Batch(tuple(range(4)), values), labels.tolist())
    network, count = model._network, model.box_count
    offsets = network._space.place(values)[:, :, None] - network.boxes.shape[CORE, :, :count]
    memberships, tally = (1 + (offsets**2).sum(axis=1) / 0.08) ** -2, network.boxes.tally[:, :count]
    means = [np.average(memberships, 1, tally[SUPPORT] * (tally[LABEL] == label)) for label in range(3)]
    expected = np.log(np.transpose(means) * model._priors())
    assert model.score_rows(Batch(tuple(range(4)), values)) == pytest.approx(expected, abs=1e-4)


def test_a_fault_taught_from_three_windows_outlasts_a_million_normal_ones():
    model = teach(FPRFMMClassifier(), normal=100, leak=3)
    assert min(recall(model, "leak"), recall(model, "normal")) >= 0.95
    normal = pump_windows("normal", 5000, seed=1)
    batch = Batch(tuple(normal[0]), np.array([list(row.values()) for row in normal]))
    for _ in range(200):
        model.learn_many(batch, ["normal"] * len(batch))
    assert min(recall(model, "leak"), recall(model, "normal")) >= 0.95
    assert novel_share(model, "leak") < 0.05


@pytest.mark.parametrize("seed", range(4))
def test_a_short_fault_on_a_slow_sensor_is_known_from_its_first_window_to_its_last(seed):
    """Context from earlier windows looks telling in the one episode that is taught, and must not be relied on."""
    random, model = np.random.default_rng(seed), FPRFMMClassifier()
    aligner = TimeScaleAligner({"level": 1, "other": 1, "fast": 0.1}, window=10)
    hits, now = [], 0.0
    for episode, (shift, count) in enumerate([(0, 40), (4, 6), *[(0, 10), (4, 10)] * 3]):
        sizes = {"level": 10 * count, "other": 10 * count, "fast": 100 * count}
        samples = {name: (now, random.normal(shift * (name == "level"), 1, n)) for name, n in sizes.items()}
        now += 10 * count
        batch = aligner.ingest(samples, complete_until=now).windows.batch
        if episode < 2:
            model.learn_many(batch, [shift] * count)
        else:
            hits += [answer == shift for answer in model.predict_many(batch)]
    assert np.mean(hits) == 1


def test_flat_readings_are_believed_when_there_is_nothing_else(model):
    def flat(samples):
        return {"flow": np.full(len(samples["flow"]), samples["flow"].mean())}

    assert recall(model, "leak", flat) == 1


def test_each_row_takes_effect_at_once(model):
    (row,) = pump_windows("surge", 1)
    before = model.predict_proba_one(row)["leak"]
    model.learn_one(row, "leak")
    assert before < 0.5 < model.predict_proba_one(row)["leak"]


@pytest.mark.parametrize("taught", [{"normal": 60}, {"normal": 200, "leak": 30, "wear": 30}])
def test_an_untaught_state_is_novel_and_not_confident(taught):
    model = teach(FPRFMMClassifier(), **taught)
    assert max(novel_share(model, state) for state in taught) < 0.02
    assert all(a["novel"] and a["confidence"] < 0.5 for a in model.answer_rows(pump_windows("surge", 50)))
    teach(model, surge=10)
    assert (novel_share(model, "surge"), recall(model, "surge")) == (0, 1)


def test_an_input_with_no_known_feature_is_novel(model):
    answers = model.answer_rows([{"flwo mean": 9.1}, {"flow mean": None}, {"flow mean": 9.1}])
    assert [(a["novel"], a["confidence"] > 0) for a in answers] == [
        (True, False),
        (True, False),
        (False, True),
    ]


def test_confidence_is_calibrated_where_classes_overlap():
    model = FPRFMMClassifier()
    model.learn_many(*blobs(4000, apart=0.7))
    values, labels = blobs(4000, apart=0.7, seed=1)
    answers = model.answer_rows(Batch(tuple(range(4)), values))
    confidence = np.array([answer["confidence"] for answer in answers])
    hit = np.array([answer["label"] for answer in answers]) == labels
    assert np.abs(np.bincount((confidence * 9.99).astype(int), confidence - hit)).sum() / len(hit) < 0.06


def test_classes_that_share_a_mean_are_told_apart():
    values = np.random.default_rng(0).uniform(-1, 1, (1500, 2))
    labels = values.prod(axis=1) > 0
    model = FPRFMMClassifier()
    model.learn_many(values[:1000], labels[:1000])
    assert np.mean(model.predict_many(values[1000:]) == labels[1000:]) > 0.92


def test_theta_decays_and_the_budget_holds():
    model, thetas = FPRFMMClassifier(max_boxes=30), []
    for seed in range(20):
        model.learn_many(*blobs(50, seed=seed))
        thetas.append(model.current_theta)
        assert model.box_count <= 30
    assert (np.diff([model.theta, *thetas, model.theta / 2]) < 0).all()


def test_a_feature_that_appears_mid_stream_is_used():
    random, model = np.random.default_rng(0), FPRFMMClassifier()
    for step, label in enumerate(random.integers(2, size=500)):
        model.learn_one(
            {"noise": random.normal()} | ({"late": label + random.normal(0, 0.1)} if step > 300 else {}),
            label,
        )
    assert model.predict_many([{"noise": 0, "late": 0}, {"noise": 0, "late": 1}]) == [0, 1]


def test_the_width_of_an_interval_counts():
    random, model = np.random.default_rng(0), FPRFMMClassifier()
    for half in (1, 3) * 20:
        model.learn_one({"x": Interval(-half + random.normal(0, 0.1), half + random.normal(0, 0.1))}, half)
    assert model.predict_many([{"x": (-1, 1)}, {"x": [-3, 3]}]) == [1, 3]


def test_unlabelled_rows_make_boxes_that_never_answer():
    model = FPRFMMClassifier()
    model.learn_many(pump_windows("surge", 30), [None] * 30)
    assert (model.predict_one({"flow mean": 9}), model.learned) == (None, 0)
    teach(model, normal=50, leak=20)
    assert {rule["label"] for rule in model.rules} == {"normal", "leak"}
    assert recall(model, "leak") == 1


@pytest.mark.parametrize(
    "fault",
    [
        lambda samples: {name: v for name, v in samples.items() if name != "pressure"},
        lambda samples: samples | {"pressure": np.full(len(samples["pressure"]), 2.5)},
        lambda samples: (
            samples | {"pressure": np.where(np.arange(len(samples["flow"])) % 400, samples["pressure"], 1e9)}
        ),
    ],
    ids=["dead", "stuck", "spiking"],
)
def test_a_broken_sensor_costs_little_when_predicting_and_when_learning(model, fault):
    assert min(recall(model, state, fault) for state in model.classes) >= 0.95
    teach(model, fault, normal=50, leak=10)
    assert min(recall(model, state, edit) for state in model.classes for edit in (None, fault)) >= 0.95


def test_a_sensor_that_is_flat_in_a_taught_state_is_its_sign(model):
    def flat(samples):
        return samples | {"pressure": np.full(len(samples["pressure"]), 4.0)}

    model.learn_many(pump_windows("normal", 20, seed=3, edit=flat), ["blocked tap"] * 20)
    assert set(model.predict_many(pump_windows("normal", 20, seed=4, edit=flat))) == {"blocked tap"}
    assert recall(model, "normal") == 1


def test_spikes_a_constant_and_wrong_labels_cost_little():
    values, labels = blobs(3000, apart=1.5)
    values = np.c_[values, np.full(len(values), 7.0)]
    clean, spoiled, random = FPRFMMClassifier(), FPRFMMClassifier(), np.random.default_rng(1)
    clean.learn_many(values[:2000, :4], labels[:2000])
    spiked = np.where(random.random((2000, 5)) < 0.005, 1e300, values[:2000])
    spoiled.learn_many(spiked, (labels[:2000] + (random.random(2000) < 0.05)) % 3)
    good, worse = (np.mean(each.predict_many(values[2000:]) == labels[2000:]) for each in (clean, spoiled))
    assert worse > good - 0.02


def test_changing_a_unit_changes_no_answer(model):
    def convert(samples):
        return samples | {"flow": samples["flow"] * 6e-5, "pressure": samples["pressure"] * 1e5 + 101_325}

    converted = teach(FPRFMMClassifier(), convert, normal=200, leak=30, wear=30)
    for state in ("normal", "leak", "surge"):
        plain, other = (
            model.answer_rows(pump_windows(state, 30, 5)),
            converted.answer_rows(pump_windows(state, 30, 5, convert)),
        )
        assert [(a["label"], a["novel"]) for a in plain] == [(a["label"], a["novel"]) for a in other]
        assert [a["confidence"] for a in plain] == pytest.approx([a["confidence"] for a in other], abs=1e-3)
