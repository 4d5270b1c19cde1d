"""The server's metrics in Prometheus's text format."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import get_args

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import Scope

from service.messages.commands import ModelStatus
from service.messages.plant import Fleet
from service.outputs.reports import Reports
from stream_fmm.alarms import StreamStatus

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

    def render(self, *others: Collector) -> bytes:
        return b"".join(map(generate_latest, (self._registry, *others)))


class Models(Collector):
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


@dataclass
class Plant(Collector):
    """At most `most_streams` streams get series of their own, those with an alarm first."""

    fleets: dict[str, Fleet]
    reports: Reports
    most_streams: int

    def collect(self) -> Iterable[Metric]:
        return (*self._streams(), *self._totals(), *self._connections())

    def _streams(self) -> Iterable[Metric]:
        status = _gauge(
            "stream_status", "1, with the stream's status as a label.", "model", "stream", "status"
        )
        anomaly = _gauge("stream_anomaly", "The newest window's anomaly. 1 is the limit.", "model", "stream")
        age = _gauge("stream_age_seconds", "The time since a sample was accepted.", "model", "stream")
        streams = [(model, own) for model in sorted(self.fleets) for own in self.fleets[model].streams]
        shown, now = sorted(streams, key=lambda each: not each[1].alarms)[: self.most_streams], time.time()
        for model, own in shown:
            status.add_metric([model, own.stream, own.status], 1)
            if own.anomaly is not None:
                anomaly.add_metric([model, own.stream], own.anomaly)
            if own.heard_at is not None:
                age.add_metric([model, own.stream], max(0.0, now - own.heard_at))
        omitted = _gauge("streams_omitted", "Streams with no series, past STREAM_FMM_METRICS_STREAMS.")
        omitted.add_metric(
            [], sum(sum(fleet.statuses.values()) for fleet in self.fleets.values()) - len(shown)
        )
        return status, anomaly, age, omitted

    def _totals(self) -> Iterable[Metric]:
        statuses = _gauge("streams_by_status", "All of the model's streams.", "model", "status")
        active = _gauge("active_alarms", "Alarms that have not ended.", "model", "severity")
        for model, fleet in self.fleets.items():
            for status in get_args(StreamStatus):
                statuses.add_metric([model, status], fleet.statuses.get(status, 0))
            for severity in ("low", "medium", "high"):
                active.add_metric([model, severity], fleet.active_alarms.get(severity, 0))
        return statuses, active

    def _connections(self) -> Iterator[Metric]:
        if (mqtt := self.reports.mqtt.status())["state"] != "off":
            yield GaugeMetricFamily(
                "stream_fmm_mqtt_connected", "1 while subscribed.", mqtt["state"] == "connected"
            )
            messages = CounterMetricFamily("stream_fmm_mqtt_messages", "MQTT messages.", labels=["outcome"])
            for outcome, count in mqtt["messages"].items():
                messages.add_metric([outcome], count)
            yield messages
        sent = CounterMetricFamily(
            "stream_fmm_notifications", "Attempts to notify.", labels=["receiver", "outcome"]
        )
        for (place, outcome), count in self.reports.notifications.items():
            sent.add_metric([str(place), outcome], count)
        yield sent


def _gauge(name: str, description: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"stream_fmm_{name}", description, labels=labels)
