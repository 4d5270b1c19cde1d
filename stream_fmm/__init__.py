"""Online classification of multi-rate sensor streams with fuzzy min-max rules."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stream_fmm.align import TimeScaleAligner, Window
    from stream_fmm.errors import FormatError, InputError, LimitError, StreamFMMError
    from stream_fmm.fmm.classifier import FPRFMMClassifier
    from stream_fmm.inputs import Interval
    from stream_fmm.model import Model, Sensor
    from stream_fmm.rfm.classifier import RFMClassifier
    from stream_fmm.rfm.detector import ImbalanceDetector

__all__ = [
    "FPRFMMClassifier",
    "FormatError",
    "ImbalanceDetector",
    "InputError",
    "Interval",
    "LimitError",
    "Model",
    "RFMClassifier",
    "Sensor",
    "StreamFMMError",
    "TimeScaleAligner",
    "Window",
]

# Names load on first use, so that the command line and the client start without numba.
_MODULES = ("errors", "inputs", "align", "fmm.classifier", "rfm.detector", "model")


def __getattr__(name: str) -> Any:
    for module in _MODULES if name in __all__ else ():
        if (found := getattr(import_module(f"{__name__}.{module}"), name, None)) is not None:
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
