"""From samples at many rates to windows of features.

A sample is checked (`screening`, `jumps`) and waits in the `buffer`. When a window of the `grid` closes,
`features` measures it, and `history` remembers the times that leave the buffer. `aligner` runs those steps.
"""

from stream_fmm.align.aligner import TimeScaleAligner
from stream_fmm.align.health import SensorHealth
from stream_fmm.align.report import Ingested
from stream_fmm.align.windows import Window, Windows

__all__ = ["Ingested", "SensorHealth", "TimeScaleAligner", "Window", "Windows"]
