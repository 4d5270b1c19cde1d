"""What all the streams of a model share."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

from pydantic_core import from_json

from stream_fmm.archive import State
from stream_fmm.arrays import Floats, Ints
from stream_fmm.former_model import Model
from stream_fmm.former_scores import Scores
from stream_fmm.inputs import Batch, Label


@dataclass(eq=False, slots=True)
class Learner:
    """The library's model and its scores. Recovery repeats the methods in `ACTIONS`, as for a stream.

    `layouts` lists the feature names that stored windows have had, which grow when a sensor is added.
    """

    ACTIONS: ClassVar = frozenset({"learn_row", "learn_windows", "forget", "add_layout"})
    id: ClassVar = 0

    model: Model = field(default_factory=Model)
    scores: Scores = field(default_factory=Scores)
    layouts: list[tuple[Hashable, ...]] = field(default_factory=list)
    max_wait: float | None = None

    def learn_row(self, features: str, label: Label, predicted: Label | None) -> None:
        """The features come as JSON, which keeps users' names out of the journal's own keys."""
        self.model.learn([from_json(features)], [label])
        self.scores.add([label], [predicted])

    def learn_windows(
        self, layout: int, features: Floats, ids: Ints, labels: list[Label], predicted: list[Label | None]
    ) -> None:
        self.model.learn(self.batch(layout, features), labels, ids.tolist())
        self.scores.add(labels, predicted)

    def forget(self, ids: Ints, labels: list[Label], predicted: list[Label | None]) -> None:
        self.model.forget(ids.tolist(), labels)
        self.scores.remove(labels, predicted)

    def add_layout(self, names: Sequence[Hashable]) -> None:
        self.layouts.append(tuple(names))

    def batch(self, layout: int, features: Floats) -> Batch:
        return Batch(self.layouts[layout], features)

    def state(self) -> State:
        return {
            "model": self.model.state(),
            "scores": self.scores.state(),
            "layouts": list(self.layouts),
            "max_wait": self.max_wait,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        layouts = [tuple(names) for names in state["layouts"]]
        return cls(
            Model.from_state(state["model"]), Scores.from_state(state["scores"]), layouts, state["max_wait"]
        )
