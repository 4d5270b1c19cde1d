"""Which column is what, and what the values say about the sensors."""

import numpy as np
import pytest

from stream_fmm.files.options import FileError
from stream_fmm.files.survey import default_window


def table(header, *rows):
    """Each row at times 0 and 1."""
    return "\n".join([header, *(row.format(t=time) for time in range(2) for row in rows)])


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (table("Device ID,Tag Name,Timestamp,Value", "a,x,{t},1", "b,y,{t},2"), ["a/x", "b/y"]),
        (table("time,what,value", "{t},x,1", "{t},y,2"), ["default/x", "default/y"]),
        (table("time,sensor_id,value", "{t},7,1", "{t},8,2"), ["default/7", "default/8"]),
        (table("time,sensor_id,x,y", "{t},7,1,2"), ["7/x", "7/y"]),
        (table("time,sensor,x,y", "{t},gyro,1,2"), ["default/gyro x", "default/gyro y"]),
        (table("time,boiler,x,y", "{t},a,1,2", "{t},b,1,2"), ["a/x", "a/y", "b/x", "b/y"]),
        (table("time,site,device,x", "{t},n,a,1", "{t},s,a,2"), ["a,n/x", "a,s/x"]),
        (table("time,pump,T,V", "{t},on,20,5"), ["default/T", "default/V", "default/pump"]),
        (table("id,time,x,label", "{t},{t},1,0"), ["default/x"]),
        (table("time,activity,target", "{t},0.5,20"), ["default/activity", "default/target"]),
        (table("time,x,x", "{t},1,2"), ["default/x", "default/x #2"]),
        (table("time,1,2", "{t},1,2"), ["default/1", "default/2"]),
        (table("when,x", "2024-03-13 14:00:0{t},1"), ["default/x"]),
        (
            table("entity_id,state,last_changed", "door,on,{t}", "lamp,off,{t}"),
            ["default/door", "default/lamp"],
        ),
    ],
)
def test_roles_are_inferred(read, content, names):
    assert sorted(map("/".join, read(content).samples)) == names


def test_flags_override_the_inference(read):
    content = table("a,b,c,d,e", "{t},p,x,1,9", "{t},q,y,2,9")
    with pytest.raises(FileError, match="--time-column"):
        read(content)
    flags = {"time_column": "A", "stream_column": ["b"], "sensor_column": "c", "value_column": ["d"]}
    assert list(read(content, **flags).samples) == [("p", "x"), ("q", "y")]
    assert list(read(content, ignore=["Y"], **flags).samples) == [("p", "x")]
    with pytest.raises(FileError, match="--time-column names 'z'"):
        read(content, time_column="z")


def test_units_quality_and_markers_of_a_historian(read):
    content = table("tag,time,value,unit,quality", "x,{t},1,bar,Good", "x,1{t},0,bar,Bad", "$RT_OFF$,{t},0,,")
    found = read(content)
    assert (found.samples, found.units) == ({("default", "x"): [(0, 1), (1, 1)]}, {"x": "bar"})
    assert found.left_out == {"marker rows of the logger": 2, "values that the file marks as bad": 2}


def test_devices_that_cannot_be_told_apart_are_not_mixed(read):
    content = table("time,line,x", "{t},1,5", "{t},2,6")
    with pytest.raises(FileError, match="--stream-column"):
        read(content)
    assert list(read(content, stream_column=["line"]).samples) == [("1", "x"), ("2", "x")]
    assert read(content, keep_first=True).samples["default", "x"] == [(0, 5), (1, 5)]


def test_names_that_differ_only_in_case_are_pointed_out(read):
    assert (
        "'Flow', 'flow' differ only" in read(table("sensor,time,value", "flow,{t},1", "Flow,{t},2")).inferred
    )


@pytest.mark.parametrize(("period", "jitter"), [(0.01, 0), (1 / 64, 0), (60, 0.5), (21_600, 0)])
def test_the_period_survives_jitter_and_pauses(read, period, jitter):
    times = 1.7e9 + period * np.r_[0:200, 900:1100] + np.random.default_rng(0).uniform(-jitter, jitter, 400)
    assert read("time,x\n" + "\n".join(f"{time},1" for time in times)).periods == {"x": period}


@pytest.mark.parametrize(
    ("periods", "episode", "window"),
    [
        ([0.01, 1], 600, 1),
        ([0.01, 0.01], None, 0.1),
        ([0.01], 600, 1),
        ([60], 1500, 300),
        ([60], 120, 60),
    ],
)
def test_the_default_window_holds_several_samples_if_the_episodes_allow(periods, episode, window):
    assert default_window(periods, episode)[0] == window
