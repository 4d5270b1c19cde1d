"""What a baseline looks like to a reader, and why a window departs from it."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from stream_fmm.arrays import Floats, Singles
from stream_fmm.features import Feature
from stream_fmm.health.baselines import Baseline, Source
from stream_fmm.health.provisional import WINDOWS
from stream_fmm.results import Driver, Explanation, Prediction
from stream_fmm.rules import Units, nothing_learned, wording

_SPREADS = 2
"""The usual range lies so many either side of the centre."""
_PLAIN_BONUS = 1.5
"""A sensor's mean reads best, so another of its statistics must depart this much further to be shown."""


class BaselineReport(TypedDict):
    """`needed` counts the windows until a provisional baseline. `sensors` has each one's usual window mean."""

    source: Source | None
    windows: int
    needed: int | None
    sensors: dict[str, dict[str, float]]


def describe(baseline: Baseline | None, features: Sequence[Feature], seen: int) -> BaselineReport:
    """Of its main regime. `seen` is how many windows the provisional baseline has had."""
    if baseline is None:
        return BaselineReport(source=None, windows=seen, needed=WINDOWS - seen or None, sensors={})
    sensors = {
        feature.sensor: {"low": low, "high": high}
        for feature, (low, high) in zip(features, _usual(baseline, 0).T.tolist(), strict=True)
        if feature.statistic in ("mean", "rate") and low < high
    }
    needed = WINDOWS - seen if baseline.source == "fleet" and seen < WINDOWS else None
    return BaselineReport(source=baseline.source, windows=baseline.windows, needed=needed, sensors=sensors)


def explain(
    prediction: Prediction,
    features: Sequence[Feature],
    values: Floats,
    departures: Singles,
    baseline: Baseline,
    regime: int,
    units: Units,
) -> Explanation:
    """For a model that has been taught nothing: the farthest feature of each sensor behind the flag."""
    why, usual, squares = nothing_learned(), _usual(baseline, regime), np.square(departures)
    merits = np.abs(departures) * [_PLAIN_BONUS if own.statistic == "mean" else 1 for own in features]
    for sensor in prediction["sensors"]:
        own = np.array([feature.sensor == sensor for feature in features])
        column = int(np.argmax(merits * own))
        driver = Driver(
            feature=str(features[column]),
            sensor=sensor,
            unit=features[column].unit(units.get(sensor)),
            low=None,
            high=None,
            baseline=baseline.scale.readings(baseline.gauge.centres[regime]).item(column),
            value=values.item(column),
            share=float(squares[own].sum() / squares.sum()),
            usual_label="the baseline",
            usual_low=usual.item(0, column),
            usual_high=usual.item(1, column),
            text="",
        )
        driver["text"] = wording.driver(driver)
        why["drivers"].append(driver)
    opening = (
        f"{'Unlike' if prediction['novel'] else 'Like'} this stream's first windows; nothing is labelled yet"
    )
    why["novel"] = prediction["novel"]
    why["text"] = "\n".join(f"{line}." for line in (opening, *(own["text"] for own in why["drivers"])))
    return why


def _usual(baseline: Baseline, regime: int) -> Floats:
    """Each feature's low and high reading. They are equal for one that was never seen."""
    centres, gains = baseline.gauge.centres[regime], baseline.gauge.gains[regime]
    reach = np.divide(_SPREADS, gains, out=np.zeros(len(gains)), where=gains > 0)
    return baseline.scale.readings(np.array([centres - reach, centres + reach]))
