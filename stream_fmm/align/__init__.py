"""From samples at many rates to windows of features.

`intake` sends each batch through `appending` or, if it is unusual, `screening`, into the `buffer`. The
`clock` and `closing` say when a window of the `grid` is over; `features` and `context` measure it;
`history` remembers the times that then leave the buffer. `aligner` runs those steps.
"""

from stream_fmm.align.aligner import TimeScaleAligner
from stream_fmm.align.health import SensorHealth
from stream_fmm.align.report import Ingested
from stream_fmm.align.windows import Window, Windows
from stream_fmm.features.statistics import CONTEXT, MAGNITUDES, STATISTICS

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
