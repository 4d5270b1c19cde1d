"""From samples at many rates to windows of features.

A sample passes `intake` (and `screening`, if its batch is unusual) and waits in the `buffer`. The `clock` and
`closing` say when a window of the `grid` is over; `features` and `context` measure it; `history` remembers
the times that then leave the buffer. `aligner` runs those steps.
"""

from stream_fmm.align.aligner import TimeScaleAligner
from stream_fmm.align.health import SensorHealth
from stream_fmm.align.report import Ingested
from stream_fmm.align.statistics import CONTEXT, MAGNITUDES, STATISTICS
from stream_fmm.align.windows import Window, Windows

__all__ = [
    "CONTEXT",
    "MAGNITUDES",
    "STATISTICS",
    "Ingested",
    "SensorHealth",
    "TimeScaleAligner",
    "Window",
    "Windows",
]
