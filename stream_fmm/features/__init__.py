"""What is measured in a window.

`statistics` and `bands` say which features a sensor gets, and import without numba. `levels`, `kinds` and
`spectra` compute them.
"""

from stream_fmm.features.feature import Feature

__all__ = ["Feature"]
