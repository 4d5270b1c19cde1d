"""Sending a recording to a server. Sending it again changes nothing."""

import math
import time
from dataclasses import asdict, dataclass

from stream_fmm.client import Client, ClientError
from stream_fmm.column_names import find
from stream_fmm.files.notes import listing
from stream_fmm.files.options import FileError
from stream_fmm.files.recording import Progress, Recording
from stream_fmm.frames import Range
from stream_fmm.inputs import Label
from stream_fmm.playing import Move, Player
from stream_fmm.teaching.classes import class_key

MEMORY_BYTES = 96 << 20
_STEP_SAMPLES, _STEP_WINDOWS = 50_000, 2_000
_PACED_STEP_SECONDS = 0.25
_LONGEST_PAUSE_PERIODS = 100  # Or one wrong year in the file would stop a paced replay for good.


@dataclass(frozen=True, slots=True)
class Target:
    """A model on the server, and its name for each of the file's sensors."""

    model: str
    window: float
    hop: float
    sensors: dict[str, str]


@dataclass(slots=True)
class Replayed:
    """What the server made of the samples and labels."""

    accepted: int = 0
    duplicates: int = 0
    late: int = 0
    rejected: int = 0
    predictions: int = 0
    labels_sent: int = 0
    labels_present: int = 0
    windows_learned: int = 0

    def describe(self) -> list[str]:
        lines = [
            f"samples: {self.accepted:,} accepted, {self.duplicates:,} duplicates, {self.late:,} late, "
            f"{self.rejected:,} rejected; {self.predictions:,} windows predicted",
            f"labels: {self.labels_sent:,} sent, {self.labels_present:,} already there; "
            f"{self.windows_learned:,} windows learned",
        ]
        if self.duplicates or self.late:
            lines.append(
                "the server already had this time for the stream, as after an earlier run; "
                "if the file is of another device, pass --stream"
            )
        return lines


def find_model(client: Client, model: str) -> bool:
    """Whether the model exists. This also shows that the server answers, before a long file is read."""
    try:
        client.model(model)
    except ClientError as error:
        if error.status != 404:
            raise
        return False
    return True


def prepare(
    client: Client, model: str, recording: Recording, window: float | None, hop: float | None
) -> Target:
    """Create the model, or add the sensors that it lacks. What it has wins over what was inferred."""
    summary = client.model(model) if find_model(client, model) else None
    known = summary["sensors"] if summary else {}
    if summary and known:
        for flag, given, present in (("window", window, summary["window"]), ("hop", hop, summary["hop"])):
            if given not in (None, present):
                raise FileError(
                    f"the model {model!r} has a {flag} of {present:g} s: drop --{flag} or change --model"
                )
        window, hop = summary["window"], summary["hop"]
        recording.notes.say(
            f"the model {model!r} exists, and keeps its periods, window ({window:g} s) and hop"
        )
    if not known or window is None or hop is None:
        window, hop = recording.choose_window(window, hop)
    sensors = {name: name for name in recording.sensors}
    if known and recording.aliases:
        from stream_fmm.lineprotocol import resolve

        sensors = resolve(sensors, recording.aliases, known)
    unclaimed = [name for name in known if name not in sensors.values()]
    spelled = {name: own if own in known else find(own, unclaimed) or own for name, own in sensors.items()}
    sensors = spelled if len(set(spelled.values())) == len(spelled) else sensors
    added = {name: asdict(sensor) for name, sensor in recording.sensors.items() if sensors[name] not in known}
    if known and len(added) == len(sensors):
        raise FileError(
            f"the model {model!r} has other sensors ({listing(list(known))}): use another --model"
        )
    if known and added:
        recording.notes.say(f"sensors added to the model: {listing(list(added))}")
    if added:
        client.create_model(model, {**known, **added}, window, hop)
    return Target(model, window, hop, sensors)


def replay(
    client: Client,
    target: Target,
    recording: Recording,
    speed: float | None = None,
    progress: Progress = lambda stage, done: None,
) -> Replayed:
    """Send flat out, or at `speed` times the recording's own pace, which needs one opened `by_time`."""
    result, labels = Replayed(), _Labels(client, target, recording)
    seconds = min(_STEP_WINDOWS * target.hop, speed * _PACED_STEP_SECONDS if speed else math.inf)
    total, done = recording.counts.total(), 0
    longest = max(seconds, _LONGEST_PAUSE_PERIODS * max(target.window, *recording.periods))
    due, previous = time.monotonic(), -math.inf
    lasts = {stream: span.last for stream, span in recording.streams.items()}
    player = Player(recording.sensors, target.window, recording.episodes, lasts, seconds, _STEP_SAMPLES)
    for step in player.moves(recording.parts(), by_time=bool(speed)):
        if speed and result.accepted:
            due += min(step.until - previous, longest) / speed
            time.sleep(max(0.0, due - time.monotonic()))
        else:  # What the server already has goes flat out, so that an interrupted run soon catches up.
            due = time.monotonic()
        previous = step.until
        _send(client, target, step, recording, result)
        for episode in step.labels:
            labels.send(step.stream, episode, result)
        done += step.size
        progress("Sending", done / total)
    for stream in recording.streams:
        client.pause(target.model, stream)  # The recording is over, and its device is not offline.
    return result


def _send(client: Client, target: Target, step: Move, recording: Recording, result: Replayed) -> None:
    columns = {target.sensors[name]: column for name, column in step.samples.items()}
    reply = client.send(target.model, step.stream, columns, step.until if step.until > -math.inf else None)
    result.accepted += reply["accepted"]
    result.duplicates += reply["duplicates"]
    result.late += reply["late"]
    result.rejected += reply["rejected"]
    result.predictions += len(reply["predictions"])
    reasons = {reason: count for reason, count in reply["reasons"].items() if reason != "duplicate"}
    recording.notes.leave_out_refused(reasons, reply["messages"])


class _Labels:
    """Sends the labels that the server lacks. A key would not do: it expires, and a rerun may come later."""

    def __init__(self, client: Client, target: Target, recording: Recording) -> None:
        self._client, self._target, self._recording = client, target, recording
        self._present: dict[str, set[tuple[int, int, str]]] = {}

    def send(self, stream: str, episode: Range, result: Replayed) -> None:
        client, model = self._client, self._target.model
        if stream not in self._present:
            self._present[stream] = {
                _identity(label["start"], label["end"], label["label"])
                for label in client.labels(model, stream)
                if label["end"] is not None
            }
        assert episode.end is not None
        if _identity(episode.start, episode.end, episode.label) in self._present[stream]:
            result.labels_present += 1
        else:
            result.windows_learned += client.label(model, stream, *episode[:3])["windows"]
            result.labels_sent += 1


def _identity(start: float, end: float, label: Label) -> tuple[int, int, str]:
    return round(start * 1e6), round(end * 1e6), class_key(label)
