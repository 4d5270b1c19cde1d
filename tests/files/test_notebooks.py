import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from stream_fmm import InputError, plot, read_frame
from tests.cli.running import invoke
from tests.files.reading import write, write_plant

DOCS = Path(__file__).parents[2] / "docs"


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    write_plant(tmp_path)[0].rename(tmp_path / "pumps.csv")
    monkeypatch.chdir(tmp_path)


def test_the_notebook_runs(folder):
    names = {}
    for code in examples("notebooks.md", "python"):
        exec(code, names)
    assert min(names["pipeline"].scores()["recall"].values()) > 0.8
    assert str(names["answers"]["end"].dt.tz) == "Europe/Berlin"
    assert len(names["step"].predictions) == 2
    assert {trace.name for trace in names["figure"].data} >= {"flow", "heat", "anomaly", "normal", "leak"}


def test_the_commands_run(folder, url):
    for line in examples("files.md", "sh")[0].splitlines():
        assert "1,760 samples of 2 sensors" in invoke(
            *shlex.split(line, comments=True)[1:], STREAM_FMM_URL=url
        )


def test_a_frame_is_wide_keeps_states_and_warns_of_what_is_lost(tmp_path):
    rows = "tag,time,value\nx,0,1\nx,1,n/a\nx,2,3\nmode,1,RUN\nmode,2,STOP"
    labels = write(tmp_path / "b.csv", "start,end,label\n1,2,ok")
    with pytest.warns(UserWarning, match="1 × values that are not numbers"):
        frame = read_frame(write(tmp_path / "a.csv", rows), labels)
    assert frame.columns == ["time", "mode", "x", "label"]
    assert frame.rows() == [(0, None, 1, None), (1, "RUN", None, "ok"), (2, "STOP", 3, None)]


def test_a_plot_keeps_spikes_and_shows_names_as_text():
    values = np.zeros(100_000)
    values[54_321] = 9
    [trace] = plot(pl.DataFrame({"time": np.arange(len(values)), "<b>x": values})).data
    assert (len(trace.x) < 5_000, trace.x[trace.y.argmax()], trace.name) == (True, 54_321, "&lt;b&gt;x")


def test_a_plot_of_several_streams_needs_one_named():
    with pytest.raises(InputError, match="stream="):
        plot(pl.DataFrame({"time": [0, 0], "device": ["a", "b"], "x": 1.0}))
