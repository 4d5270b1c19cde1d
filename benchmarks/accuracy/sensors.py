"""The sensor tasks played over HTTP to a real server, beside river's forests on the same windows."""

import math
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from river import base, forest

from benchmarks.accuracy.tasks import (
    Lesson,
    Samples,
    Task,
    is_basic,
    keeping,
    lessons,
    load_tasks,
    mean_recall,
    with_mean,
)
from benchmarks.report import data_folder, print_table
from service.process.launch import ServerProcess
from stream_fmm.align import MAGNITUDES
from stream_fmm.client import Client

_SAMPLES_PER_REQUEST = 50_000


def over_http(client: Client, task: Task) -> Iterator[tuple[str, object]]:
    """Streams are numbered, since their names give labels away."""
    client.create_model(task.name, task.periods, task.window, task.hop)
    taught = set()
    for number, episodes in enumerate(task.streams):
        stream = f"device {number}"
        for episode in episodes:
            answers = []
            for samples, until in _requests(episode.samples, episode.end):
                reply = client.send(task.name, stream, samples, until)
                if reply["late"] or reply["rejected"]:
                    raise RuntimeError(f"{task.name} lost samples: {reply['reasons']}")
                answers += reply["predictions"]
            inside = [answer for answer in answers if episode.holds(answer["start"], answer["end"])]
            if episode.label in taught:
                yield from ((episode.label, answer["label"]) for answer in inside)
            if client.label(task.name, stream, episode.start, episode.end, episode.label)["windows"]:
                taught.add(episode.label)


def _requests(samples: Samples, end: float) -> Iterator[tuple[Samples, float | None]]:
    pieces = sum(len(t) for t, _ in samples.values()) // _SAMPLES_PER_REQUEST + 1
    for piece in range(pieces):
        columns = {
            name: tuple(np.array_split(part, pieces)[piece] for part in tv) for name, tv in samples.items()
        }
        yield columns, end if piece == pieces - 1 else None


def with_peer(course: list[Lesson], peer: base.Classifier) -> Iterator[tuple[str, object]]:
    """Peers get magnitudes as logarithms, which suits them better."""
    taught = set()
    for label, batch, _ in course:
        logged = [str(name).split()[-1] in MAGNITUDES for name in batch.names]
        values = np.where(logged, np.log(np.abs(batch.values) + 1e-6), batch.values)
        rows = [
            {n: x for n, x in zip(batch.names, row, strict=True) if not math.isnan(x)}
            for row in values.tolist()
        ]
        if label in taught:
            yield from ((label, peer.predict_one(row)) for row in rows)
        for row in rows:
            peer.learn_one(row, label)
        taught.add(label)


def _rows(tasks: list[Task]) -> Iterator[list[object]]:
    with (
        tempfile.TemporaryDirectory() as folder,
        ServerProcess(Path(folder)) as server,
        Client(server.url) as client,
    ):
        results = [list(over_http(client, task)) for task in tasks]
    yield with_mean("stream-fmm over HTTP", map(mean_recall, results))
    yield ["windows scored", *map(len, results), ""]
    yield [
        "windows without an answer",
        *(sum(answer is None for _, answer in pairs) for pairs in results),
        "",
    ]
    for features, wanted in (("six statistics", is_basic), ("our features", lambda _: True)):
        for name, peer in (("AMF", forest.AMFClassifier), ("ARF", forest.ARFClassifier)):
            figures = (mean_recall(with_peer(keeping(lessons(task), wanted), peer(seed=1))) for task in tasks)
            yield with_mean(f"{name}, {features}", figures)


def main(folder: Path) -> None:
    tasks = load_tasks(folder)
    print_table("Sensor tasks, mean recall", ["", *(task.name for task in tasks), "mean"], _rows(tasks))


if __name__ == "__main__":
    main(data_folder(__doc__))
