"""The network as published."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_fmm import FPRFMMClassifier, InputError, Interval
from stream_fmm.fmm.pruning import confidence_factors


def boxes(model):
    """Each rule's label and its range on each feature, in the order that the rules were made."""
    return [
        (rule["label"], {c["feature"]: (round(c["low"], 9), round(c["high"], 9)) for c in rule["conditions"]})
        for rule in sorted(model.rules, key=lambda rule: rule["id"])
    ]


def taught(rows, theta=0.4, **settings):
    model = FPRFMMClassifier.paper(theta, **{"decay": 1.0} | settings)
    for *values, label in rows:
        model.learn_one(dict(zip("xy", values, strict=False)), label)
    return model


def test_worked_example():
    model = taught(
        [((0.1, 0.2), 0.1, "A"), ((0.3, 0.4), 0.3, "A"), ((0.5, 0.6), 0.4, "B"), ((0.3, 0.35), 0.15, "B")]
    )
    assert boxes(model) == [
        ("A", {"x": (0.1, 0.35), "y": (0.1, 0.3)}),
        ("B", {"x": (0.35, 0.6), "y": (0.15, 0.4)}),
    ]
    why = model.explain_one({"x": Interval(0.4, 0.45), "y": Interval(0.5, 0.5)})
    assert (why["label"], why["runner_up"]["label"]) == ("B", "A")
    assert (why["membership"], why["runner_up_membership"]) == pytest.approx((0.9, 0.8))


@pytest.mark.parametrize(
    ("first", "second", "parted"),
    [
        ((0.1, 0.5), (0.3, 0.7), [(0.1, 0.4), (0.4, 0.7)]),
        ((0.3, 0.7), (0.1, 0.5), [(0.4, 0.7), (0.1, 0.4)]),
        ((0.1, 0.9), (0.2, 0.3), [(0.3, 0.9), (0.2, 0.3)]),
        ((0.7, 0.8), (0.1, 0.9), [(0.7, 0.8), (0.1, 0.7)]),
        ((0.2, 0.6), (0.2, 0.6), [(0.4, 0.6), (0.2, 0.4)]),
    ],
)
def test_each_kind_of_overlap_is_cut_even_beside_a_constant_column(first, second, parted):
    assert [box["x"] for _, box in boxes(taught([(first, 0.5, "A"), (second, 0.5, "B")]))] == parted


def test_an_input_wider_than_theta_still_joins_a_box():
    assert boxes(taught([((0.1, 0.7), "A"), ((0.15, 0.75), "A")], theta=0.1)) == [("A", {"x": (0.1, 0.75)})]


def test_the_next_best_box_expands_when_the_best_cannot():
    model = taught([(0.0, "A"), (0.3, "A"), (0.6, "A"), (0.4, "A")], theta=0.3)
    assert [box["x"] for _, box in boxes(model)] == [(0.0, 0.3), (0.4, 0.6)]


def test_an_unlabelled_box_never_predicts_and_takes_its_first_label():
    model = taught([(0.9, None), (0.1, 0), (0.2, None)])
    assert boxes(model) == [(None, {"x": (0.9, 0.9)}), (0, {"x": (0.1, 0.2)})]
    assert (model.predict_one({"x": 0.9}), model.learned) == (0, 1)
    model.learn_one({"x": 0.8}, "B")
    assert boxes(model)[0] == ("B", {"x": (0.8, 0.9)})


def test_each_feature_has_its_own_sensitivity_and_bounds():
    rows, query = [(0, 50, "A"), (0.5, 0, "B")], {"x": 0.1, "y": 10}
    assert taught(rows, bounds={"y": (0, 50)}).predict_one(query) == "B"
    assert taught(rows, bounds={"y": (0, 50)}, gamma={"y": 0.1}).predict_one(query) == "A"


def test_the_nearer_centre_wins_when_every_membership_is_zero():
    assert taught([(0.0, "A"), (1.0, "B")], gamma=100).predict_one({"x": 0.7}) == "B"


def test_theta_decays_to_its_floor():
    model = taught([(0.5, "A")], decay=0.5, theta_floor=0.1)
    assert model.current_theta == pytest.approx(0.25)
    model.learn_many([{"x": 0.5}] * 100, ["A"] * 100)
    assert model.current_theta == pytest.approx(0.1)


NOISY = [(0.1, "A")] * 9 + [(0.1, "B"), (0.5, "A"), (0.5, "A"), (0.7, "A"), (0.9, "B")]


def test_confidence_factors_follow_equations_30_to_32():
    """A's boxes classify 10, 2 and 1 rows, and get 9, 2 and 1 of them right."""
    factors = confidence_factors(np.array([0, 0, 0, 1]), np.array([10, 2, 1, 1]), np.array([9, 2, 1, 1]))
    assert factors == pytest.approx([1, (2 / 10 + 2 / 9) / 2, (1 / 10 + 1 / 9) / 2, 1])


@pytest.mark.parametrize(("threshold", "kept"), [(0.1, [0.1, 0.5, 0.7]), (0.11, [0.1, 0.5]), (0.22, [0.1])])
def test_pruning_after_training_drops_the_boxes_at_or_under_the_threshold(threshold, kept):
    model = taught(NOISY, theta=0.01, prune_below=threshold)
    model.prune()
    assert [(label, box["x"][0]) for label, box in boxes(model)] == [*(("A", x) for x in kept), ("B", 0.9)]


def test_on_a_stream_a_little_used_box_is_pruned_once_it_is_no_longer_young():
    model = taught([(0.9, "A"), (0.5, "B"), *[(0.1, "A")] * 90], theta=0.01)
    assert model.box_count == 3
    model.learn_many([{"x": 0.1}] * 100, "A" * 100)
    assert [(label, box["x"][0]) for label, box in boxes(model)] == [("B", 0.5), ("A", 0.1)]


def test_the_budget_is_hard_and_spares_a_rare_class():
    model = taught([(0.5, 0.5, "rare")], theta=0.01, max_boxes=20)
    for row in np.random.default_rng(0).random((500, 2)):
        model.learn_one({"x": row[0], "y": row[1]}, "common")
        assert model.box_count <= 20
    assert model.predict_one({"x": 0.5, "y": 0.5}) == "rare"


@pytest.mark.parametrize(
    "bad",
    [{"theta": -1}, {"theta_floor": 2}, {"decay": 0}, {"gamma": {"x": 0}}, {"max_boxes": 0}, {"axes": "x"}],
)
def test_bad_settings_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        FPRFMMClassifier.paper(**bad)


INTERVALS = st.tuples(st.integers(0, 16), st.integers(0, 4)).map(lambda p: (p[0] / 16, (p[0] + p[1]) / 16))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(INTERVALS, INTERVALS, st.sampled_from("ABC")), min_size=1, max_size=25),
    INTERVALS,
    INTERVALS,
)
def test_classes_stay_apart_and_membership_follows_the_equation(rows, x, y):
    model, query = taught(rows, gamma=1.5), {"x": x, "y": y}
    rules = boxes(model)
    for label, box in rules:
        for other in (other for other_label, other in rules if other_label != label):
            assert not all(box[f][0] < other[f][1] and other[f][0] < box[f][1] for f in "xy")
    gaps = [max(max(0, query[f][1] - box[f][1], box[f][0] - query[f][0]) for f in "xy") for _, box in rules]
    assert model.explain_one(query)["membership"] == pytest.approx(1 - min(1, 1.5 * min(gaps)), abs=1e-6)
