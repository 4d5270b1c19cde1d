"""What a model's sensors are, and how their samples become numbers. It imports without numba."""

from stream_fmm.sensors.inference import KIND_REASONS, agreed, infer_sensors
from stream_fmm.sensors.inlet import Inlet
from stream_fmm.sensors.sensor import KINDS, MAX_STATES, Kind, Sensor
from stream_fmm.sensors.setup import MAX_SENSORS, MAX_WINDOW_FEATURES, Setup

__all__ = [
    "KINDS",
    "KIND_REASONS",
    "MAX_SENSORS",
    "MAX_STATES",
    "MAX_WINDOW_FEATURES",
    "Inlet",
    "Kind",
    "Sensor",
    "Setup",
    "agreed",
    "infer_sensors",
]
