"""A method for each route."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal, cast
from urllib.parse import quote

import numpy as np

from stream_fmm import frames, replies
from stream_fmm.alarms.records import Alarm
from stream_fmm.client import samples as sending
from stream_fmm.client.connection import ClientError, Connection, given
from stream_fmm.client.records import Pages, Records
from stream_fmm.errors import InputError
from stream_fmm.frames import seconds
from stream_fmm.inputs import Features, Label
from stream_fmm.results import ImbalanceReport, Prediction, Rule
from stream_fmm.scores import ScoreReport

type Time = float | datetime | np.datetime64 | str
"""Epoch seconds, a datetime or ISO 8601 text. One with no zone is UTC."""
type Duration = float | timedelta

_MOST_SAMPLES = 1_000_000


class Client(Connection):
    """Calls one server, and returns its JSON as dictionaries. Threads may share a client.

    Lists have `to_pandas()` and `to_polars()`. A failed request raises `ClientError`.
    """

    def create_model(
        self,
        model: str,
        sensors: Mapping[str, float | Mapping[str, Any]] | Literal["auto"] | None = None,
        window: Duration | None = None,
        hop: Duration | None = None,
        max_wait: Duration | None = None,
        *,
        normal: Sequence[Label] | None = None,
        false_alarms: float | None = None,
        rebuild: bool = False,
        discard: bool = False,
    ) -> replies.ModelSummary:
        """Create or change a model. A sensor is its period, or `{"period": ..., "unit": ..., "kind": ...}`.

        `rebuild` accepts another window, hop, period or kind, and relearns from the samples that are kept.
        It is refused if something taught has none left, unless `discard` lets that go.
        """
        if isinstance(sensors, Mapping):
            sensors = {n: s if isinstance(s, Mapping) else {"period": seconds(s)} for n, s in sensors.items()}
        lengths = {"window": seconds(window), "hop": seconds(hop), "max_wait": seconds(max_wait)}
        body = given(sensors=sensors or None, normal=normal, false_alarms=false_alarms, **lengths)
        reply = self._json("PUT", _path(model), body, rebuild=rebuild or None, discard=discard or None)
        return cast(replies.ModelSummary, reply)

    def model(self, model: str) -> replies.ModelSummary:
        return cast(replies.ModelSummary, self._json("GET", _path(model)))

    def models(self) -> Records[replies.ModelSummary]:
        return Records(self._json("GET", "/v1/models")["models"])

    def delete_model(self, model: str) -> None:
        self._request("DELETE", _path(model))

    def export_model(self, model: str) -> bytes:
        return self._request("GET", _path(model, "export")).content

    def import_model(self, model: str, data: bytes) -> replies.ModelSummary:
        """Install what `export_model`, `Model.save` or `stream-fmm evaluate --save` wrote."""
        response = self._request("POST", _path(model, "import"), data, "application/octet-stream")
        return cast(replies.ModelSummary, self._reply(response))

    def send(
        self, model: str, stream: str, sensors: Any, complete_until: Time | None = None
    ) -> replies.SamplesReply:
        """Send samples, and get the predictions for the windows that they close.

        `sensors` is a pandas or polars frame, wide or long. Or it maps each sensor to `(times, values)`, to
        `(first time, values)` at its period, or to a pandas series. More than a request may hold goes in parts.
        """
        return self._send(model, stream, sending.read(sensors), seconds(complete_until))

    def _send(
        self, model: str, stream: str, samples: frames.Samples, until: float | None
    ) -> replies.SamplesReply:
        refusal = ClientError(f"more than {_MOST_SAMPLES:,} samples have one and the same time")
        if sum(len(values) for _, values in samples.values()) <= _MOST_SAMPLES:
            path, body = _path(model, "streams", stream, "samples"), sending.to_arrow(samples)
            try:
                reply = self._reply(self._request("POST", path, body, sending.ARROW, complete_until=until))
                return cast(replies.SamplesReply, reply | {"predictions": Records(reply["predictions"])})
            except ClientError as error:
                if error.code != "too_large":
                    raise
                refusal = error
        if not (parts := sending.halves(self._with_times(model, samples))):
            raise refusal
        return sending.joined(
            self._send(model, stream, parts[0], None), self._send(model, stream, parts[1], until)
        )

    def _with_times(self, model: str, samples: frames.Samples) -> frames.Samples:
        """With a time for each value."""
        declared, timed = self.model(model)["sensors"], dict(samples)
        for sensor, (times, values) in samples.items():
            if not np.ndim(times):
                if not (period := sensor in declared and declared[sensor]["period"]) and len(values) > 1:
                    raise InputError(f"{sensor!r} has no known period, so it needs a time for each value")
                timed[sensor] = times + np.arange(len(values)) * (period or 0), values
        return timed

    def stream(self, model: str, stream: str) -> replies.StreamSummary:
        return cast(replies.StreamSummary, self._json("GET", _path(model, "streams", stream)))

    def streams(self, model: str) -> Pages[replies.StreamSummary]:
        return self._pages(model, "streams")

    def pause(self, model: str, stream: str) -> None:
        """Say that a device is meant to be quiet, so that it raises no offline alarm until it reports again."""
        self._request("POST", _path(model, "streams", stream, "pause"))

    def delete_stream(self, model: str, stream: str) -> None:
        self._request("DELETE", _path(model, "streams", stream))

    def samples(self, model: str, stream: str, start: Time | None = None, end: Time | None = None) -> Any:
        """The raw samples that are kept, as a polars frame of `time`, `sensor` and `value`."""
        import polars as pl

        path, pages = _path(model, "streams", stream, "samples"), list[pl.DataFrame]()
        query = {"start": seconds(start), "end": seconds(end), "format": "parquet"}
        while not pages or query["after"]:
            response = self._request("GET", path, **query)
            pages.append(pl.read_parquet(response.content))
            query["after"] = response.headers.get("X-Next")
        return pl.concat(pages, how="vertical_relaxed")

    def predictions(
        self, model: str, stream: str, start: Time | None = None, end: Time | None = None
    ) -> Pages[replies.WindowPrediction]:
        return self._pages(model, "streams", stream, "predictions", start=seconds(start), end=seconds(end))

    def explain(self, model: str, stream: str, end: Time) -> dict[str, Any]:
        """The reasons for the answer to the stored window that ends then."""
        return dict(self._json("GET", _path(model, "streams", stream, "explanation"), end=seconds(end)))

    def label(
        self,
        model: str,
        stream: str,
        start: Time,
        end: Time | None,
        label: Label,
        note: str | None = None,
        wait: bool = True,
    ) -> replies.LabelReply:
        """Label a range of time, and `wait` for it to be learned. With no end, the label stays open."""
        body, path = (
            given(start=seconds(start), end=seconds(end), label=label, note=note),
            (model, "streams", stream),
        )
        return cast(
            replies.LabelReply, self._json("POST", _path(*path, "labels"), body, wait=None if wait else False)
        )

    def label_ranges(self, model: str, ranges: Any, stream: str | None = None) -> Records[replies.LabelReply]:
        """Label each range of a frame or a list, as `Pipeline.run` takes them. `stream` is for those with none."""
        found = frames.ranges_of(ranges)
        if stream is None and any(one.stream is None for one in found):
            raise InputError("name the stream: as an argument, or in a column of the ranges")
        labelled: Records[replies.LabelReply] = Records()
        for number, (start, end, label, own, note) in enumerate(found, 1):
            labelled.append(
                self.label(model, own or stream or "", start, end, label, note, number == len(found))
            )
        return labelled

    def labels(self, model: str, stream: str | None = None, **filters: Any) -> Pages[replies.LabelRecord]:
        """One stream's labels, or else all the model's. The filters are the route's."""
        return self._pages(
            model, *(() if stream is None else ("streams", stream)), "labels", **_timed(filters)
        )

    def edit_label(self, model: str, stream: str, label_id: int, **fields: Any) -> replies.LabelReply:
        """Change any of `start`, `end`, `label` and `note`. An `end` of None opens the label."""
        return self._label("PATCH", model, stream, label_id, body=_timed(fields))

    def delete_label(self, model: str, stream: str, label_id: int) -> None:
        self._request("DELETE", _path(model, "streams", stream, "labels", label_id))

    def restore_label(self, model: str, stream: str, label_id: int) -> replies.LabelReply:
        return self._label("POST", model, stream, label_id, "restore")

    def rename_class(self, model: str, old: Label, new: Label) -> None:
        """Rename a class, or merge it into another."""
        self._json("PATCH", _path(model, "classes", old), {"name": new})

    def suggestions(self, model: str, limit: int | None = None) -> Records[dict[str, Any]]:
        """The ranges most worth labelling, each with its reason."""
        return Records(self._json("GET", _path(model, "suggestions"), limit=limit)["suggestions"])

    def learn(self, model: str, rows: Sequence[Features] | Any, labels: Sequence[Label] | Any) -> int:
        """Rows may be a frame. Those whose label is None or NaN are unlabelled, and are left out."""
        pairs = zip(_rows(rows), labels, strict=True)
        body = [{"x": x, "y": y} for x, y in pairs if not frames.is_missing(y)]
        return int(self._json("POST", _path(model, "learn"), body)["learned"])

    def predict(
        self, model: str, rows: Sequence[Features] | Any, explain: bool = False
    ) -> Records[Prediction]:
        body = [{"x": x} for x in _rows(rows)]
        return Records(self._json("POST", _path(model, "predict"), body, explain=explain or None))

    def rules(self, model: str, limit: int | None = None, stream: str | None = None) -> Records[Rule]:
        return Records(self._json("GET", _path(model, "rules"), limit=limit, stream=stream)["rules"])

    def imbalance(self, model: str) -> ImbalanceReport:
        return cast(ImbalanceReport, self._json("GET", _path(model, "imbalance")))

    def metrics(self, model: str) -> ScoreReport:
        return cast(ScoreReport, self._json("GET", _path(model, "metrics")))

    def alarms(self, model: str, stream: str | None = None, **filters: Any) -> Records[Alarm]:
        """One page, newest first. The filters are the route's, such as `active`, `limit` and `offset`."""
        return Records(self._json("GET", _path(model, "alarms"), stream=stream, **_timed(filters))["alarms"])

    def acknowledge(self, model: str, alarm_id: int, note: str | None = None) -> Alarm:
        return self._alarm(model, alarm_id, "ack", note=note)

    def shelve(self, model: str, alarm_id: int, duration: Duration, note: str | None = None) -> Alarm:
        """Silence an alarm for a time. A duration of 0 takes it off the shelf."""
        return self._alarm(model, alarm_id, "shelve", seconds=seconds(duration), note=note)

    def label_alarm(
        self, model: str, alarm_id: int, label: Label | None = None, note: str | None = None
    ) -> Alarm:
        """Teach an alarm's range as `label`, or else as the fault that it names, and acknowledge it."""
        return self._alarm(model, alarm_id, "label", label=label, note=note)

    def _alarm(self, model: str, alarm_id: int, action: str, **fields: Any) -> Alarm:
        return cast(Alarm, self._json("POST", _path(model, "alarms", alarm_id, action), given(**fields)))

    def _label(
        self, method: str, model: str, stream: str, *rest: object, body: Any = None
    ) -> replies.LabelReply:
        return cast(
            replies.LabelReply, self._json(method, _path(model, "streams", stream, "labels", *rest), body)
        )

    def _pages(self, *names: str, **query: Any) -> Pages[Any]:
        def fetch() -> Iterator[Any]:
            while True:
                page = self._json("GET", _path(*names), **query)
                yield from page[names[-1]]
                if page["next"] is None:
                    return
                query["after"] = page["next"]

        return Pages(fetch())


def _path(*names: object) -> str:
    # Dots are escaped too, or the names "." and ".." would be taken as steps in the path.
    return "/v1/models/" + "/".join(quote(str(name), safe="").replace(".", "%2E") for name in names)


def _timed(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {name: seconds(fields[name]) for name in ("start", "end") if name in fields}


def _rows(rows: Any) -> Any:
    if not frames.is_frame(rows):
        return rows
    records = rows.to_dicts() if hasattr(rows, "to_dicts") else rows.to_dict("records")
    return [{str(name): value for name, value in row.items()} for row in records]
