"""Damaged and odd files give samples or a message, and never a traceback or a library's own error."""

import json

import polars as pl
import pytest

from stream_fmm.errors import InputError
from stream_fmm.files.options import FileError
from stream_fmm.files.recording import open_recording
from stream_fmm.files.summary import recording_sections, summarize_recording
from tests.files.reading import workbook, write

ODD = {
    "huge values": "time,x\n" + "".join(f"{n},{(-1) ** n * (n + 1)}e307\n" for n in range(12)),
    "huge times": "time,x\n1e308,1\n-1e308,2\n5,3\n6,4",
    "far dates": "time,x\n0001-01-01 00:00,1\n9999-12-31 23:59,2\n2024-01-20 00:00,3",
    "one time": "time,x\n5,1\n5,2\n5,3",
    "no readable time": "time,x,n\nnan,1,1\ninf,2,2",
    "names of our own": "time,channel,index,word,is,0\n0,1,a,1 kW,2,3\n1,2,b,2 W,3,4",
    "patterns for names": '{"time": 0, "*": 1, "^a$": 2, "": 3}\n{"time": 1, "*": 2, "^a$": 3, "": 4}',
    "a key that changes its type": '{"time": 0, "x": {"y": 1}}\n{"time": 1, "x": 2}\n{"time": 2, "x": [true]}',
    "a huge whole number": '{"time": 0, "x": 1' + "0" * 400 + '}\n{"time": 1, "x": 1}\n{"time": 2, "x": 1}',
    "deep nesting": '{"a":' * 100_000 + "1" + "}" * 100_000,
    "empty objects": '[{"a": null}, {}]',
    "one cell": "time",
    "separators alone": ",,,\n,,,\n",
    "very many columns": "time," + ",".join(f"x{n}" for n in range(5000)) + "\n0" + ",1" * 5000,
    "a first cell like a zlib stream": "tag,time,value\nx^,0,1\nx^,1,2",
    "a label and no samples": "time,x,label\n0,,a\n1,,b",
    "an empty sheet": workbook(Empty=[]),
    "a sheet with a header alone": workbook(Log=[["time", "x"]]),
    "a workbook cut short": workbook(Log=[["time", "x"], [0, 1]])[:-200],
    "lists in parquet": pl.DataFrame(
        {"time": [0, 1], "label": [[1], [2]], "status": [b"a", b"\xff"], "x": 1.0}
    ),
}


@pytest.mark.parametrize("name", ODD)
def test_an_odd_file(tmp_path, name):
    try:
        with open_recording(write(tmp_path / "a", ODD[name])) as recording:
            recording.choose_window(None, None)
            summary = summarize_recording(recording)
    except InputError as error:
        assert isinstance(error.__cause__, FileError)
    else:
        assert summary["samples"] > 0
        assert recording_sections(json.loads(json.dumps(summary, allow_nan=False)))


def test_a_sheet_with_one_far_cell_is_refused_before_it_fills_memory(read):
    content = workbook(Log=[["time", "x"], [0, '1</v></c><c r="XFD1048576"><v>1']])
    with pytest.raises(FileError, match="cells a sheet"):
        read(content)
