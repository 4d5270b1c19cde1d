"""The server's metrics in Prometheus's text format."""

from collections.abc import Iterable, Iterator
from functools import cache

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import Scope

from service.messages.commands import ModelStatus

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
_OUTCOMES = ("accepted", "duplicates", "late", "rejected")
_GAUGES = {
    "learned": "Labelled rows and windows that the model has learned.",
    "rules": "The model's rules.",
    "theta": "The largest size that a rule may grow to.",
    "streams": "The model's streams.",
}
_COUNTERS = {
    "windows": "Windows closed and predicted.",
    "alarms": "Alarms raised or cleared.",
    "unreadable": "Lines and fields of line protocol that could not be read.",
}


class Traffic:
    """This front end's requests, by the route's name and never by its path, which holds users' names."""

    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        seconds = Histogram(
            "stream_fmm_request_seconds",
            "The time from a request's arrival to its reply.",
            ["route", "status"],
            buckets=_SECONDS,
            registry=self._registry,
        )
        self._series = cache(seconds.labels)

    def count(self, scope: Scope, status: int, seconds: float) -> None:
        route = scope.get("route_name") or getattr(scope.get("route"), "name", "none")
        self._series(route, status).observe(seconds)

    def render(self, models: list[ModelStatus]) -> bytes:
        return generate_latest(self._registry) + generate_latest(_Models(models))


class _Models(Collector):
    def __init__(self, models: list[ModelStatus]) -> None:
        self._models = models

    def collect(self) -> Iterable[Metric]:
        yield from self._counters()
        for name, description in _GAUGES.items():
            gauge = GaugeMetricFamily(f"stream_fmm_{name}", description, labels=["model"])
            for summary, _ in self._models:
                gauge.add_metric([summary["name"]], summary[name])  # type: ignore[literal-required]
            yield gauge

    def _counters(self) -> Iterator[Metric]:
        samples = CounterMetricFamily("stream_fmm_samples", "Samples received.", labels=["model", "outcome"])
        for summary, activity in self._models:
            for outcome in _OUTCOMES:
                samples.add_metric([summary["name"], outcome], activity.get(outcome, 0))
        yield samples
        for name, description in _COUNTERS.items():
            counter = CounterMetricFamily(f"stream_fmm_{name}", description, labels=["model"])
            for summary, activity in self._models:
                counter.add_metric([summary["name"]], activity.get(name, 0))
            yield counter
