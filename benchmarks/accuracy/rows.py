"""Plain rows: streams whose labels come at once, small tables in one pass, and imbalanced tables."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from river import forest, neighbors, preprocessing
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.accuracy.tables import Table, cross_validate, folded_accuracy, load_table
from benchmarks.accuracy.tasks import with_mean
from benchmarks.report import data_folder, print_table
from stream_fmm import FPRFMMClassifier, RFMClassifier

STREAMS = ("elec2", "noaa_weather", "gas_drift", "Bananas", "ImageSegments", "Phishing")
SMALL = ("iris", "wine", "wisconsin", "heart_statlog", "soybean_small")
IMBALANCED = ("haberman", "pima", "yeast3", "yeast4", "ecoli3", "vehicle0", "new_thyroid1", "page_blocks0")


class BalancedRegression:
    """Offline, class-balanced logistic regression."""

    def __init__(self) -> None:
        pipeline = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=1000))
        self.learn_many, self.predict_many = pipeline.fit, pipeline.predict


def test_then_train(make: Callable[[], Any], table: Table) -> float:
    """The first row, which nothing can answer, counts as wrong."""
    model, hits = make(), 0
    for x, y in table.dicts():
        hits += model.predict_one(x) == y
        model.learn_one(x, y)
    return hits / len(table.labels)


def geometric_mean(make: Callable[[], Any], table: Table) -> float:
    recalls = [
        [np.mean(predicted[table.labels == label] == label) for label in (0, 1)]
        for predicted in cross_validate(make, table, folds=10, shuffles=5)
    ]
    return float(np.sqrt(np.prod(recalls, axis=1)).mean())


def main(folder: Path) -> None:
    streaming = {
        "FPRFMMClassifier": FPRFMMClassifier,
        "scaler and kNN": lambda: (
            preprocessing.StandardScaler()
            | neighbors.KNNClassifier(engine=neighbors.LazySearch(window_size=1000))
        ),
        "ARF": partial(forest.ARFClassifier, seed=1),
        "AMF": partial(forest.AMFClassifier, seed=1),
    }
    balancing = {
        "RFMClassifier": RFMClassifier,
        'RFMClassifier(axes="input")': partial(RFMClassifier, axes="input"),
        "RFMClassifier.paper()": RFMClassifier.paper,
        "balanced logistic regression": BalancedRegression,
    }
    for title, names, measure, learners in (
        ("Instant labels, test-then-train accuracy", STREAMS, test_then_train, streaming),
        (
            "One pass, 10-fold accuracy, 5 shuffles",
            SMALL,
            folded_accuracy,
            {"FPRFMMClassifier": FPRFMMClassifier},
        ),
        ("Imbalanced tables, 10-fold G-mean, 5 shuffles", IMBALANCED, geometric_mean, balancing),
    ):
        tables = [load_table(folder, name) for name in names]
        rows = (
            with_mean(name, [measure(make, table) for table in tables]) for name, make in learners.items()
        )
        print_table(title, ["", *names, "mean"], rows)


if __name__ == "__main__":
    main(data_folder(__doc__))
