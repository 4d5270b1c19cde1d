"""Real recordings, with their pauses and jitter, sent an episode at a time."""

import math
import tomllib
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from stream_fmm.align import TimeScaleAligner

DATA = Path(__file__).parents[3] / "shared" / "data"
TASKS = ["tennessee_eastman", "hydraulic_pump", "skab", "daphnet", "e4_exercise", "occupancy"]


@pytest.mark.skipif(not DATA.is_dir(), reason="the public sensor data is not here")
@pytest.mark.parametrize("name", TASKS)
def test_no_sample_and_no_window_is_lost(name):
    task = tomllib.loads((DATA / "tasks.toml").read_text())[name]
    samples = pl.read_parquet(DATA / task["data"] / "samples.parquet")
    labels = pl.read_parquet(DATA / task["data"] / task["labels"])
    for (stream,), recording in samples.partition_by("stream", as_dict=True).items():
        series = {
            sensor: (part["time"].to_numpy(), part["value"].to_numpy())
            for (sensor,), part in recording.partition_by("sensor", as_dict=True).items()
        }
        periods = {sensor: np.median(np.diff(t)) for sensor, (t, _) in series.items()}
        aligner = TimeScaleAligner(periods, task["window"], task["hop"])
        ranges = labels.filter(pl.col("stream") == stream).sort("start")
        changes = (pl.col("label") != pl.col("label").shift(-1)) | (
            pl.col("end") != pl.col("start").shift(-1)
        )
        episode_ends = {
            *ranges.filter(changes.fill_null(True))["end"],
            recording["time"].max() + task["window"],
        }
        hops = np.unique(recording["time"].to_numpy() // task["hop"])
        expected = np.unique(hops[:, None] + np.arange(task["window"] // task["hop"]) + 1) * task["hop"]
        start = -math.inf
        for end in sorted(episode_ends):
            batch = {}
            for sensor, (t, v) in series.items():
                part = slice(*t.searchsorted([start, end]))
                batch[sensor] = t[part], v[part]
            result = aligner.ingest(batch, complete_until=end)
            assert result.reasons == {}
            assert result.accepted == sum(len(t) for t, _ in batch.values())
            np.testing.assert_array_equal(
                result.windows.ends, expected[(expected > start) & (expected <= end)]
            )
            start = end
