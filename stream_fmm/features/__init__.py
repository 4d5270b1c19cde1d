"""What is measured in a window."""

from stream_fmm.features.feature import Feature

__all__ = ["Feature"]
