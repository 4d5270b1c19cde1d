"""Whether rules hold on fresh data, and what RFM's alerts add to the learner's answers."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.accuracy import protocol
from benchmarks.accuracy.rows import IMBALANCED
from benchmarks.accuracy.tables import load_table
from benchmarks.accuracy.tasks import NORMAL, Episode, Task, load_tasks
from benchmarks.report import data_folder, print_table
from stream_fmm import FPRFMMClassifier, Model, Pipeline, Sensor
from stream_fmm.arrays import Floats
from stream_fmm.results import Rule

TABLES = ("ImageSegments", "gas_drift", "vehicle0", "page_blocks0")


class Check:
    """It goes by the listed conditions alone, as a user would."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._ids: set[int] = set()

    def add(self, rules: list[Rule], columns: Mapping[Any, Floats], answers: Sequence[object]) -> None:
        covered = np.zeros(len(answers), bool)
        for rule in rules:
            met = np.ones(len(answers), bool)
            for own in rule["conditions"]:
                met &= columns[own["feature"]] >= (-np.inf if own["low"] is None else own["low"])
                met &= columns[own["feature"]] <= (np.inf if own["high"] is None else own["high"])
            right = met & np.array([answer == rule["label"] for answer in answers], bool)
            covered |= right
            self.counts.update(met=met.sum(), right=right.sum(), conditions=len(rule["conditions"]))
        ids = {rule["id"] for rule in rules}
        self.counts.update(covered=covered.sum(), answers=len(answers), rules=len(rules), checks=1)
        self.counts.update(kept=len(ids & self._ids), earlier=len(self._ids))
        self._ids = ids

    def figures(self) -> list[object]:
        n = self.counts
        shares = [n["right"] / n["met"], n["covered"] / n["answers"], n["kept"] / n["earlier"]]
        return [*map(float, shares), round(n["rules"] / n["checks"]), f"{n['conditions'] / n['rules']:.1f}"]


def table_rules(folder: Path, name: str, shuffled: bool) -> list[object]:
    """After 40% of the rows, the rules are checked on each next tenth, which is then learned."""
    rows, model, check = load_table(folder, name).dicts(), FPRFMMClassifier(), Check()
    order = np.random.default_rng(0).permutation(len(rows)) if shuffled else np.arange(len(rows))
    for tenth, part in enumerate(np.array_split(order, 10)):
        fresh, labels = zip(*(rows[i] for i in part), strict=True)
        if tenth >= 4:
            columns = {feature: np.array([row[feature] for row in fresh]) for feature in fresh[0]}
            check.add(model.rules, columns, model.predict_many(fresh))
        model.learn_many(fresh, labels)
    return [name + ("" if shuffled else ", in time order"), *check.figures()]


class Checked:
    """A player that checks the rules listed before an episode on its windows, and counts RFM's catches."""

    def __init__(self, task: Task) -> None:
        sensors = {name: Sensor(period) for name, period in task.periods.items()}
        self._pipeline = Pipeline(Model(sensors, task.window, task.hop), eager=False)
        self.check, self.alerts = Check(), Counter[str]()

    def answer(self, stream: str, episode: Episode) -> Sequence[Mapping[str, Any]]:
        self._pipeline.refit()
        step, model = self._pipeline.ingest(stream, episode.samples, episode.end), self._pipeline.model
        rules = model.rules(stream=stream)
        answers = [own for own in step.predictions if episode.holds(own["start"], own["end"])]
        if rules and len(model.classes) > 1:
            batch, named = (
                step.ingested.windows.batch,
                np.array([not own["novel"] for own in step.predictions], bool),
            )
            labels = [own["label"] for own in step.predictions if not own["novel"]]
            self.check.add(rules, dict(zip(batch.names, batch.values[named].T, strict=True)), labels)
        kind = "healthy" if episode.label == NORMAL else "faulty"
        for own in answers if episode.label in model.classes and not episode.commissioning else ():
            self.alerts[kind] += 1
            self.alerts[f"{kind} flagged"] += own["status"] != "normal"
            self.alerts[f"{kind} caught"] += own["status"] == "normal" and own["rare"] is not None
        return step.predictions

    def teach(self, stream: str, episode: Episode) -> None:
        self._pipeline.label(stream, episode.start, episode.end, episode.label)


def table_alerts(folder: Path, name: str) -> Counter[str]:
    """Each row, in a shuffled order, is predicted and then learned."""
    table, model, alerts = load_table(folder, name), Model(), Counter[str]()
    rows, rare = table.dicts(), np.bincount(table.labels).argmin()
    for row, label in (rows[i] for i in np.random.default_rng(0).permutation(len(rows))):
        (answer,), kind = model.predict([row]), "faulty" if label == rare else "healthy"
        alerts[kind] += 1
        alerts[f"{kind} flagged"] += answer["label"] == rare
        alerts[f"{kind} caught"] += answer["label"] != rare and (answer["rare"] or {}).get("label") == rare
        model.learn([row], [label])
    return alerts


def _alert_figures(counts: Mapping[str, Counter[str]]) -> Iterator[list[object]]:
    for name, n in counts.items():
        shares = (
            f"{n[f'{kind} {how}'] / n[kind]:.3f}" if n[kind] else ""
            for kind in ("faulty", "healthy")
            for how in ("flagged", "caught")
        )
        yield [name, *shares]


def main(folder: Path) -> None:
    header = ["", "Precision", "Coverage", "Ids kept", "Rules", "Conditions"]
    tables = [*((name, True) for name in TABLES), ("gas_drift", False)]
    print_table("Rules on tables", header, (table_rules(folder, *entry) for entry in tables))
    alerts = {}

    def played(task: Task) -> list[object]:
        list(protocol.play(task, player := Checked(task)))
        alerts.update({task.name: player.alerts} if "naming" in task.uses else {})
        return [task.name, *player.check.figures()]

    print_table("Rules on sensor tasks", header, map(played, load_tasks(folder)))
    alerts |= {name: table_alerts(folder, name) for name in IMBALANCED if name != "pima"}
    header = ["", "Found by the learner", "Added by RFM", "False alarms of the learner", "Added by RFM"]
    print_table("Rare-class alerts", header, _alert_figures(alerts))


if __name__ == "__main__":
    main(data_folder(__doc__))
