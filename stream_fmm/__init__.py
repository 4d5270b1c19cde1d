"""Online classification of multi-rate sensor streams with fuzzy min-max rules."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stream_fmm.align import TimeScaleAligner, Window
    from stream_fmm.errors import FormatError, InputError, LimitError, NotFoundError, StreamFMMError
    from stream_fmm.files.frame import read_frame
    from stream_fmm.fmm.classifier import FPRFMMClassifier
    from stream_fmm.inputs import Interval
    from stream_fmm.model import Model
    from stream_fmm.pipeline import Pipeline
    from stream_fmm.plotting import plot
    from stream_fmm.rfm.classifier import RFMClassifier
    from stream_fmm.rfm.detector import ImbalanceDetector
    from stream_fmm.sensors import Sensor

__all__ = [
    "FPRFMMClassifier",
    "FormatError",
    "ImbalanceDetector",
    "InputError",
    "Interval",
    "LimitError",
    "Model",
    "NotFoundError",
    "Pipeline",
    "RFMClassifier",
    "Sensor",
    "StreamFMMError",
    "TimeScaleAligner",
    "Window",
    "plot",
    "read_frame",
]

# Names load on first use, so that the command line and the client start without numba.
_MODULES = ("errors", "inputs", "sensors", "align", "fmm.classifier", "rfm.detector", "model", "pipeline")
_FUNCTIONS = {"plot": ("plotting",), "read_frame": ("files.frame",)}


def __getattr__(name: str) -> Any:
    for module in _FUNCTIONS.get(name, _MODULES) if name in __all__ else ():
        if (found := getattr(import_module(f"{__name__}.{module}"), name, None)) is not None:
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
