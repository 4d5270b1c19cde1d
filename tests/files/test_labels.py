from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_fmm.files.labels import episodes_of
from stream_fmm.files.notes import Notes
from stream_fmm.files.options import FileError
from stream_fmm.frames import Range
from tests.files.reading import MARCH_13

SAMPLES = "time,x\n" + "".join(f"{time},1\n" for time in range(30))
FLEET = "device,time,x\n" + "".join(f"{name},{time},1\n" for name in "ab" for time in range(30))
EPISODES = [(0, 10, "ok"), (10, 20, "leak"), (20, 30, "ok")]


@pytest.mark.parametrize(
    "labels",
    [
        "start,end,label\n0,10,ok\n10,20,leak\n20,30,ok",
        "Log\n\nID;Fault;From;To\n1; ok ;0;10,0\n\n2;leak;10;20\n3;OK;20;30",
        "start,end,label\n0,5,ok\n5,10,ok\n20,30,ok\n10,20,leak",
        "start,end,label\n0,30,ok\n10,20,leak",
        "start,end,label\n0,,ok\n10,20,leak\n20,,ok",
        "time,state\n0,ok\n10,leak\n20,ok",
        "start_ms,end_ms,what\n0,10000,ok\n10000,20000,leak\n20000,30000,ok",
    ],
)
def test_logs_in_many_shapes_give_the_same_episodes(read, labels):
    assert read(SAMPLES, labels).episodes == {"default": EPISODES}


def test_a_label_column_gives_them_too_and_is_never_a_sensor(read):
    label = {time: "leak" if 10 <= time < 20 else "ok" for time in range(30)}
    wide = "time,x,Label\n" + "".join(f"{time},1,{label[time]}\n" for time in label)
    long = "sensor,time,value,class\n" + "".join(
        f"{sensor},{time},1,{label[time]}\n"
        for sensor, step in (("x", 1), ("y", 7))
        for time in range(0, 30, step)
    )
    assert (
        read(wide).episodes
        == read(long).episodes
        == read(long, memory_bytes=600).episodes
        == {"default": EPISODES}
    )
    numbered = wide.replace("ok", "0").replace("leak", "1")
    assert list(read(numbered, "start,end,label\n0,9,a").periods) == list(read(numbered).periods) == ["x"]


def test_a_blank_label_is_unlabelled_and_a_label_does_not_reach_across_a_pause(read):
    found = read("time,x,label\n0,1,a\n1,1,a\n2,1,\n3,1,b\n4,1,b\n50,1,a\n")
    assert found.episodes == {"default": [(0, 2, "a"), (3, 5, "b"), (50, 51, "a")]}


def test_labels_find_their_streams(read):
    assert read(FLEET, "start,end,label\n0,9,ok").episodes == {"a": [(0, 9, "ok")], "b": [(0, 9, "ok")]}
    found = read(FLEET, "machine,start,end,label\nB,0,9,ok\nc,0,9,ok\na,90,99,ok\na,0,9,")
    assert found.episodes == {"a": [], "b": [(0, 9, "ok")]}
    assert list(found.left_out.values()) == [1, 1, 1]
    assert read(FLEET, "Anlage,start,end,label\nb,0,9,ok").episodes == found.episodes
    assert list(read(SAMPLES, "stream,start,end,label\npump 7,0,9,ok").episodes) == ["pump 7"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("start,end,label\n0,9,ok\n20,10,ok", r"labels.csv: row 3 ends \('10'\) before"),
        ("start,end,label\n0,9,ok\n10,soon,ok", "row 3: 'soon' is not a time"),
        ("start,end,label\n0,9,ok\n10,20,leak, bad\n20,30,ok", "row 3 has more cells"),
        ("start,end,label\n100,109,ok", "no label covers any sample"),
        ("stream,start,end,label\nc,0,9,ok", "not those of the samples"),
        ("start,end,who,what\n0,9,me,ok", "--label-column"),
        ("start,duration,label\n0,9,ok", "start, end, label"),
        ("start,end,label\n", "no labels"),
    ],
)
def test_a_faulty_log_is_refused(read, labels, message):
    with pytest.raises(FileError, match=message):
        read(FLEET, labels)


def test_local_labels_beside_absolute_samples_need_a_zone_unless_only_one_fits(read):
    samples = "time,x\n" + "".join(f"{MARCH_13 + 60 * minute},1\n" for minute in range(180))
    labels = "start,end,label\n2024-03-13 15:00,2024-03-13 15:30,leak"
    with pytest.raises(FileError, match="--time-zone"):
        read(samples, labels)
    assert read(samples, labels, time_zone="Europe/Berlin").episodes["default"][0][0] == MARCH_13
    whole = "start,end,label\n2024-03-13 14:00,2024-03-13 17:00,ok"
    assert read(samples, whole).episodes["default"][0][0] == MARCH_13


def test_labels_follow_the_samples_order_of_day_and_month(read):
    samples = "time,x\n12/03/2024 14:00,1\n13/03/2024 14:00,1\n"
    found = read(samples, "date,start,end,label\n12/03/2024,14:00,15:00,ok")
    assert found.episodes["default"] == [(MARCH_13 - 86_400, MARCH_13 - 82_800, "ok")]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 6), st.sampled_from("ab"))))
def test_flattening_paints_later_ranges_over_earlier_ones(rows):
    ranges = [Range(start, start + length, label) for start, length, label in rows]
    episodes = episodes_of({"": ranges}, Notes())[""]
    painted = {time: label for start, end, label, *_ in ranges for time in range(start, end)}
    assert [
        (time, label) for start, end, label, *_ in episodes for time in range(int(start), int(end))
    ] == sorted(painted.items())
    assert all(one.end < after.start or one.label != after.label for one, after in pairwise(episodes))
