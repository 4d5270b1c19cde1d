"""Simulated pumps, and short ways to feed them to a pipeline."""

import numpy as np

from stream_fmm import Model, Pipeline, Sensor

FLOWS = {"normal": 9.0, "leak": 7.6, "clog": 10.4, "between": 8.3}


def pumps(window=1, hop=None, **options):
    return Pipeline(Model({"flow": Sensor(0.1, "l/min"), "heat": Sensor(1.0)}, window, hop), **options)


def running(start, end, state="normal", seed=0):
    noise = np.random.default_rng([seed, start]).normal
    fast, slow = np.arange(10 * start, 10 * end) / 10, np.arange(start, end, dtype=float)
    return {"flow": (fast, noise(FLOWS[state], 0.4, len(fast))), "heat": (slow, noise(60, 1, len(slow)))}


def send(pipeline, stream, start, end, state="normal"):
    return pipeline.ingest(stream, running(start, end, state, ord(stream[0])), end)


def teach(pipeline, stream, start, end, state, label=None):
    send(pipeline, stream, start, end, state)
    return pipeline.label(stream, start, end, label or state)


def labels(step):
    return [prediction["label"] for prediction in step.predictions]
