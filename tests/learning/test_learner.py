"""What both classifiers promise, as river estimators and as stored models."""

import json
import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import checks, datasets, evaluate, metrics, preprocessing

from stream_fmm import (
    FormatError,
    FPRFMMClassifier,
    ImbalanceDetector,
    InputError,
    Interval,
    LimitError,
    RFMClassifier,
)
from stream_fmm.inputs import MAX_CLASSES, MAX_FEATURES
from tests.streams import blobs

FORMAT_1 = Path(__file__).parent / "format-1"
"""Learners that release 0.1 saved after 120 made-up rows, and their answers to 100 more."""
LEARNERS = {
    "default": FPRFMMClassifier(),
    "paper": FPRFMMClassifier.paper(bounds=dict.fromkeys(range(4), (-10, 10)), gamma={0: 2.0}),
    "rfm": RFMClassifier(),
    "rfm on input": RFMClassifier(axes="input", stationary=True),
    "rfm paper": RFMClassifier.paper(memory=200),
    "detector": ImbalanceDetector(),
}


@pytest.fixture(params=LEARNERS)
def model(request):
    return LEARNERS[request.param].clone()


@pytest.mark.parametrize("learner", [FPRFMMClassifier(), FPRFMMClassifier.paper(), RFMClassifier()], ids=str)
def test_passes_every_river_check(learner):
    assert not learner._unit_test_skips()
    checks.check_estimator(learner)


@pytest.mark.parametrize("learner", [FPRFMMClassifier, RFMClassifier])
def test_works_in_a_pipeline_under_progressive_validation(learner):
    pipeline = preprocessing.StandardScaler() | learner()
    assert evaluate.progressive_val_score(datasets.Phishing(), pipeline, metrics.Accuracy()).get() > 0.86


def test_has_no_answer_before_learning(model):
    assert (model.predict_one({0: 1}), model.predict_proba_one({0: 1})) == (None, {})
    assert model.predict_many([{0: 1}, {}]) == [None, None]


def test_rows_may_come_in_any_container_and_any_split(model):
    values, labels = blobs(150)
    rows = [dict(enumerate(row)) for row in values.tolist()]
    values[:60, 3] = np.nan
    for row in rows[:60]:
        del row[3]
    by_array, by_frame = model.clone(), model.clone()
    for row, label in zip(rows, labels, strict=True):
        model.learn_one(row, label)
    by_array.learn_many(values, labels)
    by_frame.learn_many(pd.DataFrame(values[:99]), pd.Series(labels[:99]))
    by_frame.learn_many(rows[99:], labels[99:])
    assert model.to_bytes() == by_array.to_bytes() == by_frame.to_bytes()
    assert model.predict_many(pd.DataFrame(values)).tolist() == [model.predict_one(row) for row in rows]


def test_a_polars_frame_gets_a_polars_answer():
    frame, model = pl.DataFrame({"a": [0.0, 0.1, 5.0, 5.1], "b": [1, None, 2, 2]}), FPRFMMClassifier()
    model.learn_many(frame, pl.Series(["low", "low", "high", "high"]))
    assert model.predict_many(frame).to_list() == ["low", "low", "high", "high"]
    assert model.predict_proba_many(frame).columns == ["low", "high"]


def test_a_loaded_model_goes_on_exactly_as_the_original(model, tmp_path):
    values, labels = blobs(1500, apart=1)
    model.learn_many(values[:700], labels[:700])
    model.save(tmp_path / "model")
    copies = [type(model).load(tmp_path / "model"), pickle.loads(pickle.dumps(model))]
    for each in (model, *copies):
        each.learn_many(values[700:], labels[700:])
    assert {copy.to_bytes() for copy in copies} == {model.to_bytes()}


def test_a_file_of_another_kind_is_refused():
    with pytest.raises(FormatError, match=r"RFMClassifier\.load"):
        FPRFMMClassifier.from_bytes(RFMClassifier().to_bytes())


def test_predicting_changes_nothing(model):
    model.learn_many(*blobs(100))
    before = model.to_bytes()
    model.predict_many([{0: 1.0, "new": 2.0}, {1: Interval(0, 1)}, {}])
    assert model.to_bytes() == before


@pytest.mark.parametrize(
    ("row", "label", "error", "message"),
    [
        ({0: "high"}, 1, InputError, "feature 0 is a str"),
        ({0: (2, 1)}, 1, InputError, "swap its ends"),
        ([1, 2], 1, InputError, "must map feature names"),
        ({0: 1.0}, 0.5, InputError, "the label 0.5"),
        (dict.fromkeys(range(4, MAX_FEATURES + 1), 1.0), 1, LimitError, "features"),
    ],
)
def test_one_bad_row_refuses_the_whole_call(model, row, label, error, message):
    model.learn_many(*blobs(30))
    before = model.to_bytes()
    with pytest.raises(error, match=message):
        model.learn_many([{0: 1.0}, row], ["new", label])
    assert model.to_bytes() == before


@pytest.mark.parametrize("ids", [[1], [1, "two"], [1, 2**63]])
def test_bad_ids_refuse_the_whole_call(model, ids):
    with pytest.raises(InputError, match="id"):
        model.learn_many([{0: 1.0}, {0: 2.0}], "AB", ids)
    assert model.learned == 0


def test_classes_are_limited(model):
    with pytest.raises(LimitError, match="classes"):
        model.learn_many(np.zeros((MAX_CLASSES + 1, 1)), range(MAX_CLASSES + 1))


def test_labels_keep_their_type(model):
    for value, label in ((-5, False), (0, 7), (5, "7")) * 3:
        model.learn_one({0: value}, label)
    assert [repr(model.predict_one({0: value})) for value in (-5, 0, 5)] == ["False", "7", "'7'"]


def test_odd_values_never_spoil_the_probabilities(model):
    odd = [
        math.nan,
        math.inf,
        -math.inf,
        1e300,
        -1e99,
        1e-320,
        10**400,
        None,
        0,
        True,
        Interval(-1e308, 1e308),
    ]
    random = np.random.default_rng(0)
    for step in range(300):
        row = {name: odd[random.integers(len(odd))] for name in range(random.integers(4))}
        model.learn_one(row, None if step % 7 == 6 else step % 3)
        assert sum(model.predict_proba_one(row).values()) == pytest.approx(1)
        if isinstance(model, FPRFMMClassifier) and step % 10 == 0:
            assert model.explain_one(row)["label"] == model.predict_one(row)


def test_forgetting_a_wrong_label_restores_the_answers(model):
    values, labels = blobs(200)
    model.learn_many(values, labels, ids=range(1, 201))
    like_zero = blobs(3000, seed=1)[0][blobs(3000, seed=1)[1] == 0]
    for wrong in (1, "new"):
        ids = range(1000, 1000 + len(like_zero))
        model.learn_many(like_zero, [wrong] * len(ids), ids=ids)
        model.forget(ids, [wrong] * len(ids))
        assert (sorted(model.classes), model.learned) == ([0, 1, 2], 200)
        assert np.mean(model.predict_many(values) == labels) > 0.95


def test_forgetting_everything_leaves_an_empty_model_that_can_learn(model):
    values, labels = blobs(40)
    model.learn_many(values, labels, ids=range(1, 41))
    model.forget([*range(1, 41), 99], [*labels, "never learned"])
    assert (model.classes, model.learned, model.predict_one({0: 1})) == ([], 0, None)
    model = type(model).from_bytes(model.to_bytes())
    model.learn_many(values, labels)
    assert np.mean(model.predict_many(values) == labels) > 0.9


def test_size_stays_bounded(model):
    for seed in range(8):
        model.learn_many(*blobs(2000, seed=seed, apart=1))
        assert len(model.remembered()[0]) <= 3 * model.memory + 1100
        assert len(model.to_bytes()) < 400_000


def test_an_array_is_refused_where_features_have_names_and_the_other_way_round(model):
    values, labels = blobs(30)
    frame, other = pd.DataFrame(values, columns=list("dcba")), model.clone()
    model.learn_many(frame, labels)
    other.learn_many(values, labels)
    for call in (model.predict_many, model.predict_proba_many, lambda rows: model.learn_many(rows, labels)):
        with pytest.raises(InputError, match="names that it learned"):
            call(frame.values)
    with pytest.raises(InputError, match="names that it learned"):
        other.predict_many(frame)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([1, np.nan, 2, 2]),
        pd.Series([1, None, 2, 2], dtype="Int64"),
        pd.Series(["1", None, "2", "2"], dtype="category"),
        pl.Series([1, None, 2, 2]),
    ],
    ids=["numpy", "nullable", "category", "polars"],
)
def test_a_missing_label_means_unlabelled(labels):
    model, frame = (
        FPRFMMClassifier(),
        pd.DataFrame({"a": pd.array([0, 1, 5, 5], "Int64"), "b": pd.array([1, None, 2, 2], "Float64")}),
    )
    model.learn_many(frame, labels)
    assert (list(map(int, model.classes)), model.learned) == ([1, 2], 3)
    assert list(map(int, model.predict_many(frame))) == [1, 1, 2, 2]


@pytest.mark.parametrize("name", ["default", "paper", "rfm", "rfm_input", "detector"])
def test_a_learner_of_format_1_answers_as_it_did_and_learns_on(name):
    kind = {"default": FPRFMMClassifier, "paper": FPRFMMClassifier, "detector": ImbalanceDetector}
    model = kind.get(name, RFMClassifier).load(FORMAT_1 / f"{name}.sfmm")
    then = json.loads((FORMAT_1 / "answers.json").read_text())
    assert (model.learned, model.predict_many(then["rows"])) == (120, then["answers"][name])
    model = type(model).from_bytes(model.to_bytes())
    model.learn_many(then["rows"], then["answers"][name])
    assert model.learned == 220
