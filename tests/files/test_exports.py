"""Files as people really saved them. The expected figures were counted from the files' text."""

from datetime import datetime

import polars as pl
import pytest

from stream_fmm.files.options import FileError
from stream_fmm.files.recording import open_recording
from tests.files.reading import DATA, needs_data, read

pytestmark = needs_data

# Flags, streams, sensors, samples, and one sensor's period and first sample.
EXPORTS = {
    "air_quality_semicolon_decimal_comma.csv": (
        {}, 1, 13, 11_869, "CO(GT)", 3600, "2004-03-10T18:00Z", 2.6,
    ),
    "home_assistant_history.csv": (
        {}, 1, 1, 5499 - 203, "sensor.lounge_airq_co2", None, "2024-09-17T11:00Z", 646.5701957884849,
    ),
    "influxdb_annotated.csv": (
        {}, 8, 2, 2996, "co", 10, "2022-11-10T11:08:12Z", 0.5151812141549683,
    ),
    "influxdb_bird_migration.line": (
        {"stream_column": ["id"]}, 1, 2, 1998, "migration.lat", 21_600, "2019-01-01T04:00Z", 8.05833,
    ),
    "phone_accelerometer_ns_timestamps.csv": (
        {}, 1, 3, 2997, "AccelerationZ", 0.009583, "2024-10-18T14:09:34.556450Z", 12.315857887268066,
    ),
    "phyphox_linear_acceleration.csv": (
        {}, 1, 4, 3996, "Linear Acceleration x", 0.01, "1970-01-01T00:00:00.006999Z", -0.03049845558,
    ),
    "wincc_historian_47tags.csv": (
        {"day_first": True}, 1, 47, 2820, "CauQ1_RCEa", 300, "2025-11-10T00:00:57Z", -4.340278e-4,
    ),
    "wincc_historian_rt_off.csv": (
        {}, 1, 3, 2997, "IO_SENSOR1_DATA_RCEa", 300, "2025-11-11T16:36:57Z", 0,
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", EXPORTS)
def test_export(name):
    flags, streams, sensors, samples, sensor, period, time, value = EXPORTS[name]
    for flag in flags.keys() - {"stream_column"}:
        with pytest.raises(FileError, match=f"--{flag.replace('_', '-')}"):
            read(DATA / "exports" / name)
    found = read(DATA / "exports" / name, **flags)
    assert len({stream for stream, _ in found.samples}) == streams
    assert (len(found.periods), sum(map(len, found.samples.values()))) == (sensors, samples)
    assert found.periods[sensor] == period
    first = next(rows[0] for (_, own), rows in found.samples.items() if own == sensor)
    assert first == (pytest.approx(datetime.fromisoformat(time).timestamp(), abs=1e-6, rel=0), value)


@pytest.mark.parametrize(
    "labels", sorted(DATA.glob("streams/*/labels*.parquet")), ids=lambda path: path.parent.name
)
def test_recording(labels):
    samples = labels.with_name("samples.parquet")
    with open_recording(samples, labels) as recording:
        counts = pl.scan_parquet(samples).group_by("sensor").len().collect()
        assert recording.counts == dict(counts.iter_rows())
        seconds = sum(end - start for own in recording.episodes.values() for start, end, *_ in own)
        assert seconds == pytest.approx(
            pl.read_parquet(labels).select((pl.col("end") - pl.col("start")).sum()).item()
        )
