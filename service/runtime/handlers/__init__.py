"""What each command does, one module for each subject."""

from service.runtime.handlers import events, labels, models, rows, samples, streams, timeline

__all__ = ["events", "labels", "models", "rows", "samples", "streams", "timeline"]
