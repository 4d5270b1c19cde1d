"""Each kind of sensor tells two states of a machine apart, with nothing declared."""

import numpy as np
import pytest

from stream_fmm import Model, Pipeline

EPISODE = 600
SECONDS = np.arange(8.0 * EPISODE)
FAULTY = SECONDS // EPISODE % 2 == 1
LATER = SECONDS >= 2 * EPISODE
NOISE = np.random.default_rng(0).normal(size=len(SECONDS))
CHANGED = ~FAULTY | (SECONDS % EPISODE == 0)
TOTAL = np.cumsum(np.where(FAULTY, 3, 1) + NOISE / 10)
SIGNALS = {
    "level": (SECONDS, 1e7 + np.where(FAULTY, -0.006, 0.006) + NOISE / 1000),
    "held": (SECONDS[CHANGED], np.where(FAULTY, 0, 400 + 10 * NOISE)[CHANGED]),
    "state": (SECONDS[::EPISODE], np.array(["RUN", "TRIP"] * 4)),
    "angle": (SECONDS, (np.where(FAULTY, 180, np.where(LATER, -1, 1)) + 8 * NOISE) % 360),
    "counter": (SECONDS, np.where(SECONDS < 3000, 1e6 + TOTAL, TOTAL - TOTAL[3000])),
}


@pytest.mark.parametrize("kind", SIGNALS)
def test_later_episodes_are_named(kind):
    pipeline = Pipeline(Model("auto", 20))
    samples = {"x": SIGNALS[kind], "room": (SECONDS, 20 + NOISE[::-1] / 10)}
    ranges = [
        (start, start + EPISODE, ["normal", "jam"][start // EPISODE % 2]) for start in range(0, 2400, EPISODE)
    ]
    answers = pipeline.run(samples, ranges)[2400 // 20 :]
    assert pipeline.model.sensors["x"].kind == kind
    flagged, faulty = (answers["label"] == "jam").to_numpy(), FAULTY[2400::20]
    assert flagged[faulty].mean() >= 0.9
    assert flagged[~faulty].mean() <= 0.1
