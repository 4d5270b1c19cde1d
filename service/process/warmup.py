"""Runs every compiled kernel once, so that no request waits for one. An image's build calls it too."""

import numpy as np

from stream_fmm import lineprotocol
from stream_fmm.model import Model
from stream_fmm.pipeline import Pipeline
from stream_fmm.sensors import KINDS, Sensor

_SECONDS = 80


def warm_up() -> None:
    lineprotocol.parse(b'pump,stream=a flow=1.5,mode="run" 1')
    _warm_windows()
    _warm_rows()


def _warm_windows() -> None:
    pipeline = Pipeline(Model({"fast": Sensor(0.02)} | {kind: Sensor(1.0, kind=kind) for kind in KINDS}, 1))
    random = np.random.default_rng(0)
    samples = {kind: (0.0, random.integers(3, size=_SECONDS)) for kind in KINDS}
    pipeline.ingest("a", samples | {"fast": (0.0, random.normal(size=50 * _SECONDS))}, _SECONDS)
    pipeline.label("a", 0, _SECONDS - 10, "normal")
    pipeline.label("a", _SECONDS - 10, _SECONDS, "rare")
    pipeline.ingest("a", {"fast": (_SECONDS, random.normal(size=500))}, _SECONDS + 10)
    pipeline.explain("a", _SECONDS)
    pipeline.model.rules()


def _warm_rows() -> None:
    pipeline, points = Pipeline(Model()), np.random.default_rng(0).normal(size=(_SECONDS, 2)).tolist()
    rows = [{"x": x, "y": (y, y + 1)} for x, y in points]
    pipeline.learn(rows, ["rare" if row % 8 == 0 else "usual" for row in range(len(rows))])
    pipeline.model.learn(rows[:1], ["usual"], [1])
    pipeline.model.forget([1], ["usual"])
    pipeline.model.predict(rows, explain=True)
    pipeline.model.rules()
