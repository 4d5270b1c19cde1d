"""What healthy running looks like on each device, how far a window is from it, and when that is worth a flag.

Features go on a `scale`. A device's healthy windows fall into `regimes`, whose centres and spreads are its
`baselines`; `distance` measures a window against them. `naming` gives it a class, and a `budget` sets both limits.
A stream with no label has a `provisional` baseline, and an open label is only a `forecast`.
"""

from stream_fmm.health.budget import FALSE_ALARMS
from stream_fmm.health.provisional import Provisional

__all__ = ["FALSE_ALARMS", "Provisional"]
