"""What each part of the network gives, in the default learner and in `paper(...)`."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.accuracy.paper import as_published
from benchmarks.accuracy.rows import STREAMS
from benchmarks.accuracy.tables import Table, load_table
from benchmarks.accuracy.tasks import with_mean
from benchmarks.report import data_folder, print_table
from stream_fmm import FPRFMMClassifier
from stream_fmm.inputs import Batch

_ROWS, _PAPER_ROWS = 10_000, 1_000
_BOUNDS: dict[str, dict[str, Any]] = {
    "no bound on a box's size": {"theta": 1e6},
    "boxes are points": {"theta": 0},
    "no decay of Θ": {"decay": 1.0},
}
_DEFAULT = {
    "defaults": {},
    **_BOUNDS,
    "with contraction": {"contraction": True},
    "with pruning": {"prune_below": 0.1},
}
_PAPER = {
    "`paper()`": {},
    **_BOUNDS,
    "no contraction": {"contraction": False},
    "no pruning": {"prune_below": None},
}

type Maker = Callable[[Table], Callable[..., FPRFMMClassifier]]


def _figures(tables: list[Table], make: Maker, variants: dict[str, Any], rows: int) -> Iterator[list[object]]:
    for name, settings in variants.items():
        accuracies, boxes = [], []
        for table in tables:
            model, labels = make(table)(**settings), table.labels[:rows].tolist()
            answers = model.learn_rows(
                Batch(tuple(range(table.values.shape[1])), table.values[:rows]), labels
            )
            accuracies.append(
                np.mean([answer == label for answer, label in zip(answers, labels, strict=True)])
            )
            boxes.append(model.box_count)
        yield [*with_mean(name, map(float, accuracies)), round(np.mean(boxes))]


def main(folder: Path) -> None:
    tables, header = [load_table(folder, name) for name in STREAMS], ["", *STREAMS, "Mean", "Boxes"]
    default = _figures(tables, lambda table: FPRFMMClassifier, _DEFAULT, _ROWS)
    print_table("The default learner, test-then-train accuracy", header, default)
    print_table("The paper's network, likewise", header, _figures(tables, as_published, _PAPER, _PAPER_ROWS))


if __name__ == "__main__":
    main(data_folder(__doc__))
