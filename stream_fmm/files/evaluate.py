"""How a fresh model would have done on a recording, had each label come only after its episode."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from stream_fmm.alarms import AlarmEvent, describe
from stream_fmm.files.recording import Progress, Recording
from stream_fmm.history import MemoryHistory
from stream_fmm.model import Model
from stream_fmm.pipeline import Pipeline
from stream_fmm.playing import Player, perform
from stream_fmm.sensors import Sensor
from stream_fmm.teaching.classes import class_key

_MOVE_WINDOWS, _RULES_A_CLASS = 5_000, 2


def evaluate(
    recording: Recording, model: Model, progress: Progress = lambda stage, done: None
) -> dict[str, Any]:
    """Play the streams through a pipeline in order of name, which teaches the model. Returns plain data."""
    assert model.window and model.hop
    progress("Evaluating", 0.0)
    pipeline, alarms, done = (
        Pipeline(model, MemoryHistory(samples=False)),
        dict[tuple[str, int], AlarmEvent](),
        0,
    )
    lasts = {stream: span.last for stream, span in recording.streams.items()}
    player = Player(model.sensors, model.window, recording.episodes, lasts, _MOVE_WINDOWS * model.hop)
    model.described = False  # only the last fit's rules are shown
    for move in player.moves(recording.parts()):
        step = perform(pipeline, move)
        recording.notes.leave_out_refused(step.ingested.reasons, step.ingested.messages)
        alarms |= {(move.stream, own["number"]): own for own in step.alarms if own["change"] != "noted"}
        progress("Evaluating", (done := done + move.size) / recording.counts.total())
    model.described = model.stale = True
    streams, counts = pipeline.streams.values(), model.counts()
    rules, labels = sorted(model.rules(), key=lambda rule: -rule["support"]), sorted(model.classes, key=str)
    used = sum(count > 0 for stream in streams for count in stream.counts.values())
    return {
        "window": model.window,
        "hop": model.hop,
        "windows": sum(stream.windows for stream in streams),
        "still_learning": [
            s.name for s in streams if not s.prediction or s.prediction["status"] == "learning"
        ],
        "learned": {label: counts[class_key(label)] for label in labels},
        "episodes_without_windows": sum(map(len, recording.episodes.values())) - used,
        **pipeline.scores(),
        "unusual": list(_unusual(alarms, recording)),
        "rule_count": len(rules),
        "rules": [
            rule for label in labels for rule in [r for r in rules if r["label"] == label][:_RULES_A_CLASS]
        ],
    }


def _unusual(alarms: dict[tuple[str, int], AlarmEvent], recording: Recording) -> Iterable[dict[str, Any]]:
    """The alarms that no label explains, each as it last stood."""
    for (stream, _), alarm in alarms.items():
        start, end = alarm["start"], alarm["end"] or recording.streams[stream].last
        labelled = sum(
            max(0, min(end, own.end or end) - max(start, own.start))
            for own in recording.episodes.get(stream, ())
        )
        if 2 * labelled <= end - start:
            text = describe(alarm["kind"], alarm["label"], alarm["sensors"])
            own = {"start": start, "end": end, "anomaly": alarm["anomaly"], "sensors": alarm["sensors"]}
            yield {"stream": stream, **own, "kind": alarm["kind"], "label": alarm["label"], "text": text}


def load_kernels() -> None:
    """Pay the compiler's start-up now, which can overlap with reading a file."""
    Pipeline(Model({"any": Sensor(1.0)})).ingest("any", {"any": (np.arange(3.0), np.zeros(3))}, 3.0)
