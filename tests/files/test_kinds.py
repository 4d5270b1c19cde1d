"""Further files of each awkward kind, and their near misses, which must be left alone."""

import json
import math
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from stream_fmm.files.options import FileError
from stream_fmm.files.tables import text
from tests.files.reading import MARCH_13, workbook

ROWS = range(60)


def wave(row):
    return round(20 + math.sin(row), 3)


def at(row, spelling="%Y-%m-%d %H:%M:%S", zone="UTC", step=1):
    return datetime.fromtimestamp(MARCH_13 + row * step, ZoneInfo(zone)).strftime(spelling)


def lines(header, row, rows=ROWS):
    return "\n".join([*filter(None, [header]), *map(row, rows)])


def only(found):
    [samples] = found.samples.values()
    return samples


WAVE = [(MARCH_13 + row, wave(row)) for row in ROWS]
BERLIN = {"zone": "Europe/Berlin"}
ONE_SENSOR = {
    "a zone in brackets": lines("Time (UTC+01:00),x", lambda n: f"{at(n, **BERLIN)},{wave(n)}"),
    "a named zone": lines("Time [Europe/Berlin],x", lambda n: f"{at(n, **BERLIN)},{wave(n)}"),
    "a zone in the settings": lines("Time zone:,GMT+1\ntime,x", lambda n: f"{at(n, **BERLIN)},{wave(n)}"),
    "an abbreviation": lines("time,x", lambda n: f"{at(n, '%F %T %Z', 'America/New_York')},{wave(n)}"),
    "java": lines("time,x", lambda n: f"{at(n, '%FT%T%:z[Europe/Berlin]', **BERLIN)},{wave(n)}"),
    "javascript": lines("time,x", lambda n: f"{at(n, '%a %b %d %Y %T GMT%z (CET)', **BERLIN)},{wave(n)}"),
    "ctime": lines("time,x", lambda n: f"{at(n, '%a %b %d %T %Y')},{wave(n)}"),
    "as in a file's name": lines("time,x", lambda n: f"{at(n, '%F_%H-%M-%S')},{wave(n)}"),
    "unpadded": lines("time,x", lambda n: f"2024/3/13 14:0:{n},{wave(n)}"),
    "local before utc": lines("Time,Time UTC,x", lambda n: f"{at(n, **BERLIN)},{at(n)},{wave(n)}"),
    "local, then epoch": lines("Date,Time,unix,x", lambda n: f"{at(n, '%F,%T', **BERLIN)},{MARCH_13 + n},{wave(n)}"),
    "a constant date": lines("time,installed,x", lambda n: f"{at(n)},2020-01-01T00:00:00Z,{wave(n)}"),
    "an uptime": lines("time,uptime_s,x", lambda n: f"{at(n)},{500 + n},{wave(n)}"),
    "an unnamed epoch": lines("time,received,x", lambda n: f"{at(n)},{1000 * (MARCH_13 + n) + n % 7},{wave(n)}"),
    "a time in parts": lines("Year,Month,Day,Hour,Min,Sec,x", lambda n: f"2024,3,13,14,0,{n},{wave(n)}"),
    "counters": lines("Nr.,time,x,packetCounter", lambda n: f"{n + 7},{at(n)},{wave(n)},{n % 16}"),
    "a serial number": lines("time,x,Serial Number,fw_version", lambda n: f"{at(n)},{wave(n)},700123,2.1"),
    "a logger's number": lines("time,Logger S/N,x", lambda n: f"{at(n)},700123,{wave(n)}"),
    "a quality": lines("time,x,x_quality", lambda n: f"{at(n)},{wave(n)},{192 * (n < 60)}", range(63)),
    "a status": lines("time,x,Status", lambda n: f"{at(n)},{wave(n)},{'Good' if n < 60 else 'Bad'}", range(63)),
    "OPC UA": lines("tag,time,value,StatusCode", lambda n: f"x,{at(n)},{wave(n)},{2**31 * (n > 59)}", range(63)),
    "1970 as an epoch": lines("ts,x", lambda n: f"{n + (MARCH_13 if n >= 0 else 104)},{wave(n)}", range(-99, 60)),
    "2000": lines("time,x", lambda n: f"{at(n) if n >= 0 else f'2000-01-01 0:0:{-n}'},{wave(n)}", range(-9, 60)),
    "no header": lines("", lambda n: f"{at(n)};{wave(n)}"),
    "no header, by epoch": lines("", lambda n: f"{MARCH_13 + n},{wave(n)}"),
    "no header, long": lines("", lambda n: f"{at(n, '%F,%T')},flow,{wave(n)},Good"),
    "typed": lines("key,ts,s_v,long_v,dbl_v", lambda n: f"x,{MARCH_13 + n},,{'20,' if not n else f',{wave(n)}'}"),
    "nested": lines("", lambda n: json.dumps({"up": {"at": at(n), "f_cnt": n, "read": {"x": wave(n)}}})),
    "a payload as text": lines("", lambda n: json.dumps({"tst": at(n), "payload": json.dumps({"x": wave(n)})})),
    "a list of readings": lines("", lambda n: json.dumps({"t": at(n), "all": [{"name": "x", "value": wave(n)}]})),
    "a workbook with a title": workbook(
        Notes=[["Made on", "a rig"]],
        Log=[["Pump 7"], [], ["Time", "x"], ["", "bar"], *([datetime.fromtimestamp(t, UTC), x] for t, x in WAVE)],
    ),
    "a workbook with date and time apart": workbook(
        Log=[["Date", "Time", "x"]]
        + [[datetime(2024, 3, 13, tzinfo=UTC), datetime(1899, 12, 30, 14, 0, n, tzinfo=UTC), wave(n)] for n in ROWS]
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", ONE_SENSOR)
def test_one_sensor_is_all_that_is_read(read, name):
    assert only(read(ONE_SENSOR[name])) == WAVE


def test_sensors_that_only_look_like_bookkeeping_stay(read):
    header = "time,Air quality,Id,response time,count,Running time (h),humid,Pump status,min,max"
    row = "{0},{1},{2},{2},{3},{4},40,{5},1,2"
    found = read(
        lines(header, lambda n: row.format(at(n), n % 3, wave(n), n % 2, n // 9, "RUN" if n % 9 else "STOP"))
    )
    assert len(found.sensors) == 9
    assert found.sensors["Pump status"].states == ("RUN", "STOP")


def test_states_switches_and_text_among_numbers(read):
    cells = {
        "hvac": ["off", "heat", "unavailable"],
        "door": ["on", "off", "unknown"],
        "x": ["1.5", "Bad", "I/O Timeout"],
    }
    found = read(
        lines(
            "entity_id,state,last_changed",
            lambda n: f"{(s := list(cells)[n // 3])},{cells[s][n % 3]},{n}",
            range(9),
        )
    )
    values = {sensor: [value for _, value in own] for (_, sensor), own in found.samples.items()}
    assert values == {"hvac": ["off", "heat"], "door": [1, 0], "x": [1.5]}
    assert found.left_out == {"values that are not numbers": 4}


def test_a_flag_sets_the_kind(read):
    content = lines("time,x,gear", lambda n: f"{n},{wave(n)},{n % 3}")
    found = read(content, kind={"X": "angle", "gear": "state"})
    assert [own.kind for own in found.sensors.values()] == ["state", "angle"]


def test_each_sensor_of_a_long_file_has_its_own_unit(read):
    found = read(
        "tag;time;value\na;0;1,5 bar\na;1;500 mbar\na;2;2 bar\na;3;9 V\nb;0;950\nb;1;1,2 K\nc;0;290 K"
    )
    values = {sensor: [value for _, value in own] for (_, sensor), own in found.samples.items()}
    assert values == {"a": [1.5, 0.5, 2], "b": [950, 1200], "c": [290]}
    assert (found.units, found.left_out) == ({"a": "bar", "c": "K"}, {"values in another unit": 1})


@pytest.mark.parametrize(
    "codes", [[-999.9], [-9999, -999], [-127, 85], [255], [-3276.8, 65535, 1234.5], [-40]]
)
def test_error_codes_are_left_out(read, codes):
    content = lines("time,x", lambda n: f"{n},{wave(n) if n % 5 else codes[n // 5 % len(codes)]}")
    assert (
        only(read(content))
        == only(read(content, missing=[str(codes[0])]))
        == [(n, wave(n)) for n in ROWS if n % 5]
    )
    assert sum(read(content).left_out.values()) == 12
    assert len(only(read(content, missing=["none"]))) == 60


@pytest.mark.parametrize(
    "value",
    [
        lambda n: wave(n) if n % 5 else 0,  # A machine that stops,
        lambda n: wave(n) if n % 20 > 5 else 3,  # or rests.
        lambda n: wave(n) if n % 5 else 80 + n % 3,
        lambda n: wave(n) if n != 9 else 500,
        lambda n: 970 + n,
    ],
)
def test_far_or_round_readings_are_no_error_codes(read, value):
    assert not read(lines("time,x", lambda n: f"{n},{value(n)}")).left_out


@pytest.mark.parametrize("memory_bytes", [1 << 30, 1000])
def test_the_runs_of_an_uptime_clock_follow_each_other(read, monkeypatch, memory_bytes):
    monkeypatch.setattr(text, "BLOCK_BYTES", 50)
    found = read(lines("millis,x", lambda n: f"{n % 20 * 1000},{wave(n)}"), memory_bytes=memory_bytes)
    assert only(found) == [(n, wave(n)) for n in ROWS]
    assert "restarts" in found.inferred


@pytest.mark.parametrize(
    "rows", [[*ROWS, *ROWS], [*ROWS[30:], *ROWS[:30]], [*ROWS[:3], *ROWS[4:40], 3, *ROWS[40:]]]
)
def test_rows_that_are_repeated_or_out_of_order_are_no_restart(read, rows):
    assert only(read(lines("time,x", lambda n: f"{n},{wave(n)}", rows))) == [(n, wave(n)) for n in ROWS]


@pytest.mark.parametrize(("step", "order"), [(600, 1), (600, -1), (3600, 1), (3600, -1)])
def test_row_order_settles_the_autumn_hour(read, step, order):
    times = range(1729980000, 1729980000 + 8 * 3600, step)
    content = lines("time,x", lambda t: f"{at(t - MARCH_13, **BERLIN)},{t % 7}", times[::order])
    assert only(read(content, time_zone="Europe/Berlin")) == [(time, time % 7) for time in times]


def test_an_autumn_hour_that_nothing_settles_is_counted(read):
    content = lines("time,x", lambda n: f"2024-10-27 {n},1", ["01:00", "01:30", "02:30", "03:00"])
    assert list(read(content, time_zone="Europe/Berlin").left_out.values()) == [1]
    content = lines(
        "time,x", lambda n: f"{at(n - MARCH_13, **BERLIN)},{n}", range(1729980000, 1730000000, 420)
    )
    assert "--time-zone" in str(read(content).left_out)


@pytest.mark.parametrize(("rate", "spelling"), [(4, "%F %T"), (1 / 15, "%F %H:%M")])
@pytest.mark.parametrize("order", [1, -1])
def test_rows_that_share_a_stamp_are_spaced(read, rate, spelling, order):
    content = lines("time,x", lambda n: f"{at(n / rate, spelling)},{wave(n)}", ROWS[2:-1][::order])
    assert only(read(content)) == [(MARCH_13 + n / rate, wave(n)) for n in ROWS[2:-1]]


def test_devices_that_share_stamps_are_not_taken_for_one_fast_one(read):
    with pytest.raises(FileError, match="--stream-column"):
        read(lines("time,x", lambda n: f"{at(n // 2)},{wave(n) + 50 * (n % 2)}"))
    assert len(read(lines("time,node_id,x", lambda n: f"{at(n // 2)},{n % 2},{wave(n)}")).samples) == 2


def test_a_column_of_milliseconds_belongs_to_the_time(read):
    content = lines("Time,ms,x", lambda n: f"{at(n // 2)},{n % 2 * 50},{wave(n)}")
    assert only(read(content)) == [(MARCH_13 + n // 2 + n % 2 * 0.05, wave(n)) for n in ROWS]


@pytest.mark.parametrize("setting", ["Sample rate: 4 Hz", "Sampling interval (ms),250", "dt;0,25", ""])
def test_rows_with_no_time_are_spaced_by_a_setting_or_a_flag(read, setting):
    content = lines(f"{setting}\nT,cycle time", lambda n: f"{wave(n)},{wave(n)}")
    assert read(content, rate=None if setting else 4).samples["default", "T"] == [
        (n / 4, wave(n)) for n in ROWS
    ]


def test_each_sensor_may_have_its_own_times(read):
    found = read(lines("a time,a,b time,b", lambda n: f"{at(n)},{wave(n)},{at(2 * n)},1"))
    assert (found.samples["default", "a"], found.periods["b"]) == (WAVE, 2)


def test_later_tables_of_influxdb_may_be_wider(read):
    first = lines(
        "#datatype,string,long\n,result,table,_time,_value,_field,host",
        lambda n: f",,0,{at(n)},{wave(n)},x,a",
    )
    header = "#datatype,string,long,,,,,string\n,result,table,_time,_value,_field,axis,host"
    found = read(f"{first}\n\n" + lines(header, lambda n: f",,1,{at(n)},{wave(n)},y,up,a"))
    assert found.samples == {("a", "x"): WAVE, ("up,a", "y"): WAVE}
    first = lines(",result,table,_time,host,x", lambda n: f",,0,{at(n)},a,{wave(n)}")
    found = read(
        f"{first}\n\n" + lines(",result,table,_time,host,w,x", lambda n: f",,1,{at(n)},b,{wave(n)},{wave(n)}")
    )
    assert found.samples == {("a", "x"): WAVE, ("b", "w"): WAVE, ("b", "x"): WAVE}


def test_a_key_that_first_shows_late_is_read(read):
    found = read(lines("", lambda n: json.dumps({"time": n, "x" if n < 6000 else "y": 1}), range(6003)))
    assert found.samples["default", "y"] == [(6000, 1), (6001, 1), (6002, 1)]


def test_a_sheet_is_chosen_by_what_it_holds_or_by_name(read):
    sheets = {"Log": [["start", "end", "label"], [0, 9, "ok"]], "Old": [["time", "y"], [0, 1e-12], [1, 2]]}
    book = workbook(**sheets, New=[["time", "x"], *([n, wave(n)] for n in ROWS)])
    found = read(book, book)
    assert (list(found.sensors), found.episodes) == (["x"], {"default": [(0, 9, "ok")]})
    assert only(read(book, sheet="old")) == [(0, 1e-12), (1, 2)]


RANGES = [{"start": 0, "end": 9, "instant": False, "timeserieslabels": ["ok"]}]
RESULT = [{"result": [{"value": RANGES[0]}]}]
GUESS = [{"result": [{"value": {"start": 0, "end": 20, "timeserieslabels": ["leak"]}}]}]


@pytest.mark.parametrize(
    "labels",
    [
        json.dumps(
            [{"annotations": [*RESULT, GUESS[0] | {"was_cancelled": True}], "predictions": GUESS}], indent=1
        ),
        json.dumps(
            [
                {"annotations": own, "data": {"csv": f"/1/ab-{name}.csv"}}
                for own, name in ((RESULT, "samples"), (GUESS, "x"))
            ]
        ),
        json.dumps([{"csv": "/1/renamed.csv", "id": 1, "label": RANGES}]),
        'id,label,created_at\n1,"' + json.dumps(RANGES).replace('"', '""') + '",2024-03-13T10:00:00Z',
        json.dumps({"labels": [{"start": 0, "end": 9, "label": "ok"}]}),
        json.dumps([{"time": 0, "timeEnd": 9, "text": "ok"}]),
        "0\t9\tok",
    ],
)
def test_labels_as_tools_export_them(read, labels):
    assert read(lines("time,x", lambda n: f"{n},1"), labels).episodes == {"default": [(0, 9, "ok")]}


def test_text_that_only_describes_a_device_is_no_state(read):
    found = read(lines("time,device,site,x", lambda n: f"{n // 2},{'ab'[n % 2]},{'NS'[n % 2]},{wave(n)}"))
    assert list(found.sensors) == ["x"]
