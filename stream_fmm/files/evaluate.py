"""How well a fresh model would have done on a recording, had each label come only after its episode."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from stream_fmm.align import HALF_TICK, Windows
from stream_fmm.arrays import Floats
from stream_fmm.files.episodes import Episode
from stream_fmm.files.recording import Progress, Recording
from stream_fmm.files.steps import steps
from stream_fmm.former_model import Model, Sensor
from stream_fmm.former_scores import Scores
from stream_fmm.inputs import Batch
from stream_fmm.window_ids import window_ids

_STEP_SAMPLES, _STEP_WINDOWS = 500_000, 5_000


@dataclass(slots=True)
class Evaluation:
    """A class's first episode can only teach, so `scores` leaves it out."""

    model: Model
    deployable: bool
    scores: Scores = field(default_factory=Scores)
    windows: int = 0
    taught: Counter[str] = field(default_factory=Counter)
    episodes: int = 0
    episodes_without_windows: int = 0


def evaluate(
    recording: Recording,
    window: float,
    hop: float,
    progress: Progress = lambda stage, done: None,
    *,
    deployable: bool = True,
) -> Evaluation:
    """Play the streams in order of name. Each window is predicted before its episode is learned.

    Only a `deployable` model's rare-class detector learns: it takes as long again, and changes no score.
    """
    progress("Evaluating", 0.0)
    sensors = {name: Sensor(period, recording.units.get(name)) for name, period in recording.periods.items()}
    result = Evaluation(Model(sensors, window, hop), deployable)
    stream, aligner = None, result.model.aligner()
    held: list[tuple[Floats, Floats]] = []
    total, done = sum(recording.counts.values()), 0
    for step in steps(recording, window, _STEP_SAMPLES, _STEP_WINDOWS * hop):
        if step.stream != stream:
            stream, aligner = step.stream, result.model.aligner()
        outcome = aligner.ingest(step.samples, step.until)
        recording.notes.leave_out_refused(outcome.reasons, outcome.messages)
        result.windows += len(outcome.windows)
        if step.episode and outcome.windows:
            held.append(_inside(outcome.windows, step.episode))
        for episode in step.ended:
            _finish(result, step.stream, episode, aligner.feature_names, held)
            held = []
        done += step.size
        progress("Evaluating", done / total)
    return result


def load_kernels() -> None:
    """Pay the compiler's start-up now, which can overlap with reading a file."""
    Model({"any": Sensor(1.0)}).aligner().ingest({"any": (np.arange(3.0), np.zeros(3))}, 3.0)


def _inside(windows: Windows, episode: Episode) -> tuple[Floats, Floats]:
    """The ends and the features of the windows that lie wholly inside the episode."""
    rows = (windows.starts >= episode.start - HALF_TICK) & (windows.ends <= episode.end + HALF_TICK)
    return windows.ends[rows], windows.batch.values[rows]


def _finish(
    result: Evaluation,
    stream: str,
    episode: Episode,
    names: tuple[str, ...],
    held: list[tuple[Floats, Floats]],
) -> None:
    """Score an episode's windows, and then learn them. The model has not changed since they closed."""
    result.episodes += 1
    pieces = [(ends, Batch(names, values)) for ends, values in held if len(ends)]
    result.episodes_without_windows += not pieces
    for _, batch in pieces if episode.label in result.taught else ():
        result.scores.add([episode.label] * len(batch), result.model.classifier.predict_rows(batch))
    learn = result.model.learn if result.deployable else result.model.classifier.learn_rows
    for ends, batch in pieces:
        learn(batch, [episode.label] * len(batch), window_ids(stream, ends).tolist())
        result.taught[episode.label] += len(batch)
