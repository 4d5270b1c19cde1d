"""What all the streams of one kind of device share: their set-up, what was taught, and the fit of it."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np

from stream_fmm.align import TimeScaleAligner
from stream_fmm.archive import State, require
from stream_fmm.errors import InputError, LimitError
from stream_fmm.fit import Fit
from stream_fmm.fmm.classifier import FPRFMMClassifier
from stream_fmm.health import FALSE_ALARMS
from stream_fmm.inputs import MAX_CLASSES, Batch, Label, Rows
from stream_fmm.learning.columns import as_batch
from stream_fmm.learning.parsing import parse_id, parse_label
from stream_fmm.results import ImbalanceReport, Prediction, Rule
from stream_fmm.rfm.detector import RECENT_ROWS, ImbalanceDetector
from stream_fmm.rfm.report import imbalance_report
from stream_fmm.rows import RowLearner
from stream_fmm.sensors import Sensor, Setup
from stream_fmm.storable import Storable
from stream_fmm.teaching import knowledge
from stream_fmm.teaching.classes import NORMAL, Key, class_key, class_keys
from stream_fmm.teaching.examples import Episode, Examples, episodes_from_state, episodes_state, stack
from stream_fmm.teaching.refit import Refit, Refitted
from stream_fmm.teaching.sampling import checkpoint


class Model(Storable):
    """It serves one caller at a time. Without sensors it has no windows, and learns and predicts rows alone.

    `normal` names the healthy classes, and `false_alarms` is the share of healthy windows that may be flagged.

    Windows are answered by `fit`, which is derived from three kinds of episode: those `taught` by a pipeline's
    labels, those `imported`, and the rows of window features that `learn` was `given`. Rows of other features
    go to `rows`, which learns each at once.
    """

    def __init__(
        self,
        sensors: Mapping[str, Sensor] | Literal["auto"] | None = None,
        window: float | None = None,
        hop: float | None = None,
        normal: Iterable[Label] = NORMAL,
        false_alarms: float = FALSE_ALARMS,
    ) -> None:
        declared = {} if isinstance(sensors, str) else dict(sensors or {})
        self.setup = Setup(declared, window, hop, auto=sensors == "auto")
        self.normal, self.false_alarms = normal, false_alarms
        self.rows = RowLearner()
        self.taught: dict[str, Episode] = {}
        self.imported: list[Episode] = []
        self.given: dict[Key, Episode] = {}
        self.labelled: Counter[Key] = Counter()
        """The windows that labels hold, of which `taught` has a sample."""
        self.names: dict[Key, Label] = {}
        """The spelling of each class that has a label or an episode."""
        self.described = True
        """Whether fits come with rules and rare-class alerts, which take most of their time and change no answer."""
        self.stale = False
        """Whether the fit may be behind. Asking for it then calls `refresh`, which a pipeline replaces."""
        self.refresh: Callable[[], None] | None = None
        self._fit, self._fitted_on = Fit(), ""
        self._plain: RowLearner | None = None

    @property
    def sensors(self) -> Mapping[str, Sensor]:
        return self.setup.sensors

    @property
    def window(self) -> float | None:
        return self.setup.window

    @property
    def hop(self) -> float | None:
        return self.setup.hop

    def aligner(self) -> TimeScaleAligner:
        """A fresh aligner, for one stream."""
        return TimeScaleAligner(self.setup)

    @property
    def normal(self) -> tuple[Label, ...]:
        return self._normal

    @normal.setter
    def normal(self, labels: Iterable[Label]) -> None:
        self._normal = (labels,) if isinstance(labels, str) else tuple(labels)
        self.healthy, self.stale = class_keys(self._normal), True

    @property
    def false_alarms(self) -> float:
        return self._false_alarms

    @false_alarms.setter
    def false_alarms(self, share: float) -> None:
        if not 0 < share <= 0.5:
            raise InputError(f"false_alarms is a share, above 0 and at most 0.5, such as 0.02; not {share!r}")
        self._false_alarms = float(share)

    @property
    def fit(self) -> Fit:
        if self.stale:
            self.refresh() if self.refresh else self.adopt(self.refit().run())
        return self._fit

    def refit(self) -> Refit:
        """The work of deriving the fit again, which holds a copy of what it needs."""
        self.stale = False
        others = [*self.imported, *map(knowledge.usable, self.given.values())]
        shared = (self.setup.features, self.healthy, dict(self.names))
        return Refit(*shared, others, self.taught, self._fit, self._fitted_on, self.described)

    def adopt(self, refitted: Refitted) -> None:
        self.taught, self._fit, self._fitted_on = refitted
        self._plain = None

    def counts(self) -> Counter[Key]:
        """How many windows of each class were taught, in any way."""
        counts = +self.labelled
        for episode in (*self.imported, *self.given.values()):
            counts[episode.key] += episode.count
        return counts

    @property
    def learned(self) -> int:
        return self.counts().total() + self.rows.classifier.learned

    @property
    def classes(self) -> list[Label]:
        counts = self.counts()
        windows = [label for key, label in self.names.items() if counts[key]]
        return list(knowledge.spelled([*windows, *self.rows.classifier.classes]).values())

    @property
    def theta(self) -> float:
        return self.fit.theta if self.knows_windows else self.rows.classifier.current_theta

    @property
    def rule_count(self) -> int:
        """For plain rows it counts the hyperboxes, as their rules are made only when they are needed."""
        return self.fit.rule_count + self.rows.classifier.box_count

    def rules(self, limit: int | None = None, stream: str | None = None) -> list[Rule]:
        """Bounds that move with a baseline are given for that of `stream`."""
        units = self.setup.units
        return [*self.fit.rules(units, limit, stream), *self.rows.classifier.read_rules(units, limit)][:limit]

    def imbalance(self) -> ImbalanceReport:
        """Only a pipeline knows which alerts windows got: its `imbalance` has their figures too."""
        return imbalance_report(*self.balance(), {}) if self.knows_windows else self.rows.detector.report()

    def balance(self) -> tuple[dict[Label, int], Counter[Label]]:
        """Each class's count of windows: in all, and among the newest."""
        counts, recent = self.counts(), Counter[Label]()
        episodes = sorted(
            (*self.imported, *self.given.values(), *self.taught.values()),
            key=lambda episode: -episode.ends.max(initial=-np.inf),
        )
        unfitted = counts.copy()
        for episode in episodes:
            unfitted[episode.key] -= episode.count
        for key, count in (*(+unfitted).items(), *((episode.key, episode.count) for episode in episodes)):
            if counts[key]:
                label = self.names[key]
                recent[label] += min(count, counts[key] - recent[label], RECENT_ROWS - recent.total())
        return {label: counts[key] for key, label in self.names.items() if counts[key]}, +recent

    @property
    def classifier(self) -> FPRFMMClassifier:
        """The learner of rows or, if only windows were taught, one fitted on them with no baseline or budget."""
        return self._plain_learner().classifier

    @property
    def detector(self) -> ImbalanceDetector:
        return self._plain_learner().detector

    def _plain_learner(self) -> RowLearner:
        if self.rows.classifier.classes or not self.knows_windows:
            return self.rows
        if self.fit and self._plain is None:
            episodes = [*self.taught.values(), *self.imported, *self.given.values()]
            examples, self._plain = Examples.of(episodes, self.names, self.setup.features), RowLearner()
            self._plain.learn(examples.batch, [examples.classes[index] for index in examples.labels])
        return self._plain or self.rows

    @property
    def knows_windows(self) -> bool:
        return bool(self.imported or self.given or self.labelled.total())

    @property
    def plain(self) -> bool:
        """Whether windows have classes and none is healthy, which makes them states and not faults."""
        return bool(self.names) and self.healthy.isdisjoint(self.names)

    def spellings(self) -> dict[Key, Label]:
        """Of every class, those of rows too."""
        return self.names | knowledge.spelled(self.rows.classifier.classes)

    def spell(self, labels: Iterable[Any]) -> list[Label | None]:
        """Each label as its class is spelled here. Raises `LimitError` if there would be too many classes."""
        names = self.spellings()
        parsed = [y.strip() if isinstance(y, str) else y for y in map(parse_label, labels)]
        spelled = [y if y is None else names.setdefault(class_key(y), y) for y in parsed]
        if len(names) > MAX_CLASSES:
            raise LimitError(
                f"label: a model has at most {MAX_CLASSES} classes; use one of those that it knows"
            )
        return spelled

    def are_windows(self, rows: Rows) -> bool:
        """Whether the rows hold nothing but features that the model's sensors make."""
        if not self.setup.sensors:
            return False
        names = set(rows.names) if isinstance(rows, Batch) else set().union(*rows)
        return bool(names) and names.issubset(self.setup.features)

    def learn(self, rows: Rows, labels: Sequence[Label | None], ids: Sequence[int] | None = None) -> None:
        """If any row is bad, none is learned. `ids` are for `forget`."""
        labels = self.spell(labels)
        if not self.are_windows(rows):
            self.rows.learn(rows, labels, ids, self.false_alarms)
            return
        batch = stack([as_batch(rows)], self.setup.features)
        row_ids = np.array([0] * len(batch) if ids is None else list(map(parse_id, ids)), np.int64)
        if not len(batch) == len(labels) == len(row_ids):
            raise InputError(
                f"got {len(batch)} rows, {len(labels)} labels and {len(row_ids)} ids: give one each"
            )
        for key, label in knowledge.spelled([y for y in labels if y is not None]).items():
            own, run = np.array([y == label for y in labels]), self.given.get(key)
            self.names.setdefault(key, label)
            self.given[key] = knowledge.extended(
                run, key, Batch(batch.names, batch.values[own]), row_ids[own]
            )
            self.stale |= run is None or checkpoint(run.count) != checkpoint(self.given[key].count)

    def forget(self, ids: Sequence[int], labels: Sequence[Label]) -> None:
        """Take back the rows that `learn` got with these ids and labels. It costs a refit, so pass all at once."""
        self.rows.forget(ids, [y for y in self.spell(labels) if y is not None])
        pairs = set(zip(ids, map(class_key, labels), strict=True))

        def left(episodes: list[Episode]) -> list[Episode]:
            gone = [np.array([(i, e.key) in pairs for i in e.ids.tolist()], bool) for e in episodes]
            return knowledge.without(episodes, gone)

        self.given = {run.key: run for run in left(list(self.given.values()))}
        self.imported, self.stale = left(self.imported), True

    def rename_class(self, old: Label, new: Label) -> None:
        """In the rows, and in the episodes that no label stands behind. If `new` exists, the two merge."""
        was, now = class_key(old), class_key(new)
        for label in self.rows.classifier.classes:
            if class_key(label) in (was, now) and (label != new or type(label) is not type(new)):
                self.rows.rename_class(label, new)
        if was != now and was in self.given:
            self.imported.append(self.given.pop(was))
        self.imported = [replace(e, key=now) if e.key == was else e for e in self.imported]
        self.names = {(now if key == was else key): y for key, y in self.names.items()}
        self.names.update({now: new} if now in self.names else {})
        self.stale = True

    def predict(self, rows: Rows, explain: bool = False) -> list[Prediction]:
        """It changes nothing. Windows are judged against the fleet's baseline; a pipeline knows their stream's."""
        units = self.setup.units if explain else None
        if self.knows_windows and (not self.rows.classifier.classes or self.are_windows(rows)):
            batch = stack([as_batch(rows)], self.setup.features)
            return self.fit.answer(batch, self.false_alarms, explain=explain, units=units)
        return self.rows.predict(rows, explain, units, self.false_alarms)

    def state(self) -> State:
        return {
            "setup": self.setup.state(),
            "normal": list(self.normal),
            "false_alarms": self.false_alarms,
            "rows": self.rows.state(),
            "fit": self.fit.state(),
            "fitted_on": [self._fitted_on, self.stale],
            "names": list(self.names.values()),
            "labelled": list(self.labelled.items()),
            "taught": episodes_state(list(self.taught.values())) | {"digests": list(self.taught)},
            "imported": episodes_state(self.imported),
            "given": episodes_state(list(self.given.values())),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        if "setup" not in state:
            return cls._from_format_1(state)
        model = cls(normal=state["normal"], false_alarms=state["false_alarms"])
        model.setup, model.rows = Setup.from_state(state["setup"]), RowLearner.from_state(state["rows"])
        model._fit, (model._fitted_on, stale) = Fit.from_state(state["fit"]), state["fitted_on"]
        model.stale = bool(stale)
        model.names = knowledge.spelled(state["names"])
        model.labelled = Counter({key: int(count) for key, count in state["labelled"]})
        model.taught = dict(
            zip(state["taught"]["digests"], episodes_from_state(state["taught"]), strict=True)
        )
        model.imported = episodes_from_state(state["imported"])
        model.given = {run.key: run for run in episodes_from_state(state["given"])}
        require(model.counts().keys() <= model.names.keys())
        return model

    @classmethod
    def _from_format_1(cls, state: State) -> Self:
        """It had one learner for windows and rows, whose memory of windows becomes examples."""
        sensors = {name: Sensor(float(period), unit) for name, period, unit in state["sensors"]}
        model = cls(sensors, state["window"], state["hop"])
        model.rows = RowLearner.from_state(state)
        classifier, counts = model.rows.classifier, state["classifier"]["counts"]
        model.imported, rows = knowledge.from_classifier(classifier, counts, model.setup.features)
        model.rows, model.stale = rows or model.rows, True
        kept = model.counts()
        model.names = {key: y for key, y in knowledge.spelled(classifier.classes).items() if kept[key]}
        for label in knowledge.spelled(classifier.classes).values():
            model.rename_class(label, label)
        return model

    @classmethod
    def _from_kind(cls, kind: str, state: State) -> Self:
        """A classifier saved on its own opens as a model too. The detector learns from the rows it remembers."""
        if kind != FPRFMMClassifier.__name__:
            return super()._from_kind(kind, state)
        model = cls()
        model.rows.classifier = FPRFMMClassifier.from_state(state)
        model.rows.detector.learn_rows(*model.rows.classifier.remembered())
        return model
