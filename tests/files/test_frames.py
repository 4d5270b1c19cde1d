import subprocess
import sys
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from stream_fmm import InputError
from stream_fmm.frames import Range, ranges_of, samples_of, seconds, streams_of, to_frame

NINE = 1741942800.0
TIMES = [datetime(2025, 3, 14, 9, 0, second, tzinfo=UTC) for second in range(3)]
libraries = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])


def plain(samples):
    return {name: ((times - NINE).tolist(), values.tolist()) for name, (times, values) in samples.items()}


@pytest.mark.parametrize(
    "time",
    [
        NINE,
        TIMES[0],
        datetime(2025, 3, 14, 9),
        "2025-03-14T04:00-05:00",
        np.datetime64("2025-03-14T09:00"),
        pd.Timestamp("2025-03-14 10:00", tz="Europe/Berlin"),
        pd.Timestamp("2025-03-14 09:00"),
    ],
)
def test_a_time_is_the_same_in_any_type(time):
    assert seconds(time) == NINE
    assert seconds([time, time]).tolist() == [NINE, NINE]


def test_dates_durations_and_gaps():
    assert seconds(date(1970, 1, 2)) == seconds(timedelta(days=1)) == 86400
    assert seconds(None) is seconds(pd.NaT) is None
    assert np.isnan(seconds(pl.Series([TIMES[0], None]))[1])
    with pytest.raises(InputError, match="ISO 8601"):
        seconds("soon")


@libraries
def test_a_wide_frame_has_no_samples_in_its_gaps_and_keeps_text(frame):
    columns = {"flow": [3.0, None, 1.0], "mode": ["RUN", None, "STOP"], "label": ["a", "a", "b"]}
    samples = samples_of(frame({"time": TIMES[::-1], **columns}))
    assert plain(samples) == {"flow": ([0, 2], [1, 3]), "mode": ([0, 2], ["STOP", "RUN"])}


@libraries
def test_a_long_frame_is_split_by_stream_and_sensor(frame):
    rows = {
        "ts": TIMES,
        "device": ["a", "a", "b"],
        "tag": ["flow", "mode", "flow"],
        "value": ["1", "RUN", "2"],
    }
    assert {stream: plain(own) for stream, own in streams_of(frame(rows)).items()} == {
        "a": {"flow": ([0], [1]), "mode": ([1], ["RUN"])},
        "b": {"flow": ([2], [2])},
    }
    with pytest.raises(InputError, match="2 streams"):
        samples_of(frame(rows))


def test_a_datetime_index_gives_the_times():
    frame = pd.DataFrame(
        {"flow": pd.array([1, None, 3], "Int64")}, pd.DatetimeIndex(TIMES).tz_convert("Asia/Tokyo")
    )
    assert plain(samples_of(frame)) == {"flow": ([0, 2], [1, 3])}
    assert plain(samples_of({"flow": frame["flow"].dropna()})) == {"flow": ([0, 2], [1, 3])}
    with pytest.raises(InputError, match="no times"):
        samples_of(frame.reset_index(drop=True))


@libraries
def test_ranges_skip_missing_labels(frame):
    rows = {"start": TIMES, "end": [TIMES[1], TIMES[2], None], "label": [1.0, float("nan"), 2.0]}
    assert ranges_of(frame(rows)) == [Range(NINE, NINE + 1, 1), Range(NINE + 2, None, 2)]
    assert ranges_of(frame({"time": TIMES, "label": ["a", None, "b"]})) == [
        Range(NINE, NINE + 1, "a"),
        Range(NINE + 2, NINE + 3, "b"),
    ]


@libraries
def test_results_come_back_in_the_library_and_times_that_went_in(frame):
    records = [{"start": NINE, "end": None, "probabilities": {"leak": 0.5}}]
    result = to_frame(records, frame({"time": TIMES}))
    assert isinstance(result, frame)
    assert (result["start"][0], result["probabilities.leak"][0]) == (TIMES[0], 0.5)
    assert to_frame(records, frame({"time": [1.0]}))["start"][0] == NINE


def test_importing_loads_no_heavy_library():
    code = "import sys, stream_fmm.frames; assert not {'numba', 'polars', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
