"""What each part gives on the sensor tasks, and how the figure holds in other orders and window lengths."""

from collections.abc import Callable, Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.accuracy.tasks import (
    Lesson,
    Task,
    is_basic,
    keeping,
    lessons,
    load_tasks,
    mean_recall,
    score,
    with_mean,
)
from benchmarks.report import data_folder, print_table
from stream_fmm import FPRFMMClassifier
from stream_fmm.align import CONTEXT
from stream_fmm.learning import axes, fitting

_FEATURES: dict[str, Callable[[str], bool]] = {
    "low and high only": lambda statistic: statistic in ("low", "high"),
    "six statistics only": is_basic,
    "no coarser roughness": lambda statistic: not statistic[-1].isdigit(),
    "no first and last": lambda statistic: statistic not in ("first", "last"),
    "no context": lambda statistic: statistic not in CONTEXT,
}
_SETTINGS: dict[str, dict] = {
    "no decay of Θ": {"decay": 1.0},
    "one box a class": {"theta": 1e6},
    "no contraction": {"contraction": False},
    "a fifth of the memory": {"memory": 100},
}
_PATCHES = {
    "no discriminant axes": (axes, "DISCRIMINANT_AXES", 0),
    "no principal axes": (axes, "PRINCIPAL_AXES", 0),
    "no log scale for magnitudes": (fitting, "MAGNITUDES", ()),
}


def as_published(course: list[Lesson]) -> float:
    """The paper's network on each sensor's interval. It is given the bounds of the whole recording."""
    intervals = [[window.intervals for window in lesson.windows] for lesson in course]
    ends: dict[str, list[float]] = {}
    for row in (row for rows in intervals for row in rows):
        for sensor, interval in row.items():
            ends.setdefault(sensor, []).extend(interval)
    model = FPRFMMClassifier.paper(
        bounds={sensor: (min(seen), max(seen) + 1e-9) for sensor, seen in ends.items()}
    )
    pairs = []
    for lesson, rows in zip(course, intervals, strict=True):
        if lesson.label in model.classes:
            pairs += [(lesson.label, answer) for answer in model.predict_many(rows)]
        model.learn_many(rows, [lesson.label] * len(rows))
    return mean_recall(pairs)


def _parts(tasks: list[Task]) -> Iterator[list[object]]:
    courses = [lessons(task) for task in tasks]
    yield with_mean("defaults", map(score, courses))
    for name, wanted in _FEATURES.items():
        yield with_mean(name, (score(keeping(course, wanted)) for course in courses))
    for name, target in _PATCHES.items():
        with patch.object(*target):
            yield with_mean(name, map(score, courses))
    for name, settings in _SETTINGS.items():
        yield with_mean(name, (score(course, FPRFMMClassifier(**settings)) for course in courses))
    yield with_mean("`paper()` on the intervals", map(as_published, courses))


def _variations(tasks: list[Task]) -> Iterator[list[object]]:
    shuffled = np.array([[score(lessons(task, shuffle=seed)) for task in tasks] for seed in range(1, 6)])
    yield with_mean("mean of 5 other orders", shuffled.mean(axis=0))
    yield with_mean("the worst of those orders", shuffled[shuffled.mean(axis=1).argmin()])
    for name, stretch in (("half", 0.5), ("twice", 2)):
        yield with_mean(
            f"{name} the window and hop", (score(lessons(task, stretch=stretch)) for task in tasks)
        )


def main(folder: Path) -> None:
    tasks = load_tasks(folder)
    header = ["", *(task.name for task in tasks), "mean"]
    print_table("Ablation, mean recall", header, _parts(tasks))
    print_table("Other orders and windows, mean recall", header, _variations(tasks))


if __name__ == "__main__":
    main(data_folder(__doc__))
