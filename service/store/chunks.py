"""The stored form of windows: a few neighbours of one stream, with the answers that they got."""

import struct
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from pydantic_core import from_json, to_json

from service.messages.errors import StoreError
from stream_fmm.arrays import Floats
from stream_fmm.replies import WindowPrediction

_CHECKSUM = struct.Struct("<I")
_SIZES = struct.Struct("<IIII")
_FLOAT = np.dtype("<f8")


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

    def only(self, index: int) -> Chunk:
        return Chunk(self.layout, self.features[index : index + 1], to_json([self.predictions[index]]))

    def to_bytes(self) -> bytes:
        """A checksum, the sizes, and the three contents. Nearly every request makes one, so it is plain."""
        sizes = _SIZES.pack(self.layout, *self.features.shape, self.bands.shape[1])
        arrays = (array.astype(_FLOAT, copy=False).tobytes() for array in (self.features, self.bands))
        content = b"".join((sizes, *arrays, self.answers))
        return _CHECKSUM.pack(zlib.crc32(content)) + content

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        content = data[_CHECKSUM.size :]
        if not content or data[: _CHECKSUM.size] != _CHECKSUM.pack(zlib.crc32(content)):
            raise StoreError("some stored windows are damaged: restore the store from a backup")
        layout, rows, features, bands = _SIZES.unpack_from(content)
        numbers = np.frombuffer(content, _FLOAT, rows * (features + bands), _SIZES.size).astype(np.float64)
        return cls(
            layout,
            numbers[: rows * features].reshape(rows, features),
            content[_SIZES.size + numbers.nbytes :],
            numbers[rows * features :].reshape(rows, bands),
        )
