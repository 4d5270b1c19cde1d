import numpy as np
import pytest

from stream_fmm import InputError, RFMClassifier
from stream_fmm.rfm.layers import PEAK, Settings, attribute, build_layers
from tests.streams import blobs

PAPER = Settings(max_terms=5, tolerance=0.02, threshold=0.6, max_layers=5, balanced=True)
ROWS = np.array([(0, 0), (2, 0), (2, 1), (4, 3), (4, 3), (8, 7)], float)


def test_worked_example():
    (layer,) = layers = build_layers(ROWS, np.array([0, 0, 0, 0, 1, 1]), 2, PAPER)
    assert layer.terms[:, PEAK].tolist() == [[2, 1], [6, 5]]
    assert layer.rules[:, :3].tolist() == [[0, 1, -1], [0, 1, -1]]
    decided, undecided = attribute(layers, np.array([(5, 5), (3, 4.4)]), ROWS.var(axis=0))
    assert decided == pytest.approx([0.125, 0.875])
    (risk,) = layer.risks(np.array([[3, 4.4]]), ROWS.var(axis=0))
    assert risk == pytest.approx([0.7287, 0.6139], abs=1e-4)
    assert undecided.argmax() == 1


@pytest.mark.parametrize("axes", ["input", "learned"])
def test_worked_example_learned_online(axes):
    model = RFMClassifier(axes=axes)
    model.learn_many(ROWS, "AAAABB")
    assert model.predict_many(np.array([(5, 5), (3, 4.4), (1, 0)])) == ["B", "B", "A"]


def slow_first_layer(values, labels):
    """The rule of each class, grown greedily term by term, and a function that fires a rule."""
    classes = range(labels.max() + 1)
    means = np.array([values[labels == label].mean(axis=0) for label in classes])

    def firing(label, rule, rows):
        ladders = [np.sort(means[:, j]) for j in rule]
        return np.mean(
            [np.interp(rows[:, j], m, m == means[label, j]) for j, m in zip(rule, ladders, strict=True)], 0
        )

    def quality(label, rule):
        on = [firing(label, rule, values[labels == other]).mean() for other in classes]
        return (1 + on.pop(label) - np.mean(on)) / 2

    rules = [[] for _ in classes]
    for label, rule in enumerate(rules):
        while len(rule) < PAPER.max_terms:
            best = max(
                sorted(set(range(values.shape[1])) - set(rule)), key=lambda j: quality(label, [*rule, j])
            )
            if rule and quality(label, [*rule, best]) < quality(label, rule) - PAPER.tolerance:
                break
            rule.append(best)
    return rules, firing


@pytest.mark.parametrize("seed", range(4))
def test_layers_match_a_slow_reference(seed):
    values, labels = blobs(120, features=7, classes=2 + seed % 2, seed=seed, apart=0.8)
    layers = build_layers(values, labels, labels.max() + 1, PAPER)
    rules, firing = slow_first_layer(values, labels)
    assert [[j for j in rule if j >= 0] for rule in layers[0].rules.tolist()] == rules
    firings = np.array([firing(label, rule, values) for label, rule in enumerate(rules)]).T
    ratios = firings / firings.sum(axis=1, keepdims=True)
    decided = ratios.max(axis=1) >= 0.6
    assert attribute(layers, values, values.var(axis=0))[decided] == pytest.approx(ratios[decided])
    assert layers[1].terms[0, PEAK] == pytest.approx(values[~decided & (labels == 0)].mean(axis=0))


def test_with_no_usable_feature_the_commonest_class_is_the_answer():
    model = RFMClassifier()
    model.learn_many([{"x": 1}] * 5, "ABBBA")
    assert model.predict_one({"x": 1}) == "B"


def test_a_rare_class_is_found_as_often_as_the_common_one():
    random, model = np.random.default_rng(0), RFMClassifier()
    labels = random.random(6000) < 0.02
    values = random.normal(size=(6000, 3)) + labels[:, None] * 1.5
    model.learn_many(values[:3000], labels[:3000])
    right = model.predict_many(values[3000:]) == labels[3000:]
    assert min(right[labels[3000:]].mean(), right[~labels[3000:]].mean()) > 0.82


@pytest.mark.parametrize("bad", [{"max_terms": 0}, {"threshold": 2}, {"memory": 0}, {"axes": "x"}])
def test_bad_settings_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        RFMClassifier(**bad)


def test_the_published_model_follows_each_equation():
    """Class A is (0, 0), (2, 0), (2, 1) and (4, 3), and class B is (4, 3) and (8, 7)."""
    published = Settings(5, tolerance=0.02, threshold=0.0, max_layers=100, balanced=False)
    (layer,) = build_layers(ROWS, np.array([0, 0, 0, 0, 1, 1]), 2, published)
    assert layer.terms[:, PEAK].tolist() == [[2, 1], [6, 5]]  # Eq. 2
    # Eq. 3 to 5: both of B's terms have the confidence 1.5 / 2, so the second costs nothing.
    assert layer.rules[:, :3].tolist() == [[0, 1, -1], [0, 1, -1]]
    ratios, decided = layer.ratios(np.array([(3, 4.4), (4, 3)]))
    assert ratios[0] == pytest.approx([(0.75 + 0.15) / 2, (0.25 + 0.85) / 2])  # Eq. 6 to 8
    assert decided.tolist() == [True, False]  # Eq. 9 and 12, and Definition 3: only a tie is undecided
    risks = layer.risks(np.array([(3, 4.4)]), np.ones(2))
    assert risks[0] == pytest.approx([np.hypot(1, 3.4) / 2, np.hypot(3, 0.6) / 2])  # Eq. 10 and 11


def test_the_published_rule_stops_at_a_fall_in_confidence_and_sums_its_terms():
    """On the second feature A's term has the confidence 1, and B's 2 / 3. On the first, both have 1."""
    rows, labels = np.array([(0, 0), (0, 8), (4, 8), (4, 8)], float), np.array([0, 0, 1, 1])
    (layer,) = build_layers(rows, labels, 2, Settings(5, 0.02, 0.0, 100, balanced=False))
    assert layer.rules[:, :3].tolist() == [[0, 1, -1], [0, -1, -1]]
    assert layer.ratios(np.array([(2.0, 4.0)]))[0][0] == pytest.approx([0.75, 0.25])
    model = RFMClassifier.paper().fit_rows([dict(enumerate(row)) for row in rows.tolist()], "AABB")
    assert model.predict_proba_one({0: 2, 1: 4}) == pytest.approx({"A": 0.75, "B": 0.25})
