"""However a table was saved, it reads as the clean one does, or the message names the cause."""

import polars as pl
import pytest

from stream_fmm.files.options import FileError
from stream_fmm.files.tables import text, typed

CLEAN = "time,flow,heat\n0,1234.5,-0.25\n1,2.5,7\n2,3.5,8\n"
SAMPLES = {
    ("default", "flow"): [(0, 1234.5), (1, 2.5), (2, 3.5)],
    ("default", "heat"): [(0, -0.25), (1, 7), (2, 8)],
}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\xa0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "quoted decimal commas": CLEAN.replace("2.5", '"2,5"'),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "brackets": CLEAN.replace("-0.25", "(0.25)"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows endings": CLEAN.replace("\n", "\r\n"),
    "old mac endings": CLEAN.replace("\n", "\r"),
    "no last ending": CLEAN.strip(),
    "title": "Pump 7; March\n\n" + CLEAN,
    "export details": "Date,2024-03-13,\nOperator,night shift,\n,,\n" + CLEAN,
    "a title that names a time": "Export,of,pump,7,from,the,plant\nTime,zone,UTC\n" + CLEAN,
    "semicolons in a note": CLEAN.replace("\n", ",a;b\n").replace("a;b", "note", 1),
    "separator line": "sep=;\n" + GERMAN,
    "commented header": "# " + CLEAN,
    "units row": CLEAN.replace("heat\n", "heat\ns,l/min,°C\n"),
    "units in headers": CLEAN.replace("time,flow,heat", "TIME [s],flow (l/min),heat[K]"),
    "empty rows": CLEAN.replace("\n1,", "\n\n  \n,,\n1,") + "\n\n",
    "totals": CLEAN + "Total,1240.5,14.75\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": "\n".join(", ".join(f'"{c}"' for c in row.split(",")) for row in CLEAN.split()),
    "pandas index": "\n".join(f"{n or ''},{row}" for n, row in enumerate(CLEAN.split())),
    "inch marks": CLEAN.replace("\n", ',5" pipe\n'),
    "two files joined": CLEAN.replace("\n2,", "\ntime,flow,heat\n2,"),
    "reversed rows": "\n".join([CLEAN.split()[0], *CLEAN.split()[:0:-1]]),
    "parquet": pl.read_csv(CLEAN.encode()),
    "spaces alone": "  " + CLEAN.replace(",", "   "),
    "two tables": "time,flow\n0,1234.5\n1,2.5\n2,3.5\n\nheat,time\n-0.25,0\n7,1\n8,2\n",
    "settings": "Axis,Time,Time\nOffset,0,0\nGain,2,2\n" + CLEAN,
    "a list of channels": "Channel,Name,Range\n" + "1,flow,10\n" * 8 + CLEAN + "2,3.5,8\n" * 2,
    "two rows below the header": '"TOA5","rig","CR6"\n'
    + CLEAN.replace("heat\n", "heat\nTS,l/min,K\n,Avg,Smp\n"),
    "values with units": "time,flow,heat\n0,1.2345 kW,-0.25°C\n1,2.5 W,7°C\n2,3.5 W,8 °C\n",
    "json lines": pl.read_csv(CLEAN.encode()).write_ndjson(),
    "json lines cut short": pl.read_csv(CLEAN.encode()).write_ndjson() + '{"time":3,"fl',
    "json document": '{"name": "rig", "feeds": ' + pl.read_csv(CLEAN.encode()).write_json() + "}",
    "line protocol": "# note\n"
    + "".join(f"{s} value={v} {t}\n" for (_, s), own in SAMPLES.items() for t, v in own),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_file_reads_as_the_clean_one(read, name):
    assert read(SAVED[name]).samples == SAMPLES


def test_units_are_kept(read):
    assert read(SAVED["units row"]).units == {"flow": "l/min", "heat": "°C"}
    assert read(SAVED["units in headers"]).units == {"flow": "l/min", "heat": "K"}


def test_every_row_is_a_sample_or_is_counted_once(read):
    rows = [
        "a,0,1",
        "a,1,2",
        "",
        "a,2,n/a",
        "a,3,",
        "a,soon,4",
        ",4,5",
        "a,5,1,5",
        "# note",
        "a,1,2",
        "a,1,9",
    ]
    rows += [f"a,{time},1" for time in range(6, 16)]
    found = read("Title\nsensor,time,value\n" + "\n".join(rows))
    assert len(found.samples["default", "a"]) + sum(found.left_out.values()) == len(rows)
    assert {reason: case.row for reason, case in found.cases.items() if case.row} == {
        "empty rows": 5,
        "values that are not numbers": 6,
        "rows with no value": 7,
        "rows with no readable time": 8,
        "rows with no sensor": 9,
        "rows with more cells than the header": 10,
        "comments and repeated headers": 11,
    }
    assert found.samples["default", "a"][:2] == [(0, 1), (1, 2)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("time,flow\n", "no rows"),
        ("flow,T\n1,20\n3,22\n2,21\n", "--rate"),
        ("time,flow\n0,1,5\n1,2,5\n", "more cells"),
        ('time,flow,note\n0,1,"open\n1,2,fine\n', "quote"),
        ("time,°C\n0,1\n1,2\n".encode("cp1252"), "--encoding"),
        (b"PK\x03\x04...", "save it as CSV"),
        (b"PAR1 cut short", "samples.csv"),
        ("time;flow\n0;1,234\n1;1,235\n", "--decimal"),
        ('{"time": 0, "flow": 1', "JSON"),
        ("time,note\n0,red\n1,blue\n", "--value-column"),
        ("time,flow\n0,1\n", "--period"),
    ],
)
def test_a_refusal_names_the_cause(read, content, message):
    with pytest.raises(FileError, match=message):
        read(content)


def test_the_named_flags_settle_it(read):
    assert read("time,°C\n0,1\n1,2\n".encode("cp1252"), encoding="cp1252").periods == {"°C": 1}
    assert read("time;x\n0;1,234\n1;5\n", decimal=",").samples["default", "x"][0] == (0, 1.234)
    assert read("time;x\n0;1,234\n1;5\n", decimal=".").samples["default", "x"][0] == (0, 1234)
    assert read("time,flow\n0,1\n", period={"FLOW": 0.5}).periods == {"flow": 0.5}


def test_what_shows_only_in_a_later_piece_is_read(read, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 200)
    rows = [f"{time};{time};;" for time in range(40)] + [
        f'{time};{time},5;3;"two\nlines"' for time in range(40, 60)
    ]
    found = read("time;early;late;note\n" + "\n".join(rows), ignore=["note"])
    assert found.samples["default", "early"] == [(t, t + 0.5 * (t >= 40)) for t in range(60)]
    assert found.samples["default", "late"] == [(t, 3) for t in range(40, 60)]


def test_parquet_keeps_its_types_across_pieces(read, monkeypatch):
    monkeypatch.setattr(typed, "PIECE_CELLS", 5)
    frame = pl.DataFrame(
        {"time": [0, 1, 2], "device": ["a"] * 3, "open": [True, None, False], "x": [[1]] * 3}
    )
    found = read(frame.cast({"device": pl.Categorical}))
    assert found.samples == {("a", "open"): [(0, 1), (2, 0)]}
    assert "not used: 'x'" in found.inferred


def test_line_protocol_counts_bad_lines_and_finds_its_names(read):
    found = read(
        "heat,id=a,cell=1 value=1 10\nflow,id=a,cell=1 value=2 10\nflow,id=a,cell=2 value=3 11\nbad\nm x=1\n",
        period={"flow": 1},
    )
    assert found.samples == {
        ("1,a", "heat"): [(10, 1)],
        ("1,a", "flow"): [(10, 2)],
        ("2,a", "flow"): [(11, 3)],
    }
    assert found.left_out == {"line protocol, bad fields": 1, "rows with no readable time": 1}
    body = "m,host=a,name=x v=1 1\nm,host=a,name=x v=2 2\n"
    assert list(read(body, stream_column=["host"], sensor_column="name").samples) == [("a", "x")]
