"""The learner beside river's forests, with default settings and refits included.

Run as `python -m benchmarks.speed.learner [DATA]`. With the public data's folder, real streams join the made-up ones.
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from river import forest

from benchmarks.accuracy.tables import Table, load_table
from benchmarks.report import print_table
from stream_fmm import FPRFMMClassifier, Model, archive
from stream_fmm.inputs import Batch

ROWS = 10_000


def blobs(features: int, classes: int = 4, rows: int = ROWS) -> Table:
    """Classes that overlap, so that the budget of boxes fills."""
    random = np.random.default_rng(features)
    labels = random.integers(classes, size=rows)
    centres = random.normal(size=(classes, features)) * 2 / np.sqrt(features)
    return Table(random.normal(size=(rows, features)) + centres[labels], labels)


def microseconds(model: Any, rows: list[tuple[dict[str, float], int]], learn: bool) -> float:
    started = time.perf_counter()
    for x, y in rows:
        model.predict_one(x)
        if learn:
            model.learn_one(x, y)
    return (time.perf_counter() - started) / len(rows) * 1e6


def compare(name: str, table: Table, runs: int = 3) -> list[object]:
    rows = table.dicts()
    turns = []
    for _ in range(runs):
        ours, *peers = FPRFMMClassifier(), forest.ARFClassifier(seed=1), forest.AMFClassifier(seed=1)
        turns.append([microseconds(model, rows, True) for model in (ours, *peers)])
    step, *peer_steps = np.median(turns, axis=0)
    peer_step = min(peer_steps)
    frame = pd.DataFrame([x for x, _ in rows])
    started = time.perf_counter()
    ours.predict_many(frame)
    many = (time.perf_counter() - started) / len(rows) * 1e6
    loop = min(microseconds(peer, rows[:2000], False) for peer in peers)
    return [
        name,
        table.values.shape[1],
        *(f"{step:.0f}", f"{peer_step:.0f}", f"{peer_step / step:.1f}x"),
        *(f"{many:.1f}", f"{loop:.0f}", f"{loop / many:.0f}x"),
    ]


def pauses(classes: int) -> list[object]:
    """The longest single step of a whole model, detector included, at 300 features, and a snapshot of it."""
    table, model, longest = blobs(300, classes), Model(), 0.0
    names = tuple(range(300))
    for row, label in zip(table.values, table.labels.tolist(), strict=True):
        started = time.perf_counter()
        model.learn(Batch(names, row[None]), [label])
        longest = max(longest, time.perf_counter() - started)
    started = time.perf_counter()
    state = model.state()
    copied = time.perf_counter()
    archive.dumps(state)
    return [classes, *(f"{1e3 * s:.0f}" for s in (longest, copied - started, time.perf_counter() - copied))]


def _tables(folder: Path | None) -> Iterator[tuple[str, Table]]:
    yield "overlapping blobs", blobs(20)
    for name in ("Phishing", "ImageSegments", "Shuttle", *(("elec2", "gas_drift") if folder else ())):
        yield name, load_table(folder or Path(), name)


def main() -> None:
    compare("compiles the kernels", blobs(5, rows=300), 1)
    Model().learn([{"x": float(i)} for i in range(30)], [i % 2 for i in range(30)])
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else None
    header = [
        "Stream",
        "Features",
        "Predict and learn",
        "Faster forest",
        "Ratio",
        "predict_many",
        "Forest loop",
        "Ratio",
    ]
    print_table("Learner, µs a row", header, (compare(*entry) for entry in _tables(folder)))
    header = ["Classes", "Longest refit", "Copying the state", "Encoding it"]
    print_table("Pauses at 300 features, ms", header, map(pauses, (2, 5, 20)))


if __name__ == "__main__":
    main()
