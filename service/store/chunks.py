"""The stored form of windows: a few neighbours of one stream, with the answers that they got."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from pydantic_core import from_json, to_json

from service.schemas.replies import WindowPrediction
from stream_fmm import archive
from stream_fmm.arrays import Floats


@dataclass
class Chunk:
    """`layout` numbers the list of names that `features` follows. `answers` is a JSON list of predictions.

    A row of `bands` has each sensor's low and then each one's high. Labelled examples do without them.
    """

    layout: int
    features: Floats
    answers: bytes
    bands: Floats = field(default_factory=lambda: np.empty((0, 0)))

    @cached_property
    def predictions(self) -> list[WindowPrediction]:
        predictions: list[WindowPrediction] = from_json(self.answers)
        return predictions

    def only(self, index: int) -> "Chunk":
        return Chunk(self.layout, self.features[index : index + 1], to_json([self.predictions[index]]))

    def to_bytes(self) -> bytes:
        answers = np.frombuffer(self.answers, np.uint8)
        return archive.dumps(
            {"layout": self.layout, "features": self.features, "answers": answers, "bands": self.bands}
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        state = archive.loads(data)
        return cls(state["layout"], state["features"], state["answers"].tobytes(), state["bands"])
