"""One model as the service holds it: its sensors and windows, a learner, and a detector."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from stream_fmm.align import TimeScaleAligner
from stream_fmm.archive import State, require
from stream_fmm.errors import InputError
from stream_fmm.fmm.classifier import FPRFMMClassifier
from stream_fmm.inputs import Label, Rows
from stream_fmm.learning.parsing import Width
from stream_fmm.results import ImbalanceReport, Prediction, Rule
from stream_fmm.rfm.detector import ImbalanceDetector
from stream_fmm.rules import Units
from stream_fmm.storable import Storable

_PLAUSIBLE = 0.1
"""The detector leans towards rare classes. Its alert stands only if the learner gives the class this probability."""


@dataclass(frozen=True, slots=True)
class Sensor:
    period: float
    """Seconds between samples."""
    unit: str | None = None


class Model(Storable):
    """What all the streams of one kind of device share. It serves one caller at a time.

    Without sensors it has no windows, and learns and predicts rows alone.
    """

    def __init__(
        self,
        sensors: Mapping[str, Sensor] | None = None,
        window: float | None = None,
        hop: float | None = None,
    ) -> None:
        self.sensors = dict(sensors or {})
        self.window, self.hop = window, hop
        if self.sensors:
            aligner = self.aligner()
            self.window, self.hop = aligner.window, aligner.hop
        self.classifier = FPRFMMClassifier()
        self.detector = ImbalanceDetector()

    def aligner(self) -> TimeScaleAligner:
        """A fresh aligner, for one stream."""
        if not self.sensors:
            raise InputError("the model has no sensors: declare them, each with its period")
        return TimeScaleAligner(
            {name: sensor.period for name, sensor in self.sensors.items()}, self.window, self.hop
        )

    @property
    def learned(self) -> int:
        return self.classifier.learned

    @property
    def classes(self) -> list[Label]:
        return self.classifier.classes

    @property
    def features(self) -> list[str]:
        return [str(name) for name in self.classifier.features if not isinstance(name, Width)]

    @property
    def theta(self) -> float:
        return self.classifier.current_theta

    @property
    def rule_count(self) -> int:
        return self.classifier.rule_count

    def _units(self) -> Units:
        return {name: sensor.unit for name, sensor in self.sensors.items()}

    def rules(self, limit: int | None = None) -> list[Rule]:
        return self.classifier.read_rules(self._units(), limit)

    def imbalance(self) -> ImbalanceReport:
        return self.detector.report()

    def learn(self, rows: Rows, labels: Sequence[Label | None], ids: Sequence[int] | None = None) -> None:
        """Teach the learner and the detector. If any row is bad, none is learned.

        The result does not depend on how rows are split between calls. `ids` are for `forget`.
        """
        self.classifier.learn_rows(rows, labels, ids)
        self.detector.learn_rows(rows, labels, ids)

    def forget(self, ids: Sequence[int], labels: Sequence[Label]) -> None:
        """Take back the rows that were learned with these ids and labels. It costs a refit, so pass all at once."""
        self.classifier.forget(ids, labels)
        self.detector.forget(ids, labels)

    def predict(self, rows: Rows, explain: bool = False) -> list[Prediction]:
        """It changes nothing, and a row's answer does not depend on the rows beside it."""
        predictions = self.classifier.answer_rows(rows, explain, self._units() if explain else None)
        for prediction, alert in zip(predictions, self.detector.alert_rows(rows), strict=True):
            if alert and prediction["probabilities"].get(alert["label"], 0.0) >= _PLAUSIBLE:
                prediction["rare"] = alert
        return predictions

    def state(self) -> State:
        return {
            "sensors": [[name, sensor.period, sensor.unit] for name, sensor in self.sensors.items()],
            "window": self.window,
            "hop": self.hop,
            "classifier": self.classifier.state(),
            "detector": self.detector.state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        require(
            all(isinstance(name, str) and isinstance(unit, str | None) for name, _, unit in state["sensors"])
        )
        require(all(isinstance(state[name], int | float | None) for name in ("window", "hop")))
        sensors = {name: Sensor(float(period), unit) for name, period, unit in state["sensors"]}
        model = cls(sensors, state["window"], state["hop"])
        model.classifier = FPRFMMClassifier.from_state(state["classifier"])
        model.detector = ImbalanceDetector.from_state(state["detector"])
        return model

    @classmethod
    def _from_kind(cls, kind: str, state: State) -> Self:
        """A classifier saved on its own opens as a model too. The detector learns from the rows it remembers."""
        if kind != FPRFMMClassifier.__name__:
            return super()._from_kind(kind, state)
        model = cls()
        model.classifier = FPRFMMClassifier.from_state(state)
        model.detector.learn_rows(*model.classifier.remembered())
        return model
