"""Small made-up streams for the learners' tests."""

import numpy as np

from stream_fmm import TimeScaleAligner

LEVELS = {
    "normal": (9.1, 4.0, 1.0),
    "leak": (7.9, 4.0, 1.0),
    "wear": (9.1, 4.0, 2.0),
    "surge": (9.1, 5.5, 1.0),
}
"""Flow, pressure, and the size of the vibration."""
PERIODS = {"flow": 0.1, "pressure": 0.1, "vibration": 0.02}


def pump_windows(state, count, seed=0, edit=None):
    """The features of so many windows of a pump. `edit` may change the samples first."""
    random = np.random.default_rng([seed, list(LEVELS).index(state)])
    flow, pressure, vibration = LEVELS[state]
    load = np.repeat(random.normal(0, 0.06, count), 40)
    samples = {
        "flow": flow + load + random.normal(0, 0.2, 40 * count),
        "pressure": pressure - load + random.normal(0, 0.1, 40 * count),
        "vibration": random.normal(0, vibration, 200 * count),
    }
    samples = edit(samples) if edit else samples
    aligner = TimeScaleAligner(PERIODS, window=4)
    windows = aligner.ingest(
        {name: (0.0, v) for name, v in samples.items()}, complete_until=4.0 * count
    ).windows
    return [window.features for window in windows]


def teach(model, edit=None, **counts):
    for state, count in counts.items():
        model.learn_many(pump_windows(state, count, edit=edit), [state] * count)
    return model


def recall(model, state, edit=None):
    return np.mean(
        [answer == state for answer in model.predict_many(pump_windows(state, 40, seed=9, edit=edit))]
    )


def blobs(rows, features=4, classes=3, seed=0, apart=3.0):
    """Rows and labels. The classes stay where they are whatever the seed."""
    centres = np.random.default_rng(99).normal(0, apart, (classes, features))
    random = np.random.default_rng(seed)
    labels = random.integers(classes, size=rows)
    return centres[labels] + random.normal(size=(rows, features)), labels
