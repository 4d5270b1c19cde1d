"""What healthy running looks like on each device, and how far a window is from it."""

from stream_fmm.health.provisional import Provisional

FALSE_ALARMS = 0.02

__all__ = ["FALSE_ALARMS", "Provisional"]
