"""The fit on awkward examples, and the kernel beside a plain reference."""

import numpy as np
import pytest

from stream_fmm import archive
from stream_fmm.features import Feature
from stream_fmm.fit import Fit
from stream_fmm.health.budget import HeldOut
from stream_fmm.health.distance import Gauge
from stream_fmm.health.scale import Scale
from stream_fmm.inputs import Batch
from stream_fmm.teaching.examples import Episode, Examples

FEATURES = tuple(
    Feature.of(s, statistic) for s in "xy" for statistic in ("mean", "trend", "deviation", "sway")
)


def awkward(random, count):
    values = np.abs(random.normal(random.choice([0, 5]), 1, (count, len(FEATURES))))
    for odd in random.choice([np.nan, 0, 7, 1e300, np.inf, 1e60], 3):
        values[random.random(count) < random.choice([0, 0.1, 1]), random.integers(len(FEATURES))] = odd
    return values


@pytest.mark.parametrize("seed", range(16))
def test_any_examples_give_the_same_fit_twice_and_finite_answers(seed):
    random, episodes = np.random.default_rng(seed), []
    for number in range(random.integers(1, 7)):
        ranks = np.arange(random.choice([1, 2, 5, 40]))
        stream, key = [None, "a", "b"][random.integers(3)], ["ok", "ok", "off", "leak"][random.integers(4)]
        batch, forecast = Batch(FEATURES, awkward(random, len(ranks))), random.random() < 0.3
        episodes.append(
            Episode(stream, key, forecast, len(ranks), ranks, ranks + 100.0 * number, ranks, batch)
        )
    examples = Examples.of(episodes, {episode.key: episode.key for episode in episodes}, FEATURES)
    fit, again = (Fit.derive(examples, {"ok", "off"}) for _ in range(2))
    assert archive.dumps(fit.state()) == archive.dumps(again.state())
    batch = Batch(FEATURES, np.vstack([awkward(random, 6), np.full(len(FEATURES), np.nan)]))
    for stream in ("a", "new"):
        answers = fit.answer(batch, 0.03, stream, explain=True)
        assert answers[-1]["status"] == "unknown"
        for own in answers:
            assert sum(own["probabilities"].values()) == pytest.approx(1)
            assert 0 <= (own["anomaly"] or 0) < 1e6 and 0 <= own["confidence"] <= 1


def test_the_distance_is_that_of_the_softened_departures_from_the_nearest_regime():
    random, features = np.random.default_rng(0), [own for own in FEATURES if not own.context]
    regimes = [
        np.abs(random.normal(level, 1, (200, 6)) + random.normal(0, 1, (200, 1))) for level in (10, 60)
    ]
    scale = Scale.of(features, regimes[0].mean(axis=0))
    gauge = Gauge.fit(scale, [scale(rows) for rows in regimes], [True, True])
    values = np.vstack([regimes[0][:5] + 8, regimes[1][:5]])
    values[0, 1] = np.nan
    measured = gauge.measure(values)
    assert measured.regimes.tolist() == [0] * 5 + [1] * 5
    plain = ((scale(values) - gauge.centres[measured.regimes]) * gauge.gains[measured.regimes]).clip(-30, 30)
    soft = np.nan_to_num(plain / (1 + (plain / 5) ** 2) ** 0.25)
    squares = np.square(soft).sum(axis=1) - np.square(soft @ gauge.axes.T).sum(axis=1)
    assert measured.distances == pytest.approx(
        np.sqrt(squares / gauge.rest / np.isfinite(plain).sum(axis=1)), 1e-3
    )


def test_a_limit_goes_on_rising_past_the_scores_that_were_seen():
    held_out = HeldOut(np.random.default_rng(0).exponential(1, 2000))
    for share in (0.2, 0.02, 1e-4):
        assert held_out.limit(share) == pytest.approx(-np.log(share), 0.15)
