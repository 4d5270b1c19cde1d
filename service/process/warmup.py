"""Runs every compiled kernel once, so that no request waits for one. An image's build calls it too."""

import numpy as np

from service.messages.samples import Samples
from stream_fmm import lineprotocol
from stream_fmm.align import TimeScaleAligner
from stream_fmm.inputs import Batch
from stream_fmm.model import Model
from stream_fmm.sensors import Sensor

_SECONDS = 80


def warm_up() -> None:
    lineprotocol.parse(b"pump,stream=a flow=1.5,on=t,count=2i 1\npump flow=1")
    model = Model({"fast": Sensor(0.02), "slow": Sensor(1.0)}, window=2, hop=1)
    batch = _align(model.aligner())
    labels = ["rare" if row % 8 == 0 else "usual" for row in range(len(batch))]
    model.learn(batch, labels, range(1, len(batch) + 1))
    model.predict(batch)
    row = {"fast mean": 0.5, "slow mean": (0.0, 1.0)}
    model.learn([row], ["usual"])
    model.predict([row], explain=True)
    model.classifier.predict_one(row)
    model.forget([1], labels[:1])
    model.rules()
    Model.from_bytes(model.to_bytes()).predict([row])


def _align(aligner: TimeScaleAligner) -> Batch:
    noise = np.random.default_rng(0).normal
    times = np.arange(float(_SECONDS))
    samples = Samples.pack({"fast": (0.0, noise(size=50 * _SECONDS)), "slow": (times, noise(size=_SECONDS))})
    windows = aligner.ingest(samples.unpack(), now=float(_SECONDS)).windows
    aligner.ingest(samples.unpack(), complete_until=float(_SECONDS))
    faulty = np.array([_SECONDS + 1, _SECONDS, -1e4, 0.5, np.nan, 1e6])
    aligner.ingest({"slow": (faulty, np.ones(len(faulty)))})
    aligner.stop_waiting("slow")
    aligner.health()
    TimeScaleAligner.from_state(aligner.state())
    return windows.batch
