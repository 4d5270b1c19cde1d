"""The sensor tasks, played to the library or to a running server, beside the peers."""

import argparse
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from river import forest, naive_bayes

from benchmarks.accuracy import peers, protocol
from benchmarks.accuracy.protocol import Player, Scored
from benchmarks.accuracy.tasks import Episode, Task, load_tasks, with_mean
from benchmarks.report import print_table
from stream_fmm import Model, Pipeline, Sensor
from stream_fmm.client import Client

type Entrant = Callable[[Task], Player]
type Figure = Callable[[list[Scored]], float]

PRODUCT = "stream-fmm"
_CLASSIFIERS: dict[str, Entrant] = {
    "AMF": lambda task: peers.Classifier(task, forest.AMFClassifier(seed=1)),
    "Gaussian NB": lambda task: peers.Classifier(task, naive_bayes.GaussianNB()),
}
_WATCHERS: dict[str, Entrant] = {
    "PCA": partial(peers.Watcher, detector=peers.pca),
    "isolation forest": partial(peers.Watcher, detector=peers.isolation_forest),
    "HalfSpaceTrees": partial(peers.Watcher, detector=peers.half_space_trees),
}
_NAMING = {"false alarms": protocol.false_alarms, "named": protocol.named, "found": protocol.found}
_WATCHING = {
    "area under the curve": protocol.area_under_curve,
    "found at 5%, limit set afterwards": protocol.found_in_hindsight,
}
_USES: dict[str, tuple[dict[str, Entrant], Mapping[str, Figure], Mapping[str, Figure]]] = {
    "naming": (
        _CLASSIFIERS,
        _NAMING,
        {
            "named, not `unknown`": protocol.named_without_doubt,
            "calibration error": protocol.calibration_error,
        },
    ),
    "watching": (_WATCHERS, _WATCHING, {"false alarms": protocol.false_alarms, "found": protocol.found}),
    "states": (_CLASSIFIERS, {"mean recall": protocol.named}, {}),
}
"""Each use's peers, the figures for all, and those for the product alone."""


class InLibrary:
    def __init__(self, task: Task) -> None:
        sensors = {name: Sensor(period) for name, period in task.periods.items()}
        self._pipeline = Pipeline(Model(sensors, task.window, task.hop))

    def answer(self, stream: str, episode: Episode) -> Sequence[Mapping[str, Any]]:
        return self._pipeline.ingest(stream, episode.samples, episode.end).predictions

    def teach(self, stream: str, episode: Episode) -> None:
        self._pipeline.label(stream, episode.start, episode.end, episode.label)


class OverHttp:
    """It makes a model of its own, which is deleted when `cleanup` closes."""

    def __init__(self, client: Client, cleanup: ExitStack, task: Task) -> None:
        self._client, self._model = client, f"{task.name}-{uuid.uuid4().hex[:8]}"
        client.create_model(self._model, task.periods, task.window, task.hop)
        cleanup.callback(client.delete_model, self._model)

    def answer(self, stream: str, episode: Episode) -> Sequence[Mapping[str, Any]]:
        reply = self._client.send(self._model, stream, episode.samples, episode.end)
        if reply["late"] or reply["rejected"]:
            raise RuntimeError(f"{self._model} lost samples: {reply['reasons']}")
        return reply["predictions"]

    def teach(self, stream: str, episode: Episode) -> None:
        self._client.label(self._model, stream, episode.start, episode.end, episode.label)


def _rows(use: str, tasks: list[Task], product: Entrant, only: Sequence[str]) -> Iterator[list[object]]:
    others, figures, more = _USES[use]
    for name, entrant in ({PRODUCT: product} | others).items():
        if name in only or not only:
            played = [list(protocol.play(task, entrant(task), use == "watching")) for task in tasks]
            for title, figure in {**figures, **(more if name == PRODUCT else {})}.items():
                yield with_mean(f"{name}: {title}", map(figure, played))


def main(
    folder: Path,
    uses: Sequence[str] = (),
    tasks: Sequence[str] = (),
    only: Sequence[str] = (),
    url: str | None = None,
) -> None:
    with ExitStack() as cleanup:
        product: Entrant = (
            partial(OverHttp, cleanup.enter_context(Client(url)), cleanup) if url else InLibrary
        )
        for use in uses or _USES:
            if chosen := load_tasks(folder, use, names=tasks):
                header = ["", *(task.name for task in chosen), "mean"]
                print_table(use.capitalize(), header, _rows(use, chosen, product, only))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds tasks.toml and streams/")
    parser.add_argument("--uses", nargs="+", default=(), choices=list(_USES))
    parser.add_argument("--tasks", nargs="+", default=())
    parser.add_argument("--only", nargs="+", default=(), choices=[PRODUCT, *_CLASSIFIERS, *_WATCHERS])
    parser.add_argument("--url", help="a running server to play to, in place of the library")
    main(**vars(parser.parse_args()))
