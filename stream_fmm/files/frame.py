"""An export as a frame, for a notebook."""

import warnings
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import polars as pl

from stream_fmm.files.cells.times import EPOCH_SECONDS
from stream_fmm.files.options import Options
from stream_fmm.files.recording import open_recording
from stream_fmm.sensors.sensor import state_name

type Location = str | PathLike[str]


def read_frame(
    path: Location,
    labels: Location | None = None,
    library: Literal["polars", "pandas"] = "polars",
    **flags: Any,
) -> Any:
    """Read a file as `stream-fmm inspect` does, with its flags as keywords, and warn of what was left out.

    The frame has `time`, `stream` if the file names any, a column for each sensor, and `label` if there are any.
    """
    for name in ("stream_column", "value_column", "ignore", "missing"):
        given = flags.get(name, ())
        flags[name] = list(map(str, given if isinstance(given, list | tuple) else [given]))
    flags["decimal"] = {"comma": ",", "point": "."}.get(decimal := flags.get("decimal", ""), decimal or None)
    with open_recording(
        Path(path), Path(labels) if labels else None, Options(**flags), default_stream=""
    ) as found:
        frames, taken = [], {"time", "stream", "label"}
        columns = {name: f"{name} (sensor)" if name in taken else name for name in found.sensors}
        for stream, samples in (item for part in found.parts() for item in part.items()):
            own = [
                pl.DataFrame(
                    {
                        "time": times,
                        columns[name]: list(map(state_name, values)) if values.dtype == object else values,
                    }
                )
                for name, (times, values) in samples.items()
            ]
            wide = pl.concat([frame.select("time") for frame in own]).unique().sort("time")
            wide = wide.with_columns(
                wide.join(frame, "time", "left", maintain_order="left")[:, 1] for frame in own
            )
            if episodes := found.episodes.get(stream):
                ranges = pl.DataFrame([one[:3] for one in episodes], ["time", "end", "label"], orient="row")
                marks = wide.select("time").join_asof(ranges, on="time")
                wide = wide.with_columns(label=marks["label"].set(marks["time"] >= marks["end"], None))
            frames.append(wide.with_columns(stream=pl.lit(stream)) if stream else wide)
    for reason, case in found.notes.left_out.items():
        warnings.warn(f"left out of {Path(path).name}: {case.describe(reason)}", stacklevel=2)
    frame = pl.concat(frames, how="diagonal")
    frame = frame.select(
        frame[name] for name in ["time", "stream", *columns.values(), "label"] if name in frame
    )
    if min(span.first for span in found.streams.values()) >= EPOCH_SECONDS:
        micros = (pl.col("time") * 1e6).round().cast(pl.Int64)
        frame = frame.with_columns(micros.cast(pl.Datetime("us", flags.get("time_zone") or "UTC")))
    return frame.to_pandas() if library == "pandas" else frame
