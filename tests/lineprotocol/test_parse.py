import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from influxdb_client import Point

from stream_fmm.errors import InputError, LimitError
from stream_fmm.lineprotocol import Mapping, parse, scan
from stream_fmm.lineprotocol.kernels import NO_TIMESTAMP
from tests.lineprotocol import reference

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def samples(body, **options):
    parsed = parse(body.encode(), **{"precision": "s", "mapping": Mapping(sensor="{field}"), **options})
    return {
        (stream, sensor): list(zip(times.tolist(), values.tolist(), strict=True))
        for stream, sensors in parsed.streams.items()
        for sensor, (times, values) in sensors.items()
    }


def rows(text):
    found = scan(text.encode())
    values = [
        found.texts[n] if n >= 0 else float(v) for n, v in zip(found.text_numbers, found.values, strict=True)
    ]
    columns = found.series_numbers.tolist(), found.field_numbers.tolist(), found.timestamps.tolist(), values
    listed = [
        (tuple(found.series[series]), found.fields[field], None if time == NO_TIMESTAMP else time, value)
        for series, field, time, value in zip(*columns, strict=True)
    ]
    return listed, found.problems.reasons.total()


def test_fields_are_sensors_and_keep_their_order():
    body = "m,stream=a x=1,y=2i 5\nm,stream=b x=3u 5\nother,site=n,stream=a x=true,y=F 4"
    assert samples(body) == {
        ("a", "x"): [(5, 1), (4, 1)],
        ("a", "y"): [(5, 2), (4, 0)],
        ("b", "x"): [(5, 3)],
    }


def test_other_tags_name_the_stream_in_any_order():
    body = "m,site=n,host=a x=1 1\nm,host=a,site=n x=2 2\nm x=3 3"
    assert samples(body) == {("a,n", "x"): [(1, 1), (2, 2)], ("default", "x"): [(3, 3)]}


def test_both_mappings_can_be_set():
    mapping = Mapping(stream_tag="host", sensor="{measurement}.{axis}")
    body = "shake,host=a,site=n,axis=x value=1 1\nshake,site=n,axis=y value=2 1\nshake,host=a value=3,b=4 1"
    assert samples(body, mapping=mapping) == {("a", "shake.x"): [(1, 1)], ("n", "shake.y"): [(1, 2)]}
    parsed = parse(body.encode(), "s", mapping=mapping)
    assert parsed.reasons == {"missing_tag": 2}
    assert "'axis'" in parsed.messages[0]


@pytest.mark.parametrize(("precision", "digits"), [("ms", ""), ("us", "000"), ("ns", "000000")])
def test_every_precision_gives_the_same_time(precision, digits):
    assert samples(f"m x=1 1700000000123{digits}", precision=precision)["default", "x"] == [
        (1700000000.123, 1)
    ]


@pytest.mark.parametrize("digits", ["", "000", "000000", "000000000"])
def test_without_a_precision_a_stamps_size_tells_its_unit(digits):
    assert samples(f"m x=1 1700000000{digits}", precision="auto") == {("default", "x"): [(1.7e9, 1)]}


def test_a_stamp_that_shows_no_unit_is_left_out():
    parsed = parse(b"m x=1 86400\nm x=2 170000000000\nm x=3 1700000000")
    assert parsed.reasons == {"no_precision": 2}
    assert parsed.streams["default"]["m.x"][1].tolist() == [3]


def test_the_measurement_is_part_of_a_sensors_name():
    body = 'inlet value=1,heat=3 1\noutlet value=2,heat=4,mode="RUN \\"2\\"" 1'
    assert {sensor: rows[0][1] for (_, sensor), rows in samples(body, mapping=None).items()} == {
        "inlet": 1,
        "inlet.heat": 3,
        "outlet": 2,
        "outlet.heat": 4,
        "outlet.mode": 'RUN "2"',
    }


def test_comments_blank_lines_windows_endings_and_missing_timestamps():
    body = "\ufeff# note\r\n\r\n  m x=1  2 \r\nm x=2\r\n"
    assert samples(body, now=9.5) == {("default", "x"): [(2, 1), (9.5, 2)]}
    assert parse(b"").streams == {}


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b"m", "bad_fields"),
        (b"m 1", "bad_fields"),
        (b"m x=5, 1", "bad_fields"),
        (b"m x= 1", "bad_value"),
        (b"m x=5,y=1.5i 1", "bad_value"),
        (b"m x=-1u 1", "bad_value"),
        (b'm x=5,note="never closed 1', "bad_value"),
        (b"m x=5 1.5", "bad_timestamp"),
        (b"m x=5 9223372036854775808", "bad_timestamp"),
        (b"m,stream x=5 1", "bad_name"),
        (b"m,stream=\xff x=5 1", "bad_name"),
        (b"m \xff=5 1", "bad_name"),
    ],
)
def test_a_bad_line_costs_only_itself(line, reason):
    parsed = parse(b"m x=1 1\n" + line + b'\nm x=2 2\nm x=3,note="fine" 3', "s")
    assert {name: list(sensors) for name, sensors in parsed.streams.items()} == {"default": ["m.x", "m.note"]}
    assert parsed.streams["default"]["m.x"][1].tolist() == [1, 2, 3]
    assert parsed.reasons == {reason: 1}
    assert any(message.startswith("line 2,") for message in parsed.messages)


def test_values_that_are_not_finite_reach_the_sensor_and_spare_their_line():
    found = samples("m x=NaN,y=-inf,z=1e999,good=1 1")
    assert math.isnan(found["default", "x"][0][1])
    assert [found["default", name][0][1] for name in ("y", "z", "good")] == [-math.inf, math.inf, 1]


def test_refusals():
    with pytest.raises(InputError, match="precision"):
        parse(b"m x=1", "days")
    with pytest.raises(InputError, match="field"):
        Mapping(sensor="field")
    with pytest.raises(LimitError):
        parse(b"a x=1,y=1\nb x=1,y=1", max_series=3)


@pytest.mark.parametrize("unit", [b"x\n", b"m x=1\n", b"x=1,", b'x="",', b"x=", b"x=,"])
def test_the_densest_bodies_fit_the_tables(unit):
    found = scan(b"m " + unit * 5000 + b"x=1")
    assert 1 <= len(found.values) + found.problems.reasons.total() <= 5001


PIECES = [*'mx=, \\\t\r#-+.e1iutF"é\n', "m x=", ",y=", "1.5", " 17", "true", "nan", ",k=v", "9" * 19]
sound_lines = st.sampled_from(
    ['m,k=v,a\\ b=c\\,d x=1.5e3,y=-2i,s="a\\"b",z=t 17', "m x=.5", "m x=1u,y=2. -4"]
)


@st.composite
def damaged_lines(draw):
    line = draw(sound_lines)
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, len(line)))
        line = line[:at] + draw(st.sampled_from(["", *PIECES])) + line[at + draw(st.integers(0, 2)) :]
    return line


@seeded
@given(st.lists(damaged_lines() | st.lists(st.sampled_from(PIECES)).map("".join), max_size=8))
def test_damaged_lines_read_as_in_the_reference(lines):
    lines = "\n".join(lines).split("\n")
    for text in [*lines, "\n".join(line for line in lines if '"' not in line)]:
        assert repr(rows(text)) == repr(reference.read(text))


# The client cannot write a name that ends in a backslash, and spells control characters as `\n` and so on.
names = st.text(
    st.sampled_from('ab ,="\\é温#') | st.characters(categories=["L", "N", "P"]), min_size=1
).filter(lambda name: not name.endswith("\\"))
values = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(2**63), 2**63 - 1) | st.booleans()
points = st.tuples(
    st.dictionaries(names, names, max_size=3),
    st.dictionaries(names, values | st.text(st.sampled_from('a"\\\n ,=')), min_size=1, max_size=4),
    st.integers(-(2**62), 2**62),
)


@seeded
@given(st.lists(points, max_size=5))
def test_what_the_official_client_writes_reads_back(points):
    records = [
        {"measurement": "a b,c", "tags": tags, "fields": fields, "time": t} for tags, fields, t in points
    ]
    expected = [
        (
            ("a b,c", tuple(sorted(tags.items()))),
            name,
            time,
            value if isinstance(value, str) else float(value),
        )
        for tags, fields, time in points
        for name, value in sorted(fields.items())
    ]
    assert rows("\n".join(Point.from_dict(r).to_line_protocol() for r in records)) == (expected, 0)
