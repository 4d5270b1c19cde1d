"""How far the answers can be trusted on the sensor tasks: confidence, novelty, and faulty input."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.accuracy.tasks import Lesson, Task, lessons, load_tasks, mean_recall, play, score, with_mean
from benchmarks.report import data_folder, print_table
from stream_fmm import FPRFMMClassifier
from stream_fmm.align import MAGNITUDES
from stream_fmm.arrays import Floats
from stream_fmm.inputs import Batch

Fault = Callable[[Floats, list[str], np.random.Generator], Floats]


def calibration_error(course: list[Lesson]) -> float:
    """The gap between confidence and hit rate in ten equal bins, weighted by their windows."""
    confidence, hit = np.array([(a["confidence"], a["label"] == truth) for truth, a in play(course)]).T
    return float(
        np.abs(np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - hit)).sum() / len(hit)
    )


def flagged(course: list[Lesson], untaught: set[str]) -> tuple[float, float]:
    """The share of windows called novel, among the classes never taught and among those taught earlier."""
    model, found, false = FPRFMMClassifier(), [], []
    for label, batch, _ in course:
        if model.classes and (label in untaught or label in model.classes):
            (found if label in untaught else false).extend(
                answer["novel"] for answer in model.answer_rows(batch)
            )
        if label not in untaught:
            model.learn_many(batch, [label] * len(batch))
    return float(np.mean(found)), float(np.mean(false))


def _novelty(tasks: list[Task]) -> Iterator[list[object]]:
    for task in tasks:
        course = lessons(task)
        _normal, *faults = Counter(lesson.label for lesson in course)
        if len(faults) > 1:
            left_out = np.mean([flagged(course, {fault}) for fault in faults], axis=0)
            yield [task.name, *left_out, *flagged(course, set(faults))]


def _dead(values: Floats, statistics: list[str], random: np.random.Generator) -> Floats:
    return values * np.nan


def _stuck(values: Floats, statistics: list[str], random: np.random.Generator) -> Floats:
    levels = [statistic not in (*MAGNITUDES, "trend") for statistic in statistics]
    return np.tile(np.where(levels, values[0, statistics.index("mean")], 0.0), (len(values), 1))


def _spikes(values: Floats, statistics: list[str], random: np.random.Generator) -> Floats:
    return np.where(random.random((len(values), 1)) < 0.02, 1e300, values)


def _other_unit(values: Floats, statistics: list[str], random: np.random.Generator) -> Floats:
    return values * 1.8 + [0 if statistic in (*MAGNITUDES, "trend") else 32 for statistic in statistics]


def with_fault(task: Task, fault: Fault, every: int) -> float:
    """One episode in `every` has the fault, each time on a sensor drawn at random; all have it on one if that is 1."""
    random, course = np.random.default_rng(0), lessons(task)
    sensor = random.choice(list(task.periods))
    for index in range(every - 1, len(course), every):
        sensor = random.choice(list(task.periods)) if every > 1 else sensor
        names, values = course[index].batch.names, course[index].batch.values.copy()
        own = [i for i, name in enumerate(names) if str(name).rpartition(" ")[0] == sensor]
        values[:, own] = fault(values[:, own], [str(names[i]).split()[-1] for i in own], random)
        course[index] = course[index]._replace(batch=Batch(names, values))
    return score(course)


def with_constant(course: list[Lesson]) -> float:
    batches = (Batch((*b.names, "constant"), np.c_[b.values, np.full(len(b), 7.0)]) for _, b, _ in course)
    return score([lesson._replace(batch=batch) for lesson, batch in zip(course, batches, strict=True)])


def with_wrong_labels(course: list[Lesson], share: float = 0.05) -> float:
    """That share of the windows is taught as another of the classes known so far."""
    random, model, pairs = np.random.default_rng(0), FPRFMMClassifier(), []
    for label, batch, _ in course:
        if label in model.classes:
            pairs += [(label, answer) for answer in model.predict_many(batch)]
        others = [other for other in model.classes if other != label] or [label]
        model.learn_many(
            batch, np.where(random.random(len(batch)) < share, random.choice(others, len(batch)), label)
        )
    return mean_recall(pairs)


def _faults(tasks: list[Task]) -> Iterator[list[object]]:
    for name, fault, every in (
        ("a dead sensor in every third episode", _dead, 3),
        ("a stuck sensor in every third episode", _stuck, 3),
        ("1e300 in 2% of one sensor's windows", _spikes, 1),
        ("one sensor in another unit", _other_unit, 1),
    ):
        yield with_mean(name, (with_fault(task, fault, every) for task in tasks))
    yield with_mean("a constant feature", (with_constant(lessons(task)) for task in tasks))
    yield with_mean("5% wrong labels", (with_wrong_labels(lessons(task)) for task in tasks))


def main(folder: Path) -> None:
    tasks = load_tasks(folder)
    header = ["", *(task.name for task in tasks), "mean"]
    errors = with_mean("calibration error", (calibration_error(lessons(task)) for task in tasks))
    print_table("Confidence", header, [errors])
    columns = [
        "one class left out: found",
        "false alarms",
        "only the first class taught: found",
        "false alarms",
    ]
    print_table("Novelty, share of windows", ["", *columns], _novelty(tasks))
    print_table("Faulty input, mean recall", header, _faults(tasks))


if __name__ == "__main__":
    main(data_folder(__doc__))
