"""Case studies I, II and IV of the FPR-FMM paper, with `paper(...)` and with the defaults. Figures are percentages."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.accuracy.tables import Table, answers, folded_accuracy, load_table
from benchmarks.report import data_folder, print_table
from stream_fmm import FPRFMMClassifier

THETAS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
Measure = Callable[[Callable[[], Any], Table], float]


def split_accuracy(make: Callable[[], Any], table: Table, share: float, test_on_all: bool = False) -> float:
    hits = []
    for seed in range(10):
        order = np.random.default_rng(seed).permutation(len(table.labels))
        train, rest = np.split(order, [round(share * len(order))])
        test = order if test_on_all else rest
        hits.append(np.mean(answers(make, table, train, test) == table.labels[test]))
    return float(np.mean(hits))


def as_published(table: Table) -> Callable[..., FPRFMMClassifier]:
    """`paper(...)`, with the table's own range as bounds."""
    low, high = table.values.min(axis=0), table.values.max(axis=0)
    bounds = dict(enumerate(zip(low, np.where(high > low, high, low + 1), strict=True)))
    return partial(FPRFMMClassifier.paper, bounds=bounds)


def sweep(measure: Measure, table: Table) -> tuple[list[float], float]:
    """The accuracy of `paper(...)` at each Θ, and that of the defaults."""
    swept = [100 * measure(partial(as_published(table), theta), table) for theta in THETAS]
    return swept, 100 * measure(FPRFMMClassifier, table)


def _published(folder: Path) -> Iterator[list[object]]:
    studies: list[tuple[str, str, Measure, float]] = [
        (
            f"I: train on {share:.0%}, test on all",
            "iris",
            partial(split_accuracy, share=share, test_on_all=True),
            figure,
        )
        for share, figure in ((0.3, 96.54), (0.4, 97.38), (0.5, 98.54))
    ]
    studies += [
        (f"IV: {folds}-fold", name, partial(folded_accuracy, folds=folds, shuffles=3), figure)
        for name, folds, figure in (
            ("wisconsin", 10, 94.65),
            ("heart_statlog", 10, 86.27),
            ("soybean_small", 5, 97.4),
        )
    ]
    studies += [("IV: train on 75%", "wine", partial(split_accuracy, share=0.75), 99.62)]
    for study, name, measure, figure in studies:
        swept, default = sweep(measure, load_table(folder, name))
        best = f"{max(swept):.1f} (Θ {THETAS[int(np.argmax(swept))]})"
        yield [study, name, f"{figure:.2f}", best, f"{default:.1f}"]


def _sizes(folder: Path) -> Iterator[list[object]]:
    for name in ("glass", "ionosphere", "sonar", "wine"):
        swept, default = sweep(partial(split_accuracy, share=0.6), load_table(folder, name))
        yield [name, *(f"{figure:.1f}" for figure in (*swept, default))]


def main(folder: Path) -> None:
    header = ["Study", "Table", "Published", "`paper(...)`, best Θ", "Defaults"]
    print_table("Case studies I and IV, accuracy", header, _published(folder))
    print_table("Case study II, accuracy by Θ", ["", *map(str, THETAS), "Defaults"], _sizes(folder))


if __name__ == "__main__":
    main(data_folder(__doc__))
