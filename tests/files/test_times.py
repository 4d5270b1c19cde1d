from datetime import UTC, datetime, timedelta, timezone

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_fmm.files.cells import dates
from stream_fmm.files.options import FileError
from stream_fmm.files.tables import text
from tests.files.reading import MARCH_13

MOMENTS = [datetime.fromtimestamp(MARCH_13 + seconds, UTC) for seconds in (0, 60, 39_600)]
SPELLINGS = [
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y-%m-%d %H:%M:%S.%f",
    "%Y-%m-%d %H:%M:%S,%f",
    "%Y-%m-%d %H:%M:%S UTC",
    "%Y/%m/%d %H:%M:%S",
    "%d/%m/%Y %H.%M.%S",
    "%d.%m.%Y %H:%M:%S",
    "%d %b %Y %H:%M:%S",
    "%d-%b-%Y %H:%M:%S",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%B %d, %Y %I:%M:%S %p",
    "%Y%m%d%H%M%S",
    "%Y%m%dT%H%M%SZ",
]


def times(read, cells, header="time", **options):
    found = read(f"{header}\tx\n" + "".join(f"{cell}\t1\n" for cell in cells), **options)
    return [time for time, _ in found.samples["default", "x"]]


@pytest.mark.parametrize("spelling", [*SPELLINGS, "%m/%d/%Y %I:%M:%S %p", "%d.%m.%y %H:%M", "%Y-%m-%d %H:%M"])
def test_usual_spellings(read, spelling):
    assert times(read, [moment.strftime(spelling) for moment in MOMENTS]) == [m.timestamp() for m in MOMENTS]


@settings(derandomize=True, deadline=None, database=None, max_examples=25)
@given(
    st.lists(
        st.tuples(
            st.datetimes(datetime(1971, 1, 1), datetime(2068, 1, 1)),
            st.sampled_from([*SPELLINGS, "%Y-%m-%dT%H:%M:%S.%f%z"]),
            st.sampled_from([0, 60, -330]),
        ),
        min_size=1,
    )
)
def test_a_column_of_mixed_spellings_reads_as_python_wrote_it(rows):
    cells, expected = [], []
    for moment, spelling, offset in rows:
        zone = timezone(timedelta(minutes=offset if "%z" in spelling else 0))
        moment = moment.replace(tzinfo=zone, microsecond=moment.microsecond * ("%f" in spelling))
        cells.append(moment.strftime(spelling))
        expected.append(moment.timestamp())
    assert dates.to_seconds(pl.Series(cells), True, "UTC").to_list() == pytest.approx(
        expected, abs=5e-7, rel=0
    )


def test_impossible_dates_are_not_guessed():
    cells = [
        "2024-03-13 14:00:00",
        "2024-02-30 14:00:00",
        "2024-03-13 25:00:00",
        "2024-03-13 14:00:99",
        "",
        None,
    ]
    assert dates.to_seconds(pl.Series(cells), True, "UTC").to_list() == [MARCH_13, *[None] * 5]


@pytest.mark.parametrize("scale", [1, 10**3, 10**6, 10**9])
def test_epochs_show_their_unit_by_their_size(read, scale):
    assert times(read, [MARCH_13 * scale, (MARCH_13 + 1) * scale]) == pytest.approx(
        [MARCH_13, MARCH_13 + 1], abs=5e-7, rel=0
    )


def test_other_numbers(read):
    assert times(read, [0, 250], "Time (ms)") == times(read, [0, 250], time_unit="ms") == [0, 0.25]
    assert times(read, [20240313, 20240314], "Date")[0] == MARCH_13 - 14 * 3600
    assert times(read, [1, 2], "time [min]") == [60, 120]
    assert times(read, ["45364.5833333333", "45364.5840277778"]) == [MARCH_13, MARCH_13 + 60]
    assert times(read, ["45364.25", "45364.26"]) == [45364.25, 45364.26]
    with pytest.raises(FileError, match="--time-unit"):
        times(read, ["45364.583333", "45364.584028"])


def test_day_and_month_are_settled_by_any_row_or_else_by_a_flag(read, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 100)
    cells = [f"12/03/2024 14:{minute:02}" for minute in range(30)]
    with pytest.raises(FileError, match="--day-first or --month-first"):
        times(read, cells)
    assert times(read, [*cells, "13/03/2024 14:00"])[0] == MARCH_13 - 86_400
    assert times(read, cells, day_first=True)[0] == MARCH_13 - 86_400
    assert times(read, cells, day_first=False)[0] == datetime(2024, 12, 3, 14, tzinfo=UTC).timestamp()


def test_a_zone_applies_only_to_times_that_state_none(read):
    cells = ["2024-03-13 15:00:00", "2024-03-13 14:00:01Z", "2024-03-13 09:00:02-05:00"]
    assert times(read, cells, time_zone="Europe/Berlin") == [MARCH_13, MARCH_13 + 1, MARCH_13 + 2]
    with pytest.raises(FileError, match="not a known zone"):
        times(read, cells, time_zone="Mars")


def test_a_date_and_a_time_in_two_columns(read):
    assert times(read, ["14.00.00\t13/03/2024", "14.00.01\t13/03/2024"], "Time\tDate") == [
        MARCH_13,
        MARCH_13 + 1,
    ]


def test_times_of_day_may_pass_midnight(read):
    assert times(read, ["0:00:01.5", "14:00:00"]) == [1.5, 50_400]
    assert times(read, ["00:01.5", "02:00.0"]) == [1.5, 120]
    assert times(read, ["23:59:59", "00:00:00"]) == [86_399, 86_400]


@pytest.mark.parametrize("kind", [pl.Datetime("ns"), pl.Datetime("ms", "Asia/Tokyo")])
def test_typed_times(read, kind):
    found = read(pl.DataFrame({"at": pl.Series(MOMENTS).cast(kind), "x": 1.0}))
    assert found.samples["default", "x"] == [(moment.timestamp(), 1) for moment in MOMENTS]
