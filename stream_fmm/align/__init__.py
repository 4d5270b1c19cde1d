"""From samples at many rates to windows of features.

`intake` puts each call's samples into the `buffer`, through `screening` if they are unusual. The `clock` says
how far time is complete, the `grid` which windows that closes, and `measuring` has them measured. `resets` tells
old data from a clock that has gone back. `aligner` runs those steps.
"""

from stream_fmm.align.aligner import MAX_CLOCK_LEAD_SECONDS, MAX_PENDING, TimeScaleAligner
from stream_fmm.align.grid import HALF_TICK
from stream_fmm.align.health import SensorHealth
from stream_fmm.align.layout import STANDING_HOPS
from stream_fmm.align.report import REASONS, Ingested
from stream_fmm.align.windows import Window, Windows
from stream_fmm.features.statistics import CONTEXT, MAGNITUDES, STATISTICS

__all__ = [
    "CONTEXT",
    "HALF_TICK",
    "MAGNITUDES",
    "MAX_CLOCK_LEAD_SECONDS",
    "MAX_PENDING",
    "REASONS",
    "STANDING_HOPS",
    "STATISTICS",
    "Ingested",
    "SensorHealth",
    "TimeScaleAligner",
    "Window",
    "Windows",
]
