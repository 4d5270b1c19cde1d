import random

import pytest
from sklearn import metrics

from stream_fmm.former_scores import Scores


def test_scores_match_scikit_learn_after_adding_removing_and_storing():
    chance = random.Random(0)
    truths = chance.choices("abc", [8, 3, 1], k=300)
    predicted = [truth if chance.random() < 0.7 else chance.choice("abc") for truth in truths]
    scores = Scores()
    scores.add([*truths, "a", "gone"], [*predicted, None, "b"])
    scores.remove(["gone"], ["b"])
    report = Scores.from_state(scores.state()).report()
    assert (report["scored"], report["unanswered"]) == (300, 1)
    assert report["accuracy"] == pytest.approx(metrics.accuracy_score(truths, predicted))
    assert report["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(truths, predicted))
    counts = metrics.confusion_matrix(truths, predicted).tolist()
    assert report["confusion_matrix"] == {"labels": ["a", "b", "c"], "counts": counts}


def test_nothing_scored_gives_no_figures():
    report = Scores().report()
    assert (report["accuracy"], report["balanced_accuracy"], report["recall"]) == (None, None, {})
