"""Labelled tables, and the ways to split them."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from river import datasets

from stream_fmm.arrays import Floats, Ints


class Table(NamedTuple):
    values: Floats
    labels: Ints

    def dicts(self) -> list[tuple[dict[str, float], int]]:
        names = [f"x{column}" for column in range(self.values.shape[1])]
        rows = (dict(zip(names, row, strict=True)) for row in self.values.tolist())
        return list(zip(rows, self.labels.tolist(), strict=True))


def load_table(folder: Path, name: str) -> Table:
    """A CSV file under tables/ or, if the name has a capital, one of the sets that ship with river."""
    if name[0].isupper():
        frame = pl.DataFrame([x | {"label": y} for x, y in getattr(datasets, name)()])
    else:
        frame = pl.read_csv(folder / "tables" / f"{name}.csv", infer_schema_length=None)
    labels = np.unique(frame["label"].to_numpy(), return_inverse=True)[1]
    return Table(frame.drop("label").to_numpy().astype(float), labels)


def answers(make: Callable[[], Any], table: Table, train: Ints, test: Ints) -> Ints:
    """One pass over the training rows, in the order given."""
    model = make()
    model.learn_many(table.values[train], table.labels[train])
    if hasattr(model, "prune"):
        model.prune()  # the paper's last step, which does nothing under the defaults
    return np.array(model.predict_many(table.values[test]))


def cross_validate(make: Callable[[], Any], table: Table, folds: int, shuffles: int) -> Iterator[Ints]:
    """For each shuffle, the answer that each row got while it was held out."""
    for seed in range(shuffles):
        order = np.random.default_rng(seed).permutation(len(table.labels))
        predicted = np.empty_like(table.labels)
        for fold in range(folds):
            test = order[fold::folds]
            predicted[test] = answers(make, table, np.delete(order, np.s_[fold::folds]), test)
        yield predicted


def folded_accuracy(make: Callable[[], Any], table: Table, folds: int = 10, shuffles: int = 5) -> float:
    return float(
        np.mean([predicted == table.labels for predicted in cross_validate(make, table, folds, shuffles)])
    )
